//! What carries messages between ranks.

#[cfg(feature = "mpi")]
#[allow(unsafe_code)]
mod mpi;
mod threads;

#[cfg(feature = "mpi")]
pub use self::mpi::Mpi;
pub use backsolve_core::Buffer;
pub use threads::Threads;

use std::sync::Arc;

/// Messages of bytes, which arrive in order from each sender. No call but `broadcast` may wait for another rank, and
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
}
