//! The `backsolve` command. It converts arguments and files; every numerical choice is the library's.

#![forbid(unsafe_code)]

mod args;
mod bench;
mod console;
mod failure;
mod progress;
mod solve;
mod summary;

use args::{Args, Command};
use clap::Parser;
use failure::Failure;
use progress::Task;
use std::process::ExitCode;

fn main() -> ExitCode {
    let args = match Args::try_parse() {
        Ok(args) => args,
        Err(error) if error.use_stderr() && std::env::args_os().any(|word| word == "--json") => {
            return Failure::from(error).announce(true);
        }
        Err(error) => error.exit(),
    };
    let summary = match &args.command {
        Command::Solve(solve) => solve::run(Task::Solve, solve.solver(), &solve.files, args.json),
        Command::Lstsq(lstsq) => solve::run(Task::LeastSquares, lstsq.solver(), &lstsq.files, args.json),
        Command::Bench(bench) => bench::run(bench),
    };
    match summary.and_then(|summary| summary.announce(args.json)) {
        Ok(()) => ExitCode::SUCCESS,
        Err(failure) => failure.announce(args.json),
    }
}
