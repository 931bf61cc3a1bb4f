//! Factors that are kept, and their solves with whole vectors.

use super::{Site, Tactics, factor_cholesky, factor_lu, look_ahead, qr};
use crate::substitute::{Triangle, share_solution};
use crate::{Coding, Frame, Spread};
use backsolve_core::{Mat, MatMut};
use backsolve_dense::{Element, Engine, Factors, Halt, LogDeterminant};
use std::sync::Arc;

/// Factors that are spread over the ranks. Their solves take and give whole vectors, and NaN once a rank has failed.
pub struct SpreadFactors<T> {
    frame: Arc<Frame>,
    local: Mat<T>,
    kind: Kind<T>,
}

enum Kind<T> {
    /// Step i exchanged row i with this one.
    Lu(Vec<usize>),
    Cholesky,
    Qr(qr::Reflectors<T>),
}

impl<T: Element> SpreadFactors<T> {
    /// By [`factor_lu`].
    pub fn lu(
        engine: Engine<'_>,
        frame: Arc<Frame>,
        mut local: Mat<T>,
        tactics: Tactics,
    ) -> Result<Self, Halt> {
        let pivots = factor_lu(engine, &frame, local.view_mut(), tactics)?;
        Ok(SpreadFactors { frame, local, kind: Kind::Lu(pivots) })
    }

    /// By [`factor_cholesky`].
    pub fn cholesky(
        engine: Engine<'_>,
        frame: Arc<Frame>,
        mut local: Mat<T>,
        tactics: Tactics,
    ) -> Result<Self, Halt> {
        factor_cholesky(engine, &frame, local.view_mut(), tactics)?;
        Ok(SpreadFactors { frame, local, kind: Kind::Cholesky })
    }

    /// A = QR.
    pub fn qr(
        engine: Engine<'_>,
        frame: Arc<Frame>,
        mut local: Mat<T>,
        tactics: Tactics,
    ) -> Result<Self, Halt> {
        let coding = if tactics.coding == Coding::Squeezed { Coding::Plain } else { tactics.coding };
        let (site, mut reflectors) = (
            Site { engine, frame: &frame, tactics: Tactics { coding, ..tactics } },
            qr::Reflectors::default(),
        );
        look_ahead::factor(site, &mut reflectors, local.view_mut())?;
        Ok(SpreadFactors { frame, local, kind: Kind::Qr(reflectors) })
    }

    /// The factors in one matrix, as LAPACK has them.
    pub fn entries(&self) -> Spread<'_, T> {
        Spread::new(&self.frame, self.local.view())
    }

    fn try_solve(&self, engine: Engine<'_>, is_adjoint: bool, mut b: MatMut<'_, T>) -> Result<(), Halt> {
        let site = Site { engine, frame: &self.frame, tactics: Tactics::default() };
        let substitute = |triangles: &[Triangle<'_, T>], mut b: MatMut<'_, T>| {
            let rows_of = |k| self.frame.rows.deal.block(k);
            triangles.iter().try_for_each(|triangle| triangle.solve(engine, b.view_mut(), rows_of))?;
            share_solution(&self.frame, b)
        };
        let (frame, local) = (&*self.frame, self.local.view());
        let u = Triangle::upper(frame, local);
        match (&self.kind, is_adjoint) {
            (Kind::Lu(pivots), false) => {
                engine.kernels().swap_rows(b.view_mut(), pivots.iter().copied().enumerate());
                substitute(&Triangle::of_lu(frame, local, false), b)
            }
            (Kind::Lu(pivots), true) => {
                substitute(&Triangle::of_lu(frame, local, true), b.view_mut())?;
                engine.kernels().swap_rows(b, pivots.iter().copied().enumerate().rev());
                Ok(())
            }
            (Kind::Cholesky, _) => substitute(&Triangle::of_cholesky(frame, local), b),
            (Kind::Qr(reflectors), false) => {
                reflectors.apply(site, self.local.view(), true, b.view_mut())?;
                substitute(&[u], b)
            }
            (Kind::Qr(reflectors), true) => {
                substitute(&[u.adjoint()], b.view_mut())?;
                reflectors.apply(site, self.local.view(), false, b)
            }
        }
    }

    fn solve_or_spoil(&self, engine: Engine<'_>, is_adjoint: bool, mut b: MatMut<'_, T>) {
        if self.try_solve(engine, is_adjoint, b.view_mut()).is_err() {
            b.fill(T::from_f64(f64::NAN));
        }
    }
}

impl<T: Element> Factors<T> for SpreadFactors<T> {
    fn solve(&self, engine: Engine<'_>, b: MatMut<'_, T>) {
        self.solve_or_spoil(engine, false, b);
    }

    fn solve_adjoint(&self, engine: Engine<'_>, b: MatMut<'_, T>) {
        self.solve_or_spoil(engine, true, b);
    }

    fn determinant(&self) -> LogDeterminant {
        let mut diagonal = self.entries().diagonal();
        match &self.kind {
            Kind::Lu(pivots) => {
                (0..pivots.len()).filter(|&i| pivots[i] != i).for_each(|i| diagonal[i] = -diagonal[i])
            }
            Kind::Cholesky => diagonal.extend_from_within(..),
            Kind::Qr(reflectors) => diagonal.extend(reflectors.phases.iter().copied()),
        }
        LogDeterminant::of(diagonal)
    }
}
