//! The check on a least-squares answer: r = b − Ax must be orthogonal to the columns of the caller's A.
//!
//! The exact answer for data within ε of A and b has ‖Aᴴr‖ ≤ ε‖A‖(‖A‖‖x‖ + ‖b‖), up to a factor of two. The
//! singular values that were taken as zero leave their part of b in r, which adds the largest of them times ‖r‖.

use crate::{Element, Error, Layout, Mat};
use backsolve_core::{Real, vector};
use backsolve_dense::Engine;

/// Â = 2^−`exponent`·A, in any storage. Its methods turn b into r = b − Âx, and a zero gradient into −Âᴴr.
pub(super) trait Residuals<T: Element>: Sync {
    fn exponent(&self) -> i32;
    /// From plain products.
    fn subtract(
        &self,
        engine: Engine<'_>,
        x: &Mat<T>,
        r: &mut Mat<T>,
        gradient: &mut Mat<T>,
    ) -> Result<(), Error>;
    /// From sums that do not round.
    fn subtract_exactly(&self, engine: Engine<'_>, x: &[T], r: &mut [T], gradient: &mut [T]);
}

/// How far one column is from the answer.
pub(super) struct Residual<T> {
    pub r: Vec<T>,
    /// −Âᴴr
    pub gradient: Vec<T>,
    pub error: f64,
}

#[derive(Clone, Copy)]
pub(super) struct Check<'a, T: Element> {
    pub problem: &'a dyn Residuals<T>,
    /// ‖Â‖₂. An estimate from below only makes the check stricter.
    pub norm: f64,
    /// A bound on the singular values that were taken as zero.
    pub dropped: f64,
    /// The largest error that is accepted.
    pub limit: f64,
}

impl<T: Element> Check<'_, T> {
    pub fn accepts(&self, error: f64) -> bool {
        error <= self.limit
    }

    /// The error of each column, from plain products.
    pub fn errors(&self, engine: Engine<'_>, x: &Mat<T>, b: &Mat<T>) -> Result<Vec<f64>, Error> {
        let mut r = Mat::padded(b.rows(), b.cols(), Layout::ColMajor)?;
        engine.copy(r.view_mut(), b.view());
        let mut gradient = Mat::zeros(x.rows(), x.cols())?;
        self.problem.subtract(engine, x, &mut r, &mut gradient)?;
        Ok((0..x.cols()).map(|j| self.error(gradient.col(j), r.col(j), x.col(j), b.col(j))).collect())
    }

    /// The residual of one column, from sums that do not round.
    pub fn exact_residual(&self, engine: Engine<'_>, x: &[T], b: &[T]) -> Residual<T> {
        let (mut r, mut gradient) = (b.to_vec(), vec![T::ZERO; x.len()]);
        self.problem.subtract_exactly(engine, x, &mut r, &mut gradient);
        Residual { error: self.error(&gradient, &r, x, b), r, gradient }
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
