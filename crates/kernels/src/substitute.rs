//! Forward substitution: on a packed block, with SIMD across its columns, and on single columns.

use crate::lanes::{Factor, Lanes};
use crate::packed::write_packed;
use crate::{Kernels, Packed, TILE_ROWS};
use backsolve_core::{MatMut, MatRef, Scalar};

pub(crate) type Kernel<T> = unsafe fn(MatRef<'_, T>, Diagonal, Rows<T>);

/// The order of the triangles that are solved one column at a time.
const ROWS: usize = 8;

/// What stands on a triangular matrix's diagonal.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Diagonal {
    /// Ones, whatever is stored.
    Unit,
    /// The stored entries.
    Stored,
}

/// A few rows of a packed block.
#[derive(Clone, Copy)]
pub(crate) struct Rows<T> {
    start: *mut T,
    cols: usize,
    row_stride: usize,
    strip_stride: usize,
}

impl<T: Scalar> Packed<T> {
    /// B ← L⁻¹B, where B is this block and L the lower triangle of `l`.
    pub fn solve_lower(&mut self, l: MatRef<'_, T>, diagonal: Diagonal) {
        assert_eq!(l.shape(), (self.rows, self.rows));
        let (kernels, b) = (self.kernels, self.data.as_mut_ptr());
        let (row_stride, strip_stride) = (self.row_stride(), self.strip_stride());
        kernels.with_left_operand(l, |l| {
            for (top, l) in l.row_blocks(TILE_ROWS) {
                let start = b.wrapping_add(top * row_stride);
                let (l10, l11) = (l.block(.., ..top), l.block(.., top..top + l.rows()));
                let product = self.product(start, (row_stride as isize, strip_stride), l10, b);
                // SAFETY: the table's instruction set is available, and the rows written lie in the block,
                // below those that are read.
                unsafe {
                    if top > 0 {
                        (kernels.multiply)(&product);
                    }
                    (kernels.substitute)(
                        l11,
                        diagonal,
                        Rows { start, cols: self.cols, row_stride, strip_stride },
                    );
                }
            }
        });
    }
}

impl<T: Scalar> Kernels<T> {
    /// The most rows that [`Self::substitute_columns`] takes.
    pub const SUBSTITUTE_ROWS: usize = ROWS;

    /// B ← L⁻¹B for a tiny lower triangle, one column at a time.
    pub fn substitute_columns(&self, l: MatRef<'_, T>, diagonal: Diagonal, mut b: MatMut<'_, T>) {
        let rows = b.rows();
        assert!(l.shape() == (rows, rows) && rows <= ROWS);
        for col in 0..b.cols() {
            let mut x = [T::ZERO; ROWS];
            for i in 0..ROWS {
                if i < rows {
                    x[i] = b[(i, col)];
                    for j in 0..i {
                        x[i] -= l.at(i, j) * x[j];
                    }
                    if diagonal == Diagonal::Stored {
                        x[i] = x[i].over(l.at(i, i));
                    }
                    b[(i, col)] = x[i];
                }
            }
        }
    }
}

/// # Safety
/// The CPU has `V`; `l` is square with at most `TILE_ROWS` rows; `rows` has as many.
pub(crate) unsafe fn substitute<T: Scalar, V: Lanes<T>>(l: MatRef<'_, T>, diagonal: Diagonal, rows: Rows<T>) {
    V::enabled(
        #[inline(always)]
        move || {
            // Padding L with the identity gives one unrolled loop for every size.
            let count = l.rows();
            let mut below = [[T::ZERO; TILE_ROWS]; TILE_ROWS];
            let mut inverses = [T::ONE; TILE_ROWS];
            let mut boosts = [T::Real::ONE; TILE_ROWS];
            for i in 0..count.min(TILE_ROWS) {
                for j in 0..i {
                    below[i][j] = l.at(i, j);
                }
                if diagonal == Diagonal::Stored {
                    (boosts[i], inverses[i]) = reciprocal(l.at(i, i));
                }
            }

            let strip = V::WIDTH * V::TILE_VECTORS;
            for col in (0..rows.cols).step_by(V::WIDTH) {
                let start = rows.start.add(col / strip * rows.strip_stride + col % strip);
                let mut x = [V::zero(); TILE_ROWS];
                for i in 0..TILE_ROWS {
                    if i < count {
                        let entries = start.add(i * rows.row_stride);
                        x[i] = V::read(entries, V::WIDTH);
                        for j in 0..i {
                            x[i] = Factor::<V>::of(below[i][j]).sub_from::<T>(x[i], x[j]);
                        }
                        if diagonal == Diagonal::Stored {
                            x[i] = Factor::<V>::of(inverses[i]).times::<T>(x[i].mul(V::splat(boosts[i])));
                        }
                        write_packed(x[i], entries);
                    }
                }
            }
        },
    )
}

/// 1/pivot as two factors, the first a power of two, since it can overflow where the quotients do not.
#[inline(always)]
pub(crate) fn reciprocal<T: Scalar>(pivot: T) -> (T::Real, T) {
    use num_traits::Float;
    let tiny = pivot.abs1() < T::Real::min_positive_value();
    let boost = if tiny { T::Real::epsilon().recip() } else { T::Real::ONE };
    (boost, pivot.times(boost).inverse())
}
