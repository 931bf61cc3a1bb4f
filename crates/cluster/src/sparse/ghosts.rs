//! The columns that a rank's rows use and other ranks own.

use super::Split;
use std::ops::Range;

/// A table with a place for each column is faster than sorting, up to this many places for each use.
const PLACES_PER_USE: usize = 8;

/// The foreign columns, ascending, and so by owner.
pub(super) struct Ghosts {
    pub columns: Vec<u32>,
    /// Each rank that owns some, with their places in `columns`.
    pub owners: Vec<(usize, Range<usize>)>,
    /// The place of each column from the first on, where such a table pays.
    places: Vec<u32>,
}

impl Ghosts {
    /// From each of their `uses`, in any order.
    pub fn new(split: &Split, mut uses: Vec<u32>) -> Self {
        let (first, last) = uses.iter().fold((u32::MAX, 0), |(first, last), &j| (first.min(j), last.max(j)));
        let (span, mut places) = (last.saturating_sub(first) as usize + 1, Vec::new());
        if span <= PLACES_PER_USE * uses.len() {
            places = vec![0; span];
            uses.drain(..).for_each(|j| places[(j - first) as usize] = 1);
            for (j, place) in (first..=last).zip(&mut places).filter(|(_, place)| **place == 1) {
                *place = uses.len() as u32;
                uses.push(j);
            }
        } else {
            uses.sort_unstable();
            uses.dedup();
        }
        uses.shrink_to_fit();
        let (mut owners, mut start) = (Vec::new(), 0);
        while let Some(&j) = uses.get(start) {
            let owner = split.owner(j as usize);
            let end = uses.partition_point(|&j| (j as usize) < split.rows(owner).end);
            owners.push((owner, start..end));
            start = end;
        }
        Ghosts { columns: uses, owners, places }
    }

    /// Those among the `columns` of the entries of `rank`.
    pub fn among(split: &Split, rank: usize, columns: &[u32]) -> Self {
        let own = split.rows(rank);
        Self::new(split, columns.iter().copied().filter(|&j| !own.contains(&(j as usize))).collect())
    }

    /// The place of a column, if it is one of them.
    #[inline]
    pub fn place(&self, column: u32) -> Option<usize> {
        if self.places.is_empty() {
            return self.columns.binary_search(&column).ok();
        }
        let place = *self.places.get(column.checked_sub(self.columns[0])? as usize)? as usize;
        (self.columns[place] == column).then_some(place)
    }

    /// For each column, the place of its owner in `owners`.
    pub fn sources(&self) -> Vec<u32> {
        (0..)
            .zip(&self.owners)
            .flat_map(|(source, (_, places))| places.clone().map(move |_| source))
            .collect()
    }
}
