//! Makes a dense matrix of a file's entries, or of a part of them.

use super::entries;
use super::header::{Header, Storage, Symmetry};
use super::sparse;
use crate::array::allocate;
use crate::coordinates::{add_to, expand, extend};
use crate::text::Lines;
use crate::{Cause, Part, Warning};
use backsolve_core::{Layout, Mat, Scalar};

/// Allocates the matrix at once if the file's length bears the header out, and else once all entries have come.
pub fn read<T: Scalar<Real = f64>>(
    lines: &mut Lines<'_>,
    header: &Header,
    warnings: &mut Vec<Warning>,
    most_bytes: u64,
) -> Result<Mat<T>, Cause> {
    if header.storage == Storage::Coordinate {
        return read_listed(lines, header, warnings, Part::WHOLE);
    }
    let (rows, cols) = (header.rows, header.cols);
    let mut matrix;
    if header.fits_in(most_bytes) {
        matrix = allocate((rows, cols), Layout::ColMajor)?;
        entries::read(lines, header, warnings, |run| {
            place(&mut matrix, run.iter());
            Ok(())
        })?;
    } else {
        // A pipe has no length.
        let mut values = Vec::new();
        let too_large = |refusal| Cause::OutOfMemory { rows, cols, refusal };
        entries::read(lines, header, warnings, |run| extend(&mut values, &run.values).map_err(too_large))?;
        matrix = allocate((rows, cols), Layout::ColMajor)?;
        let places = values.into_iter().zip(header.array_positions());
        place(&mut matrix, places.map(|(value, (row, col))| (row, col, value)));
    }
    if header.symmetry != Symmetry::General {
        mirror_lower_triangle(header.symmetry, matrix.as_mut_slice(), rows);
    }
    Ok(matrix)
}

fn place<T: Scalar>(matrix: &mut Mat<T>, entries: impl Iterator<Item = (usize, usize, T)>) {
    let (rows, by_columns) = (matrix.rows(), matrix.as_mut_slice());
    entries.for_each(|(row, col, value)| by_columns[row + col * rows] = value);
}

fn mirror_lower_triangle<T: Scalar>(symmetry: Symmetry, by_columns: &mut [T], n: usize) {
    /// The columns that are filled together, so that each cache line is fetched once.
    const BAND: usize = 16;
    for first in (0..n).step_by(BAND) {
        let end = n.min(first + BAND);
        for i in 0..end {
            for j in first.max(i + 1)..end {
                by_columns[i + j * n] = symmetry.mirror(by_columns[j + i * n]).expect("it is not general");
            }
        }
    }
    // A skew-symmetric array leaves out its diagonal.
    if symmetry == Symmetry::Skew {
        by_columns.iter_mut().step_by(n + 1).for_each(|entry| *entry = T::ZERO);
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
