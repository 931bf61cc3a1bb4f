//! A = LLᴴ, on the lower triangle of a row-major matrix.

use crate::look_ahead::{self, Steps, panel_width};
use crate::multiply::subtract_packed;
use crate::{Diagonal, Engine, Factors, Halt, LogDeterminant, Part, solve_lower, solve_upper, strips};
use backsolve_core::{Buffer, Mat, MatMut, MatRef};
use backsolve_kernels::{Element, TILE_ROWS};

/// The order in `f64` up to which strips, which pack nothing, beat panels.
const SMALL_ORDER: usize = 720;

/// Whether [`strips`] are fastest.
pub(crate) fn is_small<T: Element>(engine: Engine<'_>, order: usize) -> bool {
    order == 1 || engine.is_small::<T>(order, SMALL_ORDER)
}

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
        let outcome = if is_small::<T>(engine, n) {
            factor_square(engine, a.view_mut(), 0)
        } else {
            let engine = engine.for_work::<T>((n * n / 6).saturating_mul(n));
            look_ahead::factor(
                engine,
                a.view_mut(),
                |first| panel_width::<T>(engine, n, first),
                &CholeskySteps,
            )
            .map(drop)
        };
        match outcome {
            Ok(()) => Ok(Cholesky { l: a }),
            Err(halt) => Err((halt, a)),
        }
    }
}

struct CholeskySteps;

impl<T: Element> Steps<T> for CholeskySteps {
    type Panel = ();

    fn factor(&self, engine: Engine<'_>, first: usize, column: MatMut<'_, T>) -> Result<(), Halt> {
        factor_panel(engine, column.block(first.., ..), first)
    }

    fn update(
        &self,
        engine: Engine<'_>,
        (_, l, ()): (usize, MatRef<'_, T>, &()),
        first: usize,
        column: MatMut<'_, T>,
    ) {
        subtract_square(engine, column.block(first.., ..), l.block(first.., ..));
    }
}

/// A −= LLᴴ, for the leading columns of the lower triangle that `a` holds.
pub(crate) fn subtract_square<T: Element>(engine: Engine<'_>, a: MatMut<'_, T>, l: MatRef<'_, T>) {
    let (rows, cols) = a.shape();
    let (engine, right) =
        (engine.for_work::<T>((rows * cols).saturating_mul(l.cols())), l.block(..cols, ..).adjoint());
    // The first block of rows holds the whole triangle.
    let height = rows.div_ceil(engine.team.size()).next_multiple_of(TILE_ROWS).max(cols).max(1);
    engine.team.for_each(a.row_blocks(height).zip(l.row_blocks(height)), |((top, a), (_, l))| {
        subtract_packed(engine, a, l, right, if top == 0 { Part::Lower } else { Part::Whole });
    });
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
    factor_square(engine.alone(), a11.view_mut(), first)?;
    // A₂₁ ← A₂₁ L₁₁⁻ᴴ
    solve_lower(engine, a11.view().conjugate(), Diagonal::Stored, a21.t());
    Ok(())
}

pub(crate) fn factor_square<T: Element>(
    engine: Engine<'_>,
    a: MatMut<'_, T>,
    first: usize,
) -> Result<(), Halt> {
    if is_small::<T>(engine, a.cols()) {
        let mut scratch = Buffer::new(strips::scratch_for::<T>(engine, a.cols()))?;
        let outcome = strips::factor(engine, a, &mut scratch, |top, rows, scratch| {
            Some(engine.kernels().start_strip(rows.view().block(.., ..top + rows.rows()), scratch))
        });
        return outcome.map_err(|row| Halt::NotPositive { index: first + row });
    }
    let half = (a.cols() / 2).next_multiple_of(engine.block(32)).min(a.cols() - 1);
    let (mut left, right) = a.split_cols(half);
    let mut a22 = right.block(half.., ..);
    factor_panel(engine, left.view_mut(), first)?;
    subtract_square(engine, a22.view_mut(), left.view().block(half.., ..));
    factor_square(engine, a22, first + half)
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
