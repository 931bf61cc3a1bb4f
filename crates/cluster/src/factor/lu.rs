//! PA = LU.

use super::look_ahead::{self, Steps};
use super::panel::{Head, Panel};
use super::{Site, by_rows};
use crate::Frame;
use backsolve_core::{Layout, Mat, MatMut, Real, vector};
use backsolve_dense::{Diagonal, Element, Halt, panel, solve_lower, subtract_product};
use bytemuck::{bytes_of, cast_slice, cast_slice_mut, pod_read_unaligned};
use std::ops::Range;

/// The columns of a shared panel that are eliminated one by one.
const LEAF: usize = 8;

/// Returns the pivots.
pub(super) fn factor<T: Element>(site: Site<'_>, mut a: MatMut<'_, T>) -> Result<Vec<usize>, Halt> {
    let (mut lu, cols) = (Lu { pivots: Vec::new() }, &site.frame.cols);
    look_ahead::factor(site, &mut lu, a.view_mut())?;
    // The exchanges to the left of each panel were put off, so that no entry of L moves twice.
    for k in (0..site.frame.layout().diagonal_blocks()).filter(|&k| cols.holds(k)) {
        let first = cols.deal.block(k).end;
        site.exchange_rows(first, &lu.pivots[first..], a.view_mut().block(.., cols.of_block(k)))?;
    }
    Ok(lu.pivots)
}

/// A head has the pivots as rows of the whole, and L₁₁ with U₁₁.
struct Lu {
    pivots: Vec<usize>,
}

impl<T: Element> Steps<T> for Lu {
    fn blank_head(&self, width: usize) -> Result<Head<T>, Halt> {
        Ok(Head { notes: vec![0; width], squares: by_rows(width, width)? })
    }

    fn factor(&mut self, site: Site<'_>, k: usize, mut column: MatMut<'_, T>) -> Result<Head<T>, Halt> {
        let (rows, width, mut head) = (&site.frame.rows, column.cols(), self.blank_head(column.cols())?);
        if rows.group.len == 1 {
            panel::factor_lu(site.engine, column.view_mut(), &mut head.notes)?;
            head.notes.iter_mut().for_each(|pivot| *pivot += rows.deal.block(k).start);
            site.engine.copy(head.squares.view_mut(), column.view().block(..width, ..));
            return Ok(head);
        }
        let mut shared =
            SharedPanel { site, k, own: Mat::padded(column.rows(), width, Layout::ColMajor)?, head };
        site.engine.copy(shared.own.view_mut(), column.view());
        shared.factor(0..width)?;
        site.engine.copy(column.view_mut(), shared.own.view());
        if rows.holds(k) {
            site.engine.copy(column.block(..width, ..), shared.head.squares.view());
        }
        Ok(shared.head)
    }

    fn begin(&mut self, _: Site<'_>, _: usize, panel: &Panel<T>) -> Result<(), Halt> {
        self.pivots.extend(&panel.head.notes);
        Ok(())
    }

    /// ```text
    /// ┌ L₁₁ │ A₁₂ ┐
    /// └ L₂₁ │ A₂₂ ┘
    /// ```
    fn update(
        &self,
        site: Site<'_>,
        k: usize,
        panel: &Panel<T>,
        blocks: Range<usize>,
        a: MatMut<'_, T>,
    ) -> Result<(), Halt> {
        let Frame { rows, cols, .. } = site.frame;
        let (mut a, pivots) = (a.block(.., cols.span(blocks)), &panel.head.notes);
        let mut shared = None;
        match rows.group.len {
            1 => site.exchange_rows(rows.deal.block(k).start, pivots, a.view_mut())?,
            _ => shared = Some(site.share_pivot_rows(k, pivots, a.view_mut())?),
        }
        let (mut own, a22) = a.block(rows.from(k), ..).split_rows(rows.of_block(k).len());
        let mut a12 = shared.as_mut().map_or(own.view_mut(), Mat::view_mut);
        // A₁₂ ← L₁₁⁻¹ A₁₂
        solve_lower(site.engine, panel.head.squares.view(), Diagonal::Unit, a12.view_mut());
        // A₂₂ −= L₂₁ A₁₂
        site.subtract_product(a22, panel.below.view(), a12.view())?;
        if let Some(u) = shared.filter(|_| rows.holds(k)) {
            site.engine.copy(own, u.view());
        }
        Ok(())
    }
}

/// A panel whose rows lie on several ranks. They agree once for each column, and so all learn the pivot rows.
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

    /// Finds the pivot of column `j`, and updates the columns before `end`.
    fn eliminate(&mut self, j: usize, end: usize) -> Result<(), Halt> {
        let (Frame { network, rows, .. }, width, open) =
            (self.site.frame, self.own.cols(), self.first_open(j));
        let (first, column) = (rows.from(self.k).start, self.own.col(j));
        let best = (open..column.len())
            .reduce(|best, i| if column[i].abs1() > column[best].abs1() { i } else { best });

        // An offer is a row's index and that row. The diagonal's holder adds the row that it would displace.
        let len_of = |member: usize| if member == rows.deal.owner(self.k) { 2 * width } else { width };
        let row = |i: Option<usize>| {
            (0..width).map(move |col| (i, col)).map(|(i, col)| i.map_or(T::ZERO, |i| self.own[(i, col)]))
        };
        let entries: Vec<T> = row(best).chain(row(Some(j))).take(len_of(rows.me)).collect();
        let offer = [bytes_of(&best.map_or(usize::MAX, |best| rows.own[first + best])), cast_slice(&entries)]
            .concat();
        let read = |offer: Vec<u8>| {
            let (index, bytes) = offer.split_at(size_of::<usize>());
            let mut entries = vec![T::ZERO; bytes.len() / size_of::<T>()];
            cast_slice_mut(&mut entries).copy_from_slice(bytes);
            (pod_read_unaligned::<usize>(index), entries)
        };
        let bytes_from = |member| size_of::<usize>() + len_of(member) * size_of::<T>();
        let offers: Vec<_> = network.gather(rows.group, &offer, bytes_from)?.into_iter().map(read).collect();
        let diagonal = &offers[rows.deal.owner(self.k)];
        let (pivot, chosen) = offers
            .iter()
            .fold(diagonal, |best, one| if one.1[j].abs1() > best.1[j].abs1() { one } else { best });

        self.head.notes[j] = *pivot;
        self.head.squares.view_mut().row_mut(j).copy_from_slice(&chosen[..width]);
        if let Some(place) = rows.place(*pivot) {
            (0..width).for_each(|col| self.own[(place - first, col)] = diagonal.1[width + col]);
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
