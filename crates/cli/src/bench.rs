//! `backsolve bench`.

use crate::args::{Bench, Benchmark};
use crate::cluster::{self, Ranks};
use crate::failure::Failure;
use crate::summary::Summary;
use crate::{cell, hpl, nas, progress};
use backsolve::{Method, Status};

pub fn run(args: &Bench, ranks: Option<&Ranks>, json: bool) -> Result<(), Failure> {
    let misuse = |message| Failure::new(Status::InvalidInput, message);
    if args.class.is_some() && args.benchmark != Benchmark::NasCg {
        return Err(misuse("only nas-cg has classes; drop --class"));
    }
    let is_spread = !matches!(args.benchmark, Benchmark::Cell | Benchmark::NasCg);
    if !is_spread {
        Ranks::require_one(ranks, "this benchmark")?;
    }
    if !is_spread || ranks.is_none() {
        args.layout.check_alone()?;
    }
    let order = || args.n.map(usize::from).ok_or_else(|| misuse("give the order of the matrix with -n"));
    let (method, operations_per_n_cubed) = match args.benchmark {
        Benchmark::Lu => (Method::Auto, 2.0 / 3.0),
        Benchmark::Qr => (Method::Qr, 4.0 / 3.0),
        Benchmark::Cholesky => (Method::Auto, 1.0 / 3.0),
        Benchmark::Cell if args.n.is_none() => return cell::run(args.engine.solver(), json),
        Benchmark::Cell => return Err(misuse("the Cell problems have fixed orders; drop -n")),
        Benchmark::NasCg => {
            let class = args.class.ok_or_else(|| misuse("give the size of the problem with --class"))?;
            return nas::run(args.engine.solver(), &class, json);
        }
        Benchmark::Broadcast => {
            let n = order()?;
            let time = |ranks: &Ranks| cluster::bench::broadcast(ranks, args, n, json);
            return ranks.map_or_else(|| Ranks::alone(time), time);
        }
    };
    let (n, solver) = (order()?, args.engine.solver().method(method));
    let system = hpl::System { order: n, is_definite: args.benchmark == Benchmark::Cholesky };
    let summary = match ranks {
        Some(ranks) => cluster::bench::solve(ranks, args, solver, system)?,
        None => {
            let (a, b) = system.whole()?;
            let solution = progress::watch(solver, |solver| solver.solve(&a, &b))?;
            Summary::new(solution, n, system.name(), hpl::NAME_OF_B)
        }
    };
    summary.crediting((operations_per_n_cubed * n as f64 + 1.5) * (n as f64).powi(2)).announce(json)
}
