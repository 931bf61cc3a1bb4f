//! The schedule of a right-looking factorization.
//!
//! The matrix is cut into block columns. One kind of task factors a panel, and the other applies a finished
//! panel to one later block column. There are no barriers: a thread takes the next panel's tasks whenever
//! they are ready, which keeps panels off the critical path, and otherwise the oldest update. It keeps to its
//! own block columns while it can, since moving one between caches costs a good part of an update.

use crate::{Engine, Halt};
use backsolve_core::{Backoff, MatMut, MatRef, Team};
use backsolve_kernels::Element;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Mutex, MutexGuard, PoisonError, RwLock};

/// The two kinds of task. Block columns come whole, with the index of their first column.
pub(crate) trait Steps<T>: Sync {
    /// What factoring a panel yields beside its entries.
    type Panel: Send + Sync;

    fn factor(&self, first: usize, column: MatMut<'_, T>) -> Result<Self::Panel, Halt>;

    fn update(&self, source: (usize, MatRef<'_, T>, &Self::Panel), first: usize, column: MatMut<'_, T>);
}

struct Column<'a, T, P> {
    first: usize,
    entries: MatMut<'a, T>,
    panel: Option<P>,
}

/// Column `target` gets panel `step`, or is factored if that is itself.
#[derive(Clone, Copy)]
struct Task {
    step: usize,
    target: usize,
}

struct Board {
    factored: usize,
    /// For each block column, the panels applied so far, or `None` while a thread has it.
    applied: Vec<Option<usize>>,
    /// For each block column, the thread whose cache last held it.
    owners: Vec<usize>,
    work_done: f64,
    halt: Option<Halt>,
}

impl Board {
    fn claim(&mut self, member: usize) -> Option<Task> {
        let next = self.factored;
        let ready = |target: usize| self.applied[target].filter(|&step| step < next || target == next);
        let tasks =
            (next..self.applied.len()).filter_map(|target| ready(target).map(|step| Task { step, target }));
        let task =
            tasks.min_by_key(|task| (self.owners[task.target] != member, task.target != next, task.step))?;
        self.owners[task.target] = member;
        self.applied[task.target] = None;
        Some(task)
    }

    fn complete(&mut self, task: Task) {
        self.applied[task.target] = Some(task.step + 1);
        self.factored += usize::from(task.step == task.target);
    }
}

/// Cuts `a` into block columns of the given widths, each with the index of its first column.
pub(crate) fn block_columns<T: Element>(
    mut a: MatMut<'_, T>,
    width_at: impl Fn(usize) -> usize,
) -> Vec<(usize, MatMut<'_, T>)> {
    let (cols, mut columns) = (a.cols(), Vec::new());
    while a.cols() > 0 {
        let (first, width) = (cols - a.cols(), width_at(cols - a.cols()).min(a.cols()));
        let entries;
        (entries, a) = a.split_cols(width);
        columns.push((first, entries));
    }
    columns
}

/// The thread that a block column starts with. Neighbours go to one thread in pairs, since a core's prefetcher reads
/// on past the end of its own block.
pub(crate) fn owner(column: usize, team: Team) -> usize {
    column.div_ceil(2) % team.size()
}

/// Factors `a`, which is no wider than tall, in block columns of the given widths.
/// Returns each panel's result with the index of its first column.
pub(crate) fn factor<T: Element, S: Steps<T>>(
    engine: Engine<'_>,
    a: MatMut<'_, T>,
    width_at: impl Fn(usize) -> usize,
    steps: &S,
) -> Result<Vec<(usize, S::Panel)>, Halt> {
    factor_columns(engine, block_columns(a, width_at), steps)
}

/// The same for block columns that may lie anywhere.
pub(crate) fn factor_columns<T: Element, S: Steps<T>>(
    engine: Engine<'_>,
    mut columns: Vec<(usize, MatMut<'_, T>)>,
    steps: &S,
) -> Result<Vec<(usize, S::Panel)>, Halt> {
    let (rows, cols) = match &mut columns[..] {
        [] => return Ok(Vec::new()),
        [(_, only)] => return Ok(vec![(0, steps.factor(0, only.view_mut())?)]),
        [.., (first, last)] => (last.rows(), *first + last.cols()),
    };
    let columns: Vec<_> = columns
        .into_iter()
        .map(|(first, entries)| RwLock::new(Column { first, entries, panel: None }))
        .collect();
    let count = columns.len();
    let team = engine.team.at_most(count);
    let owners = (0..count).map(|column| owner(column, team)).collect();
    let board =
        Mutex::new(Board { factored: 0, applied: vec![Some(0); count], owners, work_done: 0.0, halt: None });
    let changes = AtomicUsize::new(0);
    let work_of = |task: Task| (rows as f64 / cols as f64 * count as f64 - task.step as f64).max(1.0);
    let all_work: f64 =
        (0..count).map(|step| work_of(Task { step, target: 0 }) * (count - step) as f64).sum();
    let run = |Task { step, target }| {
        let column = &mut *columns[target].write().unwrap_or_else(PoisonError::into_inner);
        if step == target {
            column.panel = Some(steps.factor(column.first, column.entries.view_mut())?);
        } else if let Column { first, entries, panel: Some(panel) } =
            &*columns[step].read().unwrap_or_else(PoisonError::into_inner)
        {
            steps.update((*first, entries.view(), panel), column.first, column.entries.view_mut());
        }
        Ok(())
    };

    team.run(&|member| {
        let _release_others = OnExit(|| {
            if std::thread::panicking() {
                lock(&board).halt = Some(Halt::Interrupted);
            }
            changes.fetch_add(1, Ordering::Release);
        });
        loop {
            let mut state = lock(&board);
            if state.halt.is_some() || state.factored == count {
                return;
            }
            let (task, fraction, seen) =
                (state.claim(member), state.work_done / all_work, changes.load(Ordering::Acquire));
            drop(state);
            let Some(task) = task else {
                Backoff::until(|| changes.load(Ordering::Acquire) != seen);
                continue;
            };
            let outcome = engine.report(fraction).and_then(|()| run(task));
            let mut state = lock(&board);
            state.complete(task);
            state.work_done += work_of(task);
            state.halt = state.halt.or(outcome.err());
            changes.fetch_add(1, Ordering::Release);
        }
    });

    if let Some(halt) = lock(&board).halt {
        return Err(halt);
    }
    let columns =
        columns.into_iter().map(|column| column.into_inner().unwrap_or_else(PoisonError::into_inner));
    Ok(columns.filter_map(|column| Some((column.first, column.panel?))).collect())
}

/// The width of the panel that starts at column `first` of a square matrix of order `n`.
///
/// Wide panels make the updates efficient, and narrow ones keep all threads supplied at the start and the end.
pub(crate) fn panel_width<T: Element>(engine: Engine<'_>, n: usize, first: usize) -> usize {
    let (unit, widest) = (engine.kernels::<T>().strip().max(32), engine.packed_shape::<T>().0);
    let wanted = ((n - first) / (4 * engine.team.size().max(2))).min(first + unit);
    engine.block((wanted.min(widest) / unit).max(1) * unit)
}

/// A panic is passed on by the team; until then the board stays usable.
fn lock(board: &Mutex<Board>) -> MutexGuard<'_, Board> {
    board.lock().unwrap_or_else(PoisonError::into_inner)
}

struct OnExit<F: FnMut()>(F);

impl<F: FnMut()> Drop for OnExit<F> {
    fn drop(&mut self) {
        (self.0)();
    }
}
