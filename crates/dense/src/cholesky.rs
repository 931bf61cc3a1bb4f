//! A = LLᴴ, on the lower triangle of a row-major matrix.

use crate::look_ahead::{self, Steps, panel_width};
use crate::multiply::subtract_packed;
use crate::{Diagonal, Engine, Factors, Halt, LogDeterminant, Part, solve_lower, solve_upper};
use backsolve_core::{Mat, MatMut, MatRef, Scalar};
use backsolve_kernels::Element;
use num_traits::Float;

/// The order up to which plain loops beat packing.
const LEAF: usize = 16;

/// The factor L of a Hermitian positive definite matrix.
pub struct Cholesky<T> {
    l: Mat<T>,
}

impl<T: Element> Cholesky<T> {
    /// Factors the matrix whose lower triangle is that of the row-major `a`. The upper one is scratch.
    ///
    /// After [`Halt::NotPositive`] the matrix comes back with L's diagonal before that row, and the pivot in it.
    pub fn new(engine: Engine<'_>, mut a: Mat<T>) -> Result<Self, (Halt, Mat<T>)> {
        let n = a.rows();
        assert!(a.cols() == n && a.view().has_contiguous_rows());
        let engine = engine.for_work::<T>((n * n / 6).saturating_mul(n));
        let width_at = |first| panel_width::<T>(engine, n, first);
        match look_ahead::factor(engine, a.view_mut(), width_at, &CholeskySteps(engine.alone())) {
            Ok(_) => Ok(Cholesky { l: a }),
            Err(halt) => Err((halt, a)),
        }
    }
}

struct CholeskySteps<'a>(Engine<'a>);

impl<T: Element> Steps<T> for CholeskySteps<'_> {
    type Panel = ();

    fn factor(&self, first: usize, column: MatMut<'_, T>) -> Result<(), Halt> {
        factor_panel(self.0, column.block(first.., ..), first)
    }

    fn update(&self, (_, l, ()): (usize, MatRef<'_, T>, &()), first: usize, column: MatMut<'_, T>) {
        subtract_square(self.0, column.block(first.., ..), l.block(first.., ..));
    }
}

/// A −= LLᴴ, for the leading columns of the lower triangle that `a` holds.
pub(crate) fn subtract_square<T: Element>(engine: Engine<'_>, a: MatMut<'_, T>, l: MatRef<'_, T>) {
    let cols = a.cols();
    subtract_packed(engine, a, l, l.block(..cols, ..).adjoint(), Part::Lower);
}

/// Factors a tall panel whose first row is row `first` of the matrix.
///
/// ```text
/// ┌ A₁₁ ┐
/// └ A₂₁ ┘
/// ```
pub(crate) fn factor_panel<T: Element>(
    engine: Engine<'_>,
    panel: MatMut<'_, T>,
    first: usize,
) -> Result<(), Halt> {
    let width = panel.cols();
    let (mut a11, a21) = panel.split_rows(width);
    factor_square(engine, a11.view_mut(), first)?;
    // A₂₁ ← A₂₁ L₁₁⁻ᴴ
    solve_lower(engine, a11.view().conjugate(), Diagonal::Stored, a21.t());
    Ok(())
}

pub(crate) fn factor_square<T: Element>(
    engine: Engine<'_>,
    a: MatMut<'_, T>,
    first: usize,
) -> Result<(), Halt> {
    let leaf = engine.block(LEAF);
    if a.cols() <= leaf {
        return factor_leaf(a, first);
    }
    let half = (a.cols() / 2).next_multiple_of(leaf);
    let (mut left, right) = a.split_cols(half);
    let mut a22 = right.block(half.., ..);
    factor_panel(engine, left.view_mut(), first)?;
    subtract_square(engine, a22.view_mut(), left.view().block(half.., ..));
    factor_square(engine, a22, first + half)
}

fn factor_leaf<T: Element>(mut a: MatMut<'_, T>, first: usize) -> Result<(), Halt> {
    let mut column = [T::ZERO; LEAF];
    for j in 0..a.rows() {
        let pivot = a[(j, j)].re();
        if pivot.is_nan() || pivot <= T::Real::ZERO {
            return Err(Halt::NotPositive { index: first + j });
        }
        a[(j, j)] = T::from_real(pivot.sqrt());
        let inverse = pivot.sqrt().recip();
        for i in j + 1..a.rows() {
            let row = a.row_mut(i);
            let l = row[j].times(inverse);
            (row[j], column[i]) = (l, l.conjugate());
            row[j + 1..=i].iter_mut().zip(&column[j + 1..]).for_each(|(a, &above)| *a -= l * above);
        }
    }
    Ok(())
}

impl<T: Element> Factors<T> for Cholesky<T> {
    fn solve(&self, engine: Engine<'_>, mut b: MatMut<'_, T>) {
        solve_lower(engine, self.l.view(), Diagonal::Stored, b.view_mut());
        solve_upper(engine, self.l.view().adjoint(), Diagonal::Stored, b);
    }

    fn solve_adjoint(&self, engine: Engine<'_>, b: MatMut<'_, T>) {
        self.solve(engine, b);
    }

    fn determinant(&self) -> LogDeterminant {
        let root = LogDeterminant::of((0..self.l.rows()).map(|i| self.l[(i, i)]));
        root.times(root)
    }
}
