//! Least squares: the X of least norm among those that minimise ‖B − AX‖₂.

mod check;
mod columns;
mod condition;
mod inverse;
mod problem;
mod pseudoinverse;
mod request;
mod sparse;

use crate::input::{copy_if_scattered, require_finite};
use crate::ladder::is_double;
use crate::{AsMatrix, Element, Error, Mat, MatRef, Report, Solution, Solver};
use backsolve_core::MatMut;
use backsolve_dense::Engine;
use problem::Problem;
use pseudoinverse::Pseudoinverse;
use request::Request;

/// The X of least norm that minimises ‖B − AX‖₂, for A of any shape and rank, with the default options of
/// [`Solver`].
///
/// ```
/// let solution = backsolve::lstsq([[1.0f64, 1.0], [2.0, 2.0], [3.0, 3.0]], [2.0, 4.0, 6.0])?;
/// assert_eq!(solution.report.rank, Some(1));
/// assert!(solution.x.as_slice().iter().all(|x| (x - 1.0).abs() < 1e-14));
/// # Ok::<(), backsolve::Error>(())
/// ```
pub fn lstsq<T: Element>(a: impl AsMatrix<T>, b: impl AsMatrix<T>) -> Result<Solution<T>, Error> {
    Solver::new().lstsq(a, b)
}

impl Solver<'_> {
    /// The X of least norm that minimises ‖B − AX‖₂, for an m×n A. Neither is changed.
    ///
    /// Singular values up to 2u·max(m, n)·σ₁ count as zero, and [`Report::rank`] counts the others. The method
    /// may be `auto`, `svd`, or for a matrix of full rank `qr`.
    ///
    /// # Errors
    /// [`Error::RowsDiffer`] unless B has m rows; [`Error::NotFinite`]; [`Error::WrongMethod`]; [`Error::OutOfRange`] if X
    /// does not fit its type; and [`Error::NotConverged`] if no answer passes the check.
    pub fn lstsq<T: Element>(&self, a: impl AsMatrix<T>, b: impl AsMatrix<T>) -> Result<Solution<T>, Error> {
        let (a, b) = (a.as_matrix(), b.as_matrix());
        let request = Request::new(self.method, a.shape(), b)?.without_iteration()?;
        self.require_cpu("least squares")?;
        self.run(a.cols(), b, |engine, x| {
            let gathered = copy_if_scattered(engine, a)?;
            let a = gathered.as_ref().map_or(a, Mat::view);
            // No refinement could mend a null space that was found in single precision.
            if !is_double::<T>() {
                solve_with_factors_in::<T, T::Other>(engine, request, a, (b, x.view_mut()))
            } else {
                solve_with_factors_in::<T, T>(engine, request, a, (b, x.view_mut()))
            }
        })
    }
}

fn solve_with_factors_in<T: Element, W: Element>(
    engine: Engine<'_>,
    request: Request,
    a: MatRef<'_, T>,
    (b, x): (MatRef<'_, T>, MatMut<'_, T>),
) -> Result<Report, Error> {
    if a.is_empty() {
        // An empty B can have any number of rows or columns, which are not worth walking through.
        if !b.is_empty() {
            require_finite("B", b)?;
        }
        return request.answer_with_zeros::<T, W>(engine, x);
    }
    let (problem, copy) = Problem::load::<W>(engine, a)?;
    let inverse = Pseudoinverse::new(engine, copy, problem.is_wide(), request.method, request.tolerance)?;
    request.answer::<T, W>(engine, &problem, (&inverse, inverse.spectrum), (b, x))
}
