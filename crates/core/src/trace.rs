//! A record of how a computation is cut up and what each piece takes, from which its time on more cores than the
//! machine has can be predicted.

use std::cell::RefCell;
use std::time::Instant;

/// A point in a recorded computation.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mark {
    /// A team of this size sets to work,
    Fork(usize),
    /// and is done.
    Join,
    /// An item starts. In a pipeline it has the index of its first row, and elsewhere zero.
    Item(usize),
    /// An item of a pipeline needs this many rows to be finished.
    Wait(usize),
    /// A task of a factorization starts.
    Task {
        /// The panel that it factors or applies.
        step: usize,
        /// The block column that it changes.
        target: usize,
    },
}

thread_local! {
    static MARKS: RefCell<Option<Vec<(Instant, Mark)>>> = const { RefCell::new(None) };
}

/// Runs `work` on this thread alone, as if no helper ever arrived, and returns the marks that it passed.
pub fn record(work: impl FnOnce()) -> Vec<(Instant, Mark)> {
    MARKS.set(Some(Vec::with_capacity(1 << 16)));
    work();
    MARKS.take().unwrap_or_default()
}

/// Notes `mark` if this thread is being recorded, and says whether it is.
pub fn note(mark: Mark) -> bool {
    let push = |marks: &mut Vec<_>| marks.push((Instant::now(), mark));
    MARKS.try_with(|marks| marks.borrow_mut().as_mut().map(push).is_some()).unwrap_or(false)
}
