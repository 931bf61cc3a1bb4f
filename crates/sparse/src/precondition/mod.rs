//! Preconditioners. Each is an [`Operator`](backsolve_iterate::Operator) that stands in for A⁻¹.

mod incomplete;
mod jacobi;
mod multigrid;

pub use incomplete::Incomplete;
pub use jacobi::Jacobi;
pub use multigrid::Multigrid;
