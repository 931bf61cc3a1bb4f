//! Finding a column's pivot, and dividing by it.

use crate::lanes::{Factor, Lanes, parts};
use crate::substitute::reciprocal;
use crate::vector::Vector;
use backsolve_core::{Real, Scalar};
use num_traits::Float;

/// How LU chooses its pivots.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Pivoting {
    /// The largest entry of the column.
    Partial,
    /// The diagonal, which is safe where it dominates.
    None,
}

/// The most rows of an LU's panel. Row numbers ride in floating-point lanes, where `f32` has this many in a binade.
pub const MOST_PANEL_ROWS: usize = 1 << 23;

/// A row's number in a lane. It is positive, falls from row to row, and gives the row back with no conversion.
#[inline(always)]
pub(crate) fn tag_of<R: Real>(row: usize) -> R {
    R::epsilon().recip() * R::nearest(2.0) - R::nearest(row as i32 as f64)
}

/// The tags of a register of rows.
#[inline(always)]
pub(crate) unsafe fn tags_from<T: Scalar, V: Lanes<T>>(top: usize) -> V {
    V::splat(tag_of(top)).sub(V::positions())
}

/// Each lane's largest entry so far, and its row's tag.
pub(crate) struct Search<V> {
    best: V,
    tags: V,
}

/// The outcome of a search.
pub(crate) struct Pivot<V> {
    pub row: usize,
    /// The row's tag, in every lane.
    pub tag: V,
    /// By one, if the pivot is zero.
    pub divisor: Divisor<V>,
}

impl<V: Vector> Search<V> {
    /// A search that ends at `row` unless it finds an entry that is not zero or NaN.
    #[inline(always)]
    pub unsafe fn from_row(row: usize) -> Self {
        Search { best: V::zero(), tags: V::splat(tag_of(row)) }
    }

    /// Looks at more entries. Lanes that do not count must be zero.
    #[inline(always)]
    pub unsafe fn include<T: Scalar<Real = V::Real>>(&mut self, tags: V, entries: V) {
        let size = <V as Lanes<T>>::abs1(entries);
        self.tags = size.if_greater(self.best, tags, self.tags);
        self.best = self.best.max(size);
    }

    /// The first row with the largest entry, or without `pivoting` the `diagonal` one. `entry` reads the column.
    #[inline(always)]
    pub unsafe fn pivot<T: Scalar<Real = V::Real>>(
        &self,
        pivoting: Pivoting,
        diagonal: usize,
        entry: impl Fn(usize) -> T,
    ) -> Pivot<V> {
        let largest = <V as Lanes<T>>::largest(self.best);
        let tag =
            if pivoting == Pivoting::Partial { self.first_tag_of::<T>(largest) } else { tag_of(diagonal) };
        let row = (tag_of::<V::Real>(0).bits() - tag.bits()) as usize;
        let pivot = entry(row);
        let divisor =
            if !T::COMPLEX && pivoting == Pivoting::Partial && pivot.abs1() >= Float::min_positive_value() {
                // This division need not wait for the row.
                let (zero, inverse) = (V::zero(), V::splat(V::Real::ONE).div(largest));
                let inverse = V::splat(pivot.re()).if_greater(zero, inverse, zero.sub(inverse));
                Divisor { boost: V::splat(V::Real::ONE), inverse: Factor::of_lanes::<T>(inverse, false) }
            } else {
                Divisor::of(if pivot == T::ZERO { T::ONE } else { pivot })
            };
        Pivot { row, tag: V::splat(tag), divisor }
    }

    #[inline(always)]
    unsafe fn first_tag_of<T: Scalar<Real = V::Real>>(&self, largest: V) -> V::Real {
        let winners = self.best.equal_lanes(largest);
        if winners.count_ones() as usize == parts::<T>() {
            self.tags.to_array()[winners.trailing_zeros() as usize % V::LANES]
        } else {
            <V as Lanes<T>>::largest(largest.if_greater(self.best, V::zero(), self.tags)).to_array()[0]
        }
    }
}

/// The reciprocal of a pivot, in two factors.
#[derive(Clone, Copy)]
pub(crate) struct Divisor<V> {
    boost: V,
    inverse: Factor<V>,
}

impl<V: Vector> Divisor<V> {
    #[inline(always)]
    pub unsafe fn of<T: Scalar<Real = V::Real>>(pivot: T) -> Self {
        let (boost, inverse) = reciprocal(pivot);
        Divisor { boost: V::splat(boost), inverse: Factor::of(inverse) }
    }

    #[inline(always)]
    pub unsafe fn divide<T: Scalar>(self, entries: V) -> V {
        self.inverse.times::<T>(entries.mul(self.boost))
    }
}
