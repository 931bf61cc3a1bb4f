//! Single-precision factors, and refinement with them.

use backsolve_core::{MatMut, MatRef};
use backsolve_dense::in_place::Half;
use backsolve_dense::{Element, Engine};

/// Solves by LU, or by Cholesky on one `half`, and gives the number of corrections. An error is the negative ITER.
pub(super) fn solve<T: Element>(
    _engine: Engine<'_>,
    _a: MatRef<'_, T>,
    _half: Option<Half>,
    _pivots: &mut [i32],
    _b: MatRef<'_, T>,
    _x: MatMut<'_, T>,
    _swork: &mut [T::Other],
) -> Result<usize, i32> {
    Err(-1)
}
