//! What a solve gives back.

use crate::cluster::{Exchange, RankReport};
use crate::{Error, Mat, Method, Scalar, Stop, Structure};
use backsolve_dense::Engine;
use std::fmt;

/// A checked answer.
#[derive(Debug)]
pub struct Solution<T: Scalar> {
    /// X, in the layout of B and with no gaps in memory.
    pub x: Mat<T>,
    /// How it was reached.
    pub report: Report,
}

/// What happened in a solve.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Report {
    /// The method that gave the answer.
    pub method: Method,
    /// The structure that it made use of.
    pub structure: Structure,
    /// The scalar type of its factors: `f32`, `f64`, `c32` or `c64`.
    pub precision: &'static str,
    /// The largest backward error of the columns checked, before or after scaling. For least squares, the scaled ‖Aᴴr‖₂.
    pub backward_error: f64,
    /// An estimate of the reciprocal 1-norm condition of the scaled matrix. A wide band that is far from
    /// singular gets none. For least squares, the smallest singular value kept over the largest.
    pub rcond: Option<f64>,
    /// For least squares, the number of singular values above 2u·max(m, n)·σ₁. LSMR may leave it unknown.
    pub rank: Option<usize>,
    /// That of an iterative method: `jacobi`, `ic`, `ilu`, `multigrid`, or `custom` for the caller's own.
    pub preconditioner: Option<&'static str>,
    /// From an iterative method, the largest recomputed ‖b − Ax‖₂ / ‖b‖₂.
    pub residual: Option<f64>,
    /// The corrections made to the first answer, counting each step of GMRES. From an iterative method, the most
    /// iterations on one column, those of abandoned methods included.
    pub iterations: usize,
    /// The time of the whole call, checks included.
    pub seconds: f64,
    /// Whether rows or columns were scaled.
    pub equilibrated: bool,
    /// The instruction set: `avx512`, `avx2`, `neon` or `portable`; or `cuda` for the GPU.
    pub kernels: &'static str,
    /// What was tried first, in order.
    pub abandoned: Vec<Attempt>,
    /// On a cluster, what each rank did. `seconds` is then the slowest one's.
    pub ranks: Vec<RankReport>,
    /// That of an iteration on a cluster, which is never `Auto`.
    pub exchange: Option<Exchange>,
    /// Steps, each with the error that it left: the first column's backward error after each correction, or from an
    /// iterative method the estimated residual of the column that took longest. It is empty where none was kept.
    pub history: Vec<(usize, f64)>,
    /// That of the caller's type.
    pub(crate) roundoff: f64,
    /// By what factor the columns' scaling can magnify a relative error on its way to X.
    pub(crate) magnification: f64,
}

impl Report {
    /// The report for a matrix with no entries.
    pub(crate) fn of_nothing<T: Scalar>(engine: Engine<'_>) -> Report {
        Report {
            method: Method::Lu,
            structure: Structure::General,
            precision: T::NAME,
            backward_error: 0.0,
            rcond: Some(1.0),
            rank: None,
            preconditioner: None,
            residual: None,
            iterations: 0,
            seconds: 0.0,
            equilibrated: false,
            kernels: engine.isa.name(),
            abandoned: Vec::new(),
            ranks: Vec::new(),
            exchange: None,
            history: Vec::new(),
            roundoff: T::ROUNDOFF,
            magnification: 1.0,
        }
    }

    /// The report of a solve, or of the iteration that failed in it.
    pub(crate) fn within<'a>(outcome: Result<&'a mut Report, &'a mut Error>) -> Option<&'a mut Report> {
        match outcome {
            Ok(report) => Some(report),
            Err(Error::Unfinished(unfinished)) => Some(&mut unfinished.report),
            Err(_) => None,
        }
    }

    /// Takes in the worst figures of another block or member.
    pub(crate) fn absorb(&mut self, other: &Report) {
        self.backward_error = self.backward_error.max(other.backward_error);
        self.rcond = self.rcond.zip(other.rcond).map(|(own, other)| own.min(other));
        self.residual = self.residual.zip(other.residual).map(|(own, other)| own.max(other));
        self.iterations = self.iterations.max(other.iterations);
        self.magnification = self.magnification.max(other.magnification);
        self.equilibrated |= other.equilibrated;
    }
}

/// Factors, or an iteration, that were tried and given up.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Attempt {
    /// The method.
    pub method: Method,
    /// The scalar type of the factors.
    pub precision: &'static str,
    /// What went wrong.
    pub reason: Setback,
}

/// Why a method was given up.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub enum Setback {
    /// Cholesky met a pivot that is negative by more than rounding explains.
    Indefinite,
    /// Cholesky met a pivot that is not positive, perhaps through rounding.
    NotPositive,
    /// A pivot is exactly zero.
    ZeroPivot,
    /// LDLᴴ's pivots lie so far apart that LU is faster.
    ScatteredPivots,
    /// The factors' entries grew so much that solves with them are useless.
    Unstable,
    /// Refinement stalled, or was going to take too long.
    Stalled {
        /// The backward error that it had reached.
        backward_error: f64,
    },
    /// The matrix is too near to singular for these factors.
    IllConditioned {
        /// Their estimate of the reciprocal condition.
        rcond: f64,
    },
    /// Least squares could not show that the rank is full.
    RankInDoubt,
    /// An iteration stopped short.
    Iteration {
        /// See [`Report::preconditioner`].
        preconditioner: Option<&'static str>,
        /// The iterations on the column so far.
        iterations: usize,
        /// The relative residual that it had reached.
        residual: f64,
        /// Why.
        stop: Stop,
    },
    /// The factors would pass the memory limit.
    TooLarge {
        /// The predicted memory.
        bytes: usize,
        /// The limit.
        limit: usize,
    },
}

impl fmt::Display for Setback {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Setback::Indefinite => f.write_str("the matrix is not positive definite"),
            Setback::NotPositive => f.write_str("a pivot is not positive"),
            Setback::ZeroPivot => f.write_str("a pivot is zero"),
            Setback::ScatteredPivots => f.write_str("good pivots are too scattered"),
            Setback::RankInDoubt => f.write_str("the rank may not be full"),
            Setback::Unstable => f.write_str("the factors grew too large"),
            Setback::Stalled { backward_error } => write!(f, "refinement stalled at {backward_error:.1e}"),
            Setback::Iteration { preconditioner, iterations, residual, stop } => {
                preconditioner.iter().try_for_each(|name| write!(f, "with {name}, "))?;
                write!(f, "{stop} (residual {residual:.1e} after {iterations} iterations)")
            }
            Setback::TooLarge { bytes, limit } => {
                let [bytes, limit] = [bytes, limit].map(|&bytes| bytes as f64 / 1e9);
                write!(f, "the factors would need {bytes:.3} GB, over the memory limit of {limit:.3} GB")
            }
            Setback::IllConditioned { .. } => {
                f.write_str("the matrix is too ill-conditioned for this precision")
            }
        }
    }
}

impl fmt::Display for Attempt {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} in {}: {}", self.method, self.precision, self.reason)
    }
}
