//! Sorts entries into windows.
//!
//! A window shares the values of an earlier one wherever they are equal. It looks in two places: at its mirror image,
//! which halves a symmetric matrix, and among recent windows, which leaves little of constant coefficients.

use crate::csr::{Csr, samples};
use backsolve_core::{OutOfMemory, Scalar};
use backsolve_dense::Engine;
use backsolve_iterate::runs;
use backsolve_kernels::{WINDOW, WINDOW_BLOCK, Window, Windows, level2_cache_bytes};
use std::cmp::Reverse;
use std::ops::Range;

const RECENT_BITS: u32 = 10;
/// The bytes of an entry in a tile, beside its value.
const INDEX_BYTES: usize = 4;

/// The fewest entries for which a window pays, or `None` if too few would lie in windows.
pub(super) fn least_fill<T: Scalar>(engine: Engine<'_>, a: &Csr<'_, T>) -> Option<usize> {
    let is_cached = a.nonzeros() * size_of::<T>() <= level2_cache_bytes() / 2 * engine.team.size();
    let least = if is_cached { 6 } else { 8 };
    let (mut entries, mut taken, mut windows, mut offsets) = (0, 0, 0, Vec::new());
    for top in samples(0..a.rows() / WINDOW).map(|slice| slice * WINDOW) {
        offsets.clear();
        for (i, columns, _) in a.rows_in(top..top + WINDOW) {
            offsets.extend(columns.iter().map(|&j| j.wrapping_sub(i as u32)));
        }
        offsets.sort_unstable();
        entries += offsets.len();
        for diagonal in offsets.chunk_by(u32::eq).filter(|diagonal| diagonal.len() >= least) {
            (taken, windows) = (taken + diagonal.len(), windows + 1);
        }
    }
    let is_lean = is_cached || windows * WINDOW * size_of::<T>() <= taken * (size_of::<T>() + INDEX_BYTES);
    ((if is_cached { 4 } else { 2 }) * taken > entries && is_lean).then_some(least)
}

/// A window whose values have no place yet.
struct Draft<T> {
    /// Its column less its row.
    offset: isize,
    top: usize,
    fill: usize,
    values: [T; WINDOW],
    start: u32,
}

/// Takes the rows of one part, in order.
pub(super) struct Sorter<'a, T> {
    a: &'a Csr<'a, T>,
    first_row: usize,
    least_fill: usize,
    block_rows: usize,
    windows: Windows<T>,
    /// For each diagonal from that of the last row's first column on, its draft if it has one.
    draft_of: Vec<u32>,
    drafts: Vec<Draft<T>>,
    recent: Vec<u32>,
    /// The entries of the current strip that no window took, as compressed rows.
    leftovers: (Vec<usize>, Vec<u32>, Vec<T>),
}

impl<'a, T: Scalar> Sorter<'a, T> {
    pub fn new(
        engine: Engine<'_>,
        a: &'a Csr<'a, T>,
        rows: Range<usize>,
        least_fill: usize,
    ) -> Result<Self, OutOfMemory> {
        Ok(Sorter {
            a,
            first_row: rows.start,
            least_fill,
            block_rows: engine.block(WINDOW_BLOCK).next_multiple_of(2 * WINDOW),
            windows: Windows::with_capacity(a.entries_in(rows) / least_fill)?,
            draft_of: vec![0; a.rows() + a.cols()],
            drafts: Vec::new(),
            recent: vec![0; 1 << RECENT_BITS],
            leftovers: Default::default(),
        })
    }

    pub fn finish(self) -> Windows<T> {
        self.windows.trimmed()
    }

    /// Makes the windows of the next `strip`, and returns the offsets, columns and values of what is left.
    pub fn take(&mut self, strip: Range<usize>) -> (&[usize], &[u32], &[T]) {
        self.leftovers = (vec![0], Vec::new(), Vec::new());
        for block in runs(strip, self.block_rows) {
            self.drafts.clear();
            runs(block.clone(), WINDOW).for_each(|slice| self.draft(slice));
            self.place(block.start);
            let mut drafts = self.drafts.iter().peekable();
            for top in block.step_by(WINDOW) {
                let own = std::iter::from_fn(|| drafts.next_if(|draft| draft.top == top));
                self.windows.push_slice(own.map(|draft| Window {
                    column: top.wrapping_add_signed(draft.offset) as u32,
                    start: draft.start,
                }));
            }
            self.windows.end_block();
        }
        (&self.leftovers.0, &self.leftovers.1, &self.leftovers.2)
    }

    /// Drafts the windows of one slice.
    fn draft(&mut self, slice: Range<usize>) {
        let (a, top, first, rows) = (self.a, slice.start, self.drafts.len(), self.a.rows());
        let (drafts, draft_of) = (&mut self.drafts, &mut self.draft_of[..]);
        for (i, columns, values) in a.rows_in(slice.clone()) {
            for (&j, &value) in columns.iter().zip(values) {
                let (offset, index) = (j as isize - i as isize, &mut draft_of[rows - i + j as usize]);
                if drafts.get(*index as usize).is_none_or(|draft| (draft.offset, draft.top) != (offset, top))
                {
                    *index = drafts.len() as u32;
                    drafts.push(Draft { offset, top, fill: 0, values: [T::ZERO; WINDOW], start: 0 });
                }
                let draft = &mut drafts[*index as usize];
                (draft.values[(i - top) % WINDOW], draft.fill) = (value, draft.fill + 1);
            }
        }

        let is_inside =
            |offset| top.checked_add_signed(offset).is_some_and(|column| column + WINDOW <= a.cols());
        let is_kept = |draft: &Draft<T>| draft.fill >= self.least_fill && is_inside(draft.offset);
        let (ends, left_columns, left_values) = &mut self.leftovers;
        if drafts[first..].iter().all(is_kept) {
            return ends.extend(slice.map(|_| left_values.len()));
        }
        for (i, columns, values) in a.rows_in(slice) {
            for (&j, &value) in columns.iter().zip(values) {
                if !is_kept(&drafts[draft_of[rows - i + j as usize] as usize]) {
                    left_columns.push(j);
                    left_values.push(value);
                }
            }
            ends.push(left_values.len());
        }
        drafts.extract_if(first.., |draft| !is_kept(draft)).for_each(drop);
    }

    /// Finds or makes a place for the values of each draft of the block from `block_top` on.
    fn place(&mut self, block_top: usize) {
        // Upper diagonals come first, so that the lower ones find them.
        let mut order: Vec<_> =
            self.drafts.iter().zip(0u32..).map(|(draft, index)| (Reverse(draft.offset), index)).collect();
        order.sort_unstable();
        for &(Reverse(offset), index) in &order {
            let Draft { top, ref values, .. } = self.drafts[index as usize];
            let mirror = || {
                let row =
                    top.checked_add_signed(offset).filter(|&row| offset < 0 && row >= self.first_row)?;
                let (lane, slice_top) = (row % WINDOW, row / WINDOW * WINDOW);
                let start = if row < block_top {
                    let mut windows = self.windows.slice((slice_top - self.first_row) / WINDOW).iter();
                    windows.find(|window| window.column as usize == top - lane)?.start
                } else {
                    let key = |&(offset, index): &(_, u32)| (offset, self.drafts[index as usize].top);
                    self.drafts[order[order.binary_search_by_key(&(Reverse(-offset), slice_top), key).ok()?].1
                        as usize]
                        .start
                };
                Some(start + lane as u32)
            };
            let holds = |&start: &u32| {
                self.windows.values().get(start as usize..start as usize + WINDOW) == Some(values)
            };
            let slot = fingerprint(values);
            let found = Some(self.recent[slot]).filter(holds).or_else(|| mirror().filter(holds));
            let start = found.unwrap_or_else(|| self.windows.push_values(values));
            (self.recent[slot], self.drafts[index as usize].start) = (start, start);
        }
    }
}

#[inline]
fn fingerprint<T: Scalar>(values: &[T; WINDOW]) -> usize {
    let words = bytemuck::cast_slice::<T, u32>(values).iter().zip((1u32..).step_by(2));
    let mixed = words.fold(0u32, |sum, (&word, odd)| sum.wrapping_add((word ^ word >> 16).wrapping_mul(odd)));
    (mixed.wrapping_mul(0x9E37_79B9) >> (32 - RECENT_BITS)) as usize
}
