//! The options of `solve` and `lstsq`.

use super::{Engine, one_of};
use crate::cluster::Layout;
use backsolve::cluster::Exchange;
use backsolve::{Method, Preconditioner, Solver};
use bytesize::ByteSize;
use std::num::NonZeroUsize;
use std::path::PathBuf;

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
