//! A layout as one rank sees it.

use crate::route::Group;
use crate::{Deal, Layout, Network};
use backsolve_core::{Buffer, MatMut, MatRef, Scalar};
use backsolve_dense::Halt;
use std::ops::Range;
use std::sync::Arc;

/// The rows, or the columns.
pub(crate) struct Axis {
    pub deal: Deal,
    /// The ranks among which they are dealt that hold the same part of the other axis, and this rank's place there.
    pub group: Group,
    pub me: usize,
    /// The indices that this rank holds, and how many of them lie before each block.
    pub own: Vec<usize>,
    before: Vec<usize>,
}

impl Axis {
    fn new(deal: &Deal, group: Group, rank: usize) -> Self {
        let (me, mut before) = (group.member(rank), vec![0]);
        (0..deal.blocks())
            .for_each(|k| before.push(before[k] + if deal.owner(k) == me { deal.block(k).len() } else { 0 }));
        Axis { deal: deal.clone(), group, me, own: deal.indices_of(me).collect(), before }
    }

    pub fn holds(&self, block: usize) -> bool {
        self.deal.owner(block) == self.me
    }

    /// The rank in the group that holds a block.
    pub fn holder(&self, block: usize) -> usize {
        self.group.rank(self.deal.owner(block))
    }

    /// Where this rank keeps its part of some blocks.
    pub fn span(&self, blocks: Range<usize>) -> Range<usize> {
        self.before[blocks.start]..self.before[blocks.end]
    }

    pub fn of_block(&self, block: usize) -> Range<usize> {
        self.span(block..block + 1)
    }

    /// Where this rank keeps its part of the blocks from `block` on.
    pub fn from(&self, block: usize) -> Range<usize> {
        self.span(block..self.deal.blocks())
    }

    /// Where this rank keeps an index, if it does.
    pub fn place(&self, index: usize) -> Option<usize> {
        self.own.binary_search(&index).ok()
    }

    /// This rank's entries of a whole vector.
    pub fn pick<X: Copy>(&self, whole: &[X]) -> Vec<X> {
        self.own.iter().map(|&index| whole[index]).collect()
    }

    /// This rank's rows of a whole block of vectors, column after column.
    pub fn pick_rows<T: Scalar>(&self, whole: MatRef<'_, T>) -> Vectors<T> {
        let mut own = Vectors::zeros(self.own.len(), whole.cols());
        own.view_mut().update(|i, col, _| whole.at(self.own[i], col));
        own
    }

    /// Calls `put(index, col, entry)` for each member's `own` entries of `cols` vectors, column after column.
    pub fn gather<X: bytemuck::Pod>(
        &self,
        network: &Network,
        own: &[X],
        cols: usize,
        mut put: impl FnMut(usize, usize, X),
    ) -> Result<(), Halt> {
        let parts = network.gather(self.group, own, |member| self.deal.indices_of(member).count() * cols)?;
        for (member, part) in parts.into_iter().enumerate() {
            let places =
                (0..cols).flat_map(|col| self.deal.indices_of(member).map(move |index| (index, col)));
            places.zip(part).for_each(|((index, col), entry)| put(index, col, entry));
        }
        Ok(())
    }
}

/// Some vectors, with no gaps. They are small beside the matrix, so like a `Vec` they abort without memory.
pub(crate) struct Vectors<T> {
    pub entries: Buffer<T>,
    shape: (usize, usize),
}

impl<T: Scalar> Vectors<T> {
    pub fn zeros(rows: usize, cols: usize) -> Self {
        let mut vectors = Self::scratch(rows, cols);
        vectors.entries.fill(T::ZERO);
        vectors
    }

    /// With arbitrary values.
    pub fn scratch(rows: usize, cols: usize) -> Self {
        Vectors { entries: Buffer::scratch(rows * cols), shape: (rows, cols) }
    }

    pub fn view(&self) -> MatRef<'_, T> {
        MatRef::col_major(&self.entries, self.shape.0, self.shape.1).expect("it was sized for this shape")
    }

    pub fn view_mut(&mut self) -> MatMut<'_, T> {
        MatMut::from_rows(&mut self.entries, self.shape.1, self.shape.0, self.shape.0).t()
    }
}

/// A layout, this rank's part in it, and the way to the other ranks.
pub struct Frame {
    pub(crate) network: Arc<Network>,
    pub(crate) rows: Axis,
    pub(crate) cols: Axis,
    layout: Layout,
}

impl Frame {
    /// Panics unless the grid of `layout` has one place for each rank.
    pub fn new(network: Arc<Network>, layout: Layout) -> Self {
        let (grid, rank) = (layout.grid(), network.rank());
        assert_eq!(grid.rows * grid.cols, network.size());
        let [across, down] = Group::lines_of(grid, rank);
        Frame {
            rows: Axis::new(&layout.rows, down, rank),
            cols: Axis::new(&layout.cols, across, rank),
            network,
            layout,
        }
    }

    /// The frame of the transpose, whose entries lie on the same ranks.
    pub fn transposed(self) -> Self {
        let layout = Layout { rows: self.layout.cols, cols: self.layout.rows };
        Frame { network: self.network, rows: self.cols, cols: self.rows, layout }
    }

    /// The rank in a row and a column of the grid.
    pub(crate) fn rank_at(&self, row: usize, col: usize) -> usize {
        row * self.rows.group.stride + col * self.cols.group.stride
    }

    /// The row and the column of the grid that `rank` is in.
    pub(crate) fn position_of(&self, rank: usize) -> [usize; 2] {
        [self.rows.group, self.cols.group].map(|group| rank / group.stride % group.len)
    }

    /// The rank that has a block of the diagonal.
    pub(crate) fn diagonal_holder(&self, block: usize) -> usize {
        self.rank_at(self.rows.deal.owner(block), self.cols.deal.owner(block))
    }

    /// Whether this lies on `network`.
    pub fn is_on(&self, network: &Arc<Network>) -> bool {
        Arc::ptr_eq(&self.network, network)
    }

    /// The layout.
    pub fn layout(&self) -> &Layout {
        &self.layout
    }

    /// The rows that this rank holds, in order.
    pub fn own_rows(&self) -> &[usize] {
        &self.rows.own
    }

    /// The columns that this rank holds, in order.
    pub fn own_cols(&self) -> &[usize] {
        &self.cols.own
    }

    /// The rows' and the columns' axes, of the matrix or of its adjoint.
    pub(crate) fn axes(&self, is_adjoint: bool) -> (&Axis, &Axis) {
        if is_adjoint { (&self.cols, &self.rows) } else { (&self.rows, &self.cols) }
    }

    /// `whole` ← the vectors of which the grid's column `source` has each rank's `own` rows.
    pub fn assemble<T: Scalar>(
        &self,
        source: usize,
        own: MatRef<'_, T>,
        mut whole: MatMut<'_, T>,
    ) -> Result<(), Halt> {
        let mut rows = Vectors::zeros(own.rows(), own.cols());
        rows.view_mut().update(|i, col, _| own.at(i, col));
        self.network.broadcast(self.cols.group, source, &mut rows.entries)?;
        self.rows.gather(&self.network, &rows.entries, own.cols(), |i, col, entry| whole[(i, col)] = entry)
    }
}
