//! A product as Krylov methods and preconditioners see it, on one machine or on many.

use backsolve_core::{Buffer, Scalar, c64, vector};
use backsolve_dense::{Engine, Isa};
use backsolve_iterate::{Abort, Host, Operator};
use std::ops::Range;

/// Works on some rows of y as soon as they are known, and gives a term of a sum.
pub type Finish<'a, T> = &'a (dyn Fn(Range<usize>, &mut [T]) -> c64 + Sync);

/// A way to multiply.
pub trait Multiply<T> {
    /// y ← Ax, for a finite x. Calls `finish` once on each row of y, and returns the sum of its results.
    fn multiply(&self, y: &mut [T], x: &[T], finish: Finish<'_, T>) -> Result<c64, Abort>;
    /// A word for the storage of most entries: `diagonals`, `tiles` or `triangle`.
    fn storage(&self) -> &'static str;
}

/// Any way to multiply, as an operator.
pub struct AnyProduct<T> {
    isa: Isa,
    way: Box<dyn Multiply<T>>,
}

impl<T: Scalar> AnyProduct<T> {
    /// Takes over `way`.
    pub fn new(engine: Engine<'_>, way: impl Multiply<T> + 'static) -> Self {
        AnyProduct { isa: engine.isa, way: Box::new(way) }
    }

    /// See [`Multiply::storage`].
    pub fn storage(&self) -> &'static str {
        self.way.storage()
    }

    /// As [`Multiply::multiply`], with a `finish` that should be `#[inline(always)]`. The sum is this rank's alone.
    #[inline]
    pub fn multiply_then(
        &self,
        y: &mut [T],
        x: &[T],
        finish: impl Fn(Range<usize>, &mut [T]) -> c64 + Sync,
    ) -> Result<c64, Abort> {
        self.way.multiply(y, x, &vectorized(self.isa, finish))
    }

    /// y ← Ax. Returns this rank's part of xᴴy.
    pub(crate) fn multiply_and_dot(&self, y: &mut [T], x: &[T]) -> Result<c64, Abort> {
        self.multiply_then(
            y,
            x,
            #[inline(always)]
            |rows, y| vector::wide_dot(&x[rows], y),
        )
    }
}

#[inline]
pub(super) fn vectorized<T>(
    isa: Isa,
    finish: impl Fn(Range<usize>, &mut [T]) -> c64 + Sync,
) -> impl Fn(Range<usize>, &mut [T]) -> c64 + Sync {
    move |rows, y| {
        isa.vectorize(
            #[inline(always)]
            || finish(rows, y),
        )
    }
}

impl<T: Scalar> Operator<Host<T>> for AnyProduct<T> {
    fn apply(&self, y: &mut Buffer<T>, x: &Buffer<T>) -> Result<(), Abort> {
        self.way.multiply(y, x, &|_, _| c64::ZERO).map(drop)
    }

    fn apply_and_dot(&self, space: &Host<T>, y: &mut Buffer<T>, x: &Buffer<T>) -> Result<c64, Abort> {
        Ok(space.peers().sum(self.multiply_and_dot(y, x)?))
    }
}
