//! One call of the solver: its options, the GIL, and Ctrl-C.

use crate::outcome;
use backsolve::{Device, Error, Method, Precision, Solver};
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

/// The keywords that the calls share.
#[derive(Clone, Copy)]
pub struct Options {
    method: Method,
    precision: Precision,
    tolerance: Option<f64>,
    threads: Option<usize>,
    device: Device,
    allow_ill_conditioned: bool,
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
        if let Some(count @ ..1) = threads {
            return Err(PyValueError::new_err(format!("threads must be at least 1, not {count}")));
        }
        Ok(Options {
            method: word(method)?,
            precision: word(precision)?,
            tolerance,
            threads: threads.map(isize::unsigned_abs),
            device: word(device)?,
            allow_ill_conditioned,
        })
    }

    /// Runs `work` on operands of `entries` in all. Unless they are tiny, it runs without the GIL, and
    /// stops if a signal handler raises an exception.
    pub fn run<R: Send>(
        self,
        py: Python<'_>,
        entries: usize,
        work: impl FnOnce(Solver<'_>) -> Result<R, Error> + Send,
    ) -> PyResult<R> {
        let result = if entries <= ENTRIES_UNDER_THE_GIL {
            work(self.solver())
        } else {
            let signals = Signals { last_look: Mutex::new(Instant::now()), raised: OnceLock::new() };
            let result = py.detach(|| work(self.solver().on_progress(&|_| signals.poll())));
            if let Some(exception) = signals.raised.into_inner() {
                return Err(exception);
            }
            result
        };
        result.map_err(|error| outcome::exception(py, error))
    }

    fn solver<'a>(self) -> Solver<'a> {
        let mut solver = Solver::new()
            .method(self.method)
            .precision(self.precision)
            .device(self.device)
            .allow_ill_conditioned(self.allow_ill_conditioned);
        if let Some(tolerance) = self.tolerance {
            solver = solver.tolerance(tolerance);
        }
        if let Some(threads) = self.threads {
            solver = solver.threads(threads);
        }
        solver
    }
}

fn word<T: FromStr<Err = Error>>(text: &str) -> PyResult<T> {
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
