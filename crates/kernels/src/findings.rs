//! What the fused solvers, of stacks and of narrow bands, have in common.

use backsolve_core::{Real, Scalar};

/// Whether a fused solve scales the rows, which changes the pivots.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RowScaling {
    /// No: the pivots are LAPACK's, and so is the accuracy.
    None,
    /// By powers of two, to about the same size.
    Even,
}

/// What a fused solve found out about its answer. A figure is NaN or infinite if anything left the safe range.
#[derive(Clone, Copy, Debug, Default)]
pub struct Findings {
    /// The largest of |rᵢ| / (‖aᵢ‖₁‖x‖∞ + |bᵢ|), or more. It bounds the normwise error under any row scaling.
    pub backward_error: f64,
    /// LINPACK's estimate of the 1-norm condition, with the columns scaled to sums of one: ‖A⁻ᴴp‖∞, where each entry
    /// of p is about its column's sum, and gets the sign that makes U⁻ᴴp grow.
    pub condition: f64,
    /// By what factor the condition after scaling rows and then columns may exceed that. Rows of uneven size
    /// count, and so does growth in U, since it blurs a zero pivot.
    pub doubt: f64,
}

impl Findings {
    /// The doubt without growth. The signs are blind to L, whose worst direction may get only a random share of p.
    #[inline]
    pub fn doubt_at(order: usize) -> f64 {
        (32.0 * (order as f64).sqrt()).max(128.0)
    }

    /// Above this, the rounding errors of a number do not underflow.
    #[inline(always)]
    pub fn least_size<T: Scalar>() -> T::Real {
        T::Real::power_of_two(8 - T::Real::MAX_EXPONENT - T::Real::nearest(T::ROUNDOFF).exponent())
    }

    /// Each part of entry `i` of p, for a column sum of one. Its size is irregular, so that no pattern in a matrix
    /// cancels it, and its sign is the one to take where U has no clear preference.
    #[inline(always)]
    pub fn push<T: Scalar>(i: usize) -> T::Real {
        let mixed = (i as u32).wrapping_add(1).wrapping_mul(0x9E37_79B9);
        let mixed = (mixed ^ mixed >> 15).wrapping_mul(0x85EB_CA6B) as i32;
        let irregular = f64::from(mixed) / 2f64.powi(33);
        T::Real::nearest((1f64.copysign(irregular) - irregular) * if T::COMPLEX { 0.7 } else { 1.0 })
    }
}
