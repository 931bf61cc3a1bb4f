//! PA = LU.

use super::look_ahead::{self, Steps};
use super::panel::{Head, Panel};
use super::{Site, by_rows, shared_panel};
use crate::Frame;
use backsolve_core::{Mat, MatMut};
use backsolve_dense::{Diagonal, Element, Halt, panel, solve_lower};
use std::ops::Range;

/// Returns the pivots.
pub(super) fn factor<T: Element>(site: Site<'_>, mut a: MatMut<'_, T>) -> Result<Vec<usize>, Halt> {
    let (mut lu, cols) = (Lu { pivots: Vec::new() }, &site.frame.cols);
    look_ahead::factor(site, &mut lu, a.view_mut())?;
    // The exchanges to the left of each panel were put off, so that no entry of L moves twice.
    for k in (0..site.frame.layout().diagonal_blocks()).filter(|&k| cols.holds(k)) {
        let first = cols.deal.block(k).end;
        site.exchange_rows(first, &lu.pivots[first..], a.view_mut().block(.., cols.of_block(k)))?;
    }
    Ok(lu.pivots)
}

/// A head has the pivots as rows of the whole, and L₁₁ with U₁₁.
struct Lu {
    pivots: Vec<usize>,
}

impl<T: Element> Steps<T> for Lu {
    fn blank_head(&self, width: usize) -> Result<Head<T>, Halt> {
        Ok(Head { notes: vec![0; width], squares: by_rows(width, width)? })
    }

    fn factor(&mut self, site: Site<'_>, k: usize, mut column: MatMut<'_, T>) -> Result<Head<T>, Halt> {
        let (rows, width, mut head) = (&site.frame.rows, column.cols(), self.blank_head(column.cols())?);
        if rows.group.len > 1 {
            return shared_panel::factor(site, k, column, head);
        }
        panel::factor_lu(site.engine, column.view_mut(), &mut head.notes)?;
        head.notes.iter_mut().for_each(|pivot| *pivot += rows.deal.block(k).start);
        site.engine.copy(head.squares.view_mut(), column.view().block(..width, ..));
        Ok(head)
    }

    fn begin(&mut self, _: Site<'_>, _: usize, panel: &Panel<T>) -> Result<(), Halt> {
        self.pivots.extend(&panel.head.notes);
        Ok(())
    }

    /// ```text
    /// ┌ L₁₁ │ A₁₂ ┐
    /// └ L₂₁ │ A₂₂ ┘
    /// ```
    fn update(
        &self,
        site: Site<'_>,
        k: usize,
        panel: &Panel<T>,
        blocks: Range<usize>,
        a: MatMut<'_, T>,
    ) -> Result<(), Halt> {
        let Frame { rows, cols, .. } = site.frame;
        let (mut a, pivots) = (a.block(.., cols.span(blocks)), &panel.head.notes);
        let mut shared = None;
        match rows.group.len {
            1 => site.exchange_rows(rows.deal.block(k).start, pivots, a.view_mut())?,
            _ => shared = Some(site.share_pivot_rows(k, pivots, a.view_mut())?),
        }
        let (mut own, a22) = a.block(rows.from(k), ..).split_rows(rows.of_block(k).len());
        let mut a12 = shared.as_mut().map_or(own.view_mut(), Mat::view_mut);
        // A₁₂ ← L₁₁⁻¹ A₁₂
        solve_lower(site.engine, panel.head.squares.view(), Diagonal::Unit, a12.view_mut());
        // A₂₂ −= L₂₁ A₁₂
        site.subtract_product(a22, panel.below.view(), a12.view())?;
        if let Some(u) = shared.filter(|_| rows.holds(k)) {
            site.engine.copy(own, u.view());
        }
        Ok(())
    }
}
