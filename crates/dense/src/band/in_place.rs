//! Band LU in the caller's own array, in LAPACK's form: row exchanges do not reach earlier columns of L.

use super::elimination::panels;
use super::rows::panel_width;
use crate::in_place::has_room;
use crate::lu::{eliminate, factor_panel_in};
use crate::{Element, Engine, Pivoting};
use backsolve_core::{Buffer, MatMut, Scalar, padded_stride, vector};
use num_traits::Float;
use std::ops::Range;

/// With fewer diagonals below the main one, panels cost more than they save.
const LEAST_BLOCKED: usize = 24;
const WIDEST_PANEL: usize = 64;
/// Right-hand sides that share a pass over the factors.
const SIDES_AT_ONCE: usize = 8;

/// A square band stored by columns, with room above it for `lower` diagonals of fill-in.
pub struct BandMut<'a, T> {
    data: &'a mut [T],
    stride: usize,
    order: usize,
    lower: usize,
    upper: usize,
}

impl<'a, T: Element> BandMut<'a, T> {
    /// The matrix whose entry (i, j) is `data[lower + upper + i − j + j·stride]`. The room for fill-in may hold
    /// anything. The corners, which lie outside the matrix, are never touched.
    pub fn new(data: &'a mut [T], stride: usize, order: usize, (lower, upper): (usize, usize)) -> Self {
        assert!(stride > 2 * lower + upper);
        BandMut { data, stride, order, lower, upper }
    }

    /// Overwrites the band with L and U. Step j exchanges rows j and `pivots[j] − 1`.
    /// An error is the first pivot that is exactly zero, from 0; the factors are complete all the same.
    pub fn factor(&mut self, engine: Engine<'_>, pivots: &mut [i32]) -> Result<(), usize> {
        assert_eq!(pivots.len(), self.order);
        let lower = self.lower.min(self.order);
        let width = panel_width(engine, lower).min(WIDEST_PANEL);
        let is_blocked = lower >= engine.block(LEAST_BLOCKED).max(width) && has_spare_memory(engine);
        match is_blocked.then(|| Buffer::new(2 * padded_stride::<T>(lower + width) * width)) {
            Some(Ok(mut scratch)) => self.factor_by_panels(engine, width, &mut scratch, pivots),
            _ => engine.isa.vectorize(
                #[inline(always)]
                || self.factor_by_columns(pivots),
            ),
        }
    }

    /// B ← A⁻¹B, after [`Self::factor`]. B has contiguous columns.
    pub fn solve(&self, engine: Engine<'_>, pivots: &[i32], b: MatMut<'_, T>) {
        let engine =
            engine.for_pass::<T>((self.order * (self.lower + self.above())).saturating_mul(b.cols()));
        let solve = |(_, b)| {
            engine.isa.vectorize(
                #[inline(always)]
                || self.substitute(pivots, b),
            )
        };
        if b.cols() > SIDES_AT_ONCE && engine.team.size() > 1 && has_spare_memory(engine) {
            engine.team.for_each(b.col_blocks(SIDES_AT_ONCE), solve);
        } else {
            b.col_blocks(SIDES_AT_ONCE).for_each(solve);
        }
    }

    /// The diagonals of U above the main one.
    #[inline(always)]
    fn above(&self) -> usize {
        self.lower + self.upper
    }

    #[inline(always)]
    fn offset(&self, i: usize, j: usize) -> usize {
        self.above() + i + j * (self.stride - 1)
    }

    #[inline(always)]
    fn span(&self, rows: Range<usize>, j: usize) -> Range<usize> {
        self.offset(rows.start, j)..self.offset(rows.end, j)
    }

    /// The rows that column `j` has room for.
    #[inline(always)]
    fn held_rows(&self, j: usize) -> Range<usize> {
        j.saturating_sub(self.above())..self.order.min(j + self.lower + 1)
    }

    /// Clearing each column just before its first use saves a pass over the band.
    #[inline(always)]
    fn clear_fill(&mut self, cols: Range<usize>) {
        for j in cols.start..cols.end.min(self.order) {
            let fill = self.span(self.held_rows(j).start..j.saturating_sub(self.upper), j);
            self.data[fill].fill(T::ZERO);
        }
    }

    #[inline(always)]
    fn factor_by_columns(&mut self, pivots: &mut [i32]) -> Result<(), usize> {
        let (above, step) = (self.above(), self.stride - 1);
        let (mut outcome, mut reach) = (Ok(()), 0);
        self.clear_fill(0..above);
        for (j, pivot) in pivots.iter_mut().enumerate() {
            self.clear_fill(j + above..j + above + 1);
            let span = self.span(j..self.held_rows(j).end, j);
            let (column, right) = self.data[span.start..].split_at_mut(span.len());
            let best = largest_at(column);
            *pivot = (j + best + 1) as i32;
            if column[best] == T::ZERO {
                outcome = outcome.and(Err(j));
                continue;
            }
            column.swap(0, best);
            let (divisor, l) = (Divisor::new(column[0]), &mut column[1..]);
            l.iter_mut().for_each(|entry| *entry = divisor.divide(*entry));
            // Fill-in goes only as far as the rows that were pivots.
            reach = reach.max(j + best + self.upper + 1).min(self.order);
            for distance in 1..reach - j {
                eliminate_one(&mut right[distance * step - span.len()..][..span.len()], best, l);
            }
        }
        outcome
    }

    fn factor_by_panels(
        &mut self,
        engine: Engine<'_>,
        width: usize,
        scratch: &mut [T],
        pivots: &mut [i32],
    ) -> Result<(), usize> {
        let (panel_room, spare) = scratch.split_at_mut(scratch.len() / 2);
        let (above, mut outcome, mut reach) = (self.above(), Ok(()), 0);
        self.clear_fill(0..above);
        for (cols, rows) in panels(self.order, self.lower, width) {
            let first = cols.start;
            self.clear_fill(first + above..cols.end + above);
            let exchanges = &mut [0; WIDEST_PANEL][..cols.len()];
            let mut panel = self.gather(panel_room, rows.clone(), cols.clone());
            factor_panel_in(engine.alone(), spare, panel.view_mut(), exchanges, Pivoting::Partial);
            for (k, &row) in exchanges.iter().enumerate() {
                pivots[first + k] = (first + row + 1) as i32;
                reach = reach.max(first + row + self.upper + 1).min(self.order);
                if panel[(k, k)] == T::ZERO {
                    outcome = outcome.and(Err(first + k));
                }
            }

            // Up to `edge`, the band holds all of the panel's rows, as a matrix with a stride of one less.
            let edge = reach.min(first + above + 1);
            if cols.end < edge {
                let start = self.offset(first, cols.end);
                let right =
                    MatMut::from_rows(&mut self.data[start..], edge - cols.end, rows.len(), self.stride - 1);
                eliminate(engine, panel.view(), exchanges, right.t());
            }
            if edge < reach {
                let mut corner = self.gather(spare, rows, edge..reach);
                eliminate(engine, panel.view(), exchanges, corner.view_mut());
                self.scatter(corner, (first, edge));
            }

            // L fits the band only once the later exchanges are taken back out of it.
            for (k, &row) in exchanges.iter().enumerate().rev() {
                (0..k).for_each(|earlier| panel.col_mut(earlier).swap(k, row));
            }
            self.scatter(panel, (first, first));
        }
        outcome
    }

    /// Where a block's part of column `j` meets the band: in the block's column, and in `data`.
    fn overlap(&self, rows: Range<usize>, j: usize) -> (Range<usize>, Range<usize>) {
        let held = self.held_rows(j);
        let common = held.start.max(rows.start)..held.end.min(rows.end);
        (common.start - rows.start..common.end - rows.start, self.span(common, j))
    }

    /// A copy of a block that juts out of the band, with zeros there.
    fn gather<'b>(&self, room: &'b mut [T], rows: Range<usize>, cols: Range<usize>) -> MatMut<'b, T> {
        let stride = padded_stride::<T>(rows.len());
        room[..stride * cols.len()].fill(T::ZERO);
        let mut block = MatMut::from_rows(room, cols.len(), rows.len(), stride).t();
        for (k, j) in cols.enumerate() {
            let (in_block, in_band) = self.overlap(rows.clone(), j);
            block.col_mut(k)[in_block].copy_from_slice(&self.data[in_band]);
        }
        block
    }

    fn scatter(&mut self, block: MatMut<'_, T>, (top, left): (usize, usize)) {
        for k in 0..block.cols() {
            let (in_block, in_band) = self.overlap(top..top + block.rows(), left + k);
            self.data[in_band].copy_from_slice(&block.view().col(k)[in_block]);
        }
    }

    #[inline(always)]
    fn substitute(&self, pivots: &[i32], mut b: MatMut<'_, T>) {
        for (j, &pivot) in pivots.iter().enumerate() {
            let end = self.held_rows(j).end;
            let l = &self.data[self.span(j + 1..end, j)];
            for col in 0..b.cols() {
                eliminate_one(&mut b.col_mut(col)[j..end], pivot as usize - 1 - j, l);
            }
        }
        for j in (0..self.order).rev() {
            let top = self.held_rows(j).start;
            let (u, divisor) = (&self.data[self.span(top..j, j)], Divisor::new(self.data[self.offset(j, j)]));
            for col in 0..b.cols() {
                let (rest, x) = b.col_mut(col)[top..=j].split_at_mut(u.len());
                x[0] = divisor.divide(x[0]);
                vector::add_scaled(rest, -x[0], u);
            }
        }
    }
}

/// Whether each thread can have its stack and its packed blocks, which it has no way to do without.
fn has_spare_memory(engine: Engine<'_>) -> bool {
    has_room((32 + 8 * engine.team.size()) << 20)
}

/// The first entry of the largest size. NaN never displaces one.
#[inline(always)]
fn largest_at<T: Scalar>(column: &[T]) -> usize {
    let sizes = column.iter().map(|entry| entry.abs1()).enumerate();
    sizes.reduce(|best, next| if next.1 > best.1 { next } else { best }).map_or(0, |(at, _)| at)
}

/// Brings entry `best` to the top, and subtracts its multiples `l` from the others.
#[inline(always)]
fn eliminate_one<T: Scalar>(column: &mut [T], best: usize, l: &[T]) {
    // Exchanging last keeps a narrow store from stalling the wide loads after it.
    let (top, u) = (column[0], column[best]);
    vector::add_scaled(&mut column[1..], -u, l);
    if best > 0 {
        (column[0], column[best]) = (u, top - u * l[best - 1]);
    }
}

/// A pivot that divides by its reciprocal, unless that is out of range.
#[derive(Clone, Copy)]
pub(crate) struct Divisor<T> {
    pivot: T,
    reciprocal: Option<T>,
}

impl<T: Scalar> Divisor<T> {
    #[inline(always)]
    pub fn new(pivot: T) -> Self {
        Self::with_reciprocal(pivot, pivot.inverse())
    }

    #[inline(always)]
    pub fn with_reciprocal(pivot: T, reciprocal: T) -> Self {
        Divisor { pivot, reciprocal: reciprocal.abs1().is_normal().then_some(reciprocal) }
    }

    #[inline(always)]
    pub fn divide(self, value: T) -> T {
        match self.reciprocal {
            Some(reciprocal) => value * reciprocal,
            None => value.over(self.pivot),
        }
    }
}
