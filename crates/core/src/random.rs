//! HPL's random stream: the same numbers on every machine and in every release.

use crate::{Real, Scalar};

/// A stream of numbers uniform in (−½, ½).
#[derive(Clone, Debug)]
pub struct Random(u64);

impl Random {
    /// The stream from a given state. HPL starts at 100.
    pub fn new(seed: u64) -> Self {
        Random(seed)
    }

    /// The next number. A complex one takes two steps.
    #[inline]
    pub fn uniform<T: Scalar>(&mut self) -> T {
        let re = self.step();
        let im = if T::COMPLEX { self.step() } else { 0.0 };
        T::from_parts(T::Real::nearest(re), T::Real::nearest(im))
    }

    #[inline]
    fn step(&mut self) -> f64 {
        self.0 = self.0.wrapping_mul(6364136223846793005).wrapping_add(1);
        0.5 - self.0 as f64 / 2f64.powi(64)
    }
}
