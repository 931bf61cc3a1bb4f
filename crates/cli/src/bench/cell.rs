//! `backsolve bench cell`: the ten problems of the Cell Speed Challenge 2008, beside the times in Tahara's paper.
//!
//! The contest's entries are not published, so these are seeded and uniform, in a full array with no hint.

use crate::console;
use crate::failure::Failure;
use crate::json::with_report;
use backsolve::{Mat, OutOfMemory, Random, Report, Solver, Status};
use serde_json::json;

const BAND: usize = 64;
const BLOCK: usize = 200;
const RUNS: usize = 3;

/// The kind of A, its order, the right-hand sides, and the paper's milliseconds.
const PROBLEMS: [(&str, usize, usize, f64); 10] = [
    ("general", 768, 1, 29.0),
    ("general", 224, 896, 11.0),
    ("general", 2688, 1, 372.0),
    ("general", 256, 20000, 204.0),
    ("symmetric", 1792, 1, 176.0),
    ("symmetric", 32, 131072, 381.0),
    ("tridiagonal", 2720, 1, 288.0),
    ("band", 2240, 224, 294.0),
    ("diagonally dominant", 2656, 100, 334.0),
    ("block", 3200, 7, 580.0),
];

pub fn run(solver: Solver<'_>, json: bool) -> Result<(), Failure> {
    let (mut problems, mut reports) = (Vec::new(), Vec::new());
    if !json {
        console::tell(" #     N       M  matrix               method          paper ms        ms  speed-up");
    }
    for (number, (kind, n, cols, paper_ms)) in (1..).zip(PROBLEMS) {
        let mut random = Random::new(number);
        let (a, b) = (matrix(kind, n, &mut random)?, Mat::from_fn(n, cols, |_, _| random.uniform())?);
        let runs =
            (0..RUNS).map(|_| Ok(solver.solve(&a, &b)?.report)).collect::<Result<Vec<Report>, Failure>>()?;
        let report = runs.into_iter().min_by(|a, b| a.seconds.total_cmp(&b.seconds)).expect("there are runs");
        let (method, ms) = (report.method, 1e3 * report.seconds);
        if !json {
            let speed_up = paper_ms / ms;
            console::tell(format_args!(
                "{number:>2} {n:>5} {cols:>7}  {kind:<20} {method:<15} {paper_ms:>8} {ms:>9.2} {speed_up:>8.0}×"
            ));
        }
        let problem = json!({
            "problem": number,
            "matrix": kind,
            "n": n,
            "right_hand_sides": cols,
            "paper_seconds": paper_ms / 1e3,
        });
        problems.push(with_report(problem, &report));
        reports.push(report);
    }

    let inputs = format!(
        "seeded uniform f32 entries; symmetric is indefinite, the band {BAND} on each side, and blocks of {BLOCK}"
    );
    if !json {
        console::tell(format_args!(
            "The best of {RUNS} runs on {} kernels, with {inputs}.",
            reports[0].kernels
        ));
        return Ok(());
    }
    console::print_json(&json!({
        "status": Status::Solved.name(),
        "method": "auto",
        "precision": "f32",
        "backward_error": reports.iter().map(|report| report.backward_error).fold(0.0, f64::max),
        "rcond": null,
        "iterations": reports.iter().map(|report| report.iterations).max(),
        "seconds": reports.iter().map(|report| report.seconds).sum::<f64>(),
        "kernels": reports[0].kernels,
        "inputs": inputs,
        "problems": problems,
    }))
}

fn matrix(kind: &str, n: usize, random: &mut Random) -> Result<Mat<f32>, OutOfMemory> {
    let h = Mat::<f32>::from_fn(n, n, |_, _| random.uniform())?;
    Mat::from_fn(n, n, |i, j| match kind {
        "symmetric" => h[(i.max(j), i.min(j))],
        "tridiagonal" if i.abs_diff(j) > 1 => 0.0,
        "band" if i.abs_diff(j) > BAND => 0.0,
        "diagonally dominant" if i == j => n as f32 / 2.0,
        "block" if i / BLOCK != j / BLOCK => 0.0,
        _ => h[(i, j)],
    })
}
