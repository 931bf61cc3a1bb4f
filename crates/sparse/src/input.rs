//! The caller's raw arrays, and the checks that make a [`Csr`] of them.

use crate::Symmetry;
use crate::csr::{Csr, Store};
use crate::indices::{Index, Indices};
use backsolve_core::{OutOfMemory, Scalar, Team};

/// The most rows, and the most columns, of a sparse matrix.
pub const MOST_ROWS: usize = i32::MAX as usize;

/// What is wrong with a sparse matrix's arrays. Positions are counted from 0.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum PatternError {
    /// The shape is past the limit.
    #[error("a sparse matrix may have at most {MOST_ROWS} rows and columns, but this is {rows}×{cols}")]
    TooLarge {
        /// The rows.
        rows: usize,
        /// The columns.
        cols: usize,
    },
    /// An array has the wrong length.
    #[error("the sparse matrix needs {expected} {array}, but has {found}")]
    Length {
        /// Which.
        array: &'static str,
        /// The length that the shape, the offsets or the values call for.
        expected: usize,
        /// Its length.
        found: usize,
    },
    /// The offsets do not start at zero, or fall, or pass the end of the entries.
    #[error(
        "offset {position} (counting from 0) of the sparse matrix is {value}, but must be from {least} to {most}"
    )]
    Offset {
        /// Its place among the offsets.
        position: usize,
        /// The offset.
        value: i128,
        /// The offset before it.
        least: usize,
        /// The number of entries.
        most: usize,
    },
    /// An index lies outside the matrix.
    #[error(
        "entry {position} (counting from 0) of the sparse matrix has the {axis} index {value}, but there are {count} {axis}s"
    )]
    Index {
        /// `"row"` or `"column"`.
        axis: &'static str,
        /// Its place among the entries.
        position: usize,
        /// The index.
        value: i128,
        /// The rows or columns of the matrix.
        count: usize,
    },
}

/// Why raw arrays gave no matrix.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum InputError {
    /// They are broken.
    #[error(transparent)]
    Pattern(#[from] PatternError),
    /// There is no room for a copy.
    #[error(transparent)]
    OutOfMemory(#[from] OutOfMemory),
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Format {
    Csr,
    Csc,
    Coo,
}

/// A sparse matrix in the caller's arrays, with indices from 0.
///
/// Entries may come in any order within their row or column, duplicates are summed, and stored zeros are dropped.
/// The arrays are checked by the call that uses them.
#[derive(Clone, Copy, Debug)]
pub struct SparseRef<'a, T> {
    shape: (usize, usize),
    format: Format,
    /// The offsets, or each entry's row.
    outer: Indices<'a>,
    inner: Indices<'a>,
    values: &'a [T],
}

impl<'a, T: Scalar> SparseRef<'a, T> {
    /// Compressed rows: row i has the entries `offsets[i]..offsets[i + 1]`.
    pub fn csr(
        shape: (usize, usize),
        offsets: &'a [impl Index],
        columns: &'a [impl Index],
        values: &'a [T],
    ) -> Self {
        SparseRef {
            shape,
            format: Format::Csr,
            outer: Indices::of(offsets),
            inner: Indices::of(columns),
            values,
        }
    }

    /// Compressed columns: column j has the entries `offsets[j]..offsets[j + 1]`.
    pub fn csc(
        shape: (usize, usize),
        offsets: &'a [impl Index],
        rows: &'a [impl Index],
        values: &'a [T],
    ) -> Self {
        SparseRef { format: Format::Csc, ..Self::csr(shape, offsets, rows, values) }
    }

    /// Coordinates: entry k lies at (`rows[k]`, `columns[k]`).
    pub fn coo(
        shape: (usize, usize),
        rows: &'a [impl Index],
        columns: &'a [impl Index],
        values: &'a [T],
    ) -> Self {
        SparseRef { format: Format::Coo, ..Self::csr(shape, rows, columns, values) }
    }

    /// The rows and columns.
    pub fn shape(&self) -> (usize, usize) {
        self.shape
    }

    /// Checks the arrays, and brings them to one form. What already has that form is not copied.
    pub fn to_csr(self, team: Team) -> Result<Csr<'a, T>, InputError> {
        let (rows, cols) = self.shape;
        if rows.max(cols) > MOST_ROWS {
            return Err(PatternError::TooLarge { rows, cols }.into());
        }
        match self.format {
            Format::Csr => Ok(self.compressed((rows, cols), "column")?.tidied(team)?),
            Format::Csc => {
                let transpose = self.compressed((cols, rows), "row")?.tidied(team)?;
                let is_same = !T::COMPLEX && transpose.symmetry(team) == Symmetry::Exact;
                Ok(if is_same { transpose } else { transpose.transposed(false)? })
            }
            Format::Coo => {
                let len = self.values.len();
                self.outer.require_len("row indices", len)?;
                self.inner.require_len("column indices", len)?;
                let (i, j) =
                    (self.outer.narrowed(len, "row", rows)?, self.inner.narrowed(len, "column", cols)?);
                let entries = i.iter().zip(j.iter()).zip(self.values);
                Ok(Csr::from_entries(team, self.shape, |put| {
                    entries.clone().for_each(|((&i, &j), &value)| put.entry(i as usize, j as usize, value));
                })?)
            }
        }
    }

    /// The arrays as compressed rows, which may be untidy. Entries past the last offset are spare room.
    fn compressed(self, (lines, cols): (usize, usize), axis: &'static str) -> Result<Csr<'a, T>, InputError> {
        self.outer.require_len("offsets", lines + 1)?;
        self.inner.require_len("indices", self.values.len())?;
        let offsets = self.outer.as_offsets(self.values.len())?;
        let len = offsets[lines];
        let (columns, values) = (self.inner.narrowed(len, axis, cols)?, Store::Borrowed(&self.values[..len]));
        Ok(Csr::new(cols, Store::Owned(offsets), columns, values))
    }
}
