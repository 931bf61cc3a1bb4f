//! Exchanges in which all members of a group take part. Each leaves the same bits on all of them.

use crate::Network;
use crate::route::{Channel, Group, Route};
use backsolve_dense::Halt;
use bytemuck::Pod;
use std::ops::Range;

/// Up to this many bytes on one link, a copy for each member is faster than a second step.
const SHORT_BYTES: usize = 8 << 10;
/// Up to this many members, a message to each is faster than several steps.
const FEW: usize = 8;

impl Network {
    /// `slice` ← that of the member `root`.
    pub(crate) fn broadcast<X: Pod>(&self, group: Group, root: usize, slice: &mut [X]) -> Result<(), Halt> {
        let (route, channel) = match size_of_val(slice) * (group.len - 1) <= SHORT_BYTES {
            true => (Route::Each(group), Channel::Direct),
            false => (Route::Ring(group, group.len - 1), Channel::Ring(group)),
        };
        if group.rank(root) != self.rank() {
            return self.receive_slice(group.rank(root), channel, slice);
        }
        self.send_slice(route, slice);
        Ok(())
    }

    /// Each member's slice, whose length is `len(member)`.
    pub(crate) fn gather<X: Pod>(
        &self,
        group: Group,
        own: &[X],
        len: impl Fn(usize) -> usize,
    ) -> Result<Vec<Vec<X>>, Halt> {
        if group.len > 1 {
            self.send_slice(Route::Each(group), own);
        }
        let of_member = |(member, rank)| {
            if rank == self.rank() {
                return Ok(own.to_vec());
            }
            let mut slice = vec![X::zeroed(); len(member)];
            self.receive_slice(rank, Channel::Direct, &mut slice).map(|()| slice)
        };
        group.ranks().enumerate().map(of_member).collect()
    }

    /// Fills `whole` with each member's slice, at `place(member)`.
    pub(crate) fn gather_into<X: Pod>(
        &self,
        group: Group,
        whole: &mut [X],
        own: &[X],
        place: impl Fn(usize) -> Range<usize>,
    ) -> Result<(), Halt> {
        let me = group.member(self.rank());
        if group.len > 1 {
            self.send_slice(Route::Each(group), own);
        }
        whole[place(me)].copy_from_slice(own);
        let mut others = group.others(self.rank()).rev();
        others.try_for_each(|member| {
            self.receive_slice(group.rank(member), Channel::Direct, &mut whole[place(member)])
        })
    }

    /// Sends each parcel to its rank. Returns those that came and are not empty, each with its sender, in their order.
    pub(crate) fn deliver<X: Pod>(
        &self,
        parcels: Vec<(usize, Vec<X>)>,
    ) -> Result<Vec<(usize, Vec<X>)>, Halt> {
        let (me, mut all) = (self.rank(), vec![Vec::new(); self.size()]);
        parcels.into_iter().for_each(|(rank, parcel)| all[rank] = parcel);
        for rank in self.everyone().others(me) {
            self.send_slice(Route::To(rank), &[all[rank].len()]);
            self.send_slice(Route::To(rank), &std::mem::take(&mut all[rank]));
        }
        for (rank, parcel) in all.iter_mut().enumerate().filter(|&(rank, _)| rank != me) {
            let mut len = [0];
            self.receive_slice(rank, Channel::Direct, &mut len)?;
            parcel.resize(len[0], X::zeroed());
            self.receive_slice(rank, Channel::Direct, parcel)?;
        }
        Ok(all.into_iter().enumerate().filter(|(_, parcel)| !parcel.is_empty()).collect())
    }

    /// Each entry ← that of all members, joined in their order.
    pub(crate) fn reduce<X: Pod>(
        &self,
        group: Group,
        slice: &mut [X],
        join: impl Fn(X, X) -> X,
    ) -> Result<(), Halt> {
        let fold = |parts: Vec<Vec<X>>| {
            let joined = parts
                .into_iter()
                .reduce(|all, one| all.into_iter().zip(one).map(|(all, one)| join(all, one)).collect());
            joined.expect("a group has a member")
        };
        if group.len == 1 {
            return Ok(());
        }
        if group.len > FEW && size_of_val(slice) <= SHORT_BYTES {
            return self.reduce_by_doubling(group, slice, join);
        }
        if group.len == 2 || size_of_val(slice) * (group.len - 1) <= SHORT_BYTES {
            slice.copy_from_slice(&fold(self.gather(group, slice, |_| slice.len())?));
            return Ok(());
        }
        // Each member joins one share, and sends it to all.
        let (me, len) = (group.member(self.rank()), slice.len());
        let share = |member: usize| len * member / group.len..len * (member + 1) / group.len;
        let mut parts = vec![slice[share(me)].to_vec(); group.len];
        let others = group.others(self.rank());
        others
            .clone()
            .for_each(|member| self.send_slice(Route::To(group.rank(member)), &slice[share(member)]));
        for member in others {
            self.receive_slice(group.rank(member), Channel::Direct, &mut parts[member])?;
        }
        slice.copy_from_slice(&self.gather(group, &fold(parts), |member| share(member).len())?.concat());
        Ok(())
    }

    /// In each step, runs of members that agree join the next run. The last run may be short, so its members serve
    /// several of the run before.
    fn reduce_by_doubling<X: Pod>(
        &self,
        group: Group,
        slice: &mut [X],
        join: impl Fn(X, X) -> X,
    ) -> Result<(), Halt> {
        let me = group.member(self.rank());
        for run in (0..).map(|step| 1 << step).take_while(|&run| run < group.len) {
            let members = |first: usize| first.min(group.len)..(first + run).min(group.len);
            let (own, other) = (members(me / run * run), members((me / run * run) ^ run));
            if other.is_empty() {
                continue;
            }
            let served = other.clone().skip(me - own.start).step_by(own.len());
            served.for_each(|member| self.send_slice(Route::To(group.rank(member)), slice));
            let source = group.rank(other.start + (me - own.start) % other.len());
            self.receive_with(source, Channel::Direct, slice, |ours, theirs| {
                for (ours, &theirs) in ours.iter_mut().zip(theirs) {
                    *ours = if own.start < other.start { join(*ours, theirs) } else { join(theirs, *ours) };
                }
            })?;
        }
        Ok(())
    }

    /// Each rank's `value`. Like every wait, it fails only once another rank has.
    pub fn gather_all<X: Pod>(&self, value: X) -> Result<Vec<X>, Halt> {
        Ok(self.gather(self.everyone(), &[value], |_| 1)?.concat())
    }

    /// Each entry ← that of all ranks, joined in their order. The slices must have one length.
    pub fn reduce_all<X: Pod>(&self, slice: &mut [X], join: impl Fn(X, X) -> X) -> Result<(), Halt> {
        self.reduce(self.everyone(), slice, join)
    }
}
