//! The backward error of a narrow band's answer, a stripe of rows at a time.

use super::stripe::STRIPE;
use crate::band::BandRef;
use crate::{Engine, Findings};
use backsolve_core::{Buffer, MatMut, MatRef, Real, Scalar, padded_stride, vector};
use backsolve_kernels::Element;
use num_traits::Float;
use std::array::from_fn;

/// The columns that are gathered at once. From rows, that costs no more than one.
const GATHERED: usize = 16;

/// The largest of |rᵢ| / (‖aᵢ‖₁‖x‖∞), or NaN if a row of A or a column of X is too large or too small to be sure.
/// Also the ratio of the largest row sum to the smallest.
pub(super) fn check<T: Element>(
    engine: Engine<'_>,
    a: BandRef<'_, T>,
    b: MatRef<'_, T>,
    x: MatRef<'_, T>,
) -> (f64, f64) {
    let ((n, cols), (lower, upper)) = (x.shape(), a.widths());
    let engine = engine.for_pass::<T>(n * (lower + upper + 3) * cols);
    let height = engine.share(n, 256 * STRIPE, STRIPE).next_multiple_of(STRIPE);
    let parts = engine.team.map((0..n).step_by(height), |first| {
        let (mut sizes, mut sums) = (vec![[T::Real::ZERO; 4]; cols], [T::Real::ZERO; STRIPE]);
        let stride = padded_stride::<T>(STRIPE + lower + upper);
        let mut buffer = Buffer::scratch(2 * cols.min(GATHERED) * stride);
        let (sides, answers) = buffer.split_at_mut(cols.min(GATHERED) * stride);
        for top in (first..n.min(first + height)).step_by(STRIPE) {
            let (rows, near) =
                (top..n.min(top + STRIPE), top.saturating_sub(lower)..n.min(top + STRIPE + upper));
            for (col, sizes) in sizes.iter_mut().enumerate() {
                if col % GATHERED == 0 {
                    for (to, from, rows) in [(&mut *sides, b, &rows), (&mut *answers, x, &near)] {
                        let from = from.block(rows.clone(), col..cols.min(col + GATHERED));
                        engine
                            .kernels()
                            .copy(MatMut::from_rows(to, from.cols(), from.rows(), stride).t(), from);
                    }
                }
                let at = col % GATHERED * stride;
                let (r, sums, x_near) =
                    (&mut sides[at..][..rows.len()], &mut sums[..rows.len()], &answers[at..][..near.len()]);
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
