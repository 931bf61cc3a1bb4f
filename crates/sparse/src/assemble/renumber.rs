//! Makes a [`Csr`] from the rows of another, with their columns renumbered or left out.

use super::Draft;
use crate::csr::Csr;
use backsolve_core::{Buffer, OutOfMemory, Scalar, Team};
use std::ops::Range;

/// Takes entries in their order.
struct Cursor<'a, T> {
    columns: &'a mut [u32],
    values: &'a mut [T],
    len: usize,
}

impl<T> Cursor<'_, T> {
    #[inline]
    fn push(&mut self, column: u32, value: T) {
        (self.columns[self.len], self.values[self.len]) = (column, value);
        self.len += 1;
    }
}

impl<T: Scalar> Csr<'_, T> {
    /// The same rows with the columns `leading` first. Any other column j comes `place(j)` after them, which must
    /// rise with j and be less than `others`.
    pub fn with_leading(
        &self,
        team: Team,
        leading: Range<usize>,
        others: usize,
        place: impl Fn(u32) -> usize + Sync,
    ) -> Result<Csr<'static, T>, OutOfMemory> {
        self.rewritten(team, leading.len() + others, |columns, values, put| {
            let start = columns.iter().take_while(|&&j| (j as usize) < leading.start).count();
            let end =
                columns.len() - columns.iter().rev().take_while(|&&j| j as usize >= leading.end).count();
            (start..end).for_each(|k| put.push(columns[k] - leading.start as u32, values[k]));
            (0..start)
                .chain(end..columns.len())
                .for_each(|k| put.push((leading.len() + place(columns[k])) as u32, values[k]));
        })
    }

    /// The square block on the left of a wide matrix.
    pub fn leading_block(&self, team: Team) -> Result<Csr<'static, T>, OutOfMemory> {
        let order = self.rows();
        self.rewritten(team, order, |columns, values, put| {
            columns
                .iter()
                .zip(values)
                .take_while(|&(&j, _)| (j as usize) < order)
                .for_each(|(&j, &value)| put.push(j, value));
        })
    }

    /// The matrix whose rows `write` makes from these. They must be tidy, and no longer.
    fn rewritten(
        &self,
        team: Team,
        cols: usize,
        write: impl Fn(&[u32], &[T], &mut Cursor<'_, T>) + Sync,
    ) -> Result<Csr<'static, T>, OutOfMemory> {
        let (team, shares) = self.shares(team);
        let rooms = shares.iter().map(|rows| self.entries_in(rows.clone())).collect();
        let draft = Draft {
            offsets: Buffer::new(self.rows() + 1)?,
            columns: Buffer::new(self.nonzeros())?,
            values: Buffer::new(self.nonzeros())?,
        };
        let mut draft = draft.written_in_shares((team, shares), rooms, |rows, ends, columns, values| {
            let mut cursor = Cursor { columns, values, len: 0 };
            for ((_, columns, values), end) in self.rows_in(rows).zip(ends) {
                write(columns, values, &mut cursor);
                *end = cursor.len;
            }
            Ok(())
        })?;
        draft.offsets[0] = 0;
        Ok(draft.finish(cols))
    }
}
