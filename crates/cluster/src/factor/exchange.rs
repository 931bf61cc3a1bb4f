//! A panel's row exchanges, among the ranks of a grid's column.

use super::{Site, by_rows};
use crate::Frame;
use crate::route::{Channel, Route};
use backsolve_core::MatMut;
use backsolve_dense::{Element, Halt};
use std::collections::BTreeMap;

impl Site<'_> {
    /// Exchanges each row of block `k` with its pivot in turn, in the columns of which `a` has this rank's rows.
    pub(super) fn exchange_rows<T: Element>(
        self,
        k: usize,
        pivots: &[usize],
        mut a: MatMut<'_, T>,
    ) -> Result<(), Halt> {
        let Frame { network, rows, .. } = self.frame;
        let pairs = rows.deal.block(k).zip(pivots.iter().copied());
        if a.cols() == 0 {
            return Ok(());
        }
        if rows.group.len == 1 {
            self.engine.kernels().swap_rows(a, pairs);
            return Ok(());
        }
        // Only the net effect is sent, in one parcel for each pair of ranks.
        let mut source_of = BTreeMap::new();
        for (i, j) in pairs {
            let [of_i, of_j] = [i, j].map(|row| source_of.get(&row).copied().unwrap_or(row));
            source_of.extend([(i, of_j), (j, of_i)]);
        }
        let (mut outgoing, mut incoming) =
            (vec![Vec::new(); rows.group.len], vec![Vec::new(); rows.group.len]);
        for (target, source) in source_of.into_iter().filter(|(target, source)| target != source) {
            outgoing[rows.deal.owner_of_index(target)].extend(rows.place(source));
            incoming[rows.deal.owner_of_index(source)].extend(rows.place(target));
        }
        let mut kept = None;
        for (member, places) in outgoing.iter().enumerate() {
            let mut parcel = by_rows(places.len(), a.cols())?;
            places
                .iter()
                .enumerate()
                .for_each(|(i, &place)| parcel.view_mut().row_mut(i).copy_from_slice(a.view().row(place)));
            if member == rows.me {
                kept = Some(parcel)
            } else {
                network.send_slice(Route::To(rows.group.rank(member)), parcel.as_slice())
            }
        }
        for (member, places) in incoming.iter().enumerate() {
            let mut parcel =
                kept.take_if(|_| member == rows.me).map_or_else(|| by_rows(places.len(), a.cols()), Ok)?;
            if member != rows.me {
                network.receive_slice(rows.group.rank(member), Channel::Direct, parcel.as_mut_slice())?;
            }
            places
                .iter()
                .enumerate()
                .for_each(|(i, &place)| a.row_mut(place).copy_from_slice(parcel.view().row(i)));
        }
        Ok(())
    }
}
