//! A = QR, with Q as block reflectors I − VTVᴴ.

use super::look_ahead::Steps;
use super::panel::{Head, Panel};
use super::{Site, by_rows};
use crate::Frame;
use crate::route::{Channel, Route};
use backsolve_core::{Layout, Mat, MatMut, MatRef};
use backsolve_dense::{Element, Halt, panel, subtract_product};
use std::collections::HashMap;
use std::ops::Range;

/// A head has the top square of V above T.
#[derive(Default)]
pub(super) struct Reflectors<T> {
    /// Those of this rank's block columns.
    heads: HashMap<usize, Mat<T>>,
    /// Each reflector's determinant.
    pub phases: Vec<T>,
}

impl<T: Element> Steps<T> for Reflectors<T> {
    fn blank_head(&self, width: usize) -> Result<Head<T>, Halt> {
        Ok(Head { notes: Vec::new(), squares: by_rows(2 * width, width)? })
    }

    fn factor(&mut self, site: Site<'_>, k: usize, column: MatMut<'_, T>) -> Result<Head<T>, Halt> {
        let (Frame { network, rows, .. }, engine, width) = (site.frame, site.engine, column.cols());
        let mut head = self.blank_head(width)?;
        if rows.holds(k) {
            factor_gathered(site, k, column, head.squares.view_mut())?;
        } else {
            network.send_matrix(engine, Route::To(rows.holder(k)), column.view());
            network.receive_matrix(engine, rows.holder(k), Channel::Direct, column)?;
        }
        network.broadcast(rows.group, rows.deal.owner(k), head.squares.as_mut_slice())?;
        self.heads.insert(k, Mat::from_fn(2 * width, width, |i, j| head.squares[(i, j)])?);
        Ok(head)
    }

    fn begin(&mut self, _: Site<'_>, _: usize, panel: &Panel<T>) -> Result<(), Halt> {
        let width = panel.below.cols();
        self.phases
            .extend((0..width).map(|j| panel::reflector_determinant(panel.head.squares[(width + j, j)])));
        Ok(())
    }

    fn update(
        &self,
        site: Site<'_>,
        k: usize,
        panel: &Panel<T>,
        blocks: Range<usize>,
        a: MatMut<'_, T>,
    ) -> Result<(), Halt> {
        reflect(
            site,
            k,
            (panel.head.squares.view(), panel.below.view()),
            true,
            a.block(.., site.frame.cols.span(blocks)),
        )
    }
}

/// The rank with the diagonal block gathers panel `k`, factors it, and sends the others' rows back. Below that block
/// the order of the rows does not matter.
fn factor_gathered<T: Element>(
    site: Site<'_>,
    k: usize,
    column: MatMut<'_, T>,
    mut head: MatMut<'_, T>,
) -> Result<(), Halt> {
    let (Frame { network, rows, .. }, engine, (height, width)) = (site.frame, site.engine, column.shape());
    let mut counts = vec![0; rows.group.len];
    (k..rows.deal.blocks()).for_each(|block| counts[rows.deal.owner(block)] += rows.deal.block(block).len());
    let (mut spans, mut end) = (Vec::new(), height);
    for (rank, count) in rows.group.ranks().zip(counts).filter(|&(rank, _)| rank != network.rank()) {
        spans.push((rank, end..end + count));
        end += count;
    }

    let mut whole = Mat::padded(end, width, Layout::ColMajor)?;
    engine.copy(whole.view_mut().block(..height, ..), column.view());
    for (rank, span) in spans.clone() {
        network.receive_matrix(engine, rank, Channel::Direct, whole.view_mut().block(span, ..))?;
    }
    let (top, t) = panel::factor_qr(engine, whole.view_mut())?;
    for (rank, span) in spans {
        network.send_matrix(engine, Route::To(rank), whole.view().block(span, ..));
    }
    engine.copy(column, whole.view().block(..height, ..));
    head.update(|i, j, _| if i < width { top[(i, j)] } else { t[(i - width, j)] });
    Ok(())
}

/// C −= V T (VᴴC), or the same with Tᴴ, for the columns of which `c` has this rank's rows.
fn reflect<T: Element>(
    site: Site<'_>,
    k: usize,
    (head, below): (MatRef<'_, T>, MatRef<'_, T>),
    is_adjoint: bool,
    c: MatMut<'_, T>,
) -> Result<(), Halt> {
    let (Frame { network, rows, .. }, width) = (site.frame, head.cols());
    let (top, t) = (head.block(..rows.of_block(k).len(), ..), head.block(width.., ..));
    let (mut minus_vc, mut tvc) = (Mat::zeros(c.cols(), width)?, Mat::zeros(c.cols(), width)?);
    let (c1, c2) = c.block(rows.from(k), ..).split_rows(top.rows());
    site.subtract_product(minus_vc.view_mut().t(), top.adjoint(), c1.view())?;
    site.subtract_product(minus_vc.view_mut().t(), below.adjoint(), c2.view())?;
    network.reduce(rows.group, minus_vc.as_mut_slice(), T::add)?;
    subtract_product(
        site.engine,
        tvc.view_mut().t(),
        if is_adjoint { t.adjoint() } else { t },
        minus_vc.view().t(),
    );
    site.subtract_product(c1, top, tvc.view().t())?;
    site.subtract_product(c2, below, tvc.view().t())
}

impl<T: Element> Reflectors<T> {
    /// B ← QB or QᴴB, for a whole B. Its rows pass from each panel's ranks to those of the next.
    pub fn apply(
        &self,
        site: Site<'_>,
        local: MatRef<'_, T>,
        is_adjoint: bool,
        b: MatMut<'_, T>,
    ) -> Result<(), Halt> {
        let Frame { network, rows, cols, .. } = site.frame;
        let (mut own, count, mut holder) = (rows.pick_rows(b.view()), cols.deal.blocks(), None);
        for k in (0..count).map(|step| if is_adjoint { step } else { count - 1 - step }) {
            match holder.replace(cols.deal.owner(k)).filter(|&last| last != cols.deal.owner(k)) {
                Some(last) if last == cols.me => network.send_slice(Route::To(cols.holder(k)), &own.entries),
                Some(last) if cols.holds(k) => {
                    network.receive_slice(cols.group.rank(last), Channel::Direct, &mut own.entries)?
                }
                _ => {}
            }
            if let Some(head) = self.heads.get(&k) {
                reflect(
                    site,
                    k,
                    (head.view(), local.block(rows.from(k + 1), cols.of_block(k))),
                    is_adjoint,
                    own.view_mut(),
                )?;
            }
        }
        site.frame.assemble(holder.unwrap_or(0), own.view(), b)
    }
}
