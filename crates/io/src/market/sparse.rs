//! Keeps the entries of a `coordinate` file, in memory that grows only with what has been read.

use super::entries;
use super::header::{Header, Symmetry};
use crate::text::Lines;
use crate::{Cause, Coordinates, Part, Warning};
use backsolve_core::{Buffer, Scalar, c64};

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
        if part.is_whole() {
            return Ok(matrix.extend(&run.rows, &run.cols, &run.values)?);
        }
        for (row, col, value) in run.iter() {
            if part.place(row, col).is_some() || is_mirrored && part.place(col, row).is_some() {
                matrix.push(row as u32, col as u32, value)?;
            }
        }
        Ok(())
    })?;
    warnings.extend(header.symmetry.expand(&mut matrix)?);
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
