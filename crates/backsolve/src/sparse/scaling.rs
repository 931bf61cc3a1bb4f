//! The powers of two that keep an iteration's numbers in range.

use crate::{Element, Scalar};
use backsolve_core::{Buffer, OutOfMemory, Real, c64, vector};
use backsolve_dense::Engine;
use backsolve_iterate::{Peers, Wide};
use backsolve_sparse::{Csr, Traits};

/// Whether products of a few numbers with this exponent could leave the range.
pub(super) fn is_extreme<T: Scalar>(exponent: i32) -> bool {
    exponent.abs() > T::Real::MAX_EXPONENT / 8
}

pub(super) struct Shifted {
    pub is_exact: bool,
    pub is_finite: bool,
}

impl Shifted {
    /// What holds on all ranks.
    pub fn among(self, peers: &Peers) -> Self {
        let [exact, finite] =
            peers.counts([!self.is_exact, !self.is_finite].map(usize::from)).map(|faults| faults == 0);
        Shifted { is_exact: exact, is_finite: finite }
    }
}

/// The exponent of the greatest |xᵢ|·2^eᵢ on any rank.
fn top_exponent<T: Scalar>(peers: &Peers, x: &[T], exponents: impl Iterator<Item = i32> + Clone) -> i32 {
    peers.max(Wide::norm_max(x, exponents).exponent.into()) as i32
}

/// x ← 2^`exponent`·x. What it says of the result holds for a finite x.
pub(super) fn shift<T: Scalar>(x: &mut [T], exponent: i32) -> Shifted {
    let mut is_exact = true;
    for entry in x.iter_mut().filter(|_| exponent != 0) {
        let before = std::mem::replace(entry, entry.times_power_of_two(exponent));
        is_exact &= entry.times_power_of_two(-exponent) == before;
    }
    Shifted { is_exact, is_finite: is_exact || vector::norm_max(x).finite() }
}

/// Â = RA, with powers of two in R.
pub(super) enum Scaling {
    Uniform(i32),
    Rows(Vec<i32>),
}

impl Scaling {
    /// None unless the entries are near the ends of the range, or the rows are very uneven and `may_differ`.
    pub fn of<T: Element>(a: &Csr<'_, T>, traits: &Traits, may_differ: bool) -> Self {
        let exponent = |values: &[T]| Wide::norm_max(values, std::iter::repeat(0)).exponent.max(-1074);
        let (least, most) = (traits.sizes.0.max(5e-324).exponent(), traits.sizes.1.min(f64::MAX).exponent());
        let uneven = -T::Real::nearest(T::ROUNDOFF).exponent() / 2;
        if most - least > uneven && may_differ {
            return Scaling::Rows(
                a.rows_in(0..a.rows())
                    .map(|(_, _, values)| if values.is_empty() { 0 } else { -exponent(values) })
                    .collect(),
            );
        }
        let middle = least.midpoint(most);
        Scaling::Uniform(if is_extreme::<T>(middle) && most - least <= T::Real::MAX_EXPONENT {
            -middle
        } else {
            0
        })
    }

    #[inline]
    pub fn of_row(&self, i: usize) -> i32 {
        match self {
            Scaling::Uniform(exponent) => *exponent,
            Scaling::Rows(exponents) => exponents[i],
        }
    }

    /// Â, unless it is A.
    pub fn apply<'a, T: Element>(
        &self,
        engine: Engine<'_>,
        a: &'a Csr<'_, T>,
    ) -> Result<Option<Csr<'a, T>>, OutOfMemory> {
        let is_needed = !matches!(self, Scaling::Uniform(0));
        is_needed
            .then(|| a.map(engine.team, |i, _, entry| entry.times_power_of_two(self.of_row(i))))
            .transpose()
    }

    /// b ← 2⁻ᵉRb, of size about one. Returns e, and the way back to the caller's norm if that differs.
    pub fn normalize<T: Element>(
        &self,
        peers: &Peers,
        b: &mut [T],
    ) -> Result<(i32, Option<Unscaled<'_>>), OutOfMemory> {
        let Scaling::Rows(rows) = self else { return Ok((self.shift(peers, b), None)) };
        let given = Buffer::copy_of(b)?;
        let (exponent, top) = (self.shift(peers, b), top_exponent(peers, &given, std::iter::repeat(0)));
        let widened = |entry: &T, shift: i32| entry.cast::<c64>().times_power_of_two(shift);
        let given = given.iter().map(|entry| widened(entry, -top));
        let kept = b.iter().zip(rows).map(|(entry, row)| widened(entry, exponent - top - row));
        let lost = norm_of(peers, given.clone().zip(kept).map(|(given, kept)| (given - kept).modulus()));
        let b_norm = norm_of(peers, given.map(Scalar::modulus));
        Ok((exponent, Some(Unscaled { rows, unit: exponent - top, b_norm, lost })))
    }

    fn shift<T: Element>(&self, peers: &Peers, b: &mut [T]) -> i32 {
        let size = peers.norm_max(b);
        let is_moderate = size.finite() && !is_extreme::<T>(size.exponent());
        if size == 0.0 || (is_moderate && matches!(self, Scaling::Uniform(0))) {
            return 0;
        }
        let mut exponent = top_exponent(peers, b, (0..b.len()).map(|i| self.of_row(i)));
        // Among uneven rows, an entry that is tiny beside the largest may still be all that its own row has.
        let is_lost =
            |entry: &T, shift: i32| entry.times_power_of_two(shift).times_power_of_two(-shift) != *entry;
        if matches!(self, Scaling::Uniform(0)) && peers.any(b.iter().any(|entry| is_lost(entry, -exponent))) {
            exponent = 0;
        }
        b.iter_mut()
            .enumerate()
            .for_each(|(i, entry)| *entry = entry.times_power_of_two(self.of_row(i) - exponent));
        exponent
    }
}

/// The caller's norm, for rows that were scaled unevenly. Its unit is b's largest entry, so no spread can hide b.
pub(super) struct Unscaled<'a> {
    rows: &'a [i32],
    unit: i32,
    b_norm: f64,
    /// The norm of the part of b that underflowed in the scaling.
    lost: f64,
}

impl Unscaled<'_> {
    /// ‖b − Ax‖₂ / ‖b‖₂, from the scaled residual.
    pub fn relative<T: Element>(&self, peers: &Peers, r: &[T]) -> f64 {
        let unscaled =
            |(entry, row): (&T, &i32)| entry.modulus().as_f64().times_power_of_two(self.unit - row);
        (norm_of(peers, r.iter().zip(self.rows).map(unscaled)) + self.lost) / self.b_norm
    }
}

fn norm_of(peers: &Peers, entries: impl Iterator<Item = f64>) -> f64 {
    peers.hypot(vector::norm_2(&entries.collect::<Vec<_>>()))
}
