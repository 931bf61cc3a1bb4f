//! The way to the other processes of a grid.

use crate::blacs::Seat;
use backsolve_cluster::transport::Mpi;
use backsolve_cluster::{Coding, Hosts, Network, Outcome};
use backsolve_dense::{Engine, Halt};
use mpi::attribute::CommAttribute;
use mpi::topology::AnyCommunicator;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;

/// It is kept as an attribute of the grid's communicator. So it ends with the grid, whose number may then be used
/// again, and nothing is left to call MPI at exit.
#[derive(Clone)]
pub struct Connection {
    pub network: Arc<Network>,
    pub hosts: Hosts,
}

impl CommAttribute for Connection {}

impl Connection {
    /// All processes of the grid call it together.
    pub fn of(seat: Seat) -> Self {
        let mut communicator = seat.communicator();
        communicator.get_attr::<Self>().cloned().unwrap_or_else(|| {
            let (network, hosts) = Hosts::connect(Box::new(Mpi::new(&*communicator)));
            let connection = Connection { network: Arc::new(network), hosts };
            communicator.set_attr(connection.clone());
            connection
        })
    }

    pub fn engine(&self) -> Engine<'static> {
        Engine::new(self.hosts.team)
    }

    pub fn coding(&self) -> Coding {
        if self.hosts.is_one { Coding::Plain } else { Coding::Packed }
    }

    /// Runs `work` on all processes. If it fails or panics on any, it gives None on all.
    pub fn attempt<R>(&self, work: impl FnOnce() -> Result<R, Halt>) -> Option<R> {
        let work = || catch_unwind(AssertUnwindSafe(work)).unwrap_or(Err(Halt::Interrupted));
        match self.network.call(work, |_| Vec::new()) {
            (result, Outcome::Done(_)) => result.ok(),
            (_, Outcome::Failed(..)) => None,
        }
    }
}
