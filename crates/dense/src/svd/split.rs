//! Separates the large singular values of a bidiagonal matrix from the small, by implicit QR sweeps.
//!
//! A block whose values all lie on one side of the threshold needs no more sweeps: it is dropped, or inverted
//! as it stands. So a clear gap costs a few sweeps, where a whole decomposition would take two for each value.

use super::bidiagonal::Bidiagonal;
use super::rotations::{Rotation, Rotations};
use crate::{Engine, Halt};
use backsolve_core::{Buffer, MatMut, Real, Scalar};
use backsolve_kernels::Element;
use std::ops::Range;

/// The first sweeps take no shift, which sorts the values and opens any clear gap.
const UNSHIFTED_SWEEPS: usize = 3;
/// A shifted sweep converges cubically. After this many without a split, the test for one is relaxed.
const PATIENCE: usize = 30;
/// The bytes of each row of B that go through all the rotations together.
const STRIP_BYTES: usize = 256;

/// B ≈ PᵀKW, where K has the blocks that are kept, and zeros in place of the others.
pub(super) struct Split {
    p: Rotations,
    k: Bidiagonal,
    w: Rotations,
}

impl Split {
    /// Keeps the singular values above `threshold`. Entries up to `noise` may be taken as zero.
    pub fn new(engine: Engine<'_>, b: Bidiagonal, threshold: f64, noise: f64) -> Result<Self, Halt> {
        let mut split = Split { p: Rotations::default(), k: b, w: Rotations::default() };
        let n = split.k.order();
        if split.k.count_above(0..n, threshold) == n {
            return Ok(split);
        }
        let (mut end, mut sweeps) = (n, 0);
        while end > 0 {
            let block = split.last_block(end, noise);
            match split.k.count_above(block.clone(), threshold) {
                0 => {
                    split.k.diagonal[block.clone()].fill(0.0);
                    split.k.above[block.clone()].fill(0.0);
                    end = block.start;
                }
                count if count == block.len() => end = block.start,
                _ => {
                    engine.report(1.0 - end as f64 / n as f64)?;
                    split.sweep_until_split(block, noise, &mut sweeps)?;
                }
            }
        }
        Ok(split)
    }

    /// The longest block that ends at `end` and has more than `noise` all along its upper diagonal.
    fn last_block(&mut self, end: usize, noise: f64) -> Range<usize> {
        let Some(cut) = self.k.above[..end - 1].iter().rposition(|e| e.abs() <= noise) else { return 0..end };
        self.k.above[cut] = 0.0;
        cut + 1..end
    }

    fn sweep_until_split(&mut self, block: Range<usize>, noise: f64, sweeps: &mut usize) -> Result<(), Halt> {
        for attempt in 0.. {
            // The growing tolerance ends this loop whatever rounding does to the shifts.
            let noise = noise.times_power_of_two((attempt / PATIENCE) as i32);
            let (d, e) = (&mut self.k.diagonal[block.clone()], &mut self.k.above[block.start..block.end - 1]);
            let sides = (self.p.new_sweep(block.start, e.len())?, self.w.new_sweep(block.start, e.len())?);
            // A shift cannot pass a zero on the diagonal, but a sweep without one splits the block there.
            d.iter_mut().filter(|d| d.abs() <= noise).for_each(|d| *d = 0.0);
            if *sweeps < UNSHIFTED_SWEEPS || d.contains(&0.0) {
                sweep_unshifted(d, e, sides);
            } else {
                sweep_shifted(d, e, sides);
            }
            *sweeps += 1;
            if self.last_block(block.end, noise) != block {
                break;
            }
        }
        Ok(())
    }

    pub fn rank(&self) -> usize {
        self.k.diagonal.iter().filter(|&&d| d != 0.0).count()
    }

    pub fn smallest_kept(&self, accuracy: f64) -> Option<f64> {
        self.rank().checked_sub(1).map(|index| self.k.singular_value(index, accuracy))
    }

    /// B ← WᵀK⁺PB
    pub fn solve<T: Element>(&self, engine: Engine<'_>, b: MatMut<'_, T>) {
        let n = self.k.order();
        let steps = (0..n).rev().map(|i| (i, (i + 1 < n).then(|| (i + 1, self.k.above[i]))));
        self.substitute_between(engine, (&self.p, &self.w), steps, b);
    }

    /// B ← PᵀK⁺ᵀWB
    pub fn solve_transposed<T: Element>(&self, engine: Engine<'_>, b: MatMut<'_, T>) {
        let steps = (0..self.k.order()).map(|i| (i, (i > 0).then(|| (i - 1, self.k.above[i - 1]))));
        self.substitute_between(engine, (&self.w, &self.p), steps, b);
    }

    /// Each step of the substitution names a row, and the row before it with the entry that joins them.
    fn substitute_between<T: Element>(
        &self,
        engine: Engine<'_>,
        (before, after): (&Rotations, &Rotations),
        steps: impl Iterator<Item = (usize, Option<(usize, f64)>)> + Clone + Sync,
        b: MatMut<'_, T>,
    ) {
        let (n, kernels) = (b.rows(), engine.kernels::<T>());
        let team = engine.for_work::<T>((n * n).saturating_mul(b.cols())).team;
        team.for_each(b.col_blocks(engine.block(STRIP_BYTES / size_of::<T>())), |(_, b)| {
            let mut buffer = Buffer::scratch(n * b.cols());
            let mut strip = MatMut::from_rows(&mut buffer, n, b.cols(), b.cols());
            kernels.copy(strip.view_mut(), b.view());
            engine.isa.vectorize(
                #[inline(always)]
                || {
                    before.apply(&mut strip);
                    for (i, known) in steps.clone() {
                        self.substitute_row(&mut strip, i, known);
                    }
                    after.undo(&mut strip);
                },
            );
            kernels.copy(b, strip.view());
        });
    }

    #[inline(always)]
    fn substitute_row<T: Scalar>(&self, b: &mut MatMut<'_, T>, i: usize, known: Option<(usize, f64)>) {
        let pivot = self.k.diagonal[i];
        let inverse = T::Real::nearest(if pivot == 0.0 { 0.0 } else { pivot.recip() });
        for j in 0..b.cols() {
            let sum = known.map_or(T::ZERO, |(row, entry)| b[(row, j)].times(T::Real::nearest(entry)));
            b[(i, j)] = (b[(i, j)] - sum).times(inverse);
        }
    }
}

/// Where a sweep records its rotations of rows, and of columns.
type Sides<'a> = (&'a mut Vec<Rotation>, &'a mut Vec<Rotation>);

/// Demmel and Kahan's sweep, which subtracts nothing and so keeps small entries accurate.
fn sweep_unshifted(d: &mut [f64], e: &mut [f64], (rows, columns): Sides<'_>) {
    let (mut right_cos, mut left) = (1.0, Rotation { cos: 1.0, sin: 0.0 });
    for i in 0..e.len() {
        let (right, r) = Rotation::zeroing(d[i] * right_cos, e[i]);
        if i > 0 {
            e[i - 1] = left.sin * r;
        }
        (left, d[i]) = Rotation::zeroing(left.cos * r, d[i + 1] * right.sin);
        right_cos = right.cos;
        rows.push(left);
        columns.push(right);
    }
    let last = e.len();
    let corner = d[last] * right_cos;
    (e[last - 1], d[last]) = (corner * left.sin, corner * left.cos);
}

/// Golub and Kahan's sweep, which chases a bulge down the block.
fn sweep_shifted(d: &mut [f64], e: &mut [f64], (rows, columns): Sides<'_>) {
    let last = e.len();
    let shift = smaller_singular_value(d[last - 1], e[last - 1], d[last]);
    let (mut lead, mut bulge) = ((d[0] - shift) * ((d[0] + shift) / d[0]), e[0]);
    for i in 0..last {
        let (right, r) = Rotation::zeroing(lead, bulge);
        if i > 0 {
            e[i - 1] = r;
        }
        (lead, e[i]) = right.turn(d[i], e[i]);
        (bulge, d[i + 1]) = right.turn(0.0, d[i + 1]);

        let left;
        (left, d[i]) = Rotation::zeroing(lead, bulge);
        (lead, d[i + 1]) = left.turn(e[i], d[i + 1]);
        if i + 1 < last {
            (bulge, e[i + 1]) = left.turn(0.0, e[i + 1]);
        }
        rows.push(left);
        columns.push(right);
    }
    e[last - 1] = lead;
}

/// Of the triangle with rows (f, g) and (0, h).
fn smaller_singular_value(f: f64, g: f64, h: f64) -> f64 {
    let (f, h) = (f.abs(), h.abs());
    let larger = ((f + h).hypot(g) + (f - h).hypot(g)) / 2.0;
    f / larger * h
}
