//! The scheme `halo`: each rank gets the entries of x that its rows use, once each.

use super::ghosts::Ghosts;
use super::overlap::Arrivals;
use super::{Split, aborted};
use crate::Network;
use crate::route::Channel;
use backsolve_core::Buffer;
use backsolve_dense::{Element, Engine};
use backsolve_iterate::Abort;
use backsolve_sparse::{Csr, Product};
use bytemuck::Pod;
use std::rc::Rc;
use std::sync::Arc;

/// Who sends what to whom.
pub(super) struct Halo {
    pub network: Arc<Network>,
    pub split: Split,
    pub ghosts: Ghosts,
    /// Each rank that uses some of this one's entries, and those entries.
    targets: Vec<(usize, Vec<u32>)>,
}

impl Halo {
    pub fn new(network: Arc<Network>, split: Split, ghosts: Ghosts) -> Result<Self, Abort> {
        let wishes = ghosts.owners.iter().map(|(owner, places)| {
            let first = split.rows(*owner).start as u32;
            (*owner, ghosts.columns[places.clone()].iter().map(|j| j - first).collect())
        });
        let targets = network.deliver(wishes.collect()).map_err(aborted)?;
        Ok(Halo { network, split, ghosts, targets })
    }

    pub fn own_rows(&self) -> std::ops::Range<usize> {
        self.split.rows(self.network.rank())
    }

    /// The column of the whole matrix, for one in this rank's numbering.
    #[inline]
    pub fn global(&self, column: usize) -> usize {
        let own = self.own_rows();
        column.checked_sub(own.len()).map_or(own.start + column, |place| self.ghosts.columns[place] as usize)
    }

    pub fn send<X: Pod>(&self, own: &[X]) {
        self.targets.iter().for_each(|(rank, picks)| self.network.send_picked(*rank, own, picks));
    }

    pub fn receive<X: Pod>(&self, ghosts: &mut [X]) -> Result<(), Abort> {
        self.ghosts.owners.iter().try_for_each(|(owner, places)| {
            self.network.receive_slice(*owner, Channel::Direct, &mut ghosts[places.clone()]).map_err(aborted)
        })
    }
}

/// The product with the foreign columns.
pub(super) struct Fetched<T> {
    halo: Rc<Halo>,
    product: Product<T>,
    x: Buffer<T>,
}

impl<T: Element> Fetched<T> {
    pub fn new(engine: Engine<'_>, halo: Rc<Halo>, foreign: &Csr<'_, T>) -> Result<Self, Abort> {
        Ok(Fetched { halo, product: Product::new(engine, foreign)?, x: Buffer::new(foreign.cols())? })
    }
}

impl<T: Element> Arrivals<T> for Fetched<T> {
    fn send(&mut self, x: &[T]) -> Result<(), Abort> {
        self.halo.send(x);
        Ok(())
    }

    fn multiply(&mut self, y: &mut [T]) -> Result<(), Abort> {
        self.halo.receive(&mut self.x)?;
        Ok(self.product.apply(y, &self.x)?)
    }
}
