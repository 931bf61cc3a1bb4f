//! Tridiagonal and other narrow bands, in one sweep down and one back up.
//!
//! Each step waits for the division of the one before, which leaves the core idle enough to carry the
//! right-hand sides and a condition estimate along for free.

mod check;
mod registers;
mod ring;
mod stripe;

use super::BandRef;
use crate::{Engine, Findings, Halt, RowScaling};
use backsolve_core::{Buffer, HUGE_PAGE, MatMut, MatRef, Real, Scalar};
use backsolve_kernels::Element;
use num_traits::Float;
use stripe::Stripe;

/// Whether a band with `cols` right-hand sides is best solved by [`solve_narrow`]. With more of either, blocks gain
/// more than fusing does.
pub fn is_narrow((lower, upper): (usize, usize), cols: usize) -> bool {
    let most_cols = match lower + upper {
        _ if lower.max(upper) <= 4 => 128,
        0..=64 => 32,
        _ => 16,
    };
    (1..=most_cols).contains(&cols)
        && lower + upper > 0
        && lower < ring::MOST_SLOTS
        && (lower + 8) * (lower + upper) <= 12_000
}

/// Solves AX = B by LU with partial pivoting, and measures the answer. The band must be narrow.
pub fn solve_narrow<T: Element>(
    engine: Engine<'_>,
    (a, scaling): (BandRef<'_, T>, RowScaling),
    b: MatRef<'_, T>,
    mut x: MatMut<'_, T>,
) -> Result<Findings, Halt> {
    assert!(is_narrow(a.widths(), b.cols()) && b.shape() == x.shape() && b.rows() == a.order());
    let half = a.widths().0.max(a.widths().1).next_power_of_two();
    let (widths, together) = if half <= 4 { ((half, half), 4) } else { (a.widths(), b.cols()) };
    // A sweep uses one thread, so all fetch the pages of a long X first.
    let pages = x.view_mut().row_blocks(HUGE_PAGE / size_of::<T>());
    engine.team.at_most(pages.len() / 2).for_each(pages, |(_, mut page)| page[(0, 0)] = T::ZERO);
    let sweep = |engine, b: MatRef<'_, T>, x: MatMut<'_, T>| {
        let sweeps = match (half, b.cols()) {
            (1, 1) => registers::sweeps::<T, 1, 3, 1>,
            (2, 1) => registers::sweeps::<T, 2, 5, 1>,
            (4, 1) => registers::sweeps::<T, 4, 9, 1>,
            (1, _) => registers::sweeps::<T, 1, 3, 4>,
            (2, _) => registers::sweeps::<T, 2, 5, 4>,
            (4, _) => registers::sweeps::<T, 4, 9, 4>,
            _ => ring::sweeps,
        };
        sweeps(engine, &mut Stripe::new(a, widths, b, scaling), x)
    };
    // Every sweep finds the same condition. Threads take runs of them, so that they seldom share a cache line of X.
    let count = b.cols().div_ceil(together);
    let team = engine.for_pass::<T>(8 * b.rows() * b.cols()).team.at_most(count);
    let (width, inner) =
        (count.div_ceil(team.size()) * together, if team.size() > 1 { engine.alone() } else { engine });
    let runs = team.map(b.col_blocks(width).zip(x.view_mut().col_blocks(width)), |((_, b), (_, x))| {
        b.col_blocks(together)
            .zip(x.col_blocks(together))
            .try_fold((0.0, 0.0), |_, ((_, b), (_, x))| sweep(inner, b, x))
    });
    let (condition, doubt) = runs.into_iter().try_fold((0.0, 0.0), |_, run| run)?;
    let (backward_error, row_spread) = check::check(engine, a, b, x.view());
    let unevenness = if scaling == RowScaling::None { (row_spread / 4.0).max(1.0) } else { 1.0 };
    Ok(Findings { backward_error, condition, doubt: doubt * unevenness })
}

/// Room for what the sweep down leaves for the sweep up. All threads fetch its pages.
fn records<T: Element>(engine: Engine<'_>, len: usize) -> Result<Buffer<T>, Halt> {
    let mut records = Buffer::new(len)?;
    let pages = records.chunks_mut(HUGE_PAGE / size_of::<T>());
    engine.team.at_most(pages.len() / 16).for_each(pages, |page| page[0] = T::ZERO);
    Ok(records)
}

/// The next entry of the estimator's solution with the unit triangle, whose earlier entries add up to `pending`.
#[inline(always)]
fn pushed<T: Scalar>(pending: T, push: T::Real) -> T {
    let lean = push * T::Real::nearest(0.25);
    pending + T::from_parts(push.copysign(pending.re() + lean), push.copysign(pending.im() + lean))
}
