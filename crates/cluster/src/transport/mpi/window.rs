//! MPI's one-sided windows, which the `mpi` crate does not wrap.

use super::MOST_BYTES;
use crate::transport::Window;
use backsolve_core::Buffer;
use mpi::collective::SystemOperation;
use mpi::ffi;
use mpi::raw::AsRaw;
use mpi::topology::SimpleCommunicator;
use mpi::traits::{Communicator, CommunicatorCollectives};
use std::ffi::c_int;
use std::mem::MaybeUninit;
use std::ops::Range;

/// MPI may read an operand until the next flush.
static ONE: u64 = 1;

/// A window in one passive epoch, from its making to its end. MPI itself checks the offsets of other ranks.
pub(super) struct MpiWindow {
    handle: ffi::MPI_Win,
    rank: c_int,
    memory: *mut u8,
    len: usize,
    unflushed: Vec<Buffer<u8>>,
}

// SAFETY: as for `Mpi`.
unsafe impl Send for MpiWindow {}

impl MpiWindow {
    pub fn new(communicator: &SimpleCommunicator, len: usize) -> Option<Self> {
        let (mut memory, mut handle) = (std::ptr::null_mut::<u8>(), MaybeUninit::uninit());
        // SAFETY: the outputs are read only after success. The communicator is private, so its handler is ours to set.
        let failure = unsafe {
            ffi::MPI_Comm_set_errhandler(communicator.as_raw(), ffi::RSMPI_ERRORS_RETURN);
            let failure = ffi::MPI_Win_allocate(
                // Windows of one host may lie end to end, and each must be aligned.
                len.next_multiple_of(64) as ffi::MPI_Aint,
                1,
                ffi::RSMPI_INFO_NULL,
                communicator.as_raw(),
                (&raw mut memory).cast(),
                handle.as_mut_ptr(),
            );
            ffi::MPI_Comm_set_errhandler(communicator.as_raw(), ffi::RSMPI_ERRORS_ARE_FATAL);
            failure
        };
        let mut failures = 0;
        communicator.all_reduce_into(&i32::from(failure != 0), &mut failures, SystemOperation::sum());
        if failures > 0 {
            // Only all ranks together could free one that some did get.
            return None;
        }
        // SAFETY: the window has `len` bytes, which no other rank touches before the barrier.
        let handle = unsafe {
            let handle = handle.assume_init();
            ffi::MPI_Win_lock_all(ffi::MPI_MODE_NOCHECK as c_int, handle);
            memory.write_bytes(0, len);
            ffi::MPI_Win_sync(handle);
            handle
        };
        communicator.barrier();
        Some(MpiWindow { handle, rank: communicator.rank(), memory, len, unflushed: Vec::new() })
    }
}

impl Window for MpiWindow {
    fn put(&mut self, to: usize, offset: usize, bytes: Buffer<u8>) {
        for (index, piece) in bytes.chunks(MOST_BYTES).enumerate() {
            let (len, place) = (piece.len() as c_int, (offset + index * MOST_BYTES) as ffi::MPI_Aint);
            // SAFETY: the bytes stay where they are, unchanged, until the next flush.
            unsafe {
                let kind = ffi::RSMPI_UINT8_T;
                ffi::MPI_Put(piece.as_ptr().cast(), len, kind, to as c_int, place, len, kind, self.handle);
            }
        }
        self.unflushed.push(bytes);
    }

    fn add_one(&mut self, to: usize, offset: usize) {
        // SAFETY: the operand is static.
        unsafe {
            let (kind, place) = (ffi::RSMPI_UINT64_T, offset as ffi::MPI_Aint);
            ffi::MPI_Accumulate(
                (&raw const ONE).cast(),
                1,
                kind,
                to as c_int,
                place,
                1,
                kind,
                ffi::RSMPI_SUM,
                self.handle,
            );
        }
    }

    fn flush(&mut self) {
        // SAFETY: the window is live.
        unsafe { ffi::MPI_Win_flush_all(self.handle) };
        self.unflushed.clear();
    }

    fn counter(&mut self, offset: usize) -> u64 {
        // Adding zero reads atomically, and MPI_NO_OP is a macro that the bindings lack.
        let (zero, mut count) = (0u64, 0u64);
        // SAFETY: both numbers live until the flush.
        unsafe {
            ffi::MPI_Fetch_and_op(
                (&raw const zero).cast(),
                (&raw mut count).cast(),
                ffi::RSMPI_UINT64_T,
                self.rank,
                offset as ffi::MPI_Aint,
                ffi::RSMPI_SUM,
                self.handle,
            );
            ffi::MPI_Win_flush(self.rank, self.handle);
        }
        count
    }

    fn read(&mut self, range: Range<usize>, read: &mut dyn FnMut(&[u8])) {
        assert!(range.start <= range.end && range.end <= self.len);
        // SAFETY: the range lies in the window, and by the trait's contract no rank is writing to it.
        read(unsafe {
            ffi::MPI_Win_sync(self.handle);
            std::slice::from_raw_parts(self.memory.add(range.start), range.len())
        });
    }

    fn free(mut self: Box<Self>) {
        // SAFETY: the window is live, and not used again.
        unsafe {
            ffi::MPI_Win_unlock_all(self.handle);
            ffi::MPI_Win_free(&mut self.handle);
        }
    }
}
