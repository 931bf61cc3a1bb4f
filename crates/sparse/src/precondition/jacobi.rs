//! Division by the diagonal.

use crate::Csr;
use backsolve_core::{Buffer, OutOfMemory, Real, Scalar, c64, vector};
use backsolve_iterate::{Abort, Host, Operator, Space};

/// A diagonal entry this small beside its row says nothing of the row's scale.
const NEGLIGIBLE: f64 = 1e-10;

/// A diagonal approximation of A⁻¹.
pub struct Jacobi<T> {
    space: Host<T>,
    pub(super) weights: Buffer<T>,
}

impl<T: Scalar> Jacobi<T> {
    /// The inverse of the diagonal, or with `positive` of its absolute value, as MINRES needs. Unless the matrix may
    /// be `definite`, a row's size stands in for a diagonal entry that is zero or next to it.
    pub fn new(space: Host<T>, a: &Csr<'_, T>, definite: bool, positive: bool) -> Result<Self, OutOfMemory> {
        Self::of_rows(space, a, |diagonal, size| match diagonal.modulus() {
            own if own.as_f64() <= if definite { 0.0 } else { NEGLIGIBLE * size.as_f64() } => {
                T::from_real(size)
            }
            own if positive => T::from_real(own),
            _ => diagonal,
        })
    }

    /// The inverses of `pivot(diagonal entry, sum of the row's absolute values)`, and one where there is none.
    pub(super) fn of_rows(
        space: Host<T>,
        a: &Csr<'_, T>,
        pivot: impl Fn(T, T::Real) -> T + Sync,
    ) -> Result<Self, OutOfMemory> {
        let mut weights = space.vector()?;
        space.sweep([&mut weights], |rows, [weights]| {
            for ((i, columns, values), weight) in a.rows_in(rows).zip(weights) {
                let (diagonal, size) = diagonal_and_size(i, columns, values);
                *weight =
                    Some(pivot(diagonal, size).inverse()).filter(|weight| weight.finite()).unwrap_or(T::ONE);
            }
            c64::ZERO
        });
        Ok(Jacobi { space, weights })
    }

    #[inline(always)]
    fn scale(&self, y: &mut [T], x: &[T], with_dot: bool) -> c64 {
        self.space.sweep(
            [y],
            #[inline(always)]
            |rows, [y]| {
                let x = &x[rows.clone()];
                y.iter_mut().zip(x).zip(&self.weights[rows]).for_each(|((y, &x), &weight)| *y = weight * x);
                if with_dot { vector::wide_dot(x, y) } else { c64::ZERO }
            },
        )
    }
}

/// Row i's diagonal entry, and the sum of its absolute values.
#[inline]
pub(super) fn diagonal_and_size<T: Scalar>(i: usize, columns: &[u32], values: &[T]) -> (T, T::Real) {
    columns.iter().zip(values).fold((T::ZERO, T::Real::ZERO), |(diagonal, size), (&j, &value)| {
        (if j as usize == i { value } else { diagonal }, size + value.modulus())
    })
}

impl<T: Scalar> Operator<Host<T>> for Jacobi<T> {
    fn apply(&self, y: &mut Buffer<T>, x: &Buffer<T>) -> Result<(), Abort> {
        self.scale(y, x, false);
        Ok(())
    }

    fn apply_and_dot(&self, _: &Host<T>, y: &mut Buffer<T>, x: &Buffer<T>) -> Result<c64, Abort> {
        Ok(self.space.peers().sum(self.scale(y, x, true)))
    }

    fn is_exact(&self) -> bool {
        true
    }
}
