//! AVX2 with FMA.

use super::{Vector, methods};
use std::arch::x86_64::*;

#[inline(never)]
#[target_feature(enable = "avx2,fma")]
pub(crate) unsafe fn with_avx2<R>(f: impl FnOnce() -> R) -> R {
    f()
}

/// All ones in the first `words` 32-bit lanes.
#[inline(always)]
unsafe fn first_words(words: usize) -> __m256i {
    _mm256_cmpgt_epi32(_mm256_set1_epi32(words as i32), _mm256_setr_epi32(0, 1, 2, 3, 4, 5, 6, 7))
}

/// The two lower halves, and the two upper ones. AVX2 interleaves only within halves.
#[inline(always)]
unsafe fn zip_halves(a: __m256d, b: __m256d) -> (__m256d, __m256d) {
    (_mm256_permute2f128_pd::<0x20>(a, b), _mm256_permute2f128_pd::<0x31>(a, b))
}

#[inline(always)]
unsafe fn as_singles((a, b): (__m256d, __m256d)) -> (__m256, __m256) {
    (_mm256_castpd_ps(a), _mm256_castpd_ps(b))
}

impl Vector for __m256 {
    type Real = f32;
    const LANES: usize = 8;
    const TILE_VECTORS: usize = 2;

    #[inline(always)]
    unsafe fn enabled<R>(f: impl FnOnce() -> R) -> R {
        with_avx2(f)
    }

    methods! {
        splat(value: f32) -> Self = _mm256_set1_ps(value);
        load(from: *const f32) -> Self = _mm256_loadu_ps(from);
        store(self, to: *mut f32) = _mm256_storeu_ps(to, self);
        load_first(from: *const f32, count: usize) -> Self = _mm256_maskload_ps(from, first_words(count));
        store_first(self, to: *mut f32, count: usize) = _mm256_maskstore_ps(to, first_words(count), self);
        equal_lanes(self, other: Self) -> u32 = _mm256_movemask_ps(_mm256_cmp_ps::<_CMP_EQ_OQ>(self, other)) as u32;
        add(self, other: Self) -> Self = _mm256_add_ps(self, other);
        sub(self, other: Self) -> Self = _mm256_sub_ps(self, other);
        mul(self, other: Self) -> Self = _mm256_mul_ps(self, other);
        div(self, other: Self) -> Self = _mm256_div_ps(self, other);
        sqrt(self) -> Self = _mm256_sqrt_ps(self);
        abs(self) -> Self = _mm256_andnot_ps(Self::splat(-0.0), self);
        max(self, other: Self) -> Self = _mm256_max_ps(other, self);
        add_product(self, a: Self, b: Self) -> Self = _mm256_fmadd_ps(a, b, self);
        sub_product(self, a: Self, b: Self) -> Self = _mm256_fnmadd_ps(a, b, self);
        if_greater(self, other: Self, then: Self, otherwise: Self) -> Self =
            _mm256_blendv_ps(otherwise, then, _mm256_cmp_ps::<_CMP_GT_OQ>(self, other));
        zip(self, other: Self) -> (Self, Self) = as_singles(zip_halves(
            _mm256_castps_pd(_mm256_unpacklo_ps(self, other)),
            _mm256_castps_pd(_mm256_unpackhi_ps(self, other)),
        ));
        zip_pairs(self, other: Self) -> (Self, Self) = as_singles(_mm256_castps_pd(self).zip(_mm256_castps_pd(other)));
        swap_pairs(self) -> Self = _mm256_permute_ps::<0xB1>(self);
        spread_pairs(self) -> (Self, Self) = (_mm256_moveldup_ps(self), _mm256_movehdup_ps(self));
    }
}

impl Vector for __m256d {
    type Real = f64;
    const LANES: usize = 4;
    const TILE_VECTORS: usize = 2;

    #[inline(always)]
    unsafe fn enabled<R>(f: impl FnOnce() -> R) -> R {
        with_avx2(f)
    }

    methods! {
        splat(value: f64) -> Self = _mm256_set1_pd(value);
        load(from: *const f64) -> Self = _mm256_loadu_pd(from);
        store(self, to: *mut f64) = _mm256_storeu_pd(to, self);
        load_first(from: *const f64, count: usize) -> Self = _mm256_maskload_pd(from, first_words(2 * count));
        store_first(self, to: *mut f64, count: usize) = _mm256_maskstore_pd(to, first_words(2 * count), self);
        // Loads and blends are faster than the gather instruction, and on some CPUs by several times.
        gather(from: *const f64, indices: &[usize]) -> Self = _mm256_blend_pd::<0b1100>(
            _mm256_blend_pd::<0b0010>(Self::splat(*from.add(indices[0])), Self::splat(*from.add(indices[1]))),
            _mm256_blend_pd::<0b1000>(Self::splat(*from.add(indices[2])), Self::splat(*from.add(indices[3]))),
        );
        equal_lanes(self, other: Self) -> u32 = _mm256_movemask_pd(_mm256_cmp_pd::<_CMP_EQ_OQ>(self, other)) as u32;
        add(self, other: Self) -> Self = _mm256_add_pd(self, other);
        sub(self, other: Self) -> Self = _mm256_sub_pd(self, other);
        mul(self, other: Self) -> Self = _mm256_mul_pd(self, other);
        div(self, other: Self) -> Self = _mm256_div_pd(self, other);
        sqrt(self) -> Self = _mm256_sqrt_pd(self);
        abs(self) -> Self = _mm256_andnot_pd(Self::splat(-0.0), self);
        max(self, other: Self) -> Self = _mm256_max_pd(other, self);
        add_product(self, a: Self, b: Self) -> Self = _mm256_fmadd_pd(a, b, self);
        sub_product(self, a: Self, b: Self) -> Self = _mm256_fnmadd_pd(a, b, self);
        if_greater(self, other: Self, then: Self, otherwise: Self) -> Self =
            _mm256_blendv_pd(otherwise, then, _mm256_cmp_pd::<_CMP_GT_OQ>(self, other));
        zip(self, other: Self) -> (Self, Self) =
            zip_halves(_mm256_unpacklo_pd(self, other), _mm256_unpackhi_pd(self, other));
        zip_pairs(self, other: Self) -> (Self, Self) = zip_halves(self, other);
        swap_pairs(self) -> Self = _mm256_permute_pd::<0b0101>(self);
        spread_pairs(self) -> (Self, Self) = (_mm256_movedup_pd(self), _mm256_permute_pd::<0b1111>(self));
    }
}
