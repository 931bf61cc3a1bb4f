//! `backsolve bench product`: the time and the traffic of a sparse product on the ranks.

use super::synthetic::Synthetic;
use crate::args::Bench;
use crate::cluster::{Ranks, Usage};
use crate::failure::Failure;
use crate::json::{merged, without_solve};
use crate::{console, summary};
use backsolve::{Mat, Scalar, Status};
use backsolve_sparse::Csr;
use bytesize::ByteSize;
use serde_json::{Value, json};
use std::time::Duration;

const DEFAULT_REPEATS: usize = 20;

pub fn run(ranks: &Ranks, args: &Bench, n: usize, json: bool) -> Result<(), Failure> {
    let repeats = args.repeats.map_or(DEFAULT_REPEATS, usize::from);
    ranks.require_same(repeats, "all ranks must be given the same --repeats")?;
    let matrix = ranks.agree(Synthetic::new(n, &args.sparsity))?;
    let (rows, a) = matrix.own_rows(ranks)?;
    let x =
        ranks.agree(Mat::from_fn(rows.len(), 1, |i, _| entry_of_x(rows.start + i)).map_err(Failure::from))?;
    let timed = args.engine.solver().time_products(&args.layout.apply(ranks), &a, x.col(0), repeats)?;
    let verified = !ranks.gather(is_product(&a, &timed.result).into())?.contains(&0.0);

    let usage = Usage::of_rows(Some(timed.exchange), timed.ranks).with_loads(ranks, &a)?.with_peaks(ranks)?;
    let (n, nonzeros) = (matrix.order(), usage.nonzeros().unwrap_or(0));
    let (seconds, count) = (timed.seconds / repeats as f64, repeats as u64);
    let traffic = || timed.traffic.iter().map(|sent| (sent.bytes / count, sent.messages / count));
    let details = json!({
        "n": n,
        "nonzeros": nonzeros,
        "repeats": repeats,
        "verified": verified,
        "traffic": traffic().map(|(bytes, messages)| json!({ "bytes": bytes, "messages": messages })).collect::<Value>(),
    });
    let report = without_solve("product", f64::NAME, seconds, &merged(details, &usage.to_json()));
    if !verified {
        let status = Status::NotConverged;
        let report = merged(report, &json!({ "status": status.name() }));
        return Err(
            Failure::new(status, "the product differs from that of a plain loop").with_details(report)
        );
    }
    if json {
        return console::print_json(&report);
    }
    let (bytes, messages): (Vec<_>, Vec<_>) = traffic().unzip();
    let rows = [
        ("A", format!("{n} × {n}, {nonzeros} non-zeros, {matrix}")),
        ("time", format!("{:.1?}, the mean of {repeats}", Duration::from_secs_f64(seconds))),
        ("traffic", format!("{} in {} messages", ByteSize(bytes.iter().sum()), messages.iter().sum::<u64>())),
    ];
    summary::tell_table("one product: verified", &rows, Some(&usage));
    Ok(())
}

/// From 1 to 2, and different at each index, so that any entry in the wrong place shows.
fn entry_of_x(index: usize) -> f64 {
    const GOLDEN_RATIO_BITS: u32 = 0x9e37_79b9;
    1.0 + f64::from((index as u32).wrapping_mul(GOLDEN_RATIO_BITS)) / 2f64.powi(32)
}

/// Whether `y` is A x, to within the rounding of sums in any order.
fn is_product(a: &Csr<'_, f64>, y: &[f64]) -> bool {
    y.len() == a.rows()
        && y.iter().enumerate().all(|(i, found)| {
            let (cols, values) = a.row(i);
            let terms = || cols.iter().zip(values).map(|(&col, value)| value * entry_of_x(col as usize));
            let allowed = cols.len() as f64 * f64::EPSILON * terms().map(f64::abs).sum::<f64>();
            (found - terms().sum::<f64>()).abs() <= allowed
        })
}
