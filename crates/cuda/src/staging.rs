//! Transfers through two pinned buffers: the CPU works on one while the other is on the bus.

use crate::call::call;
use crate::{Array, Fault};
use bytemuck::Pod;
use cudarc::driver::sys::{CUevent, CUevent_flags, CUstream};
use std::ffi::c_void;
use std::ops::Range;
use std::ptr::null_mut;

/// This holds a column of any dense matrix that a GPU has room for.
const PIECE_BYTES: usize = 8 << 20;

/// Its methods need the stream's context to be current.
pub(crate) struct Staging {
    stream: CUstream,
    stages: [Stage; 2],
}

struct Stage {
    bytes: *mut c_void,
    /// The end of the last copy to or from them.
    copied: CUevent,
}

impl Stage {
    /// Its first `len` entries, once the bus is done with them.
    fn entries<T: Pod>(&mut self, len: usize) -> Result<&mut [T], Fault> {
        // SAFETY: the buffer is ours and initialised, and no copy touches it after the event.
        let bytes = unsafe {
            call!(driver::cuEventSynchronize(self.copied))?;
            std::slice::from_raw_parts_mut(self.bytes.cast::<u8>(), PIECE_BYTES)
        };
        Ok(&mut bytemuck::cast_slice_mut(bytes)[..len])
    }
}

impl Staging {
    /// # Safety
    /// The context of `stream` is current.
    pub unsafe fn new(stream: CUstream) -> Result<Staging, Fault> {
        let stage = || {
            let (mut bytes, mut copied) = (null_mut(), null_mut());
            // SAFETY: the calls fill in locals, and the buffer has that size.
            unsafe {
                call!(driver::cuEventCreate(&mut copied, CUevent_flags::CU_EVENT_DISABLE_TIMING as u32))?;
                call!(driver::cuMemAllocHost_v2(&mut bytes, PIECE_BYTES))?;
                bytes.cast::<u8>().write_bytes(0, PIECE_BYTES);
            }
            Ok(Stage { bytes, copied })
        };
        Ok(Staging { stream, stages: [stage()?, stage()?] })
    }

    /// Sets all of `to`, in pieces of whole lines of `line` entries. `fill` gets each, with the index of its first line.
    pub fn send<T: Pod>(
        &mut self,
        to: &mut Array<T>,
        line: usize,
        mut fill: impl FnMut(usize, &mut [T]),
    ) -> Result<(), Fault> {
        for (index, piece) in pieces(to, line).into_iter().enumerate() {
            let stage = &mut self.stages[index % 2];
            fill(piece.start / line, stage.entries(piece.len())?);
            let (address, bytes) = (to.address(piece.start), piece.len() * size_of::<T>());
            // SAFETY: both sides hold the piece, and the event guards the stage.
            unsafe {
                call!(driver::cuMemcpyHtoDAsync_v2(address, stage.bytes, bytes, self.stream))?;
                call!(driver::cuEventRecord(stage.copied, self.stream))?;
            }
        }
        Ok(())
    }

    /// Reads all of `from`, once the work on it is done, in the same way.
    pub fn fetch<T: Pod>(
        &mut self,
        from: &Array<T>,
        line: usize,
        mut take: impl FnMut(usize, &[T]),
    ) -> Result<(), Fault> {
        let pieces = pieces(from, line);
        for index in 0..=pieces.len() {
            if let Some(piece) = pieces.get(index) {
                let stage = &self.stages[index % 2];
                let (address, bytes) = (from.address(piece.start), piece.len() * size_of::<T>());
                // SAFETY: as above. Any earlier copy from the stage is ahead of this one in the stream.
                unsafe {
                    call!(driver::cuMemcpyDtoHAsync_v2(stage.bytes, address, bytes, self.stream))?;
                    call!(driver::cuEventRecord(stage.copied, self.stream))?;
                }
            }
            if let Some(last) = index.checked_sub(1) {
                take(pieces[last].start / line, self.stages[last % 2].entries(pieces[last].len())?);
            }
        }
        Ok(())
    }

    /// to ← from
    pub fn write<T: Pod>(&mut self, to: &mut Array<T>, from: &[T]) -> Result<(), Fault> {
        self.send(to, 1, |first, piece| piece.copy_from_slice(&from[first..][..piece.len()]))
    }

    /// to ← from
    pub fn read<T: Pod>(&mut self, to: &mut [T], from: &Array<T>) -> Result<(), Fault> {
        self.fetch(from, 1, |first, piece| to[first..][..piece.len()].copy_from_slice(piece))
    }

    pub fn entries_of<T: Pod>(&mut self, from: &Array<T>) -> Result<Vec<T>, Fault> {
        let mut entries = vec![T::zeroed(); from.len()];
        self.read(&mut entries, from).map(|()| entries)
    }
}

fn pieces<T: Pod>(array: &Array<T>, line: usize) -> Vec<Range<usize>> {
    backsolve_iterate::runs(0..array.len(), PIECE_BYTES / size_of::<T>() / line * line).collect()
}
