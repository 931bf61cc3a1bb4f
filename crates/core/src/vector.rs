//! Loops over single vectors, shaped so that the compiler can use SIMD without reordering sums.

use crate::{Real, Scalar, c64};
use num_traits::Float;

const LANES: usize = 8;

/// Folds `f(x[i], y[i])` into independent lanes.
#[inline(always)]
fn lanes<X: Copy, Y: Copy, A: Copy>(x: &[X], y: &[Y], start: A, f: impl Fn(A, X, Y) -> A) -> [A; LANES] {
    assert_eq!(x.len(), y.len());
    let mut lanes = [start; LANES];
    let ((x_chunks, x_rest), (y_chunks, y_rest)) = (x.as_chunks::<LANES>(), y.as_chunks::<LANES>());
    for (x, y) in x_chunks.iter().zip(y_chunks) {
        for lane in 0..LANES {
            lanes[lane] = f(lanes[lane], x[lane], y[lane]);
        }
    }
    for ((lane, &x), &y) in lanes.iter_mut().zip(x_rest).zip(y_rest) {
        *lane = f(*lane, x, y);
    }
    lanes
}

/// The largest of `size(x[i], y[i])`, or NaN if one of them is.
#[inline(always)]
fn largest<X: Copy, Y: Copy, R: Real>(x: &[X], y: &[Y], size: impl Fn(X, Y) -> R) -> R {
    let max = lanes(x, y, R::ZERO, |max, x, y| max.larger(size(x, y)));
    let any_nan = x.iter().zip(y).fold(false, |any, (&x, &y)| any | size(x, y).is_nan());
    if any_nan { R::nan() } else { max.into_iter().fold(R::ZERO, R::larger) }
}

/// ‖x‖∞, or NaN if x holds one.
#[inline(always)]
pub fn norm_max<T: Scalar>(x: &[T]) -> T::Real {
    if T::COMPLEX {
        let square = largest(x, x, |x, _| x.modulus_squared());
        if square.is_normal() {
            return square.sqrt();
        }
    }
    largest(x, x, |x, _| x.modulus())
}

/// max |wᵢ xᵢ|, or NaN if x holds one.
pub fn weighted_norm_max<T: Scalar>(x: &[T], weights: &[T::Real]) -> T::Real {
    largest(x, weights, |x, weight| x.modulus() * weight)
}

/// ‖x‖₁.
#[inline(always)]
pub fn norm_1<T: Scalar>(x: &[T]) -> T::Real {
    lanes(x, x, T::Real::ZERO, |sum, x, _| sum + x.modulus()).into_iter().sum()
}

/// ‖x‖₂, with no overflow or underflow on the way.
pub fn norm_2<T: Scalar>(x: &[T]) -> T::Real {
    let square: T::Real = lanes(x, x, T::Real::ZERO, |sum, x, _| sum + x.modulus_squared()).into_iter().sum();
    if square.is_finite() && square > T::Real::min_positive_value().sqrt() {
        return square.sqrt();
    }
    let max = norm_max(x);
    if max == T::Real::ZERO || !max.is_finite() {
        return max;
    }
    max * x.iter().map(|x| (x.modulus() / max).powi(2)).sum::<T::Real>().sqrt()
}

/// xᴴy.
pub fn dot<T: Scalar>(x: &[T], y: &[T]) -> T {
    lanes(x, y, T::ZERO, |sum, x, y| sum + x.conjugate() * y).into_iter().sum()
}

/// xᴴy, summed in double precision.
#[inline(always)]
pub fn wide_dot<T: Scalar>(x: &[T], y: &[T]) -> c64 {
    if T::COMPLEX {
        return lanes(x, y, c64::ZERO, |sum, x, y| sum + x.cast::<c64>().conj() * y.cast::<c64>())
            .into_iter()
            .sum();
    }
    lanes(x, y, 0.0, |sum, x, y| sum + x.re().as_f64() * y.re().as_f64()).into_iter().sum::<f64>().into()
}

/// y += αx.
#[inline(always)]
pub fn add_scaled<T: Scalar>(y: &mut [T], alpha: T, x: &[T]) {
    assert_eq!(x.len(), y.len());
    y.iter_mut().zip(x).for_each(|(y, &x)| *y += alpha * x);
}

/// x ← αx, for a real α.
#[inline(always)]
pub fn scale<T: Scalar>(x: &mut [T], alpha: T::Real) {
    x.iter_mut().for_each(|x| *x = x.times(alpha));
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_nan_anywhere_spoils_every_norm() {
        for at in 0..19 {
            let mut x = [1.0f64; 19];
            x[at] = f64::NAN;
            assert!(norm_max(&x).is_nan() && norm_1(&x).is_nan() && norm_2(&x).is_nan());
        }
    }

    #[test]
    fn the_two_norm_survives_extreme_sizes() {
        for size in [1e-310f64, 1e-170, 1.0, 1e300] {
            assert!((norm_2(&[3.0 * size, 0.0, -4.0 * size]) / size - 5.0).abs() < 1e-12);
        }
    }
}
