//! Real and complex scalars in a register of reals. A complex number takes two neighbouring lanes.
//!
//! Every function here has the safety conditions of [`Vector`].

use crate::vector::{MOST_LANES, Vector, prefetch};
use backsolve_core::{Real, Scalar};

/// The reals in one `T`.
pub(crate) const fn parts<T: Scalar>() -> usize {
    if T::COMPLEX { 2 } else { 1 }
}

/// A scalar type together with the register that holds it.
pub(crate) trait Lanes<T: Scalar>: Vector<Real = T::Real> {
    /// The scalars in one register.
    const WIDTH: usize = Self::LANES / parts::<T>();

    /// The first `count ≤ WIDTH` scalars, and zeros after them. A constant `count` costs no branch.
    #[inline(always)]
    unsafe fn read(from: *const T, count: usize) -> Self {
        if count == Self::WIDTH {
            Self::load(from.cast())
        } else {
            Self::load_first(from.cast(), count * parts::<T>())
        }
    }

    /// Stores the first `count ≤ WIDTH` scalars.
    #[inline(always)]
    unsafe fn write(self, to: *mut T, count: usize) {
        if count == Self::WIDTH {
            self.store(to.cast())
        } else {
            self.store_first(to.cast(), count * parts::<T>())
        }
    }

    #[inline(always)]
    unsafe fn broadcast(value: T) -> Self {
        if T::COMPLEX {
            Self::splat(value.re()).zip(Self::splat(value.im())).0
        } else {
            Self::splat(value.re())
        }
    }

    #[inline(always)]
    unsafe fn scalar(self, index: usize) -> T {
        let lanes = self.to_array();
        if T::COMPLEX {
            T::from_parts(lanes[2 * index], lanes[2 * index + 1])
        } else {
            T::from_real(lanes[index])
        }
    }

    /// Each lane's scalar's position in the register.
    #[inline(always)]
    unsafe fn positions() -> Self {
        let lanes: [_; MOST_LANES] =
            std::array::from_fn(|lane| T::Real::nearest((lane / parts::<T>()) as f64));
        Self::load(lanes.as_ptr())
    }

    /// Takes scalars from the two in turn.
    #[inline(always)]
    unsafe fn interleave(self, other: Self) -> (Self, Self) {
        if T::COMPLEX { self.zip_pairs(other) } else { self.zip(other) }
    }

    #[inline(always)]
    unsafe fn conjugate(self) -> Self {
        if T::COMPLEX { self.mul(Self::broadcast(T::from_parts(T::Real::ONE, -T::Real::ONE))) } else { self }
    }

    /// The product of complex numbers with i.
    #[inline(always)]
    unsafe fn times_i(self) -> Self {
        self.conjugate().swap_pairs()
    }

    /// |re| + |im|, in each of a scalar's lanes.
    #[inline(always)]
    unsafe fn abs1(self) -> Self {
        if T::COMPLEX { self.abs().add(self.abs().swap_pairs()) } else { self.abs() }
    }

    /// The absolute value, in each of a scalar's lanes. For complex numbers the square must be in range.
    #[inline(always)]
    unsafe fn modulus(self) -> Self {
        if T::COMPLEX { self.mul(self).add(self.mul(self).swap_pairs()).sqrt() } else { self.abs() }
    }

    /// The sum of the scalars.
    #[inline(always)]
    unsafe fn total(self) -> T {
        Self::totals([self])[0]
    }

    /// Each register's scalars, joined by `join`. `N` is a power of two. This takes fewer shuffles than one at a time.
    #[inline(always)]
    unsafe fn fold<const N: usize>(mut registers: [Self; N], join: impl Fn(Self, Self) -> Self) -> [T; N] {
        let mut left = N;
        for _ in 0..Self::WIDTH.ilog2() {
            let half = left / 2;
            left = half.max(1);
            for i in 0..N {
                if i < left {
                    let (low, high) = registers[i].interleave(registers[i + half]);
                    registers[i] = join(low, high);
                }
            }
        }
        let mut scalars = [T::ZERO; N];
        for i in 0..N {
            scalars[i] = registers[i % left].scalar(i * Self::WIDTH / N);
        }
        scalars
    }

    /// The sum of each register's scalars.
    #[inline(always)]
    unsafe fn totals<const N: usize>(registers: [Self; N]) -> [T; N] {
        Self::fold(
            registers,
            #[inline(always)]
            |low, high| low.add(high),
        )
    }

    /// The largest lane, in every lane.
    #[inline(always)]
    unsafe fn largest(mut self) -> Self {
        for _ in 0..Self::LANES.ilog2() {
            let (low, high) = self.zip(self);
            self = low.max(high);
        }
        self
    }
}

impl<T: Scalar, V: Vector<Real = T::Real>> Lanes<T> for V {}

/// Reads like [`Lanes::read`], and asks for the same place `ahead` scalars on, in a line that is read later.
#[inline(always)]
pub(crate) unsafe fn read_streaming<T: Scalar, V: Lanes<T>>(from: *const T, count: usize, ahead: isize) -> V {
    prefetch(from.wrapping_offset(ahead));
    V::read(from, count)
}

/// Multipliers x arranged so that a·x = a∘straight + swap_pairs(a)∘crossed. Reals use `straight` alone.
#[derive(Clone, Copy)]
pub(crate) struct Factor<V> {
    pub straight: V,
    pub crossed: V,
}

impl<V: Vector> Factor<V> {
    /// One multiplier for every lane.
    #[inline(always)]
    pub unsafe fn of<T: Scalar<Real = V::Real>>(x: T) -> Self {
        Self::from_parts::<T>(V::splat(x.re()), V::splat(x.im()), false)
    }

    /// A multiplier for each lane. With `of_conjugates`, products are conj(a)·x.
    #[inline(always)]
    pub unsafe fn of_lanes<T: Scalar<Real = V::Real>>(x: V, of_conjugates: bool) -> Self {
        let (re, im) = if T::COMPLEX { x.spread_pairs() } else { (x, x) };
        Self::from_parts::<T>(re, im, of_conjugates)
    }

    #[inline(always)]
    unsafe fn from_parts<T: Scalar<Real = V::Real>>(re: V, im: V, of_conjugates: bool) -> Self {
        if !T::COMPLEX {
            Factor { straight: re, crossed: re }
        } else if of_conjugates {
            Factor { straight: <V as Lanes<T>>::conjugate(re), crossed: im }
        } else {
            Factor { straight: re, crossed: im.mul(V::broadcast(T::from_parts(-V::Real::ONE, V::Real::ONE))) }
        }
    }

    /// a·x
    #[inline(always)]
    pub unsafe fn times<T: Scalar>(self, a: V) -> V {
        let product = a.mul(self.straight);
        if T::COMPLEX { product.add_product(a.swap_pairs(), self.crossed) } else { product }
    }

    /// sum + a·x
    #[inline(always)]
    pub unsafe fn add_to<T: Scalar>(self, sum: V, a: V) -> V {
        let sum = sum.add_product(a, self.straight);
        if T::COMPLEX { sum.add_product(a.swap_pairs(), self.crossed) } else { sum }
    }

    /// sum − a·x
    #[inline(always)]
    pub unsafe fn sub_from<T: Scalar>(self, sum: V, a: V) -> V {
        let sum = sum.sub_product(a, self.straight);
        if T::COMPLEX { sum.sub_product(a.swap_pairs(), self.crossed) } else { sum }
    }
}

/// Runs `$body` for each register's worth of `$range`: whole ones with a constant `$count`, then the rest.
macro_rules! for_vectors {
    ($at:ident, $count:ident in $range:expr, $width:expr => $body:block) => {{
        let std::ops::Range { start: mut $at, end } = $range;
        while $at + $width <= end {
            let $count = $width;
            $body
            $at += $width;
        }
        if $at < end {
            let $count = (end - $at) % $width;
            $body
        }
    }};
}
pub(crate) use for_vectors;

/// Writes `$body` out for each `$index` below the constant `$count`, at most 16, where the compiler would keep a loop.
macro_rules! unrolled {
    ($index:ident in 0..$count:expr => $body:block) => {
        $crate::lanes::unrolled!($index, $count, $body, 0 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15)
    };
    ($index:ident, $count:expr, $body:block, $($value:literal)*) => {{
        const { assert!($count <= 16) };
        $(if const { $value < $count } {
            let $index: usize = const { $value % $count };
            $body
        })*
    }};
}
pub(crate) use unrolled;
