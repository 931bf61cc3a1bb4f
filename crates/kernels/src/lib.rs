//! All of backsolve's SIMD code. Each kernel is written once over a private vector trait and compiled for
//! every instruction set. [`Kernels`] holds one such table; its methods are safe and use one thread.

// A kernel is one unsafe computation, and its `# Safety` section gives the reason for all of it.
#![allow(unsafe_op_in_unsafe_fn)]
// Loops over register arrays are clearest with the indices of the mathematics.
#![allow(clippy::needless_range_loop)]

mod copy;
mod findings;
mod isa;
mod lanes;
mod lu_panel;
mod packed;
mod paired;
mod pivot;
mod small;
mod sparse;
mod stack;
mod substitute;
mod survey;
mod table;
mod thin;
mod tile;
mod vector;

pub use findings::{Findings, RowScaling};
pub use isa::{Isa, level2_cache_bytes};
pub use packed::Packed;
pub use pivot::{MOST_PANEL_ROWS, Pivoting};
pub use small::cholesky::Strip;
pub use sparse::segments::{Segment, Segments, TILE_SIDE};
pub use sparse::windows::{WINDOW, WINDOW_BLOCK, Window, Windows};
pub use substitute::Diagonal;
pub use survey::{Magnitudes, Scales};
pub use table::{Element, Kernels};
pub use tile::{Part, TILE_ROWS};
pub use vector::prefetch_slice;
