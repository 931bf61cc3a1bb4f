//! A = LLᴴ by Tinetti's schedule, on a grid of one column.
//!
//! The owner of a finished block row sends it to its neighbour. Each rank passes it on and computes its part of that
//! block column, and the owner of the next block row finishes that first. The row goes only as far as the last rank
//! that still has work, so consecutive rows make a chain and cyclic ones a ring.

use super::cholesky::{divide, factor_square, require_positive};
use super::{Site, by_rows};
use crate::Frame;
use crate::route::{Channel, Route};
use backsolve_core::{Mat, MatMut};
use backsolve_dense::{Element, Halt};
use std::ops::Range;

/// Larger blocks of the layout are sent in rows of this height.
const MOST_ROWS: usize = 64;

/// Some rows of L that are sent together.
#[derive(Clone)]
struct Step {
    rows: Range<usize>,
    owner: usize,
}

pub(super) fn factor<T: Element>(site: Site<'_>, mut a: MatMut<'_, T>) -> Result<(), Halt> {
    let Frame { network, rows, cols, .. } = site.frame;
    assert_eq!(cols.group.len, 1);
    let (ring, height, n) = (rows.group, site.engine.block(MOST_ROWS), cols.own.len());
    let cut = |k| {
        rows.deal.block(k).step_by(height).map(move |top| Step {
            rows: top..rows.deal.block(k).end.min(top + height),
            owner: rows.deal.owner(k),
        })
    };
    let steps: Vec<_> = (0..rows.deal.blocks()).flat_map(cut).collect();
    let ends: Vec<_> =
        (0..ring.len).map(|member| rows.deal.indices_of(member).last().map_or(0, |last| last + 1)).collect();
    let distance = |step: &Step, member: usize| (member + ring.len - step.owner) % ring.len;
    let hops = |step: &Step| {
        (0..ring.len)
            .filter(|&member| ends[member] > step.rows.end)
            .map(|member| distance(step, member))
            .max()
            .unwrap_or(0)
    };
    let place = |index: usize| rows.own.partition_point(|&own| own < index);

    // After a pivot that is not positive the steps go on with useless numbers, so that no rank is left waiting.
    let mut verdict = [usize::MAX];
    let mut finish = |step: &Step, a: MatMut<'_, T>| {
        let mut row = a.block(place(step.rows.start)..place(step.rows.end), ..step.rows.end);
        let (left, mut square) = row.view_mut().split_cols(step.rows.start);
        site.subtract_product(square.view_mut(), left.view(), left.view().adjoint())?;
        if let failed @ 1.. = factor_square(site, square, step.rows.start)? {
            verdict[0] = verdict[0].min(failed);
        }
        network.send_matrix(site.engine, Route::Ring(ring, hops(step)), row.view());
        let mut copy = by_rows(row.rows(), row.cols())?;
        site.engine.copy(copy.view_mut(), row.view());
        Ok::<_, Halt>(copy)
    };
    // L₂₁ ← (A₂₁ − L₂₀ L₁₀ᴴ) L₁₁⁻ᴴ
    let compute_column = |row: &Mat<T>, a: MatMut<'_, T>| {
        let done = row.cols() - row.rows();
        let ((l10, l11), (l20, mut a21)) =
            (row.view().split_cols(done), a.block(.., ..row.cols()).split_cols(done));
        site.subtract_product(a21.view_mut(), l20.view(), l10.adjoint())?;
        divide(site, l11, a21);
        Ok::<_, Halt>(())
    };

    let mut ahead = steps
        .first()
        .filter(|step| step.owner == rows.me)
        .map(|step| finish(step, a.view_mut()))
        .transpose()?;
    for (index, step) in steps.iter().enumerate().filter(|(_, step)| distance(step, rows.me) <= hops(step)) {
        let mut row = ahead.take().map_or_else(|| by_rows(step.rows.len(), step.rows.end), Ok)?;
        if step.owner != rows.me {
            network.receive_matrix(
                site.engine,
                ring.rank(step.owner),
                Channel::Ring(ring),
                row.view_mut(),
            )?;
        }
        let mut rest = place(step.rows.end);
        if let Some(next) = steps.get(index + 1).filter(|next| next.owner == rows.me) {
            compute_column(&row, a.view_mut().block(rest..rest + next.rows.len(), ..))?;
            (ahead, rest) = (Some(finish(next, a.view_mut())?), rest + next.rows.len());
        }
        compute_column(&row, a.view_mut().block(rest.., ..))?;
        site.engine.report(step.rows.end as f64 / n as f64)?;
    }
    network.reduce_all(&mut verdict, usize::min)?;
    require_positive(if verdict[0] == usize::MAX { 0 } else { verdict[0] })
}
