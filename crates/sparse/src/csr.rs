//! The one form to which all sparse input is brought.

use crate::Symmetry;
use backsolve_core::{Buffer, OutOfMemory, Scalar, Team};
use bytemuck::Pod;
use std::ops::{Deref, Range};
use std::sync::OnceLock;

/// A thread is worth waking for a pass over this many entries.
const ENTRIES_PER_THREAD: usize = 16 << 10;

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
    pub fn into_buffer(self) -> Result<Buffer<X>, OutOfMemory> {
        match self {
            Store::Borrowed(slice) => Buffer::copy_of(slice),
            Store::Owned(buffer) => Ok(buffer),
        }
    }
}

/// Compressed rows whose columns ascend, with no duplicates. Input loses its stored zeros on the way here.
pub struct Csr<'a, T> {
    pub(crate) cols: usize,
    pub(crate) offsets: Store<'a, usize>,
    pub(crate) columns: Store<'a, u32>,
    pub(crate) values: Store<'a, T>,
    pub(crate) symmetry: OnceLock<Symmetry>,
}

impl<'a, T> Csr<'a, T> {
    pub(crate) fn new(
        cols: usize,
        offsets: Store<'a, usize>,
        columns: Store<'a, u32>,
        values: Store<'a, T>,
    ) -> Self {
        Csr { cols, offsets, columns, values, symmetry: OnceLock::new() }
    }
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
        Csr { symmetry: self.symmetry.clone(), ..self.with_values(Store::Borrowed(&self.values)) }
    }

    pub(crate) fn with_values<'a, U>(&'a self, values: Store<'a, U>) -> Csr<'a, U> {
        Csr::new(self.cols, Store::Borrowed(&self.offsets), Store::Borrowed(&self.columns), values)
    }

    /// The same matrix, with copies of whatever it borrowed.
    pub fn into_owned(self) -> Result<Csr<'static, T>, OutOfMemory> {
        Ok(Csr {
            cols: self.cols,
            offsets: Store::Owned(self.offsets.into_buffer()?),
            columns: Store::Owned(self.columns.into_buffer()?),
            values: Store::Owned(self.values.into_buffer()?),
            symmetry: self.symmetry,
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

    /// The same pattern, with entry (i, j) multiplied by 2^(`rows[i]` + `cols[j]`).
    pub fn shifted<U: Scalar>(
        &self,
        team: Team,
        rows: &[i32],
        cols: &[i32],
    ) -> Result<Csr<'_, U>, OutOfMemory> {
        self.map(team, |i, j, entry| entry.cast::<U>().times_power_of_two(rows[i] + cols[j]))
    }

    /// The transpose, or with `conjugate` the conjugate transpose.
    pub fn transposed(&self, conjugate: bool) -> Result<Csr<'static, T>, OutOfMemory> {
        Csr::bucketed((self.cols, self.rows()), |put| {
            self.for_each(|i, j, value| put.entry(j, i, if conjugate { value.conjugate() } else { value }));
        })
    }

    /// (A + Aᴴ)/2, for a square A.
    pub fn hermitian_part(&self, team: Team) -> Result<Csr<'static, T>, OutOfMemory> {
        Csr::from_entries(team, (self.cols, self.cols), |put| {
            self.for_each(|i, j, entry| {
                let half = entry.times_power_of_two(-1);
                put.entry(i, j, half);
                put.entry(j, i, half.conjugate());
            });
        })
    }

    /// The number of entries in `rows`.
    #[inline]
    pub fn entries_in(&self, rows: Range<usize>) -> usize {
        self.offsets[rows.end] - self.offsets[rows.start]
    }

    /// As much of `team` as a pass over the entries can keep busy, and a run of rows for each member.
    pub(crate) fn shares(&self, team: Team) -> (Team, Vec<Range<usize>>) {
        let (offsets, team) =
            (self.offsets(), team.at_most((self.nonzeros() + self.rows()) / ENTRIES_PER_THREAD));
        (team, even_runs(self.rows(), team.size(), |i| offsets[i] + 2 * i))
    }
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

/// Some rows, evenly spread, that stand for all when a choice is made.
pub(crate) fn samples(range: Range<usize>) -> impl Iterator<Item = usize> + Clone {
    // An odd step is less likely to keep time with a grid.
    let step = (range.len() / 96) | 1;
    range.skip(step / 2).step_by(step)
}
