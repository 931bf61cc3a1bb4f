//! Arguments whose errors wait, since a rank of a cluster must tell the others before it raises one.

use pyo3::exceptions::PyTypeError;
use pyo3::prelude::*;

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
