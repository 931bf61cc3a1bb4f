//! Elimination within one dense front.

use crate::Failure;
use crate::double::Field;
use crate::interrupt::Wanted;
use backsolve_core::Team;
use faer::linalg::matmul::matmul;
use faer::linalg::triangular_solve::solve_unit_lower_triangular_in_place;
use faer::{Accum, MatMut, MatRef, Par};
use std::ops::Range;

/// The most new columns that are eliminated one at a time.
const PANEL: usize = 8;
/// Multiplications in an update below which a call to faer costs more than it saves.
const PLAIN_WORK: usize = 400;
/// Multiplications in an update from which threads pay.
const SHARED_WORK: usize = 1 << 22;
/// The columns in one task of a shared update.
const STRIP: usize = 192;

/// A column-major matrix, and the lines of A that it stands for.
pub(super) struct Front<'a, T> {
    pub values: &'a mut [T],
    pub rows: &'a mut [u32],
    pub cols: &'a mut [u32],
    /// The leading rows that will get no more contributions, and so may hold pivots.
    pub ready_rows: usize,
    pub threshold: f64,
    pub team: Team,
    pub wanted: Wanted<'a>,
}

impl<T: Field> Front<'_, T> {
    pub fn column(&self, j: usize) -> &[T] {
        &self.values[j * self.rows.len()..][..self.rows.len()]
    }

    /// Moves the pivots found in the first `ready_cols` columns to the diagonal, and counts them. They leave L below,
    /// U to the right, and the Schur complement in the corner.
    pub fn eliminate(&mut self, ready_cols: usize) -> Result<usize, Failure> {
        let pivots = self.halve(0, 0..ready_cols)?;
        self.update(0..pivots, ready_cols..self.cols.len())?;
        Ok(pivots)
    }

    /// Goes on from `done` pivots into the `fresh` columns. Those between were passed over, and are tried again.
    fn halve(&mut self, done: usize, fresh: Range<usize>) -> Result<usize, Failure> {
        if fresh.len() <= PANEL {
            return self.panel(done, fresh.end);
        }
        let middle = fresh.start + (fresh.len() / 2).next_multiple_of(PANEL);
        let further = self.halve(done, fresh.start..middle)?;
        self.update(done..further, middle..fresh.end)?;
        self.halve(further, middle..fresh.end)
    }

    fn panel(&mut self, start: usize, end: usize) -> Result<usize, Failure> {
        let (height, mut done) = (self.rows.len(), start);
        for j in start..end {
            let Some(i) = self.pivot_row(done, j)? else { continue };
            self.exchange(done, i, j);
            let (left, right) = self.values[..end * height].split_at_mut((done + 1) * height);
            let (pivot, below) = left[done * height + done..].split_first_mut().expect("the pivot is there");
            let inverse = pivot.inverse();
            below.iter_mut().for_each(|value| *value *= inverse);
            substitute(left, done..done + 1, right, height);
            done += 1;
        }
        Ok(done)
    }

    fn pivot_row(&self, done: usize, j: usize) -> Result<Option<usize>, Failure> {
        let (ready, waiting) = self.column(j)[done..].split_at(self.ready_rows - done);
        let (mut row, mut best) = (0, 0.0);
        for (i, value) in ready.iter().enumerate() {
            if value.abs1() > best {
                (row, best) = (i, value.abs1());
            }
        }
        if best == 0.0 {
            return if waiting.iter().all(|&value| value == T::ZERO) {
                Err(Failure::ZeroPivot)
            } else {
                Ok(None)
            };
        }
        let dwarfed = waiting.iter().fold(false, |any, value| any | (self.threshold * value.abs1() > best));
        Ok((!dwarfed).then_some(done + row))
    }

    /// Brings entry (i, j) to (k, k).
    fn exchange(&mut self, k: usize, i: usize, j: usize) {
        let height = self.rows.len();
        if j != k {
            self.cols.swap(k, j);
            let (left, right) = self.values.split_at_mut(j * height);
            left[k * height..][..height].swap_with_slice(&mut right[..height]);
        }
        if i != k {
            self.rows.swap(k, i);
            self.values.chunks_exact_mut(height).for_each(|column| column.swap(k, i));
        }
    }

    /// Applies some pivots to later columns: U₁₂ = L₁₁⁻¹A₁₂, then A₂₂ −= L₂₁U₁₂.
    fn update(&mut self, pivots: Range<usize>, cols: Range<usize>) -> Result<(), Failure> {
        let (height, wanted) = (self.rows.len(), self.wanted);
        let (left, right) = self.values[..cols.end * height].split_at_mut(cols.start * height);
        let work = pivots.len() * cols.len() * (height - pivots.start);
        if work < PLAIN_WORK {
            substitute(left, pivots, right, height);
            return Ok(());
        }
        let l = MatRef::from_column_major_slice(left, height, cols.start);
        let (l11, l21) = l.get(pivots.start.., pivots.clone()).split_at_row(pivots.len());
        let apply = |strip: &mut [T]| {
            if wanted() {
                let width = strip.len() / height;
                let strip = MatMut::from_column_major_slice_mut(strip, height, width);
                let (mut u12, a22) = strip.get_mut(pivots.start.., ..).split_at_row_mut(pivots.len());
                solve_unit_lower_triangular_in_place(l11, u12.as_mut(), Par::Seq);
                matmul(a22, Accum::Add, l21, u12.as_ref(), -T::ONE, Par::Seq);
            }
        };
        if work < SHARED_WORK {
            apply(right);
        } else {
            let strip = cols.len().div_ceil(cols.len().div_ceil(STRIP).next_multiple_of(2));
            self.team.for_each(right.chunks_mut(strip * height), apply);
        }
        if wanted() { Ok(()) } else { Err(Failure::Interrupted) }
    }
}

/// [`Front::update`] in plain loops, from the columns `left` to the columns `right`.
#[inline]
fn substitute<T: Field>(left: &[T], pivots: Range<usize>, right: &mut [T], height: usize) {
    for k in pivots {
        let multipliers = &left[k * height + k + 1..(k + 1) * height];
        for column in right.chunks_exact_mut(height) {
            let above = column[k];
            if above != T::ZERO {
                column[k + 1..].iter_mut().zip(multipliers).for_each(|(value, &l)| *value -= l * above);
            }
        }
    }
}
