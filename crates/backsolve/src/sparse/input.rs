//! The types that can stand for a sparse matrix, and the ways between sparse and dense storage.

use crate::input::require_finite_in;
use crate::matrix::Matrix;
use crate::{Element, Error, Mat, OutOfMemory, Scalar, SparseRef};
use backsolve_core::Team;
use backsolve_dense::Engine;
use backsolve_sparse::{Csr, InputError, MOST_ROWS, PatternError, Traits};

/// Anything that can be read as a sparse matrix: a [`SparseRef`], an [`Operator`](crate::Operator), and with the
/// features `sprs` and `faer` those crates' compressed matrices.
pub trait AsSparse<T> {
    /// The rows and columns.
    fn shape(&self) -> (usize, usize);
    #[doc(hidden)]
    fn to_csr(&self, team: Team) -> Result<Csr<'_, T>, InputError>;
}

impl<T, M: AsSparse<T> + ?Sized> AsSparse<T> for &M {
    fn shape(&self) -> (usize, usize) {
        M::shape(self)
    }

    fn to_csr(&self, team: Team) -> Result<Csr<'_, T>, InputError> {
        M::to_csr(self, team)
    }
}

impl<T: Scalar> AsSparse<T> for SparseRef<'_, T> {
    fn shape(&self) -> (usize, usize) {
        SparseRef::shape(self)
    }

    fn to_csr(&self, team: Team) -> Result<Csr<'_, T>, InputError> {
        SparseRef::to_csr(*self, team)
    }
}

impl<T: Scalar> AsSparse<T> for Csr<'_, T> {
    fn shape(&self) -> (usize, usize) {
        (self.rows(), self.cols())
    }

    fn to_csr(&self, _: Team) -> Result<Csr<'_, T>, InputError> {
        Ok(self.view())
    }
}

impl From<InputError> for Error {
    fn from(error: InputError) -> Self {
        match error {
            InputError::Pattern(error) => error.into(),
            InputError::OutOfMemory(error) => error.into(),
        }
    }
}

/// The traits of a matrix whose entries must be finite.
pub(crate) fn checked_traits<T: Element>(engine: Engine<'_>, a: &Csr<'_, T>) -> Result<Traits, Error> {
    let traits = a.traits(engine.team);
    if !traits.sizes.1.is_finite() {
        require_finite_in("A", Matrix::sparse(a))?;
    }
    Ok(traits)
}

/// The entries that are not zero, of square blocks that each start at the given place on the diagonal.
pub(crate) fn compressed<T: Element, U: Element>(
    engine: Engine<'_>,
    blocks: &[(usize, Matrix<'_, T>)],
) -> Result<Csr<'static, U>, Error> {
    let n = blocks.last().map_or(0, |(first, block)| first + block.order());
    if n > MOST_ROWS {
        return Err(PatternError::TooLarge { rows: n, cols: n }.into());
    }
    Ok(Csr::from_entries(engine.team, (n, n), |put| {
        for &(first, block) in blocks {
            block.for_each(|i, j, entry| {
                if entry != T::ZERO {
                    put.entry(first + i, first + j, entry.cast());
                }
            });
        }
    })?)
}

/// All entries of `a`.
pub(crate) fn expanded<T: Element>(a: &Csr<'_, T>) -> Result<Mat<T>, OutOfMemory> {
    let mut full = Mat::new(a.rows(), a.cols(), crate::Layout::RowMajor)?;
    full.as_mut_slice().fill(T::ZERO);
    a.for_each(|i, j, entry| full[(i, j)] = entry);
    Ok(full)
}
