//! `backsolve bench`.

use crate::args::{Bench, Benchmark};
use crate::failure::Failure;
use crate::summary::Summary;
use crate::{cell, nas, progress};
use backsolve::{Mat, Method, Random, Status};

const HPL_SEED: u64 = 100;

pub fn run(args: &Bench, json: bool) -> Result<(), Failure> {
    let misuse = |message| Failure::new(Status::InvalidInput, message);
    if args.class.is_some() && args.benchmark != Benchmark::NasCg {
        return Err(misuse("only nas-cg has classes; drop --class"));
    }
    let (method, operations_per_n_cubed, matrix) = match args.benchmark {
        Benchmark::Lu => (Method::Auto, 2.0 / 3.0, "HPL's matrix"),
        Benchmark::Qr => (Method::Qr, 4.0 / 3.0, "HPL's matrix"),
        Benchmark::Cholesky => (Method::Auto, 1.0 / 3.0, "HPL's matrix, made positive definite"),
        Benchmark::Cell if args.n.is_none() => return cell::run(args.engine.solver(), json),
        Benchmark::Cell => return Err(misuse("the Cell problems have fixed orders; drop -n")),
        Benchmark::NasCg => {
            let class = args.class.ok_or_else(|| misuse("give the size of the problem with --class"))?;
            return nas::run(args.engine.solver(), &class, json);
        }
    };
    let n = args.n.ok_or_else(|| misuse("give the order of the matrix with -n"))?.get();
    let mut random = Random::new(HPL_SEED);
    let mut a = Mat::from_fn(n, n, |_, _| random.uniform())?;
    let b = Mat::from_fn(n, 1, |_, _| random.uniform())?;
    if args.benchmark == Benchmark::Cholesky {
        make_positive_definite(&mut a);
    }
    let solution = progress::watch(args.engine.solver().method(method), |solver| solver.solve(&a, &b))?;
    let operations = (operations_per_n_cubed * n as f64 + 1.5) * (n as f64).powi(2);
    let gflops = operations / solution.report.seconds / 1e9;
    let mut summary = Summary::new(solution, n, matrix, "HPL's right-hand side");
    summary.gflops = Some(gflops);
    summary.announce(json)
}

/// H ← H + Hᵀ + 2√n I.
fn make_positive_definite(h: &mut Mat<f64>) {
    let shift = 2.0 * (h.rows() as f64).sqrt();
    for j in 0..h.cols() {
        for i in 0..j {
            h[(i, j)] += h[(j, i)];
            h[(j, i)] = h[(i, j)];
        }
        h[(j, j)] = 2.0 * h[(j, j)] + shift;
    }
}
