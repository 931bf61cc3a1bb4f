//! Krylov methods. Each solves Ad = r from d = 0, and trusts its own estimate of the residual;
//! [`crate::converge`] does not.

mod bicgstab;
mod cg;
pub(crate) mod gmres;
mod minres;

use crate::{Abort, Operator, Space};
use backsolve_core::{OutOfMemory, c64};
use std::fmt;

/// A method.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Krylov {
    /// Conjugate gradients, for a Hermitian matrix whose eigenvalues have one sign.
    Cg,
    /// MINRES, for a Hermitian matrix and a definite preconditioner.
    Minres,
    /// Flexible GMRES.
    Gmres {
        /// The most steps between restarts.
        restart: usize,
    },
    /// BiCGStab.
    Bicgstab,
}

/// Why an iteration gave no answer.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Stop {
    /// It reached its cap.
    Cap,
    /// The residual stopped falling.
    Stagnated,
    /// Another method was going to be faster.
    TooSlow,
    /// The matrix is not definite, which CG needs.
    Indefinite,
    /// The preconditioner is not definite, which CG and MINRES need.
    IndefinitePreconditioner,
    /// No incomplete factors were stable.
    NoPreconditioner,
    /// A quantity that the method divides by is zero.
    Breakdown,
    /// The residual grew beyond recall, or is not finite.
    Diverged,
    /// The backward error is small only because x is huge.
    Unbounded,
    /// Least squares came to singular values that may have to count as zero.
    RankInDoubt,
    /// x is as good as its type allows, but the tolerance asks for more.
    ToleranceTooTight,
    /// The caller's callback asked for it.
    Callback,
}

impl Stop {
    /// The word for it in reports.
    pub fn name(self) -> &'static str {
        match self {
            Stop::Cap => "iteration_cap",
            Stop::Stagnated => "stagnated",
            Stop::TooSlow => "too_slow",
            Stop::Indefinite => "indefinite",
            Stop::IndefinitePreconditioner => "indefinite_preconditioner",
            Stop::NoPreconditioner => "preconditioner_breakdown",
            Stop::Breakdown => "breakdown",
            Stop::Diverged => "diverged",
            Stop::Unbounded => "unbounded",
            Stop::ToleranceTooTight => "tolerance_too_tight",
            Stop::Callback => "callback",
            Stop::RankInDoubt => "rank_in_doubt",
        }
    }
}

impl fmt::Display for Stop {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Stop::Cap => "the iteration cap was reached",
            Stop::Stagnated => "the residual stopped falling",
            Stop::TooSlow => "it was converging too slowly",
            Stop::Indefinite => "the matrix is not definite",
            Stop::IndefinitePreconditioner => "the preconditioner is not definite",
            Stop::NoPreconditioner => "the preconditioner broke down",
            Stop::Breakdown => "the method broke down",
            Stop::Diverged => "the residual diverged",
            Stop::Unbounded => "x grew without bound, so the matrix seems singular",
            Stop::RankInDoubt => "singular values lie near the threshold of the rank, which takes svd",
            Stop::ToleranceTooTight => "rounding keeps the residual above tol; give a larger one, or none",
            Stop::Callback => "the callback stopped it",
        })
    }
}

/// How a method's run ends.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum End {
    /// The monitor is content.
    Reached,
    /// It will get no further.
    Stopped(Stop),
    /// See [`Abort`].
    Aborted(Abort),
}

impl From<Stop> for End {
    fn from(stop: Stop) -> Self {
        End::Stopped(stop)
    }
}

impl From<Abort> for End {
    fn from(abort: Abort) -> Self {
        End::Aborted(abort)
    }
}

impl From<OutOfMemory> for End {
    fn from(error: OutOfMemory) -> Self {
        End::Aborted(error.into())
    }
}

/// Hears the estimate of ‖r − Ad‖₂ after each iteration, with d if that is at hand, and ends the run.
pub type Monitor<'a, S> = &'a mut dyn FnMut(f64, Option<&<S as Space>::Vector>) -> Result<(), End>;

/// A method runs until something ends it.
type Endless = Result<std::convert::Infallible, End>;

/// A matrix A with a preconditioner M ≈ A⁻¹.
pub struct Preconditioned<'a, S: Space> {
    /// Their vectors.
    pub space: &'a S,
    /// A
    pub a: &'a dyn Operator<S>,
    /// M, unless it is the identity.
    pub m: Option<&'a dyn Operator<S>>,
}

impl<S: Space> Preconditioned<'_, S> {
    /// Solves Ad = r, for an r that is not zero, until `monitor` or a failure ends it. `r` is used up.
    pub fn solve(
        &self,
        method: Krylov,
        d: &mut S::Vector,
        r: &mut S::Vector,
        monitor: Monitor<'_, S>,
    ) -> End {
        self.space.combine(d, c64::ZERO, &[]);
        let Err(end) = match method {
            Krylov::Cg => cg::solve(self, d, r, monitor),
            Krylov::Minres => minres::solve(self, d, r, monitor),
            Krylov::Gmres { restart } => gmres::solve(self, restart, d, r, monitor),
            Krylov::Bicgstab => bicgstab::solve(self, d, r, monitor),
        };
        end
    }

    /// Room for Mx, if there is an M.
    fn image(&self) -> Result<Option<S::Vector>, OutOfMemory> {
        self.m.map(|_| self.space.vector()).transpose()
    }

    /// Mx, in `image` or as x itself.
    fn precondition<'v>(
        &self,
        image: &'v mut Option<S::Vector>,
        x: &'v S::Vector,
    ) -> Result<&'v S::Vector, Abort> {
        let Some((m, image)) = self.m.zip(image.as_mut()) else { return Ok(x) };
        m.apply(image, x)?;
        Ok(image)
    }
}

/// Holds a quadratic form to the sign that it first had.
#[derive(Default)]
struct Sign(Option<f64>);

impl Sign {
    fn check(&mut self, form: c64, otherwise: Stop) -> Result<f64, Stop> {
        if !form.re.is_finite() {
            return Err(Stop::Diverged);
        }
        if *self.0.get_or_insert(form.re.signum()) * form.re > 0.0 { Ok(form.re) } else { Err(otherwise) }
    }
}
