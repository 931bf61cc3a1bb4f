//! Substitution with a small triangle on a few columns, a register of unknowns at a time.

use super::{Lines, read_turned};
use crate::lanes::{Factor, Lanes, for_vectors, unrolled};
use crate::vector::MOST_LANES;
use crate::{Diagonal, Kernels};
use backsolve_core::{MatMut, MatRef, Real, Scalar};
use num_traits::Float;

pub(crate) type Kernel<T> = unsafe fn(MatRef<'_, T>, Diagonal, MatMut<'_, T>);

impl<T: Scalar> Kernels<T> {
    /// Whether [`Self::solve_small`] takes these layouts: B's columns and L's rows or columns all run the same way.
    pub fn suits_small_solve(l: MatRef<'_, T>, b: MatRef<'_, T>) -> bool {
        b.row_stride().abs() == 1 && [l.row_stride(), l.col_stride()].contains(&b.row_stride())
    }

    /// B ← L⁻¹B, for the lower triangle of `l`. Entries just beyond the diagonal are loaded, but not used.
    pub fn solve_small(&self, l: MatRef<'_, T>, diagonal: Diagonal, b: MatMut<'_, T>) {
        assert!(l.shape() == (b.rows(), b.rows()) && Self::suits_small_solve(l, b.view()));
        let is_upper = b.row_stride() < 0;
        let (a, b) = if is_upper { (l.reverse_rows().reverse_cols(), b.reverse_rows()) } else { (l, b) };
        // SAFETY: the table's instruction set is available, and the layouts were just checked.
        unsafe { self.small_solve[usize::from(is_upper)](a, diagonal, b) }
    }
}

/// # Safety
/// The CPU has `V`; `matrix` is square, with contiguous rows or columns; `b` is as tall, with contiguous columns.
pub(crate) unsafe fn solve<T: Scalar, V: Lanes<T>, const UPPER: bool>(
    matrix: MatRef<'_, T>,
    diagonal: Diagonal,
    mut b: MatMut<'_, T>,
) {
    // Each step waits for the one before, so a second column is nearly free.
    let (x, paired) = (Lines { stride: b.col_stride(), start: b.as_mut_ptr() }, b.cols() & !1);
    (0..paired).step_by(2).for_each(|col| solve_columns::<T, V, UPPER, 2>(matrix, diagonal, x.from(col, 0)));
    (paired..b.cols()).for_each(|col| solve_columns::<T, V, UPPER, 1>(matrix, diagonal, x.from(col, 0)));
}

#[inline(always)]
unsafe fn solve_columns<T: Scalar, V: Lanes<T>, const UPPER: bool, const K: usize>(
    matrix: MatRef<'_, T>,
    diagonal: Diagonal,
    x: Lines<T>,
) {
    V::enabled(
        #[inline(always)]
        move || {
            let (n, by_cols, conjugate) =
                (matrix.rows(), matrix.has_contiguous_cols(), matrix.is_conjugated());
            let stride = if by_cols { matrix.col_stride() } else { matrix.row_stride() };
            let a = Lines { start: matrix.as_ptr().cast_mut(), stride };
            let blocks = n.div_ceil(V::WIDTH);
            for top in (0..blocks).map(|block| V::WIDTH * if UPPER { blocks - 1 - block } else { block }) {
                let count = V::WIDTH.min(n - top);
                let known = if UPPER { top + count..n } else { 0..top };
                let mut sums = [[V::zero(); MOST_LANES]; K];
                let mut square = [V::zero(); MOST_LANES];
                if by_cols {
                    for_vectors!(first, lines in known, V::WIDTH => {
                        for line in 0..V::WIDTH {
                            if line < lines {
                                let entries = V::read(a.at(first + line, top), count);
                                for col in 0..K {
                                    let factor = Factor::of_lanes::<T>(V::broadcast(*x.at(col, first + line)), conjugate);
                                    sums[col][line] = factor.add_to::<T>(sums[col][line], entries);
                                }
                            }
                        }
                    });
                    for line in 0..V::WIDTH {
                        square[line] = V::read(a.at(top + line.min(count - 1), top), count);
                    }
                } else {
                    for_vectors!(first, len in known, V::WIDTH => {
                        for col in 0..K {
                            let factor = Factor::of_lanes::<T>(V::read(x.at(col, first), len), conjugate);
                            for line in 0..V::WIDTH {
                                let entries = V::read(a.at(top + line.min(count - 1), first), len);
                                sums[col][line] = factor.add_to::<T>(sums[col][line], entries);
                            }
                        }
                    });
                    square =
                        read_turned::<T, V>(a.from(top, top), |line| if line < count { count } else { 0 });
                }
                let mut rest = [V::zero(); K];
                for col in 0..K {
                    rest[col] = V::read(x.at(col, top), count).sub(total::<T, V>(sums[col], by_cols));
                }
                let block = matrix.block(top..top + count, top..top + count);
                let solved = substitute::<T, V, UPPER, K>((block, &square), diagonal, rest);
                for col in 0..K {
                    solved[col].write(x.at(col, top), count);
                }
            }
        },
    )
}

/// Solves with a `block` on the diagonal, whose stored columns are the registers of `square`.
#[inline(always)]
unsafe fn substitute<T: Scalar, V: Lanes<T>, const UPPER: bool, const K: usize>(
    (block, square): (MatRef<'_, T>, &[V; MOST_LANES]),
    diagonal: Diagonal,
    mut rest: [V; K],
) -> [V; K] {
    let mut solved = [V::zero(); K];
    unrolled!(step in 0..V::WIDTH => {
        let k = if UPPER { V::WIDTH - 1 - step } else { step };
        if k < block.rows() {
            let mut unknowns = [V::zero(); K];
            for col in 0..K {
                unknowns[col] = V::broadcast(rest[col].scalar(k));
            }
            if diagonal == Diagonal::Stored {
                // Each step waits for the one before, so its division is done ahead.
                let pivot = block.at(k, k);
                let inverse = pivot.inverse();
                for col in 0..K {
                    unknowns[col] = match inverse.abs1().is_normal() {
                        true => Factor::of(inverse).times::<T>(unknowns[col]),
                        false => V::broadcast(unknowns[col].scalar(0).over(pivot)),
                    };
                }
            }
            // Lanes that are solved may now be spoilt by the other triangle, so they are kept apart.
            let place = V::splat(T::Real::nearest(k as f64));
            for col in 0..K {
                rest[col] = Factor::of_lanes::<T>(unknowns[col], block.is_conjugated()).sub_from::<T>(rest[col], square[k]);
                solved[col] = match UPPER {
                    true => V::positions().if_greater(place, solved[col], unknowns[col]),
                    false => place.if_greater(V::positions(), solved[col], unknowns[col]),
                };
            }
        }
    });
    solved
}

/// The sum of `WIDTH` registers, or unless they are `upright`, the register of each one's own sum.
#[inline(always)]
unsafe fn total<T: Scalar, V: Lanes<T>>(mut sums: [V; MOST_LANES], upright: bool) -> V {
    for level in (0..V::WIDTH.ilog2()).rev() {
        for line in 0..MOST_LANES / 2 {
            if line < 1 << level {
                let (first, second) = (sums[line], sums[line + (1 << level)]);
                let (low, high) = if upright { (first, second) } else { first.interleave(second) };
                sums[line] = low.add(high);
            }
        }
    }
    sums[0]
}
