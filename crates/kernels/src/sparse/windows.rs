//! Pieces of diagonals, which need no gather and next to no indices.

use super::STREAMED_BYTES;
use crate::Kernels;
use crate::lanes::{Factor, Lanes};
use crate::vector::prefetch_near;
use backsolve_core::{Buffer, OutOfMemory, Scalar};

/// The rows of a slice, and so the entries of a window.
pub const WINDOW: usize = 16;

/// The most rows of a block. Within one the values of a diagonal lie together, so a window can start inside another.
pub const WINDOW_BLOCK: usize = 128;

pub(crate) type Kernel<T> = unsafe fn(&Windows<T>, usize, &[T], &mut [T]);

/// A piece of one diagonal that crosses a slice of rows.
#[derive(Clone, Copy, Debug, Default, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C)]
pub struct Window {
    /// The column of its first entry.
    pub column: u32,
    /// Where its values start. Windows may share them.
    pub start: u32,
}

/// Slices of rows, each a sum of windows.
pub struct Windows<T> {
    /// Where each slice's windows start, and where the last one's end.
    slices: Vec<u32>,
    /// Values lie by diagonals within blocks of rows, in an order that the hardware's prefetcher cannot follow.
    /// So each slice has an even share of its block's values, which start here, for an earlier slice to ask for.
    shares: Vec<u32>,
    windows: Buffer<Window>,
    values: Buffer<T>,
    values_len: usize,
    /// No window reaches this column.
    reach: usize,
}

impl<T: Scalar> Windows<T> {
    /// Room for `most` windows, which must be under 2²⁸. Room that is not used is never touched.
    pub fn with_capacity(most: usize) -> Result<Self, OutOfMemory> {
        assert!(u32::try_from(most * WINDOW).is_ok());
        let (windows, values) = (Buffer::reserve(most)?, Buffer::reserve(most * WINDOW)?);
        Ok(Windows { slices: vec![0], shares: vec![0], windows, values, values_len: 0, reach: 0 })
    }

    /// The same slices, with no room for more.
    pub fn trimmed(mut self) -> Self {
        self.windows.truncate(self.slices[self.slices.len() - 1] as usize);
        self.values.truncate(self.values_len);
        self
    }

    /// All the values that are stored.
    #[inline]
    pub fn values(&self) -> &[T] {
        &self.values[..self.values_len]
    }

    /// Stores a window's values right after the last, and returns where they start.
    #[inline]
    pub fn push_values(&mut self, values: &[T; WINDOW]) -> u32 {
        self.values[self.values_len..][..WINDOW].copy_from_slice(values);
        self.values_len += WINDOW;
        (self.values_len - WINDOW) as u32
    }

    /// Adds a slice of rows.
    #[inline]
    pub fn push_slice(&mut self, windows: impl Iterator<Item = Window>) {
        let (mut len, room) = (self.slices[self.slices.len() - 1], &mut *self.windows);
        for window in windows {
            assert!(window.start as usize + WINDOW <= self.values_len);
            self.reach = self.reach.max(window.column as usize + WINDOW);
            room[len as usize] = window;
            len += 1;
        }
        self.slices.push(len);
    }

    /// Ends a block, whose slices and values are those since the last one.
    pub fn end_block(&mut self) {
        let (slices, start) =
            (self.slices.len() - self.shares.len(), self.shares[self.shares.len() - 1] as usize);
        self.shares
            .extend((1..=slices).map(|slice| (start + (self.values_len - start) * slice / slices) as u32));
    }

    /// The windows of a slice.
    #[inline]
    pub fn slice(&self, index: usize) -> &[Window] {
        &self.windows[self.slices[index] as usize..self.slices[index + 1] as usize]
    }
}

impl<T: Scalar> Kernels<T> {
    /// y ← Ax, for the rows from slice `first` on.
    pub fn multiply_windows(&self, a: &Windows<T>, first: usize, x: &[T], y: &mut [T]) {
        assert!(a.reach <= x.len() && first + y.len().div_ceil(WINDOW) < a.slices.len());
        // SAFETY: the table is for this CPU, and the shapes were just checked.
        unsafe { (self.windows)(a, first, x, y) }
    }
}

/// # Safety
/// `x` must cover the reach of `a`, and `a` the rows of `y`.
pub(crate) unsafe fn multiply<T: Scalar, V: Lanes<T>>(a: &Windows<T>, first: usize, x: &[T], y: &mut [T]) {
    V::enabled(
        #[inline(always)]
        || {
            let (values, windows, vectors) = (a.values.as_ptr(), a.windows.as_ptr(), WINDOW / V::WIDTH);
            let is_streamed = size_of_val(a.values()) > STREAMED_BYTES;
            let mut ahead = a
                .shares
                .get(first + WINDOW_BLOCK / WINDOW + 4..)
                .filter(|_| is_streamed)
                .unwrap_or_default()
                .windows(2);
            for (edges, y) in a.slices[first..].windows(2).zip(y.chunks_mut(WINDOW)) {
                let (mut wanted, end) =
                    ahead.next().map_or((0, 0), |share| (share[0] as usize, share[1] as usize));
                let mut sums = [V::zero(); WINDOW];
                for index in edges[0]..edges[1] {
                    let Window { column, start } = *windows.add(index as usize);
                    let (values, x) = (values.add(start as usize), x.as_ptr().add(column as usize));

                    if is_streamed {
                        // A burst of requests would overflow the queue, so each window makes one.
                        prefetch_near(a.values.as_ptr().wrapping_add(wanted).cast::<[T; WINDOW]>());
                        wanted = end.min(wanted + WINDOW);
                    }
                    for v in 0..vectors {
                        let x = Factor::of_lanes::<T>(V::read(x.add(v * V::WIDTH), V::WIDTH), false);
                        sums[v] = x.add_to::<T>(sums[v], V::read(values.add(v * V::WIDTH), V::WIDTH));
                    }
                }
                let mut last = [T::ZERO; WINDOW];
                let target = if y.len() == WINDOW { y.as_mut_ptr() } else { last.as_mut_ptr() };
                for v in 0..vectors {
                    sums[v].write(target.add(v * V::WIDTH), V::WIDTH);
                }
                if y.len() < WINDOW {
                    y.copy_from_slice(&last[..y.len()]);
                }
            }
        },
    )
}
