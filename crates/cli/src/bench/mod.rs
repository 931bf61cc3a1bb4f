//! `backsolve bench`.

mod cell;
mod diffusion;
mod hpl;
mod nas;
mod product;
mod spread;
pub mod synthetic;

use crate::args::{Bench, Benchmark};
use crate::cluster::Ranks;
use crate::failure::Failure;
use crate::progress;
use crate::summary::Summary;
use backsolve::{Method, Status};
use clap::ValueEnum;

pub fn run(args: &Bench, ranks: Option<&Ranks>, json: bool) -> Result<(), Failure> {
    let mut special = args.special_options().into_iter();
    if let Some((_, option, owner)) =
        special.find(|&(is_given, _, owner)| is_given && owner != args.benchmark)
    {
        let owner = owner.to_possible_value().expect("no benchmark is hidden");
        let problem = format!("only {} takes {option}; drop it", owner.get_name());
        return Err(Failure::new(Status::InvalidInput, problem));
    }
    let misuse = |message| Failure::new(Status::InvalidInput, message);
    let is_spread = args.benchmark != Benchmark::Cell;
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
            return nas::run(args, ranks, &class, json);
        }
        Benchmark::Broadcast => {
            let n = order()?;
            return Ranks::or_alone(ranks, |ranks| spread::broadcast(ranks, args, n, json));
        }
        Benchmark::Product => {
            let n = order()?;
            return Ranks::or_alone(ranks, |ranks| product::run(ranks, args, n, json));
        }
        Benchmark::Diffusion => return diffusion::run(args, ranks, order()?)?.announce(json),
    };
    let (n, solver) = (order()?, args.engine.solver().method(method));
    let system = hpl::System { order: n, is_definite: args.benchmark == Benchmark::Cholesky };
    let summary = match ranks {
        Some(ranks) => spread::solve(ranks, args, solver, system)?,
        None => {
            let (a, b) = system.whole()?;
            let solution = progress::watch(solver, |solver| solver.solve(&a, &b))?;
            Summary::new(solution, n, system.name(), hpl::NAME_OF_B)
        }
    };
    summary.crediting((operations_per_n_cubed * n as f64 + 1.5) * (n as f64).powi(2)).announce(json)
}
