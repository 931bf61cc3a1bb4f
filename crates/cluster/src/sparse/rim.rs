//! The border of one rank's rows, over which the methods of one machine run on a cluster.

use super::blocks::Blocked;
use super::ghosts::Ghosts;
use super::halo::{Fetched, Halo};
use super::overlap::{Arrivals, Overlapped, foreign_part};
use super::push::Pushed;
use super::{Scheme, Split, aborted, symmetry};
use crate::Network;
use backsolve_core::{Buffer, Scalar, Team};
use backsolve_dense::{Element, Engine};
use backsolve_iterate::{Abort, Peers, Reduce};
use backsolve_sparse::{AnyProduct, Border, Csr, NO_GROUP, Symmetry};
use std::cell::Cell;
use std::ops::Range;
use std::rc::Rc;
use std::sync::Arc;

/// All ranks hold all of a coarse level with up to so many rows, or so many for each rank.
const GATHERED_ROWS: usize = 4096;
const GATHERED_ROWS_PER_RANK: usize = 16;

/// How this rank's rows are joined to the others'.
pub struct Rim {
    halo: Rc<Halo>,
    scheme: Scheme,
    lacks_windows: Cell<bool>,
}

impl Reduce for Network {
    fn reduce(&self, terms: &mut [f64], join: fn(f64, f64) -> f64) {
        if self.reduce_all(terms, join).is_err() {
            terms.fill(f64::NAN);
        }
    }
}

impl Rim {
    /// Takes this rank's rows `a`, and gives them back with their columns numbered as [`Border`] wants. With no
    /// `scheme` it chooses one. All ranks call it.
    pub fn new<T: Scalar>(
        (network, is_remote): (Arc<Network>, bool),
        split: Split,
        scheme: Option<Scheme>,
        team: Team,
        a: &Csr<'_, T>,
    ) -> Result<(Self, Csr<'static, T>), Abort> {
        let (own, ghosts) = (split.rows(network.rank()), Ghosts::among(&split, network.rank(), a.columns()));
        let place = |j| ghosts.place(j).expect("every foreign column is a ghost");
        let local = a.with_leading(team, own.clone(), ghosts.columns.len(), place)?;
        let mut most = [ghosts.columns.len(), ghosts.owners.len()];
        network.reduce_all(&mut most, usize::max).map_err(aborted)?;
        let scheme = scheme.unwrap_or_else(|| Scheme::fastest(&split, most, size_of::<T>(), is_remote));
        Ok((Self::with(Halo::new(network, split, ghosts)?, scheme), local))
    }

    fn with(halo: Halo, scheme: Scheme) -> Self {
        Rim { halo: Rc::new(halo), scheme, lacks_windows: Cell::new(false) }
    }

    /// That of its products.
    pub fn scheme(&self) -> Scheme {
        self.scheme
    }

    /// Whether a product was aborted because no window could be made. That is the same on all ranks.
    pub fn lacks_windows(&self) -> bool {
        self.lacks_windows.get()
    }
}

impl<T: Element> Border<T> for Rim {
    fn peers(&self) -> Peers {
        Peers::new(self.halo.network.clone())
    }

    fn order(&self, _: &Csr<'_, T>) -> usize {
        self.halo.split.order()
    }

    fn symmetry(&self, team: Team, a: &Csr<'_, T>) -> Result<Symmetry, Abort> {
        symmetry::of(&self.halo, team, a)
    }

    fn product(&self, engine: Engine<'_>, a: &Csr<'_, T>) -> Result<AnyProduct<T>, Abort> {
        if let Scheme::Blocks(grid) = self.scheme {
            return Ok(AnyProduct::new(engine, Blocked::new(engine, &self.halo, grid, a)?));
        }
        let (rows, foreign) = foreign_part(engine, a)?;
        let arrivals: Box<dyn Arrivals<T>> = if self.scheme == Scheme::Push {
            let pushed = Pushed::new(engine, &self.halo, &foreign)?;
            self.lacks_windows.set(pushed.is_none());
            Box::new(pushed.ok_or(Abort::Interrupted)?)
        } else {
            Box::new(Fetched::new(engine, self.halo.clone(), &foreign)?)
        };
        drop(foreign);
        Ok(AnyProduct::new(engine, Overlapped::new(engine, a, rows, arrivals)?))
    }

    fn extend(&self, x: &[T]) -> Result<Option<Buffer<T>>, Abort> {
        self.halo.send(x);
        let mut extended = Buffer::new(x.len() + self.halo.ghosts.columns.len())?;
        extended[..x.len()].copy_from_slice(x);
        self.halo.receive(&mut extended[x.len()..])?;
        Ok(Some(extended))
    }

    fn coarsen(&self, group_of: &mut [u32], count: usize) -> Result<(Box<dyn Border<T>>, usize), Abort> {
        let (network, (own, foreign)) =
            (self.halo.network.clone(), group_of.split_at_mut(self.halo.own_rows().len()));
        let split = Split::of_own(&network, count)?;
        self.halo.send(own);
        self.halo.receive(foreign)?;
        for (owner, places) in &self.halo.ghosts.owners {
            let groups = foreign[places.clone()].iter_mut().filter(|group| **group != NO_GROUP);
            groups.for_each(|group| *group += split.rows(*owner).start as u32);
        }
        let ghosts =
            Ghosts::new(&split, foreign.iter().copied().filter(|&group| group != NO_GROUP).collect());
        foreign
            .iter_mut()
            .for_each(|group| *group = ghosts.place(*group).map_or(NO_GROUP, |place| (count + place) as u32));
        let cols = count + ghosts.columns.len();
        Ok((Box::new(Self::with(Halo::new(network, split, ghosts)?, Scheme::Halo)), cols))
    }

    fn gather_if_small(&self, engine: Engine<'_>, a: &Csr<'_, T>) -> Result<Option<Csr<'static, T>>, Abort> {
        let (network, order, first) =
            (&self.halo.network, self.halo.split.order(), self.halo.own_rows().start);
        if order > engine.block(GATHERED_ROWS.max(GATHERED_ROWS_PER_RANK * network.size())) {
            return Ok(None);
        }
        let mut own = Vec::new();
        a.for_each(|i, j, _| own.push([(first + i) as u32, self.halo.global(j) as u32]));
        let entries = Split::of_own(network, own.len())?;
        let (mut places, mut values) = (Buffer::new(entries.order())?, Buffer::new(entries.order())?);
        network
            .gather_into(network.everyone(), &mut places, &own, |rank| entries.rows(rank))
            .map_err(aborted)?;
        network
            .gather_into(network.everyone(), &mut values, a.values(), |rank| entries.rows(rank))
            .map_err(aborted)?;
        Ok(Some(Csr::from_entries(engine.team, (order, order), |put| {
            places
                .iter()
                .zip(values.iter())
                .for_each(|(&[i, j], &value)| put.entry(i as usize, j as usize, value));
        })?))
    }

    fn gather(&self, whole: &mut [T], own: &[T]) -> Result<Range<usize>, Abort> {
        let Halo { network, split, .. } = &*self.halo;
        network.gather_into(network.everyone(), whole, own, |rank| split.rows(rank)).map_err(aborted)?;
        Ok(self.halo.own_rows())
    }
}
