//! Sparse systems: the calls, and the way that each matrix takes.

mod budget;
mod columns;
pub(crate) mod factors;
#[cfg(any(feature = "sprs", feature = "faer"))]
mod foreign;
mod input;
mod inspection;
mod iteration;
mod judge;
mod map;
mod nas;
mod operator;
mod outlook;
mod scaling;
pub(crate) mod strategy;
mod unfinished;
mod way;

pub use input::AsSparse;
pub use iteration::{Apply, Iteration, Step};
pub use operator::Operator;
pub use unfinished::Unfinished;

pub(crate) use budget::Budget;
pub(crate) use columns::most_iterations;
pub(crate) use input::{compressed, expanded};

use crate::input::require_square;
use crate::{AsMatrix, Element, Error, Factorization, Solution, Solver};

impl Solver<'_> {
    /// Solves AX = B for a sparse, square A, by factoring or by iterating. Neither is changed.
    ///
    /// # Errors
    /// Those of [`Solver::solve`]; [`Error::Pattern`] for broken arrays; [`Error::FactorsTooLarge`] past the memory limit;
    /// and [`Error::Unfinished`], with the best iterate, if an iteration fails and no factors can take over.
    ///
    /// # Examples
    /// ```
    /// use backsolve::{Solver, SparseRef};
    ///
    /// let a = SparseRef::csr((2, 2), &[0, 2, 3], &[0, 1, 1], &[4.0, 1.0, 2.0]);
    /// assert_eq!(Solver::new().solve_sparse(a, [6.0, 4.0])?.x.as_slice(), [1.0, 2.0]);
    /// # Ok::<(), backsolve::Error>(())
    /// ```
    pub fn solve_sparse<T: Element>(
        &self,
        a: impl AsSparse<T>,
        b: impl AsMatrix<T>,
    ) -> Result<Solution<T>, Error> {
        self.iteration().solve_sparse(a, b)
    }

    /// Factors a sparse, square A for later solves. Sparse factors are always of double precision.
    ///
    /// # Errors
    /// As for [`Self::solve_sparse`], but no iteration can stand in for factors that do not fit.
    pub fn factor_sparse<T: Element>(&self, a: impl AsSparse<T>) -> Result<Factorization<T>, Error> {
        require_square(a.shape())?;
        self.keep_factors(a.shape().0, |route, sides| {
            route.solve_sparse(&self.iteration(), &a.to_csr(route.engine.team)?, sides)
        })
    }
}
