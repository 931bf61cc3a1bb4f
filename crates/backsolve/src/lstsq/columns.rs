//! From the columns of B to checked columns of X. Each is scaled by its own power of two.

use super::check::Check;
use super::inverse::{Effort, Inverse};
use super::problem::exponent_or_zero;
use crate::certify::Quality;
use crate::input::require_finite;
use crate::{Element, Error, Layout, Mat, MatRef, Scalar, Stop};
use backsolve_core::{MatMut, Real, vector};
use backsolve_dense::{Engine, THIN};

const MOST_CORRECTIONS: usize = 4;
/// The columns that are taken together: few enough to stay in the cache, if products are still efficient then.
const CHUNK_BYTES: usize = 256 << 10;
const NARROWEST_CHUNK: usize = 192;

/// The worst that any column met. X passed the check unless there is a `stop`.
#[derive(Clone, Copy, Default)]
pub(super) struct Outcome {
    pub quality: Quality,
    pub stop: Option<Stop>,
}

impl Outcome {
    pub fn worst(self, other: Self) -> Self {
        Outcome { quality: self.quality.worst(other.quality), stop: self.stop.or(other.stop) }
    }
}

pub(super) struct Columns<'a, T: Element> {
    pub check: Check<'a, T>,
    pub inverse: &'a dyn Inverse<T>,
}

impl<T: Element> Columns<'_, T> {
    /// `W` is the type in which the inverse works.
    pub fn solve<W: Element>(
        &self,
        engine: Engine<'_>,
        b: MatRef<'_, T>,
        x: MatMut<'_, T>,
    ) -> Result<Outcome, Error> {
        let (cols, length) = (b.cols(), b.rows().max(x.rows()));
        let work = (b.rows() * x.rows()).saturating_mul(cols).saturating_mul(8);
        // Threads share the columns if there are enough, and otherwise each product.
        let (outer, inner) = match cols > 2 * THIN * engine.team.size() {
            true => (engine.for_work::<W>(work), engine.alone()),
            false => (engine.alone(), engine),
        };
        let width = outer.share(cols, (CHUNK_BYTES / size_of::<W>() / length).max(NARROWEST_CHUNK), THIN);
        let outcomes =
            outer.team.map(b.col_blocks(width).zip(x.col_blocks(width)), |((first, b), (_, x))| {
                engine.report(first as f64 / cols as f64)?;
                self.solve_chunk(inner, b, x)
            });
        let worst = outcomes.into_iter().try_fold(Outcome::default(), |worst, next| Ok(worst.worst(next?)));
        // A chunk counts columns from its own first, so the entry is named again within all of B.
        worst.or_else(|error| match error {
            Error::NotFinite { .. } => require_finite("B", b).and(Err(error)),
            _ => Err(error),
        })
    }

    fn solve_chunk(
        &self,
        engine: Engine<'_>,
        given: MatRef<'_, T>,
        answer: MatMut<'_, T>,
    ) -> Result<Outcome, Error> {
        let cols = given.cols();
        let mut b = Mat::new(given.rows(), cols, Layout::ColMajor)?;
        engine.copy(b.view_mut(), given);
        if !b.as_slice().iter().fold(true, |all, entry| all & entry.finite()) {
            require_finite("B", given)?;
        }
        let exponents: Vec<_> = (0..cols).map(|j| normalise(b.col_mut(j))).collect();
        let mut x = Mat::new(answer.rows(), cols, Layout::ColMajor)?;
        let Effort { iterations, stop } = self.inverse.solve(engine, b.view(), x.view_mut())?;

        let mut worst = Outcome::default();
        for (j, backward_error) in self.check.errors(engine, &x, &b)?.into_iter().enumerate() {
            let (x, b) = (x.col_mut(j), b.col(j));
            let mut outcome = Outcome { quality: Quality { backward_error, iterations }, stop };
            if stop.is_none() && !self.check.accepts(backward_error) {
                outcome = self.refine(engine, x, b, iterations)?;
            }
            let exponent = exponents[j] - self.check.problem.exponent();
            if outcome.stop.is_none() && round_to_range(x, exponent) {
                outcome.quality.backward_error = self.check.exact_residual(engine, x, b).error;
                if !self.check.accepts(outcome.quality.backward_error) {
                    return Err(Error::OutOfRange { scalar: T::NAME });
                }
            }
            x.iter_mut().for_each(|x| *x = x.times_power_of_two(exponent));
            worst = worst.worst(outcome);
        }
        engine.copy(answer, x.view());
        Ok(worst)
    }

    /// Long sums of like terms round in one direction, in the factors and in the plain check alike.
    /// x += (AᴴA)⁺Aᴴr, from exact sums, mends both.
    fn refine(
        &self,
        engine: Engine<'_>,
        x: &mut [T],
        b: &[T],
        mut iterations: usize,
    ) -> Result<Outcome, Error> {
        let (mut step, mut corrections, mut stop) = (vec![T::ZERO; x.len()], 0, None);
        loop {
            engine.report(1.0)?;
            let residual = self.check.exact_residual(engine, x, b);
            let quality = Quality { backward_error: residual.error, iterations };
            if stop.is_some() || self.check.accepts(residual.error) {
                return Ok(Outcome { quality, stop });
            }
            if corrections == MOST_CORRECTIONS {
                return Ok(Outcome { quality, stop: Some(Stop::Stagnated) });
            }
            let effort = self.inverse.solve_normal(engine, &residual, &mut step)?;
            vector::add_scaled(x, -T::ONE, &step);
            (corrections, iterations, stop) = (corrections + 1, iterations + effort.iterations, effort.stop);
        }
    }
}

/// Divides by the power of two that brings the largest entry near one, and returns its exponent.
fn normalise<T: Scalar>(b: &mut [T]) -> i32 {
    let largest = match T::COMPLEX {
        true => b.iter().fold(T::Real::ZERO, |largest, &entry| largest.larger(entry.larger_part())),
        false => vector::norm_max(b),
    };
    let exponent = exponent_or_zero(largest);
    b.iter_mut().for_each(|entry| *entry = entry.times_power_of_two(-exponent));
    exponent
}

/// Gives x what overflow and underflow would leave of it when scaled by 2^`exponent`. Tells if that changed it.
fn round_to_range<T: Scalar>(x: &mut [T], exponent: i32) -> bool {
    x.iter_mut().fold(false, |changed, x| {
        let rounded = x.times_power_of_two(exponent).times_power_of_two(-exponent);
        changed | (std::mem::replace(x, rounded) != rounded)
    })
}
