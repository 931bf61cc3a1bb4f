//! PA = LU for any shape. Pivots count from 1.

use super::{by_rows, has_scratch, plain, solve_both, tiny};
use crate::lu::{eliminate, is_small};
use crate::{Diagonal, Element, Engine, Pivoting};
use backsolve_core::{MatMut, MatRef};
use backsolve_kernels::MOST_PANEL_ROWS;

/// Up to this many columns go straight to the panel kernel, which needs no scratch.
const ONE_PANEL: usize = 20;

/// The matrix of a solve.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Op {
    /// A
    Plain,
    /// Aᵀ
    Transpose,
    /// Aᴴ
    Adjoint,
}

/// Overwrites `a` with L and U. Step i exchanges rows i and `pivots[i] − 1`, of which there are min(m, n).
/// An error is the first pivot that is exactly zero, from 0; the factors are complete all the same.
pub fn factor_lu<T: Element>(
    engine: Engine<'_>,
    mut a: MatMut<'_, T>,
    pivots: &mut [i32],
) -> Result<(), usize> {
    assert!(pivots.len() == a.rows().min(a.cols()) && (a.has_contiguous_cols() || a.has_contiguous_rows()));
    if !pivots.is_empty() && tiny::factor_lu(engine, a.view_mut(), pivots).is_none() {
        factor_any(engine, a.view_mut(), pivots);
    }
    (0..pivots.len()).find(|&i| a[(i, i)] == T::ZERO).map_or(Ok(()), Err)
}

fn factor_any<T: Element>(engine: Engine<'_>, mut a: MatMut<'_, T>, pivots: &mut [i32]) {
    let is_one_panel = a.cols() <= engine.block(ONE_PANEL);
    if is_one_panel && a.has_contiguous_cols() && (a.cols()..=MOST_PANEL_ROWS).contains(&a.rows()) {
        let rows = &mut [0; ONE_PANEL][..a.cols()];
        engine.kernels().factor_lu_panel(a, rows, Pivoting::Partial);
        return pivots.iter_mut().zip(rows).for_each(|(pivot, row)| *pivot = *row as i32 + 1);
    }
    let is_unpacked = a.cols() <= a.rows() && is_small::<T>(engine, a.rows());
    let is_blocked = a.rows() <= MOST_PANEL_ROWS && has_scratch::<T>(engine, a.shape(), is_unpacked);
    let (mut left, right) = a.view_mut().split_cols(pivots.len());
    if let Some(rows) = is_blocked.then(|| by_rows::factor(engine, left.view_mut())).flatten() {
        if !right.is_empty() {
            eliminate(engine, left.view(), &rows, right);
        }
        pivots.iter_mut().zip(rows).for_each(|(pivot, row)| *pivot = row as i32 + 1);
    } else {
        plain::factor_lu(a, pivots);
    }
}

/// B ← op(A)⁻¹B, from the factors of a square A.
pub fn solve_lu<T: Element>(
    engine: Engine<'_>,
    lu: MatRef<'_, T>,
    pivots: &[i32],
    op: Op,
    mut b: MatMut<'_, T>,
) {
    let exchanges = pivots.iter().map(|&row| row as usize - 1).enumerate();
    if op == Op::Plain {
        engine.kernels().swap_rows(b.view_mut(), exchanges);
        return solve_both(engine, (lu, Diagonal::Unit), (lu, Diagonal::Stored), b);
    }
    let lu = if op == Op::Adjoint { lu.adjoint() } else { lu.t() };
    solve_both(engine, (lu, Diagonal::Stored), (lu, Diagonal::Unit), b.view_mut());
    engine.kernels().swap_rows(b, exchanges.rev());
}
