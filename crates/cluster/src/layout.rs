//! Which rank holds which entries.

use std::fmt;
use std::ops::Range;

/// Ranks in rows and columns. Rank r·`cols` + c is in row r and column c.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Grid {
    /// P
    pub rows: usize,
    /// Q
    pub cols: usize,
}

impl Grid {
    /// One row, which finds pivots with no messages, until there are so many ranks that whole panels would cost more.
    pub fn for_ranks(ranks: usize) -> Self {
        let rows = (1..=(ranks / 8).isqrt()).rfind(|rows| ranks.is_multiple_of(*rows)).unwrap_or(1);
        Grid { rows, cols: ranks / rows }
    }
}

impl fmt::Display for Grid {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}x{}", self.rows, self.cols)
    }
}

impl std::str::FromStr for Grid {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let side = |side: &str| side.trim().parse().ok().filter(|&side| side > 0);
        let sides = text.split_once(['x', 'X', '×']).and_then(|(rows, cols)| side(rows).zip(side(cols)));
        sides
            .map(|(rows, cols)| Grid { rows, cols })
            .ok_or_else(|| format!("a grid is PxQ, such as 2x4, not {text:?}"))
    }
}

/// Blocks of the rows, or of the columns, each with the grid's row or column that holds it.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Deal {
    /// Where each block starts, and where the last one ends.
    starts: Vec<usize>,
    owners: Vec<usize>,
    members: usize,
}

impl Deal {
    /// Blocks of size `block`, in turn. Neither that nor `members` may be zero.
    pub fn cyclic(len: usize, block: usize, members: usize) -> Self {
        let starts: Vec<_> = (0..len).step_by(block).chain([len]).collect();
        Deal { owners: (0..starts.len() - 1).map(|index| index % members).collect(), starts, members }
    }

    /// Blocks of size `block`, in proportion to positive `weights`. They are dealt from the end, so that what is left
    /// at every step of a factorization is in proportion too. Equal weights give [`Self::cyclic`].
    fn weighted(len: usize, block: usize, weights: &[f64]) -> Self {
        let mut deal = Self::cyclic(len, block, weights.len());
        if weights.iter().any(|&weight| weight != weights[0]) {
            let mut counts = vec![0.0; weights.len()];
            for owner in deal.owners.iter_mut().rev() {
                let load = |member: usize| (counts[member] + 0.5) / weights[member];
                *owner = (0..weights.len())
                    .min_by(|&left, &right| load(left).total_cmp(&load(right)))
                    .unwrap_or(0);
                counts[*owner] += 1.0;
            }
        }
        deal
    }

    /// One block for each member, of the given size.
    pub(crate) fn consecutive(sizes: &[usize]) -> Self {
        let owners: Vec<_> = (0..sizes.len()).filter(|&member| sizes[member] > 0).collect();
        let mut starts = vec![0];
        owners.iter().for_each(|&owner| starts.push(starts[starts.len() - 1] + sizes[owner]));
        Deal { starts, owners, members: sizes.len() }
    }

    /// The same, with each block so many members further on.
    pub fn rotated(mut self, steps: usize) -> Self {
        self.owners.iter_mut().for_each(|owner| *owner = (*owner + steps) % self.members);
        self
    }

    /// Some of the indices, counted from the first of them.
    pub fn part(&self, range: Range<usize>) -> Self {
        let (mut starts, mut owners) = (vec![0], Vec::new());
        for k in 0..self.blocks() {
            let end = self.block(k).end.min(range.end);
            if self.block(k).start.max(range.start) < end {
                starts.push(end - range.start);
                owners.push(self.owners[k]);
            }
        }
        Deal { starts, owners, members: self.members }
    }

    /// The same blocks, among other members.
    pub(crate) fn dealt_again(&self, members: usize, owner: impl Fn(usize) -> usize) -> Self {
        Deal { starts: self.starts.clone(), owners: (0..self.blocks()).map(owner).collect(), members }
    }

    /// The same, with the block that has `index` in two.
    fn cut_at(mut self, index: usize) -> Self {
        if let Err(next) = self.starts.binary_search(&index) {
            self.starts.insert(next, index);
            self.owners.insert(next, self.owners[next - 1]);
        }
        self
    }

    /// The number of indices.
    pub(crate) fn len(&self) -> usize {
        self.starts[self.blocks()]
    }

    /// The number of blocks.
    pub(crate) fn blocks(&self) -> usize {
        self.owners.len()
    }

    /// The indices in a block.
    pub(crate) fn block(&self, index: usize) -> Range<usize> {
        self.starts[index]..self.starts[index + 1]
    }

    /// The member that holds a block.
    pub(crate) fn owner(&self, block: usize) -> usize {
        self.owners[block]
    }

    /// The member that holds an index.
    pub(crate) fn owner_of_index(&self, index: usize) -> usize {
        self.owners[self.starts.partition_point(|&start| start <= index) - 1]
    }

    /// The indices that `member` holds, in order.
    pub(crate) fn indices_of(&self, member: usize) -> impl Iterator<Item = usize> + Clone {
        (0..self.blocks())
            .filter(move |&block| self.owners[block] == member)
            .flat_map(|block| self.block(block))
    }
}

/// A matrix's place on a grid. Each rank holds its rows and columns, in order, as one matrix.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Layout {
    /// The rows, among the grid's rows.
    pub rows: Deal,
    /// The columns, among the grid's columns.
    pub cols: Deal,
}

impl Layout {
    /// Square blocks, in proportion to a positive weight for each rank. A grid's row or column is as fast as its slowest rank.
    pub fn block_cyclic(order: usize, grid: Grid, block: usize, weights: &[f64]) -> Self {
        let slowest = |ranks: &mut dyn Iterator<Item = usize>| {
            ranks.map(|rank| weights[rank]).fold(f64::INFINITY, f64::min)
        };
        let of_cols: Vec<_> =
            (0..grid.cols).map(|col| slowest(&mut (col..weights.len()).step_by(grid.cols))).collect();
        let of_row = |row: usize| {
            (0..grid.cols)
                .map(|col| weights[row * grid.cols + col] / of_cols[col])
                .fold(f64::INFINITY, f64::min)
        };
        let of_rows: Vec<_> = (0..grid.rows).map(of_row).collect();
        Layout { rows: Deal::weighted(order, block, &of_rows), cols: Deal::weighted(order, block, &of_cols) }
    }

    /// Whole rows, one run for each rank.
    pub fn of_rows(counts: &[usize]) -> Self {
        Layout { rows: Deal::consecutive(counts), cols: Deal::consecutive(&[counts.iter().sum()]) }
    }

    /// The same places, in blocks that end with the diagonal, as the LU of a rectangle needs.
    pub fn cut_at_diagonal(self) -> Self {
        let order = self.order();
        Layout { rows: self.rows.cut_at(order), cols: self.cols.cut_at(order) }
    }

    /// The order of the matrix, or the length of a rectangle's diagonal.
    pub fn order(&self) -> usize {
        self.rows.len().min(self.cols.len())
    }

    /// The number of blocks on the diagonal.
    pub(crate) fn diagonal_blocks(&self) -> usize {
        self.rows.blocks().min(self.cols.blocks())
    }

    /// The grid.
    pub fn grid(&self) -> Grid {
        Grid { rows: self.rows.members, cols: self.cols.members }
    }

    /// The size of the first block of rows.
    pub fn block(&self) -> usize {
        self.rows.starts.get(1).copied().unwrap_or(0)
    }

    /// The block size for a matrix of the given order. A wide block multiplies faster, and a narrow one balances better
    /// and leaves the wire idle for less time between panels.
    pub fn block_for(order: usize, grid: Grid, is_one_host: bool) -> usize {
        let (wanted, most) =
            (order / (6 * grid.rows.max(grid.cols).max(2)), if is_one_host { 192 } else { 128 });
        if order < 1000 { 32 } else { (wanted / 64 * 64).clamp(64, most) }
    }
}
