//! Reads and writes matrices: Matrix Market (plain or gzipped) and NumPy's `.npy`.
//!
//! A file's format follows its extension. No header is trusted for an allocation, and a file is
//! written whole or not at all.

#![forbid(unsafe_code)]

mod array;
mod coordinates;
mod draft;
mod error;
mod format;
mod market;
mod npy;
mod output;
mod part;

pub use array::{AnyMat, Array, Warning};
pub use coordinates::{Coordinates, Stored};
pub use error::{Cause, Error};
pub use market::write as write_matrix_market;
pub use output::Output;
pub use part::{Kept, Outline, Part};

use backsolve_core::Buffer;
use flate2::read::MultiGzDecoder;
use format::Format;
use std::fs::File;
use std::io::{BufRead, BufReader};
use std::path::Path;

/// The most rows or columns that a file may have.
pub const MAX_DIMENSION: usize = u32::MAX as usize;

const BUFFER_BYTES: usize = 128 << 10;
/// Deflate's best ratio.
const MOST_COMPRESSION: u64 = 1032;

/// Reads the matrix or vector in a file. A sparse one is made dense.
pub fn read(path: &Path) -> Result<Array, Error> {
    read_with(path, |text, _| market::read(text), |file| npy::read(file, Part::WHOLE))
}

/// Reads the matrix or vector in a file. A sparse one stays sparse.
pub fn read_stored(path: &Path) -> Result<Array<Stored>, Error> {
    let from_npy = |file| Ok(npy::read(file, Part::WHOLE)?.map(Stored::Dense));
    read_with(path, |text, _| market::read_stored(text), from_npy)
}

/// Reads the header of a file whose parts are to be read. That takes a regular file, which can be read again.
pub fn outline(path: &Path) -> Result<Outline, Error> {
    if path.metadata().is_ok_and(|metadata| !metadata.is_file()) {
        return Err(Cause::invalid("only a regular file can be read in parts").in_file(path));
    }
    read_with(path, market::outline, npy::outline)
}

/// Reads a part of the matrix in a file, as a dense one, in memory proportional to the part. All lines of a text
/// file are checked, but [`Warning::BothTriangles`] comes only from a part that has one of the two entries.
pub fn read_part(path: &Path, part: Part<'_>) -> Result<Array, Error> {
    read_with(
        path,
        |text, most_bytes| market::read_part(text, most_bytes, part),
        |file| npy::read(file, part),
    )
}

/// As [`read_part`], but a part of a sparse matrix stays sparse.
pub fn read_stored_part(path: &Path, part: Part<'_>) -> Result<Array<Stored>, Error> {
    read_with(
        path,
        |text, most_bytes| market::read_stored_part(text, most_bytes, part),
        |file| Ok(npy::read(file, part)?.map(Stored::Dense)),
    )
}

/// Counts the entries that a Matrix Market file lists for each row, mirror images included, and keeps none of them.
/// This takes memory for as many rows as [`outline`] gives.
pub fn entries_per_row(path: &Path) -> Result<Buffer<u32>, Error> {
    read_with(path, market::entries_per_row, |_| Err(Cause::invalid("it has no list of entries")))
}

/// `from_market` also gets the most bytes that the text can have.
fn read_with<R>(
    path: &Path,
    from_market: impl FnOnce(&mut dyn BufRead, u64) -> Result<R, Cause>,
    from_npy: impl FnOnce(BufReader<File>) -> Result<R, Cause>,
) -> Result<R, Error> {
    let contents = || {
        let format = Format::of(path)?;
        let file = File::open(path)?;
        let bytes = file.metadata()?.len();
        match format {
            Format::Market => from_market(&mut BufReader::with_capacity(BUFFER_BYTES, file), bytes),
            Format::GzippedMarket => from_market(
                &mut BufReader::with_capacity(BUFFER_BYTES, MultiGzDecoder::new(file)),
                bytes.saturating_mul(MOST_COMPRESSION),
            ),
            Format::Npy => from_npy(BufReader::with_capacity(BUFFER_BYTES, file)),
        }
    };
    contents().map_err(|cause| cause.in_file(path))
}
