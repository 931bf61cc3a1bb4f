//! The commands and their options.

mod bench;
mod help;
mod solve;

pub use bench::{Bench, Benchmark, Plan, PlanFactors, PlanProduct, Sparsity};
pub use solve::{Files, Lstsq, Solve};

use backsolve::{Device, Precision, Solver};
use backsolve_core::Team;
use clap::builder::{PossibleValuesParser, TypedValueParser};
use clap::{Parser, Subcommand};
use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::str::FromStr;

/// The name of the right-hand side whose solution is all ones.
pub const ROW_SUMS: &str = "A*(1,...,1)";

/// Solves linear systems, and checks every answer
#[derive(Parser)]
#[command(name = "backsolve", version, after_help = help::ALL)]
pub struct Args {
    #[command(subcommand)]
    pub command: Command,
    /// Print the report as one JSON object on standard output, on failure too
    #[arg(long, global = true, display_order = 100)]
    pub json: bool,
}

/// For a failure that comes before the arguments are parsed.
pub fn asks_for_json() -> bool {
    std::env::args_os().any(|word| word == "--json")
}

#[derive(Subcommand)]
pub enum Command {
    /// Solve A X = B for a square A
    #[command(after_help = help::SOLVE)]
    Solve(Solve),
    /// Find the X of least norm that minimises ‖B − A X‖, for A of any shape and rank
    #[command(after_help = help::LSTSQ)]
    Lstsq(Lstsq),
    /// Describe a matrix: its structure, and the method that would run
    #[command(after_help = help::INFO)]
    Info(Info),
    /// Write a matrix in another format, with every floating-point value unchanged
    #[command(after_help = help::CONVERT)]
    Convert(Convert),
    /// Time a solve on HPL's random matrix, the ten Cell problems, NAS CG or diffusion; or a cluster's broadcast or product
    #[command(after_help = help::BENCH)]
    Bench(Bench),
    /// Predict a dense solve's time on hosts like this one, or count a sparse product's traffic
    #[command(subcommand, after_help = help::PLAN)]
    Plan(Plan),
    /// Print the script that makes a shell complete this command
    #[command(after_help = help::COMPLETIONS)]
    Completions { shell: clap_complete::Shell },
}

#[derive(clap::Args)]
pub struct Info {
    /// The matrix
    pub a: PathBuf,
    /// Draw the pattern and the magnitudes
    #[arg(long, value_name = "FILE.svg")]
    pub plot: Option<PathBuf>,
}

#[derive(clap::Args)]
pub struct Convert {
    /// The file to read
    #[arg(value_name = "IN")]
    pub input: PathBuf,
    /// The file to write: .mtx, .mtx.gz, .npy, .npz, .csv, .tsv or .txt
    #[arg(value_name = "OUT")]
    pub output: PathBuf,
}

/// The options of every command that computes.
#[derive(clap::Args)]
pub struct Engine {
    /// Whether the factors may have a lower precision than the input; the answer is as accurate either way
    #[arg(long, default_value_t = Precision::Auto, value_parser = one_of(Precision::ALL, |choice| choice.name()))]
    pub precision: Precision,
    /// How many threads to use [default: the CPUs that the process may use]
    #[arg(long, value_name = "N")]
    threads: Option<NonZeroUsize>,
    /// Where to compute
    #[arg(long, default_value_t = Device::Cpu, value_parser = one_of(Device::ALL, |device| device.name()))]
    device: Device,
}

impl Engine {
    /// The threads that were asked for, if any.
    pub fn team(&self) -> Option<Team> {
        self.threads.map(|threads| Team::new(threads.get()))
    }

    pub fn solver<'a>(&self) -> Solver<'a> {
        let solver = Solver::new().precision(self.precision).device(self.device);
        self.threads.map(usize::from).into_iter().fold(solver, Solver::threads)
    }
}

/// Takes the choices from the library, so that `--help` lists whatever it has.
pub fn one_of<T>(all: &'static [T], name: fn(&T) -> &'static str) -> impl TypedValueParser<Value = T>
where
    T: FromStr<Err = backsolve::Error> + Clone + Send + Sync,
{
    PossibleValuesParser::new(all.iter().map(name)).try_map(|word| word.parse::<T>())
}
