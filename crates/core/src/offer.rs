//! Sharing within sharing. The pool takes one job at a time, so a member that has items to share in its turn lays
//! them out, and the job's other members pick them up when they see fit.

use crate::Backoff;
use crate::pool::Panic;
use std::cell::Cell;
use std::ptr;
use std::sync::Mutex;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicIsize, AtomicPtr, AtomicUsize};

thread_local! {
    /// This thread's `Host`, or null.
    static HOSTED: Cell<*const ()> = const { Cell::new(ptr::null()) };
}

/// A place where one thread lays out items for others to help with. It never waits for help to come.
#[derive(Default)]
pub struct Offer {
    host: Mutex<()>,
    /// The `Items` last laid out.
    items: AtomicPtr<()>,
    /// Claims that lose a race take it below zero.
    unclaimed: AtomicIsize,
}

struct Host<'a> {
    offer: &'a Offer,
    between_items: &'a dyn Fn(),
}

struct Items<'a> {
    work: &'a (dyn Fn(usize) + Sync),
    count: usize,
    finished: AtomicUsize,
    panic: Panic,
}

impl Offer {
    /// Calls `work`. The items of each [`crate::Team::for_each`] in it are offered here, and not to the pool.
    /// After each item that this thread does itself, `between_items` lets it see to more urgent work.
    pub fn host<R>(&self, between_items: &dyn Fn(), work: impl FnOnce() -> R) -> R {
        let Ok(_only_host) = self.host.try_lock() else { return work() };
        let host = Host { offer: self, between_items };
        let _outer = Restore(HOSTED.replace(ptr::from_ref(&host).cast()));
        work()
    }

    /// Whether there seems to be an item to help with.
    #[inline]
    pub fn is_open(&self) -> bool {
        self.unclaimed.load(Relaxed) > 0
    }

    /// Does one item if any is left, and says whether it did. A panic in it goes to the host.
    pub fn help(&self) -> bool {
        let left = if self.is_open() { self.unclaimed.fetch_sub(1, Acquire) } else { 0 };
        let Ok(left @ 1..) = usize::try_from(left) else { return false };
        // SAFETY: the claim is on the items last laid out, and `share` keeps them until all are finished.
        let items = unsafe { &*self.items.load(Relaxed).cast::<Items<'_>>() };
        items.panic.catch(|| (items.work)(items.count - left));
        items.finished.fetch_add(1, Release);
        true
    }
}

/// If this thread hosts an offer, calls `work(0)` to `work(count − 1)` with what help comes, and returns true.
pub(crate) fn share(count: usize, work: &(dyn Fn(usize) + Sync)) -> bool {
    // An offer holds one set of items, so an item cannot lay out more.
    let hosted = Restore(HOSTED.replace(ptr::null()));
    // SAFETY: the pointer is null, or to a local of `Offer::host`, which is running further up this thread's stack.
    let Some(Host { offer, between_items }) = (unsafe { hosted.0.cast::<Host<'_>>().as_ref() }) else {
        return false;
    };
    let items = Items { work, count, finished: AtomicUsize::new(0), panic: Panic::default() };
    offer.items.store(ptr::from_ref(&items).cast_mut().cast(), Relaxed);
    offer.unclaimed.store(count.cast_signed(), Release);
    while offer.help() {
        items.panic.catch(between_items);
    }
    Backoff::until(|| items.finished.load(Acquire) == count);
    items.panic.resume();
    true
}

/// Puts a pointer back in `HOSTED`, even after a panic.
struct Restore(*const ());

impl Drop for Restore {
    fn drop(&mut self) {
        HOSTED.set(self.0);
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Team;
    use std::sync::atomic::AtomicBool;

    /// Hosts `work` while three threads help.
    fn with_help(work: impl FnOnce()) -> std::thread::Result<()> {
        let (offer, is_over) = (Offer::default(), AtomicBool::new(false));
        std::thread::scope(|scope| {
            for _ in 0..3 {
                scope.spawn(|| Backoff::until(|| !offer.help() && is_over.load(Relaxed)));
            }
            let outcome = std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| offer.host(&|| (), work)));
            is_over.store(true, Relaxed);
            outcome
        })
    }

    /// Two items that wait for each other, so that one runs on a helper.
    fn in_pair(work: impl Fn() + Sync) {
        let both = std::sync::Barrier::new(2);
        Team::new(2).for_each(0..2, |_| {
            both.wait();
            work();
        });
    }

    #[test]
    fn every_item_is_done_once_with_help_or_without() {
        let work = || {
            for count in 0..50 {
                assert_eq!(Team::new(4).map(0..count, |i| i), Vec::from_iter(0..count));
            }
        };
        Offer::default().host(&|| (), work);
        with_help(|| (work(), in_pair(|| ()), work()).0).unwrap();
    }

    #[test]
    fn a_helpers_panic_reaches_the_host() {
        let host = std::thread::current().id();
        assert!(with_help(|| in_pair(|| assert_eq!(std::thread::current().id(), host))).is_err());
        assert!(HOSTED.get().is_null());
    }
}
