//! A growing array whose memory can be refused.

use backsolve_core::{Buffer, OutOfMemory};
use bytemuck::Pod;

pub(super) struct Pile<T> {
    room: Buffer<T>,
    len: usize,
}

impl<T: Pod> Pile<T> {
    pub fn with_capacity(capacity: usize) -> Result<Self, OutOfMemory> {
        Ok(Pile { room: Buffer::new(capacity)?, len: 0 })
    }

    pub fn len(&self) -> usize {
        self.len
    }

    pub fn as_slice(&self) -> &[T] {
        &self.room[..self.len]
    }

    pub fn truncate(&mut self, len: usize) {
        self.len = self.len.min(len);
    }

    /// Adds `more` items with arbitrary values, and returns them.
    #[inline]
    pub fn grow(&mut self, more: usize) -> Result<&mut [T], OutOfMemory> {
        let (start, end) = (self.len, self.len + more);
        if end > self.room.len() {
            let mut room = Buffer::new(end + end / 2)?;
            room[..start].copy_from_slice(self.as_slice());
            self.room = room;
        }
        self.len = end;
        Ok(&mut self.room[start..end])
    }
}
