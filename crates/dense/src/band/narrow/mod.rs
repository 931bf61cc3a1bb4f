//! Tridiagonal and other narrow bands, in one sweep down and one back up.
//!
//! Each step waits for the division of the one before, which leaves the core idle enough to carry the
//! right-hand sides and a condition estimate along for free.

mod registers;
mod ring;
mod stripe;

use super::BandRef;
use crate::{Engine, Findings, Halt, RowScaling};
use backsolve_core::{Buffer, HUGE_PAGE, MatMut, MatRef, Real, Scalar, vector};
use backsolve_kernels::Element;
use num_traits::Float;
use std::array::from_fn;
use stripe::{STRIPE, Stripe};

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
    let (widths, together) = if half <= 4 { ((half, half), 4) } else { (a.widths(), usize::MAX) };
    // The sweeps use one thread, so all fetch the pages of a long X first.
    let pages = x.view_mut().row_blocks(HUGE_PAGE / size_of::<T>());
    engine.team.at_most(pages.len() / 2).for_each(pages, |(_, mut page)| page[(0, 0)] = T::ZERO);
    let (mut condition, mut doubt) = (0.0, 0.0);
    for ((_, b), (_, x)) in b.col_blocks(together).zip(x.view_mut().col_blocks(together)) {
        let sweeps = match (half, b.cols()) {
            (1, 1) => registers::sweeps::<T, 1, 3, 1>,
            (2, 1) => registers::sweeps::<T, 2, 5, 1>,
            (4, 1) => registers::sweeps::<T, 4, 9, 1>,
            (1, _) => registers::sweeps::<T, 1, 3, 4>,
            (2, _) => registers::sweeps::<T, 2, 5, 4>,
            (4, _) => registers::sweeps::<T, 4, 9, 4>,
            _ => ring::sweeps,
        };
        let mut stripe = Stripe::new(a, widths, b, scaling);
        (condition, doubt) = sweeps(engine, &mut stripe, x)?;
    }
    let (backward_error, row_spread) = check(engine, a, b, x.view());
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

/// The largest of |rᵢ| / (‖aᵢ‖₁‖x‖∞), or NaN if a row of A or a column of X is too large or too small to be sure.
/// Also the ratio of the largest row sum to the smallest.
fn check<T: Element>(
    engine: Engine<'_>,
    a: BandRef<'_, T>,
    b: MatRef<'_, T>,
    x: MatRef<'_, T>,
) -> (f64, f64) {
    let ((n, cols), (lower, upper)) = (x.shape(), a.widths());
    let engine = engine.for_pass::<T>(n * (lower + upper + 3) * cols);
    let height = engine.share(n, 256 * STRIPE, STRIPE).next_multiple_of(STRIPE);
    let parts = engine.team.map((0..n).step_by(height), |first| {
        let (mut sizes, mut x_near) =
            (vec![[T::Real::ZERO; 4]; cols], Buffer::scratch(STRIPE + lower + upper));
        let (mut r, mut sums) = ([T::ZERO; STRIPE], [T::Real::ZERO; STRIPE]);
        for top in (first..n.min(first + height)).step_by(STRIPE) {
            let (rows, near) =
                (top..n.min(top + STRIPE), top.saturating_sub(lower)..n.min(top + STRIPE + upper));
            for (col, sizes) in sizes.iter_mut().enumerate() {
                let (r, sums, x_near) =
                    (&mut r[..rows.len()], &mut sums[..rows.len()], &mut x_near[..near.len()]);
                engine.kernels().copy(MatMut::column(r), b.block(rows.clone(), col..=col));
                engine.kernels().copy(MatMut::column(x_near), x.block(near.clone(), col..=col));
                engine.isa.vectorize(
                    #[inline(always)]
                    || {
                        sums.fill(T::Real::ZERO);
                        for run in a.runs(rows.clone()) {
                            let (len, at) = (run.entries.len(), run.row - top);
                            let (r, sums, x) = (
                                &mut r[at..][..len],
                                &mut sums[at..][..len],
                                &x_near[run.col - near.start..][..len],
                            );
                            for k in 0..len {
                                (r[k], sums[k]) =
                                    (r[k] - a.entry(run.entries[k]) * x[k], sums[k] + run.entries[k].abs1());
                            }
                        }
                        let largest_sum = vector::norm_max(sums);
                        let weights = sums;
                        for (r, sum) in r.iter_mut().zip(&mut *weights) {
                            *sum = weight::<T>(*sum);
                            *r = r.times(*sum);
                        }
                        *sizes = larger_of(
                            *sizes,
                            [
                                vector::norm_max(r),
                                vector::norm_max(x_near),
                                vector::norm_max(weights),
                                largest_sum,
                            ],
                        );
                    },
                );
            }
        }
        sizes
    });

    let totals = |col: usize| parts.iter().map(|sizes| sizes[col]).fold([T::Real::ZERO; 4], larger_of);
    let [.., weight, largest_sum] = totals(0);
    let least = Findings::least_size::<T>();
    let of_column = |col: usize| match totals(col) {
        [residual, x_norm, ..] if x_norm.finite() && x_norm > least * weight.max(T::Real::ONE) => {
            (residual / x_norm).as_f64()
        }
        [residual, ..] if residual == T::Real::ZERO && (0..n).all(|i| b.at(i, col) == T::ZERO) => 0.0,
        _ => f64::NAN,
    };
    (vector::norm_max(&(0..cols).map(of_column).collect::<Vec<_>>()), (weight * largest_sum).as_f64())
}

/// At least 1/‖aᵢ‖₁, from the row's sum of |re| + |im|; or NaN if that overflowed.
#[inline(always)]
fn weight<T: Scalar>(sum: T::Real) -> T::Real {
    T::Real::nearest(if T::COMPLEX { std::f64::consts::SQRT_2 } else { 1.0 }) / sum + sum * T::Real::ZERO
}

/// Entry by entry, keeping any NaN.
#[inline(always)]
fn larger_of<R: Real>(a: [R; 4], b: [R; 4]) -> [R; 4] {
    from_fn(|k| if b[k].is_nan() { b[k] } else { a[k].larger(b[k]) })
}
