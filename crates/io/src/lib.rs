//! Reads and writes matrices: Matrix Market, Harwell-Boeing, text tables, NumPy's files and MATLAB's.
//!
//! A file's format follows its extension, and `FILE:NAME` picks a variable from a `.mat` or `.npz` file.
//! No header is trusted for an allocation, and a file is written whole or not at all. No file causes a panic: each
//! failure is an [`Error`] that names the file, and in text the line.

#![forbid(unsafe_code)]

mod array;
mod boeing;
mod compressed;
mod coordinates;
mod destination;
mod draft;
mod error;
mod format;
mod grow;
mod input;
mod market;
mod matlab;
mod npy;
mod npz;
mod output;
mod part;
mod sides;
mod symmetry;
mod table;
mod text;
mod unpack;
mod variables;
mod whole;

pub use array::{AnyMat, Array, Warning};
pub use coordinates::{Coordinates, Stored};
pub use destination::Destination;
pub use error::{Cause, Error};
pub use format::split_variable;
pub use input::{Expected, Input, read, read_stored};
pub use market::write_dense as write_matrix_market;
pub use output::Output;
pub use part::{Kept, Outline, Part};

/// The most rows or columns that a file may have.
pub const MAX_DIMENSION: usize = u32::MAX as usize;

const BUFFER_BYTES: usize = 128 << 10;
