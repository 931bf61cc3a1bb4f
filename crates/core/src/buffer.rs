//! Aligned memory that can be refused, on huge pages, and reused: fresh pages are dear.

use bytemuck::Pod;
use memmap2::MmapMut;
use std::cell::RefCell;
use std::marker::PhantomData;
use std::ops::{Deref, DerefMut};
use std::sync::OnceLock;

const CACHE_LINE: usize = 64;
/// The bytes in one of the pages that large buffers ask for.
pub const HUGE_PAGE: usize = 2 << 20;
/// The most that one thread keeps between calls.
const KEPT_BYTES: usize = 96 << 20;
const KEPT_BLOCKS: usize = 32;
/// Requests from this size on are compared with the free memory, which takes some 100 µs to read.
const CHECKED_BYTES: usize = 128 << 20;
/// Room that a large request must leave, since the small allocations after it cannot be refused.
const HEADROOM: usize = 24 << 20;

/// The machine cannot give the memory that was asked for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("not enough memory: {:.3} GB more is needed", *.bytes as f64 / 1e9)]
pub struct OutOfMemory {
    /// The size of the request, or `usize::MAX` if it is larger still.
    pub bytes: usize,
}

/// Refuses a request that the system would grant, and then kill the process for using.
pub fn ensure_memory(bytes: usize) -> Result<(), OutOfMemory> {
    if bytes < CHECKED_BYTES || !sysinfo::IS_SUPPORTED_SYSTEM {
        return Ok(());
    }
    let mut system = sysinfo::System::new();
    system.refresh_memory();
    let in_container = system.cgroup_limits().map(|limits| limits.total_memory.saturating_sub(limits.rss));
    let free = system.available_memory().min(in_container.unwrap_or(u64::MAX)) + system.free_swap();
    if bytes as u64 <= free { Ok(()) } else { Err(OutOfMemory { bytes }) }
}

/// The bytes that the process may have: the least of the machine's memory, the container's, and the address space.
/// Unlike the free memory it is the same from run to run, so a choice of method may depend on it.
pub fn memory_limit() -> usize {
    static INSTALLED: OnceLock<u64> = OnceLock::new();
    let installed = *INSTALLED.get_or_init(|| {
        let mut system = sysinfo::System::new();
        system.refresh_memory();
        let limits = [Some(system.total_memory()), system.cgroup_limits().map(|limits| limits.total_memory)];
        limits.into_iter().flatten().filter(|&bytes| bytes > 0).min().unwrap_or(u64::MAX)
    });
    #[cfg(unix)]
    let installed = rustix::process::getrlimit(rustix::process::Resource::As)
        .current
        .map_or(installed, |bytes| bytes.min(installed));
    usize::try_from(installed).unwrap_or(usize::MAX)
}

/// Initialised bytes, of which `capacity` are usable from `offset` on.
struct Block {
    bytes: Bytes,
    offset: usize,
    capacity: usize,
}

enum Bytes {
    Heap(Vec<u8>),
    Mapped(MmapMut),
}

impl Block {
    const EMPTY: Block = Block { bytes: Bytes::Heap(Vec::new()), offset: 0, capacity: 0 };

    fn zeroed(capacity: usize, headroom: usize) -> Result<Self, OutOfMemory> {
        let refused = OutOfMemory { bytes: capacity };
        if capacity < HUGE_PAGE / 2 {
            let mut heap = Vec::<u8>::new();
            heap.try_reserve_exact(capacity + CACHE_LINE).map_err(|_| refused)?;
            heap.resize(capacity + CACHE_LINE, 0);
            let offset = heap.as_ptr().align_offset(CACHE_LINE);
            return Ok(Block { bytes: Bytes::Heap(heap), offset, capacity });
        }
        ensure_memory(capacity)?;
        let capacity = capacity.checked_next_multiple_of(HUGE_PAGE).ok_or(refused)?;
        let map = MmapMut::map_anon(capacity.saturating_add(HUGE_PAGE)).map_err(|_| refused)?;
        if headroom > 0 {
            MmapMut::map_anon(headroom).map_err(|_| OutOfMemory { bytes: capacity + headroom })?;
        }
        // Only advice: without huge pages the memory is merely slower.
        #[cfg(target_os = "linux")]
        let _ = map.advise(memmap2::Advice::HugePage);
        let offset = map.as_ptr().align_offset(HUGE_PAGE);
        Ok(Block { bytes: Bytes::Mapped(map), offset, capacity })
    }

    /// A kept block that is not much too large, or else a new one.
    fn obtain(bytes: usize, headroom: usize) -> Result<Self, OutOfMemory> {
        let kept = KEPT.try_with(|kept| {
            let mut kept = kept.borrow_mut();
            let fits = |block: &Block| block.capacity >= bytes && block.capacity / 2 <= bytes;
            let found = kept.iter().rposition(fits).map(|index| kept.remove(index));
            if found.is_none() && bytes > KEPT_BYTES {
                kept.retain(|block| block.capacity <= HUGE_PAGE);
            }
            found
        });
        kept.ok().flatten().map_or_else(|| Block::zeroed(bytes, headroom), Ok)
    }

    fn keep(self) {
        // While the thread is exiting there is no list, and the block is freed.
        let _ = KEPT.try_with(|kept| {
            let mut kept = kept.borrow_mut();
            kept.push(self);
            while kept.len() > KEPT_BLOCKS
                || kept.iter().map(|block| block.capacity).sum::<usize>() > KEPT_BYTES
            {
                kept.remove(0);
            }
        });
    }
}

thread_local! {
    /// Oldest first. Being per thread, it needs no lock that a `fork` could leave held.
    static KEPT: RefCell<Vec<Block>> = const { RefCell::new(Vec::new()) };
}

/// A slice of numbers on a cache-line boundary. It starts with arbitrary values.
pub struct Buffer<T> {
    block: Block,
    len: usize,
    is_reusable: bool,
    scalar: PhantomData<T>,
}

impl<T: Pod> Buffer<T> {
    /// Room for `len` scalars.
    pub fn new(len: usize) -> Result<Self, OutOfMemory> {
        let bytes = len.saturating_mul(size_of::<T>());
        let block = Block::obtain(bytes, HEADROOM)?;
        Ok(Buffer { block, len, is_reusable: true, scalar: PhantomData })
    }

    /// Room that is used only in part, or only once. If large it is fresh, so that the rest takes no memory, and is not kept.
    pub fn reserve(len: usize) -> Result<Self, OutOfMemory> {
        match len.saturating_mul(size_of::<T>()) {
            bytes if bytes < HUGE_PAGE / 2 => Self::new(len),
            bytes => Ok(Buffer {
                block: Block::zeroed(bytes, HEADROOM)?,
                len,
                is_reusable: false,
                scalar: PhantomData,
            }),
        }
    }

    /// `len` zeros, as from [`Self::reserve`].
    pub fn zeros_once(len: usize) -> Result<Self, OutOfMemory> {
        let mut buffer = Self::reserve(len)?;
        if buffer.is_reusable {
            buffer.fill(T::zeroed());
        }
        Ok(buffer)
    }

    /// `len` copies of `value`.
    pub fn filled(len: usize, value: T) -> Result<Self, OutOfMemory> {
        let mut buffer = Self::new(len)?;
        buffer.fill(value);
        Ok(buffer)
    }

    /// A copy of `slice`.
    pub fn copy_of(slice: &[T]) -> Result<Self, OutOfMemory> {
        let mut buffer = Self::new(slice.len())?;
        buffer.copy_from_slice(slice);
        Ok(buffer)
    }

    /// Makes room for at least `len` entries, and keeps those that it has.
    pub fn grow(&mut self, len: usize) -> Result<(), OutOfMemory> {
        if len > self.len {
            let mut larger = Self::reserve(len.max(2 * self.len))?;
            larger[..self.len].copy_from_slice(self);
            *self = larger;
        }
        Ok(())
    }

    /// Keeps at most the first `len` entries. Room from [`Self::reserve`] gives the rest back to the system.
    pub fn truncate(&mut self, len: usize) {
        self.len = self.len.min(len);
        #[cfg(target_os = "linux")]
        if let (Bytes::Mapped(map), false) = (&self.block.bytes, self.is_reusable) {
            // A multiple of any page size.
            let start = self.block.offset + (self.len * size_of::<T>()).next_multiple_of(64 << 10);
            // SAFETY: the bytes from `start` on can no longer be reached, and would read as zeros.
            let _ = unsafe {
                map.unchecked_advise_range(memmap2::UncheckedAdvice::DontNeed, start, map.len() - start)
            };
        }
    }

    /// Room for a cache-sized working block. Like `Vec`, it aborts if even that cannot be had.
    pub fn scratch(len: usize) -> Self {
        let block = Block::obtain(len.saturating_mul(size_of::<T>()), 0)
            .unwrap_or_else(|_| std::alloc::handle_alloc_error(std::alloc::Layout::new::<T>()));
        Buffer { block, len, is_reusable: true, scalar: PhantomData }
    }
}

impl<T> Drop for Buffer<T> {
    fn drop(&mut self) {
        if self.is_reusable && self.block.capacity <= KEPT_BYTES {
            std::mem::replace(&mut self.block, Block::EMPTY).keep();
        }
    }
}

impl<T: Pod> Deref for Buffer<T> {
    type Target = [T];
    #[inline]
    fn deref(&self) -> &[T] {
        let start = match &self.block.bytes {
            Bytes::Heap(heap) => heap.as_ptr(),
            Bytes::Mapped(map) => map.as_ptr(),
        };
        // SAFETY: the block has `len` scalars' worth of aligned, initialised bytes, and any bits are a `Pod`.
        unsafe { std::slice::from_raw_parts(start.add(self.block.offset).cast(), self.len) }
    }
}

impl<T: Pod> DerefMut for Buffer<T> {
    #[inline]
    fn deref_mut(&mut self) -> &mut [T] {
        let start = match &mut self.block.bytes {
            Bytes::Heap(heap) => heap.as_mut_ptr(),
            Bytes::Mapped(map) => map.as_mut_ptr(),
        };
        // SAFETY: as for `deref`, and the block is borrowed exclusively.
        unsafe { std::slice::from_raw_parts_mut(start.add(self.block.offset).cast(), self.len) }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn impossible_requests_are_refused() {
        for len in [1 << 45, usize::MAX / 8, usize::MAX] {
            assert!(Buffer::<f64>::new(len).is_err());
        }
    }

    #[test]
    fn buffers_are_aligned_and_reused() {
        for len in [0, 100, 1 << 20] {
            let address = Buffer::<f32>::new(len).unwrap().as_ptr();
            assert_eq!(address.align_offset(CACHE_LINE), 0);
            assert_eq!(Buffer::<f32>::new(len).unwrap().as_ptr(), address);
        }
    }
}
