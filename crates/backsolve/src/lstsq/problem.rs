//! The caller's dense A, brought into a safe range by one power of two. Scaling rows or columns apart would change
//! which X is the answer.

use super::check::Residuals;
use crate::input::{copy_of, require_finite};
use crate::{Element, Error, Layout, Mat, MatRef, Scalar};
use backsolve_core::{MatMut, Real, vector};
use backsolve_dense::{Engine, Scales, Sizes, subtract_product, subtract_product_exactly, survey};

/// Â = 2^−`exponent`·A
pub(super) struct Problem<'a, T: Scalar> {
    given: MatRef<'a, T>,
    scaled: Option<Mat<T>>,
    exponent: i32,
    sizes: Sizes<T::Real>,
}

impl<'a, T: Element> Problem<'a, T> {
    /// Also returns the column-major copy to be factored: of Â, or of Âᴴ if that is taller.
    pub fn load<W: Element>(engine: Engine<'_>, a: MatRef<'a, T>) -> Result<(Self, Mat<W>), Error> {
        let (longer, shorter) = (a.rows().max(a.cols()), a.rows().min(a.cols()));
        let mut copy = Mat::padded(longer, shorter, Layout::ColMajor)?;
        let sizes = copy_upright(engine, a, copy.view_mut());
        let mut problem = Problem { given: a, scaled: None, exponent: 0, sizes };
        if !problem.is_in_range() {
            require_finite("A", a)?;
            let mut largest = T::Real::ZERO;
            a.for_each(|_, _, entry| largest = largest.larger(entry.larger_part()));
            let (exponent, mut scaled) = (exponent_or_zero(largest), copy_of(engine, a, Layout::of(a))?);
            scaled.view_mut().update(|_, _, entry| entry.times_power_of_two(-exponent));
            let sizes = copy_upright(engine, scaled.view(), copy.view_mut());
            problem = Problem { given: a, scaled: Some(scaled), exponent, sizes };
        }
        if T::COMPLEX && problem.is_wide() {
            copy.view_mut().update(|_, _, entry: W| entry.conjugate());
        }
        Ok((problem, copy))
    }

    /// Â
    fn matrix(&self) -> MatRef<'_, T> {
        self.scaled.as_ref().map_or(self.given, Mat::view)
    }

    pub fn is_wide(&self) -> bool {
        self.given.rows() < self.given.cols()
    }

    fn is_in_range(&self) -> bool {
        let lines = if self.is_wide() { &self.sizes.rows } else { &self.sizes.cols };
        let largest = lines.max.iter().copied().fold(T::Real::ZERO, Real::larger);
        lines.sum.iter().all(|sum| sum.finite())
            && largest > T::Real::ZERO
            && largest.exponent().abs() <= T::Real::MAX_EXPONENT / 4
    }
}

impl<T: Element> Residuals<T> for Problem<'_, T> {
    fn exponent(&self) -> i32 {
        self.exponent
    }

    fn subtract(
        &self,
        engine: Engine<'_>,
        x: &Mat<T>,
        r: &mut Mat<T>,
        gradient: &mut Mat<T>,
    ) -> Result<(), Error> {
        subtract_product(engine, r.view_mut(), self.matrix(), x.view());
        subtract_product(engine, gradient.view_mut(), self.matrix().adjoint(), r.view());
        Ok(())
    }

    fn subtract_exactly(&self, engine: Engine<'_>, x: &[T], r: &mut [T], gradient: &mut [T]) {
        subtract_exactly(engine, r, (self.matrix(), &self.sizes.rows.sum[..]), x);
        subtract_exactly(engine, gradient, (self.matrix().adjoint(), &self.sizes.cols.sum[..]), r);
    }
}

/// y −= Av, rounded once. `row_sums` are those of |A|.
fn subtract_exactly<T: Element>(
    engine: Engine<'_>,
    y: &mut [T],
    (a, row_sums): (MatRef<'_, T>, &[T::Real]),
    v: &[T],
) {
    if T::ROUNDOFF < T::Other::ROUNDOFF {
        let bounded = (MatRef::column(v), &[vector::norm_max(v)][..]);
        return subtract_product_exactly(engine, MatMut::column(y), (a, row_sums), bounded);
    }
    // Over a million terms, compensated sums in single precision lose the digits that they gained.
    let mut sums: Vec<T::Other> = y.iter().map(|entry| entry.cast()).collect();
    a.for_each(|i, j, entry| sums[i] -= entry.cast::<T::Other>() * v[j].cast::<T::Other>());
    y.iter_mut().zip(sums).for_each(|(entry, sum)| *entry = sum.cast());
}

/// Measures `a`, and copies it or its transpose.
fn copy_upright<T: Element, W: Element>(
    engine: Engine<'_>,
    a: MatRef<'_, T>,
    copy: MatMut<'_, W>,
) -> Sizes<T::Real> {
    let ones = vec![T::Real::ONE; copy.rows()];
    let scales = Scales { rows: &ones[..a.rows()], cols: &ones[..a.cols()] };
    survey(engine, a, scales, Some(if copy.shape() == a.shape() { copy } else { copy.t() }))
}

pub(super) fn exponent_or_zero<R: Real>(size: R) -> i32 {
    if size == R::ZERO { 0 } else { size.exponent() }
}
