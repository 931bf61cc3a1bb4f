//! What carries messages between ranks.

#[cfg(feature = "mpi")]
#[allow(unsafe_code)]
mod mpi;
mod threads;

#[cfg(feature = "mpi")]
pub use self::mpi::Mpi;
pub use backsolve_core::Buffer;
pub use threads::Threads;

use std::ops::Range;
use std::sync::Arc;

/// Messages of bytes, which arrive in order from each sender. Only `broadcast` and `window` may wait for another rank, and
/// all are made on the thread that calls the solver. A transport that fails should end the job.
pub trait Transport: Send {
    /// This rank, from 0.
    fn rank(&self) -> usize;
    /// The number of ranks.
    fn size(&self) -> usize;
    /// Starts to send `message`, which has less than 2 GiB, and keeps it for as long as that takes.
    fn send(&mut self, to: usize, message: Arc<Buffer<u8>>);
    /// Moves the sends along, and returns a message from any rank if one is there.
    fn receive(&mut self) -> Option<Buffer<u8>>;
    /// Whether every send has finished.
    fn is_idle(&mut self) -> bool;

    /// The library's own broadcast among `members`, from the one at `root`. Returns false if there is none.
    fn broadcast(&mut self, _members: &[usize], _root: usize, _bytes: &mut [u8]) -> bool {
        false
    }

    /// A window with so many `bytes` of zeros here. All ranks call it together, and all get one or none does.
    fn window(&mut self, _bytes: usize) -> Option<Box<dyn Window>> {
        None
    }
}

/// Memory on each rank that the others can write to. Offsets are in bytes, and counters are of type `u64`.
pub trait Window: Send {
    /// Starts to write `bytes` at `offset` on the rank `to`, in no order with any other operation.
    fn put(&mut self, to: usize, offset: usize, bytes: Buffer<u8>);
    /// Starts to add one, atomically, to a counter of the rank `to`.
    fn add_one(&mut self, to: usize, offset: usize);
    /// Waits until all that this rank has started has landed.
    fn flush(&mut self);
    /// Reads one of this rank's counters, atomically.
    fn counter(&mut self, offset: usize) -> u64;
    /// Shows some of this rank's bytes, of a memory that is aligned to 8. No rank may be writing to them.
    fn read(&mut self, range: Range<usize>, read: &mut dyn FnMut(&[u8]));
    /// Ends the window. All ranks call it together.
    fn free(self: Box<Self>);
}
