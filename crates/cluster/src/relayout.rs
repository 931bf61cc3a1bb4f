//! Whether a factorization repays moving its matrix to another layout, and back.

use crate::model::LATENCY;
use crate::{Deal, Grid, Hosts, Layout};
use backsolve_core::Scalar;
use backsolve_dense::Part;

/// The multiply-adds a second of one rank on eight-byte numbers, with wide blocks. Ranks may differ and must all
/// choose alike, so this is not measured.
const RATE: f64 = 4e10;
/// An update with blocks of this size runs at half of that rate.
const HALF_RATE_BLOCK: f64 = 16.0;
/// The bytes a second, and the time of a short message, between the ranks of one host.
const MEMORY_RATE: f64 = 3e9;
const MEMORY_LATENCY: f64 = 2e-6;
/// The messages that follow one another in each step, in the factorization and in a solve.
const TURNS: f64 = 4.0;
/// The model is rough, so another layout must promise to take at most this share of the time.
const WORTHWHILE: f64 = 0.95;

/// A factorization, and the ranks for it.
#[derive(Clone, Copy)]
pub struct Job<'a> {
    /// Where the matrix lies, and where its factors must. The blocks are square, and dealt in turn.
    pub given: &'a Layout,
    /// All of the matrix for LU, and its lower triangle for Cholesky.
    pub part: Part,
    /// The ranks.
    pub hosts: &'a Hosts,
}

impl Job<'_> {
    /// A layout that is faster than the given one, both moves included. All ranks find the same.
    pub fn better_layout<T: Scalar>(self) -> Option<Layout> {
        let (given, ranks) = (self.given.grid(), self.given.grid().rows * self.given.grid().cols);
        let grids = (1..=ranks)
            .filter(|&rows| ranks.is_multiple_of(rows))
            .map(|rows| Grid { rows, cols: ranks / rows });
        let (seconds, grid, block) = grids
            .map(|grid| (grid, Layout::block_for(self.given.order(), grid, self.hosts.is_one)))
            .map(|(grid, block)| (self.seconds::<T>(grid, block, true), grid, block))
            .min_by(|left, right| left.0.total_cmp(&right.0))?;
        (seconds < WORTHWHILE * self.seconds::<T>(given, self.given.block(), false)).then(|| {
            let rows = Deal::cyclic(self.given.rows.len(), block, grid.rows);
            Layout { rows, cols: Deal::cyclic(self.given.cols.len(), block, grid.cols) }.cut_at_diagonal()
        })
    }

    fn seconds<T: Scalar>(self, grid: Grid, block: usize, is_moved: bool) -> f64 {
        let [m, n, order, p, q, block] =
            [self.given.rows.len(), self.given.cols.len(), self.given.order(), grid.rows, grid.cols, block]
                .map(|count| count as f64);
        let (rate, latency) =
            self.hosts.link_rate.map_or((MEMORY_RATE, MEMORY_LATENCY), |rate| (rate, LATENCY));
        let (is_lu, bytes) = (self.part == Part::Whole, size_of::<T>() as f64);
        let (share, weight) =
            (if is_lu { 1.0 } else { 0.5 }, bytes / 8.0 * if T::COMPLEX { 2.0 } else { 1.0 });

        let work = share * weight * order * (m * n - (m + n) * order / 2.0 + order * order / 3.0);
        let imbalance = (1.0 + 1.5 * block * (p - 1.0) / m) * (1.0 + 1.5 * block * (q - 1.0) / n);
        let computing = work / (p * q * RATE) * (1.0 + HALF_RATE_BLOCK / block) * imbalance;

        // The entries on one link: panels along the grid's rows, and U with the exchanged rows down its columns.
        let along = if grid.cols > 1 { order * (m - order / 2.0) / p } else { 0.0 };
        let down = order * (n - order / 2.0) / q * (1.0 - 1.0 / p) * if is_lu { 2.2 } else { 1.0 };
        let moved = if is_moved { 2.0 * share * m * n / (p * q) * (1.0 - 1.0 / (p * q)) } else { 0.0 };
        let searches = if is_lu { order * (p - 1.0).sqrt() } else { 0.0 };
        computing + (along + down + moved) * bytes / rate + (searches + TURNS * order / block) * latency
    }
}
