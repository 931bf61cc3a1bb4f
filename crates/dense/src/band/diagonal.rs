//! The narrowest band.

use crate::{Engine, Factors, LogDeterminant};
use backsolve_core::MatMut;
use backsolve_kernels::Element;

/// A diagonal matrix, which is its own factor.
pub struct DiagonalMatrix<T>(pub Vec<T>);

impl<T: Element> Factors<T> for DiagonalMatrix<T> {
    fn solve(&self, _: Engine<'_>, mut b: MatMut<'_, T>) {
        b.update(|i, _, entry| entry.over(self.0[i]));
    }

    fn solve_adjoint(&self, _: Engine<'_>, mut b: MatMut<'_, T>) {
        b.update(|i, _, entry| entry.over(self.0[i].conjugate()));
    }

    fn determinant(&self) -> LogDeterminant {
        LogDeterminant::of(self.0.iter().copied())
    }
}
