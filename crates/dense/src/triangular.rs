//! Triangular solves. An upper triangle is a lower one with its rows and columns reversed.

use crate::multiply::{THIN, subtract_product};
use crate::{Engine, Factors, LogDeterminant};
use backsolve_core::{Buffer, Mat, MatMut, MatRef};
use backsolve_kernels::{Diagonal, Element, Kernels};

/// Substitution takes the triangle of a square of this size at once, and a larger one in steps of so many rows.
const WHOLE_BYTES: usize = 900 << 10;
const STEP: usize = 32;
/// The terms of a sum in [`substitute_back`], from this order on.
const SHORT_SUM: usize = 64;
const SHORT_SUMS_ORDER: usize = 400;

/// A triangular matrix, which is its own factor.
pub struct Triangle<T> {
    /// The entries. The other triangle is not read.
    pub entries: Mat<T>,
    /// Whether it is the lower triangle.
    pub is_lower: bool,
}

impl<T: Element> Factors<T> for Triangle<T> {
    fn solve(&self, engine: Engine<'_>, b: MatMut<'_, T>) {
        (if self.is_lower { solve_lower } else { solve_upper })(
            engine,
            self.entries.view(),
            Diagonal::Stored,
            b,
        );
    }

    fn solve_adjoint(&self, engine: Engine<'_>, b: MatMut<'_, T>) {
        (if self.is_lower { solve_upper } else { solve_lower })(
            engine,
            self.entries.view().adjoint(),
            Diagonal::Stored,
            b,
        );
    }

    fn determinant(&self) -> LogDeterminant {
        LogDeterminant::of((0..self.entries.rows()).map(|i| self.entries[(i, i)]))
    }
}

/// B ← U⁻¹B, where U is the upper triangle of `u`.
pub fn solve_upper<T: Element>(engine: Engine<'_>, u: MatRef<'_, T>, diagonal: Diagonal, b: MatMut<'_, T>) {
    solve_lower(engine, u.reverse_rows().reverse_cols(), diagonal, b.reverse_rows());
}

/// [`solve_upper`] for the U of an LU. Its sums cancel, so their rounding makes most of the backward error, and short
/// ones round less. That is a little slower, but far more often leaves room to check many columns by samples.
pub(crate) fn substitute_back<T: Element>(engine: Engine<'_>, u: MatRef<'_, T>, b: MatMut<'_, T>) {
    // Small factors leave that room anyway, and complex ones never do.
    let longest = if T::COMPLEX || u.rows() < SHORT_SUMS_ORDER { usize::MAX } else { SHORT_SUM };
    solve_in_sums(engine, (u.reverse_rows().reverse_cols(), Diagonal::Stored), longest, b.reverse_rows());
}

/// B ← L⁻¹B, where L is the lower triangle of `l`.
pub fn solve_lower<T: Element>(engine: Engine<'_>, l: MatRef<'_, T>, diagonal: Diagonal, b: MatMut<'_, T>) {
    solve_in_sums(engine, (l, diagonal), usize::MAX, b);
}

/// The same, where products with many columns add up at most `longest` terms at a time.
fn solve_in_sums<T: Element>(
    engine: Engine<'_>,
    (l, diagonal): (MatRef<'_, T>, Diagonal),
    longest: usize,
    b: MatMut<'_, T>,
) {
    let (n, cols) = b.shape();
    assert_eq!(l.shape(), (n, n));
    if b.is_empty() {
        return;
    }
    if cols <= THIN && b.row_stride().unsigned_abs() == 1 {
        return solve_thin(engine.for_pass::<T>(n * n / 2), l, diagonal, b);
    }
    let engine = engine.for_work::<T>((n * n / 2).saturating_mul(cols));
    let (strip, (deepest, widest)) = (engine.kernels::<T>().strip(), engine.packed_shape::<T>());
    // A triangle of one block has no product below it, so only its columns can be shared.
    let engine =
        if n <= deepest { Engine { team: engine.team.at_most(cols / strip), ..engine } } else { engine };
    let depth = engine.alone().share(n, deepest.min(longest), 16);
    if cols >= engine.team.size() * strip {
        let width = engine.share(cols, widest, strip);
        engine
            .team
            .for_each(b.col_blocks(width), |(_, b)| solve_packed(engine.alone(), (l, diagonal), depth, b));
    } else {
        solve_packed(engine, (l, diagonal), depth, b);
    }
}

fn solve_packed<T: Element>(
    engine: Engine<'_>,
    (mut l, diagonal): (MatRef<'_, T>, Diagonal),
    depth: usize,
    mut b: MatMut<'_, T>,
) {
    while !b.is_empty() {
        let size = depth.min(l.rows());
        let ((l11, _, l21, l22), (mut b1, mut b2)) = (l.split(size, size), b.split_rows(size));
        // B₁ ← L₁₁⁻¹ B₁
        let mut packed = engine.kernels().pack(b1.view());
        packed.solve_lower(l11, diagonal);
        packed.unpack(b1.view_mut());
        // B₂ −= L₂₁ B₁
        subtract_product(engine, b2.view_mut(), l21, b1.view());
        (l, b) = (l22, b2);
    }
}

/// Reading L bounds this, so threads take block rows in turn, and each starts on what is already known.
fn solve_thin<T: Element>(engine: Engine<'_>, l: MatRef<'_, T>, diagonal: Diagonal, b: MatMut<'_, T>) {
    let threads = engine.team.size();
    if threads == 1 {
        return substitute(engine, l, diagonal, b);
    }
    let tallest = if l.runs_along_rows() { 128 } else { 512 };
    let height = engine.block((l.rows() / (4 * threads)).clamp(64, tallest).next_multiple_of(16));
    engine.team.pipeline(b, height, |top, block, finished| {
        // Summing in place would fight over cache lines with the threads that read the rows beside these.
        let rows = top..top + block.rows();
        let mut buffer = Buffer::scratch(height * block.cols());
        let own = MatMut::from_rows(&mut buffer, block.cols(), rows.len(), height).t();
        let mut own = if block.row_stride() < 0 { own.reverse_rows() } else { own };
        engine.kernels().copy(own.view_mut(), block.view());
        let settled = top.saturating_sub((threads - 1) * height);
        let in_flight = (settled..top).step_by(height).map(|first| first..first + height);
        for known in std::iter::once(0..settled).chain(in_flight) {
            let l10 = l.block(rows.clone(), known.clone());
            subtract_product(engine.alone(), own.view_mut(), l10, finished.rows(known));
        }
        substitute(engine.alone(), l.block(rows.clone(), rows), diagonal, own.view_mut());
        engine.kernels().copy(block, own.view());
    });
}

/// A few rows at a time, in the order that follows L through memory.
fn substitute<T: Element>(engine: Engine<'_>, l: MatRef<'_, T>, diagonal: Diagonal, mut b: MatMut<'_, T>) {
    let (kernels, is_in_registers) = (engine.kernels::<T>(), Kernels::suits_small_solve(l, b.view()));
    let step = if is_in_registers {
        engine.block(if l.rows().pow(2) * size_of::<T>() <= WHOLE_BYTES { l.rows() } else { STEP })
    } else {
        Kernels::<T>::SUBSTITUTE_ROWS
    };
    for top in (0..l.rows()).step_by(step) {
        let end = l.rows().min(top + step);
        let (b0, rest) = b.view_mut().split_rows(top);
        let (mut b1, b2) = rest.split_rows(end - top);
        if l.runs_along_rows() {
            subtract_product(engine, b1.view_mut(), l.block(top..end, ..top), b0.view());
        }
        let solve = if is_in_registers { Kernels::solve_small } else { Kernels::substitute_columns };
        solve(kernels, l.block(top..end, top..end), diagonal, b1.view_mut());
        if !l.runs_along_rows() {
            subtract_product(engine, b2, l.block(end.., top..end), b1.view());
        }
    }
}
