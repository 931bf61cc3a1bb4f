//! The tuned product y ← Ax. Its cost is the bytes that it moves, so the storage is chosen from the pattern:
//!
//! - Entries that line up along diagonals go into windows, with no indices and shared values.
//! - The rest go into tiles, with 16-bit indices and a piece of x that stays in the cache.
//! - A large Hermitian matrix with long rows keeps the tiles of one triangle.

mod any;
mod diagonals;
mod mirrored;
mod tiles;

pub use any::{AnyProduct, Finish, Multiply};

use crate::csr::{Csr, cut, even_runs};
use backsolve_core::{OutOfMemory, Team, c64};
use backsolve_dense::{Element, Engine, Isa};
use backsolve_iterate::{Abort, runs};
use backsolve_kernels::{Segments, WINDOW, Windows};
use diagonals::Sorter;
use mirrored::Mirrored;
use std::ops::Range;
use tiles::Tiling;

/// Windows count their values in 32 bits.
const MOST_PART_ENTRIES: usize = 1 << 25;

/// A copy of a matrix, laid out for products on one team of threads.
pub struct Product<T> {
    shape: (usize, usize),
    team: Team,
    isa: Isa,
    storage: Storage<T>,
}

enum Storage<T> {
    Parts(Vec<Part<T>>),
    Mirrored(Mirrored<T>),
}

/// One thread's rows, in strips of one height.
struct Part<T> {
    rows: Range<usize>,
    height: usize,
    windows: Option<Windows<T>>,
    segments: Segments<T>,
    /// Where each strip's tiles start, and where the last one's end.
    marks: Vec<usize>,
}

impl<T: Element> Product<T> {
    /// Chooses the storage, and fills it.
    pub fn new(engine: Engine<'_>, a: &Csr<'_, T>) -> Result<Self, OutOfMemory> {
        let team = if engine.tiny_blocks.is_some() { engine.team } else { a.shares(engine.team).0 };
        let engine = Engine { team, ..engine };
        let least_fill = diagonals::least_fill(engine, a);
        let storage = if least_fill.is_none() && Mirrored::pays(engine, a) {
            Storage::Mirrored(Mirrored::new(engine, a)?)
        } else {
            let (count, offsets) =
                ((a.nonzeros() / MOST_PART_ENTRIES + 1).next_multiple_of(team.size()), a.offsets());
            let row = |slice: usize| (slice * WINDOW).min(a.rows());
            let shares =
                even_runs(a.rows().div_ceil(WINDOW), count, |slice| offsets[row(slice)] + 2 * row(slice));
            let parts = team
                .map(shares, |slices| Part::new(engine, a, row(slices.start)..row(slices.end), least_fill));
            Storage::Parts(parts.into_iter().collect::<Result<_, _>>()?)
        };
        Ok(Product { shape: (a.rows(), a.cols()), team, isa: engine.isa, storage })
    }

    /// y ← Ax, for a finite x.
    pub fn apply(&self, y: &mut [T], x: &[T]) -> Result<(), OutOfMemory> {
        self.multiply_dyn(y, x, &|_, _| c64::ZERO).map(drop)
    }

    /// y ← Ax, for a finite x. While rows of y are still in the cache it calls `finish(rows, y)` on them, which
    /// should be `#[inline(always)]`, and returns the sum of its results.
    #[inline]
    pub fn multiply_then(
        &self,
        y: &mut [T],
        x: &[T],
        finish: impl Fn(Range<usize>, &mut [T]) -> c64 + Sync,
    ) -> Result<c64, OutOfMemory> {
        self.multiply_dyn(y, x, &any::vectorized(self.isa, finish))
    }

    fn multiply_dyn(&self, y: &mut [T], x: &[T], finish: Finish<'_, T>) -> Result<c64, OutOfMemory> {
        assert_eq!((y.len(), x.len()), self.shape);
        match &self.storage {
            Storage::Mirrored(mirrored) => mirrored.multiply((self.team, self.isa), y, x, finish),
            Storage::Parts(parts) => {
                let pieces = cut(y, parts.iter().map(|part| part.rows.len()));
                let sums = self
                    .team
                    .map(parts.iter().zip(pieces), |(part, y)| part.multiply(self.isa, y, x, finish));
                Ok(sums.into_iter().sum())
            }
        }
    }
}

impl<T: Element> Part<T> {
    fn new(
        engine: Engine<'_>,
        a: &Csr<'_, T>,
        rows: Range<usize>,
        least_fill: Option<usize>,
    ) -> Result<Self, OutOfMemory> {
        let mut sorter = least_fill.map(|fill| Sorter::new(engine, a, rows.clone(), fill)).transpose()?;
        let tiling = if sorter.is_some() {
            Tiling::of_leftovers(engine)
        } else {
            Tiling::new(engine, a, rows.clone())
        };
        let mut segments =
            Segments::with_capacity(if sorter.is_some() { 0 } else { a.entries_in(rows.clone()) })?;
        let mut marks = vec![0];
        for strip in runs(rows.clone(), tiling.height) {
            let (offsets, columns, values) = match &mut sorter {
                Some(sorter) => sorter.take(strip),
                None => (&a.offsets()[strip.start..=strip.end], a.columns(), a.values()),
            };
            tiling.push_strip(
                &mut segments,
                (0, 0),
                offsets.windows(2).map(|row| row[0]..row[1]),
                columns,
                values,
            )?;
            marks.push(segments.mark());
        }
        Ok(Part {
            rows,
            height: tiling.height,
            windows: sorter.map(Sorter::finish),
            segments: segments.trimmed(),
            marks,
        })
    }

    fn multiply(&self, isa: Isa, y: &mut [T], x: &[T], finish: Finish<'_, T>) -> c64 {
        let (kernels, mut sum) = (T::kernels(isa), c64::ZERO);
        for ((rows, y), marks) in
            runs(self.rows.clone(), self.height).zip(y.chunks_mut(self.height)).zip(self.marks.windows(2))
        {
            match &self.windows {
                Some(windows) => {
                    kernels.multiply_windows(windows, (rows.start - self.rows.start) / WINDOW, x, y)
                }
                None => y.fill(T::ZERO),
            }
            kernels.add_segments(&self.segments, marks[0]..marks[1], x, y);
            sum += finish(rows, y);
        }
        sum
    }
}

impl<T: Element> Multiply<T> for Product<T> {
    fn multiply(&self, y: &mut [T], x: &[T], finish: Finish<'_, T>) -> Result<c64, Abort> {
        Ok(self.multiply_dyn(y, x, finish)?)
    }

    fn storage(&self) -> &'static str {
        match &self.storage {
            Storage::Parts(parts) if parts.iter().any(|part| part.windows.is_some()) => "diagonals",
            Storage::Parts(_) => "tiles",
            Storage::Mirrored(_) => "triangle",
        }
    }
}

/// Whether most entries line up along diagonals, as those of a grid do.
pub fn lies_on_diagonals<T: Element>(engine: Engine<'_>, a: &Csr<'_, T>) -> bool {
    diagonals::least_fill(engine, a).is_some()
}
