//! The schedule of a right-looking factorization on a grid.

use super::Site;
use super::panel::{Head, Panel};
use backsolve_core::{MatMut, MatRef};
use backsolve_dense::{Element, Halt, subtract_product};
use std::ops::Range;

/// The multiply-adds for each thread between two looks at the network: about a millisecond's worth.
const PIECE_WORK: usize = 128 << 20;
const PIECE_COLS: usize = 512;

/// The steps of one method. All ranks of a grid's column take each together.
pub(super) trait Steps<T> {
    /// Room for the head of a panel.
    fn blank_head(&self, width: usize) -> Result<Head<T>, Halt>;

    /// Factors panel `k`, of which this rank has `column`, from the diagonal block down.
    fn factor(&mut self, site: Site<'_>, k: usize, column: MatMut<'_, T>) -> Result<Head<T>, Halt>;

    /// Takes note of a panel, before any update with it.
    fn begin(&mut self, site: Site<'_>, k: usize, panel: &Panel<T>) -> Result<(), Halt>;

    /// Applies panel `k` to this rank's part of some later block columns.
    fn update(
        &self,
        site: Site<'_>,
        k: usize,
        panel: &Panel<T>,
        blocks: Range<usize>,
        a: MatMut<'_, T>,
    ) -> Result<(), Halt>;
}

/// The owners of the next panel update and factor it first, so that it travels while everyone updates the rest.
pub(super) fn factor<T: Element>(
    site: Site<'_>,
    steps: &mut impl Steps<T>,
    mut a: MatMut<'_, T>,
) -> Result<(), Halt> {
    let (rows, cols, n) = (&site.frame.rows, &site.frame.cols, site.frame.layout().order());
    let count = site.frame.layout().diagonal_blocks();
    let start = |steps: &mut dyn Steps<T>, k: usize, a: MatMut<'_, T>| {
        let mut column = a.block(rows.from(k), cols.of_block(k));
        let head = steps.factor(site, k, column.view_mut())?;
        site.send_panel(k, head, column.block(rows.of_block(k).len().., ..))
    };
    let mut ahead = (count > 0 && cols.holds(0)).then(|| start(steps, 0, a.view_mut())).transpose()?;
    for k in 0..count {
        let panel = match ahead.take() {
            Some(panel) => panel,
            None => site.receive_panel(k, steps.blank_head(cols.deal.block(k).len())?)?,
        };
        steps.begin(site, k, &panel)?;
        let mut rest = k + 1..cols.deal.blocks();
        if k + 1 < count && cols.holds(k + 1) {
            steps.update(site, k, &panel, k + 1..k + 2, a.view_mut())?;
            (ahead, rest.start) = (Some(start(steps, k + 1, a.view_mut())?), k + 2);
        }
        if !cols.span(rest.clone()).is_empty() {
            steps.update(site, k, &panel, rest, a.view_mut())?;
        }
        site.engine.report(1.0 - (1.0 - cols.deal.block(k).end as f64 / n as f64).powi(3))?;
    }
    Ok(())
}

impl Site<'_> {
    /// C −= AB, in pieces between which messages move.
    pub(super) fn subtract_product<T: Element>(
        self,
        c: MatMut<'_, T>,
        a: MatRef<'_, T>,
        b: MatRef<'_, T>,
    ) -> Result<(), Halt> {
        let (threads, alone) = (self.engine.team.size(), self.engine.alone());
        if c.is_empty() {
            return Ok(());
        }
        let width = alone.share(c.cols(), PIECE_COLS * threads, self.engine.kernels::<T>().strip());
        let work = PIECE_WORK * threads * 4 / size_of::<T>();
        let height = alone.share(c.rows(), (work / (width * a.cols().max(1))).max(1024), 48);
        for ((_, c), (_, b)) in c.col_blocks(width).zip(b.col_blocks(width)) {
            for ((_, c), (_, a)) in c.row_blocks(height).zip(a.row_blocks(height)) {
                subtract_product(self.engine, c, a, b);
                self.frame.network.poll()?;
            }
        }
        Ok(())
    }
}
