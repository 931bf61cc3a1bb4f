//! From the solver's matrices to NumPy arrays.

use crate::operand::{Number, Operand};
use crate::outcome;
use backsolve::{Error, Layout, Mat, Solution, Status};
use numpy::ndarray::{ArrayViewMut, Dimension, IxDyn, ShapeBuilder};
use numpy::{PyArray, PyArrayMethods};
use pyo3::prelude::*;

/// Up to this size a copy is cheaper than an owner object, and lets the solver reuse its buffer.
const COPIED_BYTES: usize = 16 << 10;

/// Keeps the memory of an array alive.
#[pyclass(frozen, module = "backsolve._native")]
struct Storage {
    _matrix: Box<dyn Send + Sync>,
}

/// X, as a vector if `b` is one, alone or with the report. The exception of an iteration gets its best iterate.
pub fn to_python<'py, T: Number>(
    result: Result<Solution<T>, Error>,
    b: &Operand<'py>,
    with_report: bool,
) -> PyResult<Bound<'py, PyAny>> {
    let (py, dimensions) = (b.py(), if b.is_vector() { 1 } else { 2 });
    let error = match result {
        Ok(solution) => {
            let shape = [solution.x.rows(), solution.x.cols()];
            return in_shape(py, solution, &shape[..dimensions], with_report);
        }
        Err(error) => error,
    };
    let exception = outcome::exception_saying(py, &error, error.to_string());
    if let Error::Unfinished(unfinished) = error
        && let Some(best) = unfinished.best_iterate::<T>()
    {
        let x = copied(py, best.as_slice(), &[best.rows(), best.cols()][..dimensions], best.layout());
        exception.value(py).setattr("x", x)?;
    }
    Err(exception)
}

/// X in the given shape, alone or with the report.
pub fn in_shape<'py, T: Number>(
    py: Python<'py>,
    Solution { x, report, .. }: Solution<T>,
    shape: &[usize],
    with_report: bool,
) -> PyResult<Bound<'py, PyAny>> {
    let x = to_array(py, x, shape)?;
    if with_report {
        Ok((x, outcome::report(py, Status::Solved, &report)?).into_pyobject(py)?.into_any())
    } else {
        Ok(x)
    }
}

/// A matrix with no gaps, as an array of the same number of entries.
pub fn to_array<'py, T: Number>(
    py: Python<'py>,
    mut matrix: Mat<T>,
    shape: &[usize],
) -> PyResult<Bound<'py, PyAny>> {
    if size_of_val(matrix.as_slice()) <= COPIED_BYTES {
        return Ok(copied(py, matrix.as_slice(), shape, matrix.layout()));
    }
    let (shape, by_columns) = (IxDyn(shape), matrix.layout() == Layout::ColMajor);
    let entries = matrix.as_mut_slice();
    assert_eq!(entries.len(), shape.size(), "the matrix has gaps");
    let start = entries.as_mut_ptr();
    let owner = Bound::new(py, Storage { _matrix: Box::new(matrix) })?.into_any();
    // SAFETY: the entries are on the heap and stay put. The array keeps `owner` alive, which never uses them.
    unsafe {
        let view = ArrayViewMut::from_shape_ptr(shape.set_f(by_columns), start);
        Ok(PyArray::borrow_from_array(&view, owner).into_any())
    }
}

fn copied<'py, T: Number>(
    py: Python<'py>,
    entries: &[T],
    shape: &[usize],
    layout: Layout,
) -> Bound<'py, PyAny> {
    assert_eq!(entries.len(), shape.iter().product::<usize>(), "the matrix has gaps");
    // SAFETY: the new array is contiguous, has room for the entries, and is filled before it is seen.
    unsafe {
        let array = PyArray::<T, IxDyn>::new(py, shape, layout == Layout::ColMajor);
        array.data().copy_from_nonoverlapping(entries.as_ptr(), entries.len());
        array.into_any()
    }
}
