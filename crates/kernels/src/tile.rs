//! The matrix product. A tile of C stays in registers while rows of the packed B are loaded and entries
//! of A are broadcast. A is read where it lies: a few rows of it are as good as a packed panel.

use crate::lanes::parts;
use crate::vector::{Vector, prefetch};
use crate::{Kernels, Packed};
use backsolve_core::{Buffer, MatMut, MatRef, Real, Scalar, padded_stride};

/// The rows of a multiply tile, on every instruction set.
pub const TILE_ROWS: usize = 6;
/// A shorter product is over before a prefetch would arrive.
const PREFETCH_DEPTH: usize = 48;

/// The entries of a matrix that matter.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Part {
    /// All of them.
    Whole,
    /// Those on and below the diagonal. The others may be overwritten with anything.
    Lower,
}

pub(crate) type Kernel<R> = unsafe fn(&Product<R>);

/// C −= AB, all as reals. Rows of C are contiguous within each strip, and B is packed.
#[derive(Clone, Copy)]
pub(crate) struct Product<R> {
    pub rows: usize,
    pub cols: usize,
    pub depth: usize,
    /// For each row, how many more columns are needed than for the one before; or zero if all are.
    pub stair: usize,
    pub a: *const R,
    pub a_row_stride: isize,
    pub a_col_stride: isize,
    pub b: *const R,
    pub b_strip_stride: usize,
    pub c: *mut R,
    pub c_row_stride: isize,
    pub c_strip_stride: usize,
}

impl<T: Scalar> Packed<T> {
    /// C −= AB, where B is this block and C has contiguous rows.
    pub fn subtract_product(&self, c: MatMut<'_, T>, a: MatRef<'_, T>, part: Part) {
        assert!(c.shape() == (a.rows(), self.cols) && a.cols() == self.rows && c.has_contiguous_rows());
        let strides = (c.row_stride(), self.kernels.strip);
        let rows_at_once = if suits_tile(a) { a.rows().max(1) } else { self.cols.max(8 * TILE_ROWS) };
        for ((top, a), (_, mut c)) in a.row_blocks(rows_at_once).zip(c.row_blocks(rows_at_once)) {
            self.kernels.with_left_operand(a, |a| {
                let mut product = self.product(c.as_mut_ptr(), strides, a, self.data.as_ptr());
                if part == Part::Lower && top == 0 {
                    product.stair = parts::<T>();
                }
                // SAFETY: the table's instruction set is available, and the shapes were checked above.
                unsafe { (self.kernels.multiply)(&product) }
            });
        }
    }

    /// Describes C −= A·(the first rows of this block, which lies at `b`). A must suit the tile.
    pub(crate) fn product(
        &self,
        c: *mut T,
        (c_row_stride, c_strip_stride): (isize, usize),
        a: MatRef<'_, T>,
        b: *const T,
    ) -> Product<T::Real> {
        let parts = parts::<T>();
        Product {
            rows: a.rows(),
            cols: self.cols * parts,
            depth: a.cols() * parts,
            stair: 0,
            a: a.as_ptr().cast(),
            a_row_stride: a.row_stride().wrapping_mul(parts as isize),
            a_col_stride: if T::COMPLEX { 1 } else { a.col_stride() },
            b: b.cast(),
            b_strip_stride: self.strip_stride() * parts,
            c: c.cast(),
            c_row_stride: c_row_stride.wrapping_mul(parts as isize),
            c_strip_stride: c_strip_stride * parts,
        }
    }
}

/// Whether the tile can read `a` in place, and without a cache miss for each column.
fn suits_tile<T: Scalar>(a: MatRef<'_, T>) -> bool {
    if T::COMPLEX {
        a.has_contiguous_rows() && !a.is_conjugated()
    } else {
        a.col_stride().unsigned_abs() == 1 || a.cols() <= 32
    }
}

impl<T: Scalar> Kernels<T> {
    /// Calls `f` on `a`, or on a copy if `a` does not suit the tile.
    pub(crate) fn with_left_operand(&self, a: MatRef<'_, T>, f: impl FnOnce(MatRef<'_, T>)) {
        if suits_tile(a) {
            return f(a);
        }
        let stride = padded_stride::<T>(a.cols());
        let mut buffer = Buffer::scratch(a.rows() * stride);
        let mut copy = MatMut::from_rows(&mut buffer, a.rows(), a.cols(), stride);
        self.copy(copy.view_mut(), a);
        f(copy.view());
    }

    /// Does `steps` rounds of multiply-adds on registers alone, and returns the operations done.
    /// Timing it measures the core's peak.
    pub fn exercise_peak(&self, steps: usize) -> f64 {
        // SAFETY: the table's instruction set is available.
        unsafe { (self.peak)(steps) }
    }
}

/// # Safety
/// The CPU has `V`, and `product` describes valid memory, with C apart from the entries read of A and B.
pub(crate) unsafe fn multiply<V: Vector>(product: &Product<V::Real>) {
    let mut group = *product;
    let mut left = product.rows;
    while left > 0 {
        // Two middling groups are faster than a full one and a sliver.
        group.rows = if left > TILE_ROWS && left < TILE_ROWS + 4 { left / 2 } else { left.min(TILE_ROWS) };
        left -= group.rows;
        if product.stair > 0 {
            group.cols = product.cols.min(((product.rows - left) * product.stair).next_multiple_of(V::LANES));
        }
        match group.rows {
            1 => row_group::<V, 1>(&group),
            2 => row_group::<V, 2>(&group),
            3 => row_group::<V, 3>(&group),
            4 => row_group::<V, 4>(&group),
            5 => row_group::<V, 5>(&group),
            _ => row_group::<V, TILE_ROWS>(&group),
        }
        group.a = group.a.wrapping_offset(group.a_row_stride.wrapping_mul(group.rows as isize));
        group.c = group.c.wrapping_offset(group.c_row_stride.wrapping_mul(group.rows as isize));
    }
}

/// What a tile asks the cache for, so that it is there for later tiles.
#[derive(Clone, Copy)]
struct Ahead<R> {
    /// The next tile of C.
    c: *const R,
    /// This tile's share of the next rows of A, and its cache lines in each.
    a: *const R,
    a_lines: usize,
}

/// `ROWS` rows of C, strip by strip.
#[inline(always)]
unsafe fn row_group<V: Vector, const ROWS: usize>(group: &Product<V::Real>) {
    V::enabled(
        #[inline(always)]
        move || {
            let (strip, per_line) = (V::LANES * V::TILE_VECTORS, 64 / size_of::<V::Real>());
            let (mut b, mut c) = (group.b, group.c);
            // Hidden from the compiler, which would otherwise step from row to row in a chain of additions.
            let a_rows = std::hint::black_box(std::array::from_fn(|i| {
                group.a.offset(i as isize * group.a_row_stride)
            }));
            let mut ahead = Ahead {
                c,
                a: group.a.wrapping_offset(group.a_row_stride.wrapping_mul(ROWS as isize)),
                a_lines: group.depth.div_ceil(per_line).div_ceil(group.cols.div_ceil(strip)),
            };
            for first in (0..group.cols).step_by(strip) {
                ahead.c = match first + strip < group.cols {
                    true => c.wrapping_add(group.c_strip_stride),
                    false => group.c.wrapping_offset(group.c_row_stride.wrapping_mul(ROWS as isize)),
                };
                let cols = strip.min(group.cols - first);
                match cols.div_ceil(V::LANES) {
                    4 if V::TILE_VECTORS == 4 => tile::<V, ROWS, 4>(group, &a_rows, b, c, cols, ahead),
                    3 if V::TILE_VECTORS == 4 => tile::<V, ROWS, 3>(group, &a_rows, b, c, cols, ahead),
                    2 => tile::<V, ROWS, 2>(group, &a_rows, b, c, cols, ahead),
                    _ => tile::<V, ROWS, 1>(group, &a_rows, b, c, cols, ahead),
                }
                (b, c) = (b.wrapping_add(group.b_strip_stride), c.wrapping_add(group.c_strip_stride));
                ahead.a = ahead.a.wrapping_offset((ahead.a_lines * per_line) as isize * group.a_col_stride);
            }
        },
    )
}

/// `ROWS` × `cols` entries of C, where `cols` needs `WIDE` vectors.
#[inline(always)]
unsafe fn tile<V: Vector, const ROWS: usize, const WIDE: usize>(
    group: &Product<V::Real>,
    a_rows: &[*const V::Real; ROWS],
    mut b: *const V::Real,
    c: *mut V::Real,
    cols: usize,
    mut ahead: Ahead<V::Real>,
) {
    let &Product { depth, a_row_stride, a_col_stride, c_row_stride, .. } = group;
    let per_line = 64 / size_of::<V::Real>();
    // A burst of prefetches would stall the core, so they go a row at a time, between legs of the loop.
    let legs = if depth >= PREFETCH_DEPTH { TILE_ROWS } else { 1 };
    let (leg, mut left) = (if legs > 1 { depth.div_ceil(TILE_ROWS) } else { depth }, depth);

    let mut sums = [[V::zero(); WIDE]; ROWS];
    let mut along = 0;
    while left > 0 {
        if legs > 1 {
            for j in (0..V::TILE_VECTORS * V::LANES).step_by(per_line) {
                prefetch(ahead.c.wrapping_add(j));
            }
            for line in 0..ahead.a_lines {
                prefetch(ahead.a.wrapping_offset((line * per_line) as isize * a_col_stride));
            }
            (ahead.c, ahead.a) =
                (ahead.c.wrapping_offset(c_row_stride), ahead.a.wrapping_offset(a_row_stride));
        }
        for _ in 0..leg.min(left) {
            let mut b_row = [V::zero(); WIDE];
            for j in 0..WIDE {
                b_row[j] = V::load(b.add(j * V::LANES));
            }
            for i in 0..ROWS {
                let a_entry = V::splat(*a_rows[i].offset(along));
                for j in 0..WIDE {
                    sums[i][j] = sums[i][j].add_product(a_entry, b_row[j]);
                }
            }
            (along, b) = (along + a_col_stride, b.add(V::LANES * V::TILE_VECTORS));
        }
        left = left.saturating_sub(leg);
    }

    let last_lanes = cols - (WIDE - 1) * V::LANES;
    for i in 0..ROWS {
        for j in 0..WIDE {
            let entries = c.offset(i as isize * c_row_stride).add(j * V::LANES);
            if j + 1 < WIDE || last_lanes == V::LANES {
                V::load(entries).sub(sums[i][j]).store(entries);
            } else {
                V::load_first(entries, last_lanes).sub(sums[i][j]).store_first(entries, last_lanes);
            }
        }
    }
}

/// # Safety
/// The CPU has `V`.
pub(crate) unsafe fn peak<V: Vector>(steps: usize) -> f64 {
    const CHAINS: usize = 12;
    V::enabled(
        #[inline(always)]
        move || {
            let factor = V::splat(std::hint::black_box(V::Real::nearest(0.5)));
            let mut sums = std::hint::black_box([factor; CHAINS]);
            for _ in 0..steps {
                for sum in &mut sums {
                    *sum = factor.add_product(*sum, factor);
                }
            }
            std::hint::black_box(sums);
        },
    );
    (2 * CHAINS * V::LANES) as f64 * steps as f64
}
