//! Makes a dense matrix of a file's entries, once all of them have been read and found sound.

use super::entries;
use super::header::{Header, Storage, Symmetry};
use super::lines::Lines;
use super::sparse;
use crate::coordinates::push;
use crate::{Cause, Warning};
use backsolve_core::{Layout, Mat, OutOfMemory, Scalar};

pub fn read<T: Scalar<Real = f64>>(
    lines: &mut Lines<'_>,
    header: &Header,
    warnings: &mut Vec<Warning>,
) -> Result<Mat<T>, Cause> {
    let too_large = |refusal| Cause::OutOfMemory { rows: header.rows, cols: header.cols, refusal };
    match header.storage {
        Storage::Array => {
            let mut values = Vec::new();
            entries::read(lines, header, warnings, |entry| {
                push(&mut values, entry.value).map_err(too_large)
            })?;
            let placed = values.into_iter().zip(header.array_positions());
            assemble(header, header.symmetry, placed.map(|(value, (row, col))| (row, col, value)))
        }
        Storage::Coordinate => {
            assemble(header, Symmetry::General, sparse::read(lines, header, warnings)?.entries())
        }
    }
    .map_err(too_large)
}

/// `symmetry` is that which is still to be expanded.
fn assemble<T: Scalar>(
    header: &Header,
    symmetry: Symmetry,
    entries: impl Iterator<Item = (usize, usize, T)>,
) -> Result<Mat<T>, OutOfMemory> {
    let mut matrix = Mat::new(header.rows, header.cols, Layout::ColMajor)?;
    matrix.as_mut_slice().fill(T::ZERO);
    // Adding to zero would lose the sign of −0.
    let add = |sum: &mut T, value: T| *sum = if *sum == T::ZERO { value } else { *sum + value };
    for (row, col, value) in entries {
        add(&mut matrix[(row, col)], value);
        if let Some(image) = symmetry.mirror(value).filter(|_| row != col) {
            add(&mut matrix[(col, row)], image);
        }
    }
    Ok(matrix)
}
