//! Ways to make a [`Csr`] from entries that are out of order, or repeated.

use crate::csr::{Csr, Store, cut, even_runs};
use backsolve_core::{Buffer, OutOfMemory, Scalar, Team};
use std::ops::Range;

/// Takes entries in any order: once to count them, and again to place them.
pub struct Buckets<'a, T> {
    cursors: &'a mut [usize],
    places: Option<(&'a mut [u32], &'a mut [T])>,
}

impl<T> Buckets<'_, T> {
    /// Adds `value` to entry (i, j).
    #[inline]
    pub fn entry(&mut self, i: usize, j: usize, value: T) {
        let cursor = &mut self.cursors[i];
        if let Some((columns, values)) = &mut self.places {
            (columns[*cursor], values[*cursor]) = (j as u32, value);
        }
        *cursor += 1;
    }
}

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

impl<T: Scalar> Csr<'static, T> {
    /// The sum of the entries that `visit` gives, which must lie within the shape. It is called twice.
    pub fn from_entries(
        team: Team,
        shape: (usize, usize),
        visit: impl Fn(&mut Buckets<'_, T>),
    ) -> Result<Self, OutOfMemory> {
        Self::bucketed(shape, visit)?.tidied(team)
    }

    /// The entries of each row stay in the order of their arrival.
    pub(crate) fn bucketed(
        (rows, cols): (usize, usize),
        visit: impl Fn(&mut Buckets<'_, T>),
    ) -> Result<Self, OutOfMemory> {
        let mut offsets = Buffer::filled(rows + 1, 0)?;
        visit(&mut Buckets { cursors: &mut offsets[1..], places: None });
        let len = offsets[1..].iter_mut().fold(0, |start, count| start + std::mem::replace(count, start));
        let (mut columns, mut values) = (Buffer::new(len)?, Buffer::new(len)?);
        visit(&mut Buckets { cursors: &mut offsets[1..], places: Some((&mut columns, &mut values)) });
        Ok(Draft { offsets, columns, values }.finish(cols))
    }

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

    /// Whether a matrix that is being built already has the form that [`Csr`] promises.
    fn is_tidy(&self, team: Team) -> bool {
        let ((team, shares), offsets, all) = (self.shares(team), self.offsets(), self.columns());
        let is_tidy = |rows: Range<usize>| {
            let span = offsets[rows.start]..offsets[rows.end];
            let has_zero =
                self.values[span.clone()].iter().fold(false, |any, &value| any | (value == T::ZERO));
            // Columns may fail to rise only where a row starts.
            let columns = &all[span.clone()];
            let falls = columns
                .iter()
                .zip(columns.get(1..).unwrap_or_default())
                .filter(|(left, right)| left >= right)
                .count();
            let starts = offsets[rows.start..=rows.end]
                .windows(2)
                .filter(|row| span.start < row[0] && row[0] < row[1]);
            !has_zero && falls == starts.filter(|row| all[row[0] - 1] >= all[row[0]]).count()
        };
        team.map(shares, is_tidy).into_iter().all(|is_tidy| is_tidy)
    }

    /// Sorts each row, sums duplicates in the order of their arrival, and drops zeros.
    pub(crate) fn tidied(self, team: Team) -> Result<Self, OutOfMemory> {
        if self.is_tidy(team) {
            return Ok(self);
        }
        let (team, shares) = self.shares(team);
        let rooms = shares.iter().map(|rows| self.entries_in(rows.clone())).collect();
        let Csr { cols, offsets, columns, values, .. } = self;
        let draft = Draft {
            offsets: offsets.into_buffer()?,
            columns: columns.into_buffer()?,
            values: values.into_buffer()?,
        };
        let draft = draft.written_in_shares((team, shares), rooms, |_, ends, columns, values| {
            let base = ends.last().map_or(0, |last| last - columns.len());
            let (mut row, mut start, mut kept) = (Vec::new(), 0, 0);
            for end in ends {
                row.clear();
                row.extend((start..*end - base).map(|place| (columns[place], values[place])));
                row.sort_by_key(|&(column, _)| column);
                for duplicates in row.chunk_by(|left, right| left.0 == right.0) {
                    let sum: T = duplicates.iter().map(|&(_, value)| value).sum();
                    if sum != T::ZERO {
                        (columns[kept], values[kept]) = (duplicates[0].0, sum);
                        kept += 1;
                    }
                }
                start = std::mem::replace(end, kept) - base;
            }
            Ok(())
        })?;
        Ok(draft.finish(cols))
    }
}
