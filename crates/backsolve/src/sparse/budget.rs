//! Whether to iterate or to factor. Costs come from a fixed model, in nanoseconds of a typical pair of cores, so the
//! choice is the same on every run.

use super::factors::Fill;
use super::way::first_method;
use crate::ladder::Failure;
use crate::{Element, Error, Scalar};
use backsolve_dense::Engine;
use backsolve_iterate::Pace;
use backsolve_sparse::{Csr, Traits};
use std::cell::OnceCell;

/// The time of a product and of an iteration's passes over vectors, for each entry and for each unknown.
const ITERATING: [f64; 2] = [0.25, 1.5];
/// The same for ordering, factoring and checking, beside the arithmetic: within the caches, and beyond them.
const HANDLING: [[f64; 2]; 2] = [[30.0, 350.0], [60.0, 1200.0]];
const CACHED_ORDER: usize = 40_000;
/// The operations in a nanosecond, of sparse factors and of dense ones in lower precision.
const SPARSE_RATE: f64 = 35.0;
const DENSE_RATE: f64 = 250.0;
/// Factors that take this long are cheap enough to prefer, since they also tell whether A is singular.
const BRIEF: f64 = 3e7;
/// The plain iterations that a solve is expected to take before any is made.
const TYPICAL_ITERATIONS: f64 = 400.0;
/// An iteration is tried before any ordering from this many entries on, or this order if it is sure to converge.
const LARGE_ENTRIES: usize = 1 << 20;
const LARGE_ORDER: usize = 10_000;
/// The same where dominance promises fewer iterations than are typical.
const QUICK_ORDER: usize = 2_000;

/// The costs of one system.
pub(crate) struct Budget<'a, T: Scalar> {
    /// What sparse factors would be made from. A cluster and a GPU have none.
    whole: Option<(Engine<'a>, &'a Csr<'a, T>, &'a Fill)>,
    order: usize,
    nonzeros: usize,
    memory_limit: usize,
    columns: usize,
    /// The time of sparse factors, which is infinite if they do not fit.
    factors: OnceCell<Result<f64, Error>>,
}

impl<'a, T: Element> Budget<'a, T> {
    pub fn new(engine: Engine<'a>, a: &'a Csr<'a, T>, fill: &'a Fill, columns: usize) -> Self {
        Budget {
            whole: Some((engine, a, fill)),
            ..Self::with_dense_factors((a.rows(), a.nonzeros()), fill.memory_limit, columns)
        }
    }

    pub fn with_dense_factors(
        (order, nonzeros): (usize, usize),
        memory_limit: usize,
        columns: usize,
    ) -> Self {
        Budget { whole: None, order, nonzeros, memory_limit, columns, factors: OnceCell::new() }
    }

    /// The time of one iteration of CG with Jacobi's preconditioner.
    fn plain_iteration(&self) -> f64 {
        self.time(ITERATING)
    }

    /// The least that sparse factors can take.
    fn handling(&self) -> f64 {
        self.time(HANDLING[usize::from(self.order > CACHED_ORDER)])
    }

    fn time(&self, [per_entry, per_unknown]: [f64; 2]) -> f64 {
        per_entry * self.nonzeros as f64 + per_unknown * self.order as f64
    }

    fn factors(&self) -> Result<f64, Error> {
        let Some((engine, a, fill)) = self.whole else { return Ok(f64::INFINITY) };
        let predict = || match fill.analysis(engine, first_method(engine, a), a) {
            Ok(analysis) => Ok(analysis.flops() / SPARSE_RATE + self.handling()),
            Err(Failure::Final(Error::FactorsTooLarge { .. })) => Ok(f64::INFINITY),
            Err(Failure::Final(error)) => Err(error),
            Err(_) => unreachable!("an ordering meets no pivot"),
        };
        self.factors.get_or_init(predict).clone()
    }

    pub fn favours_iteration(&self, traits: &Traits) -> Result<bool, Error> {
        let (n, columns) = (self.order, self.columns as f64);
        // Dominance bounds the condition, and so the iterations. Without it the root is NaN or infinite.
        let promised = 18.0 * ((1.0 + traits.coupling) / (1.0 - traits.coupling)).sqrt();
        let iterating = promised.min(TYPICAL_ITERATIONS) * self.plain_iteration() * columns;
        let is_sure = traits.coupling < 1.0 || traits.is_diffusive(n);
        let is_large = self.nonzeros >= LARGE_ENTRIES || (is_sure && n >= LARGE_ORDER);
        let is_quick =
            promised < TYPICAL_ITERATIONS && n >= QUICK_ORDER && iterating <= 2.0 * self.handling();
        if is_quick || (is_large && iterating <= 4.0 * self.handling()) {
            return Ok(true);
        }
        Ok(self.direct()? > BRIEF + iterating)
    }

    pub fn favours_dense(&self) -> Result<bool, Error> {
        Ok(self.dense() < self.factors()?)
    }

    fn dense(&self) -> f64 {
        let n = self.order as f64;
        let fits = 3.0 * n * n * size_of::<T>() as f64 <= self.memory_limit as f64;
        if fits { n * n * (2.0 / 3.0 * n / DENSE_RATE + 6.0) } else { f64::INFINITY }
    }

    fn direct(&self) -> Result<f64, Error> {
        Ok(self.factors()?.min(self.dense()))
    }

    /// Whether to leave an iteration for factors. It has `spent` so many plain iterations, each step costs `weight`
    /// of them, and `done` columns are finished.
    pub fn is_overrun(&self, pace: Pace, (spent, weight): (f64, f64), done: usize) -> bool {
        let remaining = pace.remaining.min(1e30);
        let later = (self.columns - done - 1) as f64 * (pace.iterations as f64 + remaining);
        let [spent, ahead] =
            [spent, (remaining + later) * weight].map(|steps| steps * self.plain_iteration());
        // An ordering is paid for only once it is small beside what has been spent and what lies ahead.
        let least = self.handling();
        if pace.iterations < 20 || spent < 0.1 * least.max(BRIEF) || ahead <= 2.0 * least {
            return false;
        }
        // A residual often lingers before it falls, so the forecast alone is not enough.
        self.direct().map_or(true, |direct| ahead > direct && spent >= 0.1 * direct)
    }
}
