//! The dense benchmarks on a cluster.

use super::hpl;
use crate::args::Bench;
use crate::cluster::{Ranks, Usage};
use crate::failure::Failure;
use crate::json::{merged, without_solve};
use crate::summary::Summary;
use crate::{console, progress};
use backsolve::cluster::RankReport;
use backsolve::{Precision, Scalar, Solver};
use serde_json::json;

pub fn solve(
    ranks: &Ranks,
    args: &Bench,
    solver: Solver<'_>,
    system: hpl::System,
) -> Result<Summary, Failure> {
    let cluster = args.tactics.apply(args.layout.apply(ranks));
    let share = cluster.share(system.order)?;
    ranks.require_room(&share, size_of::<f64>())?;
    // Agreeing also lines the ranks up before their clocks start.
    let (a, b) = ranks.agree(system.part(share.rows(), share.cols()).map_err(Failure::from))?;
    let solution = progress::watch(solver, |solver| solver.solve_on(&cluster, &share, &a, &b))?;
    let usage = Usage::of_blocks(&share, solution.report.ranks.clone()).with_peaks(ranks)?;
    Ok(Summary::new(solution, system.order, system.name(), hpl::NAME_OF_B).on_cluster(usage))
}

/// Times the panels of an LU of order `n` on their way, with no arithmetic.
pub fn broadcast(ranks: &Ranks, args: &Bench, n: usize, json: bool) -> Result<(), Failure> {
    let cluster = args.tactics.apply(args.layout.apply(ranks));
    let share = cluster.share(n)?;
    let (precision, reports) = match args.engine.precision {
        Precision::Full => (f64::NAME, cluster.time_broadcasts::<f64>(n)?),
        _ => (f32::NAME, cluster.time_broadcasts::<f32>(n)?),
    };
    let seconds = reports.iter().map(RankReport::seconds).fold(0.0, f64::max);
    let usage = Usage::of_blocks(&share, reports).with_peaks(ranks)?;
    if json {
        let object = without_solve("broadcast", precision, seconds, &json!({ "n": n }));
        return console::print_json(&merged(object, &usage.to_json()));
    }
    console::tell(format_args!("broadcast the {precision} panels of order {n} in {seconds:.3} s{usage}"));
    Ok(())
}
