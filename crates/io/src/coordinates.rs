//! A sparse matrix as a file lists it, and the matrices that may be sparse or dense.

use crate::grow::{extend, push};
use crate::{AnyMat, Cause, Part};
use backsolve_core::{Layout, Mat, OutOfMemory, Scalar, c64};

/// Entries in any order, counted from 0, with any symmetry expanded. Those at one place are to be summed.
#[derive(Debug)]
pub struct Coordinates<T> {
    /// The rows and columns that the file claims. They say nothing of its size.
    pub shape: (usize, usize),
    /// Each entry's row.
    pub rows: Vec<u32>,
    /// Each entry's column.
    pub cols: Vec<u32>,
    /// Each entry's value.
    pub values: Vec<T>,
}

impl<T: Copy> Coordinates<T> {
    pub(crate) fn empty(shape: (usize, usize)) -> Self {
        Coordinates { shape, rows: Vec::new(), cols: Vec::new(), values: Vec::new() }
    }

    /// The row, column and value of each entry.
    pub fn entries(&self) -> impl Iterator<Item = (usize, usize, T)> {
        (0..self.values.len()).map(|k| (self.rows[k] as usize, self.cols[k] as usize, self.values[k]))
    }

    /// The entries that lie in `part`, numbered by their places in it.
    pub(crate) fn within(mut self, part: Part<'_>) -> Result<Self, Cause> {
        self.shape = part.shape_in(self.shape.0, self.shape.1)?;
        if part.is_whole() {
            return Ok(self);
        }
        let mut kept = 0;
        for k in 0..self.values.len() {
            if let Some((row, col)) = part.place(self.rows[k] as usize, self.cols[k] as usize) {
                (self.rows[kept], self.cols[kept], self.values[kept]) =
                    (row as u32, col as u32, self.values[k]);
                kept += 1;
            }
        }
        self.rows.truncate(kept);
        self.cols.truncate(kept);
        self.values.truncate(kept);
        Ok(self)
    }

    pub(crate) fn push(&mut self, row: u32, col: u32, value: T) -> Result<(), OutOfMemory> {
        push(&mut self.rows, row)?;
        push(&mut self.cols, col)?;
        push(&mut self.values, value)
    }

    pub(crate) fn extend(&mut self, rows: &[u32], cols: &[u32], values: &[T]) -> Result<(), OutOfMemory> {
        extend(&mut self.rows, rows)?;
        extend(&mut self.cols, cols)?;
        extend(&mut self.values, values)
    }
}

/// The dense matrix of the entries, with those at one place summed.
pub(crate) fn expand<T: Scalar>(
    shape: (usize, usize),
    rows: &[u32],
    cols: &[u32],
    values: &[T],
) -> Result<Mat<T>, Cause> {
    let mut matrix = crate::array::allocate(shape, Layout::ColMajor)?;
    matrix.as_mut_slice().fill(T::ZERO);
    for ((&row, &col), &value) in rows.iter().zip(cols).zip(values) {
        // Adding to zero would lose the sign of −0.
        let sum = &mut matrix[(row as usize, col as usize)];
        *sum = if *sum == T::ZERO { value } else { *sum + value };
    }
    Ok(matrix)
}

/// A matrix in the storage of its file.
#[derive(Debug)]
pub enum Stored {
    /// All its entries.
    Dense(AnyMat),
    /// Real entries of a sparse matrix.
    RealSparse(Coordinates<f64>),
    /// Complex entries of a sparse matrix.
    ComplexSparse(Coordinates<c64>),
}

impl Stored {
    pub(crate) fn into_dense(self) -> Result<AnyMat, Cause> {
        match self {
            Stored::Dense(matrix) => Ok(matrix),
            Stored::RealSparse(a) => expand(a.shape, &a.rows, &a.cols, &a.values).map(AnyMat::F64),
            Stored::ComplexSparse(a) => expand(a.shape, &a.rows, &a.cols, &a.values).map(AnyMat::C64),
        }
    }

    /// The rows and columns.
    pub fn shape(&self) -> (usize, usize) {
        crate::whole::outline(self).shape
    }

    /// Whether the entries have imaginary parts.
    pub fn is_complex(&self) -> bool {
        match self {
            Stored::Dense(matrix) => matrix.is_complex(),
            Stored::RealSparse(_) => false,
            Stored::ComplexSparse(_) => true,
        }
    }

    /// Whether the entries are in double precision.
    pub fn is_double(&self) -> bool {
        !matches!(self, Stored::Dense(matrix) if !matrix.is_double())
    }
}
