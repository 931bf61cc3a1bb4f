//! A⁺ by LSMR, and a probe of the rank by the same means.
//!
//! The check alone would pass an iterate that still lacks the parts of the small singular values. So a run goes on
//! until x is the exact answer for nearby data, which needs a small ‖r‖, or a small ‖Aᴴr‖ beside ‖r‖.

use super::problem::Problem;
use crate::lstsq::check::{Check, Residual};
use crate::lstsq::columns::{Columns, Outcome};
use crate::lstsq::condition::{self, LEAST_COMPONENT, random_start};
use crate::lstsq::inverse::{Effort, Inverse, convert};
use crate::lstsq::request::Request;
use crate::{Element, Error, MatRef, OutOfMemory, Scalar, Stop, c64};
use backsolve_core::{Buffer, MatMut, Real, vector};
use backsolve_dense::Engine;
use backsolve_iterate::lsmr::{Estimates, Rectangular};
use backsolve_iterate::{Abort, End, Host, Operator, Space, backward_error_limit};
use backsolve_sparse::{Csr, Product};

/// Enough to bring the estimate of σ₁, on which the threshold rests, within about a third of it.
const NORM_STEPS: usize = 20;
/// Norms of x are taken once in this many steps.
const STRIDE: usize = 8;
/// A run aims at this share of the check's limit, and a correction at a little more, so that it need not go after
/// what the run could leave.
const AIM: f64 = 0.5;
const CORRECTION_AIM: f64 = 0.7;

/// What the probe found.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Finding {
    FullRank,
    /// The iteration converges, but some singular values are zero or very small.
    Doubt,
    Nothing,
}

/// A product, and the space of its results.
struct Map<W> {
    product: Product<W>,
    space: Host<W>,
}

impl<W: Element> Map<W> {
    fn new(engine: Engine<'_>, a: &Csr<'_, W>) -> Result<Self, OutOfMemory> {
        Ok(Map { product: Product::new(engine, a)?, space: Host::new(a.rows(), engine.team, engine.isa) })
    }

    fn image(&self, x: &Buffer<W>) -> Result<Buffer<W>, Abort> {
        let mut y = self.space.vector()?;
        self.product.apply(&mut y, x)?;
        Ok(y)
    }
}

impl<W: Element> Operator<Host<W>> for Map<W> {
    fn apply(&self, y: &mut Buffer<W>, x: &Buffer<W>) -> Result<(), Abort> {
        Ok(self.product.apply(y, x)?)
    }
}

pub(super) struct Iteration<'a, W: Element> {
    problem: &'a Problem<W>,
    request: Request,
    /// Â and Âᴴ
    maps: [Map<W>; 2],
    /// ‖Â‖₂, from below.
    norm: f64,
    /// The most steps of one run.
    pub cap: usize,
}

impl<'a, W: Element> Iteration<'a, W> {
    pub fn new(engine: Engine<'_>, request: Request, problem: &'a Problem<W>) -> Result<Self, Error> {
        let maps = [Map::new(engine, &problem.a)?, Map::new(engine, &problem.adjoint)?];
        let norm = condition::norm(problem.tall().cols(), NORM_STEPS, &mut |v, is_adjoint| {
            let map = &maps[usize::from(is_adjoint != problem.is_wide())];
            *v = map.image(&Buffer::copy_of(v)?)?.to_vec();
            Ok(engine.report(0.0)?)
        })?;
        Ok(Iteration { problem, request, maps, norm, cap: 0 })
    }

    /// Solves and checks column after column. Those after a failure are zero.
    pub fn answer<T: Element>(
        &self,
        engine: Engine<'_>,
        b: MatRef<'_, T>,
        mut x: MatMut<'_, T>,
    ) -> Result<Outcome, Error> {
        let check = Check { problem: self.problem, norm: self.norm, dropped: 0.0, limit: self.request.limit };
        let (columns, mut worst) = (Columns { check, inverse: self }, Outcome::default());
        x.fill(T::ZERO);
        for ((_, b), (_, x)) in b.col_blocks(1).zip(x.col_blocks(1)) {
            worst = worst.worst(columns.solve::<W>(engine, b, x)?);
            if worst.stop.is_some() {
                break;
            }
        }
        Ok(worst)
    }

    /// Tries to recover a random vector from its product with the tall matrix. No run gains much of the part that
    /// belongs to a singular value under the threshold, so success shows that there is none.
    pub fn probe(&self, engine: Engine<'_>) -> Result<Finding, Error> {
        let side = usize::from(self.problem.is_wide());
        let (forward, back) = (&self.maps[side], &self.maps[1 - side]);
        let wanted = Buffer::copy_of(&random_start::<W>(self.problem.tall().cols()))?;
        let b = forward.image(&wanted)?;
        let floor = W::ROUNDOFF * forward.space.norm(&b);
        let (start, mut error, mut is_recovered) = (back.image(&b)?, back.space.vector()?, false);
        let (_, effort) = self.run(engine, [forward, back], (b, start), |estimates, x| {
            if estimates.residual <= self.norm * LEAST_COMPONENT {
                back.space.combine(&mut error, c64::ZERO, &[(c64::ONE, x), (-c64::ONE, &wanted)]);
                is_recovered = back.space.norm(&error) <= LEAST_COMPONENT / 3.0;
            }
            if is_recovered || estimates.gradient == 0.0 { 0.0 } else { estimates.residual / floor }
        })?;
        Ok(match effort.stop {
            None if is_recovered => Finding::FullRank,
            None => Finding::Doubt,
            Some(_) => Finding::Nothing,
        })
    }

    /// Runs until `distance`, the factor by which an iterate misses the goal, is at most one.
    fn run(
        &self,
        engine: Engine<'_>,
        [forward, back]: [&Map<W>; 2],
        start: (Buffer<W>, Buffer<W>),
        mut distance: impl FnMut(Estimates, &Buffer<W>) -> f64,
    ) -> Result<(Buffer<W>, Effort), Error> {
        let system = Rectangular {
            range: &forward.space,
            domain: &back.space,
            a: forward,
            adjoint: back,
            threshold: self.request.tolerance * self.norm,
        };
        let (mut x, mut iterations) = (back.space.vector()?, 0);
        let end = system.solve(&mut x, start, &mut |estimates, x| {
            iterations = estimates.iterations;
            let distance = distance(estimates, x);
            if distance <= 1.0 {
                return Err(End::Reached);
            }
            let digits_gained = 1.0 - distance.log(self.request.limit.recip());
            engine.report(digits_gained.clamp(0.0, 1.0)).map_err(|_| Abort::Interrupted)?;
            if iterations < self.cap { Ok(()) } else { Err(Stop::Cap.into()) }
        });
        match end {
            End::Reached => Ok((x, Effort { iterations, stop: None })),
            End::Stopped(stop) => Ok((x, Effort { iterations, stop: Some(stop) })),
            End::Aborted(abort) => Err(abort.into()),
        }
    }
}

impl<T: Element, W: Element> Inverse<T> for Iteration<'_, W> {
    /// B has one column.
    fn solve(&self, engine: Engine<'_>, b: MatRef<'_, T>, x: MatMut<'_, T>) -> Result<Effort, Error> {
        let ([a, adjoint], b) = (&self.maps, widened::<T, W>(b.col(0))?);
        // Below the roundoff of the caller's type lie the singular values that rounding gave to a deficient matrix.
        let aim = (AIM * backward_error_limit::<W>(self.request.length)).max(2.0 * T::ROUNDOFF);
        let (b_norm, mut x_norm, start) = (a.space.norm(&b), 0.0, adjoint.image(&b)?);
        let (answer, effort) = self.run(engine, [a, adjoint], (b, start), |estimates, x| {
            let Estimates { iterations, residual, gradient } = estimates;
            if iterations % STRIDE == 1 {
                x_norm = adjoint.space.norm(x);
            }
            let error = (residual / (self.norm * x_norm + b_norm)).min(gradient / (self.norm * residual));
            if gradient == 0.0 { 0.0 } else { error / aim }
        })?;
        convert(&answer, x.into_col(0));
        Ok(effort)
    }

    fn solve_normal(
        &self,
        engine: Engine<'_>,
        residual: &Residual<T>,
        step: &mut [T],
    ) -> Result<Effort, Error> {
        let (mut b, start) = (widened::<T, W>(&residual.r)?, widened::<T, W>(&residual.gradient)?);
        b.iter_mut().for_each(|entry| *entry = -*entry);
        let goal = vector::norm_2(&start).as_f64() * CORRECTION_AIM * self.request.limit / residual.error;
        let distance = |estimates: Estimates, _: &Buffer<W>| estimates.gradient / goal;
        let (answer, effort) = self.run(engine, self.maps.each_ref(), (b, start), distance)?;
        convert(&answer, step);
        Ok(effort)
    }
}

fn widened<T: Scalar, W: Scalar>(v: &[T]) -> Result<Buffer<W>, OutOfMemory> {
    let mut wide = Buffer::new(v.len())?;
    convert(v, &mut wide);
    Ok(wide)
}
