//! The `backsolve` command. It converts arguments and files; every numerical choice is the library's.

#![forbid(unsafe_code)]

mod args;
mod bench;
mod cell;
mod console;
mod failure;
mod info;
mod input;
mod nas;
mod progress;
mod solve;
mod summary;

use args::{Args, Command};
use clap::Parser;
use failure::Failure;
use solve::Task;
use std::process::ExitCode;

fn main() -> ExitCode {
    let args = match Args::try_parse() {
        Ok(args) => args,
        Err(error) if error.use_stderr() && std::env::args_os().any(|word| word == "--json") => {
            return Failure::from(error).announce(true);
        }
        Err(error) => error.exit(),
    };
    let solve = |task, solver, files| solve::run(task, solver, files, args.json)?.announce(args.json);
    let outcome = match &args.command {
        Command::Solve(options) => solve(Task::Solve(&options.iterates), options.solver(), &options.files),
        Command::Lstsq(options) => solve(Task::LeastSquares, options.solver(), &options.files),
        Command::Info(options) => info::run(options, args.json),
        Command::Bench(options) => bench::run(options, args.json),
    };
    match outcome {
        Ok(()) => ExitCode::SUCCESS,
        Err(failure) => failure.announce(args.json),
    }
}
