//! The commands and their options.

use crate::cluster::{Layout, Tactics};
use crate::help;
use crate::synthetic::Pattern;
use backsolve::cluster::Exchange;
use backsolve::{Device, Method, Precision, Preconditioner, Solver};
use backsolve_core::Team;
use backsolve_sparse::nas::{CLASSES, Class};
use bytesize::ByteSize;
use clap::builder::{PossibleValuesParser, TypedValueParser};
use clap::{Parser, Subcommand, ValueEnum};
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
pub struct Files {
    /// The matrix
    pub a: PathBuf,
    /// The right-hand sides, one a column [default: those stored with A, else A·(1,…,1)]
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
    /// The preconditioner of an iterative method; with one named, the method auto iterates first
    #[arg(long, default_value_t = Preconditioner::Auto, value_parser = one_of(Preconditioner::ALL, |choice| choice.name()))]
    preconditioner: Preconditioner,
    /// The most iterations on each right-hand side [default: 10n + 1000]
    #[arg(long, value_name = "N")]
    max_iterations: Option<usize>,
    /// The steps between restarts of GMRES [default: 30]
    #[arg(long, value_name = "N")]
    restart: Option<NonZeroUsize>,
    #[command(flatten)]
    pub iterates: Iterates,
    /// Return a backward-stable answer even if A is too ill-conditioned for it to be accurate
    #[arg(long)]
    pub allow_ill_conditioned: bool,
    /// Draw the convergence, and on a cluster each rank's time
    #[arg(long, value_name = "FILE.svg")]
    pub plot: Option<PathBuf>,
    #[command(flatten)]
    memory: Memory,
    #[command(flatten)]
    pub engine: Engine,
    #[command(flatten)]
    pub layout: Layout,
}

impl Solve {
    /// Whether the options leave the choice of method to the solver.
    pub fn is_automatic(&self) -> bool {
        self.method == Method::Auto
            && self.preconditioner == Preconditioner::Auto
            && self.layout.exchange == Exchange::Auto
    }

    pub fn solver<'a>(&self) -> Solver<'a> {
        let solver = self
            .memory
            .limit(self.engine.solver())
            .method(self.method)
            .preconditioner(self.preconditioner)
            .allow_ill_conditioned(self.allow_ill_conditioned);
        let solver = self.max_iterations.into_iter().fold(solver, Solver::max_iterations);
        let solver = self.restart.map(usize::from).into_iter().fold(solver, Solver::restart);
        self.tol.into_iter().fold(solver, Solver::tolerance)
    }
}

/// The files that an iteration starts from, and leaves behind.
#[derive(clap::Args)]
pub struct Iterates {
    /// Where an iteration starts, in the shape of B [default: zero]
    #[arg(long, value_name = "FILE")]
    pub guess: Option<PathBuf>,
    /// Where to save the best iterate if an iteration fails; it is not a solution
    #[arg(long, value_name = "FILE")]
    pub best_iterate: Option<PathBuf>,
}

#[derive(clap::Args)]
struct Memory {
    /// The most that the factors of a sparse A may take, such as 8GB or 512MiB [default: 3/4 of the memory]
    #[arg(long, value_name = "SIZE")]
    memory_limit: Option<ByteSize>,
}

impl Memory {
    fn limit<'a>(&self, solver: Solver<'a>) -> Solver<'a> {
        let bytes = self.memory_limit.map(|size| size.as_u64().try_into().unwrap_or(usize::MAX));
        bytes.into_iter().fold(solver, Solver::memory_limit)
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
    memory: Memory,
    #[command(flatten)]
    pub engine: Engine,
}

impl Lstsq {
    pub fn solver<'a>(&self) -> Solver<'a> {
        self.memory.limit(self.engine.solver()).method(self.method)
    }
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

#[derive(clap::Args)]
pub struct Bench {
    /// What to time
    pub benchmark: Benchmark,
    /// The order of the matrix, for all but cell and nas-cg
    #[arg(short)]
    pub n: Option<NonZeroUsize>,
    /// The size of the problem, for nas-cg
    #[arg(long, conflicts_with = "n", ignore_case = true, value_parser = nas_class())]
    pub class: Option<Class>,
    /// The relative residual at which diffusion may stop
    #[arg(long, allow_negative_numbers = true)]
    pub tol: Option<f64>,
    #[command(flatten)]
    pub sparsity: Sparsity,
    /// How many products to time [default: 20]
    #[arg(long, value_name = "K")]
    pub repeats: Option<NonZeroUsize>,
    #[command(flatten)]
    pub engine: Engine,
    #[command(flatten)]
    pub layout: Layout,
    #[command(flatten)]
    pub tactics: Tactics,
}

impl Bench {
    /// The options that only one benchmark takes: whether each was given, its name, and that benchmark.
    pub fn special_options(&self) -> [(bool, &'static str, Benchmark); 5] {
        [
            (self.class.is_some(), "--class", Benchmark::NasCg),
            (self.tol.is_some(), "--tol", Benchmark::Diffusion),
            (self.sparsity.pattern.is_some(), "--pattern", Benchmark::Product),
            (self.sparsity.per_row.is_some(), "--per-row", Benchmark::Product),
            (self.repeats.is_some(), "--repeats", Benchmark::Product),
        ]
    }
}

/// Where the entries of a generated matrix lie.
#[derive(clap::Args)]
pub struct Sparsity {
    /// The matrix of a product [default: random]
    #[arg(long)]
    pub pattern: Option<Pattern>,
    /// The entries in each row of the random pattern [default: 7]
    #[arg(long, value_name = "S")]
    pub per_row: Option<NonZeroUsize>,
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
    /// The CG kernel of the NAS Parallel Benchmarks
    NasCg,
    /// The panels of an LU on their way between the ranks, with no arithmetic
    Broadcast,
    /// A sparse product on the ranks, and its traffic
    Product,
    /// The default solve on the 7-point stencil of a cube
    Diffusion,
}

#[derive(Subcommand)]
pub enum Plan {
    /// The time of a solve by LU on each number of hosts
    Lu(PlanFactors),
    /// The time of a solve by Cholesky on each number of hosts
    Cholesky(PlanFactors),
    /// The bytes and messages of one product of `bench product`, under each scheme of exchange
    Product(PlanProduct),
}

#[derive(clap::Args)]
pub struct PlanFactors {
    /// The order of the matrix
    #[arg(short)]
    pub n: NonZeroUsize,
    /// The megabits a second of each host's link
    #[arg(long, value_name = "R", allow_negative_numbers = true)]
    pub mbits: f64,
    /// The most hosts to consider
    #[arg(long, value_name = "MAX", default_value = "16")]
    pub hosts: NonZeroUsize,
    #[command(flatten)]
    pub engine: Engine,
}

#[derive(clap::Args)]
pub struct PlanProduct {
    /// The order of the matrix
    #[arg(short)]
    pub n: NonZeroUsize,
    #[command(flatten)]
    pub sparsity: Sparsity,
    /// The number of ranks
    #[arg(long, value_name = "P", value_parser = clap::value_parser!(u32).range(1..=65536))]
    pub ranks: u32,
}

/// The options that every command shares.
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

fn nas_class() -> impl TypedValueParser<Value = Class> {
    PossibleValuesParser::new(CLASSES.map(|class| class.name)).try_map(|name| {
        CLASSES.into_iter().find(|class| class.name.eq_ignore_ascii_case(&name)).ok_or("no such class")
    })
}
