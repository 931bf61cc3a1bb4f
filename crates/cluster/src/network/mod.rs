//! A post office on each rank.
//!
//! Whatever arrives is taken in at once, and passed on at once if it is going round a ring. So no send ever waits
//! for a matching receive, and a ring keeps moving while its ranks compute. A rank that leaves a call says so to all,
//! which is also how its failure reaches those that wait for it.

mod accounts;
mod office;
mod windows;

pub use accounts::{RankReport, Traffic};
pub(crate) use windows::WindowId;

use crate::hosts::PIECE_BYTES;
use crate::route::{Channel, Group, Route};
use crate::transport::Transport;
use backsolve_dense::Halt;
use office::Office;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Instant;

/// How a call came out, which is the same on every rank.
pub enum Outcome {
    /// What each rank did.
    Done(Vec<RankReport>),
    /// The first rank that failed by itself, and its account of why.
    Failed(usize, Vec<u8>),
}

/// One rank's connection to the others.
pub struct Network {
    rank: usize,
    size: usize,
    /// The most bytes in one message, but for a long row.
    pub(crate) piece_bytes: usize,
    office: Mutex<Office>,
}

impl Network {
    /// Takes over `transport`.
    pub fn new(transport: Box<dyn Transport>) -> Self {
        let (rank, size) = (transport.rank(), transport.size());
        Network { rank, size, piece_bytes: *PIECE_BYTES.end(), office: Mutex::new(Office::new(transport)) }
    }

    /// The same with messages of another size, which must be the same on all ranks.
    pub fn with_pieces_of(self, piece_bytes: usize) -> Self {
        Network { piece_bytes, ..self }
    }

    /// This rank, from 0.
    pub fn rank(&self) -> usize {
        self.rank
    }

    /// The number of ranks.
    pub fn size(&self) -> usize {
        self.size
    }

    pub(crate) fn everyone(&self) -> Group {
        Group { first: 0, stride: 1, len: self.size }
    }

    /// Runs `work` as one call of all ranks. Once it has failed on any, all waits end and results mean nothing.
    /// `account` describes a failure for the others.
    pub fn call<R, E>(
        &self,
        work: impl FnOnce() -> Result<R, E>,
        account: impl FnOnce(&E) -> Vec<u8>,
    ) -> (Result<R, E>, Outcome) {
        self.office().start_clock();
        let result = work();
        let outcome = self.office().leave(result.as_ref().err().map(|error| || account(error)));
        (result, outcome)
    }

    /// Waits for all ranks, and leaves what came before out of the call's report.
    pub fn restart_clock(&self) -> Result<(), Halt> {
        self.gather_all(0u8)?;
        self.office().start_clock();
        Ok(())
    }

    /// The slices that this rank has sent, and what it has written to windows, since the clock started.
    pub fn traffic(&self) -> Traffic {
        self.office().traffic
    }

    pub(crate) fn count_slice(&self, route: Route, bytes: usize) {
        self.office().traffic.add(if let Route::Each(group) = route { group.len - 1 } else { 1 }, bytes);
    }

    /// Sends `len` bytes, which `fill` writes.
    pub(crate) fn send(&self, route: Route, len: usize, fill: impl FnOnce(&mut [u8])) {
        self.timed(|office| match route {
            Route::To(rank) => office.post(rank, office.seal(Channel::Direct, rank, len, fill)),
            Route::Each(group) => {
                let letter = office.seal(Channel::Direct, self.rank, len, fill);
                group.others(self.rank).for_each(|member| office.post(group.rank(member), letter.clone()));
            }
            Route::Ring(_, 0) => {}
            Route::Ring(ring, hops) => {
                let last = ring.rank((ring.member(self.rank) + hops) % ring.len);
                office.post(ring.after(self.rank), office.seal(Channel::Ring(ring), last, len, fill));
            }
        });
    }

    /// Waits for the next message from `origin`, and reads it.
    pub(crate) fn receive<R>(
        &self,
        origin: usize,
        channel: Channel,
        read: impl FnOnce(&[u8]) -> R,
    ) -> Result<R, Halt> {
        self.timed(|office| {
            Ok(read(office.wait_unless_broken(|office| office.collect(origin, channel))?.contents()))
        })
    }

    /// Keeps messages moving. MPI does that only while it is called, so long work must call this between its pieces.
    pub(crate) fn poll(&self) -> Result<(), Halt> {
        self.timed(Office::poll)
    }

    /// Succeeds on all of `group` or on none, so that they can enter a call that no farewell would end.
    pub(crate) fn line_up(&self, group: Group) -> Result<(), Halt> {
        self.poll()?;
        self.timed(|office| {
            let token = office.seal(Channel::Ready, self.rank, 0, |_| ());
            let mut others = group.ranks().filter(|&rank| rank != self.rank);
            others.clone().for_each(|rank| office.post(rank, token.clone()));
            others.try_for_each(|origin| {
                office.wait(|office| match office.collect(origin, Channel::Ready) {
                    Some(_) => Some(Ok(())),
                    None => office.has_farewell_from(origin).then_some(Err(Halt::Interrupted)),
                })
            })
        })
    }

    /// See [`Transport::broadcast`].
    pub(crate) fn broadcast_by_library(&self, group: Group, root: usize, bytes: &mut [u8]) -> bool {
        self.timed(|office| {
            let is_done = office.transport.broadcast(&group.ranks().collect::<Vec<_>>(), root, bytes);
            // Which ranks really send is the library's secret, so the root answers for all.
            if is_done && group.rank(root) == self.rank {
                office.bytes_sent += (bytes.len() * (group.len - 1)) as u64;
            }
            is_done
        })
    }

    fn office(&self) -> MutexGuard<'_, Office> {
        self.office.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn timed<R>(&self, work: impl FnOnce(&mut Office) -> R) -> R {
        let (mut office, start) = (self.office(), Instant::now());
        let result = work(&mut office);
        office.busy += start.elapsed();
        result
    }
}
