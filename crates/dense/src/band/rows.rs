//! Room to factor a band in. Each row is stored one place to the left of the one above, so that any rectangle
//! near the diagonal is an ordinary strided matrix, and the dense operations apply.

use super::BandRef;
use crate::{Engine, Halt, Scales};
use backsolve_core::{Buffer, MatMut, MatRef, OutOfMemory};
use backsolve_kernels::{Element, prefetch_slice};
use std::ops::Range;

/// Row i holds the columns from i − `left` to i + `right`, at least.
pub(super) struct Rows<T> {
    data: Buffer<T>,
    left: usize,
    /// The distance from an entry to the one below it. It is whole cache lines, so columns stay aligned.
    stride: usize,
    order: usize,
    loaded: usize,
}

impl<T: Element> Rows<T> {
    pub fn new(order: usize, left: usize, right: usize) -> Result<Self, OutOfMemory> {
        let stride = (left + right).max(1).next_multiple_of(32 / size_of::<T>());
        let left = left.next_multiple_of(32 / size_of::<T>()).min(stride - right);
        Ok(Rows {
            data: Buffer::new(order.saturating_add(1).saturating_mul(stride + 1))?,
            left,
            stride,
            order,
            loaded: 0,
        })
    }

    /// Brings in the scaled rows before `end`, and a few more. Doing so just in time keeps them in the cache.
    pub fn load(
        &mut self,
        engine: Engine<'_>,
        a: BandRef<'_, T>,
        scales: Option<Scales<'_, T::Real>>,
        end: usize,
    ) -> Result<(), Halt> {
        if end <= self.loaded {
            return Ok(());
        }
        engine.report(self.loaded as f64 / self.order as f64)?;
        let (n, (lower, upper), len) = (self.order, a.widths(), self.stride + 1);
        let new = self.loaded..end.max(self.loaded + engine.block(64)).min(n);
        self.loaded = new.end;
        let data = &mut self.data[new.start * len..new.end * len];
        data.fill(T::ZERO);
        let mut band =
            MatMut::from_rows(data, new.len(), len, len).block(.., self.left - lower..=self.left + upper);

        let whole = new.start.max(lower).min(new.end);
        let whole = whole..n.saturating_sub(upper).clamp(whole, new.end);
        let target = band.view_mut().block(whole.start - new.start..whole.end - new.start, ..);
        engine.kernels().copy(target, a.whole_rows(whole.clone()));
        for i in new.clone().filter(|i| scales.is_some() || !whole.contains(i)) {
            let cols = i.saturating_sub(lower)..n.min(i + upper + 1);
            let row = &mut band.row_mut(i - new.start)[cols.start + lower - i..][..cols.len()];
            if !whole.contains(&i) {
                row.iter_mut().zip(cols.clone()).for_each(|(entry, j)| *entry = a.at(i, j));
            }
            if let Some(Scales { rows, cols: col_scales }) = scales {
                row.iter_mut()
                    .zip(&col_scales[cols])
                    .for_each(|(entry, &scale)| *entry = entry.times(rows[i]).times(scale));
            }
        }
        Ok(())
    }

    #[inline]
    fn start(&self, rows: &Range<usize>, cols: &Range<usize>) -> usize {
        let is_held = |i: usize, j: usize| (i..=i + self.stride).contains(&(j + self.left));
        debug_assert!(
            rows.is_empty()
                || cols.is_empty()
                || is_held(rows.end - 1, cols.start) && is_held(rows.start, cols.end - 1)
        );
        rows.start * self.stride + cols.start + self.left
    }

    #[inline]
    pub fn block(&self, rows: Range<usize>, cols: Range<usize>) -> MatRef<'_, T> {
        MatRef::strided(&self.data[self.start(&rows, &cols)..], (rows.len(), cols.len()), (self.stride, 1))
            .expect("the block lies in the band")
    }

    #[inline]
    pub fn block_mut(&mut self, rows: Range<usize>, cols: Range<usize>) -> MatMut<'_, T> {
        let start = self.start(&rows, &cols);
        MatMut::from_rows(&mut self.data[start..], rows.len(), cols.len(), self.stride)
    }

    /// Asks for a block that lies `rows_on` rows further along the band. Going up it, the hardware would not.
    #[inline]
    pub fn prefetch(&self, block: MatRef<'_, T>, rows_on: isize) {
        (0..block.rows()).for_each(|i| prefetch_slice(block.row(i), rows_on * (self.stride + 1) as isize));
    }

    pub fn diagonal(&self) -> impl Iterator<Item = T> {
        self.data[self.left..].iter().step_by(self.stride + 1).take(self.order).copied()
    }
}

/// The width of panels, for a band with `lower` diagonals below. They waste work on the corner outside the band.
pub(super) fn panel_width(engine: Engine<'_>, lower: usize) -> usize {
    engine.block(match lower {
        0..24 => 8,
        24..96 => 16,
        96..384 => 32,
        _ => 64,
    })
}
