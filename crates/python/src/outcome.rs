//! Reports and errors as the Python objects of `backsolve._outcomes`.

use backsolve::{Error, Report, Status};
use pyo3::exceptions::{PyMemoryError, PyRuntimeError, PyValueError};
use pyo3::import_exception;
use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;
use pyo3::types::{PyTuple, PyType};

import_exception!(backsolve._outcomes, SingularError);
import_exception!(backsolve._outcomes, ConvergenceError);

pub fn report<'py>(py: Python<'py>, report: &Report) -> PyResult<Bound<'py, PyAny>> {
    static CLASS: PyOnceLock<Py<PyType>> = PyOnceLock::new();
    CLASS.import(py, "backsolve._outcomes", "Report")?.call1((
        Status::Solved.name(),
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
    ))
}

pub fn exception(py: Python<'_>, error: Error) -> PyErr {
    exception_saying(py, &error, error.to_string())
}

/// The exception of the class that `error` has.
pub fn exception_saying(py: Python<'_>, error: &Error, message: String) -> PyErr {
    let exception = match (error.status(), error) {
        (_, Error::OutOfMemory(_)) => PyMemoryError::new_err(message),
        (Status::Singular, _) => SingularError::new_err(message),
        (Status::NotConverged, _) => ConvergenceError::new_err(message),
        (Status::InvalidInput, _) => PyValueError::new_err(message),
        _ => PyRuntimeError::new_err(message),
    };
    match error {
        Error::Singular { rcond, .. } => {
            exception.value(py).setattr("rcond", rcond).err().unwrap_or(exception)
        }
        _ => exception,
    }
}
