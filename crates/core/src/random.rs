//! HPL's random stream: the same numbers on every machine and in every release.

use crate::{Real, Scalar};

const MULTIPLIER: u64 = 6364136223846793005;

/// A stream of numbers uniform in (−½, ½).
#[derive(Clone, Debug)]
pub struct Random(u64);

impl Random {
    /// The stream from a given state. HPL starts at 100.
    pub fn new(seed: u64) -> Self {
        Random(seed)
    }

    /// The stream from which checks draw their vectors.
    #[inline]
    pub fn probe() -> Self {
        Random(0x9E37_79B9_7F4A_7C15)
    }

    /// The next number. A complex one takes two steps.
    #[inline]
    pub fn uniform<T: Scalar>(&mut self) -> T {
        let re = self.step();
        let im = if T::COMPLEX { self.step() } else { 0.0 };
        T::from_parts(T::Real::nearest(re), T::Real::nearest(im))
    }

    /// Passes over `steps` real numbers, in time logarithmic in their count.
    #[inline]
    pub fn skip(&mut self, mut steps: u64) {
        // The map s → factor·s + term is that of 1, 2, 4, … steps.
        let (mut factor, mut term) = (MULTIPLIER, 1u64);
        while steps > 0 {
            if steps & 1 == 1 {
                self.0 = self.0.wrapping_mul(factor).wrapping_add(term);
            }
            (factor, term) = (factor.wrapping_mul(factor), term.wrapping_mul(factor.wrapping_add(1)));
            steps >>= 1;
        }
    }

    #[inline]
    fn step(&mut self) -> f64 {
        self.0 = self.0.wrapping_mul(MULTIPLIER).wrapping_add(1);
        0.5 - self.0 as f64 / 2f64.powi(64)
    }
}
