//! The types that can stand for a matrix, and the checks on them that every call shares.

use crate::matrix::Matrix;
use crate::{Element, Error, Layout, Mat, MatRef, OutOfMemory, Scalar};
use backsolve_core::Real;
use backsolve_dense::Engine;

/// Anything that can be read as a matrix with no copy. A slice or a vector is one column.
///
/// [`MatRef::row_major`], [`MatRef::col_major`] and [`MatRef::strided`] make a matrix of a slice. The features
/// `ndarray`, `nalgebra` and `faer` add those crates' matrices, vectors and views.
pub trait AsMatrix<T> {
    /// The view.
    fn as_matrix(&self) -> MatRef<'_, T>;
}

impl<T: Scalar, M: AsMatrix<T> + ?Sized> AsMatrix<T> for &M {
    fn as_matrix(&self) -> MatRef<'_, T> {
        M::as_matrix(self)
    }
}

impl<T: Scalar> AsMatrix<T> for MatRef<'_, T> {
    fn as_matrix(&self) -> MatRef<'_, T> {
        *self
    }
}

impl<T: Scalar> AsMatrix<T> for Mat<T> {
    fn as_matrix(&self) -> MatRef<'_, T> {
        self.view()
    }
}

impl<T: Scalar> AsMatrix<T> for [T] {
    fn as_matrix(&self) -> MatRef<'_, T> {
        MatRef::column(self)
    }
}

impl<T: Scalar> AsMatrix<T> for Vec<T> {
    fn as_matrix(&self) -> MatRef<'_, T> {
        MatRef::column(self)
    }
}

impl<T: Scalar, const N: usize> AsMatrix<T> for [T; N] {
    fn as_matrix(&self) -> MatRef<'_, T> {
        MatRef::column(self)
    }
}

/// An array of rows.
impl<T: Scalar, const ROWS: usize, const COLS: usize> AsMatrix<T> for [[T; COLS]; ROWS] {
    fn as_matrix(&self) -> MatRef<'_, T> {
        MatRef::row_major(self.as_flattened(), ROWS, COLS).expect("the lengths come from the type")
    }
}

#[cfg(any(feature = "ndarray", feature = "nalgebra", feature = "faer"))]
#[allow(unsafe_code)]
mod foreign;

/// A copy of `a` in the given layout.
pub(crate) fn copy_of<T: Element>(
    engine: Engine<'_>,
    a: MatRef<'_, T>,
    layout: Layout,
) -> Result<Mat<T>, Error> {
    let mut copy = Mat::padded(a.rows(), a.cols(), layout)?;
    engine.copy(copy.view_mut(), a);
    Ok(copy)
}

/// A copy of `a` in its own layout, with no gaps.
pub(crate) fn copy_of_exactly<T: Element>(
    engine: Engine<'_>,
    a: MatRef<'_, T>,
) -> Result<Mat<T>, OutOfMemory> {
    let mut copy = Mat::new(a.rows(), a.cols(), Layout::of(a))?;
    engine.copy(copy.view_mut(), a);
    Ok(copy)
}

/// A copy of `a` if vector loads cannot read it where it lies. It is read many times, so one copy is cheaper.
pub(crate) fn copy_if_scattered<T: Element>(
    engine: Engine<'_>,
    a: MatRef<'_, T>,
) -> Result<Option<Mat<T>>, Error> {
    let readable = (a.has_contiguous_rows() || a.has_contiguous_cols()) && !a.is_conjugated();
    (!readable).then(|| copy_of(engine, a, Layout::of(a))).transpose()
}

pub(crate) fn require_square((rows, cols): (usize, usize)) -> Result<(), Error> {
    if rows == cols { Ok(()) } else { Err(Error::NotSquare { rows, cols }) }
}

pub(crate) fn require_rows<T: Scalar>(a_rows: usize, b: MatRef<'_, T>) -> Result<(), Error> {
    if a_rows == b.rows() { Ok(()) } else { Err(Error::RowsDiffer { a_rows, b_rows: b.rows() }) }
}

/// Names the first entry in memory that is not finite. This is slow, so it follows a cheaper suspicion.
pub(crate) fn require_finite<T: Element>(operand: &'static str, a: MatRef<'_, T>) -> Result<(), Error> {
    require_finite_in(operand, Matrix::Full(a))
}

pub(crate) fn require_finite_in<T: Element>(operand: &'static str, a: Matrix<'_, T>) -> Result<(), Error> {
    let Some((row, col)) = a.find(|_, _, entry| !entry.finite()) else { return Ok(()) };
    let entry = a.at(row, col);
    let value = if entry.re().finite() { entry.im() } else { entry.re() }.as_f64();
    Err(Error::NotFinite { operand, row, col, value })
}

/// Bad input comes before any other complaint. B is often made from A, so A comes first.
pub(crate) fn blame_input<T: Element>(error: Error, a: Matrix<'_, T>, b: MatRef<'_, T>) -> Error {
    match error {
        Error::NotFinite { .. } | Error::Singular { .. } => {
            require_finite_in("A", a).and_then(|()| require_finite("B", b)).err().unwrap_or(error)
        }
        _ => error,
    }
}
