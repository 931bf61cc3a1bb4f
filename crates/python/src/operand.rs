//! From Python's array-likes to views, with no copy where NumPy's memory can be read in place.

use backsolve::{MatRef, StackRef};
use numpy::npyffi::NPY_TYPES::{NPY_CDOUBLE, NPY_CFLOAT, NPY_DOUBLE, NPY_FLOAT};
use numpy::{
    PyArray1, PyArrayDescrMethods, PyArrayDyn, PyArrayMethods, PyUntypedArray, PyUntypedArrayMethods,
};
use pyo3::exceptions::{PyTypeError, PyValueError};
use pyo3::intern;
use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;
use pyo3::types::PyTuple;

/// A number type that both the solver and NumPy know.
pub trait Number: backsolve::Element + numpy::Element {}
impl<T: backsolve::Element + numpy::Element> Number for T {}

/// A [`Number`] that is known only at run time.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Dtype {
    F32,
    F64,
    C32,
    C64,
}

/// Calls a function that is generic over a [`Number`], with the one that a [`Dtype`] names.
macro_rules! with_number_type {
    ($dtype:expr, $function:ident $arguments:tt) => {
        match $dtype {
            $crate::operand::Dtype::F32 => $function::<f32> $arguments,
            $crate::operand::Dtype::F64 => $function::<f64> $arguments,
            $crate::operand::Dtype::C32 => $function::<backsolve::c32> $arguments,
            $crate::operand::Dtype::C64 => $function::<backsolve::c64> $arguments,
        }
    };
}
pub(crate) use with_number_type;

/// A plain NumPy array of aligned, native numbers, whose strides are whole entries.
pub struct Operand<'py> {
    array: Bound<'py, PyUntypedArray>,
    dtype: Dtype,
}

impl<'py> Operand<'py> {
    /// The objects as arrays of the dtype that they promote to.
    pub fn of_one_dtype<const N: usize>(objects: [&Bound<'py, PyAny>; N]) -> PyResult<[Self; N]> {
        if let Some(operands) = Self::all_in_place(objects) {
            return Ok(operands);
        }
        static PROMOTED: PyOnceLock<Py<PyAny>> = PyOnceLock::new();
        let py = objects[0].py();
        let promoted = PROMOTED.import(py, "backsolve._arrays", "promoted")?;
        let mut arrays: [Bound<'py, PyAny>; N] = promoted.call1(PyTuple::new(py, objects)?)?.extract()?;
        for array in arrays.iter_mut().filter(|array| Self::in_place(array).is_none()) {
            *array = array.call_method1(intern!(py, "copy"), (intern!(py, "K"),))?;
        }
        Self::all_in_place(arrays.each_ref())
            .ok_or_else(|| PyTypeError::new_err("the input cannot be converted to arrays of one dtype"))
    }

    /// The objects themselves, if they have one dtype and need no conversion.
    pub fn all_in_place<const N: usize>(objects: [&Bound<'py, PyAny>; N]) -> Option<[Self; N]> {
        let operands = objects.map(Self::in_place);
        let dtype = operands[0].as_ref()?.dtype;
        let ready = operands.iter().all(|operand| operand.as_ref().is_some_and(|it| it.dtype == dtype));
        ready.then(|| operands.map(|operand| operand.expect("all were just seen to be there")))
    }

    /// The object itself, if it needs no conversion. A subclass does, since it may carry a mask.
    fn in_place(object: &Bound<'py, PyAny>) -> Option<Self> {
        let array = object.cast_exact::<PyUntypedArray>().ok()?;
        let descriptor = array.dtype();
        let known = [
            (NPY_DOUBLE, Dtype::F64),
            (NPY_FLOAT, Dtype::F32),
            (NPY_CDOUBLE, Dtype::C64),
            (NPY_CFLOAT, Dtype::C32),
        ];
        let (_, dtype) = known.into_iter().find(|&(number, _)| number as i32 == descriptor.num())?;
        let entry_bytes = descriptor.itemsize() as isize;
        let readable = descriptor.is_native_byteorder() == Some(true)
            && array.is_aligned()
            && array.strides().iter().all(|stride| stride % entry_bytes == 0);
        readable.then(|| Operand { array: array.clone(), dtype })
    }

    pub fn py(&self) -> Python<'py> {
        self.array.py()
    }

    pub fn dtype(&self) -> Dtype {
        self.dtype
    }

    /// The number of entries.
    pub fn len(&self) -> usize {
        self.array.len()
    }

    pub fn is_vector(&self) -> bool {
        self.array.ndim() == 1
    }

    pub fn is_stack(&self) -> bool {
        self.array.ndim() > 2
    }

    pub fn array(&self) -> &Bound<'py, PyUntypedArray> {
        &self.array
    }

    /// This as a vector with no gaps.
    pub fn as_slice<T: Number>(&self) -> PyResult<&[T]> {
        // SAFETY: as in `view`.
        Ok(unsafe { self.array.cast::<PyArray1<T>>()?.as_slice() }?)
    }

    /// This, which has three dimensions, as a stack.
    pub fn as_stack<T: Number>(&self) -> PyResult<StackRef<'_, T>> {
        let (shape, strides): (_, [isize; 3]) =
            (self.array.shape().try_into()?, self.array.strides().try_into()?);
        let (data, strides) = (
            self.array.cast::<PyArrayDyn<T>>()?.data(),
            strides.map(|bytes| bytes / size_of::<T>() as isize),
        );
        // SAFETY: as in `view`.
        Ok(unsafe { StackRef::from_raw_parts(data, shape, strides) })
    }

    /// This as the matrix A.
    pub fn as_matrix<T: Number>(&self) -> PyResult<MatRef<'_, T>> {
        match (self.array.shape(), self.array.strides()) {
            (&[rows, cols], &[down, across]) => self.view((rows, cols), (down, across)),
            (shape, _) => {
                Err(PyValueError::new_err(format!("a must have 2 dimensions, not {}", shape.len())))
            }
        }
    }

    /// This as the right-hand sides B. A vector is one column.
    pub fn as_columns<T: Number>(&self) -> PyResult<MatRef<'_, T>> {
        match (self.array.shape(), self.array.strides()) {
            (&[rows], &[down]) => self.view((rows, 1), (down, down.wrapping_mul(rows as isize))),
            ([_, _], _) => self.as_matrix(),
            (shape, _) => {
                Err(PyValueError::new_err(format!("b must have 1 or 2 dimensions, not {}", shape.len())))
            }
        }
    }

    fn view<T: Number>(
        &self,
        (rows, cols): (usize, usize),
        byte_strides: (isize, isize),
    ) -> PyResult<MatRef<'_, T>> {
        let array = self.array.cast::<PyArrayDyn<T>>()?;
        let entry_bytes = size_of::<T>() as isize;
        let (down, across) = (byte_strides.0 / entry_bytes, byte_strides.1 / entry_bytes);
        // SAFETY: the shape and strides are the array's own, its entries are aligned `T`s, and `self` keeps
        // it alive. As with NumPy's own routines, the caller must not write to it from another thread.
        Ok(unsafe { MatRef::from_raw_parts(array.data(), rows, cols, down, across) })
    }
}
