//! Keywords that are read on demand. A call with none pays for none, and a rank of a cluster can tell the others of a
//! bad one before it raises the error.

use pyo3::exceptions::PyTypeError;
use pyo3::prelude::*;
use pyo3::pybacked::PyBackedStr;
use pyo3::types::PyDict;

pub struct Keywords<'py>(Vec<(PyBackedStr, Bound<'py, PyAny>)>);

impl<'py> Keywords<'py> {
    pub fn new(given: Option<&Bound<'py, PyDict>>) -> PyResult<Self> {
        given
            .into_iter()
            .flatten()
            .map(|(name, value)| Ok((name.extract()?, value)))
            .collect::<PyResult<_>>()
            .map(Self)
    }

    /// Takes a keyword out, unless it is absent.
    fn take(&mut self, name: &str) -> Option<Bound<'py, PyAny>> {
        self.0.iter().position(|(given, _)| given == name).map(|index| self.0.remove(index).1)
    }

    /// Takes one whose default is `None`.
    pub fn object(&mut self, name: &str) -> Option<Bound<'py, PyAny>> {
        self.take(name).filter(|value| !value.is_none())
    }

    /// Takes one and converts it, with the error that Python would have raised.
    pub fn value<T: FromPyObjectOwned<'py>>(&mut self, name: &str) -> PyResult<Option<T>> {
        let convert = |value: Bound<'py, PyAny>| {
            value.extract().map_err(Into::into).map_err(|error: PyErr| {
                match error.is_instance_of::<PyTypeError>(value.py()) {
                    true => PyTypeError::new_err(format!("argument '{name}': {}", error.value(value.py()))),
                    false => error,
                }
            })
        };
        self.take(name).map(convert).transpose()
    }

    /// The error for any that have not been taken, which `function` therefore does not have.
    pub fn refuse_rest(self, function: &str) -> PyResult<()> {
        self.0.first().map_or(Ok(()), |(name, _)| {
            Err(PyTypeError::new_err(format!("{function}() got an unexpected keyword argument '{name}'")))
        })
    }
}
