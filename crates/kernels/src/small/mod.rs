//! Whole factorizations and solves of matrices that fit the caches, where packing would cost as much as the arithmetic.
//!
//! They work in Crout's order: each block gets all earlier blocks while it is in registers, and is written once.

pub(crate) mod cholesky;
pub(crate) mod lu;
mod panel;
pub(crate) mod solve;

use crate::copy::transposed;
use crate::lanes::{Factor, Lanes, unrolled};
use crate::vector::MOST_LANES;
use backsolve_core::Scalar;

/// The most registers along a line of a tile.
const MOST_VECTORS: usize = 3;

/// The side of a block: a whole number of registers.
const fn side<T: Scalar, V: Lanes<T>>() -> usize {
    if V::WIDTH >= 8 { V::WIDTH } else { 2 * V::WIDTH }
}

/// The lines of a tile. More would leave too few registers along each, and so need a load for every multiply-add.
const fn tile_lines<T: Scalar, V: Lanes<T>>() -> usize {
    if side::<T, V>() > 8 { 8 } else { side::<T, V>() }
}

/// The registers along each line of a tile.
const fn tile_vectors<T: Scalar, V: Lanes<T>>() -> usize {
    let fit = V::TILE_VECTORS * if T::COMPLEX { 4 } else { 6 } / tile_lines::<T, V>();
    if fit > MOST_VECTORS {
        MOST_VECTORS
    } else if fit > 0 {
        fit
    } else {
        1
    }
}

/// Lines of contiguous entries.
#[derive(Clone, Copy)]
struct Lines<T> {
    start: *mut T,
    stride: isize,
}

impl<T: Copy> Lines<T> {
    #[inline(always)]
    fn at(self, line: usize, entry: usize) -> *mut T {
        self.start.wrapping_offset(line as isize * self.stride).wrapping_add(entry)
    }

    #[inline(always)]
    fn from(self, line: usize, entry: usize) -> Self {
        Lines { start: self.at(line, entry), ..self }
    }
}

/// Up to `most` lines of `N` registers, of which `lines` are real, and the last register has `tail` entries.
/// `most` must be a constant. Lines that are not real repeat the last one.
struct Tile<V, const N: usize> {
    sums: [[V; N]; MOST_LANES],
    most: usize,
    lines: usize,
    tail: usize,
}

impl<V: Copy, const N: usize> Tile<V, N> {
    #[inline(always)]
    unsafe fn read_line<T: Scalar>(from: *const T, tail: usize) -> [V; N]
    where
        V: Lanes<T>,
    {
        let mut line = [V::zero(); N];
        for v in 0..N {
            line[v] = V::read(from.add(v * V::WIDTH), if v + 1 < N { V::WIDTH } else { tail });
        }
        line
    }

    #[inline(always)]
    unsafe fn write<T: Scalar>(&self, to: Lines<T>)
    where
        V: Lanes<T>,
    {
        for line in 0..self.most {
            for v in 0..N {
                if line < self.lines {
                    self.sums[line][v]
                        .write(to.at(line, v * V::WIDTH), if v + 1 < N { V::WIDTH } else { self.tail });
                }
            }
        }
    }

    /// Each line of `own`, less Σₖ `weight(line, k)`·(line k of `earlier`) for k below `depth`. The sum starts from zero,
    /// so that a large entry is rounded once.
    #[inline(always)]
    unsafe fn updated<T: Scalar>(
        (own, earlier): (Lines<T>, Lines<T>),
        (most, lines): (usize, usize),
        (tail, depth): (usize, usize),
        weight: impl Fn(usize, usize) -> T,
    ) -> Self
    where
        V: Lanes<T>,
    {
        let mut sums = [[V::zero(); N]; MOST_LANES];
        for k in 0..depth {
            let known = Self::read_line(earlier.at(k, 0), tail);
            for line in 0..most {
                let factor = Factor::<V>::of(weight(line, k));
                for v in 0..N {
                    sums[line][v] = factor.add_to::<T>(sums[line][v], known[v]);
                }
            }
        }
        for line in 0..most {
            let entries = Self::read_line(own.at(line.min(lines - 1), 0), tail);
            for v in 0..N {
                sums[line][v] = entries[v].sub(sums[line][v]);
            }
        }
        Tile { sums, most, lines, tail }
    }

    /// Forward substitution across [`tile_lines`] lines. `finish` gets each register of a line once it has all before it.
    #[inline(always)]
    unsafe fn substitute<T: Scalar>(
        &mut self,
        weight: impl Fn(usize, usize) -> T,
        finish: impl Fn(usize, V) -> V,
    ) where
        V: Lanes<T>,
    {
        unrolled!(k in 0..tile_lines::<T, V>() => {
            for v in 0..N {
                self.sums[k][v] = finish(k, self.sums[k][v]);
            }
            for line in k + 1..tile_lines::<T, V>() {
                let factor = Factor::<V>::of(weight(line, k));
                for v in 0..N {
                    self.sums[line][v] = factor.sub_from::<T>(self.sums[line][v], self.sums[k][v]);
                }
            }
        });
    }
}

/// Transposes one square of registers. Line i of `from` has `counts.0(i)` entries, and line i of `to` gets `counts.1(i)`.
#[inline(always)]
unsafe fn turn<T: Scalar, V: Lanes<T>>(
    to: Lines<T>,
    from: Lines<T>,
    counts: (impl Fn(usize) -> usize, impl Fn(usize) -> usize),
) {
    let lines = read_turned::<T, V>(from, counts.0);
    for line in 0..V::WIDTH {
        if counts.1(line) > 0 {
            lines[line].write(to.at(line, 0), counts.1(line));
        }
    }
}

#[inline(always)]
unsafe fn read_turned<T: Scalar, V: Lanes<T>>(
    from: Lines<T>,
    count: impl Fn(usize) -> usize,
) -> [V; MOST_LANES] {
    let mut lines = [V::zero(); MOST_LANES];
    for line in 0..V::WIDTH {
        if count(line) > 0 {
            lines[line] = V::read(from.at(line, 0), count(line));
        }
    }
    transposed::<T, V>(lines)
}

/// Runs `$body` on the fewest tiles that cover `$range`, each from `$at` with the constant `$vectors` and a `$tail`.
macro_rules! for_tiles {
    ($at:ident, $vectors:ident, $tail:ident in $range:expr => $body:block) => {{
        let (std::ops::Range { start: mut $at, end }, most) =
            ($range, const { super::tile_vectors::<T, V>() });
        while $at < end {
            let len = (end - $at).min(most * V::WIDTH);
            let $tail = (len - 1) % V::WIDTH + 1;
            if most >= 3 && len > 2 * V::WIDTH {
                const $vectors: usize = 3;
                $body
            } else if most >= 2 && len > V::WIDTH {
                const $vectors: usize = 2;
                $body
            } else {
                const $vectors: usize = 1;
                $body
            }
            $at += len;
        }
    }};
}
use for_tiles;
