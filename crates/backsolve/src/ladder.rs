//! The choice of method and precision: start with the cheapest that may work, and move up on a setback.

use crate::balance::Balance;
use crate::certify::{Grade, Quality, Verdict, solve_with_probe};
use crate::factorize::Subject;
use crate::many::{self, FEW};
use crate::matrix::Matrix;
use crate::plan::Plan;
use crate::system::Scaled;
use crate::{
    Attempt, Device, Element, Error, MatRef, Method, OutOfMemory, Precision, Report, Scalar, Setback, Solver,
    Structure,
};
use backsolve_core::{MatMut, Real};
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
            Halt::Interrupted | Halt::OutOfMemory(_) => Error::from(halt).into(),
            Halt::ZeroPivot => Setback::ZeroPivot.into(),
            Halt::ScatteredPivots => Setback::ScatteredPivots.into(),
            Halt::NotPositive { .. } => Setback::NotPositive.into(),
        }
    }
}

/// For work that no pivot can stop.
impl From<Halt> for Error {
    fn from(halt: Halt) -> Self {
        if let Halt::OutOfMemory(error) = halt { error.into() } else { Error::Interrupted }
    }
}

/// A method in one precision. On a band, LU and Cholesky stand for their band versions.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Rung {
    pub method: Method,
    pub double: bool,
}

pub(crate) fn is_double<T: Scalar>() -> bool {
    T::ROUNDOFF == f64::ROUNDOFF
}

impl Rung {
    pub fn own<T: Scalar>(method: Method) -> Rung {
        Rung { method, double: is_double::<T>() }
    }

    /// The cheapest rung that may work for `cols` right-hand sides.
    pub fn first<T: Element>(
        solver: &Solver<'_>,
        (a, plan): (Matrix<'_, T>, &Plan<'_>),
        is_hermitian: bool,
        cols: usize,
    ) -> Result<Rung, Error> {
        let is_definite = || is_hermitian && a.has_positive_diagonal();
        let method = match (solver.method, plan) {
            (method @ (Method::Svd | Method::Lsmr), _) => {
                return Err(Error::WrongMethod { method, reason: "it serves lstsq only".into() });
            }
            (method, _) if method.is_iterative() => {
                return Err(Error::WrongMethod { method, reason: "it makes no factors".into() });
            }
            (Method::Cholesky | Method::BandCholesky, _) => Method::Cholesky,
            (Method::Lu | Method::BandLu | Method::Tridiagonal, _) => Method::Lu,
            (method @ (Method::Ldlt | Method::Qr), _) => method,
            (_, Plan::Triangle { .. }) => Method::Triangular,
            (_, Plan::Band { lower: 0, upper: 0 }) => Method::Diagonal,
            (_, &Plan::Band { lower, .. }) if lower > 1 && is_definite() => Method::Cholesky,
            (_, Plan::Band { .. }) => Method::Lu,
            _ if is_definite() => Method::Cholesky,
            _ if is_hermitian => for_indefinite(solver, a, cols),
            _ => Method::Lu,
        };
        let is_full = !matches!(plan, Plan::Triangle { .. } | Plan::Band { .. } | Plan::Sparse(_));
        let low = is_full
            && solver.precision == Precision::Auto
            && low_precision_pays::<T>(method, a.order(), cols);
        Ok(Rung { method, double: (is_double::<T>() && !low) || matches!(plan, Plan::Sparse(_)) })
    }

    /// The method's name in reports, when the caller `asked` for some method.
    pub fn label(self, plan: &Plan<'_>, asked: Method) -> Method {
        let &Plan::Band { lower, upper } = plan else { return self.method };
        match (self.method, (lower, upper)) {
            (Method::Lu, (0 | 1, 0 | 1)) if asked != Method::BandLu => Method::Tridiagonal,
            (Method::Lu, _) => Method::BandLu,
            (Method::Cholesky, _) => Method::BandCholesky,
            (method, _) => method,
        }
    }

    /// The rung to try after a setback on this one.
    fn next<T: Element>(
        self,
        solver: &Solver<'_>,
        setback: Setback,
        a: Matrix<'_, T>,
        cols: usize,
    ) -> Result<Rung, Error> {
        let (with, n) = (|method| Ok(Rung { method, ..self }), a.order());
        match (self.method, setback) {
            (_, Setback::Indefinite) => with(for_indefinite(solver, a, cols)),
            (_, Setback::ScatteredPivots) => with(Method::Lu),
            // Without pivots, small ones say nothing sure of the matrix.
            (Method::Ldlt, _) if matches!(a, Matrix::Sparse { .. }) => with(Method::Lu),
            _ if !self.double => Ok(Rung { double: true, ..self }),
            (_, Setback::IllConditioned { rcond }) => Err(Error::Singular { rcond }),
            (Method::Cholesky | Method::Ldlt, _) => with(Method::Lu),
            (_, Setback::ZeroPivot) => Err(Error::Singular { rcond: 0.0 }),
            (Method::Qr | Method::Triangular | Method::Diagonal, Setback::Stalled { backward_error }) => {
                Err(Error::NotConverged { backward_error, limit: backward_error_limit::<T>(n) })
            }
            // These have no growth, so only the inverse can have overflowed.
            (Method::Qr | Method::Triangular | Method::Diagonal, _) => Err(Error::Singular { rcond: 0.0 }),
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

    pub fn precision<T: Element>(self) -> &'static str {
        if self.is_own::<T>() { T::NAME } else { T::Other::NAME }
    }
}

/// LDLᴴ halves the cost of factoring, but its answers need refining more often, which many columns make dear.
fn for_indefinite<T: Element>(solver: &Solver<'_>, a: Matrix<'_, T>, cols: usize) -> Method {
    let suits = match a {
        _ if solver.device == Device::Cuda => false,
        Matrix::Full(_) => cols <= FEW || a.order() <= 64,
        Matrix::Band(_) | Matrix::Spread(_) => false,
        // The sparse one takes its pivots from the diagonal as they come.
        Matrix::Sparse { .. } => (0..a.order()).all(|i| a.at(i, i) != T::ZERO),
    };
    if suits { Method::Ldlt } else { Method::Lu }
}

/// Single precision saves half a factorization, and typically needs two more steps of refinement.
const PAYS: f64 = 4.0;
/// It pays sooner where real LU runs on one thread, and a step's passes stay in that core's cache.
const PAYS_IN_CACHE: f64 = 2.9;

pub(crate) fn low_precision_pays<T: Scalar>(method: Method, n: usize, cols: usize) -> bool {
    factor_cost::<T>(method, n, cols)
        >= if method == Method::Lu && cols == 1 && !T::COMPLEX { PAYS_IN_CACHE } else { PAYS }
}

/// The cost of double-precision factors, in steps of refinement with `cols` right-hand sides.
///
/// With few columns a step is bound by memory, and with many by arithmetic.
fn factor_cost<T: Scalar>(method: Method, n: usize, cols: usize) -> f64 {
    let relative_to_lu = match method {
        Method::Cholesky | Method::Ldlt => 0.5,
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
    pub may_sample: bool,
}

/// Solves AX = B for a square A that is not empty.
pub(crate) fn climb<T: Element>(
    solver: &Solver<'_>,
    engine: Engine<'_>,
    (a, plan): (Matrix<'_, T>, &Plan<'_>),
    (b, mut x): (MatRef<'_, T>, MatMut<'_, T>),
) -> Result<(Report, Summit<T>), Error> {
    let (n, cols, is_auto) = (a.order(), b.cols(), solver.method == Method::Auto);
    let mut subject = Subject { engine, a, plan, is_auto, balance: None, is_dominant: false };
    let is_hermitian = a.may_be_hermitian(engine);
    let first = Rung::first(solver, (a, plan), is_hermitian, cols)?;
    let (mut rung, mut abandoned) = (first, Vec::<Attempt>::new());
    let misfit = |reason| Error::WrongMethod { method: solver.method, reason };
    loop {
        let outcome = match rung.method {
            Method::Cholesky | Method::Ldlt if !is_hermitian => Err(Failure::NotHermitian),
            _ => subject.factor(rung),
        };
        let outcome = outcome.and_then(|factors| {
            let system = Scaled::new(engine, a, subject.inspect()?, &*factors);
            let found =
                solve(system, rung.grade::<T>(n, cols), solver.allow_ill_conditioned, (b, x.view_mut()))?;
            Ok((factors, found))
        });
        let (method, precision) = (rung.label(plan, solver.method), rung.precision::<T>());
        let is_not_positive =
            |attempt: &Attempt| matches!(attempt.reason, Setback::Indefinite | Setback::NotPositive);
        match outcome {
            // The later method ran only to tell a singular matrix from an indefinite one.
            Ok(_) if !is_auto && rung.method != first.method && abandoned.iter().any(is_not_positive) => {
                return Err(misfit("it is not positive definite".into()));
            }
            Ok((factors, (quality, verdict))) => {
                let balance = subject.balance.expect("factoring inspects the matrix");
                let report = Report {
                    method,
                    structure: Structure::used::<T>(plan, rung.method, subject.is_dominant),
                    precision,
                    backward_error: quality.backward_error,
                    rcond: verdict.rcond,
                    history: verdict.history,
                    iterations: quality.iterations,
                    equilibrated: balance.is_scaled,
                    magnification: balance.magnification(x.view()),
                    abandoned,
                    ..Report::of_nothing::<T>(engine)
                };
                return Ok((report, Summit { balance, factors, may_sample: verdict.may_sample }));
            }
            Err(Failure::NotHermitian) if is_auto => rung = Rung::first(solver, (a, plan), false, cols)?,
            Err(Failure::NotHermitian) => {
                subject.inspect()?;
                return Err(misfit(asymmetry(Some(a), 0.0)));
            }
            Err(Failure::Setback(reason)) => {
                abandoned.push(Attempt { method, precision, reason });
                // Dominance was judged from rounded sums, so a breakdown without pivots proves nothing.
                let broke_down = matches!(reason, Setback::ZeroPivot | Setback::Unstable);
                if !(broke_down && std::mem::take(&mut subject.is_dominant)) {
                    rung = rung.next(solver, reason, a, cols)?;
                }
            }
            Err(Failure::Final(error)) => return Err(error),
        }
    }
}

fn solve<T: Element>(
    system: Scaled<'_, T>,
    grade: Grade,
    allow_ill_conditioned: bool,
    (b, mut x): (MatRef<'_, T>, MatMut<'_, T>),
) -> Result<(Quality, Verdict), Failure> {
    if (1..=FEW).contains(&b.cols()) || matches!(grade, Grade::Low { .. }) {
        return solve_with_probe(system, grade, (allow_ill_conditioned, 1), (b, x));
    }
    // Many columns follow, now or from kept factors. One probe could be lucky, and so let samples speak for them.
    let (first, probes) = (..b.cols().min(1), many::probes_needed(system.order()));
    let sides = (b.block(.., first), x.view_mut().block(.., first));
    let (_, verdict) = solve_with_probe(system, grade, (allow_ill_conditioned, probes), sides)?;
    Ok((many::solve(system, verdict.may_sample, (b, x))?, verdict))
}

/// Names an entry that keeps `a` from being Hermitian: if there is one, by more than `share` of itself.
pub(crate) fn asymmetry<T: Element>(whole: Option<Matrix<'_, T>>, share: f64) -> String {
    let kind = if T::COMPLEX { "Hermitian" } else { "symmetric" };
    let Some(a) = whole.filter(|a| !matches!(a, Matrix::Spread(_))) else {
        return format!("it is not {kind}");
    };
    let beyond = |share: f64| {
        a.find(|i, j, entry| (entry - a.at(j, i).conjugate()).abs1().as_f64() > share * entry.abs1().as_f64())
    };
    let (i, j) = beyond(share).or_else(|| beyond(0.0)).unwrap_or_default();
    format!(
        "it is not {kind}, as A[{i}, {j}] is {} and A[{j}, {i}] is {} (counting from 0)",
        a.at(i, j),
        a.at(j, i)
    )
}
