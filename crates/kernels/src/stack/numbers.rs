//! Matrices whose entries are registers: lane k of each belongs to member k of a group.
//!
//! Every function here has the safety conditions of [`Vector`], and indices must lie inside.

use crate::copy::transposed;
use crate::lanes::{Lanes, for_vectors, parts};
use crate::vector::{MOST_LANES, Vector, prefetch};
use backsolve_core::{Real, Scalar, StackRef};
use std::marker::PhantomData;

/// One scalar for each lane. Real types leave `im` unused.
#[derive(Clone, Copy)]
pub(super) struct Numbers<T, V> {
    pub re: V,
    pub im: V,
    scalar: PhantomData<T>,
}

impl<T: Scalar, V: Vector<Real = T::Real>> Numbers<T, V> {
    #[inline(always)]
    pub fn new(re: V, im: V) -> Self {
        Numbers { re, im, scalar: PhantomData }
    }

    #[inline(always)]
    pub unsafe fn zero() -> Self {
        Self::new(V::zero(), V::zero())
    }

    #[inline(always)]
    pub unsafe fn conjugate(self) -> Self {
        Self::new(self.re, V::zero().sub(self.im))
    }

    #[inline(always)]
    pub unsafe fn scaled(self, factor: V) -> Self {
        Self::new(self.re.mul(factor), self.im.mul(factor))
    }

    #[inline(always)]
    pub unsafe fn times(self, other: Self) -> Self {
        let straight = self.scaled(other.re);
        if !T::COMPLEX {
            return straight;
        }
        Self::new(straight.re.sub_product(self.im, other.im), straight.im.add_product(self.re, other.im))
    }

    /// self − a·b
    #[inline(always)]
    pub unsafe fn sub_product(self, a: Self, b: Self) -> Self {
        let re = self.re.sub_product(a.re, b.re);
        if !T::COMPLEX {
            return Self::new(re, self.im);
        }
        Self::new(re.add_product(a.im, b.im), self.im.sub_product(a.re, b.im).sub_product(a.im, b.re))
    }

    #[inline(always)]
    pub unsafe fn inverse(self) -> Self {
        let one = V::splat(T::Real::ONE);
        if !T::COMPLEX {
            return Self::new(one.div(self.re), self.im);
        }
        let shrink = one.div(self.abs1());
        let unit = self.scaled(shrink);
        unit.conjugate().scaled(shrink.div(unit.re.mul(unit.re).add_product(unit.im, unit.im)))
    }

    /// The absolute value, to within 8% if complex. It takes no squares, which could leave the range.
    #[inline(always)]
    pub unsafe fn modulus(self) -> V {
        if !T::COMPLEX {
            return self.re.abs();
        }
        let larger = self.re.abs().max(self.im.abs()).mul(V::splat(T::Real::nearest(0.6)));
        larger.add_product(self.abs1(), V::splat(T::Real::nearest(0.4)))
    }

    #[inline(always)]
    pub unsafe fn abs1(self) -> V {
        if T::COMPLEX { self.re.abs().add(self.im.abs()) } else { self.re.abs() }
    }

    /// `self` where `a > b`, and `other` elsewhere.
    #[inline(always)]
    pub unsafe fn where_greater(self, a: V, b: V, other: Self) -> Self {
        Self::new(a.if_greater(b, self.re, other.re), a.if_greater(b, self.im, other.im))
    }
}

/// A matrix of [`Numbers`] in scratch memory.
#[derive(Clone, Copy)]
pub(super) struct Sheet<T, V> {
    start: *mut T,
    row_stride: usize,
    col_stride: usize,
    vector: PhantomData<V>,
}

impl<T: Scalar, V: Vector<Real = T::Real>> Sheet<T, V> {
    /// A row-major sheet at `*free`, which moves on past it.
    #[inline(always)]
    pub unsafe fn carve(free: &mut *mut T, rows: usize, cols: usize) -> Self {
        let start = std::mem::replace(free, free.add(rows * cols * V::LANES));
        Sheet { start, row_stride: cols, col_stride: 1, vector: PhantomData }
    }

    #[inline(always)]
    unsafe fn address(self, i: usize, j: usize) -> *mut T::Real {
        self.start.add((i * self.row_stride + j * self.col_stride) * V::LANES).cast()
    }

    #[inline(always)]
    pub unsafe fn get(self, i: usize, j: usize) -> Numbers<T, V> {
        let at = self.address(i, j);
        Numbers::new(V::load(at), if T::COMPLEX { V::load(at.add(V::LANES)) } else { V::zero() })
    }

    #[inline(always)]
    pub unsafe fn set(self, i: usize, j: usize, value: Numbers<T, V>) {
        value.re.store(self.address(i, j));
        if T::COMPLEX {
            value.im.store(self.address(i, j).add(V::LANES));
        }
    }

    /// Fills this freshly carved sheet with the members from `first` on; spare lanes repeat the last.
    /// The result has the members' own layout.
    #[inline(always)]
    pub unsafe fn gather(mut self, stack: StackRef<'_, T>, first: usize) -> Self {
        let ((rows, cols), sample) = (stack.shape(), stack.member(first));
        let mut members = [sample.as_ptr().cast::<T::Real>(); MOST_LANES];
        for lane in 1..V::LANES {
            members[lane] = stack.member((first + lane).min(stack.len() - 1)).as_ptr().cast();
        }
        let by_rows = sample.has_contiguous_rows() && (rows == 1 || sample.row_stride() == cols as isize);
        let by_cols = sample.has_contiguous_cols() && (cols == 1 || sample.col_stride() == rows as isize);
        if sample.is_conjugated() || !(by_rows || by_cols) {
            for lane in 0..V::LANES {
                stack.member((first + lane).min(stack.len() - 1)).for_each(|i, j, entry| {
                    *self.address(i, j).add(lane) = entry.re();
                    if T::COMPLEX {
                        *self.address(i, j).add(V::LANES + lane) = entry.im();
                    }
                });
            }
            return self;
        }

        let next_group =
            (members[1] as isize).wrapping_sub(members[0] as isize).wrapping_mul(V::LANES as isize);
        for_vectors!(at, count in 0..rows * cols * parts::<T>(), V::LANES => {
            let mut lines = [V::zero(); MOST_LANES];
            for lane in 0..V::LANES {
                prefetch(members[lane].add(at).wrapping_byte_offset(next_group));
                lines[lane] = <V as Lanes<T::Real>>::read(members[lane].add(at), count);
            }
            let lines = transposed::<T::Real, V>(lines);
            for line in 0..V::LANES {
                if line < count {
                    lines[line].store(self.address(0, 0).add((at + line) * V::LANES));
                }
            }
        });
        if !by_rows {
            (self.row_stride, self.col_stride) = (1, rows);
        }
        self
    }

    /// Writes the first lanes of this row-major sheet to `to`, as members of `entries` each.
    #[inline(always)]
    pub unsafe fn scatter(self, to: &mut [T], entries: usize) {
        let (members, reals) = (to.len() / entries, entries * parts::<T>());
        for_vectors!(at, count in 0..reals, V::LANES => {
            let mut lines = [V::zero(); MOST_LANES];
            for line in 0..V::LANES {
                if line < count {
                    lines[line] = V::load(self.address(0, 0).add((at + line) * V::LANES));
                }
            }
            let lines = transposed::<T::Real, V>(lines);
            for lane in 0..V::LANES {
                if lane < members {
                    <V as Lanes<T::Real>>::write(lines[lane], to.as_mut_ptr().cast::<T::Real>().add(lane * reals + at), count);
                }
            }
        });
    }
}
