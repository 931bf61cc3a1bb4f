//! What each method gives: a way to apply A⁺, and what it found out about the singular values.

use super::check::Residual;
use crate::{Error, MatRef, Method, Scalar, Stop};
use backsolve_core::MatMut;
use backsolve_dense::Engine;

/// A⁺. All matrices have contiguous columns.
pub(super) trait Inverse<T>: Sync {
    /// X ← A⁺B
    fn solve(&self, engine: Engine<'_>, b: MatRef<'_, T>, x: MatMut<'_, T>) -> Result<Effort, Error>;
    /// step ← (AᴴA)⁺·gradient, which is A⁺A⁺ᴴ·gradient.
    fn solve_normal(
        &self,
        engine: Engine<'_>,
        residual: &Residual<T>,
        step: &mut [T],
    ) -> Result<Effort, Error>;
}

/// What it took to apply A⁺.
#[derive(Clone, Copy)]
pub(super) struct Effort {
    pub iterations: usize,
    /// Why an iteration fell short, if it did.
    pub stop: Option<Stop>,
}

impl Effort {
    pub const NONE: Effort = Effort { iterations: 0, stop: None };
    pub const ONE_STEP: Effort = Effort { iterations: 1, stop: None };
}

/// What factors show of the singular values.
#[derive(Clone, Copy)]
pub(super) struct Spectrum {
    pub method: Method,
    pub rank: usize,
    /// ‖A‖₂ to three digits, or an estimate from below.
    pub norm: f64,
    /// A bound on the singular values that were taken as zero.
    pub dropped: f64,
    /// The smallest singular value that is kept, over the largest.
    pub rcond: Option<f64>,
}

impl Spectrum {
    pub fn of_full_rank(rank: usize, (norm, inverse_norm): (f64, f64)) -> Self {
        let rcond = Some((norm * inverse_norm).recip().min(1.0));
        Spectrum { method: Method::Qr, rank, norm, dropped: 0.0, rcond }
    }
}

/// Copies as many entries as both have.
pub(super) fn convert<T: Scalar, U: Scalar>(from: &[T], to: &mut [U]) {
    to.iter_mut().zip(from).for_each(|(to, from)| *to = from.cast());
}

pub(super) fn converted<T: Scalar, U: Scalar>(from: &[T]) -> Vec<U> {
    from.iter().map(|entry| entry.cast()).collect()
}
