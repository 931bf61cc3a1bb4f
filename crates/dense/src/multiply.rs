//! Matrix products, cut into blocks for the caches and the threads.

use crate::Engine;
use backsolve_core::{Buffer, MatMut, MatRef, Real, Scalar, vector};
use backsolve_kernels::{Element, Kernels, Part, TILE_ROWS};

/// Up to this many columns, a product is bound by reading A, and nothing is packed.
pub const THIN: usize = 8;
/// The shortest side of a paired product.
const PAIRED_BYTES: usize = 480;
/// By how much the sizes of its right operand's rows may differ.
const PAIRED_SPREAD: f64 = 32.0;

/// C −= AB, for any strides.
pub fn subtract_product<T: Element>(
    engine: Engine<'_>,
    mut c: MatMut<'_, T>,
    mut a: MatRef<'_, T>,
    mut b: MatRef<'_, T>,
) {
    assert!(c.shape() == (a.rows(), b.cols()) && a.cols() == b.rows());
    if c.is_empty() || a.cols() == 0 {
        return;
    }
    if c.row_stride() < 0 {
        (c, a) = (c.reverse_rows(), a.reverse_rows());
    }
    if c.col_stride() < 0 {
        (c, b) = (c.reverse_cols(), b.reverse_cols());
    }
    if a.col_stride() < 0 {
        (a, b) = (a.reverse_cols(), b.reverse_rows());
    }

    if c.cols() <= THIN && Kernels::suits_thin(c.view(), a, b) {
        by_thin_rows(engine, c, a, |c, a, _| engine.kernels().subtract_thin(c, a, b));
    } else if c.has_contiguous_rows() && (c.runs_along_rows() || !c.has_contiguous_cols()) {
        by_packed_blocks(engine, c, a, b);
    } else if c.has_contiguous_cols() {
        by_packed_blocks(engine, c.t(), b.t(), a.t());
    } else {
        for (top, mut row) in c.row_blocks(1) {
            let mut buffer = Buffer::scratch(row.cols());
            let mut copy = MatMut::column(&mut buffer).t();
            engine.copy(copy.view_mut(), row.view());
            subtract_product(engine, copy.view_mut(), a.block(top..=top, ..), b);
            engine.copy(row.view_mut(), copy.view());
        }
    }
}

/// Shares the rows of C and A among threads.
fn by_thin_rows<T: Element>(
    engine: Engine<'_>,
    c: MatMut<'_, T>,
    a: MatRef<'_, T>,
    work: impl Fn(MatMut<'_, T>, MatRef<'_, T>, usize) + Sync,
) {
    let engine = engine.for_pass::<T>(a.rows() * a.cols() * c.cols().div_ceil(4));
    if engine.team.size() == 1 && c.rows() <= 4096 {
        return work(c, a, 0);
    }
    // Memory is fastest in long runs, and down a column those need a tall block.
    let height = engine.share(c.rows(), if a.runs_along_rows() { 256 } else { 4096 }, 16);
    engine.team.for_each(c.row_blocks(height), |(top, c)| {
        let rows = top..top + c.rows();
        work(c, a.block(rows, ..), top);
    });
}

/// C has contiguous rows. Each task packs its own blocks of B, and streams its rows of A past them.
fn by_packed_blocks<T: Element>(engine: Engine<'_>, c: MatMut<'_, T>, a: MatRef<'_, T>, b: MatRef<'_, T>) {
    let (rows, cols) = c.shape();
    let engine = engine.for_work::<T>((rows * cols).saturating_mul(a.cols()));
    if engine.team.size() == 1 {
        return subtract_packed(engine, c, a, b, Part::Whole);
    }
    let (strip, widest) = (engine.kernels::<T>().strip(), engine.packed_shape::<T>().1);
    let threads = engine.team.size();
    let (height, pieces) = if cols >= rows.min(threads * widest) {
        (rows, cols.div_ceil(widest).next_multiple_of(threads))
    } else {
        (engine.share(rows, 2048, TILE_ROWS), cols.div_ceil(widest))
    };
    // Pieces differ by one strip at most, so that threads finish together.
    let (mut blocks, mut rest) = (Vec::new(), c);
    for piece in 1..=pieces {
        let (first, end) = (cols - rest.cols(), cols.min(cols.div_ceil(strip) * piece / pieces * strip));
        let columns;
        (columns, rest) = rest.split_cols(end - first);
        blocks.extend(columns.row_blocks(height).map(|(top, c)| (top, first, c)));
    }
    engine.team.for_each(blocks, |(i, j, c)| {
        let (a, b) = (a.block(i..i + c.rows(), ..), b.block(.., j..j + c.cols()));
        subtract_packed(engine, c, a, b, Part::Whole);
    });
}

/// C −= AB on one thread, for the given part of a C with contiguous rows.
pub(crate) fn subtract_packed<T: Element>(
    engine: Engine<'_>,
    c: MatMut<'_, T>,
    a: MatRef<'_, T>,
    b: MatRef<'_, T>,
    part: Part,
) {
    let (kernels, engine) = (engine.kernels::<T>(), engine.alone());
    let is_paired = pairing_pays(engine, c.shape(), a);
    let (deepest, widest) = if is_paired { Kernels::<T>::PAIRED_SHAPE } else { engine.packed_shape::<T>() };
    let depth = engine.share(a.cols(), deepest, 16);
    let width = engine.share(c.cols(), widest * (deepest / depth).clamp(1, 2), kernels.strip());
    for ((left, c), (_, b)) in c.col_blocks(width).zip(b.col_blocks(width)) {
        let top = if part == Part::Lower { left.min(c.rows()) } else { 0 };
        let mut c = c.block(top.., ..);
        for ((_, a), (_, b)) in a.block(top.., ..).col_blocks(depth).zip(b.row_blocks(depth)) {
            if is_paired && has_even_rows(b) {
                kernels.subtract_paired(c.view_mut(), a, b, part);
            } else {
                kernels.pack(b).subtract_product(c.view_mut(), a, part);
            }
        }
    }
}

/// Whether the paired product is allowed, and has work enough to repay the preparing of its operands.
fn pairing_pays<T: Element>(engine: Engine<'_>, (rows, cols): (usize, usize), a: MatRef<'_, T>) -> bool {
    engine.is_rough
        && engine.kernels::<T>().has_paired()
        && rows.min(cols).min(a.cols()) >= engine.block(PAIRED_BYTES / size_of::<T>())
        && a.has_contiguous_rows()
        && !(T::COMPLEX && a.is_conjugated())
}

/// Whether a sample shows B's rows to be of like size. Otherwise large entries of A tend to meet the small rows, and
/// the paired product's error, which goes by lengths, would swamp their terms.
fn has_even_rows<T: Element>(b: MatRef<'_, T>) -> bool {
    const SAMPLES: usize = 16;
    let size = |k| {
        (0..SAMPLES).map(|j| b.at(k, (2 * j + 1) * b.cols() / (2 * SAMPLES)).abs1().as_f64()).sum::<f64>()
    };
    let (least, most) = (0..b.rows())
        .map(size)
        .fold((f64::INFINITY, 0f64), |(least, most), size| (least.min(size), most.max(size)));
    most <= PAIRED_SPREAD * least
}

/// R −= AX as if in twice the working precision, rounded once. R and X have contiguous columns, and A has
/// contiguous rows or columns.
///
/// The bounds must satisfy (|A||X|)ᵢₖ ≤ `row_bounds[i]`·`col_bounds[k]`. Errors are about u² times that.
pub fn subtract_product_exactly<T: Element>(
    engine: Engine<'_>,
    r: MatMut<'_, T>,
    (a, row_bounds): (MatRef<'_, T>, &[T::Real]),
    (x, col_bounds): (MatRef<'_, T>, &[T::Real]),
) {
    by_thin_rows(engine, r, a, |mut r, a, top| {
        let (rows, cols) = r.shape();
        let stride = rows.next_multiple_of(16);
        let mut buffer = Buffer::scratch((2 * cols + 1) * stride);
        let (offsets, rest) = buffer.split_at_mut(stride);
        let offsets = &mut offsets[..rows];
        let (mut sums, mut errors) = MatMut::from_rows(rest, 2 * cols, rows, stride).t().split_cols(cols);
        for (offset, &bound) in offsets.iter_mut().zip(&row_bounds[top..]) {
            *offset = exact_sum_offset(bound);
        }

        errors.fill(T::ZERO);
        for (col, &bound) in col_bounds.iter().enumerate() {
            sums.col_mut(col).copy_from_slice(offsets);
            vector::scale(sums.col_mut(col), power_above(bound));
        }
        engine.kernels().subtract_thin_exactly(sums.view_mut(), errors.view_mut(), a, x);
        for (col, &bound) in col_bounds.iter().enumerate() {
            let (factor, sums, errors) = (power_above(bound), sums.view().col(col), errors.view().col(col));
            for (((r, &sum), &error), offset) in
                r.col_mut(col).iter_mut().zip(sums).zip(errors).zip(&*offsets)
            {
                *r = (*r + (sum - offset.times(factor))) + error;
            }
        }
    });
}

/// A power of two above `bound`.
#[inline(always)]
pub(crate) fn power_above<R: Real>(bound: R) -> R {
    R::nearest(2.0) / bound.larger(R::min_positive_value()).inverse_binade()
}

/// A start for a sum whose terms add up to at most `bound`, such that each part stays in one binade.
#[inline(always)]
pub(crate) fn exact_sum_offset<T: Scalar>(bound: T::Real) -> T {
    let size = power_above(bound) * T::Real::nearest(3.0);
    T::from_parts(size, size)
}
