//! The `backsolve` command. It converts arguments and files; every numerical choice is the library's.

#![forbid(unsafe_code)]

mod args;
mod bench;
mod cluster;
mod console;
mod convert;
mod failure;
mod info;
mod input;
mod json;
mod matrix;
mod operands;
mod outputs;
mod plan;
mod plot;
mod progress;
mod solve;
mod summary;

use args::{Args, Command};
use clap::{CommandFactory, Parser};
use cluster::Ranks;
use cluster::launch::Launch;
use failure::Failure;
use solve::Task;
use std::io::Write;
use std::process::ExitCode;

fn main() -> ExitCode {
    ExitCode::from(Launch::detect().map_or_else(|| run(None), |launch| launch.run(run)))
}

/// Gives the exit status.
fn run(ranks: Option<&Ranks>) -> u8 {
    let parsed = Args::try_parse();
    // A launcher can give each rank its own arguments.
    let usable = parsed.as_ref().map(|_| ()).map_err(Failure::from);
    let usable = ranks.into_iter().fold(usable, |own, ranks| ranks.agree(own));
    match parsed {
        Ok(args) => match usable.and_then(|()| dispatch(&args, ranks)) {
            Ok(()) => 0,
            Err(failure) => failure.announce(args.json),
        },
        Err(error) if error.use_stderr() && args::asks_for_json() => Failure::from(&error).announce(true),
        Err(error) => {
            if !console::is_muted() {
                let _ = error.print();
            }
            error.exit_code() as u8
        }
    }
}

fn dispatch(Args { command, json }: &Args, ranks: Option<&Ranks>) -> Result<(), Failure> {
    ranks.into_iter().try_for_each(|ranks| ranks.require_same_command(command))?;
    match (command, ranks) {
        (Command::Solve(options), Some(ranks)) => cluster::solve::run(ranks, options, *json)?.announce(*json),
        (Command::Solve(options), None) => {
            options.layout.check_alone()?;
            solve::run(Task::Solve(options), *json)?.announce(*json)
        }
        (Command::Lstsq(options), _) => {
            Ranks::require_one(ranks, "lstsq")?;
            solve::run(Task::LeastSquares(options), *json)?.announce(*json)
        }
        (Command::Info(options), _) => {
            Ranks::require_one(ranks, "info")?;
            info::run(options, *json)
        }
        (Command::Convert(options), _) => {
            Ranks::require_one(ranks, "convert")?;
            convert::run(options, *json)
        }
        (Command::Completions { shell }, _) => {
            let mut script = Vec::new();
            clap_complete::generate(*shell, &mut Args::command(), "backsolve", &mut script);
            console::print(|out| out.write_all(&script))
        }
        (Command::Bench(options), _) => bench::run(options, ranks, *json),
        // The others would only slow the measurement.
        (Command::Plan(_), Some(ranks)) if !ranks.is_first() => Ok(()),
        (Command::Plan(options), _) => plan::run(options, *json),
    }
}
