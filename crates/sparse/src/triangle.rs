//! A sparse triangle as its own factors.

use crate::Csr;
use backsolve_core::{MatMut, Scalar};
use backsolve_dense::{Engine, Factors, LogDeterminant};

/// A triangular matrix with every entry of its diagonal.
pub struct SparseTriangle<T: Scalar> {
    /// The matrix.
    pub entries: Csr<'static, T>,
    /// Whether it is zero above the diagonal, rather than below.
    pub is_lower: bool,
}

impl<T: Scalar> SparseTriangle<T> {
    /// Calls `step(i, pivot, columns, values)` on each row, in the order of substitution or against it.
    fn sweep(&self, reverse: bool, mut step: impl FnMut(usize, T, &[u32], &[T])) {
        let row = |(i, columns, values): (usize, &[u32], &[T])| {
            let last = columns.len() - 1;
            let (pivot, rest) = if self.is_lower { (last, 0..last) } else { (0, 1..last + 1) };
            step(i, values[pivot], &columns[rest.clone()], &values[rest]);
        };
        let rows = self.entries.rows_in(0..self.entries.rows());
        if self.is_lower != reverse { rows.for_each(row) } else { rows.rev().for_each(row) }
    }
}

impl<T: Scalar> Factors<T> for SparseTriangle<T> {
    fn solve(&self, _: Engine<'_>, mut b: MatMut<'_, T>) {
        self.sweep(false, |i, pivot, columns, values| {
            for col in 0..b.cols() {
                let known: T =
                    columns.iter().zip(values).map(|(&j, &value)| value * b[(j as usize, col)]).sum();
                b[(i, col)] = (b[(i, col)] - known).over(pivot);
            }
        });
    }

    fn solve_adjoint(&self, _: Engine<'_>, mut b: MatMut<'_, T>) {
        self.sweep(true, |i, pivot, columns, values| {
            for col in 0..b.cols() {
                let x = b[(i, col)].over(pivot.conjugate());
                b[(i, col)] = x;
                columns
                    .iter()
                    .zip(values)
                    .for_each(|(&j, &value)| b[(j as usize, col)] -= value.conjugate() * x);
            }
        });
    }

    fn determinant(&self) -> LogDeterminant {
        LogDeterminant::of((0..self.entries.rows()).map(|i| self.entries.at(i, i)))
    }
}
