//! Row exchanges, among the ranks of a grid's column. Only their net effect is sent.

use super::{Site, by_rows};
use crate::Frame;
use crate::route::{Channel, Route};
use backsolve_core::{Mat, MatMut, MatRef};
use backsolve_dense::{Element, Halt};
use std::ops::Range;

/// Where each of `rows` comes from, once each has been exchanged with its pivot in turn.
pub(crate) fn sources_after(rows: Range<usize>, pivots: &[usize]) -> Vec<usize> {
    let mut sources: Vec<_> = rows.clone().collect();
    pivots.iter().enumerate().for_each(|(i, pivot)| sources.swap(i, pivot - rows.start));
    sources
}

fn pick_rows<T: Element>(a: MatRef<'_, T>, places: &[usize]) -> Result<Mat<T>, Halt> {
    let mut parcel = by_rows(places.len(), a.cols())?;
    places
        .iter()
        .enumerate()
        .for_each(|(i, &place)| parcel.view_mut().row_mut(i).copy_from_slice(a.row(place)));
    Ok(parcel)
}

impl Site<'_> {
    /// Exchanges each row from `first` on with its pivot, in the columns of which `a` has this rank's rows.
    pub(super) fn exchange_rows<T: Element>(
        self,
        first: usize,
        pivots: &[usize],
        a: MatMut<'_, T>,
    ) -> Result<(), Halt> {
        let rows = &self.frame.rows;
        if rows.group.len == 1 {
            self.engine.kernels().swap_rows(a, (first..).zip(pivots.iter().copied()));
            return Ok(());
        }
        self.move_rows(first, &sources_after(first..rows.deal.len(), pivots), a)
    }

    /// Like [`Self::exchange_rows`] for block `k`, but gives that block's new rows to every rank and does not store
    /// them. Each rank can then solve for U itself, which saves sending the same rows in and out again.
    pub(super) fn share_pivot_rows<T: Element>(
        self,
        k: usize,
        pivots: &[usize],
        a: MatMut<'_, T>,
    ) -> Result<Mat<T>, Halt> {
        let (Frame { network, rows, .. }, block) = (self.frame, self.frame.rows.deal.block(k));
        let sources = sources_after(block.start..rows.deal.len(), pivots);
        let ((chosen, displaced), mut shared) =
            (sources.split_at(block.len()), by_rows(block.len(), a.cols())?);
        let mut incoming = vec![Vec::new(); rows.group.len];
        chosen.iter().enumerate().for_each(|(i, &source)| incoming[rows.deal.owner_of_index(source)].push(i));

        let places: Vec<_> = chosen.iter().filter_map(|&source| rows.place(source)).collect();
        let own = pick_rows(a.view(), &places)?;
        network.send_exactly(
            self.engine,
            self.tactics.coding,
            Route::Ring(rows.group, rows.group.len - 1),
            own.view(),
        );
        self.move_rows(block.end, displaced, a)?;
        self.receive_rows(Channel::Ring(rows.group), &incoming, own, shared.view_mut())?;
        Ok(shared)
    }

    /// Row `first + i` ← row `sources[i]`, in one parcel for each pair of ranks.
    fn move_rows<T: Element>(self, first: usize, sources: &[usize], a: MatMut<'_, T>) -> Result<(), Halt> {
        let Frame { network, rows, .. } = self.frame;
        let (mut outgoing, mut incoming) =
            (vec![Vec::new(); rows.group.len], vec![Vec::new(); rows.group.len]);
        for (target, &source) in (first..).zip(sources).filter(|&(target, &source)| target != source) {
            outgoing[rows.deal.owner_of_index(target)].extend(rows.place(source));
            incoming[rows.deal.owner_of_index(source)].extend(rows.place(target));
        }
        for member in rows.group.others(network.rank()) {
            let (route, parcel) =
                (Route::To(rows.group.rank(member)), pick_rows(a.view(), &outgoing[member])?);
            network.send_exactly(self.engine, self.tactics.coding, route, parcel.view());
        }
        let own = pick_rows(a.view(), &outgoing[rows.me])?;
        self.receive_rows(Channel::Direct, &incoming, own, a)
    }

    /// Stores each member's parcel, this rank's `own` too, in the rows of `a` that `incoming` lists for it.
    fn receive_rows<T: Element>(
        self,
        channel: Channel,
        incoming: &[Vec<usize>],
        own: Mat<T>,
        mut a: MatMut<'_, T>,
    ) -> Result<(), Halt> {
        let (Frame { network, rows, .. }, width) = (self.frame, a.cols());
        let mut store = |places: &[usize], parcel: Mat<T>| {
            places
                .iter()
                .enumerate()
                .for_each(|(i, &place)| a.row_mut(place).copy_from_slice(parcel.view().row(i)))
        };
        store(&incoming[rows.me], own);
        for (member, places) in incoming.iter().enumerate().filter(|&(member, _)| member != rows.me) {
            let (origin, mut parcel) = (rows.group.rank(member), by_rows(places.len(), width)?);
            network.receive_exactly(
                self.engine,
                self.tactics.coding,
                (origin, channel),
                parcel.view_mut(),
            )?;
            store(places, parcel);
        }
        Ok(())
    }
}
