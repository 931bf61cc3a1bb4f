//! A matrix in the type of the solve.

use backsolve::{Error, Mat, OutOfMemory, Scalar, SparseRef};
use backsolve_core::Team;
use backsolve_io::{Coordinates, Stored};
use backsolve_sparse::Csr;

/// A stays sparse if its file is.
pub enum Matrix<T: Scalar> {
    Dense(Mat<T>),
    Sparse(Csr<'static, T>),
}

impl<T: Scalar> Matrix<T> {
    pub fn new(stored: Stored) -> Result<Self, Error> {
        match stored {
            Stored::Dense(a) => Ok(Matrix::Dense(a.cast()?)),
            Stored::RealSparse(a) => Self::compressed(a),
            Stored::ComplexSparse(a) => Self::compressed(a),
        }
    }

    /// Doing this before the solve frees the coordinates, and tells how many of them count.
    fn compressed<S: Scalar>(
        Coordinates { shape, rows, cols, values }: Coordinates<S>,
    ) -> Result<Self, Error> {
        let values: Vec<T> = values.into_iter().map(Scalar::cast).collect();
        Ok(Matrix::Sparse(SparseRef::coo(shape, &rows, &cols, &values).to_csr(Team::ALONE)?.into_owned()?))
    }

    pub fn shape(&self) -> (usize, usize) {
        match self {
            Matrix::Dense(a) => (a.rows(), a.cols()),
            Matrix::Sparse(a) => (a.rows(), a.cols()),
        }
    }

    /// The entries of a sparse A that are not zero.
    pub fn nonzeros(&self) -> Option<usize> {
        if let Matrix::Sparse(a) = self { Some(a.nonzeros()) } else { None }
    }

    /// A·(1,…,1).
    pub fn row_sums(&self) -> Result<Mat<T>, OutOfMemory> {
        let mut sums = Mat::zeros(self.shape().0, 1)?;
        let column = sums.col_mut(0);
        self.for_each(|i, _, entry| column[i] += entry);
        Ok(sums)
    }

    /// The first column in `row` whose entry is NaN or infinite.
    pub fn not_finite_in(&self, row: usize) -> Option<usize> {
        let mut found = None;
        self.for_each(|i, j, entry| found = found.or((i == row && !entry.finite()).then_some(j)));
        found
    }

    /// A copy with `stand_in` for each entry that is NaN or infinite.
    pub fn patched(&self, stand_in: T) -> Result<Self, OutOfMemory> {
        let patch = |entry: T| if entry.finite() { entry } else { stand_in };
        Ok(match self {
            Matrix::Dense(a) => Matrix::Dense(Mat::from_fn(a.rows(), a.cols(), |i, j| patch(a[(i, j)]))?),
            Matrix::Sparse(a) => {
                Matrix::Sparse(a.map(Team::ALONE, |_, _, entry| patch(entry))?.into_owned()?)
            }
        })
    }

    /// Visits the stored entries in the order of their memory.
    pub fn for_each(&self, visit: impl FnMut(usize, usize, T)) {
        match self {
            Matrix::Sparse(a) => a.for_each(visit),
            Matrix::Dense(a) => for_each_dense(a, visit),
        }
    }
}

/// Visits the entries in the order of their memory.
fn for_each_dense<T: Scalar>(a: &Mat<T>, mut visit: impl FnMut(usize, usize, T)) {
    let (rows, cols) = (a.rows(), a.cols());
    match a.view() {
        view if view.is_empty() => {}
        view if view.runs_along_rows() => {
            (0..rows).for_each(|i| (0..cols).for_each(|j| visit(i, j, a[(i, j)])))
        }
        _ => (0..cols).for_each(|j| (0..rows).for_each(|i| visit(i, j, a[(i, j)]))),
    }
}

/// Calls a function that is generic over the scalar type, with the one that is (complex, double).
macro_rules! with_scalar_type {
    ($kind:expr, $function:ident $arguments:tt) => {
        match $kind {
            (false, false) => $function::<f32> $arguments,
            (false, true) => $function::<f64> $arguments,
            (true, false) => $function::<backsolve::c32> $arguments,
            (true, true) => $function::<backsolve::c64> $arguments,
        }
    };
}
pub(crate) use with_scalar_type;
