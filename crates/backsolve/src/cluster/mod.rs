//! Systems that are spread over the ranks of a cluster.
//!
//! Every rank makes the same calls in the same order, and gets the same status from each.
//!
//! ```
//! use backsolve::cluster::{Cluster, Threads};
//! use backsolve::{Mat, Solver};
//!
//! // With the feature `mpi`, `Mpi::new(&communicator)` takes the place of `rank`.
//! Threads::run(3, |rank| {
//!     let cluster = Cluster::new(rank);
//!     let share = cluster.share(100)?;
//!     let (rows, cols) = (share.rows(), share.cols());
//!     let a = Mat::from_fn(rows.len(), cols.len(), |i, j| if rows[i] == cols[j] { 101.0 } else { 1.0 })?;
//!     let solution = Solver::new().solve_on(&cluster, &share, a, vec![200.0f64; rows.len()])?;
//!     assert!(solution.x.as_slice().iter().all(|x| (x - 1.0).abs() < 1e-14));
//!     Ok::<(), backsolve::Error>(())
//! });
//! ```

mod agreement;
mod factors;
mod plan;
mod solve;
mod sparse;
mod sums;

pub use backsolve_cluster::model::Prediction;
#[cfg(feature = "mpi")]
pub use backsolve_cluster::transport::Mpi;
pub use backsolve_cluster::transport::{Buffer, Threads, Transport, Window};
pub use backsolve_cluster::{Broadcast, Grid, RankReport, Schedule, Traffic};
pub use plan::Plan;
pub use sparse::{Exchange, Timed, balanced_rows, count_traffic};

use crate::{AsMatrix, Element, Error, Mat, Solver};
use backsolve_cluster::{Frame, Hosts, Layout, Network, Tactics, model, time_broadcasts};
use backsolve_dense::Engine;
use std::sync::Arc;

/// Measured speeds within this factor count as equal, since an even deal has the shortest critical path.
const NOISE: f64 = 1.15;
/// The largest order. One rank's index lists are linear in it.
const MOST_ORDER: usize = 1 << 24;

/// The ranks' speeds, by which blocks are dealt.
#[derive(Clone, Debug, Default, PartialEq)]
pub enum Weights {
    /// All the same.
    #[default]
    Equal,
    /// A positive number for each rank.
    Given(Vec<f64>),
    /// From a product that all ranks time at once, which takes about 0.15 s.
    Measured,
}

/// A connection to all ranks, and the options for the factors' layout and for sparse products.
#[derive(Clone)]
#[must_use]
pub struct Cluster {
    network: Arc<Network>,
    hosts: Hosts,
    grid: Option<Grid>,
    block: Option<usize>,
    weights: Weights,
    tactics: Tactics,
    exchange: Exchange,
}

/// The rows and columns of A that this rank holds. It holds the same rows of B and X.
#[derive(Clone)]
pub struct Share {
    frame: Arc<Frame>,
    /// Whether the factors can lie as A does.
    suits_factors: bool,
}

impl Cluster {
    /// Connects to the other ranks, with the default options.
    pub fn new(transport: impl Transport + 'static) -> Self {
        let (network, hosts) = Hosts::connect(Box::new(transport));
        Cluster {
            network: Arc::new(network),
            hosts,
            grid: None,
            block: None,
            weights: Weights::Equal,
            tactics: Tactics::default(),
            exchange: Exchange::Auto,
        }
    }

    /// The grid, which must have a place for each rank. The default is one row for fewer than 32 ranks, and
    /// for [`Exchange::Grid`] the nearest to a square.
    pub fn grid(self, grid: Grid) -> Self {
        Cluster { grid: Some(grid), ..self }
    }

    /// The side of the blocks, at least one. The default is from 32 to 192.
    pub fn block(self, block: usize) -> Self {
        Cluster { block: Some(block), ..self }
    }

    /// The ranks' speeds.
    pub fn weights(self, weights: Weights) -> Self {
        Cluster { weights, ..self }
    }

    /// How panels travel.
    pub fn broadcast(self, broadcast: Broadcast) -> Self {
        Cluster { tactics: Tactics { broadcast, ..self.tactics }, ..self }
    }

    /// Cholesky's schedule. [`Schedule::Rows`] makes the default grid one column.
    pub fn schedule(self, schedule: Schedule) -> Self {
        Cluster { tactics: Tactics { schedule, ..self.tactics }, ..self }
    }

    /// How sparse products exchange their vectors. If one is named, the method `auto` iterates first.
    pub fn exchange(self, exchange: Exchange) -> Self {
        Cluster { exchange, ..self }
    }

    /// This rank, from 0.
    pub fn rank(&self) -> usize {
        self.network.rank()
    }

    /// The number of ranks.
    pub fn size(&self) -> usize {
        self.network.size()
    }

    /// This rank's share of a matrix of the given order, in the layout of its factors. This needs no move of A.
    pub fn share(&self, order: usize) -> Result<Share, Error> {
        let (frame, _) = self.together(|| self.frame_for_factors(&Solver::new(), order))?;
        Ok(Share { frame, suits_factors: true })
    }

    /// The share of a rank that holds `rows` whole rows, after those of the ranks before it. A solve then sends
    /// most of A once, in the precision of the factors.
    pub fn share_of_rows(&self, rows: usize) -> Result<Share, Error> {
        Ok(self.together(|| self.whole_rows(rows))?.0)
    }

    fn whole_rows(&self, rows: usize) -> Result<Share, Error> {
        let counts = self.network.gather_all(rows)?;
        require_order(counts.iter().fold(0, |sum, &count| count.saturating_add(sum)))?;
        Ok(Share {
            frame: Arc::new(Frame::new(self.network.clone(), Layout::of_rows(&counts))),
            suits_factors: false,
        })
    }

    /// All rows of X, on every rank, from each rank's own.
    pub fn assemble<T: Element>(&self, share: &Share, own_rows: impl AsMatrix<T>) -> Result<Mat<T>, Error> {
        let own = own_rows.as_matrix();
        let assembled = self.together(|| {
            self.require_same("X's columns and type", (own.cols(), T::NAME, share.frame.layout()))?;
            self.require_shape(share, "X", own.shape(), own.cols())?;
            let mut whole = Mat::new(share.order(), own.cols(), crate::Layout::ColMajor)?;
            share.frame.assemble(0, own, whole.view_mut())?;
            Ok(whole)
        });
        Ok(assembled?.0)
    }

    /// Sends the panels of an LU with entries `T`, as they are and with no arithmetic, to time the broadcast alone.
    pub fn time_broadcasts<T: Element>(&self, order: usize) -> Result<Vec<RankReport>, Error> {
        let Share { frame, .. } = self.share(order)?;
        Ok(self.together(|| Ok(time_broadcasts::<T>(Engine::default().alone(), &frame, self.tactics)?))?.1)
    }

    fn frame_for_factors(&self, solver: &Solver<'_>, order: usize) -> Result<Arc<Frame>, Error> {
        let (ranks, by_rows) = (self.size(), self.tactics.schedule == Schedule::Rows);
        self.require_same(
            "the order and the layout's options",
            (order, self.grid, self.block, format!("{:?}", self.weights), self.tactics),
        )?;
        require_order(order)?;
        let grid =
            self.grid.unwrap_or(if by_rows { Grid { rows: ranks, cols: 1 } } else { Grid::for_ranks(ranks) });
        let refuse = |message: String| Err(Error::BadOption(message));
        self.require_fit(grid)?;
        if by_rows && grid.cols > 1 {
            return refuse(format!("the schedule by rows needs the grid {ranks}x1, not {grid}"));
        } else if self.block == Some(0) {
            return refuse("the block size must be at least 1".into());
        }
        let weights = match &self.weights {
            Weights::Equal => vec![1.0; ranks],
            Weights::Given(given)
                if given.len() == ranks && given.iter().all(|weight| weight.is_normal() && *weight > 0.0) =>
            {
                given.clone()
            }
            Weights::Given(given) => {
                return refuse(format!(
                    "the weights must be {ranks} positive numbers, one for each rank, not {given:?}"
                ));
            }
            Weights::Measured => {
                let own = self
                    .on_own_threads(solver)
                    .with_engine(|engine| Ok(model::measure_rate::<f32>(engine)?))?;
                let rates = self.network.gather_all(own)?;
                let fastest = rates.iter().copied().fold(0.0, f64::max);
                rates.into_iter().map(|rate| if rate * NOISE >= fastest { fastest } else { rate }).collect()
            }
        };
        let block = self.block.unwrap_or_else(|| Layout::block_for(order, grid, self.hosts.is_one));
        Ok(Arc::new(Frame::new(self.network.clone(), Layout::block_cyclic(order, grid, block, &weights))))
    }

    fn require_fit(&self, grid: Grid) -> Result<(), Error> {
        let ranks = self.size();
        match grid.rows.checked_mul(grid.cols) == Some(ranks) {
            true => Ok(()),
            false => Err(Error::BadOption(format!(
                "the grid {grid} does not match the number of ranks, which is {ranks}"
            ))),
        }
    }

    fn on_own_threads<'a>(&self, solver: &Solver<'a>) -> Solver<'a> {
        solver.threads(solver.threads.unwrap_or(self.hosts.team.size()))
    }

    fn require_shape(
        &self,
        share: &Share,
        operand: &str,
        (rows, cols): (usize, usize),
        own_cols: usize,
    ) -> Result<(), Error> {
        let (rank, own_rows) = (self.rank(), share.rows().len());
        if !share.frame.is_on(&self.network) {
            return Err(Error::BadOption("the share belongs to another cluster".into()));
        } else if (rows, cols) != (own_rows, own_cols) {
            return Err(Error::BadOption(format!(
                "rank {rank}'s part of {operand} is {rows}×{cols}, but must be {own_rows}×{own_cols}"
            )));
        }
        Ok(())
    }
}

fn slowest(ranks: &[RankReport]) -> f64 {
    ranks.iter().map(|rank| rank.compute_seconds + rank.communication_seconds).fold(0.0, f64::max)
}

fn require_order(order: usize) -> Result<(), Error> {
    if order <= MOST_ORDER {
        Ok(())
    } else {
        Err(Error::BadOption(format!("the order {order} is over a cluster's limit of {MOST_ORDER}")))
    }
}

impl Share {
    /// The order of the whole matrix.
    pub fn order(&self) -> usize {
        self.frame.layout().order()
    }

    /// This rank's rows, in order.
    pub fn rows(&self) -> &[usize] {
        self.frame.own_rows()
    }

    /// This rank's columns, in order.
    pub fn cols(&self) -> &[usize] {
        self.frame.own_cols()
    }

    /// The grid. The ranks in one of its rows hold the same rows, and B is taken from the first of them.
    pub fn grid(&self) -> Grid {
        self.frame.layout().grid()
    }

    /// The side of the first block.
    pub fn block(&self) -> usize {
        self.frame.layout().block()
    }
}
