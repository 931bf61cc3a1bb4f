//! Arguments whose errors wait, since a rank of a cluster must tell the others before it raises one.

use pyo3::exceptions::PyTypeError;
use pyo3::prelude::*;
use pyo3::types::PyDict;

/// The error that Python would have raised for keywords that `function` does not have.
pub fn refuse_unknown(function: &str, keywords: Option<&Bound<'_, PyDict>>) -> PyResult<()> {
    keywords.into_iter().flatten().next().map_or(Ok(()), |(name, _)| {
        Err(PyTypeError::new_err(format!("{function}() got an unexpected keyword argument '{name}'")))
    })
}

pub struct Keyword<T>(PyResult<T>);

impl<T> Keyword<T> {
    pub fn of(default: T) -> Self {
        Keyword(Ok(default))
    }

    #[inline]
    pub fn named(self, name: &str) -> PyResult<T> {
        self.0.map_err(|error| {
            Python::attach(|py| match error.is_instance_of::<PyTypeError>(py) {
                true => PyTypeError::new_err(format!("argument '{name}': {}", error.value(py))),
                false => error,
            })
        })
    }
}

impl<'a, 'py, T: FromPyObject<'a, 'py>> FromPyObject<'a, 'py> for Keyword<T> {
    type Error = PyErr;

    #[inline]
    fn extract(object: Borrowed<'a, 'py, PyAny>) -> PyResult<Self> {
        Ok(Keyword(T::extract(object).map_err(Into::into)))
    }
}
