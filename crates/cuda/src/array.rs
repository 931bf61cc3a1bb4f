//! Memory on the GPU.

use crate::Fault;
use crate::call::call;
use crate::device::Device;
use bytemuck::Pod;
use cudarc::driver::sys::CUdeviceptr;
use std::marker::PhantomData;

/// Freed memory goes back to other programs only at the next wait on the stream. For this many bytes we wait at once.
const WORTH_A_WAIT: usize = 16 << 20;

/// Entries in the GPU's memory. They are allocated, used and freed in the order of the device's stream.
pub struct Array<T> {
    device: &'static Device,
    address: CUdeviceptr,
    len: usize,
    entries: PhantomData<T>,
}

impl<T: Pod> Array<T> {
    /// Entries of arbitrary values.
    pub(crate) fn new(device: &'static Device, len: usize) -> Result<Self, Fault> {
        let (_current, bytes) = (device.enter()?, len.saturating_mul(size_of::<T>()).max(1));
        let (mut address, mut free, mut total) = (0, 0, 0);
        // SAFETY: the context is current, and the calls fill in locals.
        unsafe {
            call!(driver::cuMemAllocAsync(&mut address, bytes, device.stream)).map_err(|fault| {
                match call!(driver::cuMemGetInfo_v2(&mut free, &mut total)) {
                    Ok(()) if free < bytes => Fault::OutOfMemory { bytes, free },
                    _ => fault,
                }
            })?;
        }
        Ok(Array { device, address, len, entries: PhantomData })
    }

    pub(crate) fn len(&self) -> usize {
        self.len
    }

    /// Where the entry with this index lies, for the driver.
    pub(crate) fn address(&self, index: usize) -> CUdeviceptr {
        self.address + (index * size_of::<T>()) as CUdeviceptr
    }

    /// Where it starts, for the libraries, each of which has its own name for `T`.
    pub(crate) fn pointer<X>(&self) -> *mut X {
        std::ptr::without_provenance_mut(self.address as usize)
    }

    pub(crate) fn clear(&mut self) -> Result<(), Fault> {
        let (_current, bytes) = (self.device.enter()?, self.len * size_of::<T>());
        // SAFETY: these bytes are the array's.
        unsafe { call!(driver::cuMemsetD8Async(self.address, 0, bytes, self.device.stream)) }
    }
}

impl<T> Drop for Array<T> {
    fn drop(&mut self) {
        let Ok(_current) = self.device.enter() else { return };
        // SAFETY: all work on the array is ahead of this in the stream.
        unsafe {
            let _ = call!(driver::cuMemFreeAsync(self.address, self.device.stream));
            if self.len * size_of::<T>() >= WORTH_A_WAIT {
                let _ = call!(driver::cuStreamSynchronize(self.device.stream));
            }
        }
    }
}
