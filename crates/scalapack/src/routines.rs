//! The routines, once their arguments have passed.
//!
//! The factors are made in a copy, and nothing of the caller's changes until all processes have finished them. So a
//! process that runs out of memory leaves the call fit for the next library, and then these give None on all.

use crate::blacs::Seat;
use crate::connection::Connection;
use crate::operand::{ROWS, Submatrix};
use backsolve_cluster::{Frame, Job, Layout, Substitution, Tactics, Transfer, factor_cholesky, factor_lu};
use backsolve_core::{Layout as Order, Mat, MatMut, MatRef};
use backsolve_dense::{Element, Halt, Part};
use std::ffi::c_int;

/// The position of IPIV in `p?getrs`.
const PIVOTS_AT: c_int = 8;

/// The layout of B, and this process's part.
pub type Sides<'a, T> = (Layout, MatMut<'a, T>);

/// A call on the submatrix `a`. An IPIV here has only the entries for that one's rows.
pub struct Call {
    pub connection: Connection,
    pub seat: Seat,
    pub a: Submatrix,
}

/// The copy that is factored, and its frame unless that is the caller's.
struct Working<T> {
    frame: Option<Frame>,
    local: Mat<T>,
}

impl Call {
    /// `p?getrf`, or with `sides`, `p?gesv`.
    pub fn lu<T: Element>(
        &self,
        a: MatMut<'_, T>,
        ipiv: &mut [c_int],
        sides: Option<Sides<'_, T>>,
    ) -> Option<c_int> {
        let (given, engine) = (self.frame(false), self.connection.engine());
        let (working, pivots, info) = self.connection.attempt(|| {
            let mut working = self.copy_in(&given, Part::Whole, a.view())?;
            let frame = working.frame.as_ref().unwrap_or(&given);
            let pivots = factor_lu(engine, frame, working.local.view_mut(), self.tactics())?;
            let info = self.first_zero(frame, working.local.view())?;
            Ok((working, pivots, info))
        })?;
        for (entry, pivot) in ipiv.iter_mut().zip(given.own_rows().iter().map_while(|&row| pivots.get(row))) {
            *entry = self.a.corner[ROWS] + *pivot as c_int;
        }
        let frame = working.frame.as_ref().unwrap_or(&given);
        self.finish(|| {
            self.transfer(frame, &given, Part::Whole).copy(engine, a, working.local.view())?;
            let solve =
                |sides| self.solve(Substitution::lu(frame, working.local.view(), &pivots, false), sides);
            sides.filter(|_| info == 0).map_or(Ok(()), solve).map(|()| info)
        })
    }

    /// `p?potrf`, or with `sides`, `p?posv`. The upper triangle is the lower one of the transpose, which is Ā.
    pub fn cholesky<T: Element>(
        &self,
        is_upper: bool,
        a: MatMut<'_, T>,
        sides: Option<Sides<'_, T>>,
    ) -> Option<c_int> {
        let (given, engine, a) =
            (self.frame(is_upper), self.connection.engine(), if is_upper { a.t() } else { a });
        let (working, info) = self.connection.attempt(|| {
            let mut working = self.copy_in(&given, Part::Lower, a.view())?;
            let frame = working.frame.as_ref().unwrap_or(&given);
            match factor_cholesky(engine, frame, working.local.view_mut(), self.tactics()) {
                Err(Halt::NotPositive { index }) => Ok((working, index as c_int + 1)),
                outcome => outcome.map(|()| (working, 0)),
            }
        })?;
        let (frame, l) = (working.frame.as_ref().unwrap_or(&given), working.local.view());
        self.finish(|| {
            self.transfer(frame, &given, Part::Lower).copy(engine, a, l)?;
            let solve = |sides| self.solve(Substitution::cholesky(frame, conjugate_if(is_upper, l)), sides);
            sides.filter(|_| info == 0).map_or(Ok(()), solve).map(|()| info)
        })
    }

    /// `p?getrs`
    pub fn solve_lu<T: Element>(
        &self,
        trans: u8,
        lu: MatRef<'_, T>,
        ipiv: &[c_int],
        sides: Sides<'_, T>,
    ) -> Option<c_int> {
        let frame = self.frame(false);
        self.finish(|| {
            let Some(pivots) = self.gather_pivots(&frame, ipiv)? else { return Ok(-PIVOTS_AT) };
            let factors = Substitution::lu(&frame, conjugate_if(trans == b'T', lu), &pivots, trans != b'N');
            self.solve(factors, sides).map(|()| 0)
        })
    }

    /// `p?potrs`
    pub fn solve_cholesky<T: Element>(
        &self,
        is_upper: bool,
        factor: MatRef<'_, T>,
        sides: Sides<'_, T>,
    ) -> Option<c_int> {
        let (frame, l) = (self.frame(is_upper), if is_upper { factor.adjoint() } else { factor });
        self.finish(|| self.solve(Substitution::cholesky(&frame, l), sides).map(|()| 0))
    }

    fn frame(&self, is_transposed: bool) -> Frame {
        let frame = Frame::new(self.connection.network.clone(), self.a.layout(self.seat).cut_at_diagonal());
        if is_transposed { frame.transposed() } else { frame }
    }

    fn tactics(&self) -> Tactics {
        Tactics { coding: self.connection.coding(), ..Tactics::default() }
    }

    fn transfer<'a>(&self, source: &'a Frame, target: &'a Frame, part: Part) -> Transfer<'a> {
        Transfer { source, target, part, coding: self.connection.coding(), destinations: None }
    }

    fn copy_in<T: Element>(&self, given: &Frame, part: Part, a: MatRef<'_, T>) -> Result<Working<T>, Halt> {
        let better = Job { given: given.layout(), part, hosts: &self.connection.hosts }.better_layout::<T>();
        let frame = better.map(|layout| Frame::new(self.connection.network.clone(), layout));
        let target = frame.as_ref().unwrap_or(given);
        let mut local = Mat::padded(target.own_rows().len(), target.own_cols().len(), Order::RowMajor)?;
        self.transfer(given, target, part).copy(self.connection.engine(), local.view_mut(), a)?;
        Ok(Working { frame, local })
    }

    /// The first zero on the diagonal, counted from 1, or else 0.
    fn first_zero<T: Element>(&self, frame: &Frame, local: MatRef<'_, T>) -> Result<c_int, Halt> {
        let is_zero = |&(i, row): &(usize, &usize)| {
            frame.own_cols().binary_search(row).is_ok_and(|j| local.at(i, j) == T::ZERO)
        };
        let mut first =
            [frame.own_rows().iter().enumerate().find(is_zero).map_or(usize::MAX, |(_, &row)| row)];
        self.connection.network.reduce_all(&mut first, usize::min)?;
        Ok(first[0].checked_add(1).map_or(0, |info| info as c_int))
    }

    /// All pivots, counted from the submatrix's corner, unless one lies outside it. The grid's first column speaks for all.
    fn gather_pivots(&self, frame: &Frame, ipiv: &[c_int]) -> Result<Option<Vec<usize>>, Halt> {
        let (rows, mut whole) = (self.a.range(ROWS), vec![0; frame.layout().order()]);
        if self.seat.col == 0 {
            frame.own_rows().iter().zip(ipiv).for_each(|(&row, &pivot)| whole[row] = pivot);
        }
        self.connection.network.reduce_all(&mut whole, c_int::max)?;
        let within =
            |&pivot: &c_int| (pivot as usize).checked_sub(rows.start + 1).filter(|&row| row < rows.len());
        Ok(whole.iter().map(within).collect())
    }

    fn solve<T: Element>(&self, factors: Substitution<'_, T>, (layout, b): Sides<'_, T>) -> Result<(), Halt> {
        factors.solve(self.connection.engine(), self.connection.coding(), &layout, b)
    }

    /// Runs work that changes the caller's arrays, which therefore cannot be handed on.
    fn finish(&self, work: impl FnOnce() -> Result<c_int, Halt>) -> Option<c_int> {
        self.connection.attempt(work).or_else(|| {
            eprintln!("backsolve: a process failed with the results half written");
            std::process::abort()
        })
    }
}

fn conjugate_if<T: Element>(is_wanted: bool, matrix: MatRef<'_, T>) -> MatRef<'_, T> {
    if is_wanted { matrix.conjugate() } else { matrix }
}
