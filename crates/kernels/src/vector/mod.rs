//! The operations that kernels need from a SIMD register, and each instruction set's version of them.

#[cfg(target_arch = "x86_64")]
pub(crate) mod avx2;
#[cfg(target_arch = "x86_64")]
pub(crate) mod avx512;
#[cfg(target_arch = "aarch64")]
pub(crate) mod neon;
pub(crate) mod portable;

use backsolve_core::Real;

/// No vector has more lanes.
pub(crate) const MOST_LANES: usize = 16;

/// A register of real numbers.
///
/// # Safety
/// Every method needs a CPU with the instruction set, and is fast only inside [`Vector::enabled`].
/// Pointers must be valid for the lanes that are touched, and need no more than a scalar's alignment.
pub(crate) trait Vector: Copy + 'static {
    type Real: Real;
    const LANES: usize;
    /// The multiply tile's width in vectors, which the number of registers limits.
    const TILE_VECTORS: usize;

    /// Whether the CPU is sure to have a fused multiply-add.
    const FUSES: bool = true;

    /// Calls `f`, which must be `#[inline(always)]`, in a function compiled for the instruction set.
    unsafe fn enabled<R>(f: impl FnOnce() -> R) -> R;

    unsafe fn splat(value: Self::Real) -> Self;
    unsafe fn load(from: *const Self::Real) -> Self;
    unsafe fn store(self, to: *mut Self::Real);
    unsafe fn add(self, other: Self) -> Self;
    unsafe fn sub(self, other: Self) -> Self;
    unsafe fn mul(self, other: Self) -> Self;
    unsafe fn div(self, other: Self) -> Self;
    unsafe fn sqrt(self) -> Self;
    unsafe fn abs(self) -> Self;
    /// The larger of the two; `self` where `other` is NaN.
    unsafe fn max(self, other: Self) -> Self;
    /// `self + a·b`
    unsafe fn add_product(self, a: Self, b: Self) -> Self;
    /// `self − a·b`
    unsafe fn sub_product(self, a: Self, b: Self) -> Self;
    /// `then` where `self > other`, and `otherwise` elsewhere.
    unsafe fn if_greater(self, other: Self, then: Self, otherwise: Self) -> Self;
    /// (a₀ b₀ a₁ b₁ …), as two vectors.
    unsafe fn zip(self, other: Self) -> (Self, Self);
    /// (a₀ a₁ b₀ b₁ a₂ a₃ …), as two vectors.
    unsafe fn zip_pairs(self, other: Self) -> (Self, Self);
    /// (a₁ a₀ a₃ a₂ …)
    unsafe fn swap_pairs(self) -> Self;
    /// (a₀ a₀ a₂ a₂ …) and (a₁ a₁ a₃ a₃ …)
    unsafe fn spread_pairs(self) -> (Self, Self);

    /// `self − a·b`, surely with one rounding.
    #[inline(always)]
    unsafe fn sub_product_fused(self, a: Self, b: Self) -> Self {
        self.sub_product(a, b)
    }

    /// `self + a·b`, in the register of `self` even where those of `a` and `b` fall free.
    #[inline(always)]
    unsafe fn accumulate(self, a: Self, b: Self) -> Self {
        self.add_product(a, b)
    }

    /// A bit for each lane that equals that of `other`.
    #[inline(always)]
    unsafe fn equal_lanes(self, other: Self) -> u32 {
        let (own, other) = (self.to_array(), other.to_array());
        (0..Self::LANES).fold(0, |bits, lane| bits | u32::from(own[lane] == other[lane]) << lane)
    }

    /// The numbers at the first `LANES` of `indices`.
    #[inline(always)]
    unsafe fn gather(from: *const Self::Real, indices: &[usize]) -> Self {
        let mut lanes = [Self::Real::default(); MOST_LANES];
        for lane in 0..Self::LANES {
            lanes[lane] = *from.add(indices[lane]);
        }
        Self::load(lanes.as_ptr())
    }

    /// The first `count ≤ LANES` lanes, and zeros after them.
    #[inline(always)]
    unsafe fn load_first(from: *const Self::Real, count: usize) -> Self {
        let lanes: [_; MOST_LANES] =
            std::array::from_fn(|lane| if lane < count { *from.add(lane) } else { Self::Real::default() });
        Self::load(lanes.as_ptr())
    }

    /// Stores the first `count ≤ LANES` lanes.
    #[inline(always)]
    unsafe fn store_first(self, to: *mut Self::Real, count: usize) {
        let lanes = self.to_array();
        for lane in 0..Self::LANES {
            if lane < count {
                *to.add(lane) = lanes[lane];
            }
        }
    }

    #[inline(always)]
    unsafe fn zero() -> Self {
        Self::splat(Self::Real::default())
    }

    #[inline(always)]
    unsafe fn to_array(self) -> [Self::Real; MOST_LANES] {
        let mut lanes = [Self::Real::default(); MOST_LANES];
        self.store(lanes.as_mut_ptr());
        lanes
    }
}

/// Asks for the cache line at `address`, which need not be valid.
#[inline(always)]
pub(crate) fn prefetch<T>(address: *const T) {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: a prefetch never faults, and every x86-64 CPU has it.
    unsafe {
        std::arch::x86_64::_mm_prefetch::<{ std::arch::x86_64::_MM_HINT_T1 }>(address.cast());
    }
    #[cfg(target_arch = "aarch64")]
    // SAFETY: a prefetch never faults.
    unsafe {
        std::arch::asm!("prfm pldl1keep, [{0}]", in(reg) address, options(nostack, readonly, preserves_flags));
    }
    let _ = address;
}

/// Asks for `lines` to be brought into the nearest cache, for use within a microsecond. They need not be valid.
#[inline(always)]
pub(crate) fn prefetch_near<T>(lines: *const T) {
    for offset in (0..size_of::<T>()).step_by(64) {
        #[cfg(target_arch = "x86_64")]
        // SAFETY: as in `prefetch`.
        unsafe {
            std::arch::x86_64::_mm_prefetch::<{ std::arch::x86_64::_MM_HINT_T0 }>(
                lines.wrapping_byte_add(offset).cast(),
            );
        }
        #[cfg(not(target_arch = "x86_64"))]
        prefetch(lines.wrapping_byte_add(offset));
    }
}

/// Asks for the memory that lies `ahead` entries on from `slice`, which need not be valid.
#[inline(always)]
pub fn prefetch_slice<T>(slice: &[T], ahead: isize) {
    for offset in (0..size_of_val(slice)).step_by(64) {
        prefetch(slice.as_ptr().wrapping_offset(ahead).wrapping_byte_add(offset));
    }
}

/// Writes `Vector` methods that are one expression each.
macro_rules! methods {
    ($($name:ident($($parameters:tt)*) $(-> $result:ty)? = $body:expr;)*) => {
        $(#[inline(always)] unsafe fn $name($($parameters)*) $(-> $result)? { $body })*
    };
}
pub(crate) use methods;
