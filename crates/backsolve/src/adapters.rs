//! Factors of a related matrix, made to look like factors of Â.

use crate::{Element, Scalar};
use backsolve_core::{MatMut, Real};
use backsolve_dense::{Engine, Factors, LogDeterminant, in_other_precision};

/// Factors in the other precision.
pub(crate) struct Converted<T: Element>(pub Box<dyn Factors<T::Other>>);

impl<T: Element> Factors<T> for Converted<T> {
    fn solve(&self, engine: Engine<'_>, b: MatMut<'_, T>) {
        in_other_precision(b, |b| self.0.solve(engine, b));
    }

    fn solve_adjoint(&self, engine: Engine<'_>, b: MatMut<'_, T>) {
        in_other_precision(b, |b| self.0.solve_adjoint(engine, b));
    }

    fn determinant(&self) -> LogDeterminant {
        self.0.determinant()
    }

    fn take_failure(&self) -> Option<String> {
        self.0.take_failure()
    }
}

/// Factors of S, where Â⁻¹ = diag(after) S⁻¹ diag(before). A Hermitian method needs the same scaling on
/// both sides, which Â does not have.
pub(crate) struct Rescaled<T: Scalar> {
    factors: Box<dyn Factors<T>>,
    before: Vec<T::Real>,
    after: Vec<T::Real>,
}

impl<T: Element> Rescaled<T> {
    /// For S = DAD and Â = RAC, each diagonal matrix given by its exponents.
    pub fn new(factors: Box<dyn Factors<T>>, d: &[i32], r: &[i32], c: &[i32]) -> Self {
        let d_over = |side: &[i32]| {
            d.iter().zip(side).map(|(d, side)| T::Real::ONE.times_power_of_two(d - side)).collect()
        };
        Rescaled { factors, before: d_over(r), after: d_over(c) }
    }
}

impl<T: Element> Factors<T> for Rescaled<T> {
    fn solve(&self, engine: Engine<'_>, mut b: MatMut<'_, T>) {
        b.update(|i, _, entry| entry.times(self.before[i]));
        self.factors.solve(engine, b.view_mut());
        b.update(|i, _, entry| entry.times(self.after[i]));
    }

    fn solve_adjoint(&self, engine: Engine<'_>, mut b: MatMut<'_, T>) {
        b.update(|i, _, entry| entry.times(self.after[i]));
        self.factors.solve_adjoint(engine, b.view_mut());
        b.update(|i, _, entry| entry.times(self.before[i]));
    }

    fn determinant(&self) -> LogDeterminant {
        let exponents = self.before.iter().chain(&self.after).map(|factor| i64::from(factor.exponent()));
        self.factors.determinant().times_power_of_two(-exponents.sum::<i64>())
    }

    fn take_failure(&self) -> Option<String> {
        self.factors.take_failure()
    }
}
