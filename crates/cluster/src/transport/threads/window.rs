//! Windows among threads, as unhelpful as MPI may be: nothing lands before a flush, and then the last comes first.

use crate::transport::Window;
use backsolve_core::Buffer;
use std::ops::Range;
use std::sync::{Arc, Barrier, Mutex};

type Memory = Arc<Mutex<Buffer<u8>>>;

/// Where the ranks meet to make a window.
pub(super) struct Meeting {
    memories: Mutex<Vec<Option<Memory>>>,
    all_here: Barrier,
}

struct ThreadWindow {
    rank: usize,
    memories: Vec<Memory>,
    /// Each operation's rank and offset, with bytes unless it counts.
    unflushed: Vec<(usize, usize, Option<Buffer<u8>>)>,
}

impl Meeting {
    pub fn new(ranks: usize) -> Self {
        Meeting { memories: Mutex::new(vec![None; ranks]), all_here: Barrier::new(ranks) }
    }

    pub fn window(&self, rank: usize, bytes: usize) -> Option<Box<dyn Window>> {
        self.memories.lock().unwrap()[rank] = Buffer::filled(bytes, 0).ok().map(Mutex::new).map(Arc::new);
        self.all_here.wait();
        let memories: Option<_> = self.memories.lock().unwrap().iter().cloned().collect();
        self.all_here.wait();
        self.memories.lock().unwrap()[rank] = None;
        Some(Box::new(ThreadWindow { rank, memories: memories?, unflushed: Vec::new() }))
    }
}

fn count_at(memory: &mut [u8], offset: usize) -> &mut u64 {
    bytemuck::from_bytes_mut(&mut memory[offset..][..size_of::<u64>()])
}

impl Window for ThreadWindow {
    fn put(&mut self, to: usize, offset: usize, bytes: Buffer<u8>) {
        self.unflushed.push((to, offset, Some(bytes)));
    }

    fn add_one(&mut self, to: usize, offset: usize) {
        self.unflushed.push((to, offset, None));
    }

    fn flush(&mut self) {
        for (to, offset, bytes) in self.unflushed.drain(..).rev() {
            let memory = || self.memories[to].lock().unwrap();
            let Some(bytes) = bytes else {
                *count_at(&mut memory(), offset) += 1;
                continue;
            };
            // Other ranks can see a write that is half done.
            for half in [bytes.len() / 2..bytes.len(), 0..bytes.len() / 2] {
                std::thread::yield_now();
                memory()[offset..][half.clone()].copy_from_slice(&bytes[half]);
            }
        }
    }

    fn counter(&mut self, offset: usize) -> u64 {
        *count_at(&mut self.memories[self.rank].lock().unwrap(), offset)
    }

    fn read(&mut self, range: Range<usize>, read: &mut dyn FnMut(&[u8])) {
        read(&self.memories[self.rank].lock().unwrap()[range]);
    }

    fn free(self: Box<Self>) {}
}
