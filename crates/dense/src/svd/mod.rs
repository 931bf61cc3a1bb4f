//! The singular value decomposition, taken only as far as a pseudoinverse needs it.
//!
//! Reflectors give A = UBVᴴ with B bidiagonal. Rotations then split B into blocks whose singular values lie
//! all above a threshold or all below it. No singular vector is formed.

mod bidiagonal;
mod reduce;
mod rotations;
mod split;

use crate::{Engine, Halt};
use backsolve_core::{Mat, MatMut};
use backsolve_kernels::Element;
use reduce::{Reduction, Unitary};
use split::Split;

const THREE_DIGITS: f64 = 1e-3;

/// The pseudoinverse of a square matrix whose small singular values are taken as zero.
pub struct TruncatedSvd<T> {
    u: Unitary<T>,
    split: Split,
    v: Unitary<T>,
    largest: f64,
}

impl<T: Element> TruncatedSvd<T> {
    /// Keeps the singular values above `tolerance`·σ₁. The matrix is column-major and finite, and the cube of
    /// its norm is in range.
    pub fn new(engine: Engine<'_>, a: Mat<T>, tolerance: f64) -> Result<Self, Halt> {
        let Reduction { u, b, v } = reduce::to_bidiagonal(engine, a)?;
        let mut largest = b.singular_value(0, THREE_DIGITS);
        // σ₁'s other digits matter only if a singular value lies that close to the threshold.
        let [low, high] = b.counts_above(
            0..b.order(),
            [1.0 - 2.0 * THREE_DIGITS, 1.0].map(|share| share * tolerance * largest),
        );
        if low != high {
            largest = b.singular_value(0, 0.0);
        }
        let split = Split::new(engine, b, tolerance * largest, f64::EPSILON / 4.0 * largest)?;
        Ok(TruncatedSvd { u, split, v, largest })
    }

    /// How many singular values are kept.
    pub fn rank(&self) -> usize {
        self.split.rank()
    }

    /// σ₁, to three digits.
    pub fn largest(&self) -> f64 {
        self.largest
    }

    /// The smallest singular value that is kept, to three digits.
    pub fn smallest(&self) -> Option<f64> {
        self.split.smallest_kept(THREE_DIGITS)
    }

    /// B ← A⁺B
    pub fn solve(&self, engine: Engine<'_>, mut b: MatMut<'_, T>) {
        self.u.apply_adjoint(engine, b.view_mut());
        self.split.solve(engine, b.view_mut());
        self.v.apply(engine, b);
    }

    /// B ← A⁺ᴴB
    pub fn solve_adjoint(&self, engine: Engine<'_>, mut b: MatMut<'_, T>) {
        self.v.apply_adjoint(engine, b.view_mut());
        self.split.solve_transposed(engine, b.view_mut());
        self.u.apply(engine, b);
    }
}
