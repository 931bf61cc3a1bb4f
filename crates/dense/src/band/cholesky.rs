//! Blocked Cholesky of a band.

use super::BandRef;
use super::elimination::panels;
use super::rows::{Rows, panel_width};
use crate::cholesky::{factor_panel, subtract_square};
use crate::{
    Diagonal, Engine, Factors, Halt, LogDeterminant, Scales, solve_lower, solve_upper, subtract_product,
};
use backsolve_core::MatMut;
use backsolve_kernels::Element;

/// The factor L of a Hermitian positive definite band.
pub struct BandCholesky<T> {
    rows: Rows<T>,
    order: usize,
    lower: usize,
    width: usize,
}

impl<T: Element> BandCholesky<T> {
    /// Factors the scaled `a`, which must be Hermitian.
    pub fn new(
        engine: Engine<'_>,
        a: BandRef<'_, T>,
        scales: Option<Scales<'_, T::Real>>,
    ) -> Result<Self, Halt> {
        let (order, (lower, upper)) = (a.order(), a.widths());
        let width = panel_width(engine, lower);
        let mut band = Rows::new(order, lower + width - 1, upper.max(lower + width))?;
        for (cols, rows) in panels(order, lower, width) {
            band.load(engine, a, scales, rows.end)?;
            let (mut panel, right) = band.block_mut(rows.clone(), rows).split_cols(cols.len());
            factor_panel(engine, panel.view_mut(), cols.start)?;
            subtract_square(engine, right.block(cols.len().., ..), panel.view().block(cols.len().., ..));
        }
        Ok(BandCholesky { rows: band, order, lower, width })
    }
}

impl<T: Element> Factors<T> for BandCholesky<T> {
    fn solve(&self, engine: Engine<'_>, mut b: MatMut<'_, T>) {
        for (cols, rows) in panels(self.order, self.lower, self.width) {
            let (l11, l21) = self.rows.block(rows.clone(), cols.clone()).split_rows(cols.len());
            let (mut b1, b2) = b.view_mut().block(rows, ..).split_rows(cols.len());
            solve_lower(engine, l11, Diagonal::Stored, b1.view_mut());
            subtract_product(engine, b2, l21, b1.view());
        }
        for (cols, rows) in panels(self.order, self.lower, self.width).rev() {
            let (l11, l21) = self.rows.block(rows.clone(), cols.clone()).split_rows(cols.len());
            let (mut b1, b2) = b.view_mut().block(rows, ..).split_rows(cols.len());
            subtract_product(engine, b1.view_mut(), l21.adjoint(), b2.view());
            solve_upper(engine, l11.adjoint(), Diagonal::Stored, b1);
        }
    }

    fn solve_adjoint(&self, engine: Engine<'_>, b: MatMut<'_, T>) {
        self.solve(engine, b);
    }

    fn determinant(&self) -> LogDeterminant {
        let root = LogDeterminant::of(self.rows.diagonal());
        root.times(root)
    }
}
