//! What a file holds.

use crate::{Cause, Stored};
use backsolve_core::{Layout, Mat, OutOfMemory, Scalar, c32, c64};
use std::any::Any;
use std::convert::Infallible;

/// A matrix or vector read from a file.
#[derive(Debug)]
pub struct Array<M = AnyMat> {
    /// The entries. A vector is one column.
    pub matrix: M,
    /// Whether the file gave one dimension only.
    pub is_vector: bool,
    /// Where the file contradicts itself; the first place of each kind.
    pub warnings: Vec<Warning>,
    /// The right-hand sides stored with the matrix, which have as many rows as it has.
    pub sides: Option<AnyMat>,
    /// The variable that was read from a `.mat` or `.npz` file, such as `Problem.A`.
    pub variable: Option<String>,
    /// How the file was understood, in short phrases such as "line 1 was taken as column labels".
    pub notes: Vec<String>,
    /// Whether a first row `0,1,2` was kept as numbers only because that makes the table square, which the caller did
    /// not need. Its number of rows is then no evidence on that of another file.
    pub may_start_with_labels: bool,
}

impl<M> Array<M> {
    pub(crate) fn new(matrix: M, is_vector: bool) -> Self {
        Array {
            matrix,
            is_vector,
            warnings: Vec::new(),
            sides: None,
            variable: None,
            notes: Vec::new(),
            may_start_with_labels: false,
        }
    }

    pub(crate) fn try_map<N, E>(self, convert: impl FnOnce(M) -> Result<N, E>) -> Result<Array<N>, E> {
        let Array { matrix, is_vector, warnings, sides, variable, notes, may_start_with_labels } = self;
        Ok(Array {
            matrix: convert(matrix)?,
            is_vector,
            warnings,
            sides,
            variable,
            notes,
            may_start_with_labels,
        })
    }
}

impl Array {
    pub(crate) fn into_stored(self) -> Array<Stored> {
        let Ok(array) = self.try_map(|matrix| Ok::<_, Infallible>(Stored::Dense(matrix)));
        array
    }
}

/// A matrix of arbitrary values.
pub(crate) fn allocate<T: Scalar>((rows, cols): (usize, usize), layout: Layout) -> Result<Mat<T>, Cause> {
    Mat::new(rows, cols, layout).map_err(|refusal| Cause::OutOfMemory { rows, cols, refusal })
}

/// Entries that contradict the symmetry which their file declares. They are read as SciPy reads them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Warning {
    /// A diagonal entry is not zero in a skew-symmetric file, or not real in a Hermitian one.
    #[error("line {line}: this diagonal entry breaks the symmetry in the banner; it was kept as written")]
    Diagonal {
        /// Its line, from 1.
        line: u64,
    },
    /// An entry and its mirror image are both stored. They were summed, which is seldom what was meant.
    #[error(
        "entries ({row}, {col}) and ({col}, {row}) are both stored, so the symmetry in the banner would \
         count them twice; declare the matrix `general`, or keep one triangle"
    )]
    BothTriangles {
        /// The row of the lower one, from 1.
        row: usize,
        /// Its column, from 1.
        col: usize,
    },
}

/// A matrix of any of the four scalar types.
#[derive(Debug)]
pub enum AnyMat {
    /// Real, single precision.
    F32(Mat<f32>),
    /// Real, double precision.
    F64(Mat<f64>),
    /// Complex, single precision.
    C32(Mat<c32>),
    /// Complex, double precision.
    C64(Mat<c64>),
}

impl AnyMat {
    /// The rows and columns.
    pub fn shape(&self) -> (usize, usize) {
        match self {
            AnyMat::F32(matrix) => matrix.view().shape(),
            AnyMat::F64(matrix) => matrix.view().shape(),
            AnyMat::C32(matrix) => matrix.view().shape(),
            AnyMat::C64(matrix) => matrix.view().shape(),
        }
    }

    /// Whether the entries have imaginary parts.
    pub fn is_complex(&self) -> bool {
        matches!(self, AnyMat::C32(_) | AnyMat::C64(_))
    }

    /// Whether the entries are in double precision.
    pub fn is_double(&self) -> bool {
        matches!(self, AnyMat::F64(_) | AnyMat::C64(_))
    }

    /// The matrix as type `T`, by [`Scalar::cast`]. It is not copied if it has that type already.
    pub fn cast<T: Scalar>(self) -> Result<Mat<T>, OutOfMemory> {
        match self {
            AnyMat::F32(matrix) => cast(matrix),
            AnyMat::F64(matrix) => cast(matrix),
            AnyMat::C32(matrix) => cast(matrix),
            AnyMat::C64(matrix) => cast(matrix),
        }
    }
}

fn cast<S: Scalar, T: Scalar>(matrix: Mat<S>) -> Result<Mat<T>, OutOfMemory> {
    let matrix: Box<dyn Any> = Box::new(matrix);
    matrix.downcast().map(|same| *same).or_else(|other| {
        let source: &Mat<S> = other.downcast_ref().expect("it was boxed as this type");
        let mut target = Mat::new(source.rows(), source.cols(), source.layout())?;
        target.view_mut().update(|i, j, _| source[(i, j)].cast());
        Ok(target)
    })
}
