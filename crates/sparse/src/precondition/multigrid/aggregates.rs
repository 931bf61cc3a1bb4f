//! Groups unknowns that are strongly coupled, by matching them in pairs, and the pairs again.
//!
//! The smoother leaves an error that differs little between two groups when their coupling w is large beside
//! their sums of diagonal entries d. So a match's flaw is d₁d₂ / ((d₁ + d₂)w), and each group takes the least.

use super::is_floating;
use crate::assemble::RowSum;
use crate::csr::{Csr, cut};
use crate::precondition::jacobi::diagonal_and_size;
use backsolve_core::{Buffer, OutOfMemory, Real, Scalar, Team, c64};
use std::hint::select_unpredictable;
use std::ops::Range;

const NONE: u32 = u32::MAX;
/// The smoother alone settles a row whose diagonal entry is this many times the rest.
const SETTLED: f64 = 5.0;
/// Matching stops once groups have this many members on average, or after the last round.
const ENOUGH: f64 = 5.5;
const ROUNDS: u8 = 4;
/// The greatest flaw, for each neighbour that a row has on average. On an even grid it is ½.
const MOST_FLAW: f64 = 1.25;
/// A later neighbour must be better by this factor, so that rounding does not break a grid's pattern.
const CLEARLY_BETTER: f64 = 1.1;

/// The map from unknowns to their groups. No group spans two threads' rows.
pub(super) struct Aggregates {
    team: Team,
    /// Each thread's rows, and their groups.
    parts: Vec<(Range<usize>, Range<usize>)>,
    group_of: Buffer<u32>,
}

impl Aggregates {
    /// Groups the unknowns of `a`, and sums its entries into the matrix of the groups.
    pub fn new<T: Scalar>(team: Team, a: &Csr<'_, T>) -> Result<(Self, Csr<'static, T>), OutOfMemory> {
        let (team, shares) = a.shares(team);
        let (mut group_of, mut next) = (Buffer::new(a.rows())?, Buffer::new(a.rows())?);
        let lens = || shares.iter().map(Range::len);
        let pieces = shares.iter().zip(cut(&mut group_of, lens())).zip(cut(&mut next, lens()));
        let leaders =
            team.map(pieces, |((rows, leader), next)| Matching::new(a, rows.clone(), leader, next).run());

        let (mut parts, mut firsts, mut entries_before) = (Vec::new(), Vec::new(), vec![0]);
        for (rows, leaders) in shares.into_iter().zip(leaders) {
            parts.push((rows.clone(), firsts.len()..firsts.len() + leaders.len()));
            for (leader, entries) in leaders {
                entries_before.push(entries_before[firsts.len()] + entries);
                firsts.push((rows.start, leader));
            }
        }
        team.for_each(
            parts.iter().zip(cut(&mut group_of, parts.iter().map(|part| part.0.len()))),
            |((rows, groups), group_of)| {
                for group in groups.clone() {
                    members(&next[rows.clone()], firsts[group].1)
                        .for_each(|member| group_of[member] = group as u32);
                }
            },
        );

        let (count, groups) = (firsts.len(), &*group_of);
        let coarse = Csr::from_row_sums(
            team,
            (count, count),
            |group| entries_before[group],
            |group, sum| {
                let (top, leader) = firsts[group];
                for (columns, values) in members(&next[top..], leader).map(|member| a.row(top + member)) {
                    let terms = columns.iter().map(|&j| groups[j as usize]).zip(values.iter().copied());
                    sum.add(terms.filter(|&(other, _)| other != NONE));
                }
                let pin = a.at(top + leader as usize, top + leader as usize);
                if is_floating(sum.at(group), pin) {
                    sum.add([(group as u32, pin)]);
                }
            },
        )?;
        Ok((Aggregates { team, parts, group_of }, coarse))
    }

    /// Each entry of `coarse` ← the sum of x − y over its group.
    pub fn restrict<T: Scalar>(&self, coarse: &mut [T], x: &[T], y: &[T]) {
        let pieces = cut(coarse, self.parts.iter().map(|(_, groups)| groups.len()));
        self.team.for_each(self.parts.iter().zip(pieces), |((rows, groups), coarse)| {
            coarse.fill(T::ZERO);
            for ((&group, &x), &y) in
                self.group_of[rows.clone()].iter().zip(&x[rows.clone()]).zip(&y[rows.clone()])
            {
                if let Some(sum) = coarse.get_mut(group as usize - groups.start) {
                    *sum += x - y;
                }
            }
        });
    }

    /// Adds each entry of `coarse` to the members of its group among `rows`.
    #[inline(always)]
    pub fn prolong<T: Scalar>(&self, rows: Range<usize>, fine: &mut [T], coarse: &[T]) -> c64 {
        for (fine, &group) in fine.iter_mut().zip(&self.group_of[rows]) {
            *fine += coarse.get(group as usize).copied().unwrap_or(T::ZERO);
        }
        c64::ZERO
    }
}

/// The chain of members from `leader` on.
#[inline]
fn members(next: &[u32], leader: u32) -> impl Iterator<Item = usize> {
    std::iter::successors(Some(leader as usize), |&member| {
        Some(next[member]).filter(|&next| next != NONE).map(|next| next as usize)
    })
}

/// The groups of some rows, which are counted from the first of them.
struct Matching<'a, T> {
    a: &'a Csr<'a, T>,
    first: usize,
    leader: &'a mut [u32],
    next: &'a mut [u32],
    /// For each leader 1/d, and the round in which it was last matched. A last entry stands for all that are not ours.
    lightness: Vec<f64>,
    matched_in: Vec<u8>,
}

impl<'a, T: Scalar> Matching<'a, T> {
    fn new(a: &'a Csr<'a, T>, rows: Range<usize>, leader: &'a mut [u32], next: &'a mut [u32]) -> Self {
        let (first, mut lightness) = (rows.start, Vec::with_capacity(rows.len() + 1));
        for ((i, columns, values), leader) in a.rows_in(rows).zip(leader.iter_mut()) {
            let (diagonal, size) = diagonal_and_size(i, columns, values);
            let own = diagonal.modulus().as_f64();
            *leader = if own >= SETTLED * (size.as_f64() - own) { NONE } else { (i - first) as u32 };
            lightness.push(diagonal.re().as_f64().recip());
        }
        next.fill(NONE);
        lightness.push(f64::NAN);
        Matching { a, first, matched_in: vec![0; lightness.len()], leader, next, lightness }
    }

    /// Returns each group's leader, and the entries in its rows.
    fn run(mut self) -> Vec<(u32, usize)> {
        let (a, first, len) = (self.a, self.first, self.leader.len());
        let neighbours = a.entries_in(first..first + len) as f64 / len as f64 - 1.0;
        let most_flaw = MOST_FLAW * neighbours.max(6.0);
        let mut leaders: Vec<u32> = self.leader.iter().copied().filter(|&leader| leader != NONE).collect();
        let (goal, mut couplings) = (leaders.len() as f64 / ENOUGH, RowSum::new(len + 1));
        for round in 1..=ROUNDS {
            for &own in &leaders {
                if self.matched_in[own as usize] != round {
                    self.matched_in[own as usize] = round;
                    if let Some(partner) = self.best_partner(own, round, most_flaw, &mut couplings) {
                        self.join(own, partner, round);
                    }
                }
            }
            leaders.retain(|&leader| self.leader[leader as usize] == leader);
            if leaders.len() as f64 <= goal {
                break;
            }
        }
        let entries = |leader| {
            members(self.next, leader).map(|member| a.entries_in(first + member..first + member + 1)).sum()
        };
        leaders.into_iter().map(|leader| (leader, entries(leader))).collect()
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
