//! The product of a matrix with a few columns, which memory bounds: A is read once and not packed.

use crate::Kernels;
use crate::lanes::{Factor, Lanes, for_vectors, read_streaming};
use backsolve_core::{MatMut, MatRef, Scalar};
use std::marker::PhantomData;

pub(crate) type Kernel<T> = unsafe fn(Operands<'_, T>);

/// Rows or columns of A that are read together.
const LINES: usize = 4;

/// Y −= AX. The columns of X and Y are contiguous; `errors` is laid out like `y`.
#[derive(Clone, Copy)]
pub(crate) struct Operands<'a, T> {
    y: *mut T,
    errors: *mut T,
    y_stride: isize,
    a: MatRef<'a, T>,
    x: MatRef<'a, T>,
}

impl<T: Scalar> Kernels<T> {
    /// Whether [`Self::subtract_thin`] takes these layouts.
    pub fn suits_thin(y: MatRef<'_, T>, a: MatRef<'_, T>, x: MatRef<'_, T>) -> bool {
        y.has_contiguous_cols()
            && (a.has_contiguous_rows() || a.has_contiguous_cols())
            && x.has_contiguous_cols()
            && !x.is_conjugated()
    }

    /// Y −= AX, for few columns.
    pub fn subtract_thin(&self, mut y: MatMut<'_, T>, a: MatRef<'_, T>, x: MatRef<'_, T>) {
        let operands = Operands::new(&mut y, std::ptr::null_mut(), a, x);
        // SAFETY: the table's instruction set is available, and `new` checked the operands.
        unsafe { (self.thin)(operands) }
    }

    /// (Y + E) −= AX, in about twice the working precision.
    ///
    /// Each part of each entry of Y must start at 1.5·2ᵏ, with 2ᵏ at least twice its entry of |A||X|. Then Y
    /// stays within one binade, so that what each step rounds away is cheap to find. That is added to E.
    pub fn subtract_thin_exactly(
        &self,
        mut y: MatMut<'_, T>,
        mut errors: MatMut<'_, T>,
        a: MatRef<'_, T>,
        x: MatRef<'_, T>,
    ) {
        assert!(
            errors.shape() == y.shape()
                && errors.col_stride() == y.col_stride()
                && errors.has_contiguous_cols()
        );
        let operands = Operands::new(&mut y, errors.as_mut_ptr(), a, x);
        // SAFETY: the table's instruction set is available, and the operands were just checked.
        unsafe { (self.thin_exact)(operands) }
    }
}

impl<'a, T: Scalar> Operands<'a, T> {
    #[inline(always)]
    fn new(y: &mut MatMut<'_, T>, errors: *mut T, a: MatRef<'a, T>, x: MatRef<'a, T>) -> Self {
        assert!(
            y.shape() == (a.rows(), x.cols()) && a.cols() == x.rows() && Kernels::suits_thin(y.view(), a, x)
        );
        Operands { y: y.as_mut_ptr(), errors, y_stride: y.col_stride(), a, x }
    }

    #[inline(always)]
    unsafe fn y_offset(&self, i: usize, col: usize) -> isize {
        i as isize + col as isize * self.y_stride
    }

    #[inline(always)]
    unsafe fn x_at(&self, j: usize, col: usize) -> *const T {
        self.x.as_ptr().offset(j as isize + col as isize * self.x.col_stride())
    }
}

/// A register of running sums and, if `EXACT`, of what they have rounded away.
#[derive(Clone, Copy)]
struct Sum<T, V, const EXACT: bool> {
    value: V,
    error: V,
    scalar: PhantomData<T>,
}

impl<T: Scalar, V: Lanes<T>, const EXACT: bool> Sum<T, V, EXACT> {
    #[inline(always)]
    fn new(value: V, error: V) -> Self {
        Sum { value, error, scalar: PhantomData }
    }

    #[inline(always)]
    unsafe fn subtract(&mut self, a: V, x: Factor<V>) {
        self.subtract_reals(a, x.straight);
        if T::COMPLEX {
            self.subtract_reals(a.swap_pairs(), x.crossed);
        }
    }

    #[inline(always)]
    unsafe fn subtract_reals(&mut self, a: V, x: V) {
        let value = self.value.sub_product(a, x);
        if EXACT {
            self.error = self.error.add(self.value.sub(value).sub_product_fused(a, x));
        }
        self.value = value;
    }
}

/// # Safety
/// The CPU has `V`, and `Operands::new` made the operands, with `errors` valid if `EXACT`.
pub(crate) unsafe fn subtract<T: Scalar, V: Lanes<T>, const EXACT: bool>(operands: Operands<'_, T>) {
    V::enabled(
        #[inline(always)]
        move || {
            let a = operands.a;
            let by_rows = a.has_contiguous_rows() && (a.runs_along_rows() || !a.has_contiguous_cols());
            let lines = if by_rows { a.rows() } else { a.cols() };
            // With 16 registers, the sums of four rows and two columns would not fit beside their errors.
            let paired = if EXACT && V::TILE_VECTORS < 4 { 0 } else { operands.x.cols() & !1 };
            for line in (0..lines - lines % LINES).step_by(LINES) {
                for col in (0..paired).step_by(2) {
                    sweep::<T, V, EXACT, LINES, 2>(operands, by_rows, line, col);
                }
                for col in paired..operands.x.cols() {
                    sweep::<T, V, EXACT, LINES, 1>(operands, by_rows, line, col);
                }
            }
            for line in lines - lines % LINES..lines {
                for col in 0..operands.x.cols() {
                    sweep::<T, V, EXACT, 1, 1>(operands, by_rows, line, col);
                }
            }
        },
    )
}

#[inline(always)]
unsafe fn sweep<T: Scalar, V: Lanes<T>, const EXACT: bool, const N: usize, const K: usize>(
    operands: Operands<'_, T>,
    by_rows: bool,
    line: usize,
    col: usize,
) {
    if by_rows {
        sweep_rows::<T, V, EXACT, N, K>(operands, line, col);
    } else {
        sweep_cols::<T, V, EXACT, N, K>(operands, line, col);
    }
}

/// The inner products of `N` rows of A, from `top`, with `K` columns of X, from `col`.
#[inline(always)]
unsafe fn sweep_rows<T: Scalar, V: Lanes<T>, const EXACT: bool, const N: usize, const K: usize>(
    operands: Operands<'_, T>,
    top: usize,
    col: usize,
) {
    let Operands { y, errors, a, .. } = operands;
    let mut sums = [[Sum::<T, V, EXACT>::new(V::zero(), V::zero()); K]; N];
    if EXACT {
        for i in 0..N {
            for k in 0..K {
                sums[i][k].value = V::broadcast(*y.offset(operands.y_offset(top + i, col + k)));
            }
        }
    }
    let ahead = a.row_stride().wrapping_mul(N as isize);
    for_vectors!(j, count in 0..a.cols(), V::WIDTH => {
        let mut factors = [Factor::<V>::of(T::ZERO); K];
        for k in 0..K {
            factors[k] = Factor::of_lanes::<T>(V::read(operands.x_at(j, col + k), count), a.is_conjugated());
        }
        for i in 0..N {
            let entries = read_streaming::<T, V>(a.as_ptr().offset((top + i) as isize * a.row_stride()).add(j), count, ahead);
            for k in 0..K {
                sums[i][k].subtract(entries, factors[k]);
            }
        }
    });
    for k in 0..K {
        let at = operands.y_offset(top, col + k);
        let (mut values, mut lost) = ([V::zero(); N], [V::zero(); N]);
        for i in 0..N {
            let Sum { value, error, .. } = sums[i][k];
            (values[i], lost[i]) =
                (if EXACT { value.sub(V::broadcast(*y.offset(at).add(i))) } else { value }, error);
        }
        let (values, lost) = (V::totals(values), V::totals(lost));
        for i in 0..N {
            *y.offset(at).add(i) += values[i];
        }
        for i in 0..if EXACT { N } else { 0 } {
            *errors.offset(at).add(i) += lost[i];
        }
    }
}

/// Subtracts multiples of `N` columns of A, from `left`, from `K` columns of Y, from `col`.
#[inline(always)]
unsafe fn sweep_cols<T: Scalar, V: Lanes<T>, const EXACT: bool, const N: usize, const K: usize>(
    operands: Operands<'_, T>,
    left: usize,
    col: usize,
) {
    let Operands { y, errors, a, .. } = operands;
    let mut factors = [[Factor::<V>::of(T::ZERO); K]; N];
    for j in 0..N {
        for k in 0..K {
            factors[j][k] =
                Factor::of_lanes::<T>(V::broadcast(*operands.x_at(left + j, col + k)), a.is_conjugated());
        }
    }
    let ahead = a.col_stride().wrapping_mul(N as isize);
    for_vectors!(i, count in 0..a.rows(), V::WIDTH => {
        let mut entries = [V::zero(); N];
        for j in 0..N {
            entries[j] = read_streaming::<T, V>(a.as_ptr().offset((left + j) as isize * a.col_stride()).add(i), count, ahead);
        }
        for k in 0..K {
            let at = operands.y_offset(i, col + k);
            let error = if EXACT { V::read(errors.offset(at), count) } else { V::zero() };
            let mut sum = Sum::<T, V, EXACT>::new(V::read(y.offset(at), count), error);
            for j in 0..N {
                sum.subtract(entries[j], factors[j][k]);
            }
            sum.value.write(y.offset(at), count);
            if EXACT {
                sum.error.write(errors.offset(at), count);
            }
        }
    });
}
