//! Reports and errors as the Python objects of `backsolve._outcomes`.

use backsolve::{Error, Report, Status};
use pyo3::exceptions::{PyMemoryError, PyRuntimeError, PyValueError};
use pyo3::import_exception;
use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;
use pyo3::types::{PyTuple, PyType};

import_exception!(backsolve._outcomes, SingularError);
import_exception!(backsolve._outcomes, ConvergenceError);

pub fn report<'py>(py: Python<'py>, status: Status, report: &Report) -> PyResult<Bound<'py, PyAny>> {
    static CLASS: PyOnceLock<Py<PyType>> = PyOnceLock::new();
    let required = (
        status.name(),
        report.method.name(),
        report.precision,
        report.backward_error,
        report.rcond,
        report.iterations,
        report.seconds,
        report.equilibrated,
        report.kernels,
        PyTuple::new(py, report.abandoned.iter().map(ToString::to_string))?,
        report.rank,
        report.structure.name(),
    );
    let ranks = report.ranks.iter().map(|rank| {
        let figures = (rank.compute_seconds, rank.communication_seconds, rank.bytes_sent);
        py.import("backsolve._outcomes")?.call_method1("RankReport", figures)
    });
    let ranks = PyTuple::new(py, ranks.collect::<PyResult<Vec<_>>>()?)?;
    // PyO3 converts tuples of up to twelve.
    let optional = (
        report.preconditioner,
        report.residual,
        ranks,
        report.exchange.map(|scheme| scheme.name()),
        report.digits(),
    );
    let fields = required.into_pyobject(py)?.add(optional)?;
    CLASS.import(py, "backsolve._outcomes", "Report")?.call1(fields.cast_into::<PyTuple>()?)
}

pub fn exception(py: Python<'_>, error: Error) -> PyErr {
    exception_saying(py, &error, error.to_string())
}

/// The exception of the class that `error` has.
pub fn exception_saying(py: Python<'_>, error: &Error, message: String) -> PyErr {
    let exception = match (error.status(), error) {
        (_, Error::OutOfMemory(_) | Error::FactorsTooLarge { .. }) => PyMemoryError::new_err(message),
        (Status::Singular, _) => SingularError::new_err(message),
        (Status::NotConverged, _) => ConvergenceError::new_err(message),
        (Status::InvalidInput, _) => PyValueError::new_err(message),
        _ => PyRuntimeError::new_err(message),
    };
    add_details(exception.value(py), error).err().unwrap_or(exception)
}

fn add_details(exception: &Bound<'_, PyAny>, error: &Error) -> PyResult<()> {
    exception.setattr("advice", error.advice().map(|advice| advice.replace("max_iterations", "maxiter")))?;
    match error {
        Error::Singular { rcond, .. } => exception.setattr("rcond", rcond),
        Error::Unfinished(unfinished) => {
            exception.setattr("reason", unfinished.stop.name())?;
            exception.setattr("report", report(exception.py(), error.status(), &unfinished.report)?)
        }
        _ => Ok(()),
    }
}
