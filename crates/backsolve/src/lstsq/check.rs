//! The check on a least-squares answer: r = b − Ax must be orthogonal to the columns of the caller's A.
//!
//! The exact answer for data within ε of A and b has ‖Aᴴr‖ ≤ ε‖A‖(‖A‖‖x‖ + ‖b‖), up to a factor of two. The
//! singular values that were taken as zero leave their part of b in r, which adds the largest of them times ‖r‖.

use super::problem::Problem;
use crate::{Element, Error, Layout, Mat, MatRef, Scalar};
use backsolve_core::{MatMut, Real, vector};
use backsolve_dense::{Engine, subtract_product, subtract_product_exactly};
use backsolve_iterate::backward_error_limit;

pub(super) struct Check<'a, T: Scalar> {
    pub problem: &'a Problem<'a, T>,
    /// ‖Â‖₂. An estimate from below only makes the check stricter.
    pub norm: f64,
    /// A bound on the singular values that were taken as zero.
    pub dropped: f64,
}

impl<T: Element> Check<'_, T> {
    pub fn limit(&self) -> f64 {
        let (rows, cols) = self.problem.matrix().shape();
        backward_error_limit::<T>(rows.max(cols))
    }

    pub fn accepts(&self, error: f64) -> bool {
        error <= self.limit()
    }

    /// The error of each column, from plain products.
    pub fn errors(&self, engine: Engine<'_>, x: &Mat<T>, b: &Mat<T>) -> Result<Vec<f64>, Error> {
        let a = self.problem.matrix();
        let mut r = Mat::padded(b.rows(), b.cols(), Layout::ColMajor)?;
        engine.copy(r.view_mut(), b.view());
        let mut gradient = Mat::zeros(x.rows(), x.cols())?;
        subtract_product(engine, r.view_mut(), a, x.view());
        subtract_product(engine, gradient.view_mut(), a.adjoint(), r.view());
        Ok((0..x.cols()).map(|j| self.error(gradient.col(j), r.col(j), x.col(j), b.col(j))).collect())
    }

    /// The error of one column, and its −Aᴴr, from sums that do not round.
    pub fn exact_error(&self, engine: Engine<'_>, x: &[T], b: &[T]) -> Result<(f64, Mat<T>), Error> {
        let (a, sizes) = (self.problem.matrix(), &self.problem.sizes);
        let (mut r, mut gradient) = (b.to_vec(), Mat::zeros(x.len(), 1)?);
        subtract_exactly(engine, &mut r, (a, &sizes.rows.sum[..]), x);
        subtract_exactly(engine, gradient.col_mut(0), (a.adjoint(), &sizes.cols.sum[..]), &r);
        Ok((self.error(gradient.col(0), &r, x, b), gradient))
    }

    /// The least ε that explains the gradient. It is NaN unless everything is finite.
    fn error(&self, gradient: &[T], r: &[T], x: &[T], b: &[T]) -> f64 {
        let [gradient, r, x, b] = [gradient, r, x, b].map(|v| vector::norm_2(v).as_f64());
        let (excess, scale) = (gradient - self.dropped * r, self.norm * (self.norm * x + b));
        match excess {
            _ if !(excess.is_finite() && scale.is_finite()) => f64::NAN,
            ..=0.0 => 0.0,
            _ => excess / scale,
        }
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
