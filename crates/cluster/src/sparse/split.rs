//! Which rank holds which rows, and moves from one such deal to another.

use super::aborted;
use crate::Network;
use crate::route::{Channel, Route};
use backsolve_core::{Buffer, Scalar, Team};
use backsolve_iterate::Abort;
use backsolve_sparse::Csr;
use bytemuck::Pod;
use std::ops::Range;

/// A row costs as much as this many entries, for its share of the vectors.
const ROW_COST: usize = 2;
/// Rows are dealt again if one rank has more than this times the mean work.
const UNEVEN: f64 = 1.25;

/// Consecutive rows for each rank, in the order of the ranks.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Split {
    edges: Vec<usize>,
}

impl Split {
    /// So many rows for each rank.
    pub fn of_counts(counts: impl IntoIterator<Item = usize>) -> Self {
        let ends = counts.into_iter().scan(0usize, |end, count| {
            *end = end.saturating_add(count);
            Some(*end)
        });
        Split { edges: [0].into_iter().chain(ends).collect() }
    }

    /// The split in which this rank has `rows`. All ranks call it.
    pub fn of_own(network: &Network, rows: usize) -> Result<Self, Abort> {
        Ok(Self::of_counts(network.gather_all(rows).map_err(aborted)?))
    }

    /// About equal work for each rank, from the entries of each row.
    pub fn balanced(entries: impl Iterator<Item = usize> + Clone, ranks: usize) -> Self {
        let total = entries.clone().map(|count| count + ROW_COST).sum();
        Split { edges: rows_before_each(entries, (0, total), ranks) }
    }

    /// A better split for the matrix of which `a` has this rank's rows, if this one is uneven. All ranks call it.
    pub fn evened<T: Scalar>(&self, network: &Network, a: &Csr<'_, T>) -> Result<Option<Self>, Abort> {
        let work = Self::of_own(network, a.nonzeros() + ROW_COST * a.rows())?;
        if work.most_rows() as f64 <= UNEVEN * work.order() as f64 / work.ranks() as f64 {
            return Ok(None);
        }
        let before = work.rows(network.rank()).start;
        let mut edges = rows_before_each(row_lengths(a), (before, work.order()), self.ranks());
        network.reduce_all(&mut edges, |sum, rows| sum + rows).map_err(aborted)?;
        Ok(Some(Split { edges }).filter(|even| even != self))
    }

    /// The number of ranks.
    pub(super) fn ranks(&self) -> usize {
        self.edges.len() - 1
    }

    /// The number of rows.
    pub fn order(&self) -> usize {
        self.edges[self.ranks()]
    }

    /// The rows of `rank`.
    pub fn rows(&self, rank: usize) -> Range<usize> {
        self.edges[rank]..self.edges[rank + 1]
    }

    pub(super) fn most_rows(&self) -> usize {
        self.edges.windows(2).map(|edges| edges[1] - edges[0]).max().unwrap_or(0)
    }

    pub(super) fn owner(&self, row: usize) -> usize {
        self.edges.partition_point(|&edge| edge <= row) - 1
    }

    /// This rank's rows of a vector in the split `to`, from its `own` in this one. All ranks call it.
    pub fn move_vector<X: Pod>(&self, network: &Network, to: &Split, own: &[X]) -> Result<Buffer<X>, Abort> {
        let (me, (had, has)) = (network.rank(), (self.rows(network.rank()), to.rows(network.rank())));
        let within = |outer: &Range<usize>, other: Range<usize>| {
            let place = |row: usize| row.clamp(outer.start, outer.end) - outer.start;
            place(other.start)..place(other.end)
        };
        let mut moved = Buffer::new(has.len())?;
        moved[within(&has, had.clone())].copy_from_slice(&own[within(&had, has.clone())]);
        let others = (0..self.ranks()).filter(|&rank| rank != me);
        others
            .clone()
            .for_each(|rank| network.send_slice(Route::To(rank), &own[within(&had, to.rows(rank))]));
        for rank in others {
            let part = &mut moved[within(&has, self.rows(rank))];
            network.receive_slice(rank, Channel::Direct, part).map_err(aborted)?;
        }
        Ok(moved)
    }

    /// The same for the rows of a matrix.
    pub fn move_rows<T: Scalar>(
        &self,
        network: &Network,
        to: &Split,
        team: Team,
        a: &Csr<'_, T>,
    ) -> Result<Csr<'static, T>, Abort> {
        let lengths = self.move_vector(network, to, &row_lengths(a).collect::<Vec<_>>())?;
        let (had, has) = (Self::of_own(network, a.nonzeros())?, Self::of_own(network, lengths.iter().sum())?);
        let (columns, values) =
            (had.move_vector(network, &has, a.columns())?, had.move_vector(network, &has, a.values())?);
        Ok(Csr::from_entries(team, (lengths.len(), a.cols()), |put| {
            let mut entries = columns.iter().zip(values.iter());
            for (i, &len) in lengths.iter().enumerate() {
                entries.by_ref().take(len).for_each(|(&j, &value)| put.entry(i, j as usize, value));
            }
        })?)
    }
}

pub(super) fn row_lengths<'a, T: Scalar>(a: &'a Csr<'_, T>) -> impl Iterator<Item = usize> + Clone + 'a {
    a.offsets().windows(2).map(|row| row[1] - row[0])
}

/// How many of some rows lie before each rank's first, and before the end. `work` comes before them, of a `total`.
fn rows_before_each(
    entries: impl Iterator<Item = usize>,
    (mut work, total): (usize, usize),
    ranks: usize,
) -> Vec<usize> {
    let mut counts = vec![0; ranks];
    for cost in entries.map(|count| count + ROW_COST) {
        // A row goes where its middle lies.
        counts[((work + cost / 2) as u128 * ranks as u128 / total as u128) as usize] += 1;
        work += cost;
    }
    Split::of_counts(counts).edges
}
