//! The choice of method and precision: start with the cheapest that may work, and move up on a setback.

use crate::balance::Balance;
use crate::certify::{Grade, Quality, solve_with_probe};
use crate::factorize::Subject;
use crate::many::{self, FEW};
use crate::system::Scaled;
use crate::{
    Attempt, Element, Error, MatRef, Method, OutOfMemory, Precision, Report, Scalar, Setback, Solver,
};
use backsolve_core::MatMut;
use backsolve_dense::{Engine, Factors, Halt};
use backsolve_iterate::backward_error_limit;

/// Why one rung gave no answer.
pub(crate) enum Failure {
    /// The guess that the matrix is Hermitian was wrong.
    NotHermitian,
    Setback(Setback),
    /// No other rung would do better.
    Final(Error),
}

impl From<Setback> for Failure {
    fn from(setback: Setback) -> Self {
        Failure::Setback(setback)
    }
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        Failure::Final(error)
    }
}

impl From<OutOfMemory> for Failure {
    fn from(error: OutOfMemory) -> Self {
        Failure::Final(error.into())
    }
}

impl From<Halt> for Failure {
    fn from(halt: Halt) -> Self {
        match halt {
            Halt::Interrupted => Error::Interrupted.into(),
            Halt::OutOfMemory(error) => error.into(),
            Halt::NotPositive { .. } => Setback::NotPositive.into(),
        }
    }
}

/// A method in one precision.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Rung {
    pub method: Method,
    pub double: bool,
}

fn is_double<T: Scalar>() -> bool {
    T::ROUNDOFF == f64::ROUNDOFF
}

impl Rung {
    fn first<T: Element>(solver: &Solver<'_>, subject: &Subject<'_, T>, cols: usize) -> Rung {
        let method = match solver.method {
            Method::Auto if subject.may_be_positive_definite() => Method::Cholesky,
            Method::Auto => Method::Lu,
            method => method,
        };
        let low =
            solver.precision == Precision::Auto && factor_cost::<T>(method, subject.a.rows(), cols) >= PAYS;
        Rung { method, double: is_double::<T>() && !low }
    }

    /// The rung to try after a setback on this one.
    fn next<T: Element>(self, setback: Setback, n: usize) -> Result<Rung, Error> {
        let with = |method| Ok(Rung { method, ..self });
        match (self.method, setback) {
            (_, Setback::Indefinite) => with(Method::Lu),
            _ if !self.double => Ok(Rung { double: true, ..self }),
            (_, Setback::IllConditioned { rcond }) => Err(Error::Singular { rcond }),
            (_, Setback::ZeroPivot) => Err(Error::Singular { rcond: 0.0 }),
            (Method::Cholesky, _) => with(Method::Lu),
            (Method::Qr, Setback::Stalled { backward_error }) => {
                Err(Error::NotConverged { backward_error, limit: backward_error_limit::<T>(n) })
            }
            // QR has no growth, so only the inverse can have overflowed.
            (Method::Qr, _) => Err(Error::Singular { rcond: 0.0 }),
            _ => with(Method::Qr),
        }
    }

    pub fn is_own<T: Scalar>(self) -> bool {
        self.double == is_double::<T>()
    }

    fn grade<T: Element>(self, n: usize, cols: usize) -> Grade {
        match (self.is_own::<T>(), self.double) {
            (true, _) => Grade::Own,
            (false, true) => Grade::High,
            (false, false) => Grade::Low { steps: factor_cost::<T>(self.method, n, cols) as usize },
        }
    }

    fn precision<T: Element>(self) -> &'static str {
        if self.is_own::<T>() { T::NAME } else { T::Other::NAME }
    }
}

/// Single precision saves half a factorization, and typically needs two more steps of refinement.
const PAYS: f64 = 4.0;

/// The cost of double-precision factors, in steps of refinement with `cols` right-hand sides.
///
/// With few columns a step is bound by memory, and with many by arithmetic.
fn factor_cost<T: Scalar>(method: Method, n: usize, cols: usize) -> f64 {
    let relative_to_lu = match method {
        Method::Cholesky => 0.5,
        Method::Qr => 1.5,
        _ => 1.0,
    };
    let by_memory = if T::COMPLEX { 35.0 } else { 70.0 };
    relative_to_lu * n as f64 / (by_memory + 9.0 * cols as f64)
}

/// Factors that gave an accepted answer.
pub(crate) struct Summit<T: Scalar> {
    pub balance: Balance<T>,
    pub factors: Box<dyn Factors<T>>,
    pub report: Report,
}

/// Solves AX = B for a square A that is not empty and has contiguous rows or columns.
pub(crate) fn climb<T: Element>(
    solver: &Solver<'_>,
    engine: Engine<'_>,
    a: MatRef<'_, T>,
    (b, mut x): (MatRef<'_, T>, MatMut<'_, T>),
) -> Result<Summit<T>, Error> {
    let mut subject = Subject { engine, a, balance: None };
    let mut rung = Rung::first(solver, &subject, b.cols());
    let mut abandoned: Vec<Attempt> = Vec::new();
    let misfit = |reason| Error::WrongMethod { method: solver.method, reason };
    loop {
        let grade = rung.grade::<T>(a.rows(), b.cols());
        let outcome = subject.factor(rung).and_then(|factors| {
            let balance = subject.balance.as_ref().expect("factoring inspects the matrix");
            let system = Scaled::new(engine, a, balance, &*factors);
            let found = solve(system, grade, solver.allow_ill_conditioned, (b, x.view_mut()))?;
            Ok((factors, found))
        });
        match outcome {
            // LU ran only to tell a singular matrix from an indefinite one.
            Ok(_)
                if solver.method == Method::Cholesky
                    && abandoned.iter().any(|attempt| attempt.is_misfit(rung)) =>
            {
                return Err(misfit("it is not positive definite".into()));
            }
            Ok((factors, (quality, rcond))) => {
                let balance = subject.balance.expect("factoring inspects the matrix");
                let report = Report {
                    method: rung.method,
                    precision: rung.precision::<T>(),
                    backward_error: quality.backward_error,
                    rcond: Some(rcond),
                    rank: None,
                    iterations: quality.iterations,
                    seconds: 0.0,
                    equilibrated: balance.is_scaled,
                    kernels: engine.isa.name(),
                    abandoned,
                };
                return Ok(Summit { balance, factors, report });
            }
            Err(Failure::NotHermitian) if solver.method == Method::Cholesky => {
                subject.load::<T>(None)?;
                return Err(misfit(asymmetry(a)));
            }
            Err(Failure::NotHermitian) => rung.method = Method::Lu,
            Err(Failure::Setback(reason)) => {
                abandoned.push(Attempt { method: rung.method, precision: rung.precision::<T>(), reason });
                rung = rung.next::<T>(reason, a.rows())?;
            }
            Err(Failure::Final(error)) => return Err(error),
        }
    }
}

impl Attempt {
    /// Whether this attempt showed that Cholesky does not fit, given that the answer came from `last`.
    fn is_misfit(&self, last: Rung) -> bool {
        last.method != Method::Cholesky && matches!(self.reason, Setback::Indefinite | Setback::NotPositive)
    }
}

fn solve<T: Element>(
    system: Scaled<'_, T>,
    grade: Grade,
    allow_ill_conditioned: bool,
    (b, mut x): (MatRef<'_, T>, MatMut<'_, T>),
) -> Result<(Quality, f64), Failure> {
    if b.cols() <= FEW || matches!(grade, Grade::Low { .. }) {
        return solve_with_probe(system, grade, allow_ill_conditioned, (b, x));
    }
    let first = (b.block(.., ..1), x.view_mut().block(.., ..1));
    let (_, rcond) = solve_with_probe(system, grade, allow_ill_conditioned, first)?;
    Ok((many::solve(system, (b, x))?, rcond))
}

/// Names an entry that keeps `a` from being Hermitian.
fn asymmetry<T: Scalar>(a: MatRef<'_, T>) -> String {
    let mut entries = (0..a.rows()).flat_map(|i| (0..=i).map(move |j| (i, j)));
    let (i, j) = entries.find(|&(i, j)| a.at(i, j) != a.at(j, i).conjugate()).unwrap_or_default();
    let kind = if T::COMPLEX { "Hermitian" } else { "symmetric" };
    format!(
        "it is not {kind}, as A[{i}, {j}] is {} and A[{j}, {i}] is {} (counting from 0)",
        a.at(i, j),
        a.at(j, i)
    )
}
