//! Groups unknowns that are strongly coupled, by matching them in pairs, and the pairs again.
//!
//! The smoother leaves an error that differs little between two groups when their coupling w is large beside
//! their sums of diagonal entries d. So a match's flaw is d₁d₂ / ((d₁ + d₂)w), and each group takes the least.

use super::is_floating;
use crate::assemble::RowSum;
use crate::border::{Border, NO_GROUP as NONE};
use crate::csr::{Csr, cut, samples};
use crate::precondition::jacobi::diagonal_and_size;
use backsolve_core::{Buffer, OutOfMemory, Real, Scalar, Team, c64};
use backsolve_dense::Element;
use backsolve_iterate::Abort;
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

/// The greatest share of entries that may join two threads' rows.
const MOST_FOREIGN: f64 = 0.15;

/// The map from unknowns to their groups. No group spans two threads' rows, or two ranks'.
pub(super) struct Aggregates {
    team: Team,
    /// Each thread's rows, and their groups.
    parts: Vec<(Range<usize>, Range<usize>)>,
    group_of: Buffer<u32>,
}

/// The matrix of the groups, and its border.
pub(super) type Coarsened<T> = (Csr<'static, T>, Box<dyn Border<T>>);

impl Aggregates {
    /// Groups the unknowns of `a`, and sums its entries into the matrix of the groups.
    pub fn new<T: Element>(
        team: Team,
        a: &Csr<'_, T>,
        border: &dyn Border<T>,
    ) -> Result<(Self, Coarsened<T>), Abort> {
        let (all, (team, shares)) = (a.shares(team).0, local_shares(team, a));
        let (mut group_of, mut next) = (Buffer::new(a.cols())?, Buffer::reserve(a.rows())?);
        let lens = || shares.iter().map(Range::len);
        let pieces = shares.iter().zip(cut(&mut group_of, lens())).zip(cut(&mut next, lens()));
        let leaders =
            team.map(pieces, |((rows, leader), next)| Matching::new(a, rows.clone(), leader, next)?.run());
        let leaders = leaders.into_iter().collect::<Result<Vec<_>, OutOfMemory>>()?;

        // Each group's part's first row, and its leader counted from there.
        let count = leaders.iter().map(|leaders| leaders.len()).sum();
        let (mut parts, mut firsts, mut done) = (Vec::new(), Buffer::<[u32; 2]>::reserve(count)?, 0);
        for (rows, leaders) in shares.into_iter().zip(leaders) {
            firsts[done..]
                .iter_mut()
                .zip(leaders.iter())
                .for_each(|(first, &leader)| *first = [rows.start as u32, leader]);
            parts.push((rows, done..done + leaders.len()));
            done += leaders.len();
        }
        let mut entries_before = Buffer::zeros_once(count + 1)?;
        let pieces = cut(&mut group_of, parts.iter().map(|part| part.0.len()))
            .into_iter()
            .zip(cut(&mut entries_before[1..], parts.iter().map(|part| part.1.len())));
        team.for_each(parts.iter().zip(pieces), |((rows, groups), (group_of, entries))| {
            for (group, entries) in groups.clone().zip(entries) {
                for member in members(&next[rows.clone()], firsts[group][1]) {
                    group_of[member] = group as u32;
                    *entries += a.entries_in(rows.start + member..rows.start + member + 1);
                }
            }
        });
        (0..count).for_each(|group| entries_before[group + 1] += entries_before[group]);

        let (border, cols) = border.coarsen(&mut group_of, count)?;
        let groups = &*group_of;
        let coarse = Csr::from_row_sums(
            all,
            (count, cols),
            |group| entries_before[group],
            |group, sum| {
                let (top, leader) = (firsts[group][0] as usize, firsts[group][1]);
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
        Ok((Aggregates { team, parts, group_of }, (coarse, border)))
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

/// As many threads as leave most rows' neighbours with the same thread. Unknowns in no order get one. Other
/// ranks' columns do not count, since no number of threads brings them nearer.
fn local_shares<T: Scalar>(team: Team, a: &Csr<'_, T>) -> (Team, Vec<Range<usize>>) {
    let (team, shares) = a.shares(team);
    let (mut entries, mut foreign) = (0, 0);
    for (rows, i) in shares.iter().flat_map(|rows| samples(rows.clone()).map(move |i| (rows, i))) {
        let own = a.row(i).0.iter().map(|&j| j as usize).take_while(|&j| j < a.rows());
        entries += own.clone().count();
        foreign += own.filter(|j| !rows.contains(j)).count();
    }
    if foreign as f64 <= MOST_FOREIGN * entries as f64 {
        (team, shares)
    } else {
        local_shares(Team::new(team.size() / 2), a)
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
    lightness: Buffer<f64>,
    matched_in: Buffer<u8>,
}

impl<'a, T: Scalar> Matching<'a, T> {
    fn new(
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
    fn run(mut self) -> Result<Buffer<u32>, OutOfMemory> {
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
