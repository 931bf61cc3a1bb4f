//! Sparse matrices on one machine: formats, products and preconditioners.
//!
//! Nothing here checks an answer; the `backsolve` crate does. Shapes that do not agree cause a panic.

#![forbid(unsafe_code)]

mod csr;
mod input;

pub use csr::{Buckets, Csr};
pub use input::{Index, InputError, MOST_ROWS, PatternError, SparseRef};
