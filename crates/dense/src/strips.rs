//! The schedule of a Cholesky factorization that fits the caches. Threads take strips of rows in turn, and each starts
//! on the rows that are already known, so an entry of L passes between cores once and A never does.

use crate::{Element, Engine};
use backsolve_core::{MatMut, Team};
use backsolve_kernels::Strip;
use std::sync::{Mutex, OnceLock, PoisonError};

/// A strip's end waits for the strip before, so each thread needs this many rows to stay busy.
const ROWS_PER_THREAD: usize = 80;

fn team_for(engine: Engine<'_>, order: usize) -> Team {
    engine.team.at_most(order / engine.block(ROWS_PER_THREAD))
}

/// The scratch that [`factor`] needs.
pub(crate) fn scratch_for<T: Element>(engine: Engine<'_>, order: usize) -> usize {
    team_for(engine, order).size() * engine.kernels::<T>().strip_scratch(order)
}

/// Puts L in the lower triangle of the leading square of `l`. `start(top, rows, scratch)` gets each strip of `l`, and
/// gives that of A, or `None` to give up. An error is that strip's first row, or the row of a pivot that is not positive.
pub(crate) fn factor<T: Element>(
    engine: Engine<'_>,
    mut l: MatMut<'_, T>,
    scratch: &mut [T],
    start: impl for<'s> Fn(usize, MatMut<'_, T>, &'s mut [T]) -> Option<Strip<'s, T>> + Sync,
) -> Result<(), usize> {
    let (n, height, team) = (l.rows(), engine.kernels::<T>().strip_height(), team_for(engine, l.rows()));
    if team.size() == 1 {
        return (0..n).step_by(height).try_for_each(|top| {
            let end = n.min(top + height);
            let (above, mut own) = l.view_mut().block(..end, ..).split_rows(top);
            let mut strip = start(top, own.view_mut(), scratch).ok_or(top)?;
            strip.eliminate(above.view().block(.., ..top));
            strip.finish(own.block(.., ..end))
        });
    }
    // Strips end in order, so one that starts finds the scratch of an earlier one free.
    let slabs: Vec<_> = scratch.chunks_exact_mut(scratch.len() / team.size()).map(Mutex::new).collect();
    let failure = OnceLock::new();
    team.pipeline(l, height, |top, mut own, finished| {
        let mut slab = slabs[top / height % team.size()].lock().unwrap_or_else(PoisonError::into_inner);
        let (end, mut strip) = (top + own.rows(), start(top, own.view_mut(), &mut slab));
        for first in (0..top).step_by(height) {
            let known = finished.rows(first..first + height).block(.., ..first + height);
            if failure.get().is_some() {
                return;
            }
            strip.iter_mut().for_each(|strip| strip.eliminate(known));
        }
        if let Err(row) = strip.ok_or(top).and_then(|strip| strip.finish(own.block(.., ..end))) {
            failure.get_or_init(|| row);
        }
    });
    failure.into_inner().map_or(Ok(()), Err)
}
