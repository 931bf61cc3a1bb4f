//! Bands in compact storage.

use crate::input::require_rows;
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

            let (mut diagonals, mut copy) = (diagonals.block(first..=last, ..), None);
            if !diagonals.has_contiguous_rows() || diagonals.is_conjugated() {
                let copy = copy.insert(Mat::padded(diagonals.rows(), n, Layout::RowMajor)?);
                engine.copy(copy.view_mut(), diagonals);
                diagonals = copy.view();
            }
            let route = Route { solver: *self, engine, keeps_factors: false };
            Ok(route.solve_band(BandRef::new(diagonals, upper - first), (b, x.view_mut()))?.report)
        })
    }
}
