//! How many hosts to use.

use super::Prediction;
use super::share::require_order;
use crate::ladder::low_precision_pays;
use crate::{Error, Method, Precision, Solver};
use backsolve_cluster::model::{Problem, measure_rate};

/// The most hosts that a plan looks at.
const MOST_HOSTS: usize = 1024;

/// The predicted times of one solve, on each number of hosts like this one.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Plan {
    /// The scalar type of the factors.
    pub precision: &'static str,
    /// This host's measured rate in that type, in Gflop/s.
    pub gflops: f64,
    /// For 1, 2, 3, … hosts.
    pub predictions: Vec<Prediction>,
    /// The fewest hosts that come within 5% of the least time.
    pub best: usize,
}

impl Solver<'_> {
    /// Predicts a solve of a real `f64` system with one right-hand side, on up to `hosts` in one row of a grid, whose
    /// links carry `megabits` a second. The method is Cholesky if this solver names it, and otherwise LU.
    ///
    /// # Errors
    /// [`Error::BadOption`] unless the order is 1 to 2²⁴, the speed is positive, and there are 1 to 1024 hosts.
    pub fn plan(&self, order: usize, megabits: f64, hosts: usize) -> Result<Plan, Error> {
        require_order(order)?;
        if !(order > 0 && megabits > 0.0 && megabits.is_finite() && (1..=MOST_HOSTS).contains(&hosts)) {
            return Err(Error::BadOption(format!(
                "a plan needs a positive order and link speed, and 1 to {MOST_HOSTS} hosts"
            )));
        }
        self.require_cpu("clusters")?;
        let is_low = self.precision == Precision::Auto && low_precision_pays::<f64>(self.method, order, 1);
        let rate = self.with_engine(|engine| {
            Ok(if is_low { measure_rate::<f32>(engine)? } else { measure_rate::<f64>(engine)? })
        })?;
        let problem = Problem { order, is_cholesky: self.method == Method::Cholesky, is_low, rate, megabits };
        let predictions: Vec<_> = (1..=hosts).map(|hosts| problem.predict(hosts)).collect();
        let best = Prediction::best(&predictions).map_or(1, |best| best.hosts);
        Ok(Plan { precision: if is_low { "f32" } else { "f64" }, gflops: rate / 1e9, predictions, best })
    }
}
