//! From a Krylov method's own estimates to an answer that passes the check. Each run of the method gives a
//! correction, and only the residual of the caller's system decides.

use crate::krylov::{End, Krylov, Preconditioned, Stop};
use crate::refine::NOISE;
use crate::{Abort, Measure, Space};
use backsolve_core::{Real, Scalar, c64};

/// A residual that grows by this factor over 1/u has wiped out x.
const DIVERGED: f64 = 1e3;
/// An iterate is saved each time that the residual has fallen by this factor.
const MILESTONE: f64 = 0.1;
/// The most that a last correction may be, beside x, where the residual is large.
const SMALL_CORRECTION: f64 = 0.05;
/// The most corrections in a row that may fail to halve the error.
const MOST_STALLS: usize = 3;

/// The caller's system Ax = b.
pub trait Judge<S: Space> {
    /// Measures x, with [`Measure::residual`] in the 2-norm. r becomes b − Ax, in the rows' units of the operator.
    fn measure(&self, r: &mut S::Vector, x: &S::Vector) -> Result<Measure, Abort>;
    /// The least 1-norm of a row of the operator, or zero if that is not known.
    fn least_row_norm(&self) -> f64;
    /// ‖b‖₂, in the rows' units of the operator.
    fn side_norm(&self) -> f64;
}

/// What counts as solved.
#[derive(Clone, Copy, Debug)]
pub enum Goal {
    /// ‖b − Ax‖₂ ≤ this·‖b‖₂
    Residual(f64),
    /// A backward error near u, or where that cannot be had, at most this.
    BackwardError(f64),
}

/// Where an iteration stands.
#[derive(Clone, Copy, Debug)]
pub struct Pace {
    /// The iterations so far.
    pub iterations: usize,
    /// The method's estimate of ‖b − Ax‖₂ / ‖b‖₂.
    pub residual: f64,
    /// The iterations still needed, at the pace of the later half of those so far.
    pub remaining: f64,
    /// The iterations since the residual last halved.
    pub idle: usize,
}

/// How an iteration came out.
#[derive(Clone, Copy, Debug)]
pub struct Converged {
    /// Of the best x.
    pub measure: Measure,
    /// The iterations made.
    pub iterations: usize,
    /// Why x is not an answer, if it is not.
    pub stop: Option<Stop>,
}

/// A method on a system.
pub struct Iteration<'a, S: Space> {
    /// The method.
    pub method: Krylov,
    /// What it runs on.
    pub system: Preconditioned<'a, S>,
    /// What it answers to.
    pub judge: &'a dyn Judge<S>,
    /// When it is done.
    pub goal: Goal,
    /// The most iterations.
    pub cap: usize,
    /// Called after each iteration. It can end them all.
    pub watch: &'a dyn Fn(Pace) -> Result<(), End>,
}

impl<S: Space> Iteration<'_, S> {
    /// Improves the first guess `x`. Whatever the outcome, `x` ends as the best iterate.
    pub fn converge(&self, x: &mut S::Vector) -> Result<Converged, Abort> {
        let space = self.system.space;
        let (mut r, mut d) = (space.vector()?, space.vector()?);
        let mut now = Converged { measure: self.judge.measure(&mut r, x)?, iterations: 0, stop: None };
        // Each run can shrink a wild guess only by a factor of u, and its backward error shows no gain meanwhile.
        let mut even = self.even_residual(&r);
        if !(even * S::ROUNDOFF.sqrt() <= 1.0) || now.measure.backward_error.is_nan() {
            space.combine(x, c64::ZERO, &[]);
            (now.measure, even) = (self.judge.measure(&mut r, x)?, self.even_residual(&r));
        }
        let (mut stalls, mut is_polished) = (0, true);
        while !(self.passes(now.measure) && (is_polished || stalls > 0 || now.stop.is_some())) {
            if stalls >= MOST_STALLS && now.stop.is_none() {
                let is_at_limit = matches!(self.goal, Goal::Residual(_))
                    && now.measure.backward_error <= NOISE * S::ROUNDOFF;
                let is_tame = now.measure.residual <= S::ROUNDOFF.powf(0.25);
                now.stop =
                    Some(if is_at_limit && is_tame { Stop::ToleranceTooTight } else { Stop::Stagnated });
            }
            if now.stop.is_some() {
                return Ok(now);
            }
            // After a stall the plain norm of r may have hidden what matters, so each further run goes deeper.
            let needed = match self.goal {
                Goal::Residual(tolerance) => 0.9 * tolerance / now.measure.residual,
                Goal::BackwardError(_) => 0.5 * S::ROUNDOFF / now.measure.backward_error,
            };
            let reduction = (needed.min(0.5) * 1e-3f64.powi(stalls as i32)).max(0.25 * S::ROUNDOFF);
            let floor = if stalls == 0 { 0.25 * S::ROUNDOFF * self.judge.least_row_norm() } else { 0.0 };
            now.stop = self.correct(&mut d, &mut r, (reduction, floor), &mut now)?;

            space.combine(&mut d, c64::ONE, &[(c64::ONE, x)]);
            let (last, trial) = (now.measure, self.judge.measure(&mut r, &d)?);
            let gain = match self.goal {
                // The residual does not show an infinity in an unknown that no equation has.
                _ if trial.backward_error.is_nan() => f64::NAN,
                Goal::BackwardError(_) if now.stop.is_none() => trial.backward_error / last.backward_error,
                _ => trial.residual / last.residual,
            };
            // Rounding can trip a method that has come a long way, and a fresh start mends that.
            let is_tripped = matches!(
                now.stop,
                Some(Stop::Indefinite | Stop::IndefinitePreconditioner | Stop::Breakdown | Stop::Diverged)
            );
            if is_tripped && gain <= S::ROUNDOFF.powf(0.25) {
                now.stop = None;
            }
            if gain < 1.0 || (self.passes(trial) && !self.passes(last) && now.stop.is_none()) {
                std::mem::swap(x, &mut d);
                (now.measure, even) = (trial, self.even_residual(&r));
            } else if now.stop.is_none() {
                self.judge.measure(&mut r, x)?;
            }
            stalls = if gain <= 0.5 { 0 } else { stalls + 1 };
            is_polished =
                matches!(self.goal, Goal::Residual(_)) || now.measure.backward_error <= NOISE * S::ROUNDOFF;
        }

        let stopped = now.stop.take();
        if matches!(self.goal, Goal::BackwardError(_)) && now.measure.residual.max(even) > S::ROUNDOFF.sqrt()
        {
            now.stop = if stopped.is_some() { stopped } else { self.confirm(x, (&mut r, &mut d), &mut now)? };
        }
        Ok(now)
    }

    /// ‖r‖₂ / ‖b‖₂ in the rows' units of the operator, where a small row cannot hide its residual.
    fn even_residual(&self, r: &S::Vector) -> f64 {
        self.system.space.norm(r) / self.judge.side_norm()
    }

    /// On a singular system x can grow until any residual looks small beside it. So a correction must really explain
    /// the residual, down to √u‖b‖, and be small beside x. One that fails is applied, in case the next passes.
    fn confirm(
        &self,
        x: &mut S::Vector,
        (r, d): (&mut S::Vector, &mut S::Vector),
        now: &mut Converged,
    ) -> Result<Option<Stop>, Abort> {
        let space = self.system.space;
        let (mut trial, mut left) = (space.sum_of(&[(c64::ONE, x)])?, space.vector()?);
        for _ in 0..MOST_STALLS {
            let measure = self.judge.measure(r, &trial)?;
            // Among uneven rows the caller's norm can ask for more digits than there are.
            let size = space.norm(r);
            let excess = self.even_residual(r).max(measure.residual.min(1.0));
            let reduction = (S::ROUNDOFF.sqrt() / excess).min(0.1);
            space.copy(&mut left, r);
            if let Some(stop) = self.correct(d, r, (0.5 * reduction, 0.0), now)? {
                return Ok(Some(if matches!(stop, Stop::Cap | Stop::Callback) {
                    stop
                } else {
                    Stop::Unbounded
                }));
            }
            self.system.a.apply(r, d)?;
            space.combine(&mut left, c64::ONE, &[(-c64::ONE, r)]);
            // Past u, r itself is too coarse to hold b.
            if self.passes(measure)
                && reduction > S::ROUNDOFF
                && space.norm(&left) <= reduction * size
                && space.norm(d) <= SMALL_CORRECTION * space.norm(&trial)
            {
                (*x, now.measure) = (trial, measure);
                return Ok(None);
            }
            space.combine(&mut trial, c64::ONE, &[(c64::ONE, d)]);
        }
        Ok(Some(Stop::Unbounded))
    }

    /// Whether an x with this measure counts as solved.
    pub fn passes(&self, measure: Measure) -> bool {
        match self.goal {
            Goal::Residual(tolerance) => measure.residual <= tolerance && measure.backward_error.is_finite(),
            Goal::BackwardError(limit) => measure.backward_error <= limit,
        }
    }

    /// Solves Ad = r until the residual has fallen by `reduction`, or under `floor`·‖d‖₂, where rounding takes over.
    fn correct(
        &self,
        d: &mut S::Vector,
        r: &mut S::Vector,
        (reduction, floor): (f64, f64),
        now: &mut Converged,
    ) -> Result<Option<Stop>, Abort> {
        let space = self.system.space;
        let size = space.norm(r);
        if now.iterations >= self.cap || !(size > 0.0 && size.is_finite()) {
            space.combine(d, c64::ZERO, &[]);
            return Ok(Some(if now.iterations >= self.cap { Stop::Cap } else { Stop::Diverged }));
        }
        // At length one, squares stay in range.
        let unit = 1f64.times_power_of_two(size.exponent());
        space.combine(r, unit.recip().into(), &[]);
        let start = size / unit;
        let (mut goal, mut last, mut saved) = (reduction * start, start, None::<(f64, S::Vector)>);
        let (mut lows, mut halved) = (vec![start], (start, 0));
        let end = self.system.solve(self.method, d, r, &mut |residual, d| {
            (now.iterations, last) = (now.iterations + 1, residual);
            if let Some(d) =
                d.filter(|_| residual <= MILESTONE * saved.as_ref().map_or(start, |saved| saved.0))
            {
                let mut copy = saved.take().map_or_else(|| space.vector(), |(_, copy)| Ok(copy))?;
                space.copy(&mut copy, d);
                saved = Some((residual, copy));
                if floor * start > 0.0 && residual < S::ROUNDOFF.sqrt() {
                    goal = goal.max(floor * space.norm(d));
                }
            }
            let steps = lows.len();
            let low = residual.min(lows[steps - 1]);
            lows.push(low);
            if low <= 0.5 * halved.0 {
                halved = (low, steps);
            }
            let remaining =
                (low / goal).ln().max(0.0) / (lows[steps / 2] / low).ln() * steps.div_ceil(2) as f64;
            let pace = Pace {
                iterations: now.iterations,
                residual: residual / start * now.measure.residual,
                remaining,
                idle: steps - halved.1,
            };
            match (self.watch)(pace) {
                Err(End::Aborted(abort)) => Err(abort.into()),
                Err(End::Stopped(Stop::Callback)) => Err(Stop::Callback.into()),
                _ if residual <= goal => Err(End::Reached),
                _ if !(residual * S::ROUNDOFF <= DIVERGED * start) => Err(Stop::Diverged.into()),
                _ if now.iterations >= self.cap => Err(Stop::Cap.into()),
                verdict => verdict,
            }
        });
        let best = saved.as_ref().filter(|(residual, _)| !(last <= *residual));
        match best {
            Some((_, saved)) => space.combine(d, c64::ZERO, &[(unit.into(), saved)]),
            None => space.combine(d, unit.into(), &[]),
        }
        match end {
            End::Reached => Ok(None),
            End::Stopped(stop) => Ok(Some(stop)),
            End::Aborted(abort) => Err(abort),
        }
    }
}
