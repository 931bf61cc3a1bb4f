//! Factors of a related matrix, made to look like factors of Â.

use crate::{Element, Scalar};
use backsolve_core::{Buffer, MatMut, Real, vector};
use backsolve_dense::{Engine, Factors, LogDeterminant};

/// Factors in the other precision.
pub(crate) struct Converted<T: Element>(pub Box<dyn Factors<T::Other>>);

impl<T: Element> Converted<T> {
    /// Each column is scaled to size one first, so that narrowing neither overflows nor underflows.
    fn through(&self, mut b: MatMut<'_, T>, solve: impl Fn(MatMut<'_, T::Other>)) {
        let (rows, cols) = b.shape();
        let stride = rows.next_multiple_of(16);
        let (mut line, mut buffer) = (Buffer::scratch(rows), Buffer::scratch(stride * cols));
        let mut other = MatMut::from_rows(&mut buffer, cols, rows, stride).t();
        let mut sizes = Vec::with_capacity(cols);
        for col in 0..cols {
            line.iter_mut().enumerate().for_each(|(i, entry)| *entry = b[(i, col)]);
            let size = vector::norm_max(&line).larger(T::Real::ZERO);
            let limit = T::Real::MAX_EXPONENT - 1;
            let exponent = if size > T::Real::ZERO { size.exponent().clamp(-limit, limit) } else { 0 };
            let down = T::Real::power_of_two(-exponent);
            other
                .col_mut(col)
                .iter_mut()
                .zip(line.iter())
                .for_each(|(to, from)| *to = from.times(down).cast());
            sizes.push(T::Real::power_of_two(exponent));
        }
        solve(other.view_mut());
        b.update(|i, col, _| other[(i, col)].cast::<T>().times(sizes[col]));
    }
}

impl<T: Element> Factors<T> for Converted<T> {
    fn solve(&self, engine: Engine<'_>, b: MatMut<'_, T>) {
        self.through(b, |b| self.0.solve(engine, b));
    }

    fn solve_adjoint(&self, engine: Engine<'_>, b: MatMut<'_, T>) {
        self.through(b, |b| self.0.solve_adjoint(engine, b));
    }

    fn determinant(&self) -> LogDeterminant {
        self.0.determinant()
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
}
