//! The options of `bench` and `plan`.

use super::Engine;
use crate::bench::synthetic::Pattern;
use crate::cluster::{Layout, Tactics};
use backsolve_sparse::nas::{CLASSES, Class};
use clap::builder::{PossibleValuesParser, TypedValueParser};
use clap::{Subcommand, ValueEnum};
use std::num::NonZeroUsize;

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

fn nas_class() -> impl TypedValueParser<Value = Class> {
    PossibleValuesParser::new(CLASSES.map(|class| class.name)).try_map(|name| {
        CLASSES.into_iter().find(|class| class.name.eq_ignore_ascii_case(&name)).ok_or("no such class")
    })
}
