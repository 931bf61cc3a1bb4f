//! Groups of ranks, and the ways that a message can take among them.

use crate::Grid;

/// The ranks `first`, `first + stride`, …
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C)]
pub(crate) struct Group {
    pub first: usize,
    pub stride: usize,
    pub len: usize,
}

impl Group {
    /// The ranks in the row of `grid` that `rank` is in, and those in its column.
    pub fn lines_of(grid: Grid, rank: usize) -> [Group; 2] {
        let col = rank % grid.cols;
        [
            Group { first: rank - col, stride: 1, len: grid.cols },
            Group { first: col, stride: grid.cols, len: grid.rows },
        ]
    }

    pub fn rank(self, member: usize) -> usize {
        self.first + member * self.stride
    }

    pub fn member(self, rank: usize) -> usize {
        (rank - self.first) / self.stride
    }

    pub fn ranks(self) -> impl Iterator<Item = usize> + Clone {
        (0..self.len).map(move |member| self.rank(member))
    }

    /// All members but that of `rank`, from the next one on. If each sends in this order, no link gets all at once,
    /// and their messages arrive in the reverse of it.
    pub fn others(self, rank: usize) -> impl DoubleEndedIterator<Item = usize> + Clone {
        let me = self.member(rank);
        (1..self.len).map(move |step| (me + step) % self.len)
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
