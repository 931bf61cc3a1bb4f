//! The one form to which all sparse input is brought.

use backsolve_core::{Buffer, OutOfMemory, Scalar, Team};
use bytemuck::Pod;
use std::ops::{Deref, Range};

/// A thread is worth waking for a pass over this many entries.
const ENTRIES_PER_THREAD: usize = 24 << 10;

/// An array that is the caller's where it can be used as it is.
pub(crate) enum Store<'a, X> {
    Borrowed(&'a [X]),
    Owned(Buffer<X>),
}

impl<X: Pod> Deref for Store<'_, X> {
    type Target = [X];
    #[inline]
    fn deref(&self) -> &[X] {
        match self {
            Store::Borrowed(slice) => slice,
            Store::Owned(buffer) => buffer,
        }
    }
}

impl<X: Pod> Store<'_, X> {
    fn into_owned(self) -> Result<Store<'static, X>, OutOfMemory> {
        Ok(Store::Owned(match self {
            Store::Borrowed(slice) => Buffer::copy_of(slice)?,
            Store::Owned(buffer) => buffer,
        }))
    }
}

/// Compressed rows whose columns ascend, with no duplicates. Input loses its stored zeros on the way here.
pub struct Csr<'a, T> {
    pub(crate) cols: usize,
    pub(crate) offsets: Store<'a, usize>,
    pub(crate) columns: Store<'a, u32>,
    pub(crate) values: Store<'a, T>,
}

impl<T: Scalar> Csr<'_, T> {
    /// The number of rows.
    #[inline]
    pub fn rows(&self) -> usize {
        self.offsets.len() - 1
    }

    /// The number of columns.
    #[inline]
    pub fn cols(&self) -> usize {
        self.cols
    }

    /// The number of entries.
    #[inline]
    pub fn nonzeros(&self) -> usize {
        self.values.len()
    }

    /// Where each row starts, and where the last one ends.
    #[inline]
    pub fn offsets(&self) -> &[usize] {
        &self.offsets
    }

    /// Each entry's column.
    #[inline]
    pub fn columns(&self) -> &[u32] {
        &self.columns
    }

    /// Each entry's value.
    #[inline]
    pub fn values(&self) -> &[T] {
        &self.values
    }

    /// The columns and values of row `i`.
    #[inline]
    pub fn row(&self, i: usize) -> (&[u32], &[T]) {
        let span = self.offsets[i]..self.offsets[i + 1];
        (&self.columns[span.clone()], &self.values[span])
    }

    /// Each of the `rows` with its index, its columns and its values.
    #[inline]
    pub fn rows_in(
        &self,
        rows: Range<usize>,
    ) -> impl DoubleEndedIterator<Item = (usize, &[u32], &[T])> + Clone {
        let (offsets, columns, values) = (self.offsets(), self.columns(), self.values());
        rows.map(move |i| (i, &columns[offsets[i]..offsets[i + 1]], &values[offsets[i]..offsets[i + 1]]))
    }

    /// Entry (i, j), by a search of its row.
    #[inline]
    pub fn at(&self, i: usize, j: usize) -> T {
        let (columns, values) = self.row(i);
        columns.binary_search(&(j as u32)).map_or(T::ZERO, |place| values[place])
    }

    /// Calls `f(i, j, entry)` on each entry, row after row.
    #[inline]
    pub fn for_each(&self, mut f: impl FnMut(usize, usize, T)) {
        for (i, columns, values) in self.rows_in(0..self.rows()) {
            columns.iter().zip(values).for_each(|(&j, &value)| f(i, j as usize, value));
        }
    }

    /// The same matrix, borrowed.
    pub fn view(&self) -> Csr<'_, T> {
        self.with_values(Store::Borrowed(&self.values))
    }

    pub(crate) fn with_values<'a, U>(&'a self, values: Store<'a, U>) -> Csr<'a, U> {
        Csr {
            cols: self.cols,
            offsets: Store::Borrowed(&self.offsets),
            columns: Store::Borrowed(&self.columns),
            values,
        }
    }

    /// The same matrix, with copies of whatever it borrowed.
    pub fn into_owned(self) -> Result<Csr<'static, T>, OutOfMemory> {
        Ok(Csr {
            cols: self.cols,
            offsets: self.offsets.into_owned()?,
            columns: self.columns.into_owned()?,
            values: self.values.into_owned()?,
        })
    }

    /// The same pattern, with the values `f(i, j, entry)`.
    pub fn map<U: Scalar>(
        &self,
        team: Team,
        f: impl Fn(usize, usize, T) -> U + Sync,
    ) -> Result<Csr<'_, U>, OutOfMemory> {
        let (mut mapped, (team, shares)) = (Buffer::new(self.nonzeros())?, self.shares(team));
        let pieces = cut(&mut mapped, shares.iter().map(|rows| self.entries_in(rows.clone())));
        team.for_each(shares.iter().zip(pieces), |(rows, piece)| {
            let mut slots = piece.iter_mut();
            for (i, columns, values) in self.rows_in(rows.clone()) {
                for ((&j, &value), slot) in columns.iter().zip(values).zip(&mut slots) {
                    *slot = f(i, j as usize, value);
                }
            }
        });
        Ok(self.with_values(Store::Owned(mapped)))
    }

    /// The transpose, or with `conjugate` the conjugate transpose.
    pub fn transposed(&self, conjugate: bool) -> Result<Csr<'static, T>, OutOfMemory> {
        Csr::bucketed((self.cols, self.rows()), |put| {
            self.for_each(|i, j, value| put.entry(j, i, if conjugate { value.conjugate() } else { value }));
        })
    }

    /// The number of entries in `rows`.
    #[inline]
    pub fn entries_in(&self, rows: Range<usize>) -> usize {
        self.offsets[rows.end] - self.offsets[rows.start]
    }

    /// As much of `team` as a pass over the entries can keep busy, and a run of rows for each member.
    pub fn shares(&self, team: Team) -> (Team, Vec<Range<usize>>) {
        shares(&self.offsets, team)
    }
}

/// See [`Csr::shares`].
pub(crate) fn shares(offsets: &[usize], team: Team) -> (Team, Vec<Range<usize>>) {
    let rows = offsets.len() - 1;
    let team = team.at_most((offsets[rows] + rows) / ENTRIES_PER_THREAD);
    (team, even_runs(rows, team.size(), |i| offsets[i] + 2 * i))
}

/// Cuts `0..len` into `count` runs of about equal work, where the first `i` items take `work_before(i)`.
pub(crate) fn even_runs(len: usize, count: usize, work_before: impl Fn(usize) -> usize) -> Vec<Range<usize>> {
    let edge = |run: usize| {
        let (wanted, mut low, mut high) = (work_before(len) / count * run, 0, len);
        while low < high {
            let middle = low.midpoint(high);
            if work_before(middle) < wanted { low = middle + 1 } else { high = middle }
        }
        if run == count { len } else { low }
    };
    (0..count).map(|run| edge(run)..edge(run + 1)).collect()
}

/// Consecutive pieces of `slice`.
pub(crate) fn cut<X>(mut slice: &mut [X], lengths: impl IntoIterator<Item = usize>) -> Vec<&mut [X]> {
    lengths.into_iter().map(|len| slice.split_off_mut(..len).expect("the pieces fit")).collect()
}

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
    /// The sum of the entries that `visit` gives, which must lie within the shape. It is called twice.
    pub fn from_entries(
        team: Team,
        shape: (usize, usize),
        visit: impl Fn(&mut Buckets<'_, T>),
    ) -> Result<Self, OutOfMemory> {
        Self::bucketed(shape, visit)?.tidied(team)
    }

    /// The entries of each row stay in the order of their arrival.
    fn bucketed(
        (rows, cols): (usize, usize),
        visit: impl Fn(&mut Buckets<'_, T>),
    ) -> Result<Self, OutOfMemory> {
        let mut offsets = Buffer::filled(rows + 1, 0)?;
        visit(&mut Buckets { cursors: &mut offsets[1..], places: None });
        let len = offsets[1..].iter_mut().fold(0, |start, count| start + std::mem::replace(count, start));
        let (mut columns, mut values) = (Buffer::new(len)?, Buffer::new(len)?);
        visit(&mut Buckets { cursors: &mut offsets[1..], places: Some((&mut columns, &mut values)) });
        Ok(Csr {
            cols,
            offsets: Store::Owned(offsets),
            columns: Store::Owned(columns),
            values: Store::Owned(values),
        })
    }
}

impl<'a, T: Scalar> Csr<'a, T> {
    /// Whether a matrix that is being built already has the form that [`Csr`] promises.
    fn is_tidy(&self, team: Team) -> bool {
        let (team, shares) = self.shares(team);
        let is_tidy = |rows: Range<usize>| {
            let span = self.offsets[rows.start]..self.offsets[rows.end];
            let has_zero =
                self.values[span.clone()].iter().fold(false, |any, &value| any | (value == T::ZERO));
            // Columns may fail to rise only where a row starts.
            let columns = &self.columns[span.clone()];
            let falls =
                columns.iter().zip(columns.iter().skip(1)).filter(|(left, right)| left >= right).count();
            let starts = self.offsets[rows.start..=rows.end]
                .windows(2)
                .filter(|row| span.start < row[0] && row[0] < row[1]);
            let all = self.columns();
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
        let Csr {
            cols,
            offsets: Store::Owned(mut offsets),
            columns: Store::Owned(mut columns),
            values: Store::Owned(mut values),
        } = self.into_owned()?
        else {
            unreachable!("all were just made our own")
        };
        let spans: Vec<_> = shares.iter().map(|rows| offsets[rows.start]..offsets[rows.end]).collect();
        let pieces = cut(&mut columns, spans.iter().map(Range::len))
            .into_iter()
            .zip(cut(&mut values, spans.iter().map(Range::len)));
        let ends = cut(&mut offsets[1..], shares.iter().map(Range::len));
        let kept = team.map(pieces.zip(ends).zip(&spans), |(((columns, values), ends), span)| {
            tidy_rows(columns, values, ends, span.start)
        });
        let mut len = 0;
        for ((rows, span), kept) in shares.into_iter().zip(spans).zip(kept) {
            columns.copy_within(span.start..span.start + kept, len);
            values.copy_within(span.start..span.start + kept, len);
            offsets[1..][rows].iter_mut().for_each(|end| *end += len);
            len += kept;
        }
        columns.truncate(len);
        values.truncate(len);
        Ok(Csr {
            cols,
            offsets: Store::Owned(offsets),
            columns: Store::Owned(columns),
            values: Store::Owned(values),
        })
    }
}

/// Tidies rows that end at `ends` − `base`, and packs them to the front. Afterwards `ends` count from there.
fn tidy_rows<T: Scalar>(columns: &mut [u32], values: &mut [T], ends: &mut [usize], base: usize) -> usize {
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
    kept
}
