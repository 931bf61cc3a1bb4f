//! The triangle that a file leaves out.

use crate::grow::{make_room, push};
use crate::{Coordinates, Warning};
use backsolve_core::{HUGE_PAGE, OutOfMemory, Scalar, Team};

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
    pub fn expand<T: Scalar>(
        self,
        team: Team,
        matrix: &mut Coordinates<T>,
    ) -> Result<Option<Warning>, OutOfMemory> {
        if self == Symmetry::General {
            return Ok(None);
        }
        let warning = mirrored_pair(matrix)?;
        let Coordinates { rows, cols, values, .. } = matrix;
        let mut has_image = Vec::new();
        make_room(&mut has_image, values.len())?;
        has_image.extend(rows.iter().zip(&*cols).map(|(row, col)| row != col));
        let mirrored = || (0..has_image.len()).filter(|&k| has_image[k]);
        let images = mirrored().count();
        make_room(rows, images)?;
        make_room(cols, images)?;
        make_room(values, images)?;
        let mut add_places = || {
            for k in mirrored() {
                rows.push(cols[k]);
                cols.push(rows[k]);
            }
        };
        let mut add_values = || {
            // Its length would share a cache line with those that the other thread writes.
            let mut own = std::mem::take(values);
            mirrored().for_each(|k| own.extend(self.mirror(own[k])));
            *values = own;
        };
        // The first touch of the new pages takes most of the time, so two threads share it.
        let jobs: [&mut (dyn FnMut() + Send); 2] = [&mut add_places, &mut add_values];
        let threads = if images * size_of::<T>() > HUGE_PAGE { jobs.len() } else { 1 };
        team.at_most(threads).for_each(jobs, |job| job());
        Ok(warning)
    }
}

/// The first place where both (i, j) and (j, i) are stored and not zero.
fn mirrored_pair<T: Scalar>(stored: &Coordinates<T>) -> Result<Option<Warning>, OutOfMemory> {
    let places = || stored.rows.iter().zip(&stored.cols);
    if places().all(|(row, col)| row >= col) || places().all(|(row, col)| row <= col) {
        return Ok(None);
    }
    let nonzeros =
        || stored.entries().filter(|&(.., value)| value != T::ZERO).map(|(row, col, _)| (row, col));
    let mut images = Vec::new();
    nonzeros().filter(|(row, col)| row < col).try_for_each(|(row, col)| push(&mut images, (col, row)))?;
    images.sort_unstable();
    let first = nonzeros().filter(|place| images.binary_search(place).is_ok()).min();
    Ok(first.map(|(row, col)| Warning::BothTriangles { row: row + 1, col: col + 1 }))
}
