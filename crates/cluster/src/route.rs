//! Groups of ranks, and the ways that a message can take among them.

/// The ranks `first`, `first + stride`, …
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C)]
pub(crate) struct Group {
    pub first: usize,
    pub stride: usize,
    pub len: usize,
}

impl Group {
    pub fn rank(self, member: usize) -> usize {
        self.first + member * self.stride
    }

    pub fn member(self, rank: usize) -> usize {
        (rank - self.first) / self.stride
    }

    pub fn ranks(self) -> impl Iterator<Item = usize> + Clone {
        (0..self.len).map(move |member| self.rank(member))
    }

    pub fn after(self, rank: usize) -> usize {
        self.rank((self.member(rank) + 1) % self.len)
    }
}

/// The way that a message takes. Those from one rank on one kind of way are read in the order in which they were sent.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Route {
    To(usize),
    /// To each other member, as a copy of its own.
    Each(Group),
    /// Round a ring, to so many members after the sender.
    Ring(Group, usize),
}

/// Where a message waits, beside its call and its origin.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Channel {
    Direct,
    Ring(Group),
    Ready,
    Farewell,
}

impl Channel {
    pub fn code(self) -> usize {
        match self {
            Channel::Farewell => 0,
            Channel::Ready => usize::MAX,
            Channel::Direct => 1,
            Channel::Ring(group) => 1 + group.stride,
        }
    }
}
