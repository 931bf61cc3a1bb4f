//! Everything that needs only products with a matrix and with an approximate inverse: refinement, GMRES,
//! condition estimates and the acceptance check. Blocks of vectors have contiguous columns.

#![forbid(unsafe_code)]

mod accept;
pub mod condition;
mod gmres;
mod refine;

pub use accept::{Unscaled, Wide, Yardstick, backward_error_limit, row_norms};
pub use refine::{Budget, Measure, Refined, refine};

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
