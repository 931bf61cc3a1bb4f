//! A = LLᴴ of a small matrix, in a copy whose columns are contiguous and padded to whole blocks.

use super::{Lines, Tile, for_tiles, side, tile_lines, turn};
use crate::Kernels;
use crate::lanes::{Factor, Lanes, for_vectors};
use crate::vector::MOST_LANES;
use backsolve_core::{MatMut, MatRef, Scalar, padded_stride};

pub(crate) type Kernel<T> = unsafe fn(MatRef<'_, T>, &mut [T]) -> Result<(), usize>;
pub(crate) type CopyKernel<T> = unsafe fn(MatMut<'_, T>, &mut [T]);

/// The distance between the columns of L in its scratch.
fn stride_for<T: Scalar>(order: usize) -> usize {
    padded_stride::<T>(order.next_multiple_of(MOST_LANES))
}

impl<T: Scalar> Kernels<T> {
    /// The scratch that [`Self::factor_small_cholesky`] needs for this order.
    pub fn small_cholesky_scratch(order: usize) -> usize {
        order.next_multiple_of(MOST_LANES) * stride_for::<T>(order) + MOST_LANES
    }

    /// Overwrites the lower triangle of `a`, whose rows or columns are contiguous, with L, and touches no other entry.
    /// An error is the first row whose pivot is not positive. The diagonal then has L's before it, and that pivot.
    pub fn factor_small_cholesky(&self, a: MatMut<'_, T>, scratch: &mut [T]) -> Result<(), usize> {
        let outcome = self.small_cholesky_apart(a.view(), scratch).map(drop);
        // SAFETY: as there, and the scratch holds L.
        unsafe { (self.small_cholesky_copy)(a, scratch) };
        outcome
    }

    /// The same, with L left in the lower triangle of a part of `scratch`.
    pub fn small_cholesky_apart<'a>(
        &self,
        a: MatRef<'_, T>,
        scratch: &'a mut [T],
    ) -> Result<MatRef<'a, T>, usize> {
        let n = a.rows();
        assert!(a.cols() == n && (a.has_contiguous_rows() || a.has_contiguous_cols()) && !a.is_conjugated());
        assert!(scratch.len() >= Self::small_cholesky_scratch(n));
        // SAFETY: the table's instruction set is available, and the arguments were just checked.
        unsafe { (self.small_cholesky)(a, scratch) }?;
        Ok(MatMut::from_rows(scratch, n, n, stride_for::<T>(n)).t().into_view())
    }
}

/// The lines of `a`, whether they are its columns, and the columns of L.
fn lines_of<T: Scalar>(a: MatRef<'_, T>, scratch: &mut [T]) -> ((Lines<T>, bool), Lines<T>) {
    let by_cols = a.has_contiguous_cols();
    let given =
        Lines { stride: if by_cols { a.col_stride() } else { a.row_stride() }, start: a.as_ptr().cast_mut() };
    ((given, by_cols), Lines { start: scratch.as_mut_ptr(), stride: stride_for::<T>(a.rows()) as isize })
}

/// # Safety
/// The CPU has `V`; `a` is square, with contiguous rows or columns; `scratch` is large enough for it.
pub(crate) unsafe fn factor<T: Scalar, V: Lanes<T>>(
    a: MatRef<'_, T>,
    scratch: &mut [T],
) -> Result<(), usize> {
    let (n, side, (given, l)) = (a.rows(), side::<T, V>(), lines_of(a, scratch));
    let order = n.next_multiple_of(side);
    copy_in::<T, V>(l, given, (n, order));
    (0..order).step_by(side).try_for_each(|first| {
        let mut inverses = [T::Real::ONE; MOST_LANES];
        let square = if side > V::WIDTH { factor_square::<T, V, 2> } else { factor_square::<T, V, 1> };
        square(l, first, &mut inverses)?;
        for_tiles!(top, VECTORS, _tail in first + side..order => {
            for col in (0..side).step_by(tile_lines::<T, V>()) {
                finish_columns::<T, V, VECTORS>(l, (top, first + col), &inverses[col..]);
            }
        });
        Ok(())
    })
}

/// The matrix is extended by the identity. Stale bits could be subnormal numbers, so whole squares are written.
unsafe fn copy_in<T: Scalar, V: Lanes<T>>(
    l: Lines<T>,
    (a, by_cols): (Lines<T>, bool),
    (n, order): (usize, usize),
) {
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

/// # Safety
/// As for [`factor`], which has filled `scratch`.
pub(crate) unsafe fn copy_out<T: Scalar, V: Lanes<T>>(a: MatMut<'_, T>, scratch: &mut [T]) {
    let (n, ((a, by_cols), l)) = (a.rows(), lines_of(a.view(), scratch));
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

/// A₁₁ − L₁₀L₁₀ᴴ or A₂₁ − L₂₀L₁₀ᴴ, from row `top` on.
#[inline(always)]
unsafe fn updated<T: Scalar, V: Lanes<T>, const N: usize>(
    l: Lines<T>,
    (top, first): (usize, usize),
    cols: usize,
) -> Tile<V, N> {
    Tile::updated(
        (l.from(first, top), l.from(0, top)),
        (cols, cols),
        (V::WIDTH, first),
        #[inline(always)]
        |line, k| (*l.at(k, first + line)).conjugate(),
    )
}

/// Factors the block on the diagonal, and gives the inverses of L's diagonal entries.
unsafe fn factor_square<T: Scalar, V: Lanes<T>, const N: usize>(
    l: Lines<T>,
    first: usize,
    inverses: &mut [T::Real; MOST_LANES],
) -> Result<(), usize> {
    V::enabled(
        #[inline(always)]
        move || {
            use num_traits::Float;
            let side = side::<T, V>();
            let mut square = updated::<T, V, N>(l, (first, first), side);
            let mut pivots = [T::Real::ONE; MOST_LANES];
            for k in 0..side {
                let mut column = square.sums[k];
                pivots[k] = column[k / V::WIDTH].scalar(k % V::WIDTH).re();
                // The next pivot waits for this division, but not for the root.
                let (mut ratios, root) = (column, pivots[k].sqrt());
                inverses[k] = root.recip();
                for v in 0..N {
                    ratios[v] = column[v].div(V::splat(pivots[k]));
                    square.sums[k][v] = column[v].mul(V::splat(inverses[k]));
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
            }
            // From a pivot that is not positive on, the columns are NaN.
            square.lines = pivots[..side].iter().take_while(|&&pivot| pivot > T::Real::ZERO).count();
            square.write(l.from(first, first));
            for (i, &pivot) in (first..).zip(&pivots[..side]) {
                let is_positive = pivot > T::Real::ZERO;
                *l.at(i, i) = T::from_real(if is_positive { pivot.sqrt() } else { pivot });
                if !is_positive {
                    return Err(i);
                }
            }
            Ok(())
        },
    )
}

/// L₂₁ ← (A₂₁ − L₂₀L₁₀ᴴ)L₁₁⁻ᴴ, for one tile.
#[inline(always)]
unsafe fn finish_columns<T: Scalar, V: Lanes<T>, const N: usize>(
    l: Lines<T>,
    (top, first): (usize, usize),
    inverses: &[T::Real],
) {
    V::enabled(
        #[inline(always)]
        move || {
            let mut tile = updated::<T, V, N>(l, (top, first), tile_lines::<T, V>());
            tile.substitute(
                #[inline(always)]
                |line, k| (*l.at(first + k, first + line)).conjugate(),
                #[inline(always)]
                |line, sums| sums.mul(V::splat(*inverses.get_unchecked(line))),
            );
            tile.write(l.from(first, top));
        },
    )
}
