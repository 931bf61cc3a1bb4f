//! `backsolve bench diffusion`.

use super::synthetic::{Pattern, Synthetic};
use crate::args::{Bench, ROW_SUMS, Sparsity};
use crate::cluster::{Ranks, Usage};
use crate::failure::Failure;
use crate::progress;
use crate::summary::Summary;
use backsolve::{Mat, OutOfMemory, Solver};
use backsolve_sparse::Csr;

pub fn run(args: &Bench, ranks: Option<&Ranks>, n: usize) -> Result<Summary, Failure> {
    let solver = args.tol.into_iter().fold(args.engine.solver(), Solver::tolerance);
    let stencil = Synthetic::new(n, &Sparsity { pattern: Some(Pattern::Stencil), per_row: None });
    let Some(ranks) = ranks else {
        let stencil = stencil?;
        let a = stencil.whole()?;
        let b = row_sums(&a)?;
        let solution = progress::watch(solver, |solver| solver.solve_sparse(&a, &b))?;
        let mut summary = Summary::new(solution, stencil.order(), stencil, ROW_SUMS);
        summary.nonzeros = Some(a.nonzeros());
        return Ok(summary);
    };
    let (stencil, cluster) = (ranks.agree(stencil)?, args.layout.apply(ranks));
    let (_, a) = stencil.own_rows(ranks)?;
    // Agreeing also lines the ranks up before their clocks start.
    let b = ranks.agree(row_sums(&a).map_err(Failure::from))?;
    let solution = progress::watch(solver, |solver| solver.solve_sparse_on(&cluster, &a, &b))?;
    let usage = Usage::of_rows(solution.report.exchange, solution.report.ranks.clone());
    let usage = usage.with_loads(ranks, &a)?.with_peaks(ranks)?;
    Ok(Summary::new(solution, stencil.order(), stencil, ROW_SUMS).on_cluster(usage))
}

fn row_sums(a: &Csr<'_, f64>) -> Result<Mat<f64>, OutOfMemory> {
    Mat::from_fn(a.rows(), 1, |i, _| a.row(i).1.iter().sum())
}
