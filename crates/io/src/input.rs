//! Reads a matrix in the format that its file is named for.

use crate::format::{self, Format, Kind};
use crate::unpack::Gunzip;
use crate::{Array, BUFFER_BYTES, Cause, Error, Outline, Part, Stored};
use crate::{boeing, market, matlab, npy, npz, table, whole};
use backsolve_core::{Buffer, Team};
use std::fs::File;
use std::io::{BufReader, Read};
use std::path::Path;

/// [`Input::read`], with nothing known beforehand.
pub fn read(path: &Path) -> Result<Array, Error> {
    Input::new(path).read()
}

/// [`Input::read_stored`], with nothing known beforehand.
pub fn read_stored(path: &Path) -> Result<Array<Stored>, Error> {
    Input::new(path).read_stored()
}

/// The shape that the caller needs. It only settles whether a table's first row is labels; the matrix may still
/// have another.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Expected {
    /// Any.
    Any,
    /// As many rows as columns.
    Square,
    /// So many rows.
    Rows(usize),
}

/// A file to read, and how.
#[derive(Clone, Copy, Debug)]
pub struct Input<'a> {
    path: &'a Path,
    team: Team,
    expected: Expected,
    part: Part<'a>,
}

impl<'a> Input<'a> {
    /// All of a matrix of any shape, on the default threads.
    pub fn new(path: &'a Path) -> Self {
        Input { path, team: Team::default(), expected: Expected::Any, part: Part::WHOLE }
    }

    /// The threads that parse text.
    pub fn team(self, team: Team) -> Self {
        Input { team, ..self }
    }

    /// The shape that the caller needs.
    pub fn expecting(self, expected: Expected) -> Self {
        Input { expected, ..self }
    }

    /// Keeps only `part` of the matrix, and the same rows of any [`Array::sides`]. It is an error if it lies outside.
    ///
    /// Matrix Market and `.npy` take memory proportional to the part; the other formats are read whole, and then cut.
    /// All lines of a text file are checked, but [`crate::Warning::BothTriangles`] may come only from a part that has
    /// one of the two entries.
    pub fn part(self, part: Part<'a>) -> Self {
        Input { part, ..self }
    }

    /// Reads the matrix or vector. A sparse one is made dense.
    pub fn read(self) -> Result<Array, Error> {
        self.read_stored()?.try_map(Stored::into_dense).map_err(|cause| cause.in_file(self.path))
    }

    /// Reads the matrix or vector. A sparse one stays sparse.
    pub fn read_stored(self) -> Result<Array<Stored>, Error> {
        self.by_format(
            |body| market::read(body, self.part),
            |file| Ok(npy::read(file, self.part)?.into_stored()),
            |array| whole::cut(array, self.part),
        )
    }

    /// Reads the header of a file whose parts are to be read. That takes a regular file, which can be read again.
    pub fn outline(self) -> Result<Outline, Error> {
        if self.path.metadata().is_ok_and(|metadata| !metadata.is_file()) {
            return Err(Cause::invalid("only a regular file can be read in parts").in_file(self.path));
        }
        self.by_format(market::outline, npy::outline, |array| Ok(whole::outline(&array.matrix)))
    }

    /// Counts the entries that a sparse file lists for each row, mirror images included, whatever the part.
    /// This takes memory for as many rows as [`Self::outline`] gives.
    pub fn entries_per_row(self) -> Result<Buffer<u32>, Error> {
        self.by_format(
            market::entries_per_row,
            |_| Err(Cause::invalid(whole::NO_LIST)),
            |array| whole::entries_per_row(&array.matrix),
        )
    }

    /// Calls one of the three: the last for the formats that can only be read whole.
    fn by_format<R>(
        self,
        from_market: impl FnOnce(market::Body<'_>) -> Result<R, Cause>,
        from_npy: impl FnOnce(BufReader<File>) -> Result<R, Cause>,
        from_whole: impl FnOnce(Array<Stored>) -> Result<R, Cause>,
    ) -> Result<R, Error> {
        let contents = || {
            let (path, variable) = format::split_variable(self.path);
            let Kind { format, is_gzipped } = Kind::to_read(&path)?;
            let file = File::open(path)?;
            let size = market::Size { on_disk: file.metadata()?.len(), is_gzipped };
            let text = |file| text_of(file, is_gzipped);
            match format {
                Format::Market => from_market(market::Body::open(&mut text(file), self.team, size)?),
                Format::Npy => from_npy(BufReader::with_capacity(BUFFER_BYTES, file)),
                Format::Table { .. } => {
                    from_whole(table::read(&mut text(file), self.team, self.expected)?.into_stored())
                }
                Format::Boeing => from_whole(boeing::read(&mut text(file))?),
                Format::Npz => from_whole(npz::read(BufReader::new(file), variable)?),
                Format::Matlab => from_whole(matlab::read(BufReader::new(file), variable)?),
            }
        };
        contents().map_err(|cause| cause.in_file(self.path))
    }
}

fn text_of(file: File, is_gzipped: bool) -> BufReader<Box<dyn Read + Send>> {
    let bytes: Box<dyn Read + Send> = if is_gzipped { Box::new(Gunzip::new(file)) } else { Box::new(file) };
    BufReader::with_capacity(BUFFER_BYTES, bytes)
}
