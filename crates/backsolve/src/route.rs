//! Sends a square system down the way that its plan names.

use crate::certify::{is_clearly_solved, takes_scaled_answer};
use crate::input::copy_of;
use crate::ladder::{self, Rung, Summit};
use crate::matrix::{Matrix, OwnedMatrix};
use crate::plan::Plan;
use crate::{Element, Error, Layout, Mat, MatRef, Method, Report, Scalar, Solver, Structure, blocks};
use backsolve_core::{MatMut, Real};
use backsolve_dense::band::{BandRef, is_narrow, solve_narrow};
use backsolve_dense::{Engine, Findings, RowScaling};

/// One diagonal block, or all, of a matrix whose factors are kept.
pub(crate) struct Part<T: Scalar> {
    pub first: usize,
    pub matrix: OwnedMatrix<T>,
    pub summit: Summit<T>,
}

pub(crate) struct Outcome<T: Scalar> {
    pub report: Report,
    /// ‖Â‖₁ in units of the power of two below Â's largest entry.
    pub relative_norm: f64,
    /// Empty unless the factors were to be kept.
    pub parts: Vec<Part<T>>,
}

/// A call's options, and what it runs on.
#[derive(Clone, Copy)]
pub(crate) struct Route<'a> {
    pub solver: Solver<'a>,
    pub engine: Engine<'a>,
    pub keeps_factors: bool,
}

impl Route<'_> {
    /// Solves AX = B for a square A that is not empty, and has contiguous rows or columns.
    pub fn solve_full<T: Element>(
        self,
        a: MatRef<'_, T>,
        (b, mut x): (MatRef<'_, T>, MatMut<'_, T>),
    ) -> Result<Outcome<T>, Error> {
        let plan = Plan::new(self.solver.method, self.engine, a)?;
        match &plan {
            Plan::Blocks(ranges) => match blocks::solve(self, a, ranges, (b, x.view_mut())) {
                // One block's answer may underflow where that of the whole is good.
                Err(Error::OutOfRange { .. }) => {}
                outcome => return outcome,
            },
            &Plan::Band { lower, upper } => {
                let band = OwnedMatrix::band(self.engine, a.rows(), (lower, upper), |i, j| a.at(i, j))?;
                let is_definite =
                    || lower > 1 && band.view().has_positive_diagonal() && band.view().may_be_hermitian();
                if let (false, Matrix::Band(band)) = (self.keeps_factors || is_definite(), band.view()) {
                    return self.solve_band(band, (b, x));
                }
                let (report, summit) =
                    ladder::climb(&self.solver, self.engine, (band.view(), &plan), (b, x))?;
                return Ok(Outcome::new(report, summit, Some(band)));
            }
            Plan::Full | Plan::Triangle { .. } => {}
        }
        let (report, summit) = ladder::climb(&self.solver, self.engine, (Matrix::Full(a), &plan), (b, x))?;
        let copy = self.keeps_factors.then(|| copy_of(self.engine, a, Layout::of(a))).transpose()?;
        Ok(Outcome::new(report, summit, copy.map(OwnedMatrix::Full)))
    }

    /// Solves AX = B for a band that is not empty. The factors are not kept.
    pub fn solve_band<T: Element>(
        self,
        a: BandRef<'_, T>,
        (b, mut x): (MatRef<'_, T>, MatMut<'_, T>),
    ) -> Result<Outcome<T>, Error> {
        let (lower, upper) = a.widths();
        let wants_division = lower + upper == 0
            && b.cols() > 0
            && matches!(self.solver.method, Method::Auto | Method::Diagonal);
        if let Some(backward_error) = wants_division.then(|| divide(a, b, x.view_mut())).flatten() {
            let (method, structure) = (Method::Diagonal, Structure::Diagonal);
            let report = Report { method, structure, backward_error, ..Report::of_nothing::<T>(self.engine) };
            return Ok(Outcome { report, relative_norm: 1.0, parts: Vec::new() });
        }
        let wants_lu =
            matches!(self.solver.method, Method::Auto | Method::Lu | Method::BandLu | Method::Tridiagonal);
        if wants_lu && is_narrow((lower, upper), b.cols()) {
            let mut findings = solve_narrow(self.engine, (a, RowScaling::None), b, x.view_mut())?;
            let equilibrated = !is_clearly_solved::<T>(a.order(), findings);
            if equilibrated {
                let mut second = Mat::new(b.rows(), b.cols(), Layout::of(b))?;
                let scaled = solve_narrow(self.engine, (a, RowScaling::Even), b, second.view_mut())?;
                if takes_scaled_answer::<T>(a.order(), &mut findings, scaled) {
                    self.engine.copy(x.view_mut(), second.view());
                }
            }
            if is_clearly_solved::<T>(a.order(), findings) {
                let report = Report {
                    method: Rung::own::<T>(Method::Lu).label(Matrix::Band(a), self.solver.method),
                    structure: Structure::of_band(lower, upper),
                    backward_error: findings.backward_error,
                    rcond: Some(findings.condition.recip().min(1.0)),
                    equilibrated,
                    ..Report::of_nothing::<T>(self.engine)
                };
                return Ok(Outcome { report, relative_norm: (lower + upper + 1) as f64, parts: Vec::new() });
            }
        }
        let plan = Plan::Band { lower, upper };
        let (report, summit) = ladder::climb(&self.solver, self.engine, (Matrix::Band(a), &plan), (b, x))?;
        Ok(Outcome::new(report, summit, None))
    }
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

impl<T: Element> Outcome<T> {
    fn new(report: Report, summit: Summit<T>, kept: Option<OwnedMatrix<T>>) -> Self {
        let relative_norm = summit.balance.relative_norm;
        Outcome {
            report,
            relative_norm,
            parts: kept.map(|matrix| Part { first: 0, matrix, summit }).into_iter().collect(),
        }
    }
}
