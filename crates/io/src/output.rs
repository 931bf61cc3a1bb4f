//! Writes a matrix in the format that its file is named for.

use crate::destination::{Destination, buffered};
use crate::format::{Format, Kind};
use crate::{Cause, Error, coordinates, market, npy, npz, table};
use backsolve_core::{MatRef, Scalar, Team};
use flate2::Compression;
use flate2::write::GzEncoder;
use std::fs::File;
use std::io::{self, Write};
use std::path::Path;

/// The most entries of a sparse matrix that is written in a dense format, zeros included.
const MOST_EXPANDED: usize = 1 << 30;

/// A place to write a matrix, checked before the work that makes the matrix.
#[derive(Debug)]
pub struct Output {
    destination: Destination,
    kind: Kind,
    team: Team,
}

impl Output {
    /// Checks that `path` names a known format and can be written. It leaves nothing on the disk.
    pub fn new(path: &Path) -> Result<Self, Error> {
        let kind = Kind::to_write(path).map_err(|cause| cause.in_file(path))?;
        Ok(Output { destination: Destination::new(path)?, kind, team: Team::default() })
    }

    /// The threads that print text, in place of the default ones.
    pub fn team(self, team: Team) -> Self {
        Output { team, ..self }
    }

    /// Writes `matrix` so that every value reads back exactly. On failure an existing file is untouched.
    ///
    /// With `as_vector`, a single column is written with one dimension where the format is `.npy` or `.npz`.
    pub fn write<T: Scalar>(&self, matrix: MatRef<'_, T>, as_vector: bool) -> Result<(), Error> {
        self.destination.replace(|file| match self.kind.format {
            Format::Market => self.stream(file, |out| market::write_dense(out, self.team, matrix)),
            Format::Table { separator } => {
                self.stream(file, |out| table::write(out, self.team, matrix, separator))
            }
            Format::Npy => buffered(file, |out| npy::write(out, matrix, as_vector)),
            Format::Npz => npz::write(file, matrix, as_vector),
            Format::Boeing | Format::Matlab => unreachable!("`Output::new` refuses these"),
        })
    }

    /// As [`Self::write`], for the entries of a sparse matrix, counted from 0. Those at one place stand for
    /// their sum. An index outside the `shape` is an error.
    ///
    /// Matrix Market and `.npz` keep it sparse. The other formats get every zero too, up to 2³⁰ entries in all.
    pub fn write_sparse<T: Scalar>(
        &self,
        shape: (usize, usize),
        rows: &[u32],
        cols: &[u32],
        values: &[T],
    ) -> Result<(), Error> {
        let refused = |problem: String| Err(Cause::Invalid(problem).in_file(&self.destination.path));
        let fits = |indices: &[u32], size| {
            indices.len() == values.len() && indices.iter().all(|&index| (index as usize) < size)
        };
        let size = format!("{} × {}", shape.0, shape.1);
        if !fits(rows, shape.0) || !fits(cols, shape.1) {
            return refused(format!("each value needs one row and one column within {size}"));
        }
        match self.kind.format {
            Format::Market => self.destination.replace(|file| {
                self.stream(file, |out| market::write_sparse(out, self.team, shape, rows, cols, values))
            }),
            Format::Npz => {
                self.destination.replace(|file| npz::write_sparse(file, shape, rows, cols, values))
            }
            _ if shape.0.saturating_mul(shape.1) > MOST_EXPANDED => refused(format!(
                "this format stores every zero, and {size} is over {MOST_EXPANDED} entries; write .mtx or .npz"
            )),
            _ => {
                let matrix = coordinates::expand(shape, rows, cols, values);
                self.write(matrix.map_err(|cause| cause.in_file(&self.destination.path))?.view(), false)
            }
        }
    }

    /// Writes text, through gzip if the name asks for it.
    fn stream(
        &self,
        file: &File,
        write: impl FnOnce(&mut (dyn Write + Send)) -> io::Result<()>,
    ) -> io::Result<()> {
        if !self.kind.is_gzipped {
            return buffered(file, |out| write(out));
        }
        let mut gzip = GzEncoder::new(file, Compression::default());
        buffered(&mut gzip, |out| write(out))?;
        gzip.finish().map(drop)
    }
}
