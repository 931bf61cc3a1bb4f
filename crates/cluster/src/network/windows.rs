//! Windows, whose waits end on a failure like any other. Each lasts until the end of the call that opened it.

use super::{Network, Office};
use backsolve_core::Buffer;
use backsolve_dense::Halt;
use std::ops::Range;

/// One of the current call's windows.
#[derive(Clone, Copy)]
pub(crate) struct WindowId(usize);

impl Network {
    /// Opens a window with so many `bytes` here, on all ranks or on none.
    pub(crate) fn open_window(&self, bytes: usize) -> Result<Option<WindowId>, Halt> {
        self.line_up(self.everyone())?;
        Ok(self.timed(|office| {
            office.windows.push(office.transport.window(bytes)?);
            Some(WindowId(office.windows.len() - 1))
        }))
    }

    pub(crate) fn put(&self, WindowId(id): WindowId, to: usize, offset: usize, bytes: Buffer<u8>) {
        self.timed(|office| {
            office.count_remote(bytes.len());
            office.windows[id].put(to, offset, bytes);
        });
    }

    pub(crate) fn add_one(&self, WindowId(id): WindowId, to: usize, offset: usize) {
        self.timed(|office| {
            office.count_remote(size_of::<u64>());
            office.windows[id].add_one(to, offset);
        });
    }

    /// A rank that has failed still calls its transport while it waits for farewells, so this always ends.
    pub(crate) fn flush(&self, WindowId(id): WindowId) {
        self.timed(|office| office.windows[id].flush());
    }

    /// Waits until this rank's counter at `offset` has reached `count`.
    pub(crate) fn await_count(&self, WindowId(id): WindowId, offset: usize, count: u64) -> Result<(), Halt> {
        self.timed(|office| {
            office.wait_unless_broken(|office| (office.windows[id].counter(offset) >= count).then_some(()))
        })
    }

    pub(crate) fn read(&self, WindowId(id): WindowId, range: Range<usize>, mut read: impl FnMut(&[u8])) {
        self.office().windows[id].read(range, &mut read);
    }
}

impl Office {
    fn count_remote(&mut self, bytes: usize) {
        self.bytes_sent += bytes as u64;
        self.traffic.add(1, bytes);
    }
}
