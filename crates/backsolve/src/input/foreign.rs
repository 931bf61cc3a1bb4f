//! Views of other crates' matrices.

use super::AsMatrix;
use crate::{MatRef, Scalar};

#[cfg(feature = "ndarray")]
impl<T: Scalar, S: ndarray::Data<Elem = T>> AsMatrix<T> for ndarray::ArrayBase<S, ndarray::Ix2> {
    fn as_matrix(&self) -> MatRef<'_, T> {
        let strides = self.strides();
        // SAFETY: the array's own shape and strides, for as long as it is borrowed.
        unsafe { MatRef::from_raw_parts(self.as_ptr(), self.nrows(), self.ncols(), strides[0], strides[1]) }
    }
}

#[cfg(feature = "ndarray")]
impl<T: Scalar, S: ndarray::Data<Elem = T>> AsMatrix<T> for ndarray::ArrayBase<S, ndarray::Ix1> {
    fn as_matrix(&self) -> MatRef<'_, T> {
        // SAFETY: the array's own length and stride, for as long as it is borrowed.
        unsafe { MatRef::from_raw_parts(self.as_ptr(), self.len(), 1, self.strides()[0], 0) }
    }
}

#[cfg(feature = "nalgebra")]
impl<T: Scalar, R: nalgebra::Dim, C: nalgebra::Dim, S: nalgebra::Storage<T, R, C>> AsMatrix<T>
    for nalgebra::Matrix<T, R, C, S>
{
    fn as_matrix(&self) -> MatRef<'_, T> {
        let ((rows, cols), (row_stride, col_stride)) = (self.shape(), self.strides());
        // SAFETY: the matrix's own shape and strides, for as long as it is borrowed.
        unsafe { MatRef::from_raw_parts(self.as_ptr(), rows, cols, row_stride as isize, col_stride as isize) }
    }
}

#[cfg(feature = "faer")]
mod of_faer {
    use super::{AsMatrix, MatRef, Scalar};

    fn view<T: Scalar>(a: faer::MatRef<'_, T>) -> MatRef<'_, T> {
        // SAFETY: the view's own shape, strides and lifetime.
        unsafe { MatRef::from_raw_parts(a.as_ptr(), a.nrows(), a.ncols(), a.row_stride(), a.col_stride()) }
    }

    impl<T: Scalar> AsMatrix<T> for faer::MatRef<'_, T> {
        fn as_matrix(&self) -> MatRef<'_, T> {
            view(*self)
        }
    }

    impl<T: Scalar> AsMatrix<T> for faer::Mat<T> {
        fn as_matrix(&self) -> MatRef<'_, T> {
            view(self.as_ref())
        }
    }

    impl<T: Scalar> AsMatrix<T> for faer::ColRef<'_, T> {
        fn as_matrix(&self) -> MatRef<'_, T> {
            view(self.as_mat())
        }
    }

    impl<T: Scalar> AsMatrix<T> for faer::Col<T> {
        fn as_matrix(&self) -> MatRef<'_, T> {
            view(self.as_mat())
        }
    }
}
