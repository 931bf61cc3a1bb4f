//! A few rows of A and B at a time, staged for a sweep.

use crate::band::BandRef;
use crate::band::view::Run;
use crate::{Engine, Halt, RowScaling};
use backsolve_core::{Buffer, MatMut, MatRef, Real, Scalar};
use backsolve_kernels::Element;

/// The rows that are staged together. It is not a power of two, so that the lines spread over the cache.
pub(super) const STRIPE: usize = 240;

pub(super) struct Stripe<'a, T: Scalar> {
    a: BandRef<'a, T>,
    b: MatRef<'a, T>,
    scaling: RowScaling,
    /// The diagonals that are staged below and above the main one, which may be more than A has.
    pub widths: (usize, usize),
    lines: Buffer<T>,
    col_sums: Buffer<T::Real>,
}

pub(super) struct Staged<'a, T: Scalar> {
    /// The diagonals from the lowest up, then the columns of B. Outside the band and the matrix they are zero.
    pub lines: &'a [[T; STRIPE]],
    /// For each row, the sum of the column that it completes.
    pub col_sums: &'a [T::Real],
}

impl<'a, T: Element> Stripe<'a, T> {
    pub fn new(a: BandRef<'a, T>, widths: (usize, usize), b: MatRef<'a, T>, scaling: RowScaling) -> Self {
        let diagonals = widths.0 + widths.1 + 1;
        let (lines, col_sums) =
            (Buffer::scratch((diagonals + b.cols()) * STRIPE), Buffer::scratch(STRIPE + diagonals));
        Stripe { a, b, scaling, widths, lines, col_sums }
    }

    /// Up to eight of the runs in memory that the stripe at `top` will be read from.
    pub fn sources(&self, top: usize) -> [&'a [T]; 8] {
        let rows = top.min(self.a.order())..self.a.order().min(top + STRIPE);
        let side = self.b.has_contiguous_cols().then(|| &self.b.stored().col(0)[rows.clone()]);
        let mut runs = side.into_iter().chain(self.a.runs(rows).map(|run| run.entries));
        std::array::from_fn(|_| runs.next().unwrap_or_default())
    }

    /// The rows from `top` on. Stripes must be loaded in order.
    pub fn load(&mut self, engine: Engine<'_>, top: usize) -> Result<Staged<'_, T>, Halt> {
        let (a, n, (lower, upper)) = (self.a, self.a.order(), self.widths);
        if top / STRIPE % 64 == 63 {
            engine.report(top as f64 / (n + lower) as f64)?;
        }
        if top == 0 || top + STRIPE + upper > n {
            self.lines.fill(T::ZERO);
        }
        let rows = top.min(n)..n.min(top + STRIPE);
        let (diagonals, right_sides) = self.lines.split_at_mut((lower + upper + 1) * STRIPE);
        let target = MatMut::from_rows(right_sides, self.b.cols(), rows.len(), STRIPE).t();
        engine.kernels().copy(target, self.b.block(rows.clone(), ..));
        let col_sums = &mut *self.col_sums;
        engine.isa.vectorize(
            #[inline(always)]
            || {
                let mut scales = [T::Real::ONE; STRIPE];
                if self.scaling == RowScaling::Even {
                    scales.fill(T::Real::ZERO);
                    for Run { row, entries, .. } in a.runs(rows.clone()) {
                        scales[row - top..]
                            .iter_mut()
                            .zip(entries)
                            .for_each(|(max, entry)| *max = max.larger(entry.abs1()));
                    }
                    scales.iter_mut().for_each(|max| *max = max.inverse_binade());
                    for column in right_sides.chunks_exact_mut(STRIPE) {
                        column
                            .iter_mut()
                            .zip(&scales)
                            .for_each(|(entry, &scale)| *entry = entry.times(scale));
                    }
                }
                col_sums.copy_within(STRIPE.., 0);
                col_sums[if top == 0 { 0 } else { lower + upper + 1 }..].fill(T::Real::ZERO);
                for Run { row, col, entries } in a.runs(rows.clone()) {
                    let (diagonal, at, len) = (col + lower - row, row - top, entries.len());
                    let (to, scales) =
                        (&mut diagonals[diagonal * STRIPE + at..][..len], &scales[at..][..len]);
                    let sums = &mut col_sums[at + diagonal..][..len];
                    for k in 0..len {
                        to[k] = a.entry(entries[k]).times(scales[k]);
                        sums[k] += to[k].abs1();
                    }
                }
            },
        );
        Ok(Staged { lines: self.lines.as_chunks().0, col_sums: &self.col_sums[..STRIPE] })
    }
}
