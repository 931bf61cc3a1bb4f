//! A sparse matrix's arrays, read in place.

use crate::operand::{Dtype, Number, Operand};
use backsolve::{Index, SparseRef};
use numpy::{PyArray1, PyArrayMethods};
use pyo3::prelude::*;

/// From `backsolve._sparse.Arrays`. Only the solver checks what the arrays hold.
pub struct SparseArrays<'py> {
    format: Format,
    shape: (usize, usize),
    outer: Indices<'py>,
    inner: Indices<'py>,
    values: Operand<'py>,
}

enum Format {
    Csr,
    Csc,
    Coo,
}

enum Indices<'py> {
    Narrow(Bound<'py, PyArray1<i32>>),
    Wide(Bound<'py, PyArray1<i64>>),
}

impl<'py> Indices<'py> {
    fn new(array: &Bound<'py, PyAny>) -> PyResult<Self> {
        Ok(match array.cast() {
            Ok(narrow) => Indices::Narrow(narrow.clone()),
            Err(_) => Indices::Wide(array.cast()?.clone()),
        })
    }
}

impl<'py> SparseArrays<'py> {
    pub fn new(arrays: &Bound<'py, PyAny>) -> PyResult<Self> {
        let [format, shape, outer, inner, values]: [Bound<'py, PyAny>; 5] = arrays.extract()?;
        let format = match format.extract()? {
            "csr" => Format::Csr,
            "csc" => Format::Csc,
            _ => Format::Coo,
        };
        let ([values], shape) = (Operand::of_one_dtype([&values])?, shape.extract()?);
        Ok(SparseArrays { format, shape, outer: Indices::new(&outer)?, inner: Indices::new(&inner)?, values })
    }

    pub fn dtype(&self) -> Dtype {
        self.values.dtype()
    }

    pub fn view<T: Number>(&self) -> PyResult<SparseRef<'_, T>> {
        match &self.outer {
            Indices::Narrow(outer) => self.view_with(slice(outer)?),
            Indices::Wide(outer) => self.view_with(slice(outer)?),
        }
    }

    fn view_with<'a, T: Number>(&'a self, outer: &'a [impl Index]) -> PyResult<SparseRef<'a, T>> {
        match &self.inner {
            Indices::Narrow(inner) => self.view_of(outer, slice(inner)?),
            Indices::Wide(inner) => self.view_of(outer, slice(inner)?),
        }
    }

    fn view_of<'a, T: Number>(
        &'a self,
        outer: &'a [impl Index],
        inner: &'a [impl Index],
    ) -> PyResult<SparseRef<'a, T>> {
        let (shape, values) = (self.shape, self.values.as_slice()?);
        Ok(match self.format {
            Format::Csr => SparseRef::csr(shape, outer, inner, values),
            Format::Csc => SparseRef::csc(shape, outer, inner, values),
            Format::Coo => SparseRef::coo(shape, outer, inner, values),
        })
    }
}

fn slice<'a, I: numpy::Element>(array: &'a Bound<'_, PyArray1<I>>) -> PyResult<&'a [I]> {
    // SAFETY: gaps and misalignment are refused. As with NumPy's own routines, the caller must not write to the
    // array from another thread.
    Ok(unsafe { array.as_slice() }?)
}
