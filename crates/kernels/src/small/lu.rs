//! PA = LU of a small matrix with contiguous rows.

use super::{Lines, Tile, for_tiles, panel, side, tile_lines, turn};
use crate::copy::transposed;
use crate::lanes::{Lanes, for_vectors, unrolled};
use crate::vector::MOST_LANES;
use crate::{Kernels, MOST_PANEL_ROWS, Pivoting};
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
    let mut buffer = Buffer::scratch((side + panel::SPARE_COLUMNS) * stride);
    let columns = Lines { start: buffer.as_mut_ptr(), stride: stride as isize };
    for (first, pivots) in (0..cols).step_by(side).zip(pivots.chunks_mut(side)) {
        let (height, width) = (rows - first, pivots.len());
        match width > V::WIDTH {
            true if side > V::WIDTH => update_panel::<T, V, 2>(columns, a, first, (height, width)),
            _ => update_panel::<T, V, 1>(columns, a, first, (height, width)),
        }
        panel::factor::<T, V>(columns, height, pivots, pivoting);
        pivots.iter_mut().for_each(|row| *row += first);
        V::enabled(
            #[inline(always)]
            || {
                for_vectors!(j, count in 0..width, V::WIDTH => {
                    for_vectors!(i, lines in 0..height, V::WIDTH => {
                        let counts = (|line| if line < count { V::WIDTH } else { 0 }, |line| if line < lines { count } else { 0 });
                        turn::<T, V>(a.from(first + i, first + j), columns.from(j, i), counts);
                    });
                });
                for (i, &row) in (first..).zip(&*pivots) {
                    for_vectors!(j, count in 0..cols, V::WIDTH => {
                        let (upper, lower) = (V::read(a.at(i, j), count), V::read(a.at(row, j), count));
                        lower.write(a.at(i, j), count);
                        upper.write(a.at(row, j), count);
                    });
                }
            },
        );
        for_tiles!(left, VECTORS, tail in first + width..cols => {
            for top in (first..first + side).step_by(tile_lines::<T, V>()) {
                finish_rows::<T, V, VECTORS>(a, (top, left), tail);
            }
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
                let (lines, most) = (V::WIDTH.min(height - top), V::WIDTH.min(tile_lines::<T, V>()));
                let mut squares = [[V::zero(); MOST_LANES]; N];
                unrolled!(part in 0..2 => {
                    if part * most < lines {
                        let (l, lines) = (a.from(first + top + part * most, 0), most.min(lines - part * most));
                        let tile = Tile::<V, N>::updated(
                            (l.from(0, first), a.from(0, first)),
                            (most, lines),
                            (width - (N - 1) * V::WIDTH, first),
                            #[inline(always)]
                            |line, k| *l.at(line.min(lines - 1), k),
                        );
                        for line in 0..most {
                            for v in 0..N {
                                squares[v][part * most + line] = if line < lines { tile.sums[line][v] } else { V::zero() };
                            }
                        }
                    }
                });
                for v in 0..N {
                    let square = transposed::<T, V>(squares[v]);
                    for line in 0..V::WIDTH {
                        square[line].write(columns.at(v * V::WIDTH + line, top), V::WIDTH);
                    }
                }
            }
        },
    )
}

/// U₁₂ ← L₁₁⁻¹(A₁₂ − L₁₀U₀₂), for one tile.
#[inline(always)]
unsafe fn finish_rows<T: Scalar, V: Lanes<T>, const N: usize>(
    a: Lines<T>,
    (first, left): (usize, usize),
    tail: usize,
) {
    V::enabled(
        #[inline(always)]
        move || {
            let (lines, l) = (tile_lines::<T, V>(), a.from(first, 0));
            let mut tile = Tile::<V, N>::updated(
                (a.from(first, left), a.from(0, left)),
                (lines, lines),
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
