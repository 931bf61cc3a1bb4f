//! Band matrices, in time and memory linear in their order.

mod cholesky;
mod diagonal;
mod elimination;
mod in_place;
mod narrow;
mod rows;
mod tridiagonal;
mod view;

pub use cholesky::BandCholesky;
pub use diagonal::DiagonalMatrix;
pub use elimination::BandElimination;
pub use in_place::BandMut;
pub(crate) use in_place::Divisor;
pub use narrow::{is_narrow, solve_narrow};
pub use tridiagonal::solve_tridiagonal;
pub use view::BandRef;
