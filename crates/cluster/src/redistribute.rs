//! From one layout to another.

use crate::route::{Channel, Route};
use crate::{Deal, Frame, Spread};
use backsolve_core::MatMut;
use backsolve_dense::{Element, Engine, Halt, Scales};

/// The entries that each rank sends in one round, which bounds the memory in transit.
const ROUND_ENTRIES: usize = 1 << 19;

/// Some indices, grouped by the member that holds them in `deal`, as their places in the list.
fn by_holder(indices: &[usize], deal: &Deal, members: usize) -> Vec<Vec<usize>> {
    let mut places = vec![Vec::new(); members];
    indices.iter().enumerate().for_each(|(place, &index)| places[deal.owner_of_index(index)].push(place));
    places
}

impl<T: Element> Spread<'_, T> {
    /// `copy` ← this rank's part, in the layout of `target`, of the scaled matrix.
    pub fn copy_to<U: Element>(
        self,
        engine: Engine<'_>,
        scales: Scales<'_, T::Real>,
        target: &Frame,
        mut copy: MatMut<'_, U>,
    ) -> Result<(), Halt> {
        let (source, network) = (&**self.frame, &target.network);
        if source.layout() == target.layout() {
            self.survey_own(engine, scales, Some(copy));
            return Ok(());
        }
        let (from, to, n) = (source.layout().grid(), target.layout().grid(), self.order());
        let rows_of: Vec<Vec<_>> =
            (0..from.rows).map(|member| source.rows.deal.indices_of(member).collect()).collect();
        let (cols_out, cols_in) = (
            by_holder(&source.cols.own, &target.cols.deal, to.cols),
            by_holder(&target.cols.own, &source.cols.deal, from.cols),
        );
        let height = engine.block((ROUND_ENTRIES * from.cols).div_ceil(n.max(1)));
        // Every rank sends in every round, so that all links are busy at once.
        for top in (0..rows_of.iter().map(Vec::len).max().unwrap_or(0)).step_by(height) {
            let batch = |member: usize| {
                rows_of[member].get(top..).map_or(&[][..], |rest: &[usize]| &rest[..height.min(rest.len())])
            };
            let (rows_out, mut kept) =
                (by_holder(batch(source.rows.me), &target.rows.deal, to.rows), Vec::new());
            for rank in (0..network.size()).map(|step| (network.rank() + step) % network.size()) {
                let mut entries =
                    Vec::with_capacity(rows_out[rank / to.cols].len() * cols_out[rank % to.cols].len());
                for i in rows_out[rank / to.cols].iter().map(|place| top + place) {
                    let scaled = |&j: &usize| {
                        self.local
                            .at(i, j)
                            .times(scales.rows[source.rows.own[i]])
                            .times(scales.cols[source.cols.own[j]])
                    };
                    entries.extend(cols_out[rank % to.cols].iter().map(|j| scaled(j).cast::<U>()));
                }
                if rank == network.rank() {
                    kept = entries
                } else {
                    network.send_slice(Route::To(rank), &entries)
                }
            }
            for rank in 0..network.size() {
                let (rows, cols): (Vec<_>, _) = (
                    batch(rank / from.cols).iter().filter_map(|&i| target.rows.place(i)).collect(),
                    &cols_in[rank % from.cols],
                );
                let mut entries = if rank == network.rank() {
                    std::mem::take(&mut kept)
                } else {
                    vec![U::ZERO; rows.len() * cols.len()]
                };
                if rank != network.rank() {
                    network.receive_slice(rank, Channel::Direct, &mut entries)?;
                }
                for (&i, entries) in rows.iter().zip(entries.chunks(cols.len().max(1))) {
                    cols.iter().zip(entries).for_each(|(&j, &entry)| copy[(i, j)] = entry);
                }
            }
            engine.report(0.0)?;
        }
        Ok(())
    }
}
