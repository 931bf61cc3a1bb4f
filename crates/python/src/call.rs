//! One call of the solver: its options, the GIL, and Ctrl-C.

use crate::outcome;
use backsolve::{Error, Method, Solver};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use std::ops::ControlFlow;
use std::str::FromStr;
use std::sync::{Mutex, OnceLock};
use std::time::{Duration, Instant};

/// Operands of up to this many entries take microseconds, while winning the GIL back can take milliseconds.
const ENTRIES_UNDER_THE_GIL: usize = 1100;
/// Looking for signals takes the GIL, so it is done no more often than this.
const SIGNAL_INTERVAL: Duration = Duration::from_millis(50);

/// The keywords that do not depend on the dtype. Python only passes them on.
#[pyclass(frozen, module = "backsolve._native")]
#[derive(Clone, Copy, Default)]
pub struct Options {
    solver: Solver<'static>,
    /// An iteration can be long however small its matrix.
    asks_to_iterate: bool,
}

impl Options {
    pub fn parse(
        method: &str,
        precision: &str,
        tolerance: Option<f64>,
        threads: Option<isize>,
        device: &str,
        allow_ill_conditioned: bool,
    ) -> PyResult<Self> {
        let method: Method = word(method)?;
        let solver = Solver::new()
            .method(method)
            .precision(word(precision)?)
            .device(word(device)?)
            .allow_ill_conditioned(allow_ill_conditioned);
        Ok(Options { solver, asks_to_iterate: method.is_iterative() }
            .with(tolerance, Solver::tolerance)
            .with(at_least(1, "threads", threads)?, Solver::threads))
    }

    /// The bytes are a float so that `8e9` will do.
    pub fn with_memory_limit(self, bytes: Option<f64>) -> PyResult<Self> {
        if let Some(bytes) = bytes.filter(|&bytes| bytes.is_nan() || bytes < 0.0) {
            return Err(PyValueError::new_err(format!(
                "memory_limit must be a number of bytes, not {bytes}"
            )));
        }
        Ok(self.with(bytes.map(|bytes| bytes as usize), Solver::memory_limit))
    }

    pub fn with_iteration(
        self,
        preconditioner: Option<&str>,
        maxiter: Option<isize>,
        restart: Option<isize>,
    ) -> PyResult<Self> {
        Ok(Options { asks_to_iterate: self.asks_to_iterate || preconditioner.is_some(), ..self }
            .with(preconditioner.map(word).transpose()?, Solver::preconditioner)
            .with(at_least(0, "maxiter", maxiter)?, Solver::max_iterations)
            .with(at_least(1, "restart", restart)?, Solver::restart))
    }

    fn with<V>(self, value: Option<V>, set: impl FnMut(Solver<'static>, V) -> Solver<'static>) -> Self {
        Options { solver: value.into_iter().fold(self.solver, set), ..self }
    }

    /// As [`Self::attempt`], with the solver's error as an exception.
    pub fn run<R: Send>(
        self,
        py: Python<'_>,
        entries: usize,
        work: impl FnOnce(Solver<'_>) -> Result<R, Error> + Send,
    ) -> PyResult<R> {
        self.attempt(py, entries, work)?.map_err(|error| outcome::exception(py, error))
    }

    /// Runs `work` on operands of `entries` in all. Unless they are tiny, it runs without the GIL, and
    /// stops if a signal handler raises an exception.
    pub fn attempt<R: Send>(
        self,
        py: Python<'_>,
        entries: usize,
        work: impl FnOnce(Solver<'_>) -> R + Send,
    ) -> PyResult<R> {
        if entries <= ENTRIES_UNDER_THE_GIL && !self.asks_to_iterate {
            return Ok(work(self.solver));
        }
        let signals = Signals { last_look: Mutex::new(Instant::now()), raised: OnceLock::new() };
        let result = py.detach(|| work(self.solver.on_progress(&|_| signals.poll())));
        signals.raised.into_inner().map_or(Ok(result), Err)
    }
}

fn at_least(least: isize, keyword: &str, count: Option<isize>) -> PyResult<Option<usize>> {
    match count {
        Some(count) if count < least => {
            Err(PyValueError::new_err(format!("{keyword} must be at least {least}, not {count}")))
        }
        _ => Ok(count.map(isize::unsigned_abs)),
    }
}

pub fn word<T: FromStr<Err = Error>>(text: &str) -> PyResult<T> {
    text.parse().map_err(|error: Error| PyValueError::new_err(error.to_string()))
}

/// Lets Python's signal handlers run during a long call.
struct Signals {
    last_look: Mutex<Instant>,
    raised: OnceLock<PyErr>,
}

impl Signals {
    fn poll(&self) -> ControlFlow<()> {
        let mut last_look = self.last_look.lock().expect("nothing panics under this lock");
        if last_look.elapsed() >= SIGNAL_INTERVAL {
            // A daemon thread cannot attach once the interpreter is shutting down.
            if let Some(Err(exception)) = Python::try_attach(|py| py.check_signals()) {
                self.raised.get_or_init(|| exception);
            }
            *last_look = Instant::now();
        }
        if self.raised.get().is_some() { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
    }
}
