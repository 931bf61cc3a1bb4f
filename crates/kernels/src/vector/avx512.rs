//! AVX-512.

use super::{Vector, methods};
use std::arch::x86_64::*;

#[inline(never)]
#[target_feature(enable = "avx2,fma,avx512f,avx512vl,avx512dq,avx512bw")]
pub(crate) unsafe fn with_avx512<R>(f: impl FnOnce() -> R) -> R {
    f()
}

#[inline(always)]
fn first_bits(count: usize) -> u32 {
    (1 << count) - 1
}

/// Left to choose, the compiler moves a tile's sums from register to register in every round.
#[inline]
#[target_feature(enable = "avx512f")]
unsafe fn accumulate(mut sum: __m512, a: __m512, b: __m512) -> __m512 {
    std::arch::asm!("vfmadd231ps {}, {}, {}", inout(zmm_reg) sum, in(zmm_reg) a, in(zmm_reg) b, options(pure, nomem, nostack, preserves_flags));
    sum
}

impl Vector for __m512 {
    type Real = f32;
    const LANES: usize = 16;
    const TILE_VECTORS: usize = 4;

    #[inline(always)]
    unsafe fn enabled<R>(f: impl FnOnce() -> R) -> R {
        with_avx512(f)
    }

    methods! {
        splat(value: f32) -> Self = _mm512_set1_ps(value);
        load(from: *const f32) -> Self = _mm512_loadu_ps(from);
        store(self, to: *mut f32) = _mm512_storeu_ps(to, self);
        load_first(from: *const f32, count: usize) -> Self = _mm512_maskz_loadu_ps(first_bits(count) as u16, from);
        store_first(self, to: *mut f32, count: usize) = _mm512_mask_storeu_ps(to, first_bits(count) as u16, self);
        equal_lanes(self, other: Self) -> u32 = _mm512_cmp_ps_mask::<_CMP_EQ_OQ>(self, other).into();
        add(self, other: Self) -> Self = _mm512_add_ps(self, other);
        sub(self, other: Self) -> Self = _mm512_sub_ps(self, other);
        mul(self, other: Self) -> Self = _mm512_mul_ps(self, other);
        div(self, other: Self) -> Self = _mm512_div_ps(self, other);
        sqrt(self) -> Self = _mm512_sqrt_ps(self);
        abs(self) -> Self = _mm512_abs_ps(self);
        max(self, other: Self) -> Self = _mm512_max_ps(other, self);
        add_product(self, a: Self, b: Self) -> Self = _mm512_fmadd_ps(a, b, self);
        accumulate(self, a: Self, b: Self) -> Self = accumulate(self, a, b);
        sub_product(self, a: Self, b: Self) -> Self = _mm512_fnmadd_ps(a, b, self);
        if_greater(self, other: Self, then: Self, otherwise: Self) -> Self =
            _mm512_mask_blend_ps(_mm512_cmp_ps_mask::<_CMP_GT_OQ>(self, other), otherwise, then);
        zip(self, other: Self) -> (Self, Self) = {
            let low = _mm512_setr_epi32(0, 16, 1, 17, 2, 18, 3, 19, 4, 20, 5, 21, 6, 22, 7, 23);
            let high = _mm512_add_epi32(low, _mm512_set1_epi32(8));
            (_mm512_permutex2var_ps(self, low, other), _mm512_permutex2var_ps(self, high, other))
        };
        zip_pairs(self, other: Self) -> (Self, Self) = {
            let (low, high) = _mm512_castps_pd(self).zip(_mm512_castps_pd(other));
            (_mm512_castpd_ps(low), _mm512_castpd_ps(high))
        };
        swap_pairs(self) -> Self = _mm512_permute_ps::<0xB1>(self);
        spread_pairs(self) -> (Self, Self) = (_mm512_moveldup_ps(self), _mm512_movehdup_ps(self));
    }
}

/// The lanes `low` of the two vectors laid end to end, and the lanes four further on.
#[inline(always)]
unsafe fn pick_twice(a: __m512d, b: __m512d, low: __m512i) -> (__m512d, __m512d) {
    (
        _mm512_permutex2var_pd(a, low, b),
        _mm512_permutex2var_pd(a, _mm512_add_epi64(low, _mm512_set1_epi64(4)), b),
    )
}

impl Vector for __m512d {
    type Real = f64;
    const LANES: usize = 8;
    const TILE_VECTORS: usize = 4;

    #[inline(always)]
    unsafe fn enabled<R>(f: impl FnOnce() -> R) -> R {
        with_avx512(f)
    }

    methods! {
        splat(value: f64) -> Self = _mm512_set1_pd(value);
        load(from: *const f64) -> Self = _mm512_loadu_pd(from);
        store(self, to: *mut f64) = _mm512_storeu_pd(to, self);
        load_first(from: *const f64, count: usize) -> Self = _mm512_maskz_loadu_pd(first_bits(count) as u8, from);
        store_first(self, to: *mut f64, count: usize) = _mm512_mask_storeu_pd(to, first_bits(count) as u8, self);
        equal_lanes(self, other: Self) -> u32 = _mm512_cmp_pd_mask::<_CMP_EQ_OQ>(self, other).into();
        add(self, other: Self) -> Self = _mm512_add_pd(self, other);
        sub(self, other: Self) -> Self = _mm512_sub_pd(self, other);
        mul(self, other: Self) -> Self = _mm512_mul_pd(self, other);
        div(self, other: Self) -> Self = _mm512_div_pd(self, other);
        sqrt(self) -> Self = _mm512_sqrt_pd(self);
        abs(self) -> Self = _mm512_abs_pd(self);
        max(self, other: Self) -> Self = _mm512_max_pd(other, self);
        add_product(self, a: Self, b: Self) -> Self = _mm512_fmadd_pd(a, b, self);
        sub_product(self, a: Self, b: Self) -> Self = _mm512_fnmadd_pd(a, b, self);
        if_greater(self, other: Self, then: Self, otherwise: Self) -> Self =
            _mm512_mask_blend_pd(_mm512_cmp_pd_mask::<_CMP_GT_OQ>(self, other), otherwise, then);
        zip(self, other: Self) -> (Self, Self) = pick_twice(self, other, _mm512_setr_epi64(0, 8, 1, 9, 2, 10, 3, 11));
        zip_pairs(self, other: Self) -> (Self, Self) =
            pick_twice(self, other, _mm512_setr_epi64(0, 1, 8, 9, 2, 3, 10, 11));
        swap_pairs(self) -> Self = _mm512_permute_pd::<0x55>(self);
        spread_pairs(self) -> (Self, Self) = (_mm512_movedup_pd(self), _mm512_permute_pd::<0xFF>(self));
    }
}
