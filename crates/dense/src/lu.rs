//! PA = LU, with pivots sought over the whole column.
//!
//! The matrix is row-major, so that exchanging rows is a vector operation. Each panel is factored in a
//! column-major copy, so that the pivot search is one too.

use crate::look_ahead::{self, Steps, block_columns, panel_width};
use crate::triangular::substitute_back;
use crate::{Diagonal, Engine, Factors, Halt, LogDeterminant, solve_lower, solve_upper, subtract_product};
use backsolve_core::{Buffer, Mat, MatMut, MatRef, padded_stride};
use backsolve_kernels::{Element, Kernels, Pivoting};
use std::sync::{Mutex, PoisonError};

/// Up to this size, a thread copies a panel into memory of its own, which is still in its cache.
const PRIVATE_PANEL_BYTES: usize = 2 << 20;

/// The order in `f64` up to which the unpacked kernel beats two threads.
const SMALL_ORDER: usize = 330;

/// L and U in one matrix, and the row exchanges, as in LAPACK but counted from 0.
pub struct Lu<T> {
    lu: Mat<T>,
    pivots: Vec<usize>,
}

impl<T: Element> Lu<T> {
    /// Factors a square matrix, best [`Mat::padded`] and row-major. A zero pivot stays on U's diagonal.
    pub fn new(engine: Engine<'_>, mut a: Mat<T>, pivoting: Pivoting) -> Result<Self, Halt> {
        assert_eq!(a.cols(), a.rows());
        let pivots = factor_blocked(engine, a.view_mut(), pivoting)?;
        Ok(Lu { lu: a, pivots })
    }

    /// U, with L below its diagonal.
    pub fn entries(&self) -> MatRef<'_, T> {
        self.lu.view()
    }

    /// Step i exchanged rows i and `pivots()[i]`.
    pub fn pivots(&self) -> &[usize] {
        &self.pivots
    }

    fn exchanges(&self) -> impl DoubleEndedIterator<Item = (usize, usize)> + Clone {
        self.pivots.iter().copied().enumerate()
    }
}

/// Whether one thread with no packing is fastest.
pub(crate) fn is_small<T: Element>(engine: Engine<'_>, rows: usize) -> bool {
    engine.is_small::<T>(rows, SMALL_ORDER)
}

/// Factors a matrix that is no wider than tall, and returns the rows that each step exchanged.
pub(crate) fn factor_blocked<T: Element>(
    engine: Engine<'_>,
    a: MatMut<'_, T>,
    pivoting: Pivoting,
) -> Result<Vec<usize>, Halt> {
    let n = a.cols();
    if a.has_contiguous_rows() && is_small::<T>(engine, a.rows()) {
        let mut pivots = vec![0; n];
        engine.kernels().factor_small_lu(a, &mut pivots, pivoting);
        return Ok(pivots);
    }
    let engine = for_factors::<T>(engine, a.shape());
    let columns = block_columns(a, |first| panel_width::<T>(engine, n, first));
    factor_columns(engine, columns, &LuSteps::new(pivoting)?, |_, _| ())
}

/// As much of `engine` as a matrix of this shape can keep busy.
pub(crate) fn for_factors<T: Element>(engine: Engine<'_>, (rows, cols): (usize, usize)) -> Engine<'_> {
    engine.for_work::<T>((cols * cols / 3).saturating_mul(rows))
}

/// Factors block columns. Each is shown to `finish`, with the index of its first column, once it is final.
pub(crate) fn factor_columns<T: Element>(
    engine: Engine<'_>,
    mut columns: Vec<(usize, MatMut<'_, T>)>,
    steps: &impl Steps<T, Panel = Vec<usize>>,
    finish: impl Fn(usize, MatRef<'_, T>) + Sync,
) -> Result<Vec<usize>, Halt> {
    let views = columns.iter_mut().map(|(first, column)| (*first, column.view_mut())).collect();
    let panels = look_ahead::factor_columns(engine, views, steps)?;
    let pivots: Vec<_> =
        panels.iter().flat_map(|(first, pivots)| pivots.iter().map(move |row| first + row)).collect();
    // The exchanges to the left of each panel were deferred, so that updates could read L in peace.
    let mut columns: Vec<_> = columns.into_iter().enumerate().collect();
    columns.sort_by_key(|&(index, _)| look_ahead::owner(index, engine.team));
    engine.team.for_each(columns, |(_, (first, mut column))| {
        let later = pivots.iter().copied().enumerate().skip(first + column.cols());
        engine.kernels().swap_rows(column.view_mut(), later);
        finish(first, column.view());
    });
    Ok(pivots)
}

pub(crate) struct LuSteps<T> {
    pivoting: Pivoting,
    /// Panels are factored one at a time, so one buffer serves all the large ones.
    large_panel: Mutex<Buffer<T>>,
}

impl<T: Element> LuSteps<T> {
    pub fn new(pivoting: Pivoting) -> Result<Self, Halt> {
        Ok(LuSteps { pivoting, large_panel: Mutex::new(Buffer::new(0)?) })
    }
}

impl<T: Element> Steps<T> for LuSteps<T> {
    type Panel = Vec<usize>;

    fn factor(&self, engine: Engine<'_>, first: usize, column: MatMut<'_, T>) -> Result<Vec<usize>, Halt> {
        if column.has_contiguous_cols() {
            let mut pivots = vec![0; column.cols()];
            factor_panel(engine, column.block(first.., ..), &mut pivots, self.pivoting);
            return Ok(pivots);
        }
        // With no search, only the top square needs the copy.
        let searched = if self.pivoting == Pivoting::Partial { column.rows() - first } else { column.cols() };
        let (mut panel, below) = column.block(first.., ..).split_rows(searched);
        let mut pivots = vec![0; panel.cols()];
        let (rows, cols) = panel.shape();
        let stride = padded_stride::<T>(rows);
        let (mut own, mut shared);
        let buffer = if stride * cols * size_of::<T>() <= PRIVATE_PANEL_BYTES {
            own = Buffer::new((stride * cols).next_power_of_two())?;
            &mut own
        } else {
            shared = self.large_panel.lock().unwrap_or_else(PoisonError::into_inner);
            if shared.len() < stride * cols {
                *shared = Buffer::new(stride * engine.packed_shape::<T>().0.max(cols))?;
            }
            &mut shared
        };
        factor_panel_in(engine, buffer, panel.view_mut(), &mut pivots, self.pivoting);
        // A₂₁ ← A₂₁ U₁₁⁻¹
        solve_lower(engine, panel.view().block(..cols, ..).t(), Diagonal::Stored, below.t());
        Ok(pivots)
    }

    fn update(
        &self,
        engine: Engine<'_>,
        (top, l, pivots): (usize, MatRef<'_, T>, &Vec<usize>),
        _: usize,
        column: MatMut<'_, T>,
    ) {
        eliminate(engine, l.block(top.., ..), pivots, column.block(top.., ..));
    }
}

/// Applies a factored panel to the columns on its right.
///
/// ```text
/// ┌ L₁₁ │ A₁₂ ┐
/// └ L₂₁ │ A₂₂ ┘
/// ```
pub(crate) fn eliminate<T: Element>(
    engine: Engine<'_>,
    l: MatRef<'_, T>,
    pivots: &[usize],
    mut a: MatMut<'_, T>,
) {
    engine.kernels().swap_rows(a.view_mut(), pivots.iter().copied().enumerate());
    let ((l11, l21), (mut a12, a22)) = (l.split_rows(l.cols()), a.split_rows(l.cols()));
    // A₁₂ ← L₁₁⁻¹ A₁₂
    solve_lower(engine, l11, Diagonal::Unit, a12.view_mut());
    // A₂₂ −= L₂₁ A₁₂
    subtract_product(engine, a22, l21, a12.view());
}

/// Factors a tall panel through a column-major copy in `buffer`, with a [`padded_stride`].
pub(crate) fn factor_panel_in<T: Element>(
    engine: Engine<'_>,
    buffer: &mut [T],
    panel: MatMut<'_, T>,
    pivots: &mut [usize],
    pivoting: Pivoting,
) {
    let (rows, cols) = panel.shape();
    let mut copy = MatMut::from_rows(buffer, cols, rows, padded_stride::<T>(rows)).t();
    engine.copy(copy.view_mut(), panel.view());
    factor_panel(engine, copy.view_mut(), pivots, pivoting);
    engine.copy(panel, copy.view());
}

/// Factors a tall column-major panel by halves.
fn factor_panel<T: Element>(
    engine: Engine<'_>,
    panel: MatMut<'_, T>,
    pivots: &mut [usize],
    pivoting: Pivoting,
) {
    let leaf = engine.block(Kernels::<T>::LU_PANEL);
    if panel.cols() <= leaf {
        return engine.kernels().factor_lu_panel(panel, pivots, pivoting);
    }
    let half = (panel.cols() / 2).next_multiple_of(leaf);
    let ((mut left, mut right), (early, late)) = (panel.split_cols(half), pivots.split_at_mut(half));
    factor_panel(engine, left.view_mut(), early, pivoting);
    eliminate(engine, left.view(), early, right.view_mut());
    factor_panel(engine, right.block(half.., ..), late, pivoting);
    engine.kernels().swap_rows(left.block(half.., ..), late.iter().copied().enumerate());
    late.iter_mut().for_each(|row| *row += half);
}

impl<T: Element> Factors<T> for Lu<T> {
    fn solve(&self, engine: Engine<'_>, mut b: MatMut<'_, T>) {
        engine.kernels().swap_rows(b.view_mut(), self.exchanges());
        solve_lower(engine, self.lu.view(), Diagonal::Unit, b.view_mut());
        substitute_back(engine, self.lu.view(), b);
    }

    fn solve_adjoint(&self, engine: Engine<'_>, mut b: MatMut<'_, T>) {
        solve_lower(engine, self.lu.view().adjoint(), Diagonal::Stored, b.view_mut());
        solve_upper(engine, self.lu.view().adjoint(), Diagonal::Unit, b.view_mut());
        engine.kernels().swap_rows(b, self.exchanges().rev());
    }

    fn determinant(&self) -> LogDeterminant {
        LogDeterminant::of(
            self.exchanges().map(|(i, row)| if i == row { self.lu[(i, i)] } else { -self.lu[(i, i)] }),
        )
    }
}
