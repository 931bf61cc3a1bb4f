//! Calls from the solver back into the caller's Python functions.

use crate::operand::{Number, Operand};
use backsolve::Step;
use numpy::PyArray1;
use pyo3::exceptions::PyStopIteration;
use pyo3::prelude::*;
use std::ops::ControlFlow;
use std::sync::OnceLock;

/// Keeps the first exception of any function until the solver has returned.
#[derive(Default)]
pub struct Hooks {
    raised: OnceLock<PyErr>,
}

impl Hooks {
    /// A function from `backsolve._maps` as a linear map. It gets a copy of x, which it may keep or change.
    pub fn map<T: Number>(&self, function: &Py<PyAny>) -> impl Fn(&[T], &mut [T]) -> ControlFlow<()> {
        move |x, y| {
            self.call(|py| {
                let result = function.bind(py).call1((PyArray1::from_slice(py, x),))?;
                let [result] = Operand::of_one_dtype([&result])?;
                y.copy_from_slice(result.as_slice()?);
                Ok(ControlFlow::Continue(()))
            })
        }
    }

    /// `function` as the listener to each iteration.
    pub fn callback(&self, function: &Py<PyAny>) -> impl Fn(Step) -> ControlFlow<()> {
        move |step| {
            self.call(|py| match function.call1(py, (step.iterations, step.residual)) {
                Err(exception) if exception.is_instance_of::<PyStopIteration>(py) => {
                    Ok(ControlFlow::Break(()))
                }
                result => result.map(|_| ControlFlow::Continue(())),
            })
        }
    }

    pub fn finish(self) -> PyResult<()> {
        self.raised.into_inner().map_or(Ok(()), Err)
    }

    fn call(&self, work: impl FnOnce(Python<'_>) -> PyResult<ControlFlow<()>>) -> ControlFlow<()> {
        if self.raised.get().is_some() {
            return ControlFlow::Break(());
        }
        // A daemon thread cannot attach once the interpreter is shutting down.
        Python::try_attach(work).unwrap_or(Ok(ControlFlow::Break(()))).unwrap_or_else(|exception| {
            self.raised.get_or_init(|| exception);
            ControlFlow::Break(())
        })
    }
}
