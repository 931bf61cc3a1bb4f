//! Factors kept for later solves.

use crate::certify::Quality;
use crate::input::{copy_if_scattered, require_finite, require_rows, require_square};
use crate::ladder::{Failure, Summit};
use crate::matrix::OwnedMatrix;
use crate::route::{Outcome, Part, Route};
use crate::sparse::compressed;
use crate::system::Scaled;
use crate::{
    AsMatrix, Attempt, Device, Element, Error, Mat, MatRef, Method, Precision, Report, Scalar, Solution,
    Solver, many,
};
use backsolve_core::MatMut;
use backsolve_dense::{Engine, LogDeterminant};
use backsolve_sparse::Csr;

/// Which system to solve with the factors of A.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Transpose {
    /// AX = B
    #[default]
    No,
    /// AᵀX = B
    Yes,
    /// AᴴX = B
    Adjoint,
}

/// Full-precision factors of a matrix that is not singular, with a copy of the matrix to check answers by.
///
/// ```
/// let factors = backsolve::factor([[0.0, 2.0], [1.0, 0.0]])?;
/// assert_eq!(factors.solve([4.0, 3.0])?.x.as_slice(), [3.0, 2.0]);
/// assert_eq!(factors.solve_transposed([4.0, 6.0])?.x.as_slice(), [3.0, 4.0]);
/// assert_eq!(factors.slogdet(), (-1.0, 2f64.ln()));
/// # Ok::<(), backsolve::Error>(())
/// ```
pub struct Factorization<T: Scalar> {
    order: usize,
    parts: Vec<Part<T>>,
    report: Report,
    options: Solver<'static>,
}

impl Solver<'_> {
    /// Factors a square A for later solves. The factors are never of lower precision than A, since they must
    /// serve any number of right-hand sides, and the determinant.
    pub fn factor<T: Element>(&self, a: impl AsMatrix<T>) -> Result<Factorization<T>, Error> {
        let a = a.as_matrix();
        require_square(a.shape())?;
        self.keep_factors(a.rows(), |route, sides| {
            let gathered = copy_if_scattered(route.engine, a)?;
            route.solve_full(gathered.as_ref().map_or(a, Mat::view), sides)
        })
    }

    /// Factors the matrix of `factorization` again, as one of another scalar type and in the same storage.
    pub fn factor_again<T: Element, U: Element>(
        &self,
        factorization: &Factorization<T>,
    ) -> Result<Factorization<U>, Error> {
        if factorization.is_dense() {
            let a = factorization.matrix()?;
            return self.factor(Mat::from_fn(a.rows(), a.cols(), |i, j| a[(i, j)].cast())?);
        }
        self.factor_sparse(self.with_engine(|engine| factorization.compressed(engine))?)
    }

    /// Keeps what `work` makes of a matrix of the given `order`, and no right-hand side.
    pub(crate) fn keep_factors<T: Element>(
        &self,
        order: usize,
        work: impl FnOnce(Route<'_>, (MatRef<'_, T>, MatMut<'_, T>)) -> Result<Outcome<T>, Error>,
    ) -> Result<Factorization<T>, Error> {
        let (options, no_columns) = (self.precision(Precision::Full), MatRef::col_major(&[], order, 0)?);
        let mut parts = Vec::new();
        let solution = options.run(order, no_columns, |engine, x| {
            if order == 0 {
                return Ok(Report::of_nothing::<T>(engine));
            }
            let outcome =
                work(Route { solver: options, engine, keeps_factors: true }, (no_columns, x.view_mut()))?;
            parts = outcome.parts;
            Ok(outcome.report)
        })?;
        Ok(Factorization { order, parts, report: solution.report, options: options.for_kept_factors() })
    }

    /// Solves with kept factors, where they were made, using this solver's threads and progress callback.
    pub fn solve_with<T: Element>(
        &self,
        factorization: &Factorization<T>,
        transpose: Transpose,
        b: impl AsMatrix<T>,
    ) -> Result<Solution<T>, Error> {
        let mut b = b.as_matrix();
        require_rows(factorization.order, b)?;
        if factorization.options.device == Device::Cpu {
            self.require_cpu("factors that were made on the CPU")?;
        }
        // AᵀX = B is the conjugate of AᴴX̄ = B̄.
        let conjugate = T::COMPLEX && transpose == Transpose::Yes;
        if conjugate {
            b = b.conjugate();
        }
        self.run(b.rows(), b, |engine, x| {
            let adjoint = transpose != Transpose::No;
            let mut report = factorization.report.clone();
            let afresh = |method, x| {
                let solver = self
                    .without_preconditioner()
                    .device(factorization.options.device)
                    .method(method)
                    .precision(Precision::Full)
                    .allow_ill_conditioned(true);
                if !factorization.is_dense() {
                    let a = factorization.compressed(engine)?;
                    let (a, route) = (
                        if adjoint { a.transposed(true)? } else { a },
                        Route { solver, engine, keeps_factors: false },
                    );
                    return Ok(route.solve_sparse(&solver.iteration(), &a, (b, x))?.report);
                }
                let a = factorization.matrix()?;
                solver.solve_into(engine, if adjoint { a.view().adjoint() } else { a.view() }, (b, x))
            };
            match factorization.solve_parts(engine, adjoint, (b, x.view_mut())) {
                Ok(quality) => {
                    (report.backward_error, report.iterations) = (quality.backward_error, quality.iterations)
                }
                // Factors that passed the probe can still fail on this B, or when transposed.
                Err(Failure::Setback(reason)) => {
                    report.abandoned.push(Attempt {
                        method: report.method,
                        precision: report.precision,
                        reason,
                    });
                    report = Report { abandoned: report.abandoned, ..afresh(Method::Qr, x.view_mut())? };
                }
                // One block's answer may underflow where that of the whole is good.
                Err(Failure::Final(Error::OutOfRange { .. })) if factorization.parts.len() > 1 => {
                    report = afresh(Method::Lu, x.view_mut())?
                }
                // A block counts its own rows.
                Err(Failure::Final(error @ Error::NotFinite { .. })) => {
                    return require_finite("B", b).and(Err(error));
                }
                Err(Failure::Final(error)) => return Err(error),
                Err(Failure::NotHermitian) => unreachable!("only factoring looks for symmetry"),
            }
            if conjugate {
                x.view_mut().update(|_, _, entry| entry.conjugate());
            }
            Ok(report)
        })
    }
}

impl<T: Element> Part<T> {
    fn determinant(&self) -> LogDeterminant {
        let Summit { balance, factors, .. } = &self.summit;
        let exponents = balance.rows.exponents.iter().chain(&balance.cols.exponents);
        factors.determinant().times_power_of_two(-exponents.map(|&exponent| i64::from(exponent)).sum::<i64>())
    }
}

impl<T: Element> Factorization<T> {
    /// The number of rows of A.
    pub fn order(&self) -> usize {
        self.order
    }

    /// A copy of A, with all its zeros.
    pub fn matrix(&self) -> Result<Mat<T>, Error> {
        let mut a = Mat::zeros(self.order, self.order)?;
        for Part { first, matrix, .. } in &self.parts {
            matrix.view().for_each(|i, j, entry| a[(first + i, first + j)] = entry);
        }
        Ok(a)
    }

    /// Whether all entries of A take no more room than a few times those that are kept.
    fn is_dense(&self) -> bool {
        self.order <= 64 || matches!(self.parts[..], [Part { matrix: OwnedMatrix::Full(_), .. }])
    }

    fn compressed<U: Element>(&self, engine: Engine<'_>) -> Result<Csr<'static, U>, Error> {
        compressed(
            engine,
            &self.parts.iter().map(|part| (part.first, part.matrix.view())).collect::<Vec<_>>(),
        )
    }

    fn solve_parts(
        &self,
        engine: Engine<'_>,
        adjoint: bool,
        (b, mut x): (MatRef<'_, T>, MatMut<'_, T>),
    ) -> Result<Quality, Failure> {
        self.parts.iter().try_fold(Quality::default(), |quality, Part { first, matrix, summit }| {
            let system = Scaled::new(engine, matrix.view(), &summit.balance, &*summit.factors);
            let rows = *first..first + system.order();
            let sides = (b.block(rows.clone(), ..), x.view_mut().block(rows, ..));
            // The probe has not tried the adjoint.
            let (system, may_sample) =
                if adjoint { (system.adjoint(), false) } else { (system, summit.may_sample) };
            let solved = many::solve(system, may_sample, sides);
            summit.factors.take_failure().map_or(Ok(()), |cause| Err(Error::Gpu(cause)))?;
            Ok(quality.worst(solved?))
        })
    }

    /// Solves AX = B, with the same check as [`crate::solve`].
    pub fn solve(&self, b: impl AsMatrix<T>) -> Result<Solution<T>, Error> {
        self.options.solve_with(self, Transpose::No, b)
    }

    /// Solves AᵀX = B.
    pub fn solve_transposed(&self, b: impl AsMatrix<T>) -> Result<Solution<T>, Error> {
        self.options.solve_with(self, Transpose::Yes, b)
    }

    /// Solves AᴴX = B.
    pub fn solve_adjoint(&self, b: impl AsMatrix<T>) -> Result<Solution<T>, Error> {
        self.options.solve_with(self, Transpose::Adjoint, b)
    }

    /// The determinant's sign (its phase, if complex) and the natural logarithm of its absolute value.
    pub fn slogdet(&self) -> (T, f64) {
        let determinant =
            self.parts.iter().map(Part::determinant).fold(LogDeterminant::ONE, LogDeterminant::times);
        (determinant.sign.cast(), determinant.log_modulus)
    }

    /// An estimate of the reciprocal 1-norm condition of the scaled matrix.
    pub fn rcond(&self) -> f64 {
        self.report.rcond.unwrap_or(f64::NAN)
    }

    /// How the matrix was factored.
    pub fn report(&self) -> &Report {
        &self.report
    }
}

impl<T: Scalar> std::fmt::Debug for Factorization<T> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Factorization").field("order", &self.order).field("report", &self.report).finish()
    }
}
