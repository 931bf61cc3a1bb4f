//! The schedule of a right-looking factorization.
//!
//! The matrix is cut into block columns. One kind of task factors a panel, and the other applies a finished
//! panel to one later block column. There are no barriers: a thread takes the next panel's tasks whenever
//! they are ready, which keeps panels off the critical path, and otherwise the oldest update. It keeps to its
//! own block columns while it can, since moving one between caches costs a good part of an update.
//!
//! From four threads on, whole tasks are too few and too slow. Then the operations inside a task are shared as they
//! are anywhere else, and their pieces go to whichever threads are free, those of the next panel before all others.

mod board;

pub(crate) use board::owner;

use crate::{Engine, Halt};
use backsolve_core::trace::{self, Mark};
use backsolve_core::{Backoff, MatMut, MatRef};
use backsolve_kernels::{Element, Kernels};
use board::{Board, Task, Turn};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{OnceLock, PoisonError, RwLock};

/// The pieces for each thread that the updates of one step should come to.
const PIECES_PER_THREAD: usize = 8;

/// The two kinds of task. Block columns come whole, with the index of their first column. The engine's team says
/// how finely to cut the task.
pub(crate) trait Steps<T>: Sync {
    /// What factoring a panel yields beside its entries.
    type Panel: Send + Sync;

    fn factor(&self, engine: Engine<'_>, first: usize, column: MatMut<'_, T>) -> Result<Self::Panel, Halt>;

    fn update(
        &self,
        engine: Engine<'_>,
        source: (usize, MatRef<'_, T>, &Self::Panel),
        first: usize,
        column: MatMut<'_, T>,
    );
}

struct Column<'a, T, P> {
    first: usize,
    entries: MatMut<'a, T>,
    panel: Option<P>,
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
        [(_, only)] => return Ok(vec![(0, steps.factor(for_task(engine, 0, 1), 0, only.view_mut())?)]),
        [.., (first, last)] => (last.rows(), *first + last.cols()),
    };
    let columns: Vec<_> = columns
        .into_iter()
        .map(|(first, entries)| RwLock::new(Column { first, entries, panel: None }))
        .collect();
    let count = columns.len();
    let run = |Task { step, target }| {
        trace::note(Mark::Task { step, target });
        let engine = for_task(engine, target - step, count - step);
        let column = &mut *columns[target].write().unwrap_or_else(PoisonError::into_inner);
        if step == target {
            column.panel = Some(steps.factor(engine, column.first, column.entries.view_mut())?);
        } else if let Column { first, entries, panel: Some(panel) } =
            &*columns[step].read().unwrap_or_else(PoisonError::into_inner)
        {
            steps.update(engine, (*first, entries.view(), panel), column.first, column.entries.view_mut());
        }
        Ok(())
    };
    run_tasks(engine, count, |step| rows.saturating_mul(count) / cols - step, run)?;
    let columns =
        columns.into_iter().map(|column| column.into_inner().unwrap_or_else(PoisonError::into_inner));
    Ok(columns.filter_map(|column| Some((column.first, column.panel?))).collect())
}

/// Runs the tasks of `count` block columns, each as soon as it can be. `cost(step)` weighs them for the watcher.
fn run_tasks(
    engine: Engine<'_>,
    count: usize,
    cost: impl Fn(usize) -> usize + Sync,
    run: impl Fn(Task) -> Result<(), Halt> + Sync,
) -> Result<(), Halt> {
    let (board, halt, spent) = (Board::new(count, engine.team), OnceLock::new(), AtomicUsize::new(0));
    let total: f64 = (0..count).map(|step| cost(step) as f64 * (count - step) as f64).sum();
    let work = |member| {
        let (mut backoff, mut reported) = (Backoff::default(), None);
        while halt.get().is_none() && !board.is_finished() {
            let so_far = spent.load(Relaxed);
            if reported.replace(so_far) != Some(so_far) {
                engine.report(so_far as f64 / total)?;
            }
            let Some(turn) = board.claim(member) else {
                backoff.wait();
                continue;
            };
            backoff = Backoff::default();
            match turn {
                Turn::Help(offer) => _ = offer.help(),
                Turn::Lead(task, offer) => {
                    offer.host(&|| board.help_next(), || run(task))?;
                    spent.fetch_add(cost(task.step), Relaxed);
                    board.complete(task);
                }
            }
        }
        Ok(())
    };
    engine.team.run(&|member| {
        let _halt_on_panic = HaltOnPanic(&halt);
        if let Err(reason) = work(member) {
            _ = halt.set(reason);
        }
    });
    halt.into_inner().map_or(Ok(()), Err)
}

/// The share of `engine` that a task is cut for, at this `distance` from its panel among the `remaining` block columns.
///
/// The next panel waits for the nearest tasks, so those are cut most finely. None gets more than half the team, so two
/// or three threads keep their tasks whole.
fn for_task(engine: Engine<'_>, distance: usize, remaining: usize) -> Engine<'_> {
    let threads = engine.team.size();
    let pieces = if distance <= 1 { threads } else { PIECES_PER_THREAD * threads / remaining };
    Engine { team: engine.team.at_most(pieces.min(threads / 2)), ..engine }
}

/// The width of the panel that starts at column `first` of a square matrix of order `n`.
///
/// Wide panels make the updates efficient, and narrow ones keep all threads supplied at the start and the end. More
/// threads do not get narrower ones, since they need the memory's bandwidth all the more.
pub(crate) fn panel_width<T: Element>(engine: Engine<'_>, n: usize, first: usize) -> usize {
    let kernels = engine.kernels::<T>();
    // The paired product gains more from width, and few threads can afford the longer wait for each panel.
    let is_wide = engine.is_rough && kernels.has_paired() && engine.team.size() <= 2;
    let (widest, parts) =
        if is_wide { (Kernels::<T>::PAIRED_SHAPE.1, 4) } else { (engine.packed_shape::<T>().0, 8) };
    let unit = kernels.strip().max(32);
    let wanted = ((n - first) / parts).min(first + unit);
    engine.block((wanted.min(widest) / unit).max(1) * unit)
}

/// The team passes a panic on once all its members have returned, so they must not wait for the failed task.
struct HaltOnPanic<'a>(&'a OnceLock<Halt>);

impl Drop for HaltOnPanic<'_> {
    fn drop(&mut self) {
        if std::thread::panicking() {
            _ = self.0.set(Halt::Interrupted);
        }
    }
}
