//! A = LLᴴ by Tinetti's schedule, on a grid of one column.
//!
//! The owner of a finished block row sends it to its neighbour. Each rank passes it on and computes its part of that
//! block column, and the owner of the next block row finishes that first. The row goes only as far as the last rank
//! that still has work, so consecutive rows make a chain and cyclic ones a ring.

use super::cholesky::{divide, factor_square, require_positive};
use super::{Site, by_rows};
use crate::Frame;
use crate::route::{Channel, Group, Route};
use backsolve_core::{Mat, MatMut};
use backsolve_dense::{Element, Halt};
use std::ops::Range;

/// Larger blocks of the layout are sent in rows of this height.
const MOST_ROWS: usize = 64;

/// Some rows of L that are sent together.
struct Step {
    rows: Range<usize>,
    owner: usize,
    /// How far round the ring they go.
    hops: usize,
}

pub(super) fn factor<T: Element>(site: Site<'_>, mut a: MatMut<'_, T>) -> Result<(), Halt> {
    let Frame { network, rows, cols, .. } = site.frame;
    assert_eq!(cols.group.len, 1);
    let (ring, steps) = (rows.group, steps(site));
    let place = |index: usize| rows.own.partition_point(|&own| own < index);
    // After a pivot that is not positive the steps go on with useless numbers, so that no rank is left waiting.
    let mut first_failure = [usize::MAX];
    let mut finish = |step: &Step, a: MatMut<'_, T>| {
        let row = a.block(place(step.rows.start)..place(step.rows.end), ..step.rows.end);
        finish_row(site, step, row, &mut first_failure[0])
    };

    let first = steps.first().filter(|step| step.owner == rows.me);
    let mut ahead = first.map(|step| finish(step, a.view_mut())).transpose()?;
    let comes_here = |step: &Step| distance(ring, step.owner, rows.me) <= step.hops;
    for (index, step) in steps.iter().enumerate().filter(|(_, step)| comes_here(step)) {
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
            compute_column(site, &row, a.view_mut().block(rest..rest + next.rows.len(), ..))?;
            (ahead, rest) = (Some(finish(next, a.view_mut())?), rest + next.rows.len());
        }
        compute_column(site, &row, a.view_mut().block(rest.., ..))?;
        site.engine.report(step.rows.end as f64 / cols.own.len() as f64)?;
    }
    network.reduce_all(&mut first_failure, usize::min)?;
    require_positive(if first_failure[0] == usize::MAX { 0 } else { first_failure[0] })
}

fn steps(site: Site<'_>) -> Vec<Step> {
    let (ring, deal, height) = (site.frame.rows.group, &site.frame.rows.deal, site.engine.block(MOST_ROWS));
    let ends: Vec<_> =
        (0..ring.len).map(|member| deal.indices_of(member).last().map_or(0, |last| last + 1)).collect();
    let mut steps = Vec::new();
    for (block, owner) in (0..deal.blocks()).map(|k| (deal.block(k), deal.owner(k))) {
        for rows in block.clone().step_by(height).map(|top| top..block.end.min(top + height)) {
            let busy = (0..ring.len).filter(|&member| ends[member] > rows.end);
            let hops = busy.map(|member| distance(ring, owner, member)).max().unwrap_or(0);
            steps.push(Step { rows, owner, hops });
        }
    }
    steps
}

fn distance(ring: Group, from: usize, to: usize) -> usize {
    (to + ring.len - from) % ring.len
}

/// L₁₁L₁₁ᴴ = A₁₁ − L₁₀L₁₀ᴴ. Starts the finished row on its way, and returns a copy.
fn finish_row<T: Element>(
    site: Site<'_>,
    step: &Step,
    mut row: MatMut<'_, T>,
    first_failure: &mut usize,
) -> Result<Mat<T>, Halt> {
    let (l10, mut a11) = row.view_mut().split_cols(step.rows.start);
    site.subtract_product(a11.view_mut(), l10.view(), l10.view().adjoint())?;
    if let failed @ 1.. = factor_square(site, a11, step.rows.start)? {
        *first_failure = failed.min(*first_failure);
    }
    site.frame.network.send_matrix(site.engine, Route::Ring(site.frame.rows.group, step.hops), row.view());
    let mut copy = by_rows(row.rows(), row.cols())?;
    site.engine.copy(copy.view_mut(), row.view());
    Ok(copy)
}

/// L₂₁ ← (A₂₁ − L₂₀ L₁₀ᴴ) L₁₁⁻ᴴ, where `row` is L₁₀ beside L₁₁.
fn compute_column<T: Element>(site: Site<'_>, row: &Mat<T>, a: MatMut<'_, T>) -> Result<(), Halt> {
    let done = row.cols() - row.rows();
    let ((l10, l11), (l20, mut a21)) =
        (row.view().split_cols(done), a.block(.., ..row.cols()).split_cols(done));
    site.subtract_product(a21.view_mut(), l20.view(), l10.adjoint())?;
    divide(site, l11, a21);
    Ok(())
}
