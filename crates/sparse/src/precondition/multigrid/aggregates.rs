//! The groups of one level: their matrix, and the way of a vector to them and back.

use super::is_floating;
use super::matching::{Matching, members};
use crate::border::{Border, NO_GROUP};
use crate::csr::{Csr, cut, samples};
use backsolve_core::{Buffer, OutOfMemory, Scalar, Team, c64};
use backsolve_dense::Element;
use backsolve_iterate::Abort;
use std::ops::Range;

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
                    sum.add(terms.filter(|&(other, _)| other != NO_GROUP));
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
