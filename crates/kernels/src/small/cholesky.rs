//! A = LLᴴ of a small matrix, a strip of rows at a time. A strip is worked on in a copy with contiguous columns, and
//! needs the finished rows above it one after the other, so the next strip can start before this one ends.
//!
//! ```text
//! ┌ L₀₀       ┐
//! └ A₁₀   A₁₁ ┘   the strip
//! ```

use super::{Lines, Tile, for_tiles, side, tile_lines, turn};
use crate::Kernels;
use crate::lanes::{Factor, Lanes, for_vectors, unrolled};
use crate::vector::MOST_LANES;
use backsolve_core::{MatMut, MatRef, Scalar};
use num_traits::Float;

#[derive(Clone, Copy)]
pub(crate) struct Kernel<T> {
    /// The rows of a whole strip.
    height: usize,
    copy_in: unsafe fn(Lines<T>, MatRef<'_, T>),
    eliminate: unsafe fn(Lines<T>, usize, MatRef<'_, T>),
    finish: unsafe fn(Lines<T>, usize, MatMut<'_, T>) -> Result<(), usize>,
}

impl<T: Scalar> Kernel<T> {
    pub const fn of<V: Lanes<T>>() -> Self {
        Kernel {
            height: 3 * side::<T, V>(),
            copy_in: copy_in::<T, V>,
            eliminate: eliminate::<T, V>,
            finish: finish::<T, V>,
        }
    }
}

/// Rows of L in the making.
pub struct Strip<'a, T: Scalar> {
    kernels: &'static Kernels<T>,
    columns: &'a mut [T],
    top: usize,
    rows: usize,
}

impl<T: Scalar> Kernels<T> {
    /// The rows of a [`Strip`]. Only a matrix's last may have fewer.
    pub fn strip_height(&self) -> usize {
        self.cholesky.height
    }

    /// The scratch that any strip of a matrix of this order needs.
    pub fn strip_scratch(&self, order: usize) -> usize {
        order.next_multiple_of(MOST_LANES) * self.strip_height()
    }

    /// Starts on some rows of A, given up to the last one's diagonal. They or their columns must be contiguous.
    /// Nothing beyond the diagonal is read.
    pub fn start_strip<'a>(&'static self, a: MatRef<'_, T>, scratch: &'a mut [T]) -> Strip<'a, T> {
        let (height, rows, top) = (self.strip_height(), a.rows(), a.cols() - a.rows());
        assert!(rows <= height && top % height == 0 && scratch.len() >= self.strip_scratch(a.cols()));
        assert!((a.has_contiguous_rows() || a.has_contiguous_cols()) && !a.is_conjugated());
        let (a10, a11) = a.split_cols(top);
        if top > 0 {
            if rows < height {
                scratch[..top * height].fill(T::ZERO);
            }
            self.copy(MatMut::from_rows(scratch, top, rows, height).t(), a10);
        }
        let mut strip = Strip { kernels: self, columns: scratch, top, rows };
        // SAFETY: the table's instruction set is available, and the arguments were just checked.
        unsafe { (self.cholesky.copy_in)(strip.lines().from(top, 0), a11) };
        strip
    }
}

impl<T: Scalar> Strip<'_, T> {
    fn lines(&mut self) -> Lines<T> {
        Lines { start: self.columns.as_mut_ptr(), stride: self.kernels.strip_height() as isize }
    }

    /// Works out the columns of L₁₀ that go with the next whole strips of L₀₀, given up to the last row's diagonal.
    pub fn eliminate(&mut self, l: MatRef<'_, T>) {
        let height = self.kernels.strip_height();
        assert!(
            l.rows() <= l.cols()
                && l.cols() <= self.top
                && l.rows().is_multiple_of(height)
                && !l.is_conjugated()
        );
        // SAFETY: as in `start_strip`, and the strip has these columns.
        unsafe { (self.kernels.cholesky.eliminate)(self.lines(), self.rows, l) }
    }

    /// Factors A₁₁ − L₁₀L₁₀ᴴ, and stores the strip in `l`, which is like the `a` that it came from. Nothing beyond the
    /// diagonal is written. An error is the first row of A whose pivot is not positive, and is left on the diagonal.
    pub fn finish(mut self, l: MatMut<'_, T>) -> Result<(), usize> {
        let Strip { kernels, top, rows, .. } = self;
        assert!(l.shape() == (rows, top + rows) && (l.has_contiguous_rows() || l.has_contiguous_cols()));
        let (l10, l11) = l.split_cols(top);
        if top > 0 {
            kernels.copy(l10, MatMut::from_rows(self.columns, top, rows, kernels.strip_height()).t().view());
        }
        // SAFETY: as in `start_strip`.
        unsafe { (kernels.cholesky.finish)(self.lines(), top, l11) }
    }
}

/// The lines of `a`, and whether they are its columns.
fn lines_of<T: Scalar>(a: MatRef<'_, T>) -> (Lines<T>, bool) {
    let by_cols = a.has_contiguous_cols();
    (
        Lines { stride: if by_cols { a.col_stride() } else { a.row_stride() }, start: a.as_ptr().cast_mut() },
        by_cols,
    )
}

/// # Safety
/// The CPU has `V`, and [`Strip::eliminate`] checked the arguments.
unsafe fn eliminate<T: Scalar, V: Lanes<T>>(strip: Lines<T>, rows: usize, l: MatRef<'_, T>) {
    let above = l.cols() - l.rows();
    for row in (0..l.rows()).step_by(tile_lines::<T, V>()) {
        let known = (l.as_ptr().offset(row as isize * l.row_stride()), l.row_stride(), l.col_stride());
        for_tiles!(i, VECTORS, _tail in 0..rows => {
            finish_columns::<T, V, VECTORS>(strip.from(0, i), above + row, known);
        });
    }
}

/// # Safety
/// The CPU has `V`, and [`Strip::finish`] checked the arguments.
unsafe fn finish<T: Scalar, V: Lanes<T>>(
    strip: Lines<T>,
    top: usize,
    l11: MatMut<'_, T>,
) -> Result<(), usize> {
    let (rows, side) = (l11.rows(), side::<T, V>());
    let outcome = (0..rows).step_by(side).try_for_each(|first| {
        let square = if side > V::WIDTH { factor_square::<T, V, 2> } else { factor_square::<T, V, 1> };
        square(strip.from(0, first), top + first)?;
        for_tiles!(i, VECTORS, _tail in first + side..rows.next_multiple_of(side) => {
            for row in (first..first + side).step_by(tile_lines::<T, V>()) {
                finish_columns::<T, V, VECTORS>(strip.from(0, i), top + row, (strip.at(0, row), 1, strip.stride));
            }
        });
        Ok(())
    });
    copy_out::<T, V>(l11, strip.from(top, 0));
    outcome
}

/// The matrix is extended by the identity. Stale bits could be subnormal numbers, so whole squares are written.
unsafe fn copy_in<T: Scalar, V: Lanes<T>>(l: Lines<T>, a: MatRef<'_, T>) {
    let (n, order, (a, by_cols)) = (a.rows(), a.rows().next_multiple_of(side::<T, V>()), lines_of(a));
    V::enabled(
        #[inline(always)]
        move || {
            let side = side::<T, V>();
            for j in 0..order {
                for i in (0..side).step_by(V::WIDTH) {
                    V::zero().write(l.at(j, j / side * side + i), V::WIDTH);
                    V::zero().write(l.at(j, order - side + i), V::WIDTH);
                }
            }
            if by_cols {
                for j in 0..n {
                    for_vectors!(i, count in j..n, V::WIDTH => { V::read(a.at(j, i), count).write(l.at(j, i), count) });
                }
            } else {
                for_vectors!(i, lines in 0..n, V::WIDTH => {
                    for j in (0..i).step_by(V::WIDTH) {
                        turn::<T, V>(l.from(j, i), a.from(i, j), (|line| if line < lines { V::WIDTH } else { 0 }, |_| V::WIDTH));
                    }
                    turn::<T, V>(l.from(i, i), a.from(i, i), (|line| if line < lines { line + 1 } else { 0 }, |_| V::WIDTH));
                });
            }
            (n..order).for_each(|j| *l.at(j, j) = T::ONE);
        },
    )
}

unsafe fn copy_out<T: Scalar, V: Lanes<T>>(a: MatMut<'_, T>, l: Lines<T>) {
    let (n, (a, by_cols)) = (a.rows(), lines_of(a.view()));
    V::enabled(
        #[inline(always)]
        move || {
            if by_cols {
                for j in 0..n {
                    for_vectors!(i, count in j..n, V::WIDTH => { V::read(l.at(j, i), V::WIDTH).write(a.at(j, i), count) });
                }
            } else {
                for_vectors!(i, lines in 0..n, V::WIDTH => {
                    for j in (0..i).step_by(V::WIDTH) {
                        turn::<T, V>(a.from(i, j), l.from(j, i), (|_| V::WIDTH, |line| if line < lines { V::WIDTH } else { 0 }));
                    }
                    turn::<T, V>(a.from(i, i), l.from(i, i), (|_| V::WIDTH, |line| if line < lines { line + 1 } else { 0 }));
                });
            }
        },
    )
}

/// Factors the block on the diagonal that starts in column `first`, and in the first row of `l`.
unsafe fn factor_square<T: Scalar, V: Lanes<T>, const N: usize>(
    l: Lines<T>,
    first: usize,
) -> Result<(), usize> {
    V::enabled(
        #[inline(always)]
        move || {
            let side = side::<T, V>();
            let mut square = Tile::<V, N>::updated(
                (l.from(first, 0), l),
                (side, side),
                (V::WIDTH, first),
                #[inline(always)]
                |line, k| (*l.at(k, line)).conjugate(),
            );
            let mut pivots = [T::Real::ONE; MOST_LANES];
            unrolled!(k in 0..super::side::<T, V>() => {
                let mut column = square.sums[k];
                pivots[k] = column[k / V::WIDTH].scalar(k % V::WIDTH).re();
                // The next pivot waits for this division, but not for the root.
                let (mut ratios, inverse) = (column, pivots[k].sqrt().recip());
                for v in 0..N {
                    ratios[v] = column[v].div(V::splat(pivots[k]));
                    square.sums[k][v] = column[v].mul(V::splat(inverse));
                }
                // Dividing by a subnormal pivot can overflow where dividing by its root cannot.
                if pivots[k] < T::Real::min_positive_value() {
                    (ratios, column) = (square.sums[k], square.sums[k]);
                }
                for line in 0..side {
                    if line > k {
                        let factor =
                            Factor::<V>::of(ratios[line / V::WIDTH].scalar(line % V::WIDTH).conjugate());
                        for v in 0..N {
                            square.sums[line][v] = factor.sub_from::<T>(square.sums[line][v], column[v]);
                        }
                    }
                }
            });
            // From a pivot that is not positive on, the columns are NaN.
            square.lines = pivots[..side].iter().take_while(|&&pivot| pivot > T::Real::ZERO).count();
            square.write(l.from(first, 0));
            for (i, &pivot) in (first..).zip(&pivots[..side]) {
                let is_positive = pivot > T::Real::ZERO;
                *l.at(i, i - first) = T::from_real(if is_positive { pivot.sqrt() } else { pivot });
                if !is_positive {
                    return Err(i);
                }
            }
            Ok(())
        },
    )
}

/// Finishes a tile of columns from `first` on. `known` has the start and strides of L's rows from `first` on.
#[inline(always)]
unsafe fn finish_columns<T: Scalar, V: Lanes<T>, const N: usize>(
    l: Lines<T>,
    first: usize,
    known: (*const T, isize, isize),
) {
    V::enabled(
        #[inline(always)]
        move || {
            let (lines, (start, row_stride, col_stride)) = (tile_lines::<T, V>(), known);
            // Hidden from the compiler, which would otherwise step from row to row in a chain of additions.
            let rows: [_; 8] = std::hint::black_box(std::array::from_fn(|line| {
                start.wrapping_offset(line as isize * row_stride)
            }));
            let weight = |line: usize, k: usize| (*rows[line].offset(k as isize * col_stride)).conjugate();
            let mut tile =
                Tile::<V, N>::updated((l.from(first, 0), l), (lines, lines), (V::WIDTH, first), weight);
            tile.substitute(
                #[inline(always)]
                |line, k| weight(line, first + k),
                #[inline(always)]
                |line, sums| sums.mul(V::splat(weight(line, first + line).re().recip())),
            );
            tile.write(l.from(first, 0));
        },
    )
}
