//! The sweeps for bands whose rows fill several vectors.
//!
//! Nothing moves. Column j lives in place j mod W of each active row, with the right-hand sides after those W
//! places, and the next row of A takes the slot that the pivot row leaves. U has a unit diagonal.

use super::stripe::{STRIPE, Staged, Stripe};
use super::{pushed, records};
use crate::{Engine, Findings, Halt};
use backsolve_core::{Buffer, MatMut, MatRef, Real, Scalar, vector};
use backsolve_kernels::{Element, prefetch_slice};
use std::array::from_fn;
use std::hint::select_unpredictable;

/// A slot's number fits in a byte.
pub(super) const MOST_SLOTS: usize = 256;
/// Rows are padded to a multiple of this, so that loops over them have no ragged end.
const RUN: usize = 8;

/// Slots that one turn of the innermost loop updates.
const TOGETHER: usize = 4;

/// Returns the condition and the doubt.
pub(super) fn sweeps<T: Element>(
    engine: Engine<'_>,
    stripe: &mut Stripe<'_, T>,
    mut x: MatMut<'_, T>,
) -> Result<(f64, f64), Halt> {
    let ((n, cols), (lower, upper)) = (x.shape(), stripe.widths);
    let (slots, places) = (lower + 1, lower + upper + 1);
    // A record holds a row of U and L⁻¹B, then L's column by slots, both without the pivot, then the
    // estimator's entry and the pivot's inverse.
    let (row_len, column_len) = ((places + cols).next_multiple_of(RUN), (slots + 2).next_multiple_of(RUN));
    let (mut records, mut pivots) =
        (records::<T>(engine, n.saturating_mul(row_len + column_len))?, vec![0u8; n]);
    let padded_slots = slots.next_multiple_of(TOGETHER);
    let mut scratch = Buffer::<T>::scratch((padded_slots + STRIPE + 2 + cols) * row_len + column_len);
    scratch.fill(T::ZERO);
    let (active, rest) = scratch.split_at_mut(padded_slots * row_len);
    // By runs, and in each run by slots.
    let active = active.as_chunks_mut::<RUN>().0;
    let (incoming, rest) = rest.split_at_mut(STRIPE * row_len);
    let (pending, rest) = rest.split_at_mut(row_len);
    let (spare, rest) = rest.split_at_mut(row_len);
    let (known, z) = rest.split_at_mut(cols * row_len);

    // The largest entry of U so far in each column, and over its sum in any finished one.
    let (mut largest, mut growth) = (vec![T::Real::ZERO; row_len], T::Real::ZERO);
    let (mut free_slot, mut place) = (0, (places - lower) % places);
    for top in (0..n + lower).step_by(STRIPE) {
        let Staged { lines, col_sums } = stripe.load(engine, top)?;
        let lines =
            MatRef::col_major(lines.as_flattened(), STRIPE, places + cols).expect("a stripe has that shape");
        engine.kernels().copy(MatMut::from_rows(incoming, STRIPE, places + cols, row_len), lines);
        engine.isa.vectorize(
            #[inline(always)]
            || {
                let mut turn = place;
                for new in incoming.chunks_exact_mut(row_len).take(n + lower - top) {
                    spare[..places].copy_from_slice(&new[..places]);
                    new[turn..places].copy_from_slice(&spare[..places - turn]);
                    new[..turn].copy_from_slice(&spare[places - turn..places]);
                    turn = if turn + 1 == places { 0 } else { turn + 1 };
                }
                for (t, new) in (top..n + lower).zip(incoming.chunks_exact(row_len)) {
                    for (slots, new) in active.chunks_exact_mut(padded_slots).zip(new.as_chunks().0) {
                        slots[free_slot] = *new;
                    }
                    free_slot = t + 1;
                    if let Some(i) = t.checked_sub(lower) {
                        let (u, l) = records[i * (row_len + column_len)..][..row_len + column_len]
                            .split_at_mut(row_len);
                        free_slot = eliminate(
                            active,
                            (slots, place),
                            (u, l),
                            (pending, &mut largest),
                            col_sums[t - top] * Findings::push::<T>(i),
                        );
                        growth = growth.larger(std::mem::take(&mut largest[place]) / col_sums[t - top]);
                        pivots[i] = free_slot as u8;
                    }
                    place = if place + 1 == places { 0 } else { place + 1 };
                }
            },
        );
    }

    let mut inverse_norm = T::Real::ZERO;
    engine.isa.vectorize(
        #[inline(always)]
        || {
            for (i, record) in records.chunks_exact(row_len + column_len).enumerate().rev() {
                let ((u, l), slot) = (record.split_at(row_len), usize::from(pivots[i]));
                prefetch_slice(record, -4 * record.len() as isize);
                place = place.checked_sub(1).unwrap_or(places - 1);
                for (col, known) in known.chunks_exact_mut(row_len).enumerate() {
                    known[place] = u[places + col] - dot(u, known);
                    x[(i, col)] = known[place];
                }
                // This solves with Lᵀ for the conjugate of the estimator's vector.
                inverse_norm = inverse_norm.larger(z[slot].abs1());
                z[slot] = (l[slots] - dot(l, z)) * l[slots + 1];
            }
        },
    );
    Ok((
        vector::norm_max(z).larger(inverse_norm).as_f64(),
        Findings::doubt_at(n) * (4.0 * growth.as_f64()).max(1.0),
    ))
}

/// Eliminates the column in `place`, fills in a record, and returns the pivot's slot.
#[inline(always)]
fn eliminate<T: Scalar>(
    active: &mut [[T; RUN]],
    (slots, place): (usize, usize),
    (u, l): (&mut [T], &mut [T]),
    (pending, largest): (&mut [T], &mut [T::Real]),
    push: T::Real,
) -> usize {
    let padded_slots = slots.next_multiple_of(TOGETHER);
    prefetch_slice(u, 2 * (u.len() + l.len()) as isize);
    prefetch_slice(l, 2 * (u.len() + l.len()) as isize);
    // Sizes order as their bits do, and the slot rides in the last byte.
    let mut best = 0;
    for (slot, (l, run)) in
        l.iter_mut().zip(&active[place / RUN * padded_slots..][..padded_slots]).enumerate()
    {
        *l = run[place % RUN];
        best = best.max(l.abs1().as_f64().to_bits() & !0xFF | slot as u64);
        keep_scalar();
    }
    let pivot_slot = ((best & 0xFF) as usize).min(slots - 1);
    let inverse = l[pivot_slot].inverse();
    let entry = pushed(pending[place], push);
    let runs = u.as_chunks_mut::<RUN>().0.iter_mut().zip(pending.as_chunks_mut::<RUN>().0);
    for (index, ((record, pending), active)) in runs.zip(active.chunks_exact_mut(padded_slots)).enumerate() {
        // An exact one leaves exact zeros, ready for the column that comes to this place next.
        let (pivot_run, here) = (active[pivot_slot], place.wrapping_sub(index * RUN) as u32);
        let u: [T; RUN] = from_fn(|k| select_unpredictable(k as u32 == here, T::ONE, pivot_run[k] * inverse));
        *record = u;
        // Without exchanges, half of the row is empty.
        if !u.iter().fold(false, |any, &entry| any | (entry != T::ZERO)) {
            continue;
        }
        let largest = &mut largest.as_chunks_mut::<RUN>().0[index];
        *largest = from_fn(|k| largest[k].larger(pivot_run[k].abs1()));
        *pending = minus_multiple(*pending, entry, u);
        for (runs, l) in active.as_chunks_mut::<TOGETHER>().0.iter_mut().zip(l.as_chunks::<TOGETHER>().0) {
            for slot in 0..TOGETHER {
                runs[slot] = minus_multiple(runs[slot], l[slot], u);
            }
            keep_scalar();
        }
    }

    l[slots..].fill(T::ZERO);
    (pending[place], u[place]) = (T::ZERO, T::ZERO);
    (l[pivot_slot], l[slots], l[slots + 1]) = (T::ZERO, entry, inverse);
    pivot_slot
}

#[inline(always)]
fn minus_multiple<T: Scalar>(y: [T; RUN], factor: T, x: [T; RUN]) -> [T; RUN] {
    from_fn(|k| y[k] - factor * x[k])
}

/// Keeps the compiler from vectorising across the turns of a loop, which it would do with slow gathers.
#[inline(always)]
fn keep_scalar() {
    std::hint::black_box(());
}

#[inline(always)]
fn dot<T: Scalar>(x: &[T], y: &[T]) -> T {
    let mut sums = [T::ZERO; RUN];
    for (x, y) in x.as_chunks::<RUN>().0.iter().zip(y.as_chunks::<RUN>().0) {
        sums = from_fn(|k| sums[k] + x[k] * y[k]);
    }
    ((sums[0] + sums[4]) + (sums[2] + sums[6])) + ((sums[1] + sums[5]) + (sums[3] + sums[7]))
}
