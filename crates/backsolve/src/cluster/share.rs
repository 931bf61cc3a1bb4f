//! Which entries of a dense matrix each rank holds.

use super::{Cluster, Grid, Schedule};
use crate::{AsMatrix, Element, Error, Mat, Solver};
use backsolve_cluster::{Frame, Layout, model};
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

/// The rows and columns of A that this rank holds. It holds the same rows of B and X.
#[derive(Clone)]
pub struct Share {
    pub(super) frame: Arc<Frame>,
    /// Whether the factors can lie as A does.
    pub(super) suits_factors: bool,
}

impl Cluster {
    /// This rank's share of a matrix of the given order, in the layout of its factors. This needs no move of A.
    ///
    /// # Errors
    /// [`Error::BadOption`] if the order is over 2²⁴, if the options do not suit the number of ranks, or if either
    /// differs between ranks.
    pub fn share(&self, order: usize) -> Result<Share, Error> {
        let (frame, _) = self.together(|| self.frame_for_factors(&Solver::new(), order))?;
        Ok(Share { frame, suits_factors: true })
    }

    /// The share of a rank that holds `rows` whole rows, after those of the ranks before it. A solve then sends
    /// most of A once, in the precision of the factors. It is an error if all ranks' rows are over 2²⁴.
    pub fn share_of_rows(&self, rows: usize) -> Result<Share, Error> {
        Ok(self.together(|| self.whole_rows(rows))?.0)
    }

    pub(super) fn whole_rows(&self, rows: usize) -> Result<Share, Error> {
        let counts = self.network.gather_all(rows)?;
        require_order(counts.iter().fold(0, |sum, &count| count.saturating_add(sum)))?;
        Ok(Share {
            frame: Arc::new(Frame::new(self.network.clone(), Layout::of_rows(&counts))),
            suits_factors: false,
        })
    }

    /// All rows of X, on every rank, from each rank's own. It is an error unless those are the rows of `share`, with
    /// the same columns and type on all ranks.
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

    pub(super) fn frame_for_factors(&self, solver: &Solver<'_>, order: usize) -> Result<Arc<Frame>, Error> {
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
        let block = self.block.unwrap_or_else(|| Layout::block_for(order, grid, self.hosts.is_one));
        let layout = Layout::block_cyclic(order, grid, block, &self.speeds(solver)?);
        Ok(Arc::new(Frame::new(self.network.clone(), layout)))
    }

    /// A positive weight for each rank.
    fn speeds(&self, solver: &Solver<'_>) -> Result<Vec<f64>, Error> {
        let (ranks, is_positive) = (self.size(), |weight: &f64| weight.is_normal() && *weight > 0.0);
        match &self.weights {
            Weights::Equal => Ok(vec![1.0; ranks]),
            Weights::Given(given) if given.len() == ranks && given.iter().all(is_positive) => {
                Ok(given.clone())
            }
            Weights::Given(given) => Err(Error::BadOption(format!(
                "the weights must be {ranks} positive numbers, one for each rank, not {given:?}"
            ))),
            Weights::Measured => {
                let own = self
                    .on_own_threads(solver)
                    .with_engine(|engine| Ok(model::measure_rate::<f32>(engine)?))?;
                let rates = self.network.gather_all(own)?;
                let fastest = rates.iter().copied().fold(0.0, f64::max);
                Ok(rates
                    .into_iter()
                    .map(|rate| if rate * NOISE >= fastest { fastest } else { rate })
                    .collect())
            }
        }
    }

    pub(super) fn require_shape(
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

pub(super) fn require_order(order: usize) -> Result<(), Error> {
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
