//! Factors kept for later solves.

use crate::input::{copy_of, require_rows, require_square};
use crate::ladder::{self, Failure, Summit};
use crate::system::Scaled;
use crate::{
    AsMatrix, Attempt, Element, Error, Mat, Method, Precision, Report, Scalar, Solution, Solver, many,
};
use backsolve_dense::LogDeterminant;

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
    a: Mat<T>,
    /// `None` for a matrix with no entries.
    summit: Option<Summit<T>>,
    report: Report,
    options: Solver<'static>,
}

impl Solver<'_> {
    /// Factors a square A for later solves. The factors are never of lower precision than A, since they must
    /// serve any number of right-hand sides, and the determinant.
    pub fn factor<T: Element>(&self, a: impl AsMatrix<T>) -> Result<Factorization<T>, Error> {
        let a = a.as_matrix();
        require_square(a)?;
        let (options, no_columns) = (self.precision(Precision::Full), a.block(.., ..0));
        let (mut kept, mut summit) = (Mat::zeros(0, 0)?, None);
        let solution = options.run(no_columns, |engine, x| {
            if a.is_empty() {
                return Ok(Report::of_nothing::<T>(engine));
            }
            kept = copy_of(engine, a)?;
            Ok(summit
                .insert(ladder::climb(&options, engine, kept.view(), (no_columns, x.view_mut()))?)
                .report
                .clone())
        })?;
        Ok(Factorization { a: kept, summit, report: solution.report, options: options.without_progress() })
    }

    /// Solves with kept factors, using this solver's threads and progress callback.
    pub fn solve_with<T: Element>(
        &self,
        factorization: &Factorization<T>,
        transpose: Transpose,
        b: impl AsMatrix<T>,
    ) -> Result<Solution<T>, Error> {
        let (a, mut b) = (factorization.a.view(), b.as_matrix());
        require_rows(a.rows(), b)?;
        // AᵀX = B is the conjugate of AᴴX̄ = B̄.
        let conjugate = T::COMPLEX && transpose == Transpose::Yes;
        if conjugate {
            b = b.conjugate();
        }
        self.run(b, |engine, x| {
            let mut report = factorization.report.clone();
            let Some(Summit { balance, factors, .. }) = &factorization.summit else { return Ok(report) };
            let system = Scaled::new(engine, a, balance, &**factors);
            match many::solve(
                if transpose == Transpose::No { system } else { system.adjoint() },
                (b, x.view_mut()),
            ) {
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
                    let last_resort =
                        self.method(Method::Qr).precision(Precision::Full).allow_ill_conditioned(true);
                    let fresh = last_resort
                        .solve_views(if transpose == Transpose::No { a } else { a.adjoint() }, b)?;
                    (*x, report) = (fresh.x, Report { abandoned: report.abandoned, ..fresh.report });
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

impl<T: Element> Factorization<T> {
    /// The number of rows of A.
    pub fn order(&self) -> usize {
        self.a.rows()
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
            self.summit.as_ref().map_or(LogDeterminant::ONE, |Summit { balance, factors, .. }| {
                let exponents = balance.rows.exponents.iter().chain(&balance.cols.exponents);
                factors
                    .determinant()
                    .times_power_of_two(-exponents.map(|&exponent| i64::from(exponent)).sum::<i64>())
            });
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
        f.debug_struct("Factorization").field("order", &self.a.rows()).field("report", &self.report).finish()
    }
}
