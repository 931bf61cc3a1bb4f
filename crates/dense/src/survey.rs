//! One pass over a matrix that measures its rows and columns, and makes the copy to be factored.

use crate::{Engine, Scales};
use backsolve_core::{Buffer, MatMut, MatRef, Real, Scalar, padded_stride};
use backsolve_kernels::{Element, Magnitudes};
use std::ops::Range;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

/// The largest absolute value in each row or each column, and their sum. A NaN shows in the sum only.
#[derive(Clone, Debug, PartialEq)]
pub struct LineSizes<R> {
    /// The largest values.
    pub max: Vec<R>,
    /// The sums.
    pub sum: Vec<R>,
}

impl<R: Real> LineSizes<R> {
    /// The sizes of `len` lines of zeros.
    pub fn zeros(len: usize) -> Self {
        LineSizes { max: vec![R::ZERO; len], sum: vec![R::ZERO; len] }
    }

    fn part(&mut self, range: Range<usize>) -> Magnitudes<'_, R> {
        Magnitudes { max: &mut self.max[range.clone()], sum: &mut self.sum[range] }
    }

    /// The sizes of `len` lines from `parts`, each of which measured some entries of the leading lines.
    fn total<T: Element<Real = R>>(engine: Engine<'_>, len: usize, parts: &[Self]) -> Self {
        // Each thread made a part or more, so the work here grows with their number.
        let engine = engine.for_pass::<T>(2 * len * parts.len());
        let (mut total, run) = (Self::zeros(len), engine.share(len, 1024, 16));
        let runs = total.max.chunks_mut(run).zip(total.sum.chunks_mut(run)).enumerate();
        engine.team.for_each(runs, |(index, (max, sum))| {
            let first = index * run;
            for part in parts.iter().filter(|part| first < part.max.len()) {
                max.iter_mut().zip(&part.max[first..]).for_each(|(max, &part)| *max = max.larger(part));
                sum.iter_mut().zip(&part.sum[first..]).for_each(|(sum, &part)| *sum += part);
            }
        });
        total
    }
}

/// The sizes of a matrix's rows and columns.
#[derive(Clone, Debug, PartialEq)]
pub struct Sizes<R> {
    /// The rows'.
    pub rows: LineSizes<R>,
    /// The columns'.
    pub cols: LineSizes<R>,
}

/// Measures the scaled `a`, and stores it in `copy`. Each matrix needs contiguous rows or contiguous columns.
pub fn survey<T: Element, U: Element>(
    engine: Engine<'_>,
    a: MatRef<'_, T>,
    scales: Scales<'_, T::Real>,
    copy: Option<MatMut<'_, U>>,
) -> Sizes<T::Real> {
    if !a.has_contiguous_rows() || (a.has_contiguous_cols() && a.rows() > a.cols()) {
        let Sizes { rows, cols } =
            survey(engine, a.t(), Scales { rows: scales.cols, cols: scales.rows }, copy.map(MatMut::t));
        return Sizes { rows: cols, cols: rows };
    }
    let engine = engine.for_pass::<T>(a.rows() * a.cols());
    let height = engine.share(a.rows(), if engine.team.size() == 1 { usize::MAX } else { 512 }, 16);
    let mut parts = engine.team.map(stripes(a, copy, height), |(top, a, mut copy)| {
        let mut sizes = Sizes { rows: LineSizes::zeros(a.rows()), cols: LineSizes::zeros(a.cols()) };
        let direct = copy.as_ref().is_none_or(MatMut::has_contiguous_rows);
        let (height, width) =
            if direct { (usize::MAX, usize::MAX) } else { (engine.block(64), engine.block(1024)) };
        for (i, j, tile) in tiles(a, height, width) {
            let (rows, cols) = (i..i + tile.rows(), j..j + tile.cols());
            let scales = Scales { rows: &scales.rows[top..][rows.clone()], cols: &scales.cols[cols.clone()] };
            let copy = copy.as_mut().map(|copy| copy.view_mut().block(rows.clone(), cols.clone()));
            survey_tile(engine, tile, scales, (sizes.rows.part(rows), sizes.cols.part(cols)), copy);
        }
        sizes
    });
    if parts.len() == 1 {
        return parts.swap_remove(0);
    }
    let (rows, cols): (Vec<_>, Vec<_>) = parts.into_iter().map(|part| (part.rows, part.cols)).unzip();
    let (max, sum): (Vec<_>, Vec<_>) = rows.into_iter().map(|part| (part.max, part.sum)).unzip();
    let rows = LineSizes { max: max.concat(), sum: sum.concat() };
    Sizes { rows, cols: LineSizes::total::<T>(engine, a.cols(), &cols) }
}

/// If `a` is exactly Hermitian, measures DAD for D = diag(`scales`), and stores its lower triangle in the
/// row-major `copy`. Otherwise it gives up as soon as it knows.
pub fn survey_hermitian<T: Element, U: Element>(
    engine: Engine<'_>,
    a: MatRef<'_, T>,
    scales: &[T::Real],
    copy: Option<MatMut<'_, U>>,
) -> Option<LineSizes<T::Real>> {
    let n = a.rows();
    // The transpose of a Hermitian matrix is its conjugate.
    let (a, conjugate) = if a.has_contiguous_rows() { (a, false) } else { (a.t(), T::COMPLEX) };
    let engine = engine.for_pass::<T>(n * n);
    let (tallest, threads) = (if n < 1500 { 128 } else { 256 }, engine.team.size());
    // The last stripe is twice as long as the mean, so many threads need two each.
    let height =
        if threads <= 2 { tallest } else { (n / (2 * threads)).next_multiple_of(16).clamp(32, tallest) };
    let (height, width) = (engine.block(height), engine.block(128));
    let differs = AtomicBool::new(false);
    let mut stripes: Vec<_> = stripes(a, copy, height).collect();
    // The longest first, so that threads finish together.
    stripes.reverse();
    let mut parts = engine.team.map(stripes, |(top, stripe, mut copy)| {
        let rows = top..top + stripe.rows();
        let (mut own, mut mirrored) = (LineSizes::zeros(rows.len()), LineSizes::zeros(rows.end));
        for (_, left, tile) in tiles(stripe.block(.., ..rows.end), height, width) {
            let cols = left..left + tile.cols();
            if differs.load(Relaxed) {
                break;
            }
            let scales = Scales { rows: &scales[rows.clone()], cols: &scales[cols.clone()] };
            let mut copy = copy.as_mut().map(|copy| copy.view_mut().block(.., cols.clone()));
            let magnitudes = (own.part(0..rows.len()), mirrored.part(cols.clone()));
            survey_tile(engine, tile, scales, magnitudes, copy.as_mut().map(MatMut::view_mut));
            if !engine.kernels().is_adjoint(tile, a.block(cols, rows.clone())) {
                differs.store(true, Relaxed);
            }
            if let Some(mut copy) = copy.filter(|_| conjugate) {
                copy.update(|_, _, entry| entry.conjugate());
            }
        }
        // The square on the diagonal was read whole, so its rows tell all.
        mirrored.max[rows.clone()].copy_from_slice(&own.max);
        mirrored.sum[rows].copy_from_slice(&own.sum);
        mirrored
    });
    let total =
        || if parts.len() == 1 { parts.swap_remove(0) } else { LineSizes::total::<T>(engine, n, &parts) };
    (!differs.into_inner()).then(total)
}

/// Blocks of rows of `a` and of its copy, each with the index of its first.
fn stripes<'a, T: Scalar, U: Scalar>(
    a: MatRef<'a, T>,
    copy: Option<MatMut<'a, U>>,
    height: usize,
) -> impl Iterator<Item = (usize, MatRef<'a, T>, Option<MatMut<'a, U>>)> {
    let mut copies = copy.into_iter().flat_map(move |copy| copy.row_blocks(height));
    a.row_blocks(height).map(move |(top, a)| (top, a, copies.next().map(|(_, copy)| copy)))
}

fn tiles<T: Scalar>(
    a: MatRef<'_, T>,
    height: usize,
    width: usize,
) -> impl Iterator<Item = (usize, usize, MatRef<'_, T>)> {
    a.row_blocks(height).flat_map(move |(i, a)| a.col_blocks(width).map(move |(j, tile)| (i, j, tile)))
}

/// A copy in the other layout is transposed from the cache.
fn survey_tile<T: Element, U: Element>(
    engine: Engine<'_>,
    tile: MatRef<'_, T>,
    scales: Scales<'_, T::Real>,
    magnitudes: (Magnitudes<'_, T::Real>, Magnitudes<'_, T::Real>),
    copy: Option<MatMut<'_, U>>,
) {
    match copy {
        Some(copy) if !copy.has_contiguous_rows() => {
            let stride = padded_stride::<U>(tile.cols());
            let mut buffer = Buffer::<U>::scratch(tile.rows() * stride);
            let mut staged = MatMut::from_rows(&mut buffer, tile.rows(), tile.cols(), stride);
            engine.kernels().survey(tile, scales, magnitudes, Some(staged.view_mut()));
            engine.kernels().copy(copy, staged.view());
        }
        copy => engine.kernels().survey(tile, scales, magnitudes, copy),
    }
}
