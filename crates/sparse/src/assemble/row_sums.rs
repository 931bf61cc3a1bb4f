//! Makes a [`Csr`] row by row, each as a sum of terms.

use super::Draft;
use crate::csr::{Csr, even_runs};
use backsolve_core::{Buffer, OutOfMemory, Scalar, Team};

/// One row, as a sum of terms in the order of their arrival. It has no branch on whether a column is new, since
/// no predictor could learn that.
pub(crate) struct RowSum<T> {
    sums: Buffer<T>,
    is_used: Buffer<u8>,
    /// The columns in use, and room for one more.
    columns: Buffer<u32>,
    len: usize,
}

impl<T: Scalar> RowSum<T> {
    pub fn new(cols: usize) -> Result<Self, OutOfMemory> {
        Ok(RowSum {
            sums: Buffer::zeros_once(cols)?,
            is_used: Buffer::zeros_once(cols)?,
            columns: Buffer::reserve(cols + 1)?,
            len: 0,
        })
    }

    #[inline]
    pub fn add(&mut self, terms: impl IntoIterator<Item = (u32, T)>) {
        let (sums, is_used, columns, mut len) =
            (&mut self.sums[..], &mut self.is_used[..], &mut self.columns[..], self.len);
        for (column, value) in terms {
            (columns[len], sums[column as usize]) = (column, sums[column as usize] + value);
            len += usize::from(1 - std::mem::replace(&mut is_used[column as usize], 1));
        }
        self.len = len;
    }

    #[inline]
    pub fn at(&self, column: usize) -> T {
        self.sums[column]
    }

    /// Gives each column and its sum to `f`, and starts a new row.
    #[inline]
    pub fn drain(&mut self, mut f: impl FnMut(u32, T)) {
        let (sums, is_used) = (&mut *self.sums, &mut *self.is_used);
        for &column in &self.columns[..std::mem::take(&mut self.len)] {
            is_used[column as usize] = 0;
            f(column, std::mem::take(&mut sums[column as usize]));
        }
    }
}

impl<T: Scalar> Csr<'static, T> {
    /// The matrix whose row i is the sum that `fill(i, sum)` makes. The rows before i have at most `terms_before(i)`
    /// entries.
    pub(crate) fn from_row_sums(
        team: Team,
        (rows, cols): (usize, usize),
        terms_before: impl Fn(usize) -> usize,
        fill: impl Fn(usize, &mut RowSum<T>) + Sync,
    ) -> Result<Self, OutOfMemory> {
        let (len, shares) = (terms_before(rows), even_runs(rows, team.size(), &terms_before));
        let rooms = shares.iter().map(|rows| terms_before(rows.end) - terms_before(rows.start)).collect();
        let draft = Draft {
            offsets: Buffer::zeros_once(rows + 1)?,
            columns: Buffer::reserve(len)?,
            values: Buffer::reserve(len)?,
        };
        let draft = draft.written_in_shares((team, shares), rooms, |rows, ends, columns, values| {
            let (mut sum, mut kept) = (RowSum::new(cols)?, 0);
            for (i, end) in rows.zip(ends) {
                fill(i, &mut sum);
                sum.columns[..sum.len].sort_unstable();
                sum.drain(|column, value| {
                    if value != T::ZERO {
                        (columns[kept], values[kept]) = (column, value);
                        kept += 1;
                    }
                });
                *end = kept;
            }
            Ok(())
        })?;
        Ok(draft.finish(cols))
    }
}
