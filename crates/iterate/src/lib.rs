//! Everything that needs only products with a matrix and with an approximate inverse: refinement, Krylov methods,
//! condition estimates and the acceptance check. Blocks of vectors have contiguous columns.

#![forbid(unsafe_code)]
// Tests are written so that NaN fails them.
#![allow(clippy::neg_cmp_op_on_partial_ord)]

mod accept;
pub mod condition;
mod converge;
mod host;
mod krylov;
mod lockstep;
pub mod lsmr;
mod peers;
mod refine;
mod space;

pub use accept::{Unscaled, Wide, Yardstick, backward_error_limit, row_norms};
pub use converge::{Converged, Goal, Iteration, Judge, Pace};
pub use host::{Host, runs};
pub use krylov::{End, Krylov, Monitor, Preconditioned, Stop};
pub use peers::{Peers, Reduce};
pub use refine::{Budget, Measure, NOISE, Refined, refine};
pub use space::{Abort, Operator, Space};

use backsolve_core::{MatMut, MatRef};

/// A square matrix A, and an approximation M of its inverse.
pub trait System<T> {
    /// R −= AX
    fn subtract_product(&self, r: MatMut<'_, T>, x: MatRef<'_, T>);
    /// X ← MX
    fn solve(&self, x: MatMut<'_, T>);
    /// The norms in which errors are measured.
    fn yardstick(&self) -> Yardstick<'_>;
}
