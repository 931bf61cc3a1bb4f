//! The ways to build a [`Csr`], and the arrays that threads fill side by side on each.

mod entries;
mod renumber;
mod row_sums;

pub use entries::Buckets;
pub(crate) use row_sums::RowSum;

use crate::csr::{Csr, Store, cut};
use backsolve_core::{Buffer, OutOfMemory, Scalar, Team};
use std::ops::Range;

/// The arrays of a matrix that is being built.
struct Draft<T> {
    offsets: Buffer<usize>,
    columns: Buffer<u32>,
    values: Buffer<T>,
}

impl<T: Scalar> Draft<T> {
    /// Gives each share of the rows its own room in the arrays. `write(rows, ends, columns, values)` packs them to
    /// the front of it, and sets their `ends` from there. Then the gaps are closed.
    fn written_in_shares(
        mut self,
        (team, shares): (Team, Vec<Range<usize>>),
        rooms: Vec<usize>,
        write: impl Fn(Range<usize>, &mut [usize], &mut [u32], &mut [T]) -> Result<(), OutOfMemory> + Sync,
    ) -> Result<Self, OutOfMemory> {
        let ends = cut(&mut self.offsets[1..], shares.iter().map(Range::len));
        let pieces = cut(&mut self.columns, rooms.iter().copied())
            .into_iter()
            .zip(cut(&mut self.values, rooms.iter().copied()));
        let outcomes = team.map(shares.iter().zip(ends).zip(pieces), |((rows, ends), (columns, values))| {
            write(rows.clone(), ends, columns, values)
        });
        outcomes.into_iter().collect::<Result<(), _>>()?;
        let (mut start, mut len) = (0, 0);
        for (rows, room) in shares.into_iter().zip(rooms) {
            let ends = &mut self.offsets[1..][rows];
            let kept = ends.last().copied().unwrap_or(0);
            if start > len {
                self.columns.copy_within(start..start + kept, len);
                self.values.copy_within(start..start + kept, len);
            }
            ends.iter_mut().for_each(|end| *end += len);
            (start, len) = (start + room, len + kept);
        }
        self.columns.truncate(len);
        self.values.truncate(len);
        Ok(self)
    }

    fn finish(self, cols: usize) -> Csr<'static, T> {
        Csr::new(cols, Store::Owned(self.offsets), Store::Owned(self.columns), Store::Owned(self.values))
    }
}
