//! Substitution with a small triangle on one column, a register of unknowns at a time.

use super::{Lines, read_turned};
use crate::copy::transposed;
use crate::lanes::{Factor, Lanes, for_vectors};
use crate::vector::MOST_LANES;
use crate::{Diagonal, Kernels};
use backsolve_core::{MatMut, MatRef, Real, Scalar};

pub(crate) type Kernel<T> = unsafe fn(MatRef<'_, T>, Diagonal, &mut [T]);

impl<T: Scalar> Kernels<T> {
    /// Whether [`Self::solve_small`] takes these layouts: B's columns and L's rows or columns all run the same way.
    pub fn suits_small_solve(l: MatRef<'_, T>, b: MatRef<'_, T>) -> bool {
        b.row_stride().abs() == 1 && [l.row_stride(), l.col_stride()].contains(&b.row_stride())
    }

    /// B ← L⁻¹B, for the lower triangle of `l`. Entries just beyond the diagonal are loaded, but not used.
    pub fn solve_small(&self, l: MatRef<'_, T>, diagonal: Diagonal, b: MatMut<'_, T>) {
        assert!(l.shape() == (b.rows(), b.rows()) && Self::suits_small_solve(l, b.view()));
        let is_upper = b.row_stride() < 0;
        let (a, mut b) = if is_upper { (l.reverse_rows().reverse_cols(), b.reverse_rows()) } else { (l, b) };
        for col in 0..b.cols() {
            // SAFETY: the table's instruction set is available, and the layouts were just checked.
            unsafe { self.small_solve[usize::from(is_upper)](a, diagonal, b.col_mut(col)) }
        }
    }
}

/// # Safety
/// The CPU has `V`; `matrix` is square, as long as `x`, and has contiguous rows or columns.
pub(crate) unsafe fn solve<T: Scalar, V: Lanes<T>, const UPPER: bool>(
    matrix: MatRef<'_, T>,
    diagonal: Diagonal,
    x: &mut [T],
) {
    V::enabled(
        #[inline(always)]
        move || {
            let (n, x, by_cols, conjugate) =
                (x.len(), x.as_mut_ptr(), matrix.has_contiguous_cols(), matrix.is_conjugated());
            let stride = if by_cols { matrix.col_stride() } else { matrix.row_stride() };
            let a = Lines { start: matrix.as_ptr().cast_mut(), stride };
            let blocks = n.div_ceil(V::WIDTH);
            for top in (0..blocks).map(|block| V::WIDTH * if UPPER { blocks - 1 - block } else { block }) {
                let count = V::WIDTH.min(n - top);
                let known = if UPPER { top + count..n } else { 0..top };
                let mut sums = [V::zero(); MOST_LANES];
                let mut square = [V::zero(); MOST_LANES];
                if by_cols {
                    for_vectors!(first, lines in known, V::WIDTH => {
                        for line in 0..V::WIDTH {
                            if line < lines {
                                let factor = Factor::of_lanes::<T>(V::broadcast(*x.add(first + line)), conjugate);
                                sums[line] = factor.add_to::<T>(sums[line], V::read(a.at(first + line, top), count));
                            }
                        }
                    });
                    for line in 0..V::WIDTH {
                        square[line] = V::read(a.at(top + line.min(count - 1), top), count);
                    }
                } else {
                    for_vectors!(first, len in known, V::WIDTH => {
                        let factor = Factor::of_lanes::<T>(V::read(x.add(first), len), conjugate);
                        for line in 0..V::WIDTH {
                            sums[line] = factor.add_to::<T>(sums[line], V::read(a.at(top + line.min(count - 1), first), len));
                        }
                    });
                    sums = transposed::<T, V>(sums);
                    square =
                        read_turned::<T, V>(a.from(top, top), |line| if line < count { count } else { 0 });
                }
                for half in (0..V::WIDTH.ilog2()).rev().map(|level| 1 << level) {
                    for line in 0..half {
                        sums[line] = sums[line].add(sums[line + half]);
                    }
                }

                let (mut rest, mut solved) = (V::read(x.add(top), count).sub(sums[0]), V::zero());
                for step in 0..V::WIDTH {
                    let k = if UPPER { V::WIDTH - 1 - step } else { step };
                    if k < count {
                        let mut unknown = rest.scalar(k);
                        if diagonal == Diagonal::Stored {
                            unknown = unknown.over(matrix.at(top + k, top + k));
                        }
                        // Lanes that are solved may now be spoilt by the other triangle, so they are kept apart.
                        let (unknown, place) = (V::broadcast(unknown), V::splat(T::Real::nearest(k as f64)));
                        rest = Factor::of_lanes::<T>(unknown, conjugate).sub_from::<T>(rest, square[k]);
                        solved = match UPPER {
                            true => V::positions().if_greater(place, solved, unknown),
                            false => place.if_greater(V::positions(), solved, unknown),
                        };
                    }
                }
                solved.write(x.add(top), count);
            }
        },
    )
}
