//! Sparse matrices whose rows are spread over the ranks, and their products.
//!
//! Each rank holds consecutive rows of A, and the same rows of every vector.

mod blocks;
mod ghosts;
mod halo;
mod overlap;
mod push;
mod rim;
mod scheme;
mod split;
mod symmetry;

pub use rim::Rim;
pub use scheme::{Scheme, count_traffic};
pub use split::Split;

use backsolve_dense::Halt;
use backsolve_iterate::Abort;

/// A wait ends early only because another rank has failed.
fn aborted(_: Halt) -> Abort {
    Abort::Interrupted
}
