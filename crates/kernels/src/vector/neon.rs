//! NEON, which every 64-bit Arm CPU has.

use super::{Vector, methods};
use std::arch::aarch64::*;

impl Vector for float32x4_t {
    type Real = f32;
    const LANES: usize = 4;
    const TILE_VECTORS: usize = 4;

    #[inline(never)]
    unsafe fn enabled<R>(f: impl FnOnce() -> R) -> R {
        f()
    }

    methods! {
        splat(value: f32) -> Self = vdupq_n_f32(value);
        load(from: *const f32) -> Self = vld1q_f32(from);
        store(self, to: *mut f32) = vst1q_f32(to, self);
        add(self, other: Self) -> Self = vaddq_f32(self, other);
        sub(self, other: Self) -> Self = vsubq_f32(self, other);
        mul(self, other: Self) -> Self = vmulq_f32(self, other);
        div(self, other: Self) -> Self = vdivq_f32(self, other);
        sqrt(self) -> Self = vsqrtq_f32(self);
        abs(self) -> Self = vabsq_f32(self);
        max(self, other: Self) -> Self = other.if_greater(self, other, self);
        add_product(self, a: Self, b: Self) -> Self = vfmaq_f32(self, a, b);
        sub_product(self, a: Self, b: Self) -> Self = vfmsq_f32(self, a, b);
        if_greater(self, other: Self, then: Self, otherwise: Self) -> Self =
            vbslq_f32(vcgtq_f32(self, other), then, otherwise);
        zip(self, other: Self) -> (Self, Self) = (vzip1q_f32(self, other), vzip2q_f32(self, other));
        zip_pairs(self, other: Self) -> (Self, Self) = {
            let (low, high) = vreinterpretq_f64_f32(self).zip(vreinterpretq_f64_f32(other));
            (vreinterpretq_f32_f64(low), vreinterpretq_f32_f64(high))
        };
        swap_pairs(self) -> Self = vrev64q_f32(self);
        spread_pairs(self) -> (Self, Self) = (vtrn1q_f32(self, self), vtrn2q_f32(self, self));
    }
}

impl Vector for float64x2_t {
    type Real = f64;
    const LANES: usize = 2;
    const TILE_VECTORS: usize = 4;

    #[inline(never)]
    unsafe fn enabled<R>(f: impl FnOnce() -> R) -> R {
        f()
    }

    methods! {
        splat(value: f64) -> Self = vdupq_n_f64(value);
        load(from: *const f64) -> Self = vld1q_f64(from);
        store(self, to: *mut f64) = vst1q_f64(to, self);
        add(self, other: Self) -> Self = vaddq_f64(self, other);
        sub(self, other: Self) -> Self = vsubq_f64(self, other);
        mul(self, other: Self) -> Self = vmulq_f64(self, other);
        div(self, other: Self) -> Self = vdivq_f64(self, other);
        sqrt(self) -> Self = vsqrtq_f64(self);
        abs(self) -> Self = vabsq_f64(self);
        max(self, other: Self) -> Self = other.if_greater(self, other, self);
        add_product(self, a: Self, b: Self) -> Self = vfmaq_f64(self, a, b);
        sub_product(self, a: Self, b: Self) -> Self = vfmsq_f64(self, a, b);
        if_greater(self, other: Self, then: Self, otherwise: Self) -> Self =
            vbslq_f64(vcgtq_f64(self, other), then, otherwise);
        zip(self, other: Self) -> (Self, Self) = (vzip1q_f64(self, other), vzip2q_f64(self, other));
        zip_pairs(self, other: Self) -> (Self, Self) = (self, other);
        swap_pairs(self) -> Self = vextq_f64::<1>(self, self);
        spread_pairs(self) -> (Self, Self) = self.zip(self);
    }
}
