//! Systems that are spread over the ranks of a cluster.
//!
//! Every rank makes the same calls in the same order, and gets the same status from each: a failure on one is an
//! [`Error`] on all. Options and sizes that must agree are compared, and give [`Error::BadOption`] if they do not.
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
mod share;
mod solve;
mod sparse;
mod sums;

pub use backsolve_cluster::model::Prediction;
#[cfg(feature = "mpi")]
pub use backsolve_cluster::transport::Mpi;
pub use backsolve_cluster::transport::{Buffer, Threads, Transport, Window};
pub use backsolve_cluster::{Broadcast, Grid, RankReport, Schedule, Traffic};
pub use plan::Plan;
pub use share::{Share, Weights};
pub use sparse::{Exchange, Timed, balanced_rows, count_traffic};

use crate::{Element, Error, Solver};
use backsolve_cluster::{Hosts, Network, Tactics, time_broadcasts};
use backsolve_dense::Engine;
use std::sync::Arc;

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

    /// Sends the panels of an LU with entries `T`, as they are and with no arithmetic, to time the broadcast alone.
    pub fn time_broadcasts<T: Element>(&self, order: usize) -> Result<Vec<RankReport>, Error> {
        let Share { frame, .. } = self.share(order)?;
        Ok(self.together(|| Ok(time_broadcasts::<T>(Engine::default().alone(), &frame, self.tactics)?))?.1)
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
}

fn slowest(ranks: &[RankReport]) -> f64 {
    ranks.iter().map(RankReport::seconds).fold(0.0, f64::max)
}
