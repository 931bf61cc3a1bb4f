//! Matrices from files and to them.

use crate::answer::to_array;
use crate::operand::{Number, Operand, with_number_type};
use backsolve::Mat;
use backsolve_io::{AnyMat, Array, Cause, Coordinates, Error, Output, Stored, Warning};
use numpy::{IntoPyArray, PyReadonlyArray1};
use pyo3::IntoPyObjectExt;
use pyo3::exceptions::{PyMemoryError, PyOSError, PyValueError};
use pyo3::prelude::*;
use std::io::ErrorKind::{NotFound, PermissionDenied, StorageFull};
use std::path::{Path, PathBuf};

/// The matrix, any right-hand sides stored with it, the notes and the warnings. A sparse matrix comes as its shape,
/// rows, columns and values.
#[pyfunction]
pub fn read_file(py: Python<'_>, path: PathBuf) -> PyResult<Bound<'_, PyAny>> {
    let Array { matrix, is_vector, sides, notes, warnings, .. } =
        py.detach(|| backsolve_io::read_stored(&path)).map_err(exception)?;
    let told = |warning: &Warning| format!("{}: {warning}", path.display());
    if let Some(warning) = warnings.iter().find(|warning| matches!(warning, Warning::BothTriangles { .. })) {
        return Err(PyValueError::new_err(told(warning)));
    }
    let matrix = match matrix {
        Stored::Dense(matrix) => dense(py, matrix, is_vector)?,
        Stored::RealSparse(entries) => sparse(py, entries)?,
        Stored::ComplexSparse(entries) => sparse(py, entries)?,
    };
    let sides = sides.map(|sides| dense(py, sides, true)).transpose()?;
    (matrix, sides, notes, warnings.iter().map(told).collect::<Vec<_>>()).into_bound_py_any(py)
}

/// With `may_be_vector`, one column gets one dimension.
fn dense(py: Python<'_>, matrix: AnyMat, may_be_vector: bool) -> PyResult<Bound<'_, PyAny>> {
    fn of_type<T: Number>(py: Python<'_>, matrix: Mat<T>, may_be_vector: bool) -> PyResult<Bound<'_, PyAny>> {
        let shape = [matrix.rows(), matrix.cols()];
        to_array(py, matrix, &shape[..if may_be_vector && shape[1] == 1 { 1 } else { 2 }])
    }
    match matrix {
        AnyMat::F32(matrix) => of_type(py, matrix, may_be_vector),
        AnyMat::F64(matrix) => of_type(py, matrix, may_be_vector),
        AnyMat::C32(matrix) => of_type(py, matrix, may_be_vector),
        AnyMat::C64(matrix) => of_type(py, matrix, may_be_vector),
    }
}

fn sparse<T: Number>(
    py: Python<'_>,
    Coordinates { shape, rows, cols, values }: Coordinates<T>,
) -> PyResult<Bound<'_, PyAny>> {
    (shape, rows.into_pyarray(py), cols.into_pyarray(py), values.into_pyarray(py)).into_bound_py_any(py)
}

#[pyfunction]
pub fn write_dense(path: PathBuf, a: &Bound<'_, PyAny>) -> PyResult<()> {
    fn of_type<T: Number>(path: &Path, a: &Operand<'_>) -> PyResult<()> {
        let (matrix, is_vector) = (a.as_columns::<T>()?, a.is_vector());
        a.py().detach(|| Output::new(path)?.write(matrix, is_vector)).map_err(exception)
    }
    let [a] = Operand::of_one_dtype([a])?;
    with_number_type!(a.dtype(), of_type(&path, &a))
}

#[pyfunction]
pub fn write_sparse(
    path: PathBuf,
    shape: (usize, usize),
    rows: PyReadonlyArray1<'_, u32>,
    cols: PyReadonlyArray1<'_, u32>,
    values: &Bound<'_, PyAny>,
) -> PyResult<()> {
    fn of_type<T: Number>(
        path: &Path,
        shape: (usize, usize),
        [rows, cols]: [&[u32]; 2],
        values: &Operand<'_>,
    ) -> PyResult<()> {
        let (py, values) = (values.py(), values.as_slice::<T>()?);
        py.detach(|| Output::new(path)?.write_sparse(shape, rows, cols, values)).map_err(exception)
    }
    let [values] = Operand::of_one_dtype([values])?;
    with_number_type!(values.dtype(), of_type(&path, shape, [rows.as_slice()?, cols.as_slice()?], &values))
}

fn exception(error: Error) -> PyErr {
    match &error.cause {
        // With a number, Python picks the subclass, such as FileNotFoundError.
        Cause::System(cause) if cause.raw_os_error().is_some() => {
            PyOSError::new_err((cause.raw_os_error(), error.to_string()))
        }
        Cause::System(cause) if matches!(cause.kind(), NotFound | PermissionDenied | StorageFull) => {
            std::io::Error::new(cause.kind(), error.to_string()).into()
        }
        _ if error.is_exhaustion() => PyMemoryError::new_err(error.to_string()),
        _ => PyValueError::new_err(error.to_string()),
    }
}
