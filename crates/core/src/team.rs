//! Ways to share work among threads. How work is cut never depends on which threads turn up, so
//! neither do the bits of a result.

use crate::trace::{self, Mark};
use crate::{MatMut, MatRef, Scalar, offer, pool};
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::{Mutex, OnceLock};

/// More threads than this are never started.
const MOST_THREADS: usize = 1024;

/// A number of threads, the caller's included.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Team(usize);

impl Default for Team {
    /// `BACKSOLVE_NUM_THREADS`, else `OMP_NUM_THREADS`, else the CPUs that the process may use.
    fn default() -> Self {
        static DEFAULT: OnceLock<Team> = OnceLock::new();
        *DEFAULT.get_or_init(|| Team::among(1))
    }
}

impl Team {
    /// The default for one of `sharers` processes that may all use the same CPUs.
    pub fn among(sharers: usize) -> Self {
        // OpenMP allows a list, with one count for each level of nesting.
        let setting =
            |name| std::env::var(name).ok()?.split(',').next()?.trim().parse().ok().filter(|&n| n > 0);
        let cpus = || std::thread::available_parallelism().map_or(1, usize::from) / sharers;
        Team::new(
            setting("BACKSOLVE_NUM_THREADS").or_else(|| setting("OMP_NUM_THREADS")).unwrap_or_else(cpus),
        )
    }

    /// The caller's thread alone.
    pub const ALONE: Team = Team(1);

    /// A team of `threads`, kept within 1 to 1024.
    pub fn new(threads: usize) -> Self {
        Team(threads.clamp(1, MOST_THREADS))
    }

    /// The number of threads.
    pub fn size(self) -> usize {
        self.0
    }

    /// This team, or a smaller one if there is work for only `threads`.
    pub fn at_most(self, threads: usize) -> Self {
        Team::new(self.0.min(threads))
    }

    /// Calls `work(member)` on the caller's thread as member 0, and on any others that arrive in time.
    /// So member 0 must be able to finish all the work, and a member may be called twice.
    pub fn run(self, work: &(dyn Fn(usize) + Sync)) {
        if trace::note(Mark::Fork(self.0)) {
            work(0);
            trace::note(Mark::Join);
        } else if self.0 == 1 {
            work(0);
        } else {
            pool::run(self.0, work);
        }
    }

    /// Calls `work` once on each item. Each member starts on its own run of items, which keeps data in the
    /// same cache from one call to the next, and then helps with the others' runs. While the pool is busy the caller
    /// does them all, unless it hosts an [`crate::Offer`].
    pub fn for_each<I: Send>(self, items: impl IntoIterator<Item = I>, work: impl Fn(I) + Sync) {
        if self.0 == 1 {
            return items.into_iter().for_each(work);
        }
        let slots: Vec<_> = items.into_iter().map(|item| Mutex::new(Some(item))).collect();
        self.share(slots.len(), &|index| work(take(&slots[index])));
    }

    /// Like [`Self::for_each`], for items that grow in cost. They start from the last, so that threads finish together.
    pub fn for_each_growing<I: Send>(self, items: impl IntoIterator<Item = I>, work: impl Fn(I) + Sync) {
        let items: Vec<_> = items.into_iter().collect();
        let (team, items) = (self.at_most(items.len()), Mutex::new(items));
        team.run(&|_| {
            for item in std::iter::from_fn(|| items.lock().ok()?.pop()) {
                trace::note(Mark::Item(0));
                work(item);
            }
        });
    }

    /// Like [`Self::for_each`], with the results in the order of the items.
    pub fn map<I: Send, R: Send>(
        self,
        items: impl IntoIterator<Item = I>,
        work: impl Fn(I) -> R + Sync,
    ) -> Vec<R> {
        if self.0 == 1 {
            return items.into_iter().map(work).collect();
        }
        let mut slots: Vec<_> = items.into_iter().map(|item| (Some(item), None)).collect();
        self.for_each(&mut slots, |(item, result)| *result = item.take().map(&work));
        slots.into_iter().filter_map(|(_, result)| result).collect()
    }

    fn share(self, count: usize, work: &(dyn Fn(usize) + Sync)) {
        let team = self.at_most(count);
        if trace::note(Mark::Fork(team.0)) {
            for index in 0..count {
                trace::note(Mark::Item(0));
                work(index);
            }
            trace::note(Mark::Join);
            return;
        } else if offer::share(count, work) {
            return;
        }
        let start = |run: usize| run * count / team.0;
        let cursors: Vec<_> = (0..team.0).map(|run| AtomicUsize::new(start(run))).collect();
        team.run(&|member| {
            for run in (member..team.0).chain(0..member) {
                // Every member visits every run, so a spent one must cost no write.
                let (cursor, end) = (&cursors[run], start(run + 1));
                let claim =
                    || cursor.fetch_update(Relaxed, Relaxed, |next| (next < end).then_some(next + 1)).ok();
                std::iter::from_fn(claim).for_each(work);
            }
        });
    }

    /// Calls `work(first_row, block, finished)` on each block of `height` rows of `x`. Blocks start in order
    /// and overlap in time; each can wait for the rows above it, and read them.
    pub fn pipeline<T: Scalar>(
        self,
        mut x: MatMut<'_, T>,
        height: usize,
        work: impl Fn(usize, MatMut<'_, T>, &Finished<'_, T>) + Sync,
    ) {
        // SAFETY: this alias is read only through `Finished::rows`, for rows whose writers have returned.
        let all = unsafe {
            MatRef::from_raw_parts(x.as_mut_ptr(), x.rows(), x.cols(), x.row_stride(), x.col_stride())
        };
        let finished = Finished { all, rows: AtomicUsize::new(0) };
        let blocks: Vec<_> = x.row_blocks(height).map(|block| Mutex::new(Some(block))).collect();
        let next = AtomicUsize::new(0);
        self.at_most(blocks.len()).run(&|_| {
            while let Some(slot) = blocks.get(next.fetch_add(1, Relaxed)) {
                let (first, block) = take(slot);
                let _publish = Publish { finished: &finished.rows, first, end: first + block.rows() };
                trace::note(Mark::Item(first));
                work(first, block, &finished);
            }
        });
    }
}

fn take<I>(slot: &Mutex<Option<I>>) -> I {
    slot.lock().ok().and_then(|mut item| item.take()).expect("each index is claimed once")
}

/// The finished rows of a [`Team::pipeline`].
pub struct Finished<'a, T> {
    all: MatRef<'a, T>,
    rows: AtomicUsize,
}

impl<T: Scalar> Finished<'_, T> {
    /// Waits for `rows`, which must lie above the caller's own block.
    pub fn rows(&self, rows: std::ops::Range<usize>) -> MatRef<'_, T> {
        trace::note(Mark::Wait(rows.end));
        Backoff::until(|| self.rows.load(Acquire) >= rows.end);
        self.all.block(rows, ..)
    }
}

/// Marks rows as finished on drop, so that a panic leaves no thread waiting.
struct Publish<'a> {
    finished: &'a AtomicUsize,
    first: usize,
    end: usize,
}

impl Drop for Publish<'_> {
    fn drop(&mut self) {
        Backoff::until(|| self.finished.load(Acquire) == self.first);
        self.finished.store(self.end, Release);
    }
}

/// Waits for another thread: by spinning at first, then by offering the core to whoever needs it.
#[derive(Default)]
pub struct Backoff(u32);

impl Backoff {
    /// Waits a moment.
    pub fn wait(&mut self) {
        if self.0 < 256 {
            self.0 += 1;
            std::hint::spin_loop();
        } else {
            std::thread::yield_now();
        }
    }

    /// Waits until `ready`.
    pub fn until(mut ready: impl FnMut() -> bool) {
        let mut backoff = Backoff::default();
        while !ready() {
            backoff.wait();
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_item_is_done_once_while_callers_compete_for_the_pool() {
        std::thread::scope(|scope| {
            for threads in [1, 2, 3, 7] {
                scope.spawn(move || {
                    for count in 0..200 {
                        let squares = Team::new(threads).map(0..count, |i| i * i);
                        assert_eq!(squares, (0..count).map(|i| i * i).collect::<Vec<_>>());
                    }
                });
            }
        });
    }

    #[test]
    fn a_pipeline_sees_the_rows_above() {
        let mut x = vec![1.0; 40];
        Team::new(4).pipeline(MatMut::column(&mut x), 1, |first, mut own, finished| {
            own[(0, 0)] += finished.rows(0..first).col(0).iter().sum::<f64>();
        });
        assert_eq!(x, (0..40).map(|i| 2f64.powi(i)).collect::<Vec<_>>());
    }

    #[test]
    fn a_panic_reaches_the_caller_and_spares_the_pool() {
        assert!(std::panic::catch_unwind(|| Team::new(3).for_each(0..9, |i| assert_ne!(i, 7))).is_err());
        assert_eq!(Team::new(3).map(0..3, |i| i), [0, 1, 2]);
    }
}
