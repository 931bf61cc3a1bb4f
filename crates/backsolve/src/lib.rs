//! Solves linear systems A X = B. One call inspects the matrix, picks the method, and checks its answer.
//!
//! ```
//! let a = [[4.0, 1.0], [2.0, 3.0]];
//! let solution = backsolve::solve(&a, &[6.0, 8.0][..])?;
//! assert_eq!(solution.x.as_slice(), [1.0, 2.0]);
//! assert!(solution.report.backward_error < 1e-15);
//! # Ok::<(), backsolve::Error>(())
//! ```
//!
//! An `Ok` means that X is finite, that each column's backward error is at most (8 + √n)u, and that A is not
//! singular to working precision. [`Solver`] sets options, and [`factor`] keeps the factors.

#![deny(unsafe_code)]
// Tests are written so that NaN fails them.
#![allow(clippy::neg_cmp_op_on_partial_ord)]

mod adapters;
mod balance;
mod banded;
mod blocks;
mod certify;
pub mod cluster;
mod device;
mod error;
mod explain;
mod factorization;
mod factorize;
mod fused;
#[cfg(feature = "cuda")]
mod gpu;
mod input;
mod inspection;
#[cfg(debug_assertions)]
mod instances;
mod ladder;
mod lstsq;
mod many;
mod matrix;
mod options;
mod plan;
mod report;
mod route;
mod sides;
mod solver;
mod sparse;
mod stack;
mod system;

pub use backsolve_core::{Layout, Mat, MatRef, OutOfMemory, Random, Scalar, ShapeError, StackRef, c32, c64};
pub use backsolve_dense::Element;
pub use backsolve_iterate::Stop;
pub use backsolve_sparse::{Index, PatternError, SparseRef};
pub use error::{Error, Status};
pub use factorization::{Factorization, Transpose};
pub use input::AsMatrix;
pub use inspection::{Inspection, Structure};
pub use lstsq::lstsq;
pub use options::{Device, Method, Precision, Preconditioner};
pub use report::{Attempt, Report, Setback, Solution};
pub use solver::Solver;
pub use sparse::{Apply, AsSparse, Iteration, Operator, Step, Unfinished};
pub use stack::StackError;

// These two files are links to docs/rust.md and the project's README, so that the packaged crate holds them too.
#[cfg(doctest)]
#[doc = include_str!("../README.md")]
struct Manual;

#[cfg(doctest)]
#[doc = include_str!("../OVERVIEW.md")]
struct Overview;

/// Solves AX = B for a square A, with the default options of [`Solver`].
pub fn solve<T: Element>(a: impl AsMatrix<T>, b: impl AsMatrix<T>) -> Result<Solution<T>, Error> {
    Solver::new().solve(a, b)
}

/// Solves AX = B for a sparse, square A. See [`Solver::solve_sparse`].
pub fn solve_sparse<T: Element>(a: impl AsSparse<T>, b: impl AsMatrix<T>) -> Result<Solution<T>, Error> {
    Solver::new().solve_sparse(a, b)
}

/// Factors a sparse, square A for later solves. See [`Solver::factor_sparse`].
pub fn factor_sparse<T: Element>(a: impl AsSparse<T>) -> Result<Factorization<T>, Error> {
    Solver::new().factor_sparse(a)
}

/// Least squares with a sparse A. See [`Solver::lstsq_sparse`].
pub fn lstsq_sparse<T: Element>(a: impl AsSparse<T>, b: impl AsMatrix<T>) -> Result<Solution<T>, Error> {
    Solver::new().lstsq_sparse(a, b)
}

/// Copies a sparse A for fast products. See [`Operator`].
pub fn operator<T: Element>(a: impl AsSparse<T>) -> Result<Operator<T>, Error> {
    Solver::new().operator(a)
}

/// Solves AX = B for a band in compact storage. See [`Solver::solve_banded`].
pub fn solve_banded<T: Element>(
    widths: (usize, usize),
    diagonals: impl AsMatrix<T>,
    b: impl AsMatrix<T>,
) -> Result<Solution<T>, Error> {
    Solver::new().solve_banded(widths, diagonals, b)
}

/// Solves each member of a stack of systems. See [`Solver::solve_stack`].
pub fn solve_stack<T: Element>(a: StackRef<'_, T>, b: StackRef<'_, T>) -> Result<Solution<T>, StackError<T>> {
    Solver::new().solve_stack(a, b)
}

/// Factors a square A for later solves, with the default options of [`Solver`].
pub fn factor<T: Element>(a: impl AsMatrix<T>) -> Result<Factorization<T>, Error> {
    Solver::new().factor(a)
}
