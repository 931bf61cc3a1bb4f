//! What a call asks for, and the steps from factors to a report, which are the same for any storage.

use super::check::{Check, Residuals};
use super::columns::{Columns, Outcome};
use super::inverse::{Inverse, Spectrum};
use crate::input::require_rows;
use crate::{Element, Error, MatRef, Method, Report};
use backsolve_core::MatMut;
use backsolve_dense::Engine;
use backsolve_iterate::backward_error_limit;

/// The method, and what follows from the shape and type of the caller's A.
#[derive(Clone, Copy)]
pub(super) struct Request {
    pub method: Method,
    pub full_rank: usize,
    /// The longer side.
    pub length: usize,
    /// Singular values up to this share of the largest count as zero.
    pub tolerance: f64,
    /// The largest error that the check accepts.
    pub limit: f64,
}

impl Request {
    pub fn new<T: Element>(
        method: Method,
        (rows, cols): (usize, usize),
        b: MatRef<'_, T>,
    ) -> Result<Self, Error> {
        require_rows(rows, b)?;
        if !matches!(method, Method::Auto | Method::Qr | Method::Svd | Method::Lsmr) {
            let reason = "least squares takes qr or svd, or for a sparse matrix lsmr".into();
            return Err(Error::WrongMethod { method, reason });
        }
        let (full_rank, length) = (rows.min(cols), rows.max(cols));
        let tolerance = 2.0 * T::ROUNDOFF * length as f64;
        if tolerance >= 1.0 && full_rank > 0 {
            return Err(Error::BadOption(format!(
                "{} cannot tell the rank of a {rows}×{cols} matrix; use double precision",
                T::NAME
            )));
        }
        Ok(Request { method, full_rank, length, tolerance, limit: backward_error_limit::<T>(length) })
    }

    pub fn without_iteration(self) -> Result<Self, Error> {
        match self.method {
            Method::Lsmr => Err(self.refusal("it needs sparse storage".into())),
            _ => Ok(self),
        }
    }

    pub fn refusal(self, reason: String) -> Error {
        Error::WrongMethod { method: self.method, reason }
    }

    fn admit_rank(self, rank: usize) -> Result<(), Error> {
        if self.method == Method::Qr && rank < self.full_rank {
            return Err(
                self.refusal(format!("it needs the full rank {}, but the rank is {rank}", self.full_rank))
            );
        }
        Ok(())
    }

    /// The answer for an A with no entries.
    pub fn answer_with_zeros<T: Element, W: Element>(
        self,
        engine: Engine<'_>,
        mut x: MatMut<'_, T>,
    ) -> Result<Report, Error> {
        self.admit_rank(0)?;
        if !x.is_empty() {
            x.fill(T::ZERO);
        }
        let method = if self.method == Method::Auto { Method::Svd } else { self.method };
        Ok(report::<W>(engine, method, Some(0), Outcome::default()))
    }

    /// The checked answer from factors of type `W`.
    pub fn answer<T: Element, W: Element>(
        self,
        engine: Engine<'_>,
        problem: &dyn Residuals<T>,
        (inverse, spectrum): (&dyn Inverse<T>, Spectrum),
        (b, x): (MatRef<'_, T>, MatMut<'_, T>),
    ) -> Result<Report, Error> {
        let (Spectrum { method, rank, norm, dropped, rcond }, limit) = (spectrum, self.limit);
        self.admit_rank(rank)?;
        let check = Check { problem, norm, dropped, limit };
        let outcome = Columns { check, inverse }.solve::<W>(engine, b, x)?;
        match outcome.stop {
            Some(_) => Err(Error::NotConverged { backward_error: outcome.quality.backward_error, limit }),
            None => Ok(Report { rcond, ..report::<W>(engine, method, Some(rank), outcome) }),
        }
    }
}

/// The report of a method that worked in `W`.
pub(super) fn report<W: Element>(
    engine: Engine<'_>,
    method: Method,
    rank: Option<usize>,
    Outcome { quality, .. }: Outcome,
) -> Report {
    Report {
        method,
        rank,
        rcond: None,
        backward_error: quality.backward_error,
        iterations: quality.iterations,
        ..Report::of_nothing::<W>(engine)
    }
}
