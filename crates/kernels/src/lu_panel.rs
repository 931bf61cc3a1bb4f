//! LU with partial pivoting of a narrow panel, in Crout's order: one sweep down each column scales the
//! column before it, applies all earlier columns, and finds the pivot.

use crate::Kernels;
use crate::lanes::{Factor, Lanes, for_vectors, parts};
use crate::substitute::reciprocal;
use backsolve_core::{MatMut, Real, Scalar};
use num_traits::Float;

pub(crate) type Kernel<T> = unsafe fn(MatMut<'_, T>, &mut [usize], Pivoting);

/// How LU chooses its pivots.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Pivoting {
    /// The largest entry of the column.
    Partial,
    /// The diagonal, which is safe where it dominates.
    None,
}

/// The most rows of an LU's panel. Row numbers ride in floating-point lanes, where `f32` counts exactly up to here.
pub const MOST_PANEL_ROWS: usize = 1 << 24;

impl<T: Scalar> Kernels<T> {
    /// The width of panel that suits [`Self::factor_lu_panel`].
    pub const LU_PANEL: usize = if size_of::<T>() == 4 { 16 } else { 8 };

    /// Overwrites a tall panel, whose columns are contiguous, with L and U. Step j exchanges rows j and
    /// `pivots[j]`. A zero pivot stays on U's diagonal, and the factorization goes on.
    pub fn factor_lu_panel(&self, panel: MatMut<'_, T>, pivots: &mut [usize], pivoting: Pivoting) {
        assert!(panel.has_contiguous_cols() && pivots.len() == panel.cols());
        assert!(panel.cols() <= panel.rows() && panel.rows() <= MOST_PANEL_ROWS);
        // SAFETY: the table's instruction set is available, and the panel was just checked.
        unsafe { (self.lu_panel)(panel, pivots, pivoting) }
    }
}

/// The state of the sweep down one column.
struct Sweep<T, V> {
    panel: *mut T,
    stride: isize,
    col: usize,
    /// The reciprocal of the previous pivot, in two factors.
    boost: V,
    inverse: Factor<V>,
    /// Each lane's largest entry so far, and minus its row.
    best: V,
    minus_row: V,
}

impl<T: Scalar, V: Lanes<T>> Sweep<T, V> {
    #[inline(always)]
    unsafe fn at(&self, i: usize, j: usize) -> *mut T {
        self.panel.offset(j as isize * self.stride).add(i)
    }

    /// Divides `count` entries of the previous column by its pivot.
    #[inline(always)]
    unsafe fn scale_previous(&self, i: usize, count: usize) -> V {
        let entries = self.at(i, self.col - 1);
        let scaled = self.inverse.times::<T>(V::read(entries, count).mul(self.boost));
        scaled.write(entries, count);
        scaled
    }

    /// Does `N` registers of `count` rows each, from row `top`.
    #[inline(always)]
    unsafe fn advance<const N: usize>(&mut self, top: usize, count: usize) {
        let col = self.col;
        let mut x = [V::zero(); N];
        for v in 0..N {
            x[v] = V::read(self.at(top + v * V::WIDTH, col), count);
        }
        if col > 0 {
            for p in 0..col - 1 {
                let u = Factor::<V>::of(*self.at(p, col));
                for v in 0..N {
                    x[v] = u.sub_from::<T>(x[v], V::read(self.at(top + v * V::WIDTH, p), count));
                }
            }
            let u = Factor::<V>::of(*self.at(col - 1, col));
            for v in 0..N {
                x[v] = u.sub_from::<T>(x[v], self.scale_previous(top + v * V::WIDTH, count));
                x[v].write(self.at(top + v * V::WIDTH, col), count);
            }
        }
        let mut minus_rows = V::splat(T::Real::nearest(-(top as i32) as f64)).sub(V::positions());
        for v in 0..N {
            let size = x[v].abs1();
            self.minus_row = size.if_greater(self.best, minus_rows, self.minus_row);
            self.best = self.best.max(size);
            minus_rows = minus_rows.sub(V::splat(T::Real::nearest(V::WIDTH as f64)));
        }
    }

    /// The first row with the largest entry. NaN, and the zeros in unused lanes, never win.
    #[inline(always)]
    unsafe fn pivot_row(&self, largest: V) -> usize {
        let winners = self.best.equal_lanes(largest);
        let minus_row = if winners.count_ones() as usize == parts::<T>() {
            self.minus_row.to_array()[winners.trailing_zeros() as usize % V::LANES]
        } else {
            let losers = V::splat(T::Real::nearest(f64::NEG_INFINITY));
            largest.if_greater(self.best, losers, self.minus_row).largest().to_array()[0]
        };
        (-minus_row.as_f64()).to_int_unchecked::<i64>() as usize
    }
}

/// # Safety
/// The CPU has `V`; the panel is no wider than tall, has contiguous columns, and at most `MOST_PANEL_ROWS` rows.
pub(crate) unsafe fn factor<T: Scalar, V: Lanes<T>>(
    mut panel: MatMut<'_, T>,
    pivots: &mut [usize],
    pivoting: Pivoting,
) {
    V::enabled(
        #[inline(always)]
        move || {
            const UNROLL: usize = 4;
            let (rows, cols) = panel.shape();
            let (one, zero) = (V::splat(T::Real::ONE), V::zero());
            let mut sweep = Sweep {
                stride: panel.col_stride(),
                panel: panel.as_mut_ptr(),
                col: 0,
                boost: one,
                inverse: Factor::of(T::ONE),
                best: zero,
                minus_row: zero,
            };
            for col in 0..cols {
                (sweep.col, sweep.best, sweep.minus_row) =
                    (col, zero, V::splat(T::Real::nearest(-(col as f64))));
                let mut top = col.next_multiple_of(V::WIDTH).min(rows);
                if top > col {
                    sweep.advance::<1>(col, (top - col) % V::WIDTH);
                }
                while top + UNROLL * V::WIDTH <= rows {
                    sweep.advance::<UNROLL>(top, V::WIDTH);
                    top += UNROLL * V::WIDTH;
                }
                for_vectors!(i, count in top..rows, V::WIDTH => { sweep.advance::<1>(i, count) });

                let largest = sweep.best.largest();
                let row = if pivoting == Pivoting::Partial { sweep.pivot_row(largest) } else { col };
                pivots[col] = row;
                let pivot = *sweep.at(row, col);
                if !T::COMPLEX
                    && pivoting == Pivoting::Partial
                    && pivot.abs1() >= T::Real::min_positive_value()
                {
                    // This division need not wait for the row.
                    let inverse = one.div(largest);
                    let inverse = V::splat(pivot.re()).if_greater(zero, inverse, zero.sub(inverse));
                    (sweep.boost, sweep.inverse) = (one, Factor::of_lanes::<T>(inverse, false));
                } else {
                    let (boost, inverse) =
                        if pivot == T::ZERO { (T::Real::ONE, T::ONE) } else { reciprocal(pivot) };
                    (sweep.boost, sweep.inverse) = (V::splat(boost), Factor::of(inverse));
                }
                for j in 0..cols {
                    std::ptr::swap(sweep.at(col, j), sweep.at(row, j));
                }
                // The pivot's row of U.
                for j in col + 1..cols {
                    let mut u = *sweep.at(col, j);
                    for p in 0..col {
                        u -= *sweep.at(col, p) * *sweep.at(p, j);
                    }
                    *sweep.at(col, j) = u;
                }
            }
            if cols > 0 {
                sweep.col = cols;
                for_vectors!(i, count in cols..rows, V::WIDTH => { sweep.scale_previous(i, count); });
            }
        },
    )
}
