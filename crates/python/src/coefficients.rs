//! The entries of A, in each form that `backsolve._systems.prepared` gives it.

use crate::operand::{Dtype, Number, Operand};
use crate::product::Product;
use crate::sparse::SparseArrays;
use backsolve::{AsSparse, MatRef, Operator, SparseRef};
use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;
use pyo3::types::PyTuple;

pub enum Coefficients<'py> {
    Dense(Operand<'py>),
    Sparse(SparseArrays<'py>),
    Tuned(Bound<'py, Product>),
}

/// [`Coefficients`] that can be read without the GIL.
#[derive(Clone, Copy)]
pub enum View<'a, T: Number> {
    Dense(MatRef<'a, T>),
    Sparse(Sparse<'a, T>),
}

#[derive(Clone, Copy)]
pub enum Sparse<'a, T: Number> {
    Arrays(SparseRef<'a, T>),
    Tuned(&'a Operator<T>),
}

impl<'py> Coefficients<'py> {
    pub fn new(prepared: &Bound<'py, PyAny>) -> PyResult<Self> {
        Ok(if prepared.is_instance_of::<PyTuple>() {
            Coefficients::Sparse(SparseArrays::new(prepared)?)
        } else if let Ok(product) = prepared.cast::<Product>() {
            Coefficients::Tuned(product.clone())
        } else {
            let [dense] = Operand::of_one_dtype([prepared])?;
            Coefficients::Dense(dense)
        })
    }

    /// The caller's A and B, in the dtype that they promote to.
    pub fn promoted_with(a: &Bound<'py, PyAny>, b: &Bound<'py, PyAny>) -> PyResult<(Self, Operand<'py>)> {
        if let Some([a, b]) = Operand::all_in_place([a, b]) {
            return Ok((Coefficients::Dense(a), b));
        }
        static PREPARED: PyOnceLock<Py<PyAny>> = PyOnceLock::new();
        let [a, b]: [Bound<'py, PyAny>; 2] =
            PREPARED.import(a.py(), "backsolve._systems", "prepared")?.call1((a, b))?.extract()?;
        let [b] = Operand::of_one_dtype([&b])?;
        Ok((Self::new(&a)?, b))
    }

    pub fn dtype(&self) -> Dtype {
        match self {
            Coefficients::Dense(dense) => dense.dtype(),
            Coefficients::Sparse(arrays) => arrays.dtype(),
            Coefficients::Tuned(product) => product.get().number_type(),
        }
    }

    pub fn view<T: Number>(&self) -> PyResult<View<'_, T>> {
        Ok(match self {
            Coefficients::Dense(dense) => View::Dense(dense.as_matrix()?),
            Coefficients::Sparse(arrays) => View::Sparse(Sparse::Arrays(arrays.view()?)),
            Coefficients::Tuned(product) => View::Sparse(Sparse::Tuned(product.get().operator()?)),
        })
    }
}

impl<T: Number> View<'_, T> {
    /// The entries, zeros included, since factors may fill them in.
    pub fn size(&self) -> usize {
        let (rows, cols) = match self {
            View::Dense(a) => a.shape(),
            View::Sparse(a) => a.get().shape(),
        };
        rows.saturating_mul(cols)
    }
}

impl<T: Number> Sparse<'_, T> {
    pub fn get(&self) -> &dyn AsSparse<T> {
        match self {
            Sparse::Arrays(arrays) => arrays,
            Sparse::Tuned(operator) => operator,
        }
    }
}
