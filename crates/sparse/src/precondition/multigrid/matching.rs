//! Groups unknowns that are strongly coupled, by matching them in pairs, and the pairs again.
//!
//! The smoother leaves an error that differs little between two groups when their coupling w is large beside
//! their sums of diagonal entries d. So a match's flaw is d₁d₂ / ((d₁ + d₂)w), and each group takes the least.

use crate::assemble::RowSum;
use crate::border::NO_GROUP as NONE;
use crate::csr::Csr;
use crate::precondition::jacobi::diagonal_and_size;
use backsolve_core::{Buffer, OutOfMemory, Real, Scalar};
use std::hint::select_unpredictable;
use std::ops::Range;

/// The smoother alone settles a row whose diagonal entry is this many times the rest.
const SETTLED: f64 = 5.0;
/// Matching stops once groups have this many members on average, or after the last round.
const ENOUGH: f64 = 5.5;
const ROUNDS: u8 = 4;
/// The greatest flaw, for each neighbour that a row has on average. On an even grid it is ½.
const MOST_FLAW: f64 = 1.25;
/// A later neighbour must be better by this factor, so that rounding does not break a grid's pattern.
const CLEARLY_BETTER: f64 = 1.1;

/// The chain of members from `leader` on.
#[inline]
pub(super) fn members(next: &[u32], leader: u32) -> impl Iterator<Item = usize> {
    std::iter::successors(Some(leader as usize), |&member| {
        Some(next[member]).filter(|&next| next != NONE).map(|next| next as usize)
    })
}

/// The groups of some rows, which are counted from the first of them.
pub(super) struct Matching<'a, T> {
    a: &'a Csr<'a, T>,
    first: usize,
    leader: &'a mut [u32],
    next: &'a mut [u32],
    /// For each leader 1/d, and the round in which it was last matched. A last entry stands for all that are not ours.
    lightness: Buffer<f64>,
    matched_in: Buffer<u8>,
}

impl<'a, T: Scalar> Matching<'a, T> {
    /// It will leave each row's `leader`, and the `next` member of its group.
    pub fn new(
        a: &'a Csr<'a, T>,
        rows: Range<usize>,
        leader: &'a mut [u32],
        next: &'a mut [u32],
    ) -> Result<Self, OutOfMemory> {
        let (first, mut lightness) = (rows.start, Buffer::reserve(rows.len() + 1)?);
        for ((i, columns, values), leader) in a.rows_in(rows).zip(leader.iter_mut()) {
            let (diagonal, size) = diagonal_and_size(i, columns, values);
            let own = diagonal.modulus().as_f64();
            *leader = if own >= SETTLED * (size.as_f64() - own) { NONE } else { (i - first) as u32 };
            lightness[i - first] = diagonal.re().as_f64().recip();
        }
        next.fill(NONE);
        lightness[leader.len()] = f64::NAN;
        Ok(Matching { a, first, matched_in: Buffer::zeros_once(lightness.len())?, leader, next, lightness })
    }

    /// Returns each group's leader.
    pub fn run(mut self) -> Result<Buffer<u32>, OutOfMemory> {
        let (a, first, len) = (self.a, self.first, self.leader.len());
        let neighbours = a.entries_in(first..first + len) as f64 / len as f64 - 1.0;
        let most_flaw = MOST_FLAW * neighbours.max(6.0);
        let mut leaders = Buffer::reserve(len)?;
        leaders.copy_from_slice(self.leader);
        self.keep_leaders(&mut leaders);
        let (goal, mut couplings) = (leaders.len() as f64 / ENOUGH, RowSum::new(len + 1)?);
        for round in 1..=ROUNDS {
            for &own in leaders.iter() {
                if self.matched_in[own as usize] != round {
                    self.matched_in[own as usize] = round;
                    if let Some(partner) = self.best_partner(own, round, most_flaw, &mut couplings) {
                        self.join(own, partner, round);
                    }
                }
            }
            self.keep_leaders(&mut leaders);
            if leaders.len() as f64 <= goal {
                break;
            }
        }
        Ok(leaders)
    }

    fn keep_leaders(&self, candidates: &mut Buffer<u32>) {
        let (list, mut len) = (&mut **candidates, 0);
        for place in 0..list.len() {
            list[len] = list[place];
            len += usize::from(self.leader.get(list[len] as usize) == Some(&list[len]));
        }
        candidates.truncate(len);
    }

    fn best_partner(&self, own: u32, round: u8, most_flaw: f64, couplings: &mut RowSum<f64>) -> Option<u32> {
        let foreign = self.leader.len() as u32;
        for (columns, values) in members(self.next, own).map(|member| self.a.row(self.first + member)) {
            let leader = |&j: &u32| {
                self.leader
                    .get((j as usize).wrapping_sub(self.first))
                    .map_or(foreign, |&leader| leader.min(foreign))
            };
            couplings.add(columns.iter().map(leader).zip(values.iter().map(|value| -value.re().as_f64())));
        }
        let (own_lightness, mut least_merit, mut best) =
            (self.lightness[own as usize], most_flaw.recip(), NONE);
        couplings.drain(|other, coupling| {
            let merit = coupling * (own_lightness + self.lightness[other as usize]);
            let is_better = (merit > least_merit) & (self.matched_in[other as usize] != round);
            least_merit = select_unpredictable(is_better, CLEARLY_BETTER * merit, least_merit);
            best = select_unpredictable(is_better, other, best);
        });
        (best != NONE).then_some(best)
    }

    fn join(&mut self, own: u32, partner: u32, round: u8) {
        let mut last = partner as usize;
        for member in members(self.next, partner) {
            (self.leader[member], last) = (own, member);
        }
        self.next[last] = std::mem::replace(&mut self.next[own as usize], partner);
        self.lightness[own as usize] =
            (self.lightness[own as usize].recip() + self.lightness[partner as usize].recip()).recip();
        self.matched_in[partner as usize] = round;
    }
}
