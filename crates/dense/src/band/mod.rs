//! Band matrices, in time and memory linear in their order.

mod cholesky;
mod diagonal;
mod elimination;
mod narrow;
mod rows;
mod view;

pub use cholesky::BandCholesky;
pub use diagonal::DiagonalMatrix;
pub use elimination::BandElimination;
pub use narrow::{is_narrow, solve_narrow};
pub use view::BandRef;
