//! Dense linear algebra on one machine, in place: products, triangular solves and factorizations.
//!
//! Nothing here checks an answer; the `backsolve` crate does. Shapes that do not agree cause a panic.

#![forbid(unsafe_code)]

mod cholesky;
mod engine;
mod factors;
mod householder;
mod look_ahead;
mod lu;
mod multiply;
mod qr;
mod survey;
pub mod svd;
mod triangular;

pub use backsolve_kernels::{Diagonal, Element, Isa, Part, Scales};
pub use cholesky::Cholesky;
pub use engine::{Engine, Halt, Watch};
pub use factors::{Factors, LogDeterminant};
pub use lu::Lu;
pub use multiply::{THIN, subtract_product, subtract_product_exactly};
pub use qr::Qr;
pub use survey::{LineSizes, Sizes, survey, survey_hermitian};
pub use triangular::{solve_lower, solve_upper};
