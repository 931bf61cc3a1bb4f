//! Tridiagonal and other narrow bands, in one sweep down and one back up.
//!
//! Each step waits for the division of the one before, which leaves the core idle enough to carry the
//! right-hand sides and a condition estimate along for free. The estimate is LINPACK's: ‖A⁻ᴴp‖∞, where each entry of
//! p gets the sign that makes U⁻ᴴp grow. No other vector of length n is made.

use super::BandRef;
use super::view::Run;
use crate::{Engine, Findings, Halt, RowScaling};
use backsolve_core::{Buffer, MatMut, MatRef, Real, Scalar, vector};
use backsolve_kernels::Element;
use num_traits::Float;
use std::array::from_fn;

/// The most diagonals on either side for [`solve_narrow`].
pub const NARROW: usize = 8;
/// Rows that are staged together.
const STRIPE: usize = 256;
/// Right-hand sides that share a sweep.
const COLUMNS: usize = 4;

/// Solves AX = B by LU with partial pivoting, and measures the answer. B must have a column.
pub fn solve_narrow<T: Element>(
    engine: Engine<'_>,
    (a, scaling): (BandRef<'_, T>, RowScaling),
    b: MatRef<'_, T>,
    mut x: MatMut<'_, T>,
) -> Result<Findings, Halt> {
    let half = a.widths().0.max(a.widths().1).next_power_of_two();
    assert!(half <= NARROW && b.shape() == x.shape() && b.rows() == a.order());
    let mut condition = 0.0;
    for ((_, b), (_, x)) in b.col_blocks(COLUMNS).zip(x.view_mut().col_blocks(COLUMNS)) {
        let sweeps = match (half, b.cols()) {
            (1, 1) => sweeps::<T, 1, 3, 1>,
            (2, 1) => sweeps::<T, 2, 5, 1>,
            (4, 1) => sweeps::<T, 4, 9, 1>,
            (1, _) => sweeps::<T, 1, 3, COLUMNS>,
            (2, _) => sweeps::<T, 2, 5, COLUMNS>,
            (4, _) => sweeps::<T, 4, 9, COLUMNS>,
            (_, 1) => sweeps::<T, 8, 17, 1>,
            _ => sweeps::<T, 8, 17, COLUMNS>,
        };
        condition = sweeps(engine, (a, scaling), b, x)?;
    }
    Ok(Findings { backward_error: backward_error(engine, a, half, b, x.view()), condition })
}

/// Some scaled rows of A and B, by diagonals and by columns, with zeros outside the band and the matrix.
struct Stripe<T: Scalar> {
    half: usize,
    scaling: RowScaling,
    lines: Buffer<T>,
    row_sums: [T::Real; STRIPE],
    /// The largest column sum that was seen within one stripe.
    norm: T::Real,
}

impl<T: Element> Stripe<T> {
    fn new(half: usize, scaling: RowScaling, cols: usize) -> Self {
        let mut lines = Buffer::scratch((2 * half + 1 + cols) * STRIPE);
        lines.fill(T::ZERO);
        Stripe { half, scaling, lines, row_sums: [T::Real::ZERO; STRIPE], norm: T::Real::ZERO }
    }

    /// The diagonals from the lowest up, and the columns of B.
    #[inline(always)]
    fn parts(&self) -> (&[[T; STRIPE]], &[[T; STRIPE]]) {
        self.lines.as_chunks().0.split_at(2 * self.half + 1)
    }

    fn load(&mut self, engine: Engine<'_>, a: BandRef<'_, T>, b: MatRef<'_, T>, top: usize) {
        let (half, n) = (self.half, a.order());
        if top + STRIPE + half > n || top < STRIPE + half {
            self.lines.fill(T::ZERO);
        }
        let rows = top.min(n)..n.min(top + STRIPE);
        let (diagonals, right_sides) = self.lines.split_at_mut((2 * half + 1) * STRIPE);
        engine.kernels().copy(
            MatMut::from_rows(right_sides, b.cols(), rows.len(), STRIPE).t(),
            b.block(rows.clone(), ..),
        );
        engine.isa.vectorize(
            #[inline(always)]
            || {
                let (mut scales, mut col_sums) =
                    ([T::Real::ONE; STRIPE], [T::Real::ZERO; STRIPE + 2 * NARROW]);
                if self.scaling == RowScaling::Even {
                    scales.fill(T::Real::ZERO);
                    for Run { row, entries, .. } in a.runs(rows.clone()) {
                        scales[row - top..]
                            .iter_mut()
                            .zip(entries)
                            .for_each(|(max, entry)| *max = max.larger(entry.abs1()));
                    }
                    scales.iter_mut().for_each(|max| *max = max.inverse_binade());
                }
                self.row_sums = [T::Real::ZERO; STRIPE];
                for Run { row, col, entries } in a.runs(rows.clone()) {
                    let (diagonal, at, len) = (col + half - row, row - top, entries.len());
                    let (to, scales) =
                        (&mut diagonals[diagonal * STRIPE + at..][..len], &scales[at..][..len]);
                    let (row_sums, col_sums) =
                        (&mut self.row_sums[at..][..len], &mut col_sums[at + diagonal..][..len]);
                    for k in 0..len {
                        to[k] = a.entry(entries[k]).times(scales[k]);
                        let size = if T::COMPLEX { to[k].modulus_squared().sqrt() } else { to[k].abs1() };
                        (row_sums[k], col_sums[k]) = (row_sums[k] + size, col_sums[k] + to[k].abs1());
                    }
                }
                for column in right_sides.chunks_exact_mut(STRIPE) {
                    column.iter_mut().zip(&scales).for_each(|(entry, &scale)| *entry = entry.times(scale));
                }
                self.norm = self.norm.larger(vector::norm_max(&col_sums));
            },
        );
    }
}

/// Solves with `K` diagonals on either side, `W` = 2K + 1 and up to `C` columns. Returns the condition.
///
/// Step t takes in row t and finishes row t − K; K rows of the identity go first.
fn sweeps<T: Element, const K: usize, const W: usize, const C: usize>(
    engine: Engine<'_>,
    (a, scaling): (BandRef<'_, T>, RowScaling),
    b: MatRef<'_, T>,
    mut x: MatMut<'_, T>,
) -> Result<f64, Halt> {
    // A record holds a row of U over its pivot, with the estimator's entry in the pivot's place, then L's column.
    let (steps, record_len, cols) = (a.order() + K, W + K, if C == 1 { 1 } else { b.cols() });
    let (mut records, mut exchanges) =
        (Buffer::<T>::new(steps.saturating_mul(record_len))?, vec![0u8; steps]);
    let mut stripe = Stripe::new(K, scaling, C);

    let mut rows: [[T; W]; K] = from_fn(|r| from_fn(|c| if r == c { T::ONE } else { T::ZERO }));
    let (mut sides, mut pending) = ([[T::ZERO; C]; K], [T::ZERO; W]);
    for (index, (records, exchanges)) in
        records.chunks_mut(STRIPE * record_len).zip(exchanges.chunks_mut(STRIPE)).enumerate()
    {
        let top = index * STRIPE;
        if index % 256 == 255 {
            engine.report(top as f64 / steps as f64)?;
        }
        stripe.load(engine, a, b, top);
        let (diagonals, right_sides) = stripe.parts();
        let (diagonals, right_sides) = (&diagonals[..W], &right_sides[..C]);
        for (k, (record, exchanged)) in (0..STRIPE).zip(records.chunks_exact_mut(record_len).zip(exchanges)) {
            let (mut pivot_row, mut pivot_side) = (rows[0], sides[0]);
            for r in 0..K {
                rows[r] = if r + 1 < K { rows[r + 1] } else { from_fn(|c| diagonals[c][k]) };
                sides[r] = if r + 1 < K { sides[r + 1] } else { from_fn(|c| right_sides[c][k]) };
                if rows[r][0].abs1() > pivot_row[0].abs1() {
                    (rows[r], pivot_row, sides[r], pivot_side) = (pivot_row, rows[r], pivot_side, sides[r]);
                    *exchanged |= 1 << r;
                }
            }
            let inverse = T::ONE.over(pivot_row[0]);
            for r in 0..K {
                let l = if K == 1 && !T::COMPLEX { rows[r][0] / pivot_row[0] } else { rows[r][0] * inverse };
                rows[r] =
                    from_fn(|c| if c + 1 < W { rows[r][c + 1] - l * pivot_row[c + 1] } else { T::ZERO });
                sides[r] = from_fn(|c| sides[r][c] - l * pivot_side[c]);
                record[W + r] = l;
            }

            let push = Findings::probe_size::<T>(top + k);
            let z =
                pending[0] + T::from_parts(push.copysign(pending[0].re()), push.copysign(pending[0].im()));
            record[0] = z * inverse.conjugate();
            for c in 1..W {
                record[c] = pivot_row[c] * inverse;
                pending[c - 1] = pending[c] - record[c].conjugate() * z;
            }
            if let Some(i) = (top + k).checked_sub(K) {
                (0..C).take(cols).for_each(|c| x[(i, c)] = pivot_side[c] * inverse);
            }
        }
    }

    let (mut known, mut z, mut inverse_norm) = ([[T::ZERO; C]; W], [T::ZERO; K], T::Real::ZERO);
    for (i, (record, exchanged)) in
        records[K * record_len..].chunks_exact(record_len).zip(&exchanges[K..]).enumerate().rev()
    {
        known[0] = from_fn(|c| if c < cols { x[(i, c)] } else { T::ZERO });
        for j in (1..W).rev() {
            known[0] = from_fn(|c| known[0][c] - record[j] * known[j][c]);
        }
        (0..C).take(cols).for_each(|c| x[(i, c)] = known[0][c]);
        known = from_fn(|j| known[j.saturating_sub(1)]);

        let mut newest = (0..K).rev().fold(record[0], |sum, r| sum - record[W + r].conjugate() * z[r]);
        for r in (0..K).rev() {
            (z[r], newest) =
                std::hint::select_unpredictable(exchanged >> r & 1 == 1, (newest, z[r]), (z[r], newest));
        }
        inverse_norm = inverse_norm.larger(z[K - 1].abs1());
        z = from_fn(|r| if r == 0 { newest } else { z[r - 1] });
    }
    // A NaN, once there, stays in the last entries.
    let inverse_norm = vector::norm_max(&z).larger(inverse_norm);
    Ok((stripe.norm * inverse_norm).as_f64())
}

/// The largest of |rᵢ| / (‖aᵢ‖₁‖x‖∞), or NaN if a column of X is too large or too small to be sure of that.
fn backward_error<T: Element>(
    engine: Engine<'_>,
    a: BandRef<'_, T>,
    half: usize,
    b: MatRef<'_, T>,
    x: MatRef<'_, T>,
) -> f64 {
    let (n, cols) = x.shape();
    let engine = engine.for_pass::<T>(n * (2 * half + 3) * cols);
    let height = engine.share(n, 256 * STRIPE, STRIPE).next_multiple_of(STRIPE);
    let parts = engine.team.map((0..n).step_by(height), |first| {
        let (mut stripe, mut sizes) =
            (Stripe::new(half, RowScaling::Even, cols), vec![[T::Real::ZERO; 2]; cols]);
        for top in (first..n.min(first + height)).step_by(STRIPE) {
            stripe.load(engine, a, b, top);
            let ((diagonals, right_sides), len) = (stripe.parts(), STRIPE.min(n - top));
            let near = top.saturating_sub(half)..n.min(top + STRIPE + half);
            for (col, sizes) in sizes.iter_mut().enumerate() {
                let mut x_near = [T::ZERO; STRIPE + 2 * NARROW];
                let target = MatMut::column(&mut x_near[near.start + half - top..][..near.len()]);
                engine.kernels().copy(target, x.block(near.clone(), col..=col));
                engine.isa.vectorize(
                    #[inline(always)]
                    || {
                        let mut r = right_sides[col];
                        for (offset, diagonal) in diagonals.iter().enumerate() {
                            r.iter_mut()
                                .zip(diagonal)
                                .zip(&x_near[offset..])
                                .for_each(|((r, &a), &x)| *r -= a * x);
                        }
                        r.iter_mut().zip(&stripe.row_sums).for_each(|(r, sum)| *r = r.times(sum.recip()));
                        *sizes = larger_of(*sizes, [vector::norm_max(&r[..len]), vector::norm_max(&x_near)]);
                    },
                );
            }
        }
        sizes
    });

    let range = Findings::safe_range::<T>();
    let of_column =
        |col: usize| match parts.iter().map(|sizes| sizes[col]).fold([T::Real::ZERO; 2], larger_of) {
            [residual, x_norm] if x_norm < range && x_norm * range > T::Real::ONE => {
                (residual / x_norm).as_f64()
            }
            [residual, _] if residual == T::Real::ZERO && (0..n).all(|i| b.at(i, col) == T::ZERO) => 0.0,
            _ => f64::NAN,
        };
    vector::norm_max(&(0..cols).map(of_column).collect::<Vec<_>>())
}

/// Entry by entry, keeping any NaN.
#[inline(always)]
fn larger_of<R: Real>(a: [R; 2], b: [R; 2]) -> [R; 2] {
    from_fn(|k| if b[k].is_nan() { b[k] } else { a[k].larger(b[k]) })
}
