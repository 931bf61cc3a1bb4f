//! The rows and columns that hold entries. No x can change the residual of another row, and the least norm gives
//! zero to another column.

use crate::{Error, Mat, MatRef, OutOfMemory, Scalar};
use backsolve_core::{Buffer, MatMut};
use backsolve_sparse::Csr;

pub(super) struct Occupied {
    pub rows: Vec<usize>,
    pub cols: Vec<usize>,
    /// For each of those columns, its place among them.
    pub places: Buffer<u32>,
}

impl Occupied {
    pub fn of<T: Scalar>(a: &Csr<'_, T>) -> Result<Self, OutOfMemory> {
        let rows = (0..a.rows()).filter(|&i| a.entries_in(i..i + 1) > 0).collect();
        let mut places = Buffer::filled(a.cols(), 0)?;
        a.columns().iter().for_each(|&j| places[j as usize] = 1);
        let cols: Vec<_> = (0..a.cols()).filter(|&j| places[j] == 1).collect();
        cols.iter().zip(0..).for_each(|(&j, place)| places[j] = place);
        Ok(Occupied { rows, cols, places })
    }

    /// Calls `solve` on the rows of B and X that belong to the entries, and makes the rest of X zero.
    pub fn solve_within<T: Scalar, R>(
        &self,
        (b, mut x): (MatRef<'_, T>, MatMut<'_, T>),
        solve: impl FnOnce(MatRef<'_, T>, MatMut<'_, T>) -> Result<R, Error>,
    ) -> Result<R, Error> {
        if (self.rows.len(), self.cols.len()) == (b.rows(), x.rows()) {
            return solve(b, x);
        }
        let gathered = Mat::from_fn(self.rows.len(), b.cols(), |i, j| b.at(self.rows[i], j))?;
        let mut answer = Mat::zeros(self.cols.len(), b.cols())?;
        let outcome = solve(gathered.view(), answer.view_mut())?;
        x.fill(T::ZERO);
        answer.view().for_each(|i, j, entry| x[(self.cols[i], j)] = entry);
        Ok(outcome)
    }
}
