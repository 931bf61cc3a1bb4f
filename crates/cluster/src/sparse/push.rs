//! The scheme `push`: owners write x into the consumer's memory, once for each of its entries and in their order.
//!
//! A window holds two counters for each rank, and then two sets of slots, which products use in turn. A sender puts,
//! flushes, and only then counts its arrival. The consumer counts a credit back once it has read the slots, and the
//! sender writes to them again only after that.

use super::aborted;
use super::halo::Halo;
use super::overlap::Arrivals;
use crate::network::WindowId;
use crate::{Network, parcel};
use backsolve_core::{Buffer, Scalar, vector};
use backsolve_dense::{Engine, Isa};
use backsolve_iterate::Abort;
use backsolve_sparse::Csr;
use std::sync::Arc;

/// The bytes of a counter.
pub(super) const COUNTER: usize = size_of::<u64>();
const SETS: u64 = 2;
/// From this length on a row's sum is worth SIMD.
const LONG_RUN: usize = 16;

/// The entries whose columns one rank owns.
struct Source<T> {
    rank: usize,
    /// Where their slots start in each set, in bytes.
    starts: [usize; 2],
    values: Vec<T>,
    /// Each row that has some, and how many.
    runs: Vec<[u32; 2]>,
}

struct Target {
    rank: usize,
    starts: [usize; 2],
    picks: Vec<u32>,
}

pub(super) struct Pushed<T> {
    network: Arc<Network>,
    window: WindowId,
    isa: Isa,
    sources: Vec<Source<T>>,
    targets: Vec<Target>,
    /// The products that have been started.
    round: u64,
}

fn arrivals_from(rank: usize) -> usize {
    2 * COUNTER * rank
}

fn credits_from(rank: usize) -> usize {
    arrivals_from(rank) + COUNTER
}

impl<T: Scalar> Pushed<T> {
    /// `None`, on all ranks, if no window can be made.
    pub fn new(engine: Engine<'_>, halo: &Halo, foreign: &Csr<'_, T>) -> Result<Option<Self>, Abort> {
        let (network, ghosts, source_of) = (&halo.network, &halo.ghosts, halo.ghosts.sources());
        let blank =
            |&(rank, _): &(usize, _)| Source { rank, starts: [0; 2], values: Vec::new(), runs: Vec::new() };
        let mut sources: Vec<Source<T>> = ghosts.owners.iter().map(blank).collect();
        let mut wishes: Vec<_> = sources.iter().map(|source| (source.rank, Vec::new())).collect();
        foreign.for_each(|i, j, value| {
            let (source, (owner, picks)) =
                (&mut sources[source_of[j] as usize], &mut wishes[source_of[j] as usize]);
            match source.runs.last_mut() {
                Some([row, len]) if *row as usize == i => *len += 1,
                _ => source.runs.push([i as u32, 1]),
            }
            source.values.push(value);
            picks.push(ghosts.columns[j] - halo.split.rows(*owner).start as u32);
        });
        sources.retain(|source| !source.values.is_empty());

        let (mut start, set_bytes) = (arrivals_from(network.size()), size_of_val(foreign.values()));
        for source in &mut sources {
            source.starts = [start, start + set_bytes];
            start += size_of_val(&source.values[..]);
        }
        let starts =
            network.deliver(sources.iter().map(|source| (source.rank, vec![source.starts])).collect());
        let targets = starts.map_err(aborted)?.into_iter().zip(network.deliver(wishes).map_err(aborted)?);
        let targets =
            targets.map(|((rank, starts), (_, picks))| Target { rank, starts: starts[0], picks }).collect();
        let window = network.open_window(start + set_bytes).map_err(aborted)?;
        Ok(window.map(|window| Pushed {
            network: network.clone(),
            window,
            isa: engine.isa,
            sources,
            targets,
            round: 0,
        }))
    }

    fn set(&self) -> usize {
        (self.round % SETS) as usize
    }
}

impl<T: Scalar> Arrivals<T> for Pushed<T> {
    fn send(&mut self, x: &[T]) -> Result<(), Abort> {
        self.round += 1;
        for Target { rank, starts, picks } in &self.targets {
            let mut bytes = Buffer::new(picks.len() * size_of::<T>())?;
            parcel::pick(&mut bytes, x, picks);
            self.network
                .await_count(self.window, credits_from(*rank), self.round.saturating_sub(SETS))
                .map_err(aborted)?;
            self.network.put(self.window, *rank, starts[self.set()], bytes);
        }
        Ok(())
    }

    fn multiply(&mut self, y: &mut [T]) -> Result<(), Abort> {
        let (network, me) = (&self.network, self.network.rank());
        // This also completes the last round's credits, which are not needed before the next round.
        network.flush(self.window);
        self.targets.iter().for_each(|target| network.add_one(self.window, target.rank, arrivals_from(me)));
        network.flush(self.window);
        y.fill(T::ZERO);
        for source in &self.sources {
            network.await_count(self.window, arrivals_from(source.rank), self.round).map_err(aborted)?;
            let start = source.starts[self.set()];
            network.read(self.window, start..start + size_of_val(&source.values[..]), |slots| {
                self.isa.vectorize(
                    #[inline(always)]
                    || source.add_to(y, bytemuck::cast_slice(slots)),
                );
            });
            network.add_one(self.window, source.rank, credits_from(me));
        }
        Ok(())
    }
}

impl<T: Scalar> Source<T> {
    /// Two arrays in step, and no column index.
    #[inline(always)]
    fn add_to(&self, y: &mut [T], slots: &[T]) {
        let mut start = 0;
        for &[row, len] in &self.runs {
            let run = start..start + len as usize;
            let (values, slots) = (&self.values[run.clone()], &slots[run.clone()]);
            y[row as usize] += match run.len() >= LONG_RUN && !T::COMPLEX {
                true => vector::wide_dot(values, slots).cast(),
                false => values.iter().zip(slots).map(|(&value, &slot)| value * slot).sum(),
            };
            start = run.end;
        }
    }
}
