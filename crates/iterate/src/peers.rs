//! The ranks that hold the other rows of each vector.

use backsolve_core::{Real, c64, vector};
use std::sync::Arc;

/// A reduction over ranks, in which all take part.
pub trait Reduce: Send + Sync {
    /// Each term ← those of all ranks joined, with the same bits on each. After any rank has failed they are NaN.
    fn reduce(&self, terms: &mut [f64], join: fn(f64, f64) -> f64);
}

/// All ranks, or by default this one alone. Every rank must make the same calls in the same order, so whatever
/// decides a branch goes through here first.
#[derive(Clone, Default)]
pub struct Peers(Option<Arc<dyn Reduce>>);

impl Peers {
    /// The ranks of `reduce`.
    pub fn new(reduce: Arc<dyn Reduce>) -> Self {
        Peers(Some(reduce))
    }

    /// Whether there is no cluster.
    pub fn is_alone(&self) -> bool {
        self.0.is_none()
    }

    /// Each term ← its sum over the ranks, in one exchange.
    pub fn add_up(&self, terms: &mut [c64]) {
        if let Some(ranks) = &self.0 {
            ranks.reduce(bytemuck::cast_slice_mut(terms), |sum, term| sum + term);
        }
    }

    /// The sums over the ranks.
    pub fn sums<const N: usize>(&self, mut own: [c64; N]) -> [c64; N] {
        self.add_up(&mut own);
        own
    }

    /// The sum over the ranks.
    pub fn sum(&self, own: c64) -> c64 {
        self.sums([own])[0]
    }

    /// The sums of counts over the ranks.
    pub fn counts<const N: usize>(&self, own: [usize; N]) -> [usize; N] {
        self.sums(own.map(|count| c64::from(count as f64))).map(|sum| sum.re as usize)
    }

    /// The greatest of each number over the ranks. NaN spreads.
    pub fn maxima<const N: usize>(&self, mut own: [f64; N]) -> [f64; N] {
        if let Some(ranks) = &self.0 {
            ranks.reduce(&mut own, |most, one| if one.is_nan() { one } else { most.larger(one) });
        }
        own
    }

    /// The greatest over the ranks. NaN spreads.
    pub fn max(&self, own: f64) -> f64 {
        self.maxima([own])[0]
    }

    /// Whether it holds on any rank.
    pub fn any(&self, own: bool) -> bool {
        self.max(u8::from(own).into()) != 0.0
    }

    /// Whether it holds on every rank.
    pub fn all(&self, own: bool) -> bool {
        !self.any(!own)
    }

    /// ‖x‖∞, from this rank's rows.
    pub fn norm_max<T: backsolve_core::Scalar>(&self, own: &[T]) -> f64 {
        self.max(vector::norm_max(own).as_f64())
    }

    /// A 2-norm from that of this rank's rows, with no overflow or underflow on the way.
    pub fn hypot(&self, own: f64) -> f64 {
        let mut norm = [own];
        if let Some(ranks) = &self.0 {
            ranks.reduce(&mut norm, f64::hypot);
        }
        norm[0]
    }
}
