//! A band stored by diagonals, and the passes over it.

use crate::multiply::{exact_sum_offset, power_above};
use crate::{Engine, LineSizes, Scales, Sizes};
use backsolve_core::{MatMut, MatRef, Real, Scalar};
use backsolve_kernels::{Element, prefetch_slice};
use num_traits::Float;
use std::ops::Range;

/// Rows that are worked on together, diagonal after diagonal, while their sums stay in the first cache.
const STRIPE: usize = 512;

/// A square band matrix, or its conjugate transpose.
#[derive(Clone, Copy)]
pub struct BandRef<'a, T> {
    diagonals: MatRef<'a, T>,
    upper: usize,
    is_adjoint: bool,
}

/// A piece of one diagonal: its first row and column, and what memory holds.
pub(super) struct Run<'a, T> {
    pub row: usize,
    pub col: usize,
    pub entries: &'a [T],
}

impl<'a, T: Element> BandRef<'a, T> {
    /// The matrix whose entry (i, j) is `diagonals[upper + i − j, j]`, as in LAPACK and SciPy. Rows of
    /// `diagonals` must be contiguous. Its corners, which lie outside the matrix, are never read.
    pub fn new(diagonals: MatRef<'a, T>, upper: usize) -> Self {
        assert!(upper < diagonals.rows() && diagonals.has_contiguous_rows() && !diagonals.is_conjugated());
        BandRef { diagonals, upper, is_adjoint: false }
    }

    /// The number of rows.
    pub fn order(&self) -> usize {
        self.diagonals.cols()
    }

    /// The numbers of diagonals below and above the main one.
    pub fn widths(&self) -> (usize, usize) {
        let lower = self.diagonals.rows() - 1 - self.upper;
        if self.is_adjoint { (self.upper, lower) } else { (lower, self.upper) }
    }

    /// The conjugate transpose.
    pub fn adjoint(self) -> Self {
        BandRef { is_adjoint: !self.is_adjoint, ..self }
    }

    /// Entry (i, j), which is zero outside the band.
    pub fn at(&self, i: usize, j: usize) -> T {
        if self.is_adjoint {
            return self.adjoint().at(j, i).conjugate();
        }
        let diagonal = (self.upper + i).checked_sub(j).filter(|&diagonal| diagonal < self.diagonals.rows());
        diagonal.map_or(T::ZERO, |diagonal| self.diagonals.at(diagonal, j))
    }

    /// Calls `f(i, j, entry)` on each entry in the band.
    pub fn for_each(&self, mut f: impl FnMut(usize, usize, T)) {
        for Run { row, col, entries } in self.runs(0..self.order()) {
            entries.iter().enumerate().for_each(|(k, &entry)| f(row + k, col + k, self.entry(entry)));
        }
    }

    /// Whether the matrix is exactly its own conjugate transpose.
    pub fn is_hermitian(&self) -> bool {
        let (n, (lower, upper)) = (self.order(), self.widths());
        (0..=lower.max(upper))
            .all(|offset| (offset..n).all(|i| self.at(i, i - offset) == self.at(i - offset, i).conjugate()))
    }

    /// The given rows as a rectangle, where none of them is cut short by the matrix's edge.
    pub(super) fn whole_rows(&self, rows: Range<usize>) -> MatRef<'a, T> {
        let (shape, (lower, _)) = ((rows.len(), self.diagonals.rows()), self.widths());
        match self.is_adjoint {
            true => self.diagonals.block(.., rows).adjoint(),
            false => self.diagonals.sheared(
                (shape.1 - 1, rows.start.saturating_sub(lower)),
                shape,
                (0, 1),
                (-1, 1),
            ),
        }
    }

    #[inline(always)]
    pub(super) fn entry(&self, stored: T) -> T {
        if self.is_adjoint { stored.conjugate() } else { stored }
    }

    /// The part of each diagonal that lies in the given rows.
    #[inline(always)]
    pub(super) fn runs(self, rows: Range<usize>) -> impl Iterator<Item = Run<'a, T>> {
        let (n, (lower, upper)) = (self.order(), self.widths());
        (0..=lower + upper).filter_map(move |k| {
            let (row, end) =
                (rows.start.max(lower.saturating_sub(k)), rows.end.min(n).min((n + lower).saturating_sub(k)));
            let (diagonal, first) =
                if self.is_adjoint { (k, row) } else { (lower + upper - k, row + k - lower) };
            let entries = self
                .diagonals
                .row(diagonal)
                .get(first..first + end.checked_sub(row).filter(|&len| len > 0)?)?;
            // The hardware follows only a few streams.
            if lower + upper > 8 && entries.len() <= STRIPE {
                prefetch_slice(
                    entries,
                    -2 * if self.is_adjoint { -1 } else { 1 } * self.diagonals.row_stride(),
                );
            }
            Some(Run { row, col: row + k - lower, entries })
        })
    }

    /// Measures the scaled matrix.
    pub fn survey(self, engine: Engine<'_>, scales: Scales<'_, T::Real>) -> Sizes<T::Real> {
        let engine = engine.for_pass::<T>(self.order() * self.diagonals.rows());
        let (mut rows, mut cols) = (LineSizes::zeros(self.order()), LineSizes::zeros(self.order()));
        let height = engine.block(STRIPE);
        engine.team.for_each(
            stripes(&mut rows, height).zip(stripes(&mut cols, height)).enumerate(),
            |(index, (rows, cols))| {
                self.measure_rows(engine, index * height, scales, rows);
                self.adjoint().measure_rows(
                    engine,
                    index * height,
                    Scales { rows: scales.cols, cols: scales.rows },
                    cols,
                );
            },
        );
        Sizes { rows, cols }
    }

    fn measure_rows(
        self,
        engine: Engine<'_>,
        top: usize,
        scales: Scales<'_, T::Real>,
        (max, sum): (&mut [T::Real], &mut [T::Real]),
    ) {
        engine.isa.vectorize(
            #[inline(always)]
            || {
                for Run { row, col, entries } in self.runs(top..top + max.len()) {
                    let len = entries.len();
                    let (max, sum) = (&mut max[row - top..][..len], &mut sum[row - top..][..len]);
                    let (row_scales, col_scales) = (&scales.rows[row..][..len], &scales.cols[col..][..len]);
                    for k in 0..len {
                        let size = entries[k].times(row_scales[k]).times(col_scales[k]).modulus();
                        (max[k], sum[k]) = (max[k].larger(size), sum[k] + size);
                    }
                }
            },
        );
    }

    /// R −= AX, with the contract of [`crate::subtract_product_exactly`].
    pub fn subtract_product_exactly(
        self,
        engine: Engine<'_>,
        r: MatMut<'_, T>,
        row_bounds: &[T::Real],
        (x, col_bounds): (MatRef<'_, T>, &[T::Real]),
    ) {
        let engine = engine.for_pass::<T>(self.order() * self.diagonals.rows() * x.cols());
        engine.team.for_each(r.row_blocks(engine.block(STRIPE)), |(top, mut r)| {
            engine.isa.vectorize(
                #[inline(always)]
                || {
                    let rows = top..top + r.rows();
                    let mut lines = [[T::ZERO; STRIPE]; 3];
                    let [offsets, sums, errors] = lines.each_mut().map(|line| &mut line[..rows.len()]);
                    for (col, &bound) in col_bounds.iter().enumerate() {
                        for (offset, &row_bound) in offsets.iter_mut().zip(&row_bounds[rows.clone()]) {
                            *offset = exact_sum_offset::<T>(row_bound).times(power_above(bound));
                        }
                        sums.copy_from_slice(offsets);
                        errors.fill(T::ZERO);
                        for run in self.runs(rows.clone()) {
                            let (len, at) = (run.entries.len(), run.row - top);
                            let (sums, errors, x) = (
                                &mut sums[at..][..len],
                                &mut errors[at..][..len],
                                &x.col(col)[run.col..][..len],
                            );
                            for k in 0..len {
                                subtract_exactly(
                                    &mut sums[k],
                                    &mut errors[k],
                                    self.entry(run.entries[k]),
                                    x[k],
                                );
                            }
                        }
                        for (k, r) in r.col_mut(col).iter_mut().enumerate() {
                            *r = (*r + (sums[k] - offsets[k])) + errors[k];
                        }
                    }
                },
            );
        });
    }
}

fn stripes<R>(lines: &mut LineSizes<R>, height: usize) -> impl Iterator<Item = (&mut [R], &mut [R])> {
    lines.max.chunks_mut(height).zip(lines.sum.chunks_mut(height))
}

/// sum −= a·x, and error += what that rounded away. The sum must stay in one binade.
#[inline(always)]
fn subtract_exactly<T: Scalar>(sum: &mut T, error: &mut T, a: T, x: T) {
    #[inline(always)]
    fn step<R: Real>((sum, error): (R, R), a: R, x: R) -> (R, R) {
        let next = Float::mul_add(-a, x, sum);
        (next, error + Float::mul_add(-a, x, sum - next))
    }
    let (mut re, mut im) = (step((sum.re(), error.re()), a.re(), x.re()), (sum.im(), error.im()));
    if T::COMPLEX {
        (re, im) = (step(re, -a.im(), x.im()), step(step(im, a.re(), x.im()), a.im(), x.re()));
    }
    (*sum, *error) = (T::from_parts(re.0, im.0), T::from_parts(re.1, im.1));
}
