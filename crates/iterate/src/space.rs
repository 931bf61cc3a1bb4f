//! What a Krylov method needs from vectors and operators. Its scalars are `c64`, whatever the vectors hold.

use backsolve_core::{OutOfMemory, c64};

/// Why work could not go on, through no fault of the matrix.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Abort {
    /// A callback asked for it.
    Interrupted,
    /// There was no room for a vector.
    OutOfMemory(OutOfMemory),
}

impl From<OutOfMemory> for Abort {
    fn from(error: OutOfMemory) -> Self {
        Abort::OutOfMemory(error)
    }
}

/// Vectors of one length. Each method is one pass over memory, and at most one reduction.
pub trait Space {
    /// A vector.
    type Vector;
    /// The unit roundoff of its entries.
    const ROUNDOFF: f64;

    /// A vector of arbitrary values.
    fn vector(&self) -> Result<Self::Vector, OutOfMemory>;
    /// y ← `keep`·y + Σ wᵢxᵢ. If `keep` is zero, y is not read.
    fn combine(&self, y: &mut Self::Vector, keep: c64, terms: &[(c64, &Self::Vector)]);
    /// xᵢᴴy for each xᵢ.
    fn dots(&self, xs: &[&Self::Vector], y: &Self::Vector) -> Vec<c64>;
    /// ‖x‖₂
    fn norm(&self, x: &Self::Vector) -> f64;
    /// x += αp and r −= αq. Returns the new ‖r‖₂.
    fn advance(
        &self,
        alpha: c64,
        xp: (&mut Self::Vector, &Self::Vector),
        rq: (&mut Self::Vector, &Self::Vector),
    ) -> f64;

    /// xᴴy
    fn dot(&self, x: &Self::Vector, y: &Self::Vector) -> c64 {
        self.dots(&[x], y)[0]
    }

    /// y ← x
    fn copy(&self, y: &mut Self::Vector, x: &Self::Vector) {
        self.combine(y, c64::ZERO, &[(c64::ONE, x)]);
    }

    /// The vector Σ wᵢxᵢ.
    fn sum_of(&self, terms: &[(c64, &Self::Vector)]) -> Result<Self::Vector, OutOfMemory> {
        let mut sum = self.vector()?;
        self.combine(&mut sum, c64::ZERO, terms);
        Ok(sum)
    }
}

/// A matrix or a preconditioner.
pub trait Operator<S: Space> {
    /// y ← Ax
    fn apply(&self, y: &mut S::Vector, x: &S::Vector) -> Result<(), Abort>;

    /// y ← Ax. Returns xᴴy.
    fn apply_and_dot(&self, space: &S, y: &mut S::Vector, x: &S::Vector) -> Result<c64, Abort> {
        self.apply(y, x)?;
        Ok(space.dot(x, y))
    }

    /// Whether it is one fixed linear map, to working precision.
    fn is_exact(&self) -> bool {
        false
    }
}
