//! Arrays, for any CPU. The compiler maps them to whatever SIMD the target is sure to have.

use super::{Vector, methods};
use backsolve_core::Real;

/// `N` lanes, with a multiply tile `TILE` vectors wide.
#[derive(Clone, Copy)]
pub(crate) struct Array<R, const N: usize, const TILE: usize>([R; N]);

impl<R: Real, const N: usize, const TILE: usize> Array<R, N, TILE> {
    #[inline(always)]
    fn from_fn(f: impl Fn(usize) -> R) -> Self {
        let mut lanes = [R::ZERO; N];
        for lane in 0..N {
            lanes[lane] = f(lane);
        }
        Array(lanes)
    }

    /// Takes runs of `run` lanes from the two in turn.
    #[inline(always)]
    fn interleave(self, other: Self, run: usize) -> (Self, Self) {
        let lane = |i: usize| [self, other][i / run % 2].0[i / (2 * run) * run + i % run];
        (Self::from_fn(lane), Self::from_fn(|i| lane(N + i)))
    }
}

impl<R: Real, const N: usize, const TILE: usize> Vector for Array<R, N, TILE> {
    type Real = R;
    const LANES: usize = N;
    const TILE_VECTORS: usize = TILE;
    const FUSES: bool = false;

    #[inline(never)]
    unsafe fn enabled<Result>(f: impl FnOnce() -> Result) -> Result {
        f()
    }

    methods! {
        splat(value: R) -> Self = Array([value; N]);
        load(from: *const R) -> Self = Array(*from.cast());
        store(self, to: *mut R) = *to.cast() = self.0;
        add(self, other: Self) -> Self = Self::from_fn(|i| self.0[i] + other.0[i]);
        sub(self, other: Self) -> Self = Self::from_fn(|i| self.0[i] - other.0[i]);
        mul(self, other: Self) -> Self = Self::from_fn(|i| self.0[i] * other.0[i]);
        div(self, other: Self) -> Self = Self::from_fn(|i| self.0[i] / other.0[i]);
        sqrt(self) -> Self = Self::from_fn(|i| self.0[i].sqrt());
        abs(self) -> Self = Self::from_fn(|i| self.0[i].abs());
        max(self, other: Self) -> Self = Self::from_fn(|i| self.0[i].larger(other.0[i]));
        // Without the instruction, fusing is a slow library call.
        add_product(self, a: Self, b: Self) -> Self = self.add(a.mul(b));
        sub_product(self, a: Self, b: Self) -> Self = self.sub(a.mul(b));
        sub_product_fused(self, a: Self, b: Self) -> Self = Self::from_fn(|i| (-a.0[i]).mul_add(b.0[i], self.0[i]));
        if_greater(self, other: Self, then: Self, otherwise: Self) -> Self =
            Self::from_fn(|i| if self.0[i] > other.0[i] { then.0[i] } else { otherwise.0[i] });
        zip(self, other: Self) -> (Self, Self) = self.interleave(other, 1);
        zip_pairs(self, other: Self) -> (Self, Self) = self.interleave(other, 2);
        swap_pairs(self) -> Self = Self::from_fn(|i| self.0[i ^ 1]);
        spread_pairs(self) -> (Self, Self) = (Self::from_fn(|i| self.0[i & !1]), Self::from_fn(|i| self.0[i | 1]));
    }
}
