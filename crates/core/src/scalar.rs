//! The four number types.

use num_complex::Complex;
use num_traits::{Float, NumAssign};
use std::fmt::{Debug, Display, LowerExp};
use std::iter::Sum;
use std::ops::Neg;

/// A complex number of two `f32`.
#[allow(non_camel_case_types)]
pub type c32 = Complex<f32>;
/// A complex number of two `f64`.
#[allow(non_camel_case_types)]
pub type c64 = Complex<f64>;

mod sealed {
    /// Unsafe code relies on every bit pattern being a valid scalar, so the set is closed.
    pub trait Sealed {}
}

/// `f32`, `f64`, [`c32`] or [`c64`].
pub trait Scalar:
    sealed::Sealed
    + bytemuck::Pod
    + Send
    + Sync
    + Debug
    + Display
    + Default
    + NumAssign
    + Neg<Output = Self>
    + Sum
    + 'static
{
    /// The type of the real and imaginary parts.
    type Real: Real;
    /// The name that reports use.
    const NAME: &'static str;
    /// Whether there is an imaginary part.
    const COMPLEX: bool;
    /// Zero.
    const ZERO: Self;
    /// One.
    const ONE: Self;
    /// The unit roundoff u: 2⁻²⁴ or 2⁻⁵³.
    const ROUNDOFF: f64;

    /// The number `re + i·im`. A real type drops `im`.
    fn from_parts(re: Self::Real, im: Self::Real) -> Self;
    /// The real part.
    fn re(self) -> Self::Real;
    /// The imaginary part.
    fn im(self) -> Self::Real;

    /// A real number as this type.
    #[inline(always)]
    fn from_real(re: Self::Real) -> Self {
        Self::from_parts(re, Self::Real::ZERO)
    }

    /// The nearest value to `value`.
    #[inline(always)]
    fn from_f64(value: f64) -> Self {
        Self::from_real(Self::Real::nearest(value))
    }

    /// The nearest value of another type.
    #[inline(always)]
    fn cast<U: Scalar>(self) -> U {
        U::from_parts(U::Real::nearest(self.re().as_f64()), U::Real::nearest(self.im().as_f64()))
    }

    /// The complex conjugate.
    #[inline(always)]
    fn conjugate(self) -> Self {
        Self::from_parts(self.re(), -self.im())
    }

    /// The product with a real number.
    #[inline(always)]
    fn times(self, factor: Self::Real) -> Self {
        Self::from_parts(self.re() * factor, self.im() * factor)
    }

    /// The product with 2^`exponent`, which need not be representable itself.
    #[inline]
    fn times_power_of_two(self, exponent: i32) -> Self {
        let limit = Self::Real::MAX_EXPONENT - 1;
        if exponent.abs() <= limit {
            return self.times(Self::Real::power_of_two(exponent));
        }
        // Three steps span the exponents of any ratio of two finite numbers.
        let last = exponent.clamp(-limit, limit);
        let middle = (exponent - last).clamp(-limit, limit);
        let first = (exponent - last - middle).clamp(-limit, limit);
        [first, middle, last]
            .into_iter()
            .fold(self, |value, step| value.times(Self::Real::power_of_two(step)))
    }

    /// The quotient, with no overflow or underflow on the way.
    #[inline(always)]
    fn over(self, divisor: Self) -> Self {
        if !Self::COMPLEX {
            return self / divisor;
        }
        let (a, b, c, d) = (self.re(), self.im(), divisor.re(), divisor.im());
        if c.abs() >= d.abs() {
            let ratio = d / c;
            let scale = c + d * ratio;
            Self::from_parts((a + b * ratio) / scale, (b - a * ratio) / scale)
        } else {
            let ratio = c / d;
            let scale = c * ratio + d;
            Self::from_parts((a * ratio + b) / scale, (b * ratio - a) / scale)
        }
    }

    /// The reciprocal, with no overflow or underflow on the way.
    #[inline(always)]
    fn inverse(self) -> Self {
        let square = self.modulus_squared();
        if Self::COMPLEX && square.is_normal() {
            self.conjugate().times(square.recip())
        } else {
            Self::ONE.over(self)
        }
    }

    /// The absolute value.
    #[inline(always)]
    fn modulus(self) -> Self::Real {
        if !Self::COMPLEX {
            return self.re().abs();
        }
        let square = self.modulus_squared();
        if square.is_normal() || self == Self::ZERO { square.sqrt() } else { self.re().hypot(self.im()) }
    }

    /// The square of the absolute value.
    #[inline(always)]
    fn modulus_squared(self) -> Self::Real {
        if Self::COMPLEX { self.re() * self.re() + self.im() * self.im() } else { self.re() * self.re() }
    }

    /// |re| + |im|, the size by which LAPACK chooses pivots.
    #[inline(always)]
    fn abs1(self) -> Self::Real {
        if Self::COMPLEX { self.re().abs() + self.im().abs() } else { self.re().abs() }
    }

    /// max(|re|, |im|). Unlike the modulus, it cannot overflow.
    #[inline(always)]
    fn larger_part(self) -> Self::Real {
        self.re().abs().larger(self.im().abs())
    }

    /// The number of modulus one in the same direction; one for zero.
    #[inline(always)]
    fn phase(self) -> Self {
        let modulus = self.modulus();
        if self == Self::ZERO {
            Self::ONE
        } else {
            Self::from_parts(self.re() / modulus, self.im() / modulus)
        }
    }

    /// Whether no part is NaN or infinite.
    #[inline(always)]
    fn finite(self) -> bool {
        self.re().is_finite() && self.im().is_finite()
    }
}

/// `f32` or `f64`.
pub trait Real: Scalar<Real = Self> + Float + LowerExp {
    /// The exponent of the largest finite number.
    const MAX_EXPONENT: i32;

    /// The nearest value to `value`.
    fn nearest(value: f64) -> Self;
    /// The same value as an `f64`.
    fn as_f64(self) -> f64;
    /// The bits that encode the number.
    fn bits(self) -> u64;

    /// 2^−⌊log₂ |self|⌋ for a normal number below the last binade, with no branch.
    fn inverse_binade(self) -> Self;

    /// 2^`exponent`, for the exponent of a normal number.
    #[inline(always)]
    fn power_of_two(exponent: i32) -> Self {
        debug_assert!(exponent.abs() <= Self::MAX_EXPONENT);
        Self::nearest(f64::from_bits(((exponent + 1023) as u64) << 52))
    }

    /// ⌊log₂ |self|⌋ of a finite number that is not zero.
    #[inline(always)]
    fn exponent(self) -> i32 {
        let bits = self.as_f64().abs().to_bits();
        match (bits >> 52) as i32 {
            0 => -1011 - bits.leading_zeros() as i32,
            biased => biased - 1023,
        }
    }

    /// The larger of the two. Unlike `max` it is one instruction, and it ignores a NaN in `other` only.
    #[inline(always)]
    fn larger(self, other: Self) -> Self {
        if other > self { other } else { self }
    }
}

macro_rules! scalars {
    ($real:ident, $complex:ident) => {
        impl sealed::Sealed for $real {}
        impl sealed::Sealed for $complex {}

        impl Real for $real {
            const MAX_EXPONENT: i32 = $real::MAX_EXP - 1;
            #[inline(always)]
            fn nearest(value: f64) -> Self {
                value as $real
            }
            #[inline(always)]
            fn bits(self) -> u64 {
                self.to_bits().into()
            }
            #[inline(always)]
            fn as_f64(self) -> f64 {
                self.into()
            }
            #[inline(always)]
            fn inverse_binade(self) -> Self {
                let exponent_bits = self.to_bits() & $real::INFINITY.to_bits();
                $real::from_bits((2 * $real::ONE.to_bits()).wrapping_sub(exponent_bits))
            }
        }

        impl Scalar for $real {
            type Real = $real;
            const NAME: &'static str = stringify!($real);
            const COMPLEX: bool = false;
            const ZERO: Self = 0.0;
            const ONE: Self = 1.0;
            const ROUNDOFF: f64 = $real::EPSILON as f64 / 2.0;
            #[inline(always)]
            fn from_parts(re: $real, _: $real) -> Self {
                re
            }
            #[inline(always)]
            fn re(self) -> $real {
                self
            }
            #[inline(always)]
            fn im(self) -> $real {
                0.0
            }
        }

        impl Scalar for $complex {
            type Real = $real;
            const NAME: &'static str = stringify!($complex);
            const COMPLEX: bool = true;
            const ZERO: Self = Complex::new(0.0, 0.0);
            const ONE: Self = Complex::new(1.0, 0.0);
            const ROUNDOFF: f64 = $real::ROUNDOFF;
            #[inline(always)]
            fn from_parts(re: $real, im: $real) -> Self {
                Complex::new(re, im)
            }
            #[inline(always)]
            fn re(self) -> $real {
                self.re
            }
            #[inline(always)]
            fn im(self) -> $real {
                self.im
            }
        }
    };
}

scalars!(f32, c32);
scalars!(f64, c64);

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn exponents_reach_the_subnormals() {
        assert_eq!([1.0, 1.99, -2.0, 0.75, 5e-324, f64::MAX].map(Real::exponent), [0, 0, 1, -1, -1074, 1023]);
        assert_eq!(1e-45f32.exponent(), -149);
    }

    #[test]
    fn powers_of_two_span_the_whole_range() {
        assert_eq!(5e-324.times_power_of_two(2097), 2f64.powi(1023));
        assert_eq!(2f64.powi(1023).times_power_of_two(-2097), 5e-324);
        assert_eq!(1f32.times_power_of_two(400), f32::INFINITY);
    }

    #[test]
    fn complex_arithmetic_survives_extreme_sizes() {
        for size in [1e-300, 1.0, 1e300] {
            let z = c64::new(3.0, 4.0) * size;
            assert!((z.modulus() / size - 5.0).abs() < 1e-14);
            assert!((c64::new(-4.0 * size, 3.0 * size).over(z) - c64::i()).norm() < 1e-15);
        }
    }
}
