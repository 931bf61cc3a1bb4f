//! Blocked LU with partial pivoting of a band, and QR for when that is unstable.
//!
//! Both work down the band on a window of the rows and columns that a panel touches:
//!
//! ```text
//!   first     end        reach
//!     ┌ L₁₁\U₁₁ │   U₁₂   ┐
//!     └   L₂₁   │   A₂₂   ┘ end + lower
//! ```

use super::BandRef;
use super::rows::{Rows, panel_width};
use crate::lu::{eliminate, factor_panel_in};
use crate::{Diagonal, Engine, Factors, Halt, LogDeterminant, Pivoting, Qr, Scales};
use crate::{solve_lower, solve_upper, subtract_product};
use backsolve_core::{Buffer, Layout, Mat, MatMut, padded_stride};
use backsolve_kernels::Element;
use std::ops::Range;

/// A band reduced to upper triangular form.
pub struct BandElimination<T> {
    rows: Rows<T>,
    order: usize,
    lower: usize,
    width: usize,
    /// For each panel, the end of the columns in which its rows of U have entries.
    reaches: Vec<usize>,
    transforms: Transforms<T>,
}

enum Transforms<T> {
    /// Counted from each panel's first row. Exchanges do not reach earlier panels.
    Pivots(Vec<usize>),
    Reflectors(Vec<Qr<T>>),
}

impl<T: Element> BandElimination<T> {
    /// LU of the scaled `a`. A zero pivot stays on U's diagonal.
    pub fn lu(
        engine: Engine<'_>,
        a: BandRef<'_, T>,
        scales: Option<Scales<'_, T::Real>>,
    ) -> Result<Self, Halt> {
        Self::new(engine, a, scales, Transforms::Pivots(vec![0; a.order()]))
    }

    /// QR of the scaled `a`.
    pub fn qr(
        engine: Engine<'_>,
        a: BandRef<'_, T>,
        scales: Option<Scales<'_, T::Real>>,
    ) -> Result<Self, Halt> {
        Self::new(engine, a, scales, Transforms::Reflectors(Vec::new()))
    }

    fn new(
        engine: Engine<'_>,
        a: BandRef<'_, T>,
        scales: Option<Scales<'_, T::Real>>,
        transforms: Transforms<T>,
    ) -> Result<Self, Halt> {
        let (order, (lower, upper)) = (a.order(), a.widths());
        let width = panel_width(engine, lower);
        let rows = Rows::new(order, lower + width - 1, lower + upper + width)?;
        let mut this = BandElimination { rows, order, lower, width, reaches: Vec::new(), transforms };
        let mut buffer = Buffer::new(padded_stride::<T>(lower + width) * width)?;
        let mut reach = 0;
        for (index, (cols, rows)) in panels(order, lower, width).enumerate() {
            this.rows.load(engine, a, scales, rows.end)?;
            let window = this.rows.block_mut(rows.clone(), cols.start..order.min(rows.end + upper));
            let (mut panel, right) = window.split_cols(cols.len());
            match &mut this.transforms {
                Transforms::Pivots(pivots) => {
                    let pivots = &mut pivots[cols.clone()];
                    factor_panel_in(engine, &mut buffer, panel.view_mut(), pivots, Pivoting::Partial);
                    // Fill-in goes only as far as the rows that were pivots.
                    reach = pivots
                        .iter()
                        .map(|row| cols.start + row + upper + 1)
                        .fold(reach, usize::max)
                        .min(order);
                    eliminate(engine, panel.view(), pivots, right.block(.., ..reach - cols.end));
                }
                Transforms::Reflectors(panels) => {
                    let mut copy = Mat::new(rows.len(), cols.len(), Layout::ColMajor)?;
                    engine.copy(copy.view_mut(), panel.view());
                    panels.push(Qr::new(engine.alone(), copy)?);
                    reach = cols.end + right.cols();
                    engine.copy(panel.block(..cols.len(), ..), panels[index].r());
                    panels[index].apply_q_adjoint(engine, right);
                }
            }
            this.reaches.push(reach);
        }
        Ok(this)
    }

    /// The diagonal of U or R.
    pub fn diagonal(&self) -> impl Iterator<Item = T> {
        self.rows.diagonal()
    }

    fn panels(&self) -> impl DoubleEndedIterator<Item = (usize, (Range<usize>, Range<usize>))> + use<T> {
        panels(self.order, self.lower, self.width).enumerate()
    }
}

/// Each panel's columns and rows.
pub(super) fn panels(
    n: usize,
    lower: usize,
    width: usize,
) -> impl DoubleEndedIterator<Item = (Range<usize>, Range<usize>)> + ExactSizeIterator {
    (0..n).step_by(width).map(move |first| (first..n.min(first + width), first..n.min(first + width + lower)))
}

impl<T: Element> Factors<T> for BandElimination<T> {
    fn solve(&self, engine: Engine<'_>, mut b: MatMut<'_, T>) {
        for (index, (cols, rows)) in self.panels() {
            let b = b.view_mut().block(rows.clone(), ..);
            match &self.transforms {
                Transforms::Pivots(pivots) => {
                    eliminate(engine, self.rows.block(rows, cols.clone()), &pivots[cols], b)
                }
                Transforms::Reflectors(panels) => panels[index].apply_q_adjoint(engine, b),
            }
        }
        for (index, (cols, _)) in self.panels().rev() {
            let span = cols.start..self.reaches[index];
            let (u11, u12) = self.rows.block(cols.clone(), span.clone()).split_cols(cols.len());
            let (mut b1, b2) = b.view_mut().block(span, ..).split_rows(cols.len());
            subtract_product(engine, b1.view_mut(), u12, b2.view());
            self.rows.prefetch(u12, -(self.width as isize));
            solve_upper(engine, u11, Diagonal::Stored, b1);
        }
    }

    fn solve_adjoint(&self, engine: Engine<'_>, mut b: MatMut<'_, T>) {
        for (index, (cols, _)) in self.panels() {
            let span = cols.start..self.reaches[index];
            let (u11, u12) = self.rows.block(cols.clone(), span.clone()).split_cols(cols.len());
            let (mut b1, b2) = b.view_mut().block(span, ..).split_rows(cols.len());
            solve_lower(engine, u11.adjoint(), Diagonal::Stored, b1.view_mut());
            subtract_product(engine, b2, u12.adjoint(), b1.view());
        }
        for (index, (cols, rows)) in self.panels().rev() {
            let mut b = b.view_mut().block(rows.clone(), ..);
            match &self.transforms {
                Transforms::Pivots(pivots) => {
                    let (l11, l21) = self.rows.block(rows, cols.clone()).split_rows(cols.len());
                    let (mut b1, b2) = b.view_mut().split_rows(cols.len());
                    subtract_product(engine, b1.view_mut(), l21.adjoint(), b2.view());
                    solve_upper(engine, l11.adjoint(), Diagonal::Unit, b1);
                    engine.kernels().swap_rows(b, pivots[cols].iter().copied().enumerate().rev());
                }
                Transforms::Reflectors(panels) => panels[index].apply_q(engine, b),
            }
        }
    }

    fn determinant(&self) -> LogDeterminant {
        match &self.transforms {
            Transforms::Pivots(pivots) => {
                let signed = |(i, (entry, &row)): (usize, (T, &usize))| {
                    if row == i % self.width { entry } else { -entry }
                };
                LogDeterminant::of(self.diagonal().zip(pivots).enumerate().map(signed))
            }
            Transforms::Reflectors(panels) => {
                panels.iter().map(Qr::determinant).fold(LogDeterminant::ONE, LogDeterminant::times)
            }
        }
    }
}
