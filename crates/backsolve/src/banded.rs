//! Bands in compact storage.

use crate::input::{blame_input, copy_of, require_rows};
use crate::matrix::Matrix;
use crate::plan::require_widths;
use crate::route::Route;
use crate::{AsMatrix, Element, Error, Layout, Mat, Method, Report, Solution, Solver};
use backsolve_dense::band::BandRef;

impl Solver<'_> {
    /// Solves AX = B for a band with `lower` diagonals below the main one and `upper` above, in time and memory
    /// linear in its order. Entry (i, j) of A is `diagonals[upper + i − j, j]`, as in LAPACK and SciPy; the corners of
    /// `diagonals` that lie outside A are never read.
    ///
    /// ```
    /// let diagonals = [[0.0, 1.0, 1.0], [4.0, 4.0, 4.0], [1.0, 1.0, 0.0]];
    /// let solution = backsolve::solve_banded((1, 1), diagonals, [5.0f64, 6.0, 5.0])?;
    /// assert!(solution.x.as_slice().iter().all(|x| (x - 1.0).abs() < 1e-15));
    /// # Ok::<(), backsolve::Error>(())
    /// ```
    pub fn solve_banded<T: Element>(
        &self,
        (lower, upper): (usize, usize),
        diagonals: impl AsMatrix<T>,
        b: impl AsMatrix<T>,
    ) -> Result<Solution<T>, Error> {
        let (diagonals, b) = (diagonals.as_matrix(), b.as_matrix());
        let (rows, n) = diagonals.shape();
        if lower.checked_add(upper).and_then(|sum| sum.checked_add(1)) != Some(rows) {
            return Err(Error::BandShape { lower, upper, rows });
        }
        require_rows(n, b)?;
        if matches!(self.method, Method::Ldlt | Method::BlockDiagonal) {
            return Err(Error::WrongMethod {
                method: self.method,
                reason: "it needs a full matrix, not a compact band".into(),
            });
        }
        self.require_cpu("compact bands")?;
        self.run(n, b, |engine, x| {
            if n == 0 {
                return Ok(Report::of_nothing::<T>(engine));
            }
            // Outer diagonals that are empty, or lie outside the matrix, would only cost time.
            let is_empty = |d: usize| {
                (upper.saturating_sub(d)..(n + upper).saturating_sub(d).min(n))
                    .all(|j| diagonals.at(d, j) == T::ZERO)
            };
            let first = (0..upper).find(|&d| !is_empty(d)).unwrap_or(upper);
            let last = (upper + 1..rows).rfind(|&d| !is_empty(d)).unwrap_or(upper);
            require_widths(self.method, last - upper, upper - first)?;

            let diagonals = diagonals.block(first..=last, ..);
            let is_readable = diagonals.has_contiguous_rows() && !diagonals.is_conjugated();
            let copy = (!is_readable).then(|| copy_of(engine, diagonals, Layout::RowMajor)).transpose()?;
            let a = BandRef::new(copy.as_ref().map_or(diagonals, Mat::view), upper - first);
            if self.iteration::<T>().is_wanted() {
                return self.iteration().solve_stored(engine, Matrix::Band(a), (b, x.view_mut()));
            }
            let outcome =
                Route { solver: *self, engine, keeps_factors: false }.solve_band(a, (b, x.view_mut()));
            Ok(outcome.map_err(|error| blame_input(error, Matrix::Band(a), b))?.report)
        })
    }
}
