//! Products that would overflow.

use crate::{Real, Scalar, c64};

/// A determinant, in a form that cannot overflow.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct LogDeterminant {
    /// The sign, or for complex matrices the phase.
    pub sign: c64,
    /// The natural logarithm of the absolute value.
    pub log_modulus: f64,
}

impl LogDeterminant {
    /// The determinant of the identity.
    pub const ONE: Self = LogDeterminant { sign: c64::ONE, log_modulus: 0.0 };

    /// The product of some numbers.
    pub fn of<T: Scalar>(factors: impl IntoIterator<Item = T>) -> Self {
        let single = |factor: T| Self {
            sign: factor.cast::<c64>().phase(),
            log_modulus: factor.modulus().as_f64().ln(),
        };
        factors.into_iter().map(single).fold(Self::ONE, Self::times)
    }

    /// The product of two determinants.
    pub fn times(self, other: Self) -> Self {
        LogDeterminant {
            sign: (self.sign * other.sign).phase(),
            log_modulus: self.log_modulus + other.log_modulus,
        }
    }

    /// The product with 2^`exponent`.
    pub fn times_power_of_two(self, exponent: i64) -> Self {
        LogDeterminant { log_modulus: self.log_modulus + exponent as f64 * std::f64::consts::LN_2, ..self }
    }
}
