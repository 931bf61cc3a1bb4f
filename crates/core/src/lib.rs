//! What every other backsolve crate stands on: scalars, strided views, memory and threads.

mod buffer;
mod determinant;
mod mat;
mod offer;
mod pool;
mod random;
mod scalar;
mod stack;
mod team;
pub mod trace;
pub mod vector;
mod view;

pub use buffer::{Buffer, HUGE_PAGE, OutOfMemory, ensure_memory, memory_limit};
pub use determinant::LogDeterminant;
pub use mat::{Layout, Mat, padded_stride};
pub use offer::Offer;
pub use random::Random;
pub use scalar::{Real, Scalar, c32, c64};
pub use stack::StackRef;
pub use team::{Backoff, Finished, Team};
pub use view::{MatMut, MatRef, ShapeError};
