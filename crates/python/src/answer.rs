//! From the solver's matrices to NumPy arrays.

use crate::operand::{Number, Operand};
use crate::outcome;
use backsolve::{Layout, Mat, Solution};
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

/// X, as a vector if `b` is one, alone or with the report.
pub fn to_python<'py, T: Number>(
    solution: Solution<T>,
    b: &Operand<'py>,
    with_report: bool,
) -> PyResult<Bound<'py, PyAny>> {
    let shape = [solution.x.rows(), solution.x.cols()];
    in_shape(b.py(), solution, &shape[..if b.is_vector() { 1 } else { 2 }], with_report)
}

/// X in the given shape, alone or with the report.
pub fn in_shape<'py, T: Number>(
    py: Python<'py>,
    Solution { x, report, .. }: Solution<T>,
    shape: &[usize],
    with_report: bool,
) -> PyResult<Bound<'py, PyAny>> {
    let x = to_array(py, x, shape)?;
    if with_report { Ok((x, outcome::report(py, &report)?).into_pyobject(py)?.into_any()) } else { Ok(x) }
}

/// A matrix with no gaps, as an array of the same number of entries.
pub fn to_array<'py, T: Number>(
    py: Python<'py>,
    mut matrix: Mat<T>,
    shape: &[usize],
) -> PyResult<Bound<'py, PyAny>> {
    let (shape, by_columns) = (IxDyn(shape), matrix.layout() == Layout::ColMajor);
    let entries = matrix.as_mut_slice();
    assert_eq!(entries.len(), shape.size(), "the matrix has gaps");
    if size_of_val(entries) <= COPIED_BYTES {
        // SAFETY: the new array is contiguous, has room for the entries, and is filled before it is seen.
        return unsafe {
            let array = PyArray::<T, IxDyn>::new(py, shape, by_columns);
            array.data().copy_from_nonoverlapping(entries.as_ptr(), entries.len());
            Ok(array.into_any())
        };
    }
    let start = entries.as_mut_ptr();
    let owner = Bound::new(py, Storage { _matrix: Box::new(matrix) })?.into_any();
    // SAFETY: the entries are on the heap and stay put. The array keeps `owner` alive, which never uses them.
    unsafe {
        let view = ArrayViewMut::from_shape_ptr(shape.set_f(by_columns), start);
        Ok(PyArray::borrow_from_array(&view, owner).into_any())
    }
}
