//! Reads and writes matrices: Matrix Market (plain or gzipped) and NumPy's `.npy`.
//!
//! A file's format follows its extension. No header is trusted for an allocation, and a file is
//! written whole or not at all.

#![forbid(unsafe_code)]

mod array;
mod coordinates;
mod error;
mod format;
mod market;
mod npy;
mod output;

pub use array::{AnyMat, Array, Warning};
pub use coordinates::{Coordinates, Stored};
pub use error::{Cause, Error};
pub use market::write as write_matrix_market;
pub use output::Output;

use flate2::read::MultiGzDecoder;
use format::Format;
use std::fs::File;
use std::io::{BufRead, BufReader};
use std::path::Path;

/// The most rows or columns that a file may have.
pub const MAX_DIMENSION: usize = u32::MAX as usize;

const BUFFER_BYTES: usize = 128 << 10;

/// Reads the matrix or vector in a file. A sparse one is made dense.
pub fn read(path: &Path) -> Result<Array, Error> {
    read_with(path, market::read, |dense| dense)
}

/// Reads the matrix or vector in a file. A sparse one stays sparse.
pub fn read_stored(path: &Path) -> Result<Array<Stored>, Error> {
    read_with(path, market::read_stored, Stored::Dense)
}

fn read_with<M>(
    path: &Path,
    read_market: fn(&mut dyn BufRead) -> Result<Array<M>, Cause>,
    from_dense: fn(AnyMat) -> M,
) -> Result<Array<M>, Error> {
    let contents = || {
        let format = Format::of(path)?;
        let file = File::open(path)?;
        match format {
            Format::Market => read_market(&mut BufReader::with_capacity(BUFFER_BYTES, file)),
            Format::GzippedMarket => {
                read_market(&mut BufReader::with_capacity(BUFFER_BYTES, MultiGzDecoder::new(file)))
            }
            Format::Npy => {
                let Array { matrix, is_vector, warnings } =
                    npy::read(BufReader::with_capacity(BUFFER_BYTES, file))?;
                Ok(Array { matrix: from_dense(matrix), is_vector, warnings })
            }
        }
    };
    contents().map_err(|cause| cause.in_file(path))
}
