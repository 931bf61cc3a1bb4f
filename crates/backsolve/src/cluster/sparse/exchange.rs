//! The names of the ways in which a product's vectors travel.

use crate::cluster::{Grid, Traffic};
use crate::input::require_square;
use crate::options::named_choice;
use crate::{AsSparse, Element, Error};
use backsolve_cluster::sparse::{self, Scheme};
use backsolve_core::Team;

/// The most ranks whose traffic is counted. The time is up to their square.
const MOST_RANKS: usize = 1 << 16;

named_choice! {
    /// How the ranks exchange x and y in a sparse product. All give the same product, but for rounding.
    Exchange, "exchange" {
        /// Choose from the pattern and the number of ranks.
        Auto = "auto",
        /// Each rank has whole rows, and gathers all of x.
        Rows = "rows",
        /// Each rank has whole columns, and the partial y are summed.
        Columns = "columns",
        /// Each rank has a block: x is gathered along the columns of a grid, and y is summed along its rows.
        Grid = "grid",
        /// Each rank gets only the entries of x that it needs, while it works on its own columns.
        Halo = "halo",
        /// Owners write x into each consumer's window, in the order of its entries.
        Push = "push",
    }
}

impl Exchange {
    /// Its scheme, unless that is ours to choose.
    pub(super) fn scheme(self, ranks: usize, grid: Option<Grid>) -> Option<Scheme> {
        Some(match self {
            Exchange::Auto => return None,
            Exchange::Rows => Scheme::Blocks(Grid { rows: ranks, cols: 1 }),
            Exchange::Columns => Scheme::Blocks(Grid { rows: 1, cols: ranks }),
            Exchange::Grid => grid.map_or(Scheme::squarest(ranks), Scheme::Blocks),
            Exchange::Halo => Scheme::Halo,
            Exchange::Push => Scheme::Push,
        })
    }

    /// The name for the `scheme` that this has led to.
    pub(super) fn settled_as(self, scheme: Scheme) -> Self {
        match (self, scheme) {
            (Exchange::Auto, Scheme::Blocks(Grid { cols: 1, .. })) => Exchange::Rows,
            (Exchange::Auto, Scheme::Blocks(_)) => Exchange::Grid,
            (Exchange::Auto, _) => Exchange::Halo,
            _ => self,
        }
    }
}

/// What each of 1 to 65,536 `ranks` would send in one product with the whole, square matrix `a`, if its rows were
/// dealt by [`balanced_rows`](super::balanced_rows). It needs no cluster. `Auto` becomes the choice between hosts.
pub fn count_traffic<T: Element>(
    a: impl AsSparse<T>,
    ranks: usize,
    exchange: Exchange,
) -> Result<(Exchange, Vec<Traffic>), Error> {
    require_square(a.shape())?;
    if !(1..=MOST_RANKS).contains(&ranks) {
        return Err(Error::BadOption(format!(
            "the number of ranks must be from 1 to {MOST_RANKS}, not {ranks}"
        )));
    }
    let (scheme, sent) =
        sparse::count_traffic(&a.to_csr(Team::default())?, ranks, exchange.scheme(ranks, None));
    Ok((exchange.settled_as(scheme), sent))
}
