//! The triangle that a file leaves out.

use crate::coordinates::{make_room, push};
use crate::{Coordinates, Warning};
use backsolve_core::{OutOfMemory, Scalar};

#[derive(Clone, Copy, PartialEq)]
pub enum Symmetry {
    General,
    Symmetric,
    Skew,
    Hermitian,
}

impl Symmetry {
    /// The value at (j, i) that `value` at (i, j) implies.
    pub fn mirror<T: Scalar>(self, value: T) -> Option<T> {
        match self {
            Symmetry::General => None,
            Symmetry::Symmetric => Some(value),
            Symmetry::Skew => Some(-value),
            Symmetry::Hermitian => Some(value.conjugate()),
        }
    }

    /// Adds the mirror image of each entry.
    pub fn expand<T: Scalar>(self, matrix: &mut Coordinates<T>) -> Result<Option<Warning>, OutOfMemory> {
        if self == Symmetry::General {
            return Ok(None);
        }
        let warning = mirrored_pair(matrix)?;
        let stored = matrix.values.len();
        let Coordinates { rows, cols, values, .. } = matrix;
        let images = rows.iter().zip(&*cols).filter(|(row, col)| row != col).count();
        make_room(rows, images)?;
        make_room(cols, images)?;
        make_room(values, images)?;
        for k in 0..stored {
            let (row, col) = (rows[k], cols[k]);
            if let Some(image) = self.mirror(values[k]).filter(|_| row != col) {
                rows.push(col);
                cols.push(row);
                values.push(image);
            }
        }
        Ok(warning)
    }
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
