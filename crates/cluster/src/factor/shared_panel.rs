//! The LU of a panel whose rows lie on several ranks. They agree once for each column, and so all learn the pivot rows.

use super::Site;
use super::panel::Head;
use crate::Frame;
use backsolve_core::{Layout, Mat, MatMut, Real, vector};
use backsolve_dense::{Diagonal, Element, Halt, solve_lower, subtract_product};
use bytemuck::{bytes_of, cast_slice, cast_slice_mut, pod_read_unaligned};
use std::ops::Range;

/// The columns of a shared panel that are eliminated one by one.
const LEAF: usize = 8;

/// Factors panel `k`, of which this rank has `column`, and fills in its `head`.
pub(super) fn factor<T: Element>(
    site: Site<'_>,
    k: usize,
    mut column: MatMut<'_, T>,
    head: Head<T>,
) -> Result<Head<T>, Halt> {
    let width = column.cols();
    let mut panel = SharedPanel { site, k, own: Mat::padded(column.rows(), width, Layout::ColMajor)?, head };
    site.engine.copy(panel.own.view_mut(), column.view());
    panel.factor(0..width)?;
    site.engine.copy(column.view_mut(), panel.own.view());
    if site.frame.rows.holds(k) {
        site.engine.copy(column.block(..width, ..), panel.head.squares.view());
    }
    Ok(panel.head)
}

/// A rank's candidate for a pivot.
struct Offer<T> {
    /// Its row in the whole matrix.
    row: usize,
    /// That row. The diagonal's holder adds the row that it would displace.
    entries: Vec<T>,
}

struct SharedPanel<'a, T> {
    site: Site<'a>,
    k: usize,
    own: Mat<T>,
    head: Head<T>,
}

impl<T: Element> SharedPanel<'_, T> {
    /// This rank's first row that is not among the first `done` pivot rows.
    fn first_open(&self, done: usize) -> usize {
        if self.site.frame.rows.holds(self.k) { done } else { 0 }
    }

    fn factor(&mut self, cols: Range<usize>) -> Result<(), Halt> {
        let engine = self.site.engine;
        if cols.len() <= engine.block(LEAF) {
            return cols.clone().try_for_each(|j| self.eliminate(j, cols.end));
        }
        let (half, open) = (cols.len() / 2, self.first_open(cols.start + cols.len() / 2));
        self.factor(cols.start..cols.start + half)?;
        let (l11, mut u12) =
            self.head.squares.view_mut().block(cols.start..cols.start + half, cols.clone()).split_cols(half);
        solve_lower(engine, l11.view(), Diagonal::Unit, u12.view_mut());
        let (l21, a22) = self.own.view_mut().block(open.., cols.clone()).split_cols(half);
        subtract_product(engine, a22, l21.view(), u12.view());
        self.factor(cols.start + half..cols.end)
    }

    /// The offer of each rank for column `j`.
    fn offers(&self, j: usize) -> Result<Vec<Offer<T>>, Halt> {
        let (Frame { network, rows, .. }, width, column) =
            (self.site.frame, self.own.cols(), self.own.col(j));
        let best = (self.first_open(j)..column.len())
            .reduce(|best, i| if column[i].abs1() > column[best].abs1() { i } else { best });
        let len_of = |member: usize| if member == rows.deal.owner(self.k) { 2 * width } else { width };
        let row = |i: Option<usize>| (0..width).map(move |col| i.map_or(T::ZERO, |i| self.own[(i, col)]));
        let entries: Vec<T> = row(best).chain(row(Some(j))).take(len_of(rows.me)).collect();
        let index = best.map_or(usize::MAX, |best| rows.own[rows.from(self.k).start + best]);

        let read = |offer: Vec<u8>| {
            let (index, bytes) = offer.split_at(size_of::<usize>());
            let mut entries = vec![T::ZERO; bytes.len() / size_of::<T>()];
            cast_slice_mut(&mut entries).copy_from_slice(bytes);
            Offer { row: pod_read_unaligned(index), entries }
        };
        let own = [bytes_of(&index), cast_slice(&entries)].concat();
        let bytes_from = |member| size_of::<usize>() + len_of(member) * size_of::<T>();
        Ok(network.gather(rows.group, &own, bytes_from)?.into_iter().map(read).collect())
    }

    /// Finds the pivot of column `j`, and updates the columns before `end`.
    fn eliminate(&mut self, j: usize, end: usize) -> Result<(), Halt> {
        let (rows, width, offers) = (&self.site.frame.rows, self.own.cols(), self.offers(j)?);
        let (diagonal, size) = (&offers[rows.deal.owner(self.k)], |offer: &Offer<T>| offer.entries[j].abs1());
        let Offer { row: pivot, entries: chosen } =
            offers.iter().fold(diagonal, |best, one| if size(one) > size(best) { one } else { best });

        self.head.notes[j] = *pivot;
        self.head.squares.view_mut().row_mut(j).copy_from_slice(&chosen[..width]);
        if let Some(i) = rows.place(*pivot).map(|place| place - rows.from(self.k).start) {
            (0..width).for_each(|col| self.own[(i, col)] = diagonal.entries[width + col]);
        }
        let (open, inverse) = (self.first_open(j + 1), chosen[j].inverse());
        let (multipliers, mut later) = self.own.view_mut().block(open.., j..end).split_cols(1);
        let multipliers = multipliers.into_col(0);
        match chosen[j].abs1().as_f64() {
            0.0 => {}
            _ if inverse.finite() => multipliers.iter_mut().for_each(|entry| *entry *= inverse),
            _ => multipliers.iter_mut().for_each(|entry| *entry = entry.over(chosen[j])),
        }
        (j + 1..end)
            .for_each(|col| vector::add_scaled(later.col_mut(col - j - 1), -chosen[col], multipliers));
        Ok(())
    }
}
