//! A sparse matrix kept for products. `backsolve.Operator` derives from it, so that `op @ x` runs no Python code.

use crate::call::Options;
use crate::operand::{Dtype, Number, Operand, with_number_type};
use crate::sparse::SparseArrays;
use crate::{answer, outcome};
use backsolve::{AsSparse, Operator, Transpose};
use numpy::{PyArray1, PyArrayDescr, PyUntypedArrayMethods};
use pyo3::exceptions::PyTypeError;
use pyo3::intern;
use pyo3::prelude::*;
use std::any::Any;
use std::sync::Arc;

/// A product of up to this many terms takes some microseconds, while winning the GIL back can take milliseconds.
const TERMS_UNDER_THE_GIL: usize = 100_000;

#[pyclass(frozen, subclass, module = "backsolve._native")]
pub struct Product {
    kept: Arc<dyn Kept>,
    dtype: Dtype,
    #[pyo3(get, name = "_transposed")]
    transposed: bool,
    #[pyo3(get, name = "_conjugated")]
    conjugated: bool,
    #[pyo3(get, name = "_threads")]
    threads: Option<isize>,
}

#[pymethods]
impl Product {
    /// Copies `backsolve._sparse.Arrays`, or shares the storage of another product.
    #[new]
    #[pyo3(signature = (source, threads = None, transposed = false, conjugated = false))]
    fn new(
        source: &Bound<'_, PyAny>,
        threads: Option<isize>,
        transposed: bool,
        conjugated: bool,
    ) -> PyResult<Self> {
        let (kept, dtype) = match source.cast::<Product>() {
            Ok(other) => (other.get().kept.clone(), other.get().dtype),
            Err(_) => {
                let options = Options::parse("auto", "auto", None, threads, "cpu", false)?;
                let arrays = SparseArrays::new(source)?;
                (with_number_type!(arrays.dtype(), tune_as(source.py(), &arrays, options))?, arrays.dtype())
            }
        };
        Ok(Product { kept, dtype, transposed, conjugated, threads })
    }

    /// The rows and columns.
    #[getter]
    fn shape(&self) -> (usize, usize) {
        let (rows, cols) = self.kept.rows_and_cols();
        if self.transposed { (cols, rows) } else { (rows, cols) }
    }

    /// The type of the entries.
    #[getter]
    fn dtype<'py>(&self, py: Python<'py>) -> Bound<'py, PyArrayDescr> {
        self.kept.descriptor(py)
    }

    /// The number of entries that are not zero.
    #[getter]
    fn nnz(&self) -> usize {
        self.kept.entries()
    }

    /// The storage that was chosen from the pattern: "diagonals", "tiles" or "triangle".
    #[getter]
    fn storage(&self) -> &'static str {
        self.kept.storage_name()
    }

    /// Copies of the offsets, columns and values, before any transposition or conjugation.
    fn _rows<'py>(&self, py: Python<'py>) -> PyResult<[Bound<'py, PyAny>; 3]> {
        self.kept.rows(py)
    }

    fn __matmul__<'py>(this: &Bound<'py, Self>, x: &Bound<'py, PyAny>) -> PyResult<Bound<'py, PyAny>> {
        let product = this.get();
        match Operand::all_in_place([x]) {
            Some([x]) if x.dtype() == product.dtype && matches!(x.array().ndim(), 1 | 2) => {
                product.kept.times(&x, product.transposed, product.conjugated)
            }
            _ => this.call_method1(intern!(this.py(), "_times_any"), (x,)),
        }
    }

    /// A method in the subclass would replace the slot that this shares with `__matmul__`, and slow it.
    fn __rmatmul__<'py>(this: &Bound<'py, Self>, x: &Bound<'py, PyAny>) -> PyResult<Bound<'py, PyAny>> {
        this.call_method1(intern!(this.py(), "_any_times"), (x,))
    }
}

impl Product {
    pub fn number_type(&self) -> Dtype {
        self.dtype
    }

    /// The stored matrix, whatever view of it this is.
    pub fn operator<T: Number>(&self) -> PyResult<&Operator<T>> {
        (&*self.kept as &dyn Any).downcast_ref().ok_or_else(|| PyTypeError::new_err("the dtypes differ"))
    }
}

fn tune_as<T: Number>(
    py: Python<'_>,
    arrays: &SparseArrays<'_>,
    options: Options,
) -> PyResult<Arc<dyn Kept>> {
    let a = arrays.view::<T>()?;
    Ok(Arc::new(options.run(py, a.shape().0.saturating_mul(a.shape().1), |solver| solver.operator(a))?))
}

/// An operator with its number type hidden, since a Python class cannot be generic.
trait Kept: Any + Send + Sync {
    fn rows_and_cols(&self) -> (usize, usize);
    fn descriptor<'py>(&self, py: Python<'py>) -> Bound<'py, PyArrayDescr>;
    fn entries(&self) -> usize;
    fn storage_name(&self) -> &'static str;
    fn rows<'py>(&self, py: Python<'py>) -> PyResult<[Bound<'py, PyAny>; 3]>;
    fn times<'py>(&self, x: &Operand<'py>, transposed: bool, conjugated: bool)
    -> PyResult<Bound<'py, PyAny>>;
}

impl<T: Number> Kept for Operator<T> {
    fn rows_and_cols(&self) -> (usize, usize) {
        self.shape()
    }

    fn descriptor<'py>(&self, py: Python<'py>) -> Bound<'py, PyArrayDescr> {
        numpy::dtype::<T>(py)
    }

    fn entries(&self) -> usize {
        self.nonzeros()
    }

    fn storage_name(&self) -> &'static str {
        self.storage()
    }

    fn rows<'py>(&self, py: Python<'py>) -> PyResult<[Bound<'py, PyAny>; 3]> {
        let rows = self.to_csr(Default::default()).map_err(|error| outcome::exception(py, error.into()))?;
        Ok([
            PyArray1::from_slice(py, rows.offsets()).into_any(),
            PyArray1::from_slice(py, rows.columns()).into_any(),
            PyArray1::from_slice(py, rows.values()).into_any(),
        ])
    }

    fn times<'py>(
        &self,
        x: &Operand<'py>,
        transposed: bool,
        conjugated: bool,
    ) -> PyResult<Bound<'py, PyAny>> {
        let (py, columns) = (x.py(), x.as_columns::<T>()?);
        let multiply = || match (transposed, conjugated && T::COMPLEX) {
            (false, false) => self.multiply(Transpose::No, columns),
            (true, false) => self.multiply(Transpose::Yes, columns),
            (true, true) => self.multiply(Transpose::Adjoint, columns),
            // ĀX is the conjugate of AX̄.
            (false, true) => self.multiply(Transpose::No, columns.conjugate()).map(|mut y| {
                y.as_mut_slice().iter_mut().for_each(|entry| *entry = entry.conjugate());
                y
            }),
        };
        let is_brief = self.nonzeros().saturating_mul(columns.cols()) <= TERMS_UNDER_THE_GIL;
        let y = if is_brief { multiply() } else { py.detach(multiply) };
        let y = y.map_err(|error| outcome::exception(py, error))?;
        let shape = [y.rows(), y.cols()];
        answer::to_array(py, y, &shape[..x.array().ndim()])
    }
}
