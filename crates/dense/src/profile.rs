//! Where a square matrix's entries that are not zero lie.
//!
//! Each row is read from both ends up to its first such entry, so only zeros are read, and a full matrix costs
//! next to nothing. NaN is not zero.

use crate::Engine;
use backsolve_core::MatRef;
use backsolve_kernels::Element;
use std::ops::Range;

/// The band and the diagonal blocks outside which every entry is zero.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Profile {
    /// The number of diagonals below the main one.
    pub lower: usize,
    /// The number of diagonals above it.
    pub upper: usize,
    /// The smallest independent blocks.
    pub blocks: Vec<Range<usize>>,
}

impl Profile {
    /// Whether the two far corners rule out every pattern.
    pub fn is_plainly_full<T: Element>(a: MatRef<'_, T>) -> bool {
        let last = a.rows() - 1;
        last > 0 && a.at(last, 0) != T::ZERO && a.at(0, last) != T::ZERO
    }

    /// The profile of a square matrix with contiguous rows or columns.
    pub fn of<T: Element>(engine: Engine<'_>, a: MatRef<'_, T>) -> Self {
        if !a.has_contiguous_rows() {
            let transposed = Self::of(engine, a.t());
            return Profile { lower: transposed.upper, upper: transposed.lower, ..transposed };
        }
        let n = a.rows();
        let engine = engine.for_pass::<T>(n * n);
        let mut extents = vec![0..0; n];
        let height = engine.share(n, 256, 1);
        engine.team.for_each(
            extents.chunks_mut(height).zip(a.row_blocks(height)),
            |(extents, (top, rows))| {
                engine.isa.vectorize(
                    #[inline(always)]
                    || {
                        for (i, extent) in extents.iter_mut().enumerate() {
                            *extent = extent_around(rows.stored().row(i), top + i);
                        }
                    },
                );
            },
        );

        let lower = extents.iter().enumerate().map(|(i, extent)| i - extent.start).max().unwrap_or(0);
        let upper = extents.iter().enumerate().map(|(i, extent)| extent.end - 1 - i).max().unwrap_or(0);
        let mut blocks: Vec<Range<usize>> = Vec::new();
        for mut extent in extents {
            while let Some(block) = blocks.pop_if(|block| block.end > extent.start) {
                extent = block.start.min(extent.start)..block.end.max(extent.end);
            }
            blocks.push(extent);
        }
        Profile { lower, upper, blocks }
    }
}

/// The shortest range that holds `diagonal` and every entry that is not zero.
#[inline(always)]
fn extent_around<T: Element>(row: &[T], diagonal: usize) -> Range<usize> {
    const RUN: usize = 64;
    let (left, right) = (&row[..diagonal], &row[diagonal + 1..]);
    let is_entry = |entry: &T| *entry != T::ZERO;
    let start = RUN * leading_zero_runs(left.as_chunks::<RUN>().0.iter());
    let start = left[start..].iter().position(is_entry).map_or(diagonal, |at| start + at);
    let end = right.len() - RUN * leading_zero_runs(right.as_rchunks::<RUN>().1.iter().rev());
    start..diagonal + 1 + right[..end].iter().rposition(is_entry).map_or(0, |at| at + 1)
}

#[inline(always)]
fn leading_zero_runs<'a, T: Element, const N: usize>(runs: impl Iterator<Item = &'a [T; N]>) -> usize {
    let mut count = 0;
    for run in runs {
        let mut any = false;
        for entry in run {
            any |= (entry.re() != T::Real::default()) | (entry.im() != T::Real::default());
        }
        if any {
            break;
        }
        count += 1;
    }
    count
}
