//! A single-precision product that runs past the multipliers' peak, on cores whose adders are separate units.
//!
//! Winograd's identity gives two terms of an inner product for one multiplication and two additions:
//!
//! ```text
//! a₀b₀ + a₁b₁ = (a₀ + b₁)(a₁ + b₀) − a₀a₁ − b₀b₁
//! ```
//!
//! The last two terms belong to a row of A or a column of B alone, and are summed once. Two thirds of the depth go in
//! such pairs and the rest in plain multiply-adds, which keeps adders and multipliers equally busy. Rows and columns
//! are brought to unit length first, so that an entry's error is a few times u‖aᵢ‖₂‖bⱼ‖₂.

use crate::lanes::{Lanes, for_vectors, parts, unrolled};
use crate::vector::{Vector, prefetch};
use crate::{Kernels, Part};
use backsolve_core::{Buffer, MatMut, MatRef, Real, Scalar};

/// The tile, in rows and in registers across.
const ROWS: usize = 8;
const WIDE: usize = 2;
/// In reals, the greatest depth, and the room for a third of it.
const MOST_DEPTH: usize = 256;
const THIRD: usize = 96;

#[derive(Clone, Copy)]
pub(crate) struct Kernel<R> {
    prepare: unsafe fn(&mut [R], &[R], usize),
    multiply: unsafe fn(&Product<R>),
}

impl<R: Real> Kernel<R> {
    /// There is one in single precision, where there are registers enough.
    pub const fn of<V: Vector<Real = R>>() -> Option<Self> {
        if size_of::<R>() == 4 && V::TILE_VECTORS == 4 {
            Some(Kernel { prepare: prepare::<V>, multiply: multiply::<V> })
        } else {
            None
        }
    }
}

/// C −= AB, all as reals, with contiguous rows.
struct Product<R> {
    shape: (usize, usize),
    depth: usize,
    /// For each row, how many more columns are needed than for the one before; or zero if all are.
    stair: usize,
    a: (*const R, isize),
    /// Strips from [`prepare`].
    b: *const R,
    c: (*mut R, isize),
}

impl<T: Scalar> Kernels<T> {
    /// The most rows of B in a paired product, and the columns that then fill half a mebibyte.
    pub const PAIRED_SHAPE: (usize, usize) = (MOST_DEPTH / parts::<T>(), 2 * MOST_DEPTH / parts::<T>());

    /// Whether [`Self::subtract_paired`] is faster than the plain product here, given enough work.
    pub fn has_paired(&self) -> bool {
        self.paired.is_some() && self.isa.has_separate_adders()
    }

    /// C −= AB, for A and C with contiguous rows, and a B no deeper than [`Self::PAIRED_SHAPE`].
    ///
    /// The error of an entry is bounded by the lengths of its row and column, not by the sizes of its terms. A row or
    /// column whose squares underflow counts as zero, and one whose squares overflow gives NaN.
    pub fn subtract_paired(
        &'static self,
        mut c: MatMut<'_, T>,
        a: MatRef<'_, T>,
        b: MatRef<'_, T>,
        part: Part,
    ) {
        let (kernel, parts) = (self.paired.expect("there is a paired product"), parts::<T>());
        assert!(c.shape() == (a.rows(), b.cols()) && a.cols() == b.rows() && a.cols() * parts <= MOST_DEPTH);
        assert!(c.has_contiguous_rows() && a.has_contiguous_rows() && !(T::COMPLEX && a.is_conjugated()));
        let depth = a.cols() * parts;
        let room = (depth + 2) * self.strip * parts;
        let mut prepared = Buffer::scratch(b.cols().div_ceil(self.strip) * room);
        for (to, (_, strip)) in prepared.chunks_exact_mut(room).zip(b.col_blocks(self.strip)) {
            let packed = self.pack(strip);
            // SAFETY: the table's instruction set is available, and both slices hold one strip of this depth.
            unsafe { (kernel.prepare)(to, bytemuck::cast_slice(&packed.data), strip.cols() * parts) };
        }
        let product = Product {
            shape: (c.rows(), c.cols() * parts),
            depth,
            stair: if part == Part::Lower { parts } else { 0 },
            a: (a.as_ptr().cast(), a.row_stride().wrapping_mul(parts as isize)),
            b: prepared.as_ptr(),
            c: (c.as_mut_ptr().cast(), c.row_stride().wrapping_mul(parts as isize)),
        };
        // SAFETY: the table's instruction set is available, and the operands were checked above.
        unsafe { (kernel.multiply)(&product) }
    }
}

/// Cuts a packed strip with `cols` columns into strips of the tile's width. Each has the columns' lengths, minus their
/// sums of b₀b₁, and then the rows at unit length, in the order of use.
///
/// # Safety
/// The CPU has `V`, and `to` has room for two more rows than `packed`.
unsafe fn prepare<V: Vector>(to: &mut [V::Real], packed: &[V::Real], cols: usize) {
    V::enabled(
        #[inline(always)]
        move || {
            let (strip, narrow) = (V::TILE_VECTORS * V::LANES, WIDE * V::LANES);
            let depth = packed.len() / strip;
            let pairs = depth / 3;
            for col in (0..cols.next_multiple_of(narrow)).step_by(V::LANES) {
                let row = |k: usize| packed.as_ptr().add(k * strip + col);
                let to = to.as_mut_ptr().add(col / narrow * (depth + 2) * narrow + col % narrow);
                if col >= cols {
                    (0..depth + 2).for_each(|k| to.add(k * narrow).write_bytes(0, V::LANES));
                    continue;
                }
                let (mut squares, mut crossed) = ([V::zero(); 3], V::zero());
                for k in 0..pairs {
                    let b = [V::load(row(k)), V::load(row(pairs + k)), V::load(row(2 * pairs + k))];
                    for third in 0..3 {
                        squares[third] = squares[third].add_product(b[third], b[third]);
                    }
                    crossed = crossed.sub_product(b[0], b[1]);
                }
                for k in 3 * pairs..depth {
                    squares[2] = squares[2].add_product(V::load(row(k)), V::load(row(k)));
                }
                let length = squares[0].add(squares[1]).add(squares[2]).sqrt();
                let scale = length.if_greater(V::zero(), V::splat(V::Real::ONE).div(length), V::zero());
                length.store(to);
                crossed.mul(scale).mul(scale).store(to.add(narrow));
                for k in 0..pairs {
                    for third in 0..3 {
                        V::load(row(third * pairs + k))
                            .mul(scale)
                            .store(to.add((2 + 3 * k + third) * narrow));
                    }
                }
                for k in 3 * pairs..depth {
                    V::load(row(k)).mul(scale).store(to.add((2 + k) * narrow));
                }
            }
        },
    )
}

/// A tile's rows of A at unit length, in thirds, with their lengths and their sums of a₀a₁.
#[repr(C, align(64))]
struct Rows<R> {
    entries: [[[R; THIRD]; 3]; ROWS],
    lengths: [R; ROWS],
    crossed: [R; ROWS],
}

impl<R: Real> Rows<R> {
    /// Takes `count` rows. The others get length zero.
    #[inline(always)]
    unsafe fn load<V: Vector<Real = R>>(
        &mut self,
        (a, stride): (*const R, isize),
        count: usize,
        depth: usize,
    ) {
        let (pairs, mut all_squares, mut all_crossed) = (depth / 3, [V::zero(); ROWS], [V::zero(); ROWS]);
        for i in 0..count {
            let row = a.offset(i as isize * stride);
            let left_over = V::load_first(row.add(3 * pairs), depth % 3);
            let (mut squares, mut crossed) = ([left_over.mul(left_over), V::zero(), V::zero()], V::zero());
            for_vectors!(k, len in 0..pairs, V::LANES => {
                let mut a = [V::zero(); 3];
                for third in 0..3 {
                    a[third] = <V as Lanes<R>>::read(row.add(third * pairs + k), len);
                    squares[third] = squares[third].add_product(a[third], a[third]);
                }
                crossed = crossed.add_product(a[0], a[1]);
            });
            (all_squares[i], all_crossed[i]) = (squares[0].add(squares[1]).add(squares[2]), crossed);
        }
        self.lengths = <V as Lanes<R>>::totals(all_squares).map(R::sqrt);
        self.crossed = <V as Lanes<R>>::totals(all_crossed);
        for i in 0..count {
            let scale = if self.lengths[i] > R::ZERO { self.lengths[i].recip() } else { R::ZERO };
            self.crossed[i] = self.crossed[i] * scale * scale;
            for third in 0..3 {
                let (from, to) =
                    (a.offset(i as isize * stride).add(third * pairs), &mut self.entries[i][third]);
                for_vectors!(k, len in 0..if third < 2 { pairs } else { depth - 2 * pairs }, V::LANES => {
                    <V as Lanes<R>>::read(from.add(k), len).mul(V::splat(scale)).store(to.as_mut_ptr().add(k));
                });
            }
        }
    }

    #[inline(always)]
    unsafe fn at<V: Vector<Real = R>>(&self, i: usize, third: usize, k: usize) -> V {
        V::splat(*self.entries[i][third].get_unchecked(k))
    }
}

/// # Safety
/// The CPU has `V`, and `product` describes valid memory, with C apart from A.
unsafe fn multiply<V: Vector>(product: &Product<V::Real>) {
    V::enabled(
        #[inline(always)]
        move || {
            let &Product { shape: (rows, cols), depth, stair, a: (a, a_stride), b, c: (c, c_stride) } =
                product;
            let (zero, narrow, per_line) = (V::Real::ZERO, WIDE * V::LANES, 64 / size_of::<V::Real>());
            let mut own =
                Rows { entries: [[[zero; THIRD]; 3]; ROWS], lengths: [zero; ROWS], crossed: [zero; ROWS] };
            for top in (0..rows).step_by(ROWS) {
                let count = ROWS.min(rows - top);
                let cols = if stair > 0 { cols.min((top + count) * stair) } else { cols };
                own.load::<V>((a.offset(top as isize * a_stride), a_stride), count, depth);
                // Each tile asks the cache for its share of the next rows of A.
                let lines = (depth / per_line + 1).div_ceil(cols.div_ceil(narrow).max(1));
                let next_a = a.wrapping_offset((top + ROWS) as isize * a_stride);
                for (index, left) in (0..cols).step_by(narrow).enumerate() {
                    let at = |top: usize, left| c.wrapping_offset(top as isize * c_stride).wrapping_add(left);
                    let next_c =
                        if left + narrow < cols { at(top, left + narrow) } else { at(top + ROWS, 0) };
                    tile::<V>(
                        (&own, depth),
                        b.add(left * (depth + 2)),
                        (at(top, left), next_c, c_stride),
                        (count, narrow.min(cols - left)),
                        (next_a.wrapping_add(index * lines * per_line), a_stride, lines),
                    );
                }
            }
        },
    )
}

#[inline(always)]
unsafe fn tile<V: Vector>(
    (a, depth): (&Rows<V::Real>, usize),
    b: *const V::Real,
    (c, next_c, c_stride): (*mut V::Real, *mut V::Real, isize),
    (rows, cols): (usize, usize),
    (next_a, a_stride, a_lines): (*const V::Real, isize, usize),
) {
    let (pairs, per_line) = (depth / 3, 64 / size_of::<V::Real>());
    let b_at = |row: usize, j: usize| b.add((row * WIDE + j) * V::LANES);
    let mut sums = [[V::zero(); WIDE]; ROWS];
    for i in 0..ROWS {
        for j in 0..WIDE {
            sums[i][j] = V::load(b_at(1, j)).sub(V::splat(a.crossed[i]));
        }
    }
    // A burst of prefetches would stall the core, so they go a row at a time, between legs of the loop.
    let (legs, mut k) = (std::hint::black_box(ROWS), 0);
    for leg in 0..legs {
        for j in (0..WIDE * V::LANES).step_by(per_line) {
            prefetch(next_c.wrapping_offset(leg as isize * c_stride).wrapping_add(j));
        }
        for line in 0..a_lines {
            prefetch(next_a.wrapping_offset(leg as isize * a_stride).wrapping_add(line * per_line));
        }
        while k < pairs * (leg + 1) / ROWS {
            let mut b = [[V::zero(); WIDE]; 3];
            for third in 0..3 {
                for j in 0..WIDE {
                    b[third][j] = V::load(b_at(2 + 3 * k + third, j));
                }
            }
            unrolled!(i in 0..ROWS => {
                let (a0, a1) = (a.at::<V>(i, 0, k), a.at::<V>(i, 1, k));
                // Another row's turn, so that this does not wait for the sum just made.
                let other = (i + ROWS / 2) % ROWS;
                for j in 0..WIDE {
                    sums[i][j] = sums[i][j].accumulate(a0.add(b[1][j]), a1.add(b[0][j]));
                    sums[other][j] = sums[other][j].accumulate(a.at(other, 2, k), b[2][j]);
                }
            });
            k += 1;
        }
    }
    for k in 3 * pairs..depth {
        for i in 0..ROWS {
            for j in 0..WIDE {
                sums[i][j] = sums[i][j].add_product(a.at(i, 2, k - 2 * pairs), V::load(b_at(2 + k, j)));
            }
        }
    }
    for i in 0..ROWS {
        for j in 0..WIDE {
            if i < rows && j * V::LANES < cols {
                let (entries, len) =
                    (c.offset(i as isize * c_stride).add(j * V::LANES), V::LANES.min(cols - j * V::LANES));
                let scaled = sums[i][j].mul(V::load(b_at(0, j)));
                let updated =
                    <V as Lanes<V::Real>>::read(entries, len).sub_product(scaled, V::splat(a.lengths[i]));
                <V as Lanes<V::Real>>::write(updated, entries, len);
            }
        }
    }
}
