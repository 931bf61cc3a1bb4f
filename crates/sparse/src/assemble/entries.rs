//! Makes a [`Csr`] from entries that are out of order, or repeated.

use super::Draft;
use crate::csr::Csr;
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

impl<T: Scalar> Csr<'static, T> {
    /// The sum of the entries that `visit` gives, which must lie within the shape. It is called twice, and must give the
    /// same entries each time.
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
}

impl<T: Scalar> Csr<'_, T> {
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
