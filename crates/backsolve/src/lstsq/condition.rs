//! Shows that a factored matrix has full rank, at far less cost than its singular values.

use crate::{Element, Error, MatRef, Random, Scalar};
use backsolve_core::{MatMut, Real, vector};
use backsolve_dense::{Diagonal, Engine, solve_lower, solve_upper, subtract_product};

/// The random start has less than this along a given direction once in some 10⁹ matrices.
pub(super) const LEAST_COMPONENT: f64 = 3e-10;
/// Room for rounding, which near the threshold is a good part of the smallest singular value.
const MARGIN: f64 = 1.5;
/// Enough for the lower bounds to serve as estimates.
const FEWEST_STEPS: usize = 4;
const SEED: u64 = 0x5eed;

/// v ← Mv, or with `true` v ← Mᴴv.
pub(super) type Apply<'a, T> = &'a mut dyn FnMut(&mut Vec<T>, bool) -> Result<(), Error>;

/// The start of every estimate.
pub(super) fn random_start<T: Scalar>(n: usize) -> Vec<T> {
    let mut random = Random::new(SEED);
    (0..n).map(|_| random.uniform()).collect()
}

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
        let mut bracket = Bracket { v: random_start(n), steps: 0, log_length: 0.0, lower: 0.0 };
        bracket.normalise();
        bracket
    }

    fn normalise(&mut self) -> f64 {
        let length = vector::norm_2(&self.v);
        vector::scale(&mut self.v, T::Real::ONE / length);
        self.log_length += length.as_f64().ln();
        length.as_f64()
    }

    fn step(&mut self, apply: Apply<'_, T>) -> Result<(), Error> {
        apply(&mut self.v, self.steps % 2 == 1)?;
        self.lower = self.normalise();
        self.steps += 1;
        Ok(())
    }

    /// Each step multiplies the component along the first singular vector by exactly ‖M‖₂.
    fn upper(&self) -> f64 {
        ((self.log_length - LEAST_COMPONENT.ln()) / self.steps as f64).exp()
    }
}

/// An estimate from below of ‖M‖₂, for an M with `n` columns.
pub(super) fn norm<T: Scalar>(n: usize, steps: usize, apply: Apply<'_, T>) -> Result<f64, Error> {
    let mut bracket = Bracket::new(n);
    (0..steps).try_for_each(|_| bracket.step(apply))?;
    Ok(bracket.lower)
}

/// Estimates of ‖M‖₂ and ‖M⁺‖₂ from below, if all `n` singular values are clearly above `tolerance`·σ₁.
/// The two maps need only have those norms.
pub(super) fn norms_if_full_rank<T: Scalar>(
    n: usize,
    tolerance: f64,
    multiply: Apply<'_, T>,
    solve: Apply<'_, T>,
) -> Result<Option<(f64, f64)>, Error> {
    let is_below_limit = |condition: f64| MARGIN * tolerance * condition < 1.0;
    let (mut forward, mut inverse) = (Bracket::new(n), Bracket::new(n));
    // The singular values of a dense triangle cost about as much as n/4 steps.
    for step in 1..=(n / 8).clamp(16, 128) {
        forward.step(multiply)?;
        inverse.step(solve)?;
        if !is_below_limit(forward.lower * inverse.lower) {
            break;
        }
        if step >= FEWEST_STEPS && is_below_limit(forward.upper() * inverse.upper()) {
            return Ok(Some((forward.lower, inverse.lower)));
        }
    }
    Ok(None)
}

/// [`norms_if_full_rank`] for an upper triangle, with its zeros.
pub(super) fn norms_of_triangle<T: Element>(
    engine: Engine<'_>,
    r: MatRef<'_, T>,
    tolerance: f64,
) -> Result<Option<(f64, f64)>, Error> {
    let mut product = vec![T::ZERO; r.rows()];
    let mut multiply = |v: &mut Vec<T>, is_adjoint| {
        product.fill(T::ZERO);
        let matrix = if is_adjoint { r.adjoint() } else { r };
        subtract_product(engine, MatMut::column(&mut product), matrix, MatRef::column(v));
        std::mem::swap(v, &mut product);
        Ok(())
    };
    norms_if_full_rank(r.rows(), tolerance, &mut multiply, &mut |v, is_adjoint| {
        match is_adjoint {
            true => solve_lower(engine, r.adjoint(), Diagonal::Stored, MatMut::column(v)),
            false => solve_upper(engine, r, Diagonal::Stored, MatMut::column(v)),
        }
        Ok(())
    })
}
