//! Sends a sparse system to the dense side, to sparse factors, or to an iteration that may fall back on them.

use super::budget::Budget;
use super::factors::Fill;
use super::input::{checked_traits, expanded};
use super::{Iteration, strategy};
use crate::input::require_finite;
use crate::ladder::{self, Rung};
use crate::matrix::{Matrix, OwnedMatrix};
use crate::plan::{Plan, require_widths};
use crate::route::{Outcome, Route};
use crate::{Device, Element, Error, Layout, Mat, MatRef, Method, Report, Solver};
use backsolve_core::MatMut;
use backsolve_dense::Engine;
use backsolve_sparse::{Csr, Traits, Whole};

/// Up to this order, or from this share of entries on, dense factors are faster whatever the pattern.
const DENSE_ORDER: usize = 40;
const DENSE_SHARE: f64 = 0.2;
/// A band with up to this many diagonals beside the main one is narrow, however empty.
const NARROW: usize = 16;

/// Where a matrix goes first.
pub(super) enum Way {
    Dense,
    Band,
    Triangle { is_lower: bool },
    Factors,
    Iteration,
}

impl Way {
    /// The way for a square matrix that is not empty. `budget` is that of an iteration, where there may be one.
    pub fn new<T: Element>(
        solver: &Solver<'_>,
        a: &Csr<'_, T>,
        traits: &Traits,
        budget: &Budget<'_, T>,
        may_iterate: bool,
    ) -> Result<Way, Error> {
        let (n, (lower, upper)) = (a.rows(), traits.bandwidths);
        require_widths(solver.method, lower, upper)?;
        let is_full = a.nonzeros() as f64 >= DENSE_SHARE * (n as f64).powi(2);
        let is_narrow = lower + upper <= NARROW || (lower + upper) * n <= 2 * a.nonzeros();
        Ok(match solver.method {
            Method::BlockDiagonal => Way::Dense,
            Method::Diagonal | Method::Tridiagonal | Method::BandLu | Method::BandCholesky => Way::Band,
            Method::Triangular => Way::Triangle { is_lower: lower > 0 },
            Method::Auto if n <= DENSE_ORDER => Way::Dense,
            _ if is_full => Way::Dense,
            Method::Auto if is_narrow => Way::Band,
            Method::Auto if lower.min(upper) == 0 => Way::Triangle { is_lower: lower > 0 },
            Method::Auto if may_iterate && budget.favours_iteration(traits)? => Way::Iteration,
            Method::Auto if budget.favours_dense()? => Way::Dense,
            _ => Way::Factors,
        })
    }
}

/// The sparse factorization that `auto` starts with.
pub(super) fn first_method<T: Element>(engine: Engine<'_>, a: &Csr<'_, T>) -> Method {
    let (a, plan) = (Matrix::sparse(a), Plan::Sparse(&Fill::new(0)));
    Rung::first(&Solver::new(), (a, &plan), a.may_be_hermitian(engine), 1)
        .map_or(Method::Lu, |rung| rung.method)
}

impl Route<'_> {
    /// Solves AX = B for a square A.
    pub fn solve_sparse<T: Element>(
        self,
        extras: &Iteration<'_, T>,
        a: &Csr<'_, T>,
        (b, mut x): (MatRef<'_, T>, MatMut<'_, T>),
    ) -> Result<Outcome<T>, Error> {
        let Route { solver, engine, keeps_factors } = self;
        if a.rows() == 0 {
            return Ok(Report::of_nothing::<T>(engine).into());
        }
        let traits = checked_traits(engine, a)?;
        require_finite("B", b)?;
        let fill = Fill::new(solver.memory_limit_in_bytes());
        let budget = Budget::new(engine, a, &fill, b.cols());
        let mut way = match extras.is_wanted() && !keeps_factors {
            true => Way::Iteration,
            false if traits.sizes.0 == 0.0 => return Err(Error::Singular { rcond: 0.0 }),
            false => Way::new(&solver, a, &traits, &budget, !keeps_factors && b.cols() > 0)?,
        };

        let mut given_up = None;
        if let Way::Iteration = way {
            let on_gpu = Budget::with_dense_factors((a.rows(), a.nonzeros()), fill.memory_limit, b.cols());
            let patience = if solver.device == Device::Cuda { &on_gpu } else { &budget };
            match strategy::solve(extras, engine, (a, &Whole, &traits), patience, (b, x.view_mut())) {
                Err(Error::Unfinished(unfinished)) if !unfinished.is_final(&solver) => {
                    given_up = Some(unfinished)
                }
                outcome => return outcome.map(Outcome::from),
            }
            way = Way::new(&solver, a, &traits, &budget, false)?;
        }

        let factored = self.factor_sparse(way, (a, &traits), &fill, (b, x));
        let Some(unfinished) = given_up else { return factored };
        unfinished.followed_by::<T, _>(factored, |outcome| &mut outcome.report)
    }

    fn factor_sparse<T: Element>(
        self,
        way: Way,
        (a, traits): (&Csr<'_, T>, &Traits),
        fill: &Fill,
        sides: (MatRef<'_, T>, MatMut<'_, T>),
    ) -> Result<Outcome<T>, Error> {
        let (route, (lower, upper)) =
            (Route { solver: self.solver.without_preconditioner(), ..self }, traits.bandwidths);
        let require_room = |lines: usize| {
            // The entries, and factors of up to twice their size.
            let (bytes, limit) =
                ((3 * size_of::<T>() * lines).saturating_mul(a.rows()), self.solver.memory_limit_in_bytes());
            if bytes <= limit {
                Ok(())
            } else {
                Err(Error::FactorsTooLarge { method: self.solver.method, bytes, limit })
            }
        };
        // The GPU's only factors are dense. It must not iterate instead, since factors are what refuses a singular matrix.
        let plan = match if self.solver.device == Device::Cuda { Way::Dense } else { way } {
            Way::Dense => {
                require_room(a.rows())?;
                return route.solve_full(expanded(a)?.view(), sides);
            }
            Way::Band => {
                require_room(lower + upper + 1)?;
                let mut diagonals = Mat::padded(lower + upper + 1, a.rows(), Layout::RowMajor)?;
                diagonals.as_mut_slice().fill(T::ZERO);
                a.for_each(|i, j, entry| diagonals[(upper + i - j, j)] = entry);
                return route.solve_own_band(OwnedMatrix::Band { diagonals, upper }, (lower, upper), sides);
            }
            Way::Triangle { is_lower } => Plan::Triangle { is_lower },
            Way::Factors | Way::Iteration => Plan::Sparse(fill),
        };
        let (report, summit) = ladder::climb(&route.solver, self.engine, (Matrix::sparse(a), &plan), sides)?;
        let copy = self.keeps_factors.then(|| a.view().into_owned()).transpose()?;
        Ok(Outcome::new(report, summit, copy.map(OwnedMatrix::Sparse)))
    }
}
