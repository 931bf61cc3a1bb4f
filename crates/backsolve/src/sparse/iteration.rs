//! What a caller can add to an iterative solve, and the calls that take it.

use super::columns::{Sides, Stage};
use super::judge::Seen;
use super::map::Foreign;
use super::scaling::Scaling;
use super::{AsSparse, compressed};
use crate::input::{require_finite, require_rows, require_square};
use crate::matrix::Matrix;
use crate::route::Route;
use crate::{AsMatrix, Element, Error, MatRef, Method, Preconditioner, Report, Solution, Solver};
use backsolve_core::MatMut;
use backsolve_dense::Engine;
use backsolve_iterate::{Host, Peers};
use std::ops::ControlFlow;

/// A linear map of the caller's: `apply(x, y)` sets all of y, from x. `Break` ends the solve with
/// [`Error::Interrupted`]. It is called on the caller's thread.
pub type Apply<'a, T> = &'a dyn Fn(&[T], &mut [T]) -> ControlFlow<()>;

/// What a callback hears after each iteration.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Step {
    /// The column of B.
    pub column: usize,
    /// The iterations made on it, this one included.
    pub iterations: usize,
    /// The method's estimate of ‖b − Ax‖₂ / ‖b‖₂.
    pub residual: f64,
}

/// A [`Solver`] together with a first guess, a preconditioner or a callback.
///
/// ```
/// use backsolve::{Method, Solver};
/// use std::ops::ControlFlow;
///
/// let double = |x: &[f64], y: &mut [f64]| {
///     y.iter_mut().zip(x).for_each(|(y, x)| *y = 2.0 * x);
///     ControlFlow::Continue(())
/// };
/// let solution = Solver::new().method(Method::Cg).iteration().guess(&[1.0, 0.0]).solve_operator(&double, [2.0, 4.0])?;
/// assert_eq!(solution.x.as_slice(), [1.0, 2.0]);
/// # Ok::<(), backsolve::Error>(())
/// ```
#[derive(Clone, Copy)]
#[must_use]
pub struct Iteration<'a, T> {
    pub(crate) solver: Solver<'a>,
    pub(crate) guess: Option<MatRef<'a, T>>,
    pub(crate) preconditioner: Option<Apply<'a, T>>,
    pub(crate) callback: Option<&'a dyn Fn(Step) -> ControlFlow<()>>,
}

impl<'a> Solver<'a> {
    /// These options, ready for those that depend on the scalar type.
    pub fn iteration<T: Element>(self) -> Iteration<'a, T> {
        Iteration { solver: self, guess: None, preconditioner: None, callback: None }
    }
}

impl<'a, T: Element> Iteration<'a, T> {
    /// Where an iteration starts, in the shape of B. Factors have no use for it, but a solve still
    /// refuses one that has another shape or is not finite.
    pub fn guess(self, x: &'a (impl AsMatrix<T> + ?Sized)) -> Self {
        Iteration { guess: Some(x.as_matrix()), ..self }
    }

    /// An approximate inverse of A. CG and MINRES need a Hermitian, definite one. With it, `auto` iterates first.
    pub fn precondition_with(self, apply: Apply<'a, T>) -> Self {
        Iteration { preconditioner: Some(apply), ..self }
    }

    /// A callback for each iteration. `Break` ends the solve with [`Error::Unfinished`], unless x passes the check.
    pub fn on_iteration(self, callback: &'a dyn Fn(Step) -> ControlFlow<()>) -> Self {
        Iteration { callback: Some(callback), ..self }
    }

    /// As [`Solver::solve`].
    pub fn solve(&self, a: impl AsMatrix<T>, b: impl AsMatrix<T>) -> Result<Solution<T>, Error> {
        let (a, b) = (a.as_matrix(), b.as_matrix());
        self.run(a.shape(), b, |engine, x| match self.is_wanted() {
            true => self.solve_stored(engine, Matrix::Full(a), (b, x)),
            false => self.solver.solve_into(engine, a, (b, x)),
        })
    }

    /// As [`Solver::solve_sparse`].
    pub fn solve_sparse(&self, a: impl AsSparse<T>, b: impl AsMatrix<T>) -> Result<Solution<T>, Error> {
        let b = b.as_matrix();
        self.run(a.shape(), b, |engine, x| {
            Ok(self.route(engine).solve_sparse(self, &a.to_csr(engine.team)?, (b, x))?.report)
        })
    }

    /// Solves AX = B for a square A that is known only by its products. The method `auto` is GMRES.
    ///
    /// # Errors
    /// [`Error::Unfinished`] if it does not converge, [`Error::WrongMethod`] for a direct method, and
    /// [`Error::BadOption`] for a named preconditioner, since those need the entries.
    pub fn solve_operator(&self, a: Apply<'_, T>, b: impl AsMatrix<T>) -> Result<Solution<T>, Error> {
        let (b, asked) = (b.as_matrix(), self.solver.method);
        let method = if asked == Method::Auto { Method::Gmres } else { asked };
        if !method.is_iterative() {
            return Err(Error::WrongMethod {
                method,
                reason: "it needs the entries, and an operator gives only products".into(),
            });
        }
        let preconditioner = self.chosen_preconditioner().unwrap_or(Preconditioner::None);
        if !matches!(preconditioner, Preconditioner::Auto | Preconditioner::None) {
            let reason = "needs the entries, and an operator gives only products";
            return Err(Error::BadOption(format!("preconditioner {preconditioner} {reason}")));
        }
        self.solver.require_cpu("a matrix that is known only by its products")?;
        self.run((b.rows(), b.rows()), b, |engine, x| {
            require_finite("B", b)?;
            let (a, space) =
                (Foreign::new(a, Peers::default()), Host::new(b.rows(), engine.team, engine.isa));
            let seen = Seen::probed(&space, &a)?;
            let scaling = Scaling::Uniform(a.exponent());
            let mut sides = Sides::new(self, engine, (&space, b.rows()), (&seen, &scaling), (b, x));
            let stage = Stage {
                method,
                a: &a,
                preconditioner,
                built: None,
                is_too_slow: &|_, _, _| false,
                #[cfg(feature = "cuda")]
                on_gpu: None,
            };
            match sides.advance(&stage)? {
                (report, None) => Ok(report),
                (report, Some(stop)) => Err(sides.unfinished(stop, report)),
            }
        })
    }

    /// Solves with a copy of the entries of a full matrix or a band that are not zero.
    pub(crate) fn solve_stored(
        &self,
        engine: Engine<'_>,
        a: Matrix<'_, T>,
        sides: (MatRef<'_, T>, MatMut<'_, T>),
    ) -> Result<Report, Error> {
        Ok(self.route(engine).solve_sparse(self, &compressed(engine, &[(0, a)])?, sides)?.report)
    }

    fn route(&self, engine: Engine<'a>) -> Route<'a> {
        Route { solver: self.solver, engine, keeps_factors: false }
    }

    /// Checks the shapes and the options, and times `work`.
    fn run(
        &self,
        shape: (usize, usize),
        b: MatRef<'_, T>,
        work: impl FnOnce(Engine<'_>, MatMut<'_, T>) -> Result<Report, Error>,
    ) -> Result<Solution<T>, Error> {
        require_square(shape)?;
        require_rows(shape.0, b)?;
        self.check(b)?;
        self.solver.run(b.rows(), b, |engine, x| work(engine, x.view_mut()))
    }

    /// Checks the guess and the preconditioner.
    pub(crate) fn check(&self, b: MatRef<'_, T>) -> Result<(), Error> {
        if let Some(guess) = self.guess {
            if guess.shape() != b.shape() {
                let ((rows, cols), (b_rows, b_cols)) = (guess.shape(), b.shape());
                return Err(Error::BadOption(format!(
                    "the first guess is {rows}×{cols}, but B is {b_rows}×{b_cols}"
                )));
            }
            require_finite("X0", guess)?;
        }
        if self.preconditioner.is_some() {
            self.solver.require_use_for_preconditioner()?;
            if self.solver.preconditioner != Preconditioner::Auto {
                return Err(Error::BadOption(
                    "there are two preconditioners: name one, or give your own".into(),
                ));
            }
        }
        Ok(())
    }

    /// X ← the guess, or else zero.
    pub(crate) fn start(&self, engine: Engine<'_>, mut x: MatMut<'_, T>) {
        match self.guess {
            Some(guess) => engine.copy(x, guess),
            None => x.fill(T::ZERO),
        }
    }

    /// Whether the options ask for an iteration.
    pub(crate) fn is_wanted(&self) -> bool {
        self.solver.method.is_iterative() || self.chosen_preconditioner().is_some()
    }

    /// The caller's choice, if there is one. [`Preconditioner::Auto`] stands for their own.
    pub(super) fn chosen_preconditioner(&self) -> Option<Preconditioner> {
        Some(self.solver.preconditioner)
            .filter(|&named| named != Preconditioner::Auto || self.preconditioner.is_some())
    }
}
