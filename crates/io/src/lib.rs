//! Reads and writes matrices: Matrix Market, Harwell-Boeing, text tables, NumPy's files and MATLAB's.
//!
//! A file's format follows its extension, and `FILE:NAME` picks a variable from a `.mat` or `.npz` file.
//! No header is trusted for an allocation, and a file is written whole or not at all.

#![forbid(unsafe_code)]

mod array;
mod boeing;
mod compressed;
mod coordinates;
mod destination;
mod draft;
mod error;
mod format;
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
pub use market::write as write_matrix_market;
pub use output::Output;
pub use part::{Kept, Outline, Part};

use backsolve_core::Buffer;
use format::{Format, Kind};
use std::fs::File;
use std::io::{BufReader, Read};
use std::path::Path;
use unpack::{Gunzip, MOST_COMPRESSION};

/// The most rows or columns that a file may have.
pub const MAX_DIMENSION: usize = u32::MAX as usize;

const BUFFER_BYTES: usize = 128 << 10;

/// Reads the matrix or vector in a file. A sparse one is made dense.
pub fn read(path: &Path) -> Result<Array, Error> {
    read_with(
        path,
        |text, _| market::read(text, bytes_on_disk(path)),
        |file| npy::read(file, Part::WHOLE),
        whole::dense,
    )
}

/// Reads the matrix or vector in a file. A sparse one stays sparse.
pub fn read_stored(path: &Path) -> Result<Array<Stored>, Error> {
    read_with(
        path,
        |text, _| market::read_stored(text, bytes_on_disk(path)),
        |file| npy::read(file, Part::WHOLE)?.into_stored(),
        Ok,
    )
}

/// Reads the header of a file whose parts are to be read. That takes a regular file, which can be read again.
pub fn outline(path: &Path) -> Result<Outline, Error> {
    if path.metadata().is_ok_and(|metadata| !metadata.is_file()) {
        return Err(Cause::invalid("only a regular file can be read in parts").in_file(path));
    }
    read_with(path, market::outline, npy::outline, |array| Ok(whole::outline(&array.matrix)))
}

/// Reads a part of the matrix in a file, as a dense one, and the same rows of any [`Array::sides`].
///
/// Matrix Market and `.npy` take memory proportional to the part; the other formats are read whole, and then cut.
/// All lines of a text file are checked, but [`Warning::BothTriangles`] may come only from a part that has one of
/// the two entries.
pub fn read_part(path: &Path, part: Part<'_>) -> Result<Array, Error> {
    read_with(
        path,
        |text, most_bytes| market::read_part(text, most_bytes, part),
        |file| npy::read(file, part),
        |array| whole::dense(whole::cut(array, part)?),
    )
}

/// As [`read_part`], but a part of a sparse matrix stays sparse.
pub fn read_stored_part(path: &Path, part: Part<'_>) -> Result<Array<Stored>, Error> {
    read_with(
        path,
        |text, most_bytes| market::read_stored_part(text, most_bytes, part),
        |file| npy::read(file, part)?.into_stored(),
        |array| whole::cut(array, part),
    )
}

/// Counts the entries that a sparse file lists for each row, mirror images included.
/// This takes memory for as many rows as [`outline`] gives.
pub fn entries_per_row(path: &Path) -> Result<Buffer<u32>, Error> {
    read_with(
        path,
        market::entries_per_row,
        |_| Err(Cause::invalid(whole::NO_LIST)),
        |array| whole::entries_per_row(&array.matrix),
    )
}

/// `from_market` also gets the most bytes that the text can have.
fn read_with<R>(
    path: &Path,
    from_market: impl FnOnce(&mut text::Reader<'_>, u64) -> Result<R, Cause>,
    from_npy: impl FnOnce(BufReader<File>) -> Result<R, Cause>,
    from_whole: impl FnOnce(Array<Stored>) -> Result<R, Cause>,
) -> Result<R, Error> {
    let contents = || {
        let (path, variable) = format::split_variable(path);
        let Kind { format, is_gzipped } = Kind::to_read(&path)?;
        let file = File::open(path)?;
        let most_bytes = file.metadata()?.len().saturating_mul(if is_gzipped { MOST_COMPRESSION } else { 1 });
        match format {
            Format::Market => from_market(&mut text_of(file, is_gzipped), most_bytes),
            Format::Table { .. } => from_whole(table::read(&mut text_of(file, is_gzipped))?.into_stored()?),
            Format::Npy => from_npy(BufReader::with_capacity(BUFFER_BYTES, file)),
            Format::Boeing => from_whole(boeing::read(&mut text_of(file, is_gzipped))?),
            Format::Npz => from_whole(npz::read(BufReader::new(file), variable)?),
            Format::Matlab => from_whole(matlab::read(BufReader::new(file), variable)?),
        }
    };
    contents().map_err(|cause| cause.in_file(path))
}

fn bytes_on_disk(path: &Path) -> u64 {
    path.metadata().map_or(0, |metadata| metadata.len())
}

fn text_of(file: File, is_gzipped: bool) -> BufReader<Box<dyn Read + Send>> {
    let bytes: Box<dyn Read + Send> = if is_gzipped { Box::new(Gunzip::new(file)) } else { Box::new(file) };
    BufReader::with_capacity(BUFFER_BYTES, bytes)
}
