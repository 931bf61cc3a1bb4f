//! The right operand of a product, laid out in the order in which the tile reads it.

use crate::Kernels;
use crate::lanes::{Lanes, for_vectors, parts};
use crate::vector::prefetch;
use backsolve_core::{Buffer, MatMut, MatRef, Scalar};

pub(crate) type Kernel<T> = unsafe fn(*mut T, MatRef<'_, T>);

/// A cache-sized block, cut into row-major strips as wide as the tile.
///
/// A complex row b is followed by i·b. Read as reals, a row of A then multiplies the block with the real
/// tile: re(a)·b + im(a)·(i·b).
pub struct Packed<T: Scalar> {
    pub(crate) kernels: &'static Kernels<T>,
    pub(crate) data: Buffer<T>,
    pub(crate) rows: usize,
    pub(crate) cols: usize,
}

impl<T: Scalar> Kernels<T> {
    /// A packed copy of `b`.
    pub fn pack(&'static self, b: MatRef<'_, T>) -> Packed<T> {
        let (rows, cols) = b.shape();
        let data = Buffer::scratch(rows * parts::<T>() * cols.next_multiple_of(self.strip));
        let mut packed = Packed { kernels: self, data, rows, cols };
        if b.has_contiguous_rows() {
            // SAFETY: the table's instruction set is available, and the buffer was sized for `b`.
            unsafe { (self.pack)(packed.data.as_mut_ptr(), b) };
            return packed;
        }
        for (first, source) in b.col_blocks(self.strip) {
            let (mut entries, mut padding) = packed.strip(first).split_cols(source.cols());
            self.copy(entries.view_mut(), source);
            // Stale bits could be subnormal numbers, which slow some CPUs.
            padding = padding.block(.., ..source.cols().next_multiple_of(self.width) - source.cols());
            padding.fill(T::ZERO);
        }
        if T::COMPLEX {
            self.isa.vectorize(
                #[inline(always)]
                || {
                    for pair in packed.data.chunks_exact_mut(2 * self.strip) {
                        let (row, turned) = pair.split_at_mut(self.strip);
                        turned.iter_mut().zip(row).for_each(|(to, b)| *to = T::from_parts(-b.im(), b.re()));
                    }
                },
            );
        }
        packed
    }
}

impl<T: Scalar> Packed<T> {
    /// The distance from one row of a strip to the next.
    pub(crate) fn row_stride(&self) -> usize {
        parts::<T>() * self.kernels.strip
    }

    /// The distance from one strip to the next.
    pub(crate) fn strip_stride(&self) -> usize {
        self.rows * self.row_stride()
    }

    /// The strip that starts at column `first`, with its padding.
    fn strip(&mut self, first: usize) -> MatMut<'_, T> {
        let (width, stride) = (self.kernels.strip, self.row_stride());
        let start = first / width * self.strip_stride();
        MatMut::from_rows(&mut self.data[start..], self.rows, width, stride)
    }

    /// to ← the block
    pub fn unpack(mut self, to: MatMut<'_, T>) {
        assert_eq!(to.shape(), (self.rows, self.cols));
        let kernels = self.kernels;
        for (first, target) in to.col_blocks(kernels.strip) {
            let source = self.strip(first).block(.., ..target.cols());
            kernels.copy(target, source.into_view());
        }
    }
}

/// # Safety
/// The CPU has `V`; `b` has contiguous rows; `to` has room for the packed `b`.
pub(crate) unsafe fn pack<T: Scalar, V: Lanes<T>>(to: *mut T, b: MatRef<'_, T>) {
    V::enabled(
        #[inline(always)]
        move || {
            let strip = V::WIDTH * V::TILE_VECTORS;
            let row_stride = parts::<T>() * strip;
            // A few rows at a time keep both the reads and the writes in long runs.
            const ROWS: usize = 8;
            for top in (0..b.rows()).step_by(ROWS) {
                for_vectors!(j, count in 0..b.cols(), V::WIDTH => {
                    let target = to.add(j / strip * b.rows() * row_stride + j % strip);
                    for i in top..b.rows().min(top + ROWS) {
                        let source = b.as_ptr().offset(i as isize * b.row_stride()).add(j);
                        prefetch(source.wrapping_offset(b.row_stride().wrapping_mul(ROWS as isize)));
                        let entries = V::read(source, count);
                        write_packed(if b.is_conjugated() { entries.conjugate() } else { entries }, target.add(i * row_stride));
                    }
                });
            }
        },
    )
}

/// Stores a register of one row of a strip, with its product by i if it is complex.
#[inline(always)]
pub(crate) unsafe fn write_packed<T: Scalar, V: Lanes<T>>(entries: V, to: *mut T) {
    entries.write(to, V::WIDTH);
    if T::COMPLEX {
        entries.times_i().write(to.add(V::WIDTH * V::TILE_VECTORS), V::WIDTH);
    }
}
