//! The options that only a cluster uses.

use super::Ranks;
use crate::args::one_of;
use crate::failure::Failure;
use backsolve::cluster::{Broadcast, Cluster, Exchange, Grid, Schedule, Weights};
use clap::builder::{PossibleValuesParser, TypedValueParser};
use std::num::NonZeroUsize;

const HEADING: &str = "Under mpirun";

#[derive(clap::Args, Default, PartialEq)]
pub struct Layout {
    /// The ranks' rows and columns [default: for factors, one row below 32 ranks]
    #[arg(long, value_name = "PxQ", help_heading = HEADING)]
    grid: Option<Grid>,
    /// The side of the blocks that are dealt to the ranks [default: 32 to 192]
    #[arg(long, value_name = "NB", help_heading = HEADING)]
    block: Option<NonZeroUsize>,
    /// The ranks' speeds, such as 2,1, or `measured` [default: equal]
    #[arg(long, value_name = "LIST", value_parser = weights, help_heading = HEADING)]
    weights: Option<Weights>,
    /// How x travels in each product with a sparse A
    #[arg(long, default_value_t = Exchange::Auto, help_heading = HEADING,
        value_parser = one_of(Exchange::ALL, |scheme| scheme.name()))]
    pub exchange: Exchange,
}

impl Layout {
    pub fn apply(&self, ranks: &Ranks) -> Cluster {
        let cluster =
            self.grid.into_iter().fold(ranks.cluster.clone().exchange(self.exchange), Cluster::grid);
        let cluster = self.block.map(usize::from).into_iter().fold(cluster, Cluster::block);
        self.weights.clone().into_iter().fold(cluster, Cluster::weights)
    }

    /// With no cluster, the options must still suit one rank.
    pub fn check_alone(&self) -> Result<(), Failure> {
        if *self != Layout::default() {
            Ranks::alone(|ranks| self.apply(ranks).share(0).map(drop))?;
        }
        Ok(())
    }
}

#[derive(clap::Args)]
pub struct Tactics {
    /// How panels travel: pipelined round a ring, or by the MPI library's own broadcast
    #[arg(long, default_value = "ring", help_heading = HEADING,
        value_parser = named([("ring", Broadcast::Ring), ("library", Broadcast::Library)]))]
    broadcast: Broadcast,
    /// Cholesky's schedule: rows passes each finished block row from neighbour to neighbour
    #[arg(long, default_value = "look-ahead", help_heading = HEADING,
        value_parser = named([("look-ahead", Schedule::LookAhead), ("rows", Schedule::Rows)]))]
    schedule: Schedule,
}

impl Tactics {
    pub fn apply(&self, cluster: Cluster) -> Cluster {
        cluster.broadcast(self.broadcast).schedule(self.schedule)
    }
}

fn weights(text: &str) -> Result<Weights, &'static str> {
    if text == "measured" {
        return Ok(Weights::Measured);
    }
    let numbers: Result<_, _> = text.split(',').map(|number| number.trim().parse()).collect();
    numbers.map(Weights::Given).map_err(|_| "give a number for each rank, such as 2,1, or `measured`")
}

fn named<T: Copy + Send + Sync + 'static>(
    choices: [(&'static str, T); 2],
) -> impl TypedValueParser<Value = T> {
    PossibleValuesParser::new(choices.map(|(name, _)| name)).try_map(move |word| {
        choices.into_iter().find(|(name, _)| *name == word).map(|(_, value)| value).ok_or("no such choice")
    })
}
