//! What every factorization of a square matrix can do.

use crate::{Element, Engine};
use backsolve_core::{Buffer, LogDeterminant, MatMut, Real, Scalar, vector};

/// Factors of a square matrix A.
pub trait Factors<T>: Send + Sync {
    /// B ← A⁻¹B
    fn solve(&self, engine: Engine<'_>, b: MatMut<'_, T>);
    /// B ← A⁻ᴴB
    fn solve_adjoint(&self, engine: Engine<'_>, b: MatMut<'_, T>);
    /// The determinant of A.
    fn determinant(&self) -> LogDeterminant;
    /// For factors on a device: why a solve failed, and gave NaN, if one has since the last call.
    fn take_failure(&self) -> Option<String> {
        None
    }
}

/// Calls `solve` on B in the other precision. Each column is scaled to size one first, so that narrowing neither
/// overflows nor underflows.
pub fn in_other_precision<T: Element>(mut b: MatMut<'_, T>, solve: impl FnOnce(MatMut<'_, T::Other>)) {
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
        other.col_mut(col).iter_mut().zip(line.iter()).for_each(|(to, from)| *to = from.times(down).cast());
        sizes.push(T::Real::power_of_two(exponent));
    }
    solve(other.view_mut());
    b.update(|i, col, _| other[(i, col)].cast::<T>().times(sizes[col]));
}
