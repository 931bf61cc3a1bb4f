//! The commands and their options.

use backsolve::{Device, Method, Precision, Solver};
use clap::builder::{PossibleValuesParser, TypedValueParser};
use clap::{Parser, Subcommand, ValueEnum};
use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::str::FromStr;

const EXAMPLES: &str = "\
Examples:
  backsolve solve A.mtx b.mtx -o x.mtx
  backsolve solve A.npy B.npy -o X.npy --json
  backsolve lstsq A.mtx b.mtx -o x.mtx
  backsolve info A.mtx
  backsolve bench lu -n 4000

Exit status: 0 solved; 1 no trustworthy solution; 2 bad usage or input; 3 the machine cannot.";

/// Solves linear systems, and checks every answer
#[derive(Parser)]
#[command(name = "backsolve", version, after_help = EXAMPLES)]
pub struct Args {
    #[command(subcommand)]
    pub command: Command,
    /// Print the report as one JSON object on standard output, on failure too
    #[arg(long, global = true, display_order = 100)]
    pub json: bool,
}

#[derive(Subcommand)]
pub enum Command {
    /// Solve A X = B, from Matrix Market (.mtx, .mm, also .gz) or NumPy (.npy) files
    Solve(Solve),
    /// Find the X of least norm that minimises ‖B − A X‖, for A of any shape and rank
    Lstsq(Lstsq),
    /// Describe a matrix: its structure, and the method that would run
    Info(Info),
    /// Time a solve on HPL's random matrix, or the ten Cell problems
    Bench(Bench),
}

#[derive(clap::Args)]
pub struct Files {
    /// The matrix
    pub a: PathBuf,
    /// The right-hand sides, one a column [default: A·(1,…,1)]
    pub b: Option<PathBuf>,
    /// Where to write X [default: standard output, unless --json is given]
    #[arg(short, long, value_name = "X")]
    pub output: Option<PathBuf>,
}

#[derive(clap::Args)]
pub struct Solve {
    #[command(flatten)]
    pub files: Files,
    /// How to solve
    #[arg(long, default_value_t = Method::Auto, value_parser = one_of(Method::ALL, |method| method.name()))]
    pub method: Method,
    /// The relative residual at which an iterative method may stop; direct methods never stop early
    #[arg(long, allow_negative_numbers = true)]
    pub tol: Option<f64>,
    /// Return a backward-stable answer even if A is too ill-conditioned for it to be accurate
    #[arg(long)]
    pub allow_ill_conditioned: bool,
    #[command(flatten)]
    pub engine: Engine,
}

impl Solve {
    pub fn solver<'a>(&self) -> Solver<'a> {
        let solver =
            self.engine.solver().method(self.method).allow_ill_conditioned(self.allow_ill_conditioned);
        self.tol.into_iter().fold(solver, Solver::tolerance)
    }
}

#[derive(clap::Args)]
pub struct Lstsq {
    #[command(flatten)]
    pub files: Files,
    /// How to solve: auto, svd, or qr for a matrix of full rank
    #[arg(long, default_value_t = Method::Auto)]
    method: Method,
    #[command(flatten)]
    engine: Engine,
}

impl Lstsq {
    pub fn solver<'a>(&self) -> Solver<'a> {
        self.engine.solver().method(self.method)
    }
}

#[derive(clap::Args)]
pub struct Info {
    /// The matrix
    pub a: PathBuf,
}

#[derive(clap::Args)]
pub struct Bench {
    /// What to time
    pub benchmark: Benchmark,
    /// The order of the matrix, for all but cell
    #[arg(short)]
    pub n: Option<NonZeroUsize>,
    #[command(flatten)]
    pub engine: Engine,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum Benchmark {
    /// The default solve on HPL's matrix H
    Lu,
    /// The default solve on H + Hᵀ + 2√n I
    Cholesky,
    /// The solve by QR on H
    Qr,
    /// The ten f32 problems of the Cell Speed Challenge 2008
    Cell,
}

/// The options that every command shares.
#[derive(clap::Args)]
pub struct Engine {
    /// Whether the factors may have a lower precision than the input; the answer is as accurate either way
    #[arg(long, default_value_t = Precision::Auto, value_parser = one_of(Precision::ALL, |choice| choice.name()))]
    precision: Precision,
    /// How many threads to use [default: the CPUs that the process may use]
    #[arg(long, value_name = "N")]
    threads: Option<NonZeroUsize>,
    /// Where to compute
    #[arg(long, default_value_t = Device::Cpu, value_parser = one_of(Device::ALL, |device| device.name()))]
    device: Device,
}

impl Engine {
    pub fn solver<'a>(&self) -> Solver<'a> {
        let solver = Solver::new().precision(self.precision).device(self.device);
        self.threads.map(usize::from).into_iter().fold(solver, Solver::threads)
    }
}

/// Takes the choices from the library, so that `--help` lists whatever it has.
fn one_of<T>(all: &'static [T], name: fn(&T) -> &'static str) -> impl TypedValueParser<Value = T>
where
    T: FromStr<Err = backsolve::Error> + Clone + Send + Sync,
{
    PossibleValuesParser::new(all.iter().map(name)).try_map(|word| word.parse::<T>())
}
