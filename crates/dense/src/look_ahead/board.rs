//! Which tasks are ready, and which of them a thread takes. There is no lock for idle threads to queue at.

use backsolve_core::{Offer, Team};
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};

/// From this many threads on, the panels cannot keep up unless all threads put them first.
const MANY_THREADS: usize = 4;

/// Column `target` gets panel `step`, or is factored if that is itself.
#[derive(Clone, Copy)]
pub(super) struct Task {
    pub step: usize,
    pub target: usize,
}

/// What a thread does next.
pub(super) enum Turn<'a> {
    /// A task, whose pieces go on this offer.
    Lead(Task, &'a Offer),
    /// A piece of another thread's task.
    Help(&'a Offer),
}

pub(super) struct Board {
    factored: AtomicUsize,
    columns: Vec<Status>,
    /// Whether the next panel comes before a thread's own block columns.
    is_hurried: bool,
}

#[repr(align(64))]
struct Status {
    /// Twice the panels applied so far, and one more while a thread has the block column.
    progress: AtomicUsize,
    /// The thread whose cache last held it.
    owner: AtomicUsize,
    offer: Offer,
}

/// The thread that a block column starts with. Neighbours go to one thread in pairs, since a core's prefetcher reads
/// on past the end of its own block.
pub(crate) fn owner(column: usize, team: Team) -> usize {
    column.div_ceil(2) % team.size()
}

impl Board {
    pub fn new(count: usize, team: Team) -> Self {
        let status = |column| Status {
            progress: 0.into(),
            owner: owner(column, team).into(),
            offer: Offer::default(),
        };
        Board {
            factored: 0.into(),
            columns: (0..count).map(status).collect(),
            is_hurried: team.size() >= MANY_THREADS,
        }
    }

    pub fn is_finished(&self) -> bool {
        self.factored.load(Relaxed) == self.columns.len()
    }

    /// The most pressing work for `member`, unless there is none or another thread was faster.
    pub fn claim(&self, member: usize) -> Option<Turn<'_>> {
        let next = self.factored.load(Acquire);
        let choices = self.columns.iter().enumerate().skip(next).filter_map(|(target, column)| {
            let progress = column.progress.load(Relaxed);
            let (step, is_taken) = (progress / 2, progress % 2 == 1);
            let is_ready = if is_taken { column.offer.is_open() } else { step < next || target == next };
            let can_wait = target != next;
            let is_own = column.owner.load(Relaxed) == member;
            let rank = (self.is_hurried && can_wait, !is_own, can_wait, step);
            is_ready.then_some((rank, is_taken, Task { step, target }))
        });
        let (_, is_taken, task) = choices.min_by_key(|choice| choice.0)?;
        let column = &self.columns[task.target];
        if is_taken {
            return Some(Turn::Help(&column.offer));
        }
        column.progress.compare_exchange(2 * task.step, 2 * task.step + 1, Acquire, Relaxed).ok()?;
        column.owner.store(member, Relaxed);
        Some(Turn::Lead(task, &column.offer))
    }

    /// Helps with the task that the next panel waits for, while it has pieces left.
    pub fn help_next(&self) {
        if let Some(column) = self.columns.get(self.factored.load(Relaxed)) {
            while column.offer.help() {}
        }
    }

    pub fn complete(&self, Task { step, target }: Task) {
        if step == target {
            self.factored.store(step + 1, Release);
        } else {
            self.columns[target].progress.store(2 * (step + 1), Release);
        }
    }
}
