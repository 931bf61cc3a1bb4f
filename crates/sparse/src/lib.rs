//! Sparse matrices: formats, products and preconditioners.
//!
//! Nothing here checks an answer; the `backsolve` crate does. Shapes that do not agree cause a panic.

#![forbid(unsafe_code)]
// Tests are written so that NaN fails them.
#![allow(clippy::neg_cmp_op_on_partial_ord)]

mod assemble;
mod border;
mod csr;
mod indices;
mod input;
pub mod nas;
mod plain;
mod precondition;
mod product;
mod traits;
mod triangle;

pub use assemble::Buckets;
pub use border::{Border, NO_GROUP, Whole};
pub use csr::Csr;
pub use indices::Index;
pub use input::{InputError, MOST_ROWS, PatternError, SparseRef};
pub use precondition::{Incomplete, Jacobi, Multigrid};
pub use product::{AnyProduct, Finish, Multiply, Product, lies_on_diagonals};
pub use traits::{Symmetry, Traits};
pub use triangle::SparseTriangle;
