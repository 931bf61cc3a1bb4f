//! Keeps the entries of a `coordinate` file, in memory that grows only with what has been read.

use super::entries;
use super::header::{Header, Symmetry};
use crate::coordinates::push;
use crate::text::Lines;
use crate::{Cause, Coordinates, Kept, Part, Warning};
use backsolve_core::{Buffer, OutOfMemory, Scalar, c64};

/// Keeps those in `part`, and with a symmetry their mirror images.
pub fn read<T: Scalar<Real = f64>>(
    lines: &mut Lines<'_>,
    header: &Header,
    warnings: &mut Vec<Warning>,
    part: Part<'_>,
) -> Result<Coordinates<T>, Cause> {
    let mut matrix = Coordinates {
        shape: (header.rows, header.cols),
        rows: Vec::new(),
        cols: Vec::new(),
        values: Vec::new(),
    };
    let is_mirrored = header.symmetry != Symmetry::General;
    entries::read(lines, header, warnings, |run| {
        if let (Kept::All, Kept::All) = (part.rows, part.cols) {
            return Ok(matrix.extend(&run.rows, &run.cols, &run.values)?);
        }
        for (row, col, value) in run.iter() {
            if part.place(row, col).is_some() || is_mirrored && part.place(col, row).is_some() {
                matrix.push(row as u32, col as u32, value)?;
            }
        }
        Ok(())
    })?;
    if !is_mirrored {
        return Ok(matrix);
    }
    warnings.extend(mirrored_pair(&matrix)?);
    for stored in 0..matrix.values.len() {
        let (row, col) = (matrix.rows[stored], matrix.cols[stored]);
        if let Some(image) = header.symmetry.mirror(matrix.values[stored]).filter(|_| row != col) {
            matrix.push(col, row, image)?;
        }
    }
    Ok(matrix)
}

/// The entries of each row, mirror images included.
pub fn count_by_row(lines: &mut Lines<'_>, header: &Header) -> Result<Buffer<u32>, Cause> {
    let mut counts = Buffer::filled(header.rows, 0u32)?;
    entries::read::<c64>(lines, header, &mut Vec::new(), |run| {
        for (row, col, _) in run.iter() {
            counts[row] = counts[row].saturating_add(1);
            if header.symmetry != Symmetry::General && row != col {
                counts[col] = counts[col].saturating_add(1);
            }
        }
        Ok(())
    })?;
    Ok(counts)
}

/// The first place where both (i, j) and (j, i) are stored and not zero.
fn mirrored_pair<T: Scalar>(stored: &Coordinates<T>) -> Result<Option<Warning>, OutOfMemory> {
    let nonzeros =
        || stored.entries().filter(|&(.., value)| value != T::ZERO).map(|(row, col, _)| (row, col));
    if !(nonzeros().any(|(row, col)| row < col) && nonzeros().any(|(row, col)| row > col)) {
        return Ok(None);
    }
    let mut images = Vec::new();
    nonzeros().filter(|(row, col)| row < col).try_for_each(|(row, col)| push(&mut images, (col, row)))?;
    images.sort_unstable();
    let first = nonzeros().filter(|place| images.binary_search(place).is_ok()).min();
    Ok(first.map(|(row, col)| Warning::BothTriangles { row: row + 1, col: col + 1 }))
}
