//! Dense linear algebra on one machine, in place: products, triangular solves and factorizations.
//!
//! Nothing here checks an answer; the `backsolve` crate does. Shapes that do not agree cause a panic.

#![forbid(unsafe_code)]

pub mod band;
mod cholesky;
mod engine;
mod factors;
mod hermitian;
mod householder;
pub mod in_place;
mod ldlt;
mod look_ahead;
mod lu;
mod multiply;
pub mod panel;
mod profile;
mod qr;
mod small;
mod strips;
mod survey;
pub mod svd;
mod triangular;

pub use backsolve_core::LogDeterminant;
pub use backsolve_kernels::{Diagonal, Element, Findings, Isa, Kernels, Part, Pivoting, RowScaling, Scales};
pub use cholesky::Cholesky;
pub use engine::{Engine, Halt, Watch};
pub use factors::{Factors, in_other_precision};
pub use hermitian::LowerHalf;
pub use ldlt::Ldlt;
pub use lu::Lu;
pub use multiply::{THIN, subtract_product, subtract_product_exactly};
pub use profile::Profile;
pub use qr::Qr;
pub use small::{SmallFindings, SmallMethod, solve_small};
pub use survey::{LineSizes, Sizes, survey, survey_hermitian};
pub use triangular::{Triangle, solve_lower, solve_upper};
