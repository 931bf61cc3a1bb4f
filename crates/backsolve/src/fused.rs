//! Solves that factor, check and estimate in one pass, for systems with too little arithmetic to pay for the
//! ladder's steps. They can accept an answer, but leave every refusal, and anything in doubt, to the ladder.

use crate::certify::{PROBE_RESIDUAL, is_clear_of_limit};
use crate::ladder::Rung;
use crate::many::FEW;
use crate::matrix::Matrix;
use crate::plan::Plan;
use crate::route::Outcome;
use crate::{Element, Error, Layout, Mat, MatRef, Method, Report, Scalar, Solver, StackRef, Structure};
use backsolve_core::{Buffer, MatMut, Real};
use backsolve_dense::band::{BandRef, is_narrow, solve_narrow};
use backsolve_dense::{Engine, Findings, RowScaling, SmallMethod};
use backsolve_iterate::backward_error_limit;

/// Whether a fused solve's answer passes with so much room that no second look could change the verdict.
/// Its residual has rounding errors of its own.
#[inline]
fn is_clearly_solved<T: Scalar>(n: usize, findings: Findings) -> bool {
    findings.backward_error <= 0.5 * backward_error_limit::<T>(n)
        && findings.condition * findings.doubt * T::ROUNDOFF <= 1.0
}

/// Updates the findings of a fused solve by those of a second one with scaled rows, and says whether to take its
/// answer too. The first stays if it passes, since scaled rows choose worse pivots where it is columns that are uneven.
fn takes_scaled_answer<T: Scalar>(n: usize, findings: &mut Findings, scaled: Findings) -> bool {
    let backward_error = findings.backward_error;
    let first_passes = is_clearly_solved::<T>(n, Findings { backward_error, ..scaled });
    *findings = if first_passes { Findings { backward_error, ..scaled } } else { scaled };
    !first_passes
}

/// Solves a small, full system with few right-hand sides, by the ladder's first rung. `None` leaves it in doubt.
pub(crate) fn solve_small<T: Element>(
    solver: &Solver<'_>,
    engine: Engine<'_>,
    a: MatRef<'_, T>,
    (b, x): (MatRef<'_, T>, MatMut<'_, T>),
) -> Option<Outcome<T>> {
    (solver.method == Method::Auto && (1..=FEW).contains(&b.cols())).then_some(())?;
    let whole = Matrix::Full(a);
    let Rung { method, double } =
        Rung::first(solver, (whole, &Plan::Full), whole.may_be_hermitian(engine), b.cols()).ok()?;
    (double && method != Method::Ldlt).then_some(())?;
    let found = backsolve_dense::solve_small(engine, (a, method == Method::Cholesky), b, x)?;
    let is_clear = found.backward_error <= 0.5 * backward_error_limit::<T>(a.rows())
        && found.probe_residual <= PROBE_RESIDUAL
        && is_clear_of_limit::<T>(found.probe_growth * found.unevenness, found.condition * found.unevenness);
    let report = Report {
        method,
        structure: Structure::used::<T>(&Plan::Full, method, found.method == SmallMethod::Dominant),
        backward_error: found.backward_error,
        rcond: Some(found.condition.recip().min(1.0)),
        ..Report::of_nothing::<T>(engine)
    };
    is_clear.then(|| Outcome { relative_norm: found.relative_norm, ..report.into() })
}

/// Solves with a diagonal or a narrow band, if `method` allows it. `None` leaves the system in doubt.
pub(crate) fn solve_band<T: Element>(
    engine: Engine<'_>,
    method: Method,
    a: BandRef<'_, T>,
    (b, mut x): (MatRef<'_, T>, MatMut<'_, T>),
) -> Result<Option<Report>, Error> {
    let (lower, upper) = a.widths();
    let blank = Report { structure: Structure::of_band(lower, upper), ..Report::of_nothing::<T>(engine) };
    if lower + upper == 0 && b.cols() > 0 && matches!(method, Method::Auto | Method::Diagonal) {
        return Ok(divide(a, b, x).map(|backward_error| Report {
            method: Method::Diagonal,
            backward_error,
            ..blank
        }));
    }
    if !(matches!(method, Method::Auto | Method::Lu | Method::BandLu | Method::Tridiagonal)
        && is_narrow((lower, upper), b.cols()))
    {
        return Ok(None);
    }
    let mut findings = solve_narrow(engine, (a, RowScaling::None), b, x.view_mut())?;
    let equilibrated = !is_clearly_solved::<T>(a.order(), findings);
    if equilibrated {
        let mut second = Mat::new(b.rows(), b.cols(), Layout::of(b))?;
        let scaled = solve_narrow(engine, (a, RowScaling::Even), b, second.view_mut())?;
        if takes_scaled_answer::<T>(a.order(), &mut findings, scaled) {
            engine.copy(x, second.view());
        }
    }
    Ok(is_clearly_solved::<T>(a.order(), findings).then(|| Report {
        method: Rung::own::<T>(Method::Lu).label(&Plan::Band { lower, upper }, method),
        backward_error: findings.backward_error,
        rcond: Some(findings.condition.recip().min(1.0)),
        equilibrated,
        ..blank
    }))
}

/// X ← D⁻¹B, for a B that has a column. Returns the backward error of the worst entry, which bounds the
/// normwise one, or `None` if anything was out of range.
fn divide<T: Element>(d: BandRef<'_, T>, b: MatRef<'_, T>, mut x: MatMut<'_, T>) -> Option<f64> {
    let (least, mut worst, mut is_in_range) = (Findings::least_size::<T>(), T::Real::ZERO, true);
    x.update(|i, col, _| {
        let (pivot, side) = (d.at(i, i), b.at(i, col));
        let quotient = side.over(pivot);
        let (residual, size) = ((side - pivot * quotient).abs1(), side.abs1());
        is_in_range &= residual.finite() && size.finite() && (size > least || side == T::ZERO);
        worst = worst.larger(residual / size);
        quotient
    });
    Some(worst.as_f64()).filter(|&error| is_in_range && error <= 4.0 * T::ROUNDOFF)
}

/// Solves small members, one in each SIMD lane. Returns the report, and the members that are still in doubt.
pub(crate) fn solve_in_lanes<T: Element>(
    engine: Engine<'_>,
    a: StackRef<'_, T>,
    b: StackRef<'_, T>,
    x: &mut [T],
) -> (Report, Vec<usize>) {
    let mut findings = vec![Findings::default(); a.len()];
    let is_doubtful = |found: &&Findings| !is_clearly_solved::<T>(a.shape().0, **found);
    engine.kernels().solve_stack(a, b, RowScaling::None, x, &mut findings);
    let equilibrated = 32 * findings.iter().filter(is_doubtful).count() > a.len();
    if equilibrated {
        let (mut second, mut scaled, (n, cols)) = (Buffer::scratch(x.len()), findings.clone(), b.shape());
        engine.kernels().solve_stack(a, b, RowScaling::Even, &mut second, &mut scaled);
        let answers = x.chunks_exact_mut(n * cols).zip(second.chunks_exact(n * cols));
        for ((found, scaled), (x, second)) in findings.iter_mut().zip(scaled).zip(answers) {
            if takes_scaled_answer::<T>(n, found, scaled) {
                x.copy_from_slice(second);
            }
        }
    }
    let (mut doubtful, mut backward_error, mut condition) = (Vec::new(), 0f64, 1f64);
    for (index, &found) in findings.iter().enumerate() {
        if is_clearly_solved::<T>(a.shape().0, found) {
            (backward_error, condition) =
                (backward_error.max(found.backward_error), condition.max(found.condition));
        } else {
            doubtful.push(index);
        }
    }
    let report = Report {
        backward_error,
        rcond: Some(condition.recip()),
        equilibrated,
        ..Report::of_nothing::<T>(engine)
    };
    (report, doubtful)
}
