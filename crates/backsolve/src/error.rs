//! Why there is no answer.

use crate::{Device, Method, OutOfMemory, PatternError, ShapeError, Unfinished};
use backsolve_iterate::Abort;

/// The outcome of a solve, in the classes that every interface shares.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Status {
    /// The answer passed the check.
    Solved,
    /// The matrix is singular to working precision.
    Singular,
    /// No method reached an answer that passes the check.
    NotConverged,
    /// The input or an option is wrong.
    InvalidInput,
    /// The machine cannot do it, or was told to stop.
    Unavailable,
}

impl Status {
    /// The word for it in reports.
    pub fn name(self) -> &'static str {
        match self {
            Status::Solved => "solved",
            Status::Singular => "singular",
            Status::NotConverged => "not_converged",
            Status::InvalidInput => "invalid_input",
            Status::Unavailable => "unavailable",
        }
    }
}

/// Why a call gave no answer. Rows and columns are counted from 0.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A is not square.
    #[error("A must be square, but it is {rows}×{cols}; lstsq takes any shape")]
    NotSquare {
        /// A's rows.
        rows: usize,
        /// A's columns.
        cols: usize,
    },
    /// A and B differ in their number of rows.
    #[error("A has {a_rows} rows, but B has {b_rows}")]
    RowsDiffer {
        /// A's rows.
        a_rows: usize,
        /// B's rows.
        b_rows: usize,
    },
    /// Two stacks differ in their number of members.
    #[error("the stack A has {a_len} members, but B has {b_len}")]
    StacksDiffer {
        /// A's members.
        a_len: usize,
        /// B's members.
        b_len: usize,
    },
    /// A compact band does not have one row for each diagonal.
    #[error(
        "a band with {lower} diagonals below the main one and {upper} above needs a row for each, but has {rows} rows"
    )]
    BandShape {
        /// The diagonals below the main one.
        lower: usize,
        /// The diagonals above it.
        upper: usize,
        /// The rows given.
        rows: usize,
    },
    /// A slice does not hold the matrix that it was said to hold.
    #[error(transparent)]
    Shape(#[from] ShapeError),
    /// A sparse matrix's arrays are broken.
    #[error(transparent)]
    Pattern(#[from] PatternError),
    /// A vector does not fit a product.
    #[error("{operand} has {rows} rows, but the product needs {expected}")]
    WrongLength {
        /// `"x"` or `"y"`.
        operand: &'static str,
        /// Its rows.
        rows: usize,
        /// The rows or columns of the matrix.
        expected: usize,
    },
    /// An entry is NaN or infinite.
    #[error("{operand}[{row}, {col}] is {value} (counting from 0); every entry must be finite")]
    NotFinite {
        /// `"A"`, `"B"`, or `"X0"` for a first guess.
        operand: &'static str,
        /// The entry's row.
        row: usize,
        /// The entry's column.
        col: usize,
        /// The part of the entry that is not finite.
        value: f64,
    },
    /// An option has a value that makes no sense.
    #[error("{0}")]
    BadOption(String),
    /// The method that was asked for does not fit the matrix.
    #[error("method {method} does not fit this matrix: {reason}; method auto chooses one that does")]
    WrongMethod {
        /// The method.
        method: Method,
        /// What it needs, and A lacks.
        reason: String,
    },
    /// A is singular, or its condition after scaling is over 1/u.
    #[error("{}", singular_message(*.rcond))]
    Singular {
        /// The estimate of the reciprocal condition; zero if A is exactly singular.
        rcond: f64,
    },
    /// No method's answer passed the check.
    #[error(
        "no method reached a trustworthy answer: the backward error is {backward_error:.1e}, over {limit:.1e}"
    )]
    NotConverged {
        /// The last method's backward error.
        backward_error: f64,
        /// The most that is accepted.
        limit: f64,
    },
    /// An iteration failed. It holds the reason and the best iterate.
    #[error("{0}")]
    Unfinished(Box<Unfinished>),
    /// The solution overflows, or underflows so far that it no longer solves the system.
    #[error("the solution is too large or too small for {scalar}; rescale B")]
    OutOfRange {
        /// The name of the scalar type.
        scalar: &'static str,
    },
    /// There is too little memory.
    #[error(transparent)]
    OutOfMemory(#[from] OutOfMemory),
    /// The factors of a sparse matrix would pass the memory limit, so they were not started.
    #[error("method {method} would need {:.3} GB for its factors, over the memory limit of {:.3} GB; an iterative method needs far less", *.bytes as f64 / 1e9, *.limit as f64 / 1e9)]
    FactorsTooLarge {
        /// The method.
        method: Method,
        /// The predicted memory.
        bytes: usize,
        /// See [`crate::Solver::memory_limit`].
        limit: usize,
    },
    /// This build has no back end for the device.
    #[error("device {0} is not available: this build runs on the CPU alone; build with the feature {0}")]
    Unavailable(Device),
    /// The GPU is missing, has too little memory, has failed, or does not serve the call. The text says which.
    #[error("device cuda is not available: {0}")]
    Gpu(String),
    /// The exchange `push` needs MPI's one-sided windows, and none could be made.
    #[error(
        "exchange push needs one-sided windows, which MPI could not make; with Open MPI 4 over TCP give mpirun `--mca osc pt2pt`, or use exchange auto"
    )]
    NoWindows,
    /// Another rank of a cluster failed.
    #[error("{message}")]
    OnRank {
        /// That rank.
        rank: usize,
        /// The class of its error.
        status: Status,
        /// What it said.
        message: String,
    },
    /// The progress callback asked to stop.
    #[error("interrupted")]
    Interrupted,
}

impl From<Abort> for Error {
    fn from(abort: Abort) -> Self {
        if let Abort::OutOfMemory(error) = abort { error.into() } else { Error::Interrupted }
    }
}

fn singular_message(rcond: f64) -> String {
    let remedy = "lstsq gives the least-squares answer, and allow_ill_conditioned the backward-stable one";
    match rcond {
        0.0 => format!("the matrix is singular; {remedy} unless a pivot is exactly zero"),
        _ => format!(
            "the matrix is singular to working precision (its condition is about {:.1e}); {remedy}",
            rcond.recip()
        ),
    }
}

impl Error {
    /// The class of this error.
    pub fn status(&self) -> Status {
        match self {
            Error::OnRank { status, .. } => *status,
            Error::Singular { .. } => Status::Singular,
            Error::NotConverged { .. } | Error::Unfinished(_) | Error::OutOfRange { .. } => {
                Status::NotConverged
            }
            Error::OutOfMemory(_)
            | Error::FactorsTooLarge { .. }
            | Error::Unavailable(_)
            | Error::Gpu(_)
            | Error::NoWindows
            | Error::Interrupted => Status::Unavailable,
            _ => Status::InvalidInput,
        }
    }
}
