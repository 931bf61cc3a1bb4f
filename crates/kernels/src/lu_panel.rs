//! LU with partial pivoting of a narrow panel, in Crout's order: one sweep down each column scales the
//! column before it, applies all earlier columns, and finds the pivot.

use crate::Kernels;
use crate::lanes::{Factor, Lanes, for_vectors};
use crate::pivot::{Divisor, MOST_PANEL_ROWS, Pivot, Pivoting, Search, tags_from};
use backsolve_core::{MatMut, Real, Scalar};

pub(crate) type Kernel<T> = unsafe fn(MatMut<'_, T>, &mut [usize], Pivoting);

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
    /// The previous column's pivot.
    previous: Divisor<V>,
    search: Search<V>,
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
        let scaled = self.previous.divide::<T>(V::read(entries, count));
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
        let mut tags = tags_from::<T, V>(top);
        for v in 0..N {
            self.search.include::<T>(tags, x[v]);
            tags = tags.sub(V::splat(T::Real::nearest(V::WIDTH as f64)));
        }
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
            let mut sweep = Sweep {
                stride: panel.col_stride(),
                panel: panel.as_mut_ptr(),
                col: 0,
                previous: Divisor::<V>::of(T::ONE),
                search: Search::from_row(0),
            };
            for col in 0..cols {
                (sweep.col, sweep.search) = (col, Search::from_row(col));
                let mut top = col.next_multiple_of(V::WIDTH).min(rows);
                if top > col {
                    sweep.advance::<1>(col, (top - col) % V::WIDTH);
                }
                while top + UNROLL * V::WIDTH <= rows {
                    sweep.advance::<UNROLL>(top, V::WIDTH);
                    top += UNROLL * V::WIDTH;
                }
                for_vectors!(i, count in top..rows, V::WIDTH => { sweep.advance::<1>(i, count) });

                let Pivot { row, divisor, .. } = sweep.search.pivot(pivoting, col, |row| *sweep.at(row, col));
                (pivots[col], sweep.previous) = (row, divisor);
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
