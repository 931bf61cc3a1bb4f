//! A map of the caller's as an operator, scaled into range.

use super::iteration::Apply;
use super::scaling::{is_extreme, shift};
use crate::Scalar;
use backsolve_core::{Buffer, Real};
use backsolve_iterate::{Abort, Host, Operator, Peers};
use std::cell::OnceCell;

/// The map times a power of two, which its first image fixes.
pub(super) struct Foreign<'a, T> {
    apply: Apply<'a, T>,
    peers: Peers,
    exponent: OnceCell<i32>,
}

impl<'a, T> Foreign<'a, T> {
    pub fn new(apply: Apply<'a, T>, peers: Peers) -> Self {
        Foreign { apply, peers, exponent: OnceCell::new() }
    }

    /// The exponent of that power. It is zero unless the map's gain is near an end of the range.
    pub fn exponent(&self) -> i32 {
        *self.exponent.get_or_init(|| 0)
    }
}

impl<T: Scalar> Operator<Host<T>> for Foreign<'_, T> {
    fn apply(&self, y: &mut Buffer<T>, x: &Buffer<T>) -> Result<(), Abort> {
        // A map that adds to y, or skips its zeros, must not see what a reused buffer holds.
        y.fill(T::ZERO);
        // Half of the power goes in first, or the map's own products would leave the range.
        let early = self.exponent.get().map_or(0, |exponent| exponent / 2);
        let mut shifted = (early != 0).then(|| Buffer::copy_of(x)).transpose()?;
        if let Some(x) = &mut shifted {
            shift(x, early);
        }
        if (self.apply)(shifted.as_ref().unwrap_or(x), y).is_break() {
            return Err(Abort::Interrupted);
        }
        let exponent = *self.exponent.get_or_init(|| {
            let size = |v: &[T]| Some(self.peers.norm_max(v)).filter(|&size| size > 0.0 && size.is_finite());
            let inverse_gain = size(x).zip(size(y)).map(|(x, y)| x.exponent() - y.exponent());
            inverse_gain.filter(|&exponent| is_extreme::<T>(exponent)).unwrap_or(0)
        });
        shift(y, exponent - early);
        Ok(())
    }
}
