//! A = LLᴴ or UᴴU, with no access to the other triangle.
//!
//! The product of a triangle spills over the diagonal, so the squares on it are kept in a copy until they are final.

use super::{at, has_scratch, plain, solve_both, tiny};
use crate::cholesky::{factor_square, is_small, subtract_square};
use crate::look_ahead::{self, Steps, panel_width};
use crate::{Diagonal, Element, Engine, Halt, solve_lower, subtract_product};
use backsolve_core::{Buffer, MatMut, MatRef, padded_stride};
use std::sync::Mutex;

/// The side of the triangles that are copied entry by entry.
const CORNER: usize = 8;

/// The triangle that holds a Hermitian matrix, or its factor.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Half {
    /// A = LLᴴ
    Lower,
    /// A = UᴴU
    Upper,
}

/// Overwrites one `half` of `a` with its factor. An error is the first row, from 0, whose pivot is not positive.
pub fn factor_cholesky<T: Element>(engine: Engine<'_>, a: MatMut<'_, T>, half: Half) -> Result<(), usize> {
    // Uᵀ is the lower factor of Aᵀ.
    let (n, mut a) = (a.rows(), if half == Half::Upper { a.t() } else { a });
    assert_eq!(a.cols(), n);
    if let Some(outcome) = tiny::factor_cholesky(engine, a.view_mut()) {
        return outcome;
    }
    if n == 0 || !has_scratch::<T>(engine, (n, n), is_small::<T>(engine, n)) {
        return plain::factor_cholesky(a);
    } else if is_small::<T>(engine, n) {
        return match factor_square(engine, a.view_mut(), 0) {
            Err(Halt::NotPositive { index }) => Err(index),
            outcome => outcome.or_else(|_| plain::factor_cholesky(a)),
        };
    }
    let engine = engine.for_work::<T>((n * n / 6).saturating_mul(n));
    let width_at = |first: usize| panel_width::<T>(engine, n, first).min(n - first);
    let firsts =
        std::iter::successors(Some(0), |&first| Some(first + width_at(first)).filter(|&next| next < n));
    let room = |first| width_at(first) * padded_stride::<T>(width_at(first));
    let Ok(mut buffer) = Buffer::new(firsts.clone().map(room).sum()) else {
        return plain::factor_cholesky(a);
    };
    let mut rest = &mut buffer[..];
    let squares = firsts.map(|first| {
        let (width, own) =
            (width_at(first), rest.split_off_mut(..room(first)).expect("there is room for all"));
        let mut square = MatMut::from_rows(own, width, width, padded_stride::<T>(width));
        copy_lower(engine, square.view_mut(), a.view().block(first..first + width, first..first + width));
        (first, Mutex::new(square))
    });
    let steps = SquaresApart { squares: squares.collect() };
    match look_ahead::factor(engine, a.view_mut(), width_at, &steps) {
        Ok(_) => Ok(()),
        Err(Halt::NotPositive { index }) => Err(index),
        Err(halt) => unreachable!("{halt:?} where there is scratch, and nobody watches"),
    }
}

/// B ← A⁻¹B, from the factor in one `half`.
pub fn solve_cholesky<T: Element>(engine: Engine<'_>, factor: MatRef<'_, T>, half: Half, b: MatMut<'_, T>) {
    let l = if half == Half::Upper { factor.adjoint() } else { factor };
    solve_both(engine, (l, Diagonal::Stored), (l.adjoint(), Diagonal::Stored), b);
}

struct SquaresApart<'a, T> {
    /// Each block column's first row, and its square on the diagonal.
    squares: Vec<(usize, Mutex<MatMut<'a, T>>)>,
}

impl<T: Element> Steps<T> for SquaresApart<'_, T> {
    type Panel = ();

    fn factor(&self, engine: Engine<'_>, first: usize, column: MatMut<'_, T>) -> Result<(), Halt> {
        let (mut l11, width) = (at(&self.squares, first), column.cols());
        let (a11, a21) = column.block(first.., ..).split_rows(width);
        let outcome = factor_square(engine.alone(), l11.view_mut(), first);
        copy_lower(engine, a11, l11.view());
        // A₂₁ ← A₂₁ L₁₁⁻ᴴ
        outcome.map(|()| solve_lower(engine, l11.view().conjugate(), Diagonal::Stored, a21.t()))
    }

    fn update(
        &self,
        engine: Engine<'_>,
        (_, l, ()): (usize, MatRef<'_, T>, &()),
        first: usize,
        column: MatMut<'_, T>,
    ) {
        let (beside, below) = l.block(first.., ..).split_rows(column.cols());
        subtract_square(engine, at(&self.squares, first).view_mut(), beside);
        subtract_product(engine, column.block(first + beside.rows().., ..), below, beside.adjoint());
    }
}

/// Copies the lower triangle of a square, and touches no other entry.
fn copy_lower<T: Element>(engine: Engine<'_>, mut to: MatMut<'_, T>, from: MatRef<'_, T>) {
    if to.rows() <= CORNER {
        return (0..to.rows()).for_each(|i| (0..=i).for_each(|j| to[(i, j)] = from.at(i, j)));
    }
    let half = (to.rows() / 2).next_multiple_of(CORNER);
    let ((to11, _, to21, to22), (from11, _, from21, from22)) = (to.split(half, half), from.split(half, half));
    copy_lower(engine, to11, from11);
    engine.kernels().copy(to21, from21);
    copy_lower(engine, to22, from22);
}
