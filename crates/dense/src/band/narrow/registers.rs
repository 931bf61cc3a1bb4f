//! The sweeps for the narrowest bands, whose active rows fit in registers.

use super::stripe::{STRIPE, Staged, Stripe};
use super::{pushed, records};
use crate::{Engine, Findings, Halt};
use backsolve_core::{MatMut, MatRef, Real, Scalar, vector};
use backsolve_kernels::{Element, prefetch_slice};
use std::array::from_fn;

/// Solves with `K` diagonals on either side, `W` = 2K + 1 and up to `C` columns. Returns the condition and the doubt.
///
/// Step t takes in row t and finishes row t − K; K rows of the identity go first.
pub(super) fn sweeps<T: Element, const K: usize, const W: usize, const C: usize>(
    engine: Engine<'_>,
    stripe: &mut Stripe<'_, T>,
    mut x: MatMut<'_, T>,
) -> Result<(f64, f64), Halt> {
    // A record holds a row of U over its pivot, with the estimator's entry in the pivot's place, then L's column.
    let (steps, record_len, cols) = (x.rows() + K, W + K, if C == 1 { 1 } else { x.cols() });
    let (mut records, mut exchanges) =
        (records::<T>(engine, steps.saturating_mul(record_len))?, vec![0u8; steps]);

    let pushes: [_; STRIPE] = from_fn(Findings::push::<T>);
    let mut rows: [[T; W]; K] = from_fn(|r| from_fn(|c| if r == c { T::ONE } else { T::ZERO }));
    let (mut sides, mut pending) = ([[T::ZERO; C]; K], [T::ZERO; W]);
    for (index, (records, exchanges)) in
        records.chunks_mut(STRIPE * record_len).zip(exchanges.chunks_mut(STRIPE)).enumerate()
    {
        let top = index * STRIPE;
        let mut solved = [[T::ZERO; STRIPE]; C];
        let upcoming = stripe.sources(top + STRIPE);
        let Staged { lines, col_sums } = stripe.load(engine, top)?;
        let (diagonals, right_sides): (_, [_; C]) = (&lines[..W], from_fn(|c| &lines[W + c.min(cols - 1)]));
        for (k, (record, exchanged)) in (0..STRIPE).zip(records.chunks_exact_mut(record_len).zip(exchanges)) {
            // Memory is idle while the divisions run, so what the next stripe needs can arrive a little at a time.
            prefetch_slice(record, (STRIPE * record_len) as isize);
            if let Some(line) = upcoming[k % 8].get(k..=k) {
                prefetch_slice(line, 0);
            }
            let (mut pivot_row, mut pivot_side) = (rows[0], sides[0]);
            for r in 0..K {
                rows[r] = if r + 1 < K { rows[r + 1] } else { from_fn(|c| diagonals[c][k]) };
                sides[r] = if r + 1 < K { sides[r + 1] } else { from_fn(|c| right_sides[c][k]) };
                if rows[r][0].abs1() > pivot_row[0].abs1() {
                    (rows[r], pivot_row, sides[r], pivot_side) = (pivot_row, rows[r], pivot_side, sides[r]);
                    *exchanged |= 1 << r;
                }
            }
            // With one row below, dividing it first shortens the chain from one pivot to the next.
            let quotient = (K == 1 && !T::COMPLEX).then(|| rows[0][0] / pivot_row[0]);
            let inverse = pivot_row[0].inverse();
            for r in 0..K {
                let l = quotient.unwrap_or(rows[r][0] * inverse);
                rows[r] =
                    from_fn(|c| if c + 1 < W { rows[r][c + 1] - l * pivot_row[c + 1] } else { T::ZERO });
                sides[r] = from_fn(|c| sides[r][c] - l * pivot_side[c]);
                record[W + r] = l;
            }

            let z = pushed(pending[0], pushes[k] * col_sums[k]);
            record[0] = z * inverse.conjugate();
            for c in 1..W {
                record[c] = pivot_row[c] * inverse;
                pending[c - 1] = pending[c] - record[c].conjugate() * z;
            }
            (0..C).for_each(|c| solved[c][k] = pivot_side[c] * inverse);
        }
        let rows = top.max(K)..steps.min(top + STRIPE);
        let solved = MatRef::col_major(solved.as_flattened(), STRIPE, C).expect("the array has that shape");
        engine.kernels().copy(
            x.view_mut().block(rows.start - K..rows.end - K, ..),
            solved.block(rows.start - top..rows.end - top, ..cols),
        );
    }

    let (mut known, mut z, mut inverse_norm) = ([[T::ZERO; C]; W], [T::ZERO; K], T::Real::ZERO);
    for (i, (record, exchanged)) in
        records[K * record_len..].chunks_exact(record_len).zip(&exchanges[K..]).enumerate().rev()
    {
        prefetch_slice(record, -((STRIPE * record_len) as isize));
        known[0] = from_fn(|c| if c < cols { x[(i, c)] } else { T::ZERO });
        for j in (1..W).rev() {
            known[0] = from_fn(|c| known[0][c] - record[j] * known[j][c]);
        }
        (0..C).take(cols).for_each(|c| x[(i, c)] = known[0][c]);
        known = from_fn(|j| known[j.saturating_sub(1)]);

        // With one diagonal below, each entry of L⁻¹ is one product, so absolute values give the worst signs.
        let mut newest = match K {
            1 => T::from_real(record[0].abs1() + record[W].modulus() * z[0].re()),
            _ => (0..K).rev().fold(record[0], |sum, r| sum - record[W + r].conjugate() * z[r]),
        };
        for r in (0..K).rev() {
            // An index, unlike a condition, does not become a branch.
            let (pair, bit) = ([z[r], newest], usize::from(exchanged >> r & 1));
            (z[r], newest) = (pair[bit], pair[1 - bit]);
        }
        inverse_norm = inverse_norm.larger(z[K - 1].abs1());
        z = from_fn(|r| if r == 0 { newest } else { z[r - 1] });
    }
    // Entries grow by at most 2^(2K − 1), which only K = 4 need allow for.
    let doubt = if K == 1 { 32.0 } else { Findings::doubt_at(x.rows()) * (K * K / 4) as f64 };
    // A NaN, once there, stays in the last entries.
    Ok((vector::norm_max(&z).larger(inverse_norm).as_f64(), doubt))
}
