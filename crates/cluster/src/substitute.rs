//! Triangular solves, in which the matrix stays where it is.
//!
//! Each rank sums its own terms of every row, and sends only a block's worth to the rank that solves that block. It
//! works on the rows that are needed next first, and on the rest while the other ranks take their turns.

use crate::Frame;
use crate::frame::Vectors;
use crate::route::{Channel, Route};
use backsolve_core::{MatMut, MatRef, vector};
use backsolve_dense::{Diagonal, Element, Engine, Halt, solve_lower, solve_upper, subtract_product};
use std::ops::Range;

/// One triangle of a spread matrix, or its adjoint.
#[derive(Clone, Copy)]
pub(crate) struct Triangle<'a, T> {
    frame: &'a Frame,
    local: MatRef<'a, T>,
    is_lower: bool,
    diagonal: Diagonal,
    is_adjoint: bool,
}

impl<'a, T: Element> Triangle<'a, T> {
    pub fn upper(frame: &'a Frame, local: MatRef<'a, T>) -> Self {
        Triangle { frame, local, is_lower: false, diagonal: Diagonal::Stored, is_adjoint: false }
    }

    /// The factors of LU, or of its adjoint, from left to right.
    pub fn of_lu(frame: &'a Frame, local: MatRef<'a, T>, is_adjoint: bool) -> [Self; 2] {
        let u = Self::upper(frame, local);
        let l = Triangle { is_lower: true, diagonal: Diagonal::Unit, ..u };
        if is_adjoint { [u.adjoint(), l.adjoint()] } else { [l, u] }
    }

    /// L and Lᴴ.
    pub fn of_cholesky(frame: &'a Frame, local: MatRef<'a, T>) -> [Self; 2] {
        let l = Triangle { is_lower: true, ..Self::upper(frame, local) };
        [l, l.adjoint()]
    }

    pub fn adjoint(self) -> Self {
        Triangle {
            local: self.local.adjoint(),
            is_lower: !self.is_lower,
            is_adjoint: !self.is_adjoint,
            ..self
        }
    }

    /// B ← T⁻¹B. Block k of B is read and written only on the rank that has that block of the diagonal, in the rows
    /// `rows_of(k)`.
    pub fn solve(
        self,
        engine: Engine<'_>,
        mut b: MatMut<'_, T>,
        rows_of: impl Fn(usize) -> Range<usize>,
    ) -> Result<(), Halt> {
        let ((rows, cols), network, width) =
            (self.frame.axes(self.is_adjoint), &self.frame.network, b.cols());
        let count = rows.deal.blocks();
        // Steps count blocks in the order in which they are solved.
        let blocks =
            |steps: Range<usize>| if self.is_lower { steps } else { count - steps.end..count - steps.start };
        let block = |step: usize| blocks(step..step + 1).start;
        let mut sums = Vectors::zeros(rows.own.len(), width);
        let mut put_off: Option<(usize, usize, Vectors<T>)> = None;
        let subtract = |sums: &mut Vectors<T>, steps: Range<usize>, k: usize, x: &Vectors<T>| {
            let span = rows.span(blocks(steps));
            subtract_product(
                engine,
                sums.view_mut().block(span.clone(), ..),
                self.local.block(span, cols.of_block(k)),
                x.view(),
            );
        };
        let mut is_started = vec![false; cols.group.len];
        for (step, k) in (0..count).map(|step| (step, block(step))) {
            if let Some((_, earlier, x)) = put_off.take_if(|(due, ..)| *due == step) {
                subtract(&mut sums, step..count, earlier, &x);
            }
            let mut x = Vectors::zeros(rows.deal.block(k).len(), width);
            if rows.holds(k) {
                engine.copy(x.view_mut(), sums.view().block(rows.of_block(k), ..));
            }
            if rows.holds(k) && cols.holds(k) {
                let mut sent = Vectors::scratch(rows_of(k).len(), width);
                engine.copy(sent.view_mut(), b.view().block(rows_of(k), ..));
                vector::add_scaled(&mut x.entries, T::ONE, &sent.entries);
                for member in (0..cols.group.len).filter(|&member| is_started[member] && member != cols.me) {
                    network.receive_slice(cols.group.rank(member), Channel::Direct, &mut sent.entries)?;
                    vector::add_scaled(&mut x.entries, T::ONE, &sent.entries);
                }
                let square = self.local.block(rows.of_block(k), cols.of_block(k));
                (if self.is_lower { solve_lower } else { solve_upper })(
                    engine,
                    square,
                    self.diagonal,
                    x.view_mut(),
                );
                engine.copy(b.view_mut().block(rows_of(k), ..), x.view());
            } else if rows.holds(k) && is_started[cols.me] {
                network.send_slice(Route::To(cols.holder(k)), &x.entries);
            }
            is_started[cols.deal.owner(k)] = true;
            if cols.holds(k) {
                network.broadcast(rows.group, rows.deal.owner(k), &mut x.entries)?;
                let due = (step + 1..count).find(|&later| cols.holds(block(later))).unwrap_or(count);
                subtract(&mut sums, step + 1..due, k, &x);
                put_off = Some((due, k, x));
            }
        }
        Ok(())
    }
}

/// Gives every rank the blocks of `b` that lie with the diagonal.
pub(crate) fn share_solution<T: Element>(frame: &Frame, mut b: MatMut<'_, T>) -> Result<(), Halt> {
    let (network, rows, width) = (&frame.network, &frame.rows.deal, b.cols());
    let mut blocks_of = vec![Vec::new(); network.size()];
    (0..rows.blocks()).for_each(|k| blocks_of[frame.diagonal_holder(k)].push(rows.block(k)));
    let places = |rank: usize| {
        blocks_of[rank].iter().cloned().flatten().flat_map(|i| (0..width).map(move |col| (i, col)))
    };
    let own: Vec<T> = places(network.rank()).map(|place| b[place]).collect();
    for (rank, part) in
        network.gather(network.everyone(), &own, |rank| places(rank).count())?.into_iter().enumerate()
    {
        places(rank).zip(part).for_each(|(place, entry)| b[place] = entry);
    }
    Ok(())
}
