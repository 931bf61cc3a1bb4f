//! What the reading functions make of a format that can only be read whole.

use crate::{AnyMat, Array, Cause, Coordinates, Kept, Outline, Part, Stored};
use backsolve_core::{Buffer, Layout, Mat, Scalar};

pub const NO_LIST: &str = "it has no list of entries";

pub fn outline(matrix: &Stored) -> Outline {
    let (shape, entries) = match matrix {
        Stored::Dense(matrix) => (matrix.shape(), None),
        Stored::RealSparse(matrix) => (matrix.shape, Some(matrix.values.len() as u64)),
        Stored::ComplexSparse(matrix) => (matrix.shape, Some(matrix.values.len() as u64)),
    };
    let entry_bytes = size_of::<f32>() << (u8::from(matrix.is_double()) + u8::from(matrix.is_complex()));
    Outline { shape, entry_bytes, sparse_entries: entries }
}

/// A part of the matrix, and the same rows of its right-hand sides.
pub fn cut(mut array: Array<Stored>, part: Part<'_>) -> Result<Array<Stored>, Cause> {
    if part.is_whole() {
        return Ok(array);
    }
    let sides = array.sides.take();
    let mut array = array.try_map(|matrix| {
        Ok::<_, Cause>(match matrix {
            Stored::Dense(matrix) => Stored::Dense(cut_any(matrix, part)?),
            Stored::RealSparse(matrix) => Stored::RealSparse(matrix.within(part)?),
            Stored::ComplexSparse(matrix) => Stored::ComplexSparse(matrix.within(part)?),
        })
    })?;
    array.sides = sides.map(|sides| cut_any(sides, Part { cols: Kept::All, ..part })).transpose()?;
    Ok(array)
}

fn cut_any(matrix: AnyMat, part: Part<'_>) -> Result<AnyMat, Cause> {
    Ok(match matrix {
        AnyMat::F32(matrix) => AnyMat::F32(cut_dense(&matrix, part)?),
        AnyMat::F64(matrix) => AnyMat::F64(cut_dense(&matrix, part)?),
        AnyMat::C32(matrix) => AnyMat::C32(cut_dense(&matrix, part)?),
        AnyMat::C64(matrix) => AnyMat::C64(cut_dense(&matrix, part)?),
    })
}

fn cut_dense<T: Scalar>(whole: &Mat<T>, part: Part<'_>) -> Result<Mat<T>, Cause> {
    let mut kept = crate::array::allocate(part.shape_in(whole.rows(), whole.cols())?, Layout::ColMajor)?;
    kept.view_mut().update(|i, j, _| whole[(part.rows.index(i), part.cols.index(j))]);
    Ok(kept)
}

pub fn entries_per_row(matrix: &Stored) -> Result<Buffer<u32>, Cause> {
    let (Stored::RealSparse(Coordinates { shape, rows, .. })
    | Stored::ComplexSparse(Coordinates { shape, rows, .. })) = matrix
    else {
        return Err(Cause::invalid(NO_LIST));
    };
    let mut counts = Buffer::filled(shape.0, 0u32)?;
    rows.iter().for_each(|&row| counts[row as usize] = counts[row as usize].saturating_add(1));
    Ok(counts)
}
