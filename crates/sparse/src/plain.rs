//! Work on compressed rows as they are: exact residuals, products with blocks, and sizes.

use crate::csr::{Csr, cut};
use backsolve_core::{MatMut, MatRef, Real, Scalar, c64, vector};
use backsolve_dense::{Engine, LineSizes, Scales, Sizes};
use std::ops::Range;

/// A sum of real products in about twice the precision of `f64`.
#[derive(Clone, Copy, Default)]
struct Compensated {
    sum: f64,
    error: f64,
}

impl Compensated {
    #[inline(always)]
    fn subtract<R: Real>(&mut self, a: R, b: R) {
        let (a, b) = (a.as_f64(), b.as_f64());
        let (product, before) = (a * b, self.sum);
        self.sum -= product;
        if R::ROUNDOFF == f64::ROUNDOFF {
            let taken = before - self.sum;
            self.error += ((before - (self.sum + taken)) + (taken - product)) - a.mul_add(b, -product);
        }
    }
}

/// An entry of a residual, rounded once.
#[derive(Clone, Copy, Default)]
struct Exact([Compensated; 2]);

impl Exact {
    #[inline(always)]
    fn subtract<T: Scalar>(&mut self, a: T, x: T) {
        let [re, im] = &mut self.0;
        re.subtract(a.re(), x.re());
        if T::COMPLEX {
            re.subtract(-a.im(), x.im());
            im.subtract(a.re(), x.im());
            im.subtract(a.im(), x.re());
        }
    }

    /// The right-hand side comes last, so that huge terms which cancel do not take it with them.
    #[inline(always)]
    fn added_to<T: Scalar>(mut self, side: T) -> T {
        self.0[0].subtract(side.re(), -T::Real::ONE);
        if T::COMPLEX {
            self.0[1].subtract(side.im(), -T::Real::ONE);
        }
        let [re, im] = self.0.map(|part| part.sum + part.error);
        c64::new(re, im).cast()
    }
}

impl<T: Scalar> Csr<'_, T> {
    /// r −= Ax, each entry rounded once. Returns max |rᵢ| / (‖aᵢ‖₁·`x_norm` + |bᵢ|), where b is r as it came.
    /// For `x_norm` = ‖x‖∞ that bounds the backward error under any scaling of the rows. NaN spreads to it.
    pub fn subtract_exactly(&self, engine: Engine<'_>, r: &mut [T], x: &[T], x_norm: f64) -> f64 {
        assert_eq!((r.len(), x.len()), (self.rows(), self.cols()));
        let (team, shares) = self.shares(engine.team);
        let pieces = cut(r, shares.iter().map(Range::len));
        let errors = team.map(shares.into_iter().zip(pieces), |(rows, r)| {
            engine.isa.vectorize(
                #[inline(always)]
                || {
                    let (mut worst, mut is_finite) = (0.0, true);
                    for ((_, columns, values), r) in self.rows_in(rows).zip(r) {
                        let (mut sum, mut size) = (Exact::default(), 0.0);
                        for (&j, &value) in columns.iter().zip(values) {
                            sum.subtract(value, x[j as usize]);
                            // For complex entries this is a little less than the norm, which errs on the safe side.
                            size += value.larger_part().as_f64();
                        }
                        let scale = size * x_norm + std::mem::replace(r, sum.added_to(*r)).modulus().as_f64();
                        worst = worst.larger(r.modulus().as_f64() / scale);
                        is_finite &= r.finite() && scale.is_finite();
                    }
                    if is_finite { worst } else { f64::NAN }
                },
            )
        });
        vector::norm_max(&errors)
    }

    /// r −= Aᴴx, each entry rounded once.
    pub fn subtract_adjoint_exactly(&self, engine: Engine<'_>, r: &mut [T], x: &[T]) {
        assert_eq!((x.len(), r.len()), (self.rows(), self.cols()));
        let mut sums = vec![Exact::default(); r.len()];
        engine.isa.vectorize(
            #[inline(always)]
            || {
                for (i, columns, values) in self.rows_in(0..self.rows()) {
                    for (&j, &value) in columns.iter().zip(values) {
                        sums[j as usize].subtract(value.conjugate(), x[i]);
                    }
                }
            },
        );
        r.iter_mut().zip(sums).for_each(|(r, sum)| *r = sum.added_to(*r));
    }

    /// Y ← AX, where both have contiguous rows. It reads A once for all columns, and adds no term that A lacks.
    pub fn multiply_rows(&self, engine: Engine<'_>, mut y: MatMut<'_, T>, x: MatRef<'_, T>) {
        assert_eq!((y.shape(), x.rows()), ((self.rows(), x.cols()), self.cols()));
        let team = engine.team.at_most(self.nonzeros().saturating_mul(x.cols()) >> 16);
        let height = Engine { team, ..engine }.share(self.rows(), 4096, 1);
        team.for_each(y.view_mut().row_blocks(height), |(first, mut y)| {
            engine.isa.vectorize(
                #[inline(always)]
                || {
                    for (i, columns, values) in self.rows_in(first..first + y.rows()) {
                        let (y, mut done) = (y.row_mut(i - first), 0);
                        done += sum_in_registers::<T, 32>(y, done, x, columns, values);
                        done += sum_in_registers::<T, 8>(y, done, x, columns, values);
                        done += sum_in_registers::<T, 4>(y, done, x, columns, values);
                        done += sum_in_registers::<T, 2>(y, done, x, columns, values);
                        sum_in_registers::<T, 1>(y, done, x, columns, values);
                    }
                },
            );
        });
    }

    /// The sizes of the rows and columns after scaling.
    pub fn survey(&self, scales: Scales<'_, T::Real>) -> Sizes<T::Real> {
        let (mut rows, mut cols) =
            (LineSizes::<T::Real>::zeros(self.rows()), LineSizes::<T::Real>::zeros(self.cols()));
        for (i, columns, values) in self.rows_in(0..self.rows()) {
            let (mut max, mut sum) = (T::Real::ZERO, T::Real::ZERO);
            for (j, value) in columns.iter().map(|&j| j as usize).zip(values) {
                let size = value.times(scales.rows[i]).times(scales.cols[j]).modulus();
                (max, sum) = (max.larger(size), sum + size);
                (cols.max[j], cols.sum[j]) = (cols.max[j].larger(size), cols.sum[j] + size);
            }
            (rows.max[i], rows.sum[i]) = (max, sum);
        }
        Sizes { rows, cols }
    }
}

/// Fills as many runs of `N` entries of `y` as fit from `first` on, and returns how many entries that is.
#[inline(always)]
fn sum_in_registers<T: Scalar, const N: usize>(
    y: &mut [T],
    first: usize,
    x: MatRef<'_, T>,
    columns: &[u32],
    values: &[T],
) -> usize {
    let runs = y[first..].as_chunks_mut::<N>().0;
    for (run, y) in runs.iter_mut().enumerate() {
        let mut sums = [T::ZERO; N];
        for (&j, &value) in columns.iter().zip(values) {
            vector::add_scaled(&mut sums, value, &x.row(j as usize)[first + run * N..][..N]);
        }
        *y = sums;
    }
    runs.len() * N
}
