//! Other crates' sparse matrices. Those whose arrays have no gaps are read in place.

use super::AsSparse;
use crate::{Index, Scalar, SparseRef};
use backsolve_core::Team;
use backsolve_sparse::{Csr, InputError, MOST_ROWS, PatternError};

/// A copy of a valid matrix, from its entries.
fn copied<T: Scalar, Entries: Iterator<Item = (usize, usize, T)>>(
    team: Team,
    (rows, cols): (usize, usize),
    entries: impl Fn() -> Entries,
) -> Result<Csr<'static, T>, InputError> {
    if rows.max(cols) > MOST_ROWS {
        return Err(PatternError::TooLarge { rows, cols }.into());
    }
    Ok(Csr::from_entries(team, (rows, cols), |put| {
        entries().for_each(|(i, j, value)| put.entry(i, j, value))
    })?)
}

#[cfg(feature = "sprs")]
impl<T, I, P, Offsets, Indices, Values> AsSparse<T> for sprs::CsMatBase<T, I, Offsets, Indices, Values, P>
where
    T: Scalar,
    I: sprs::SpIndex + Index,
    P: sprs::SpIndex + Index,
    Offsets: std::ops::Deref<Target = [P]>,
    Indices: std::ops::Deref<Target = [I]>,
    Values: std::ops::Deref<Target = [T]>,
{
    fn shape(&self) -> (usize, usize) {
        (self.rows(), self.cols())
    }

    fn to_csr(&self, team: Team) -> Result<Csr<'_, T>, InputError> {
        let (shape, (offsets, indices, values)) = (AsSparse::shape(self), self.view().into_raw_storage());
        match (self.indptr().is_proper(), self.is_csr()) {
            (true, true) => SparseRef::csr(shape, offsets, indices, values).to_csr(team),
            (true, false) => SparseRef::csc(shape, offsets, indices, values).to_csr(team),
            (false, _) => {
                copied(team, shape, || self.iter().map(|(&value, (i, j))| (i.index(), j.index(), value)))
            }
        }
    }
}

#[cfg(feature = "faer")]
macro_rules! of_faer {
    ($owner:ident, $view:ident, $format:ident, $offsets:ident, $indices:ident, $counts:ident) => {
        impl<I: faer::Index + Index, T: Scalar> AsSparse<T> for faer::sparse::$view<'_, I, T> {
            fn shape(&self) -> (usize, usize) {
                (self.nrows(), self.ncols())
            }

            fn to_csr(&self, team: Team) -> Result<Csr<'_, T>, InputError> {
                $format(*self, team)
            }
        }

        impl<I: faer::Index + Index, T: Scalar> AsSparse<T> for faer::sparse::$owner<I, T> {
            fn shape(&self) -> (usize, usize) {
                (self.nrows(), self.ncols())
            }

            fn to_csr(&self, team: Team) -> Result<Csr<'_, T>, InputError> {
                $format(self.as_ref(), team)
            }
        }

        fn $format<I: faer::Index + Index, T: Scalar>(
            a: faer::sparse::$view<'_, I, T>,
            team: Team,
        ) -> Result<Csr<'_, T>, InputError> {
            let (shape, pattern) = ((a.nrows(), a.ncols()), a.symbolic());
            if pattern.$counts().is_some() || pattern.$offsets()[0].zx() > 0 {
                return copied(team, shape, || {
                    a.triplet_iter().map(|entry| (entry.row, entry.col, *entry.val))
                });
            }
            SparseRef::$format(shape, pattern.$offsets(), pattern.$indices(), a.val()).to_csr(team)
        }
    };
}

#[cfg(feature = "faer")]
of_faer!(SparseRowMat, SparseRowMatRef, csr, row_ptr, col_idx, row_nnz);
#[cfg(feature = "faer")]
of_faer!(SparseColMat, SparseColMatRef, csc, col_ptr, row_idx, col_nnz);
