//! The right-hand sides that a file stores with its matrix.

use crate::{AnyMat, Array, Cause, Stored, whole};
use backsolve_core::{Mat, OutOfMemory, Scalar};

/// Sparse sides are made dense. Their shape is a mere claim, so past this size the file's entries must bear it out.
const FREE_ENTRIES: u64 = 1 << 22;
const MOST_GROWTH: u64 = 64;

/// Makes `sides` those of `array`, or notes why they cannot be.
pub fn attach(array: &mut Array<Stored>, sides: Stored, name: &str) -> Result<(), Cause> {
    let [a, b] = [&array.matrix, &sides].map(whole::outline);
    let [a_size, b_size] = [a, b].map(|outline| outline.shape.0 as u64 * outline.shape.1 as u64);
    let stored = a.sparse_entries.unwrap_or(a_size) + b.sparse_entries.unwrap_or(b_size);
    let passed_over =
        |why| format!("{name} ({} × {}) was not taken as right-hand sides: {why}", b.shape.0, b.shape.1);
    if b_size == 0 || b.shape.0 != a.shape.0 && b.shape != (1, a.shape.0) {
        array.notes.push(passed_over("its shape does not fit"));
    } else if b_size > FREE_ENTRIES.max(stored.saturating_mul(MOST_GROWTH)) {
        array.notes.push(passed_over("it is too large to make dense"));
    } else if b.shape.0 == a.shape.0 {
        array.sides = Some(sides.into_dense()?);
    } else {
        // SciPy saves a vector as a row.
        array.notes.push(format!("the row {name} was taken as a column"));
        array.sides = Some(sides.into_dense()?.row_as_column()?);
    }
    Ok(())
}

impl AnyMat {
    /// The column with the entries of a matrix of one row.
    pub fn row_as_column(&self) -> Result<Self, OutOfMemory> {
        Ok(match self {
            AnyMat::F32(row) => AnyMat::F32(column_of(row)?),
            AnyMat::F64(row) => AnyMat::F64(column_of(row)?),
            AnyMat::C32(row) => AnyMat::C32(column_of(row)?),
            AnyMat::C64(row) => AnyMat::C64(column_of(row)?),
        })
    }
}

fn column_of<T: Scalar>(row: &Mat<T>) -> Result<Mat<T>, OutOfMemory> {
    Mat::from_fn(row.cols(), 1, |j, _| row[(0, j)])
}
