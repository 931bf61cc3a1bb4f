//! The finished factors, and the solves with them.

use super::front::Front;
use super::pile::Pile;
use super::plan::Sizes;
use crate::determinant::{self, is_odd};
use crate::double::Field;
use crate::{Failure, SparseFactors};
use backsolve_core::{Buffer, LogDeterminant, MatMut, OutOfMemory};
use std::ops::Range;

/// An entry of U beyond this has cost half the digits.
const EXACT_GROWTH: f64 = 1e8;

/// The columns of L or the rows of U, without the diagonal, in A's own numbering.
struct Triangle<T> {
    /// For each step, a part of `indices`: the pivot's line, then those of the values. A front's steps share one list.
    spans: Vec<Range<usize>>,
    indices: Pile<u32>,
    values: Pile<T>,
}

/// A = LU, up to the order of rows and columns, where L has ones on its diagonal.
pub(crate) struct Triangles<T> {
    lower: Triangle<T>,
    upper: Triangle<T>,
    inverse_pivots: Vec<T>,
}

impl<T: Field> Triangle<T> {
    fn with_room(steps: usize, indices: usize, values: usize) -> Result<Self, OutOfMemory> {
        let (indices, values) = (Pile::with_capacity(indices)?, Pile::with_capacity(values)?);
        Ok(Triangle { spans: Vec::with_capacity(steps), indices, values })
    }

    /// Adds the first `pivots` of `lines`. Entry `i` of line `k` is `entry(k, i)`.
    fn append(
        &mut self,
        lines: &[u32],
        pivots: usize,
        entry: impl Fn(usize, usize) -> T,
    ) -> Result<(), OutOfMemory> {
        let start = self.indices.len();
        self.indices.grow(lines.len())?.copy_from_slice(lines);
        for k in 0..pivots {
            self.spans.push(start + k..start + lines.len());
            let values = self.values.grow(lines.len() - k - 1)?;
            values.iter_mut().zip(k + 1..).for_each(|(value, i)| *value = entry(k, i));
        }
        Ok(())
    }

    fn pivot_lines(&self) -> impl Iterator<Item = usize> {
        self.spans.iter().map(|span| self.indices.as_slice()[span.start] as usize)
    }

    /// Substitutes from the first step on, using `b` up. The result `y` is in the order of the steps.
    fn forward(&self, b: &mut [T], y: &mut [T], divide: impl Fn(usize, T) -> T) {
        let (indices, mut rest) = (self.indices.as_slice(), self.values.as_slice());
        for (step, span) in self.spans.iter().enumerate() {
            let values;
            (values, rest) = rest.split_at(span.len() - 1);
            let lines = &indices[span.start + 1..span.end];
            let known = divide(step, b[indices[span.start] as usize]);
            y[step] = known;
            if known != T::ZERO {
                lines.iter().zip(values).for_each(|(&i, &value)| b[i as usize] -= value * known);
            }
        }
    }

    /// Substitutes from the last step back, from `y` in the order of the steps to `x` in A's.
    fn backward(&self, y: &[T], x: &mut [T], divide: impl Fn(usize, T) -> T) {
        let (indices, mut rest) = (self.indices.as_slice(), self.values.as_slice());
        for (step, span) in self.spans.iter().enumerate().rev() {
            let values;
            (rest, values) = rest.split_at(rest.len() - (span.len() - 1));
            let known = gathered_dot(&indices[span.start + 1..span.end], values, x);
            x[indices[span.start] as usize] = divide(step, y[step] - known);
        }
    }
}

/// Four sums hide the latency of addition. The leading entries come last, since they were solved for last.
#[inline]
fn gathered_dot<T: Field>(lines: &[u32], values: &[T], x: &[T]) -> T {
    let ((head_lines, lines), (head_values, values)) = (lines.as_rchunks::<4>(), values.as_rchunks::<4>());
    let mut sums = [T::ZERO; 4];
    for (lines, values) in lines.iter().zip(values).rev() {
        (0..4).for_each(|lane| sums[lane] += values[lane] * x[lines[lane] as usize]);
    }
    let sum = (sums[0] + sums[1]) + (sums[2] + sums[3]);
    head_lines.iter().zip(head_values).rfold(sum, |sum, (&i, &value)| sum + value * x[i as usize])
}

impl<T: Field> Triangles<T> {
    pub(super) fn with_room(steps: usize, sizes: Sizes) -> Result<Self, OutOfMemory> {
        Ok(Triangles {
            lower: Triangle::with_room(steps, sizes.indices, sizes.lower)?,
            upper: Triangle::with_room(steps, sizes.indices, sizes.upper)?,
            inverse_pivots: Vec::with_capacity(steps),
        })
    }

    pub(super) fn append(&mut self, front: &Front<'_, T>, pivots: usize) -> Result<(), OutOfMemory> {
        let (values, height) = (&*front.values, front.rows.len());
        self.inverse_pivots.extend((0..pivots).map(|k| values[k + k * height].inverse()));
        self.lower.append(front.rows, pivots, |k, i| values[i + k * height])?;
        self.upper.append(front.cols, pivots, |k, j| values[k + j * height])
    }

    /// The factors, if all `n` pivots were found and nothing overflowed.
    pub(super) fn checked(self, n: usize) -> Result<Self, Failure> {
        let finite = |values: &[T]| values.iter().fold(true, |all, value| all & value.finite());
        let sound = self.inverse_pivots.len() == n
            && self.inverse_pivots.iter().all(|&inverse| inverse != T::ZERO && inverse.finite())
            && finite(self.lower.values.as_slice())
            && finite(self.upper.values.as_slice());
        if sound { Ok(self) } else { Err(Failure::ZeroPivot) }
    }

    /// Runs `solve` on a contiguous copy of each column, with `map` applied on the way in and out.
    fn each_column(&self, b: MatMut<'_, T>, map: impl Fn(T) -> T, solve: impl Fn(&mut [T], &mut [T])) {
        let mut work = Buffer::scratch(2 * b.rows());
        let (x, y) = work.split_at_mut(b.rows());
        for (_, mut column) in b.col_blocks(1) {
            column.view().for_each(|i, _, value| x[i] = map(value));
            solve(x, y);
            column.update(|i, _, _| map(x[i]));
        }
    }
}

impl<T: Field> SparseFactors<T> for Triangles<T> {
    fn solve(&self, b: MatMut<'_, T>) {
        self.each_column(b, std::convert::identity, |x, y| {
            self.lower.forward(x, y, |_, value| value);
            self.upper.backward(y, x, |step, value| value * self.inverse_pivots[step]);
        });
    }

    fn solve_adjoint(&self, b: MatMut<'_, T>) {
        self.each_column(b, T::conjugate, |x, y| {
            self.upper.forward(x, y, |step, value| value * self.inverse_pivots[step]);
            self.lower.backward(y, x, |_, value| value);
        });
    }

    fn is_exact(&self) -> bool {
        self.upper.values.as_slice().iter().all(|value| value.larger_part() <= EXACT_GROWTH)
            && self.inverse_pivots.iter().all(|inverse| inverse.larger_part() * EXACT_GROWTH >= 1.0)
    }

    fn determinant(&self) -> LogDeterminant {
        let odd = is_odd(self.lower.pivot_lines()) ^ is_odd(self.upper.pivot_lines());
        determinant::product(self.inverse_pivots.iter().map(|inverse| inverse.inverse()), odd)
    }
}
