//! LU and Cholesky in the caller's own array, as LAPACK has them. Its columns or its rows are contiguous.
//!
//! Nothing here fails for want of memory: without room for scratch, plain loops take over.

mod by_rows;
mod cholesky;
mod lu;
mod plain;
pub(crate) mod tiny;

pub use cholesky::{Half, factor_cholesky, solve_cholesky};
pub use lu::{Op, factor_lu, solve_lu};

use crate::{Diagonal, Element, Engine, THIN, solve_lower};
use backsolve_core::{MatMut, MatRef};
use std::sync::{Mutex, MutexGuard, PoisonError};

/// What unpacked work may take from the heap with no way to hear a refusal.
const LEAST_BYTES: usize = 96 << 10;
/// Up to this size of matrix, packed copies come from the heap too.
const HEAP_BYTES: usize = 256 << 10;
/// Packing pads a shorter side, at most to this.
const PACKED_SIDE: usize = 32;
/// Large buffers insist on headroom. An allocator gives a probe of this size straight back to the system.
const LARGE_BYTES: usize = 40 << 20;
const BYTES_PER_THREAD: usize = 8 << 20;
/// The most columns of a panel, with their copies.
const PANEL_COLS: usize = 1024;

/// Whether so many bytes could be had just now.
pub fn has_room(bytes: usize) -> bool {
    let mut probe = Vec::<u8>::new();
    let is_granted = probe.try_reserve_exact(bytes).is_ok();
    std::hint::black_box(&probe);
    is_granted
}

/// Whether there is scratch for work on a matrix of this shape.
fn has_scratch<T>(engine: Engine<'_>, (rows, cols): (usize, usize), is_unpacked: bool) -> bool {
    let panel_bytes = rows * cols.min(PANEL_COLS) * size_of::<T>();
    has_room(match is_unpacked {
        true => LEAST_BYTES,
        false if rows.max(PACKED_SIDE) * cols.max(PACKED_SIDE) <= HEAP_BYTES / size_of::<T>() => {
            LEAST_BYTES + 6 * HEAP_BYTES
        }
        false => LARGE_BYTES + engine.team.size() * BYTES_PER_THREAD + panel_bytes,
    })
}

/// The block that goes with the block column from `first` on. The schedule gives it to one task at a time.
fn at<X>(blocks: &[(usize, Mutex<X>)], first: usize) -> MutexGuard<'_, X> {
    blocks[blocks.partition_point(|block| block.0 < first)].1.lock().unwrap_or_else(PoisonError::into_inner)
}

/// B ← U⁻¹L⁻¹B, for the lower triangle of `l` and the upper one of `u`.
fn solve_both<T: Element>(
    engine: Engine<'_>,
    l: (MatRef<'_, T>, Diagonal),
    u: (MatRef<'_, T>, Diagonal),
    mut b: MatMut<'_, T>,
) {
    if tiny::solve_both(engine, l, u, b.view_mut()).is_some() {
        return;
    }
    let is_unpacked = b.cols() <= THIN && engine.for_pass::<T>(b.rows().pow(2) / 2).team.size() == 1;
    let is_blocked = has_scratch::<T>(engine, (b.rows(), b.rows().max(b.cols())), is_unpacked);
    let solve = |l: MatRef<'_, T>, diagonal, b: MatMut<'_, T>| match is_blocked {
        true => solve_lower(engine, l, diagonal, b),
        false => plain::solve_lower(l, diagonal, b),
    };
    solve(l.0, l.1, b.view_mut());
    solve(u.0.reverse_rows().reverse_cols(), u.1, b.reverse_rows());
}
