//! Makes a dense matrix of a file's entries, or of a part of them.

use super::entries;
use super::header::{Header, Storage, Symmetry};
use super::sparse;
use crate::array::allocate;
use crate::coordinates::{add_to, expand, extend};
use crate::text::Lines;
use crate::{Cause, Part, Warning};
use backsolve_core::{Layout, Mat, Scalar};

/// Allocates the matrix once all entries have been read and found sound.
pub fn read<T: Scalar<Real = f64>>(
    lines: &mut Lines<'_>,
    header: &Header,
    warnings: &mut Vec<Warning>,
) -> Result<Mat<T>, Cause> {
    if header.storage == Storage::Coordinate {
        return read_listed(lines, header, warnings, Part::WHOLE);
    }
    let too_large = |refusal| Cause::OutOfMemory { rows: header.rows, cols: header.cols, refusal };
    let mut values = Vec::new();
    entries::read(lines, header, warnings, |run| extend(&mut values, &run.values).map_err(too_large))?;
    let mut matrix = allocate((header.rows, header.cols), Layout::ColMajor)?;
    if header.symmetry == Symmetry::General {
        matrix.as_mut_slice().copy_from_slice(&values);
    } else {
        unpack_triangle(header, &values, &mut matrix);
    }
    Ok(matrix)
}

fn unpack_triangle<T: Scalar>(header: &Header, mut values: &[T], matrix: &mut Mat<T>) {
    for j in 0..header.cols {
        let rows = header.stored_rows(j);
        let stored = values.split_off(..rows.len()).expect("the values were counted");
        // A skew-symmetric array leaves out its diagonal.
        matrix[(j, j)] = T::ZERO;
        matrix.col_mut(j)[rows].copy_from_slice(stored);
        for i in 0..j {
            matrix[(i, j)] = header.symmetry.mirror(matrix[(j, i)]).expect("it is not general");
        }
    }
}

/// Holds no second copy of a full part, and so relies on a header that the file's length bears out.
pub fn read_part<T: Scalar<Real = f64>>(
    lines: &mut Lines<'_>,
    header: &Header,
    warnings: &mut Vec<Warning>,
    part: Part<'_>,
) -> Result<Mat<T>, Cause> {
    let is_full = header.stored >= header.rows as u64 * header.cols as u64 / 8;
    // Only a list shows whether both triangles are stored.
    if header.storage == Storage::Coordinate && !(is_full && header.symmetry == Symmetry::General) {
        return read_listed(lines, header, warnings, part);
    }
    let mut matrix = allocate(part.shape_in(header.rows, header.cols)?, Layout::ColMajor)?;
    matrix.as_mut_slice().fill(T::ZERO);
    entries::read(lines, header, warnings, |run| {
        for (row, col, value) in run.iter() {
            let image = header.symmetry.mirror(value).filter(|_| row != col).map(|image| (col, row, image));
            for (row, col, value) in [(row, col, value)].into_iter().chain(image) {
                if let Some(place) = part.place(row, col) {
                    add_to(&mut matrix[place], value);
                }
            }
        }
        Ok(())
    })?;
    Ok(matrix)
}

fn read_listed<T: Scalar<Real = f64>>(
    lines: &mut Lines<'_>,
    header: &Header,
    warnings: &mut Vec<Warning>,
    part: Part<'_>,
) -> Result<Mat<T>, Cause> {
    let listed = sparse::read(lines, header, warnings, part)?.within(part)?;
    expand(listed.shape, &listed.rows, &listed.cols, &listed.values)
}
