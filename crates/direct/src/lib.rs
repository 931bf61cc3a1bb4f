//! Sparse Cholesky, LDLᴴ, LU and QR factorizations. The caller scales, refines and checks.
//!
//! An [`Analysis`] orders a [`Pattern`] and predicts the cost, in memory proportional to the matrix.
//! [`Analysis::factor`] then does the arithmetic.
//!
//! The orderings, Cholesky, LDLᴴ and QR are faer's. LU is a multifrontal method on faer's dense products,
//! because faer's own has no threshold pivoting, and its supernodal form hides the pivots that a determinant needs.

#![forbid(unsafe_code)]

mod analysis;
mod determinant;
mod double;
mod factors;
mod hermitian;
mod interrupt;
mod lu;
mod matching;
mod ordering;
mod pattern;
mod qr;
mod supernodes;
mod tree;

pub use analysis::{Analysis, Kind};
pub use double::Double;
pub use factors::{Failure, LeastSquares, SparseFactors};
pub use pattern::Pattern;
