//! What an operation runs on: threads, kernels and block sizes, and who watches its progress.

use backsolve_core::{MatMut, MatRef, OutOfMemory, Team};
use backsolve_kernels::{Element, Isa, Kernels, level2_cache_bytes};
use std::ops::ControlFlow;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::thread::{self, ThreadId};

/// A thread is worth waking for this many multiply-adds of four-byte numbers,
const WORK_PER_THREAD: usize = 3 << 20;
/// or for reading this many bytes.
const BYTES_PER_THREAD: usize = 384 << 10;

/// Why a factorization stopped.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Halt {
    /// The watcher asked for it.
    Interrupted,
    /// There was no room for working memory.
    OutOfMemory(OutOfMemory),
    /// LDLᴴ met a column of zeros.
    ZeroPivot,
    /// LDLᴴ has to look so far for its pivots that LU would be faster.
    ScatteredPivots,
    /// Cholesky met a pivot that is not positive.
    NotPositive {
        /// Its row.
        index: usize,
    },
}

impl From<OutOfMemory> for Halt {
    fn from(error: OutOfMemory) -> Self {
        Halt::OutOfMemory(error)
    }
}

/// A callback that hears of progress, and can stop the work. It is called only on the thread that made it.
pub struct Watch<'a> {
    callback: &'a (dyn Fn(f64) -> ControlFlow<()> + Sync),
    owner: ThreadId,
    stopped: AtomicBool,
}

impl<'a> Watch<'a> {
    /// `callback` gets the fraction done of the current long step.
    pub fn new(callback: &'a (dyn Fn(f64) -> ControlFlow<()> + Sync)) -> Self {
        Watch { callback, owner: thread::current().id(), stopped: AtomicBool::new(false) }
    }
}

/// Threads, kernels and block sizes.
#[derive(Clone, Copy)]
pub struct Engine<'a> {
    /// The threads that may be used.
    pub team: Team,
    /// The instruction set.
    pub isa: Isa,
    /// Who hears of progress.
    pub watch: Option<&'a Watch<'a>>,
    /// Whether products may have several times the usual error, for speed. That suits only equilibrated factors in a lower
    /// precision than the answer's, whose errors refinement removes.
    pub is_rough: bool,
    /// Caps every block size and uses all threads on any work, so that small tests reach every path.
    pub tiny_blocks: Option<usize>,
}

impl Default for Engine<'_> {
    fn default() -> Self {
        Engine::new(Team::default())
    }
}

impl Engine<'_> {
    /// The fastest kernels on `team`, with no watcher.
    #[inline]
    pub fn new(team: Team) -> Self {
        Engine { team, isa: Isa::chosen(), watch: None, is_rough: false, tiny_blocks: None }
    }

    /// The kernels for `T`.
    #[inline]
    pub fn kernels<T: Element>(&self) -> &'static Kernels<T> {
        T::kernels(self.isa)
    }

    /// The same on the caller's thread alone.
    #[inline]
    pub fn alone(self) -> Self {
        Engine { team: Team::ALONE, ..self }
    }

    /// The same with no more threads than `multiply_adds` can keep busy.
    #[inline]
    pub fn for_work<T: Element>(self, multiply_adds: usize) -> Self {
        let weight = size_of::<T>() / 4 * if T::COMPLEX { 2 } else { 1 };
        self.with_threads_for(multiply_adds.saturating_mul(weight) / WORK_PER_THREAD)
    }

    /// The same with no more threads than a pass over `entries` can keep busy.
    #[inline]
    pub fn for_pass<T: Element>(self, entries: usize) -> Self {
        self.with_threads_for(entries.saturating_mul(size_of::<T>()) / BYTES_PER_THREAD)
    }

    #[inline]
    fn with_threads_for(self, shares: usize) -> Self {
        if self.tiny_blocks.is_some() { self } else { Engine { team: self.team.at_most(shares), ..self } }
    }

    /// Whether a square of this `order` takes no more bytes than one of `most` rows of `f64`.
    #[inline]
    pub(crate) fn is_small<T: Element>(&self, order: usize, most: usize) -> bool {
        order.saturating_mul(order).saturating_mul(size_of::<T>())
            <= self.block(most).pow(2) * size_of::<f64>()
    }

    /// A block size: `size`, unless blocks are tiny.
    #[inline]
    pub fn block(&self, size: usize) -> usize {
        self.tiny_blocks.map_or(size, |tiny| tiny.min(size)).max(1)
    }

    /// A size, a multiple of `unit`, that cuts `len` into even pieces of at most about `most`,
    /// with the same number for each thread.
    #[inline]
    pub fn share(&self, len: usize, most: usize, unit: usize) -> usize {
        let pieces = len.div_ceil(most).max(1).next_multiple_of(self.team.size());
        self.block(len.div_ceil(pieces).next_multiple_of(unit))
    }

    /// The rows and columns of a packed block, which fills half of the second-level cache.
    #[inline]
    pub fn packed_shape<T: Element>(&self) -> (usize, usize) {
        let strip = self.kernels::<T>().strip();
        let depth = if size_of::<T::Real>() == 4 { 384 } else { 256 } / if T::COMPLEX { 2 } else { 1 };
        let column_bytes = depth * size_of::<T>() * if T::COMPLEX { 2 } else { 1 };
        let width = (level2_cache_bytes().min(1 << 20) / 2 / column_bytes / strip).max(2) * strip;
        (self.block(depth), self.block(width))
    }

    /// Tells the watcher that `fraction` of the current step is done. Any thread may call it.
    pub fn report(&self, fraction: f64) -> Result<(), Halt> {
        let Some(watch) = self.watch else { return Ok(()) };
        if !watch.stopped.load(Relaxed)
            && thread::current().id() == watch.owner
            && (watch.callback)(fraction).is_break()
        {
            watch.stopped.store(true, Relaxed);
        }
        if watch.stopped.load(Relaxed) { Err(Halt::Interrupted) } else { Ok(()) }
    }

    /// to ← from
    pub fn copy<T: Element>(self, mut to: MatMut<'_, T>, mut from: MatRef<'_, T>) {
        assert_eq!(to.shape(), from.shape());
        let engine = self.for_pass::<T>(to.rows() * to.cols());
        if engine.team.size() == 1 {
            return self.kernels().copy(to, from);
        }
        if !to.runs_along_rows() {
            (to, from) = (to.t(), from.t());
        }
        let height = engine.share(to.rows(), 512, 16);
        engine.team.for_each(to.row_blocks(height).zip(from.row_blocks(height)), |((_, to), (_, from))| {
            self.kernels().copy(to, from);
        });
    }
}
