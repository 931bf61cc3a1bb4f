//! Chooses among sparse QR, dense factors and LSMR, and moves on where one cannot give the answer.

use super::costs::{Cost, Costs};
use super::iteration::{Finding, Iteration};
use super::problem::Problem;
use super::qr::{SparseQr, analyse};
use crate::lstsq::pseudoinverse::Pseudoinverse;
use crate::lstsq::request::{Request, report};
use crate::sparse::most_iterations;
use crate::{Attempt, Element, Error, MatRef, Method, Report, Setback, Stop};
use backsolve_core::MatMut;
use backsolve_dense::Engine;
use backsolve_direct::{Analysis, Double};

/// Before work that takes longer than this, in nanoseconds, LSMR is tried for a share of that time.
const BRIEF: f64 = 5e7;
const TRIAL_SHARE: f64 = 0.5;
/// A trial with room for fewer steps is not worth setting up.
const FEWEST_STEPS: usize = 50;
/// Knowing the rank is worth this long.
const AFFORDABLE: f64 = 5e9;

/// A report, and the reason if X is only an iteration's best.
type Ending = (Report, Option<Stop>);

pub(super) struct Way<'a, W: Element> {
    pub engine: Engine<'a>,
    pub request: Request,
    pub problem: &'a Problem<W>,
    pub memory_limit: usize,
    pub max_iterations: Option<usize>,
}

impl<'a, W: Element + Double> Way<'a, W> {
    pub fn solve<T: Element>(&self, b: MatRef<'_, T>, x: MatMut<'_, T>) -> Result<Ending, Error> {
        let costs = Costs { tall: self.problem.tall(), columns: b.cols() };
        let mut run =
            Run { way: self, costs, b, x, iteration: None, has_doubt: false, abandoned: Vec::new() };
        let (report, stop) = match self.request.method {
            Method::Lsmr => run.iterate(usize::MAX, None)?,
            Method::Svd => {
                self.require_room(run.costs.svd())?;
                run.factor_densely()?
            }
            Method::Qr => run.insist_on_qr()?,
            _ => run.choose()?,
        };
        Ok((Report { abandoned: run.abandoned, ..report }, stop))
    }

    /// LSMR, set up once and then `kept`, with room for `steps` unless the caller allows fewer.
    fn iteration<'k>(
        &self,
        kept: &'k mut Option<Iteration<'a, W>>,
        steps: usize,
    ) -> Result<&'k Iteration<'a, W>, Error> {
        let mut iteration =
            kept.take().map_or_else(|| Iteration::new(self.engine, self.request, self.problem), Ok)?;
        iteration.cap = steps.min(most_iterations(self.max_iterations, self.problem.tall().rows()));
        Ok(kept.insert(iteration))
    }

    /// The time, which is infinite if there is no room.
    fn time(&self, cost: Cost) -> f64 {
        if cost.bytes <= self.memory_limit { cost.time } else { f64::INFINITY }
    }

    fn require_room(&self, cost: Cost) -> Result<(), Error> {
        let refusal = Error::FactorsTooLarge {
            method: self.request.method,
            bytes: cost.bytes,
            limit: self.memory_limit,
        };
        if self.time(cost).is_finite() { Ok(()) } else { Err(refusal) }
    }
}

/// One call on its way through the methods.
struct Run<'a, 'x, T, W: Element> {
    way: &'a Way<'a, W>,
    costs: Costs<'a, W>,
    b: MatRef<'a, T>,
    x: MatMut<'x, T>,
    iteration: Option<Iteration<'a, W>>,
    /// Whether a probe has found the rank in doubt.
    has_doubt: bool,
    abandoned: Vec<Attempt>,
}

impl<'a, T: Element, W: Element + Double> Run<'a, '_, T, W> {
    fn choose(&mut self) -> Result<Ending, Error> {
        if let Some(ending) = self.try_iteration_before(self.costs.ordering())? {
            return Ok(ending);
        }
        if let Some(analysis) = self.analyse()?
            && let Some(ending) = self.try_full_rank(&analysis)?
        {
            return Ok(ending);
        }
        let (svd, svd_time) = (self.costs.svd(), self.way.time(self.costs.svd()));
        if svd_time > AFFORDABLE {
            let (report, stop) = self.iterate(self.costs.steps_within(svd_time), None)?;
            match stop {
                None => return Ok((report, stop)),
                Some(_) if svd_time.is_infinite() => {
                    self.abandon_for_size(Method::Svd, svd);
                    return Ok((report, stop));
                }
                Some(Stop::RankInDoubt) => self.abandon(Method::Lsmr, Setback::RankInDoubt),
                Some(_) => {
                    self.abandon(Method::Lsmr, Setback::Stalled { backward_error: report.backward_error })
                }
            }
        }
        self.factor_densely()
    }

    /// The cheaper QR, or LSMR in its place. There is no answer if neither fits, or if the rank is in doubt.
    fn try_full_rank(&mut self, analysis: &Analysis) -> Result<Option<Ending>, Error> {
        let cost = self.costs.sparse_qr(analysis);
        let [sparse, dense] = [cost, self.costs.dense_qr()].map(|cost| self.way.time(cost));
        let time = sparse.min(dense);
        if time.is_infinite() {
            self.abandon_for_size(Method::Qr, cost);
            return Ok(None);
        }
        match self.try_iteration_before(time)? {
            None if self.has_doubt && time > AFFORDABLE => Ok(None),
            None if dense < sparse => self.factor_densely().map(Some),
            None => self.factor_sparsely(analysis),
            ending => Ok(ending),
        }
    }

    /// LSMR in place of work that takes `time`, if it is much faster and can show full rank, as factors would.
    fn try_iteration_before(&mut self, time: f64) -> Result<Option<Ending>, Error> {
        let steps = self.costs.steps_within(TRIAL_SHARE * time);
        if time <= BRIEF || steps < FEWEST_STEPS || self.has_doubt {
            return Ok(None);
        }
        let finding = self.way.iteration(&mut self.iteration, steps)?.probe(self.way.engine)?;
        self.has_doubt = finding == Finding::Doubt;
        if finding != Finding::FullRank {
            return Ok(None);
        }
        let ending = self.iterate(2 * steps, Some(self.costs.tall.cols()))?;
        Ok(ending.1.is_none().then_some(ending))
    }

    fn insist_on_qr(&mut self) -> Result<Ending, Error> {
        let (way, dense) = (self.way, self.costs.dense_qr());
        if let Some(analysis) = self.analyse()? {
            let sparse = self.costs.sparse_qr(&analysis);
            if way.time(dense) < way.time(sparse) {
                return self.factor_densely();
            }
            way.require_room(sparse)?;
            if let Some(ending) = self.factor_sparsely(&analysis)? {
                return Ok(ending);
            }
        }
        if way.time(self.costs.svd()) <= AFFORDABLE {
            return self.factor_densely();
        }
        let rank = way.request.full_rank;
        Err(way.request.refusal(format!("it needs the full rank {rank}, but the rank is lower or in doubt")))
    }

    fn analyse(&self) -> Result<Option<Analysis>, Error> {
        self.way.engine.report(0.0)?;
        analyse(self.way.problem)
    }

    fn factor_densely(&mut self) -> Result<Ending, Error> {
        let Way { engine, request, problem, .. } = *self.way;
        let inverse = Pseudoinverse::new(
            engine,
            problem.expanded()?,
            problem.is_wide(),
            request.method,
            request.tolerance,
        )?;
        let sides = (self.b, self.x.view_mut());
        Ok((request.answer::<T, W>(engine, problem, (&inverse, inverse.spectrum), sides)?, None))
    }

    /// There is no answer if the rank is in doubt.
    fn factor_sparsely(&mut self, analysis: &Analysis) -> Result<Option<Ending>, Error> {
        let Way { engine, request, problem, .. } = *self.way;
        let Some(inverse) = SparseQr::new(engine, request, problem, analysis)? else {
            self.abandon(Method::Qr, Setback::RankInDoubt);
            return Ok(None);
        };
        let sides = (self.b, self.x.view_mut());
        Ok(Some((request.answer::<T, W>(engine, problem, (&inverse, inverse.spectrum), sides)?, None)))
    }

    fn iterate(&mut self, steps: usize, rank: Option<usize>) -> Result<Ending, Error> {
        let engine = self.way.engine;
        let outcome =
            self.way.iteration(&mut self.iteration, steps)?.answer(engine, self.b, self.x.view_mut())?;
        Ok((report::<W>(engine, Method::Lsmr, rank, outcome), outcome.stop))
    }

    fn abandon(&mut self, method: Method, reason: Setback) {
        self.abandoned.push(Attempt { method, precision: W::NAME, reason });
    }

    fn abandon_for_size(&mut self, method: Method, Cost { bytes, .. }: Cost) {
        self.abandon(method, Setback::TooLarge { bytes, limit: self.way.memory_limit });
    }
}
