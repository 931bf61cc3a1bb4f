//! A = LLᴴ, by block columns.

use super::look_ahead::Steps;
use super::panel::{Head, Panel};
use super::{Site, by_rows};
use crate::Frame;
use backsolve_core::{Mat, MatMut, MatRef};
use backsolve_dense::{Diagonal, Element, Halt, panel, solve_lower};
use std::ops::Range;

/// Narrow blocks are updated together up to this width, though that touches some entries above the diagonal.
const UPDATE_WIDTH: usize = 128;

/// A head has only a verdict.
#[derive(Default)]
pub(super) struct Cholesky<T> {
    /// The rows of the current panel that match this rank's later columns.
    mirror: Option<Mat<T>>,
}

/// Factors a diagonal block that starts in row `first`. Returns zero, or one more than the row that is not positive.
pub(super) fn factor_square<T: Element>(
    site: Site<'_>,
    square: MatMut<'_, T>,
    first: usize,
) -> Result<usize, Halt> {
    match panel::factor_cholesky(site.engine, square, first) {
        Err(Halt::NotPositive { index }) => Ok(index + 1),
        outcome => outcome.map(|()| 0),
    }
}

pub(super) fn require_positive(verdict: usize) -> Result<(), Halt> {
    verdict.checked_sub(1).map_or(Ok(()), |index| Err(Halt::NotPositive { index }))
}

/// A₂₁ ← A₂₁ L₁₁⁻ᴴ
pub(super) fn divide<T: Element>(site: Site<'_>, l11: MatRef<'_, T>, a21: MatMut<'_, T>) {
    solve_lower(site.engine, l11.conjugate(), Diagonal::Stored, a21.t());
}

impl<T: Element> Steps<T> for Cholesky<T> {
    fn blank_head(&self, _: usize) -> Result<Head<T>, Halt> {
        Ok(Head { notes: vec![0], squares: by_rows(0, 0)? })
    }

    fn factor(&mut self, site: Site<'_>, k: usize, column: MatMut<'_, T>) -> Result<Head<T>, Halt> {
        let (Frame { network, rows, .. }, width) = (site.frame, column.cols());
        let ((mut a11, a21), mut l11, mut head) =
            (column.split_rows(rows.of_block(k).len()), by_rows(width, width)?, self.blank_head(width)?);
        if rows.holds(k) {
            head.notes[0] = factor_square(site, a11.view_mut(), rows.deal.block(k).start)?;
            site.engine.copy(l11.view_mut(), a11.view());
        }
        network.broadcast(rows.group, rows.deal.owner(k), &mut head.notes)?;
        network.broadcast(rows.group, rows.deal.owner(k), l11.as_mut_slice())?;
        divide(site, l11.view(), a21);
        Ok(head)
    }

    fn begin(&mut self, site: Site<'_>, k: usize, panel: &Panel<T>) -> Result<(), Halt> {
        require_positive(panel.head.notes[0])?;
        let (Frame { network, rows, cols, .. }, width) = (site.frame, panel.below.cols());
        let (later, first_row) = (&cols.own[cols.from(k + 1)], rows.from(k + 1).start);
        let mut places = vec![Vec::new(); rows.group.len];
        later
            .iter()
            .enumerate()
            .for_each(|(place, &index)| places[rows.deal.owner_of_index(index)].push(place));
        let mut own = Vec::with_capacity(places[rows.me].len() * width);
        for i in later.iter().filter_map(|&index| rows.place(index)) {
            own.extend_from_slice(panel.below.view().row(i - first_row));
        }

        let mut mirror = by_rows(later.len(), width)?;
        for (places, part) in
            places.iter().zip(network.gather(rows.group, &own, |member| places[member].len() * width)?)
        {
            places
                .iter()
                .zip(part.chunks(width))
                .for_each(|(&place, row)| mirror.view_mut().row_mut(place).copy_from_slice(row));
        }
        self.mirror = Some(mirror);
        Ok(())
    }

    /// A₂₂ −= L₂₁ L₂₁ᴴ, from the diagonal down.
    fn update(
        &self,
        site: Site<'_>,
        k: usize,
        panel: &Panel<T>,
        blocks: Range<usize>,
        mut a: MatMut<'_, T>,
    ) -> Result<(), Halt> {
        let (Frame { rows, cols, .. }, mirror) =
            (site.frame, self.mirror.as_ref().expect("the step has begun").view());
        let (first_row, first_col, mut next) = (rows.from(k + 1).start, cols.from(k + 1).start, blocks.start);
        while let Some(start) = (next..blocks.end).find(|&block| cols.holds(block)) {
            next = (start + 1..blocks.end)
                .find(|&end| cols.span(start..end).len() >= site.engine.block(UPDATE_WIDTH))
                .unwrap_or(blocks.end);
            let (down, across) = (rows.from(start), cols.span(start..next));
            let (l, mirrored) = (
                panel.below.view().block(down.start - first_row.., ..),
                mirror.block(across.start - first_col..across.end - first_col, ..),
            );
            site.subtract_product(a.view_mut().block(down, across), l, mirrored.adjoint())?;
        }
        Ok(())
    }
}
