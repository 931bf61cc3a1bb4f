//! Keeps the entries of a `coordinate` file, in memory that grows only with what has been read.

use super::Body;
use crate::symmetry::Symmetry;
use crate::{Cause, Coordinates, Part};
use backsolve_core::{Buffer, Scalar, c64};

/// Those in `part`, with any mirror images that fall in it.
pub fn read<T: Scalar<Real = f64>>(body: &mut Body<'_>, part: Part<'_>) -> Result<Coordinates<T>, Cause> {
    let header = body.header;
    let mut matrix = Coordinates::empty((header.rows, header.cols));
    let is_mirrored = header.symmetry != Symmetry::General;
    body.read(|run| {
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
    body.warnings.extend(header.symmetry.expand(body.team, &mut matrix)?);
    matrix.within(part)
}

/// The entries of each row, mirror images included.
pub fn count_by_row(body: &mut Body<'_>) -> Result<Buffer<u32>, Cause> {
    let header = body.header;
    let mut counts = Buffer::filled(header.rows, 0u32)?;
    body.read::<c64>(|run| {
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
