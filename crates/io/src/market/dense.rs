//! Makes a dense matrix of a file's entries, once all of them have been read and found sound.

use super::entries::{self, Entry};
use super::header::{Header, Storage, Symmetry};
use super::lines::Lines;
use crate::{Cause, Warning};
use backsolve_core::{Layout, Mat, OutOfMemory, Scalar, ensure_memory};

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
            assemble(header, placed.map(|(value, (row, col))| Entry { row, col, value }))
        }
        Storage::Coordinate => {
            let mut stored = Vec::new();
            entries::read(lines, header, warnings, |entry| push(&mut stored, entry).map_err(too_large))?;
            let matrix = assemble(header, stored.iter().copied());
            if header.symmetry != Symmetry::General {
                warnings.extend(mirrored_pair(stored));
            }
            matrix
        }
    }
    .map_err(too_large)
}

/// Grows with the data that has arrived, and fails where `Vec::push` would abort.
fn push<E>(items: &mut Vec<E>, item: E) -> Result<(), OutOfMemory> {
    if items.len() == items.capacity() {
        let more = (items.len() / 4).max(1024);
        let bytes = more * size_of::<E>();
        ensure_memory(bytes)?;
        items.try_reserve_exact(more).map_err(|_| OutOfMemory { bytes })?;
    }
    items.push(item);
    Ok(())
}

fn assemble<T: Scalar>(
    header: &Header,
    entries: impl Iterator<Item = Entry<T>>,
) -> Result<Mat<T>, OutOfMemory> {
    let mut matrix = Mat::new(header.rows, header.cols, Layout::ColMajor)?;
    matrix.as_mut_slice().fill(T::ZERO);
    // Adding to zero would lose the sign of −0.
    let add = |sum: &mut T, value: T| *sum = if *sum == T::ZERO { value } else { *sum + value };
    for Entry { row, col, value } in entries {
        add(&mut matrix[(row, col)], value);
        if let Some(image) = header.symmetry.mirror(value).filter(|_| row != col) {
            add(&mut matrix[(col, row)], image);
        }
    }
    Ok(matrix)
}

/// The first place where both (i, j) and (j, i) are stored and not zero.
fn mirrored_pair<T: Scalar>(mut entries: Vec<Entry<T>>) -> Option<Warning> {
    if entries.iter().all(|entry| entry.row >= entry.col) {
        return None;
    }
    let in_lower_triangle = |entry: &Entry<T>| (entry.row.max(entry.col), entry.row.min(entry.col));
    entries.retain(|entry| entry.value != T::ZERO);
    entries.sort_unstable_by_key(in_lower_triangle);
    let pair = entries.windows(2).find(|pair| {
        in_lower_triangle(&pair[0]) == in_lower_triangle(&pair[1]) && pair[0].row != pair[1].row
    })?;
    let (row, col) = in_lower_triangle(&pair[0]);
    Some(Warning::BothTriangles { row: row + 1, col: col + 1 })
}
