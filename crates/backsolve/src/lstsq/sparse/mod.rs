//! Least squares with a sparse A.

mod costs;
mod iteration;
mod occupied;
mod problem;
mod qr;
mod way;

use super::request::Request;
use super::solve_with_factors_in;
use crate::input::{require_finite, require_finite_in};
use crate::matrix::Matrix;
use crate::sparse::expanded;
use crate::{
    AsMatrix, AsSparse, Element, Error, Mat, MatRef, Method, Report, Solution, Solver, Unfinished, c64,
};
use backsolve_dense::Engine;
use backsolve_direct::Double;
use backsolve_sparse::Csr;
use occupied::Occupied;
use problem::Problem;
use way::Way;

impl Solver<'_> {
    /// The X of least norm that minimises ‖B − AX‖₂, for a sparse A of any shape and rank. Neither is changed.
    ///
    /// The rank and the check are those of [`Solver::lstsq`]. The method may also be [`Method::Lsmr`], after which
    /// [`Report::rank`] may be unknown.
    ///
    /// # Errors
    /// Those of [`Solver::lstsq`]; [`Error::Pattern`] for broken arrays; [`Error::FactorsTooLarge`] if a named method would
    /// pass the memory limit; and [`Error::Unfinished`], with the best iterate, if LSMR fails and no factors fit.
    ///
    /// # Examples
    /// ```
    /// let a = backsolve::SparseRef::coo((3, 2), &[0, 1], &[0, 0], &[1.0f64, 1.0]);
    /// let solution = backsolve::lstsq_sparse(a, [1.0, 3.0, 7.0])?;
    /// assert_eq!(solution.report.rank, Some(1));
    /// assert!((solution.x[(0, 0)] - 2.0).abs() < 1e-14 && solution.x[(1, 0)] == 0.0);
    /// # Ok::<(), backsolve::Error>(())
    /// ```
    pub fn lstsq_sparse<T: Element>(
        &self,
        a: impl AsSparse<T>,
        b: impl AsMatrix<T>,
    ) -> Result<Solution<T>, Error> {
        let b = b.as_matrix();
        let request = Request::new(self.method, a.shape(), b)?;
        self.require_cpu("least squares")?;
        self.run(a.shape().1, b, |engine, x| {
            let a = a.to_csr(engine.team)?;
            match T::COMPLEX {
                true => solve_in::<T, c64>(self, engine, request, &a, (b, x)),
                false => solve_in::<T, f64>(self, engine, request, &a, (b, x)),
            }
        })
    }
}

fn solve_in<T: Element, W: Element + Double>(
    solver: &Solver<'_>,
    engine: Engine<'_>,
    request: Request,
    a: &Csr<'_, T>,
    (b, x): (MatRef<'_, T>, &mut Mat<T>),
) -> Result<Report, Error> {
    require_finite_in("A", Matrix::sparse(a))?;
    if !b.is_empty() {
        require_finite("B", b)?;
    }
    if a.nonzeros() == 0 {
        return request.answer_with_zeros::<T, W>(engine, x.view_mut());
    }
    let memory_limit = solver.memory_limit_in_bytes();
    if request.method != Method::Lsmr && costs::is_plainly_dense::<T, W>(a, memory_limit) {
        return solve_with_factors_in::<T, W>(engine, request, expanded(a)?.view(), (b, x.view_mut()));
    }
    let occupied = Occupied::of(a)?;
    let problem = Problem::<W>::new(engine, a, &occupied)?;
    let way = Way { engine, request, problem: &problem, memory_limit, max_iterations: solver.max_iterations };
    match occupied.solve_within((b, x.view_mut()), |b, x| way.solve(b, x))? {
        (report, None) => Ok(report),
        (report, Some(stop)) => {
            let best = std::mem::replace(x, Mat::zeros(0, 0)?);
            Err(Error::Unfinished(Box::new(Unfinished::new(stop, report, best))))
        }
    }
}
