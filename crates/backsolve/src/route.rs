//! Sends a square system down the way that its plan names.

use crate::input::copy_of;
use crate::ladder::{self, Summit};
use crate::matrix::{Matrix, OwnedMatrix};
use crate::plan::Plan;
use crate::{Element, Error, Layout, MatRef, Report, Scalar, Solver, blocks, fused};
use backsolve_core::MatMut;
use backsolve_dense::Engine;
use backsolve_dense::band::BandRef;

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
        #[cfg(feature = "cuda")]
        if self.solver.device == crate::Device::Cuda {
            return self.solve_on_gpu(a, (b, x));
        }
        let plan = Plan::new(self.solver.method, self.engine, a)?;
        match &plan {
            Plan::Blocks(ranges) => match blocks::solve(self, a, ranges, (b, x.view_mut())) {
                // One block's answer may underflow where that of the whole is good.
                Err(Error::OutOfRange { .. }) => {}
                outcome => return outcome,
            },
            &Plan::Band { lower, upper } => {
                let band = OwnedMatrix::band(self.engine, a.rows(), (lower, upper), |i, j| a.at(i, j))?;
                return self.solve_own_band(band, (lower, upper), (b, x));
            }
            Plan::Full if !self.keeps_factors => {
                if let Some(outcome) = fused::solve_small(&self.solver, self.engine, a, (b, x.view_mut())) {
                    return Ok(outcome);
                }
            }
            _ => {}
        }
        self.climb(a, &plan, (b, x))
    }

    /// Factors all of A at once.
    pub fn climb<T: Element>(
        self,
        a: MatRef<'_, T>,
        plan: &Plan<'_>,
        sides: (MatRef<'_, T>, MatMut<'_, T>),
    ) -> Result<Outcome<T>, Error> {
        let (report, summit) = ladder::climb(&self.solver, self.engine, (Matrix::Full(a), plan), sides)?;
        let copy = self.keeps_factors.then(|| copy_of(self.engine, a, Layout::of(a))).transpose()?;
        Ok(Outcome::new(report, summit, copy.map(OwnedMatrix::Full)))
    }

    /// Solves AX = B for a band that was copied out of other storage.
    pub fn solve_own_band<T: Element>(
        self,
        band: OwnedMatrix<T>,
        (lower, upper): (usize, usize),
        sides: (MatRef<'_, T>, MatMut<'_, T>),
    ) -> Result<Outcome<T>, Error> {
        let a = band.view();
        let is_definite = || lower > 1 && a.has_positive_diagonal() && a.may_be_hermitian(self.engine);
        if let (false, Matrix::Band(band)) = (self.keeps_factors || is_definite(), a) {
            return self.solve_band(band, sides);
        }
        let (report, summit) =
            ladder::climb(&self.solver, self.engine, (a, &Plan::Band { lower, upper }), sides)?;
        Ok(Outcome::new(report, summit, Some(band)))
    }

    /// Solves AX = B for a band that is not empty. The factors are not kept.
    pub fn solve_band<T: Element>(
        self,
        a: BandRef<'_, T>,
        (b, mut x): (MatRef<'_, T>, MatMut<'_, T>),
    ) -> Result<Outcome<T>, Error> {
        let (lower, upper) = a.widths();
        if let Some(report) = fused::solve_band(self.engine, self.solver.method, a, (b, x.view_mut()))? {
            return Ok(Outcome { report, relative_norm: (lower + upper + 1) as f64, parts: Vec::new() });
        }
        let plan = Plan::Band { lower, upper };
        let (report, summit) = ladder::climb(&self.solver, self.engine, (Matrix::Band(a), &plan), (b, x))?;
        Ok(Outcome::new(report, summit, None))
    }
}

impl<T: Scalar> From<Report> for Outcome<T> {
    fn from(report: Report) -> Self {
        Outcome { report, relative_norm: 1.0, parts: Vec::new() }
    }
}

impl<T: Element> Outcome<T> {
    pub fn new(report: Report, summit: Summit<T>, kept: Option<OwnedMatrix<T>>) -> Self {
        let relative_norm = summit.balance.relative_norm;
        Outcome {
            report,
            relative_norm,
            parts: kept.map(|matrix| Part { first: 0, matrix, summit }).into_iter().collect(),
        }
    }
}
