//! LU and Cholesky in the caller's own array, with contiguous columns, as LAPACK has them.
//!
//! Nothing here fails for want of memory: without room for scratch, plain loops take over.

mod cholesky;
mod lu;
mod plain;

pub use cholesky::{Half, factor_cholesky, solve_cholesky};
pub use lu::{Op, factor_lu, solve_lu};

use crate::{Diagonal, Element, Engine, solve_lower};
use backsolve_core::{MatMut, MatRef};

/// Small work needs this much scratch beside a few copies of its matrix.
const LEAST_BYTES: usize = 48 << 10;
/// Up to this size of matrix, all scratch comes from the heap.
const SMALL_BYTES: usize = 256 << 10;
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

/// Whether there is scratch for blocked work on a matrix of this shape.
fn has_scratch<T>(engine: Engine<'_>, (rows, cols): (usize, usize)) -> bool {
    has_room(match rows.saturating_mul(cols).saturating_mul(size_of::<T>()) {
        bytes @ ..=SMALL_BYTES => LEAST_BYTES + 6 * bytes,
        _ => {
            LARGE_BYTES + engine.team.size() * BYTES_PER_THREAD + rows * cols.min(PANEL_COLS) * size_of::<T>()
        }
    })
}

/// B ← U⁻¹L⁻¹B, for the lower triangle of `l` and the upper one of `u`.
fn solve_both<T: Element>(
    engine: Engine<'_>,
    l: (MatRef<'_, T>, Diagonal),
    u: (MatRef<'_, T>, Diagonal),
    mut b: MatMut<'_, T>,
) {
    let is_blocked = has_scratch::<T>(engine, (b.rows(), b.rows().max(b.cols())));
    let solve = |l: MatRef<'_, T>, diagonal, b: MatMut<'_, T>| match is_blocked {
        true => solve_lower(engine, l, diagonal, b),
        false => plain::solve_lower(l, diagonal, b),
    };
    solve(l.0, l.1, b.view_mut());
    solve(u.0.reverse_rows().reverse_cols(), u.1, b.reverse_rows());
}
