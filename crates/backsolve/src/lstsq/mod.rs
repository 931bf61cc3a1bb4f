//! Least squares: the X of least norm among those that minimise ‖B − AX‖₂.

mod check;
mod columns;
mod condition;
mod problem;
mod pseudoinverse;

use crate::input::{copy_if_scattered, require_finite, require_rows};
use crate::ladder::is_double;
use crate::{AsMatrix, Element, Error, Mat, MatRef, Method, Report, Scalar, Solution, Solver};
use backsolve_dense::Engine;
use check::Check;
use columns::Columns;
use problem::Problem;
use pseudoinverse::Pseudoinverse;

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
    /// may be [`Method::Auto`], [`Method::Svd`], or for a matrix of full rank [`Method::Qr`].
    pub fn lstsq<T: Element>(&self, a: impl AsMatrix<T>, b: impl AsMatrix<T>) -> Result<Solution<T>, Error> {
        let (a, b) = (a.as_matrix(), b.as_matrix());
        require_rows(a.rows(), b)?;
        if !matches!(self.method, Method::Auto | Method::Qr | Method::Svd) {
            let reason = "least squares needs an orthogonal factorization, which is qr or svd".into();
            return Err(Error::WrongMethod { method: self.method, reason });
        }
        if rank_tolerance(a) >= 1.0 && !a.is_empty() {
            let (rows, cols) = a.shape();
            return Err(Error::BadOption(format!(
                "{} cannot tell the rank of a {rows}×{cols} matrix; use double precision",
                T::NAME
            )));
        }
        self.run(a.cols(), b, |engine, x| {
            let gathered = copy_if_scattered(engine, a)?;
            let a = gathered.as_ref().map_or(a, Mat::view);
            // No refinement could mend a null space that was found in single precision.
            if !is_double::<T>() {
                solve_with_factors_in::<T, T::Other>(engine, self.method, (a, b), x)
            } else {
                solve_with_factors_in::<T, T>(engine, self.method, (a, b), x)
            }
        })
    }
}

/// Singular values up to this share of the largest count as zero.
fn rank_tolerance<T: Scalar>(a: MatRef<'_, T>) -> f64 {
    2.0 * T::ROUNDOFF * a.rows().max(a.cols()) as f64
}

fn solve_with_factors_in<T: Element, W: Element>(
    engine: Engine<'_>,
    method: Method,
    (a, b): (MatRef<'_, T>, MatRef<'_, T>),
    x: &mut Mat<T>,
) -> Result<Report, Error> {
    let of_rank_zero = Report {
        method: if method == Method::Qr && a.is_empty() { Method::Qr } else { Method::Svd },
        precision: W::NAME,
        rcond: None,
        rank: Some(0),
        ..Report::of_nothing::<T>(engine)
    };
    if a.is_empty() {
        // An empty B can have any number of rows or columns, which are not worth walking through.
        if !b.is_empty() {
            require_finite("B", b)?;
        }
        x.as_mut_slice().fill(T::ZERO);
        return Ok(of_rank_zero);
    }
    let (problem, copy) = Problem::load::<W>(engine, a)?;
    let tolerance = rank_tolerance(a);
    let inverse = Pseudoinverse::new(engine, copy, problem.is_wide(), method, tolerance)?;
    let is_truncated = inverse.rank < a.rows().min(a.cols());
    let dropped = if is_truncated { tolerance * inverse.norm } else { 0.0 };
    let check = Check { problem: &problem, norm: inverse.norm, dropped };
    let outcome = Columns { check, inverse: &inverse }.solve(engine, b, x.view_mut())?;
    Ok(Report {
        method: inverse.method(),
        backward_error: outcome.backward_error,
        rcond: inverse.rcond,
        rank: Some(inverse.rank),
        iterations: outcome.iterations,
        ..of_rank_zero
    })
}
