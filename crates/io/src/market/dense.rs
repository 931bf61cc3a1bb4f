//! Makes a dense matrix of a file's entries, or of a part of them.

use super::entries;
use super::header::{Header, Storage, Symmetry};
use super::lines::Lines;
use super::sparse;
use crate::coordinates::push;
use crate::{Cause, Part, Warning};
use backsolve_core::{Mat, Scalar};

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
    entries::read(lines, header, warnings, |entry| push(&mut values, entry.value).map_err(too_large))?;
    let mut sums = Sums::new(header, header.symmetry, Part::WHOLE)?;
    values
        .into_iter()
        .zip(header.array_positions())
        .for_each(|(value, (row, col))| sums.add(row, col, value));
    Ok(sums.matrix)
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
    let mut sums = Sums::new(header, header.symmetry, part)?;
    entries::read(lines, header, warnings, |entry| {
        sums.add(entry.row, entry.col, entry.value);
        Ok(())
    })?;
    Ok(sums.matrix)
}

fn read_listed<T: Scalar<Real = f64>>(
    lines: &mut Lines<'_>,
    header: &Header,
    warnings: &mut Vec<Warning>,
    part: Part<'_>,
) -> Result<Mat<T>, Cause> {
    let listed = sparse::read(lines, header, warnings, part)?;
    let mut sums = Sums::new(header, Symmetry::General, part)?;
    listed.entries().for_each(|(row, col, value)| sums.add(row, col, value));
    Ok(sums.matrix)
}

/// The entries of a part so far.
struct Sums<'a, T: Scalar> {
    matrix: Mat<T>,
    /// That which is still to be expanded.
    symmetry: Symmetry,
    part: Part<'a>,
}

impl<'a, T: Scalar> Sums<'a, T> {
    fn new(header: &Header, symmetry: Symmetry, part: Part<'a>) -> Result<Self, Cause> {
        let (rows, cols) = part.shape_in(header.rows, header.cols)?;
        let matrix = Mat::zeros(rows, cols).map_err(|refusal| Cause::OutOfMemory { rows, cols, refusal })?;
        Ok(Sums { matrix, symmetry, part })
    }

    fn add(&mut self, row: usize, col: usize, value: T) {
        let image = self.symmetry.mirror(value).filter(|_| row != col).map(|image| (col, row, image));
        for (row, col, value) in [(row, col, value)].into_iter().chain(image) {
            if let Some(place) = self.part.place(row, col) {
                let sum = &mut self.matrix[place];
                // Adding to zero would lose the sign of −0.
                *sum = if *sum == T::ZERO { value } else { *sum + value };
            }
        }
    }
}
