//! Sparse systems whose rows are spread over the ranks.

mod exchange;
mod solve;
mod timed;

pub use exchange::{Exchange, count_traffic};
pub use timed::Timed;

use super::Cluster;
use crate::input::require_finite_in;
use crate::matrix::Matrix;
use crate::{AsMatrix, Element, Error, Layout, Mat, MatRef, PatternError};
use backsolve_cluster::sparse::{Rim, Split};
use backsolve_core::{MatMut, Team};
use backsolve_iterate::Abort;
use backsolve_sparse::{Csr, MOST_ROWS};
use std::ops::Range;

/// Consecutive rows for each of so many `ranks`, with about equal work, from the number of entries in each row.
pub fn balanced_rows(entries_per_row: &[u32], ranks: usize) -> Vec<Range<usize>> {
    let split = Split::balanced(entries_per_row.iter().map(|&count| count as usize), ranks.max(1));
    (0..ranks).map(|rank| split.rows(rank)).collect()
}

impl Cluster {
    /// All rows of X on rank 0, from each rank's own, which follow those of the ranks before it. It is an error if
    /// the columns or the type differ between ranks.
    pub fn collect_rows<T: Element>(&self, own_rows: impl AsMatrix<T>) -> Result<Option<Mat<T>>, Error> {
        let own = own_rows.as_matrix();
        let (whole, _) = self.together(|| {
            self.require_same("X's columns and type", (own.cols(), T::NAME))?;
            let split = Split::of_own(&self.network, own.rows())?;
            let first =
                Split::of_counts((0..self.size()).map(|rank| if rank == 0 { split.order() } else { 0 }));
            self.moved([&split, &first], own)
        })?;
        Ok((self.rank() == 0).then_some(whole))
    }

    /// Which rank has which rows of a square matrix, of which `a` has this one's. Its entries must be finite.
    fn checked_split<T: Element>(&self, a: &Csr<'_, T>) -> Result<Split, Error> {
        self.require_same("A's columns and type", (a.cols(), T::NAME))?;
        let split = Split::of_own(&self.network, a.rows())?;
        let (rows, cols) = (split.order(), a.cols());
        if rows != cols {
            return Err(Error::NotSquare { rows, cols });
        } else if rows > MOST_ROWS {
            return Err(PatternError::TooLarge { rows, cols }.into());
        } else if !a.values().iter().fold(true, |all, value| all & value.finite()) {
            self.with_global_row(&split, require_finite_in("A", Matrix::sparse(a)))?;
        }
        // B is often made from A, so a fault of A on any rank comes first.
        self.network.gather_all(0u8)?;
        Ok(split)
    }

    fn with_global_row(&self, split: &Split, mut check: Result<(), Error>) -> Result<(), Error> {
        if let Err(Error::NotFinite { row, .. }) = &mut check {
            *row += split.rows(self.rank()).start;
        }
        check
    }

    /// This rank's rows in the numbering of its border, and that border.
    fn joined<T: Element>(
        &self,
        split: Split,
        team: Team,
        a: &Csr<'_, T>,
    ) -> Result<(Rim, Csr<'static, T>), Error> {
        self.require_same("the exchange and the grid", (self.exchange.name(), self.grid))?;
        self.grid.iter().try_for_each(|&grid| self.require_fit(grid))?;
        let scheme = self.exchange.scheme(self.size(), self.grid);
        Ok(Rim::new((self.network.clone(), !self.hosts.is_one), split, scheme, team, a)?)
    }

    /// This rank's rows of a block of vectors in the second split, from those in the first.
    fn moved<T: Element>(&self, splits: [&Split; 2], own: MatRef<'_, T>) -> Result<Mat<T>, Error> {
        let mut moved = Mat::new(splits[1].rows(self.rank()).len(), own.cols(), Layout::ColMajor)?;
        self.move_into(splits, moved.view_mut(), own)?;
        Ok(moved)
    }

    fn move_into<T: Element>(
        &self,
        [from, to]: [&Split; 2],
        mut moved: MatMut<'_, T>,
        own: MatRef<'_, T>,
    ) -> Result<(), Abort> {
        (0..own.cols()).try_for_each(|col| {
            let column: Vec<T> = (0..own.rows()).map(|i| own.at(i, col)).collect();
            let column = from.move_vector(&self.network, to, &column)?;
            moved.view_mut().block(.., col..=col).update(|i, _, _| column[i]);
            Ok(())
        })
    }
}

/// Names the cause where a product could not be made for want of windows.
fn explained<R>(rim: &Rim, outcome: Result<R, impl Into<Error>>) -> Result<R, Error> {
    outcome.map_err(|error| if rim.lacks_windows() { Error::NoWindows } else { error.into() })
}
