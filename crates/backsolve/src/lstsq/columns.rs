//! From the columns of B to checked columns of X. Each is scaled by its own power of two.

use super::check::Check;
use super::problem::exponent_or_zero;
use super::pseudoinverse::Pseudoinverse;
use crate::certify::Quality;
use crate::input::require_finite;
use crate::{Element, Error, Layout, Mat, MatRef, Scalar};
use backsolve_core::{MatMut, Real, vector};
use backsolve_dense::{Engine, THIN};

const MOST_CORRECTIONS: usize = 4;
/// The columns that are taken together: few enough to stay in the cache, if products are still efficient then.
const CHUNK_BYTES: usize = 256 << 10;
const NARROWEST_CHUNK: usize = 192;

pub(super) struct Columns<'a, T: Scalar, W> {
    pub check: Check<'a, T>,
    pub inverse: &'a Pseudoinverse<W>,
}

impl<T: Element, W: Element> Columns<'_, T, W> {
    pub fn solve(&self, engine: Engine<'_>, b: MatRef<'_, T>, x: MatMut<'_, T>) -> Result<Quality, Error> {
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
        let worst = outcomes.into_iter().try_fold(Quality::default(), |worst, next| Ok(worst.worst(next?)));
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
    ) -> Result<Quality, Error> {
        let cols = given.cols();
        let mut b = Mat::new(given.rows(), cols, Layout::ColMajor)?;
        engine.copy(b.view_mut(), given);
        if !b.as_slice().iter().fold(true, |all, entry| all & entry.finite()) {
            require_finite("B", given)?;
        }
        let exponents: Vec<_> = (0..cols).map(|j| normalise(b.col_mut(j))).collect();
        let mut x = Mat::new(answer.rows(), cols, Layout::ColMajor)?;
        self.inverse.solve(engine, b.view(), x.view_mut())?;

        let mut worst = Quality::default();
        for (j, error) in self.check.errors(engine, &x, &b)?.into_iter().enumerate() {
            let (x, b) = (x.col_mut(j), b.col(j));
            let mut outcome = Quality { backward_error: error, iterations: 0 };
            if !self.check.accepts(error) {
                outcome = self.refine(engine, x, b)?;
            }
            let exponent = exponents[j] - self.check.problem.exponent;
            if round_to_range(x, exponent) {
                outcome.backward_error = self.check.exact_error(engine, x, b)?.0;
                if !self.check.accepts(outcome.backward_error) {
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
    fn refine(&self, engine: Engine<'_>, x: &mut [T], b: &[T]) -> Result<Quality, Error> {
        let (mut step, mut corrections) = (Mat::zeros(x.len(), 1)?, 0);
        loop {
            engine.report(1.0)?;
            let (backward_error, gradient) = self.check.exact_error(engine, x, b)?;
            if self.check.accepts(backward_error) {
                return Ok(Quality { backward_error, iterations: corrections });
            }
            if corrections == MOST_CORRECTIONS {
                return Err(Error::NotConverged { backward_error, limit: self.check.limit() });
            }
            self.inverse.solve_normal(engine, gradient.view(), step.view_mut())?;
            vector::add_scaled(x, -T::ONE, step.col(0));
            corrections += 1;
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
