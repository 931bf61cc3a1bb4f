//! What is left of an iteration that failed.

use super::factors::precision_of_factors;
use super::strategy::attempt;
use crate::{Attempt, Error, Mat, Method, Report, Scalar, Setback, Solver, Stop};
use std::any::Any;
use std::fmt;
use std::sync::Arc;

/// An iteration's reason for giving up, and its best iterate, which is not a solution.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Unfinished {
    /// Why the last method stopped.
    pub stop: Stop,
    /// That method, the figures of the best iterate, and what else was tried.
    pub report: Report,
    best: Arc<dyn Any + Send + Sync>,
}

impl Unfinished {
    pub(crate) fn new<T: Scalar>(stop: Stop, report: Report, best: Mat<T>) -> Self {
        Unfinished { stop, report, best: Arc::new(best) }
    }

    /// Whether factors may not take over.
    pub(crate) fn is_final(&self, solver: &Solver<'_>) -> bool {
        solver.method != Method::Auto || matches!(self.stop, Stop::Callback | Stop::ToleranceTooTight)
    }

    /// The outcome of the factors that took over, with the iteration in its `report`. If they do not fit, it stands.
    pub(crate) fn followed_by<T: Scalar, R>(
        mut self: Box<Self>,
        factored: Result<R, Error>,
        report: impl FnOnce(&mut R) -> &mut Report,
    ) -> Result<R, Error> {
        match factored {
            Ok(mut outcome) => {
                let last = attempt(&self.report, self.stop);
                report(&mut outcome).abandoned.splice(..0, self.report.abandoned.into_iter().chain([last]));
                Ok(outcome)
            }
            Err(Error::FactorsTooLarge { method, bytes, limit }) => {
                let (precision, reason) = (precision_of_factors::<T>(), Setback::TooLarge { bytes, limit });
                self.report.abandoned.push(Attempt { method, precision, reason });
                Err(Error::Unfinished(self))
            }
            Err(error) => Err(error),
        }
    }

    /// The best X, if `T` is the type of the call. Columns after the one that failed hold their first guess.
    pub fn best_iterate<T: Scalar>(&self) -> Option<&Mat<T>> {
        self.best.downcast_ref()
    }
}

impl PartialEq for Unfinished {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.best, &other.best)
    }
}

impl fmt::Display for Unfinished {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Report { method, iterations, residual, abandoned, .. } = &self.report;
        write!(f, "{method} did not converge in {iterations} iterations: {}", self.stop)?;
        residual
            .iter()
            .try_for_each(|residual| write!(f, " (the best relative residual is {residual:.1e})"))?;
        abandoned.iter().try_for_each(|attempt| write!(f, "; also {attempt}"))
    }
}
