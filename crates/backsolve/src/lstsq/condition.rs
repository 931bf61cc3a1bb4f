//! Shows that a triangle has full rank, at far less cost than its singular values.

use crate::{Element, MatRef, Random, Scalar};
use backsolve_core::{MatMut, Real, vector};
use backsolve_dense::{Diagonal, Engine, solve_lower, solve_upper, subtract_product};

/// The random start has less than this along a given direction once in some 10⁹ matrices.
const LEAST_COMPONENT: f64 = 3e-10;
/// Room for rounding, which near the threshold is a good part of the smallest singular value.
const MARGIN: f64 = 1.5;
/// Enough for the lower bounds to serve as estimates.
const FEWEST_STEPS: usize = 4;
const SEED: u64 = 0x5eed;

/// Power iteration with M and Mᴴ in turn, which closes in on ‖M‖₂ from both sides.
struct Bracket<T> {
    v: Vec<T>,
    steps: usize,
    /// The logarithm of the length that v would have if it were never normalised.
    log_length: f64,
    lower: f64,
}

impl<T: Scalar> Bracket<T> {
    fn new(n: usize) -> Self {
        let mut random = Random::new(SEED);
        let v = (0..n).map(|_| random.uniform()).collect();
        let mut bracket = Bracket { v, steps: 0, log_length: 0.0, lower: 0.0 };
        bracket.normalise();
        bracket
    }

    fn normalise(&mut self) -> f64 {
        let length = vector::norm_2(&self.v);
        vector::scale(&mut self.v, T::Real::ONE / length);
        self.log_length += length.as_f64().ln();
        length.as_f64()
    }

    fn step(&mut self, apply: impl FnOnce(&mut Vec<T>)) {
        apply(&mut self.v);
        self.lower = self.normalise();
        self.steps += 1;
    }

    /// Each step multiplies the component along the first singular vector by exactly ‖M‖₂.
    fn upper(&self) -> f64 {
        ((self.log_length - LEAST_COMPONENT.ln()) / self.steps as f64).exp()
    }
}

/// Estimates of ‖R‖₂ and ‖R⁻¹‖₂ from below, if every singular value is clearly above `tolerance`·σ₁.
/// `r` is upper triangular, with its zeros.
pub(super) fn norms_if_full_rank<T: Element>(
    engine: Engine<'_>,
    r: MatRef<'_, T>,
    tolerance: f64,
) -> Option<(f64, f64)> {
    let n = r.rows();
    let is_below_limit = |condition: f64| MARGIN * tolerance * condition < 1.0;
    let (mut forward, mut inverse, mut product) = (Bracket::new(n), Bracket::new(n), vec![T::ZERO; n]);
    // The singular values cost about as much as n/4 steps.
    for step in 1..=(n / 8).clamp(16, 128) {
        let is_adjoint = step.is_multiple_of(2);
        forward.step(|v| {
            product.fill(T::ZERO);
            let matrix = if is_adjoint { r.adjoint() } else { r };
            subtract_product(engine, MatMut::column(&mut product), matrix, MatRef::column(v));
            std::mem::swap(v, &mut product);
        });
        inverse.step(|v| match is_adjoint {
            true => solve_lower(engine, r.adjoint(), Diagonal::Stored, MatMut::column(v)),
            false => solve_upper(engine, r, Diagonal::Stored, MatMut::column(v)),
        });
        if !is_below_limit(forward.lower * inverse.lower) {
            return None;
        }
        if step >= FEWEST_STEPS && is_below_limit(forward.upper() * inverse.upper()) {
            return Some((forward.lower, inverse.lower));
        }
    }
    None
}
