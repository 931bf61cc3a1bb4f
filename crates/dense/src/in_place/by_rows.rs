//! LU of a matrix with contiguous columns, by way of contiguous rows. Those are exchanged several times faster, which
//! repays two transpositions.

use super::{LEAST_BYTES, at, has_room};
use crate::look_ahead::{Steps, block_columns, panel_width};
use crate::lu::{LuSteps, factor_blocked, factor_columns, for_factors, is_small};
use crate::{Element, Engine, Halt, Pivoting};
use backsolve_core::{Buffer, Layout, Mat, MatMut, MatRef, padded_stride};
use std::sync::Mutex;

/// A larger matrix gets no copy.
const COPIED_BYTES: usize = 88 << 20;
/// With this many rows for each column, exchanges are too small a part of the work to repay a copy.
const TALL: usize = 16;
/// The side of the tiles that are transposed.
const TILE: usize = 64;

/// Factors a matrix that is no wider than tall, and returns the rows that each step exchanged. With no room for the
/// copy of a small one, it does nothing.
pub(super) fn factor<T: Element>(engine: Engine<'_>, mut a: MatMut<'_, T>) -> Option<Vec<usize>> {
    let in_place = |a: MatMut<'_, T>| {
        factor_blocked(engine, a, Pivoting::Partial).expect("there is scratch, and nobody watches")
    };
    if a.has_contiguous_rows() || (a.rows() >= TALL * a.cols() && !is_small::<T>(engine, a.rows())) {
        return Some(in_place(a));
    } else if is_small::<T>(engine, a.rows()) {
        let mut copy =
            Mat::padded(a.rows(), a.cols(), Layout::RowMajor).ok().filter(|_| has_room(LEAST_BYTES))?;
        engine.kernels().copy(copy.view_mut(), a.view());
        let pivots = in_place(copy.view_mut());
        engine.kernels().copy(a, copy.view());
        return Some(pivots);
    }
    let is_modest = a.rows() * a.cols() * size_of::<T>() <= engine.block(COPIED_BYTES >> 10) << 10;
    if let Some(Ok(pivots)) = is_modest.then(|| in_block_columns(engine, a.view_mut())) {
        return Some(pivots);
    } else if a.rows() != a.cols() {
        return Some(in_place(a));
    }
    transpose(engine, a.view_mut());
    let pivots = in_place(a.view_mut().t());
    transpose(engine, a);
    Some(pivots)
}

/// Each block column has a copy of its own, made by the thread that works on it, so little moves between caches.
/// After a failure `a` is as it was.
fn in_block_columns<T: Element>(engine: Engine<'_>, a: MatMut<'_, T>) -> Result<Vec<usize>, Halt> {
    let (engine, (rows, cols)) = (for_factors::<T>(engine, a.shape()), a.shape());
    let given = block_columns(a, |first| panel_width::<T>(engine, cols, first));
    let room = |column: &MatMut<'_, T>| rows * column.cols().next_multiple_of(64 / size_of::<T>());
    let mut buffer = Buffer::new(given.iter().map(|(_, column)| room(column)).sum())?;
    let mut rest = &mut buffer[..];
    let copies = given.iter().map(|(first, column)| {
        let own = rest.split_off_mut(..room(column)).expect("there is room for all");
        (*first, MatMut::from_rows(own, rows, column.cols(), room(column) / rows))
    });
    let copies = copies.collect();
    let given = given.into_iter().map(|(first, column)| (first, Mutex::new(column))).collect();
    let steps = CopyingFirst { given, steps: LuSteps::new(Pivoting::Partial)? };
    factor_columns(engine, copies, &steps, |first, copy| {
        engine.alone().copy(at(&steps.given, first).view_mut(), copy)
    })
}

/// Fills each block column just before its first task.
struct CopyingFirst<'a, T> {
    given: Vec<(usize, Mutex<MatMut<'a, T>>)>,
    steps: LuSteps<T>,
}

impl<T: Element> CopyingFirst<'_, T> {
    fn filled<'c>(
        &self,
        engine: Engine<'_>,
        step: usize,
        first: usize,
        mut column: MatMut<'c, T>,
    ) -> MatMut<'c, T> {
        if step == 0 {
            engine.copy(column.view_mut(), at(&self.given, first).view());
        }
        column
    }
}

impl<T: Element> Steps<T> for CopyingFirst<'_, T> {
    type Panel = Vec<usize>;

    fn factor(&self, engine: Engine<'_>, first: usize, column: MatMut<'_, T>) -> Result<Vec<usize>, Halt> {
        self.steps.factor(engine, first, self.filled(engine, first, first, column))
    }

    fn update(
        &self,
        engine: Engine<'_>,
        source: (usize, MatRef<'_, T>, &Vec<usize>),
        first: usize,
        column: MatMut<'_, T>,
    ) {
        self.steps.update(engine, source, first, self.filled(engine, source.0, first, column));
    }
}

/// Transposes a square in place, by pairs of tiles.
fn transpose<T: Element>(engine: Engine<'_>, mut a: MatMut<'_, T>) {
    let (side, kernels, mut hooks) = (engine.block(TILE), engine.kernels::<T>(), Vec::new());
    while !a.is_empty() {
        let (width, corner, right, below);
        width = side.min(a.rows());
        (corner, right, below, a) = a.split(width, width);
        hooks.push((corner, right, below));
    }
    engine.team.for_each_growing(hooks.into_iter().rev(), |(mut corner, right, below)| {
        let (stride, width) = (padded_stride::<T>(side), corner.rows());
        let mut buffer = Buffer::scratch(side * stride);
        let mut held = MatMut::from_rows(&mut buffer, width, side, stride).t();
        for ((_, mut upper), (_, lower)) in right.col_blocks(side).zip(below.row_blocks(side)) {
            let mut held = held.view_mut().block(..lower.rows(), ..);
            kernels.copy(held.view_mut(), upper.view().t());
            kernels.copy(upper.view_mut(), lower.view().t());
            kernels.copy(lower, held.view());
        }
        kernels.copy(held.view_mut().block(..width, ..), corner.view().t());
        kernels.copy(corner.view_mut(), held.view().block(..width, ..));
    });
}
