//! PA = LU of a small matrix with contiguous rows.

use super::{Lines, Tile, for_tiles, side, turn};
use crate::copy::transposed;
use crate::lanes::{Lanes, for_vectors};
use crate::vector::MOST_LANES;
use crate::{Kernels, MOST_PANEL_ROWS, Pivoting, lu_panel};
use backsolve_core::{Buffer, MatMut, Scalar, padded_stride};

pub(crate) type Kernel<T> = unsafe fn(MatMut<'_, T>, &mut [usize], Pivoting);

impl<T: Scalar> Kernels<T> {
    /// As [`Self::factor_lu_panel`], for a whole matrix with contiguous rows.
    pub fn factor_small_lu(&self, a: MatMut<'_, T>, pivots: &mut [usize], pivoting: Pivoting) {
        assert!(a.has_contiguous_rows() && pivots.len() == a.cols());
        assert!(a.cols() <= a.rows() && a.rows() <= MOST_PANEL_ROWS);
        // SAFETY: the table's instruction set is available, and the matrix was just checked.
        unsafe { (self.small_lu)(a, pivots, pivoting) }
    }
}

/// # Safety
/// The CPU has `V`; `matrix` has contiguous rows, is no wider than tall, and has a pivot for each column.
pub(crate) unsafe fn factor<T: Scalar, V: Lanes<T>>(
    mut matrix: MatMut<'_, T>,
    pivots: &mut [usize],
    pivoting: Pivoting,
) {
    let ((rows, cols), side) = (matrix.shape(), side::<T, V>());
    let a = Lines { stride: matrix.row_stride(), start: matrix.as_mut_ptr() };
    let stride = padded_stride::<T>(rows.next_multiple_of(V::WIDTH));
    let mut buffer = Buffer::scratch(side * stride);
    for (first, pivots) in (0..cols).step_by(side).zip(pivots.chunks_mut(side)) {
        let (height, width) = (rows - first, pivots.len());
        let mut panel = MatMut::from_rows(&mut buffer, width, height, stride).t();
        let columns = Lines { start: panel.as_mut_ptr(), stride: stride as isize };
        match width > V::WIDTH {
            true if side > V::WIDTH => update_panel::<T, V, 2>(columns, a, first, (height, width)),
            _ => update_panel::<T, V, 1>(columns, a, first, (height, width)),
        }
        lu_panel::factor::<T, V>(panel, pivots, pivoting);
        pivots.iter_mut().for_each(|row| *row += first);
        V::enabled(
            #[inline(always)]
            || {
                for (i, &row) in (first..).zip(&*pivots) {
                    for_vectors!(j, count in 0..cols, V::WIDTH => {
                        let (upper, lower) = (V::read(a.at(i, j), count), V::read(a.at(row, j), count));
                        lower.write(a.at(i, j), count);
                        upper.write(a.at(row, j), count);
                    });
                }
                for_vectors!(j, count in 0..width, V::WIDTH => {
                    for_vectors!(i, lines in 0..height, V::WIDTH => {
                        let counts = (|line| if line < count { V::WIDTH } else { 0 }, |line| if line < lines { count } else { 0 });
                        turn::<T, V>(a.from(first + i, first + j), columns.from(j, i), counts);
                    });
                });
            },
        );
        for_tiles!(left, VECTORS, tail in first + width..cols => {
            finish_rows::<T, V, VECTORS>(a, (first, left), tail);
        });
    }
}

/// `columns` ← A₁₁ − L₁₀U₀₁ and all below it.
#[inline(always)]
unsafe fn update_panel<T: Scalar, V: Lanes<T>, const N: usize>(
    columns: Lines<T>,
    a: Lines<T>,
    first: usize,
    (height, width): (usize, usize),
) {
    V::enabled(
        #[inline(always)]
        move || {
            for top in (0..height).step_by(V::WIDTH) {
                let (l, lines) = (a.from(first + top, 0), V::WIDTH.min(height - top));
                let tile = Tile::<V, N>::updated(
                    (l.from(0, first), a.from(0, first)),
                    (V::WIDTH, lines),
                    (width - (N - 1) * V::WIDTH, first),
                    #[inline(always)]
                    |line, k| *l.at(line.min(lines - 1), k),
                );
                for v in 0..N {
                    let mut square = [V::zero(); MOST_LANES];
                    for line in 0..V::WIDTH {
                        square[line] = tile.sums[line][v];
                    }
                    let square = transposed::<T, V>(square);
                    for line in 0..V::WIDTH {
                        square[line].write(columns.at(v * V::WIDTH + line, top), V::WIDTH);
                    }
                }
            }
        },
    )
}

/// U₁₂ ← L₁₁⁻¹(A₁₂ − L₁₀U₀₂), for one tile of a whole block of rows.
#[inline(always)]
unsafe fn finish_rows<T: Scalar, V: Lanes<T>, const N: usize>(
    a: Lines<T>,
    (first, left): (usize, usize),
    tail: usize,
) {
    V::enabled(
        #[inline(always)]
        move || {
            let (side, l) = (side::<T, V>(), a.from(first, 0));
            let mut tile = Tile::<V, N>::updated(
                (a.from(first, left), a.from(0, left)),
                (side, side),
                (tail, first),
                #[inline(always)]
                |line, k| *l.at(line, k),
            );
            tile.substitute(
                #[inline(always)]
                |line, k| *l.at(line, first + k),
                #[inline(always)]
                |_, sums| sums,
            );
            tile.write(a.from(first, left));
        },
    )
}
