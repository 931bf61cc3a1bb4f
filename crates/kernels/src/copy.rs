//! Moving entries: copies between any two layouts, and row swaps.

use crate::Kernels;
use crate::lanes::{Lanes, for_vectors, read_streaming};
use crate::vector::{MOST_LANES, prefetch};
use backsolve_core::{MatMut, MatRef, Scalar};

pub(crate) type Kernel<T> = unsafe fn(MatMut<'_, T>, MatRef<'_, T>);

impl<T: Scalar> Kernels<T> {
    /// to ← from
    pub fn copy(&self, mut to: MatMut<'_, T>, mut from: MatRef<'_, T>) {
        assert_eq!(to.shape(), from.shape());
        if !to.runs_along_rows() {
            (to, from) = (to.t(), from.t());
        }
        if to.col_stride() < 0 {
            (to, from) = (to.reverse_cols(), from.reverse_cols());
        }
        if from.row_stride() < 0 {
            (to, from) = (to.reverse_rows(), from.reverse_rows());
        }
        if to.has_contiguous_rows() && from.has_contiguous_rows() {
            // SAFETY: the table's instruction set is available, and the layouts were just checked.
            unsafe { (self.copy)(to, from) }
        } else if to.has_contiguous_rows() && from.has_contiguous_cols() {
            // SAFETY: as above.
            unsafe { (self.transpose)(to, from) }
        } else {
            to.update(|i, j, _| from.at(i, j));
        }
    }

    /// Whether `b` is exactly the conjugate transpose of `a`. Both need contiguous rows.
    pub fn is_adjoint(&self, a: MatRef<'_, T>, b: MatRef<'_, T>) -> bool {
        assert!(a.shape() == b.t().shape() && a.has_contiguous_rows() && b.has_contiguous_rows());
        assert!(!a.is_conjugated() && !b.is_conjugated());
        // SAFETY: the table's instruction set is available, and the layouts were just checked.
        unsafe { (self.is_adjoint)(a, b) }
    }

    /// Exchanges the two rows of each pair in turn.
    pub fn swap_rows(&self, mut a: MatMut<'_, T>, pairs: impl Iterator<Item = (usize, usize)> + Clone) {
        let pairs = pairs.filter(|(i, j)| i != j);
        if a.cols() < self.width || !a.has_contiguous_rows() {
            let (start, strides) = (a.as_mut_ptr(), (a.row_stride(), a.col_stride()));
            // A few columns at a time stay in the cache through all the exchanges.
            let group = if a.rows() <= 256 { 256 } else { 16 };
            for (first, (i, j)) in
                (0..a.cols()).step_by(group).flat_map(|first| std::iter::repeat(first).zip(pairs.clone()))
            {
                assert!(i.max(j) < a.rows());
                for col in first as isize..a.cols().min(first + group) as isize {
                    let at = |row: usize| start.wrapping_offset(row as isize * strides.0 + col * strides.1);
                    // SAFETY: both rows were just checked, and the view is exclusive.
                    unsafe { std::ptr::swap(at(i), at(j)) };
                }
            }
            return;
        }
        // The rows lie anywhere, so ask for them some 32 cache lines early.
        let lines = (a.cols() * size_of::<T>()).div_ceil(64).min(32);
        let mut upcoming = pairs.clone();
        self.isa.vectorize(
            #[inline(always)]
            || {
                let mut lead = 1 + 32 / lines;
                for (i, j) in pairs {
                    for (near, far) in upcoming.by_ref().take(std::mem::replace(&mut lead, 1)) {
                        for line in 0..lines {
                            prefetch(a.view().row(near).as_ptr().wrapping_byte_add(64 * line));
                            prefetch(a.view().row(far).as_ptr().wrapping_byte_add(64 * line));
                        }
                    }
                    let (mut upper, mut lower) = a.view_mut().split_rows(i.max(j));
                    upper
                        .row_mut(i.min(j))
                        .iter_mut()
                        .zip(lower.row_mut(0))
                        .for_each(|(x, y)| (*x, *y) = (*y, *x));
                }
            },
        );
    }
}

/// # Safety
/// The CPU has `V`; the shapes agree; both matrices have contiguous rows.
pub(crate) unsafe fn copy_rows<T: Scalar, V: Lanes<T>>(mut to: MatMut<'_, T>, from: MatRef<'_, T>) {
    V::enabled(
        #[inline(always)]
        move || {
            for i in 0..to.rows() as isize {
                let source = from.as_ptr().wrapping_offset(i * from.row_stride());
                let target = to.as_mut_ptr().wrapping_offset(i * to.row_stride());
                for_vectors!(j, count in 0..to.cols(), V::WIDTH => {
                    let entries = V::read(source.add(j), count);
                    (if from.is_conjugated() { entries.conjugate() } else { entries }).write(target.add(j), count);
                });
            }
        },
    )
}

/// # Safety
/// The CPU has `V`; the shapes agree; `to` has contiguous rows and `from` contiguous columns.
pub(crate) unsafe fn transpose<T: Scalar, V: Lanes<T>>(mut to: MatMut<'_, T>, from: MatRef<'_, T>) {
    V::enabled(
        #[inline(always)]
        move || {
            // Patches keep both sides' cache lines alive until they are used up.
            // Rows that share their cache sets would evict each other, so those are written in long runs.
            let patch = if (to.row_stride().unsigned_abs() * size_of::<T>()).is_multiple_of(512) {
                V::WIDTH
            } else {
                64
            };
            let (rows, cols) = to.shape();
            for top in (0..rows).step_by(patch) {
                for_vectors!(j, width in 0..cols, V::WIDTH => {
                    for_vectors!(i, height in top..rows.min(top + patch), V::WIDTH => {
                        let lines = read_across::<T, V>(from, (i, j), (height, width));
                        for line in 0..V::WIDTH {
                            if line < height {
                                let entries = if from.is_conjugated() { lines[line].conjugate() } else { lines[line] };
                                entries.write(to.as_mut_ptr().offset((i + line) as isize * to.row_stride()).add(j), width);
                            }
                        }
                    });
                });
            }
        },
    )
}

/// # Safety
/// The CPU has `V`; `b` has the shape of `a` transposed; both have contiguous rows.
pub(crate) unsafe fn is_adjoint<T: Scalar, V: Lanes<T>>(a: MatRef<'_, T>, b: MatRef<'_, T>) -> bool {
    V::enabled(
        #[inline(always)]
        move || {
            // A difference is zero only for equal numbers, and a sum of absolute values keeps any NaN.
            let mut differences = [V::zero(); 2];
            for_vectors!(j, width in 0..a.cols(), V::WIDTH => {
                for_vectors!(i, height in 0..a.rows(), V::WIDTH => {
                    let lines = read_across::<T, V>(b.t(), (i, j), (height, width));
                    for line in 0..V::WIDTH {

                        if line < height {
                            let entries = V::read(a.as_ptr().offset((i + line) as isize * a.row_stride()).add(j), width);
                            differences[line % 2] = differences[line % 2].add(entries.sub(lines[line].conjugate()).abs());
                        }
                    }
                });
            });
            differences[0].add(differences[1]).total() == T::ZERO
        },
    )
}

/// The rows of a block of up to `WIDTH` × `WIDTH` stored entries, from a matrix with contiguous columns.
#[inline(always)]
unsafe fn read_across<T: Scalar, V: Lanes<T>>(
    from: MatRef<'_, T>,
    (top, left): (usize, usize),
    (height, width): (usize, usize),
) -> [V; MOST_LANES] {
    let mut lines = [V::zero(); MOST_LANES];
    for j in 0..V::WIDTH {
        if j < width {
            let source = from.as_ptr().offset((left + j) as isize * from.col_stride()).add(top);
            lines[j] = read_streaming::<T, V>(source, height, from.col_stride().wrapping_mul(16));
        }
    }
    transposed::<T, V>(lines)
}

/// Transposes `WIDTH` registers, by repeated perfect shuffles.
#[inline(always)]
pub(crate) unsafe fn transposed<T: Scalar, V: Lanes<T>>(mut lines: [V; MOST_LANES]) -> [V; MOST_LANES] {
    for _ in 0..V::WIDTH.ilog2() {
        let before = lines;
        for i in 0..V::WIDTH / 2 {
            (lines[2 * i], lines[2 * i + 1]) = before[i].interleave(before[i + V::WIDTH / 2]);
        }
    }
    lines
}
