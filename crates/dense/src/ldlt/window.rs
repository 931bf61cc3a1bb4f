//! Pivots for one panel of LDLᴴ, from a small square at the top of what is left.

use crate::Engine;
use backsolve_core::{MatMut, Real, Scalar, vector};
use backsolve_kernels::Element;

/// Bunch and Kaufman's (1 + √17)/8, which balances the growth of 1×1 and 2×2 pivots.
const ALPHA: f64 = 0.6404;

/// A diagonal block of D, kept as its inverse.
#[derive(Clone, Copy, Debug)]
pub(super) enum Pivot<T: Scalar> {
    Single(T::Real),
    /// The inverse is [[first, conj(below)], [below, second]].
    Double {
        first: T::Real,
        below: T,
        second: T::Real,
    },
}

impl<T: Scalar> Pivot<T> {
    pub fn order(&self) -> usize {
        if let Pivot::Single(_) = self { 1 } else { 2 }
    }

    /// The inverse of [[a, conj(b)], [b, c]], where b is the largest entry.
    fn double(a: T::Real, b: T, c: T::Real) -> Self {
        let size = b.modulus();
        let (a, c) = (a / size, c / size);
        let scale = T::Real::ONE / (a * c - T::Real::ONE) / size;
        Pivot::Double { first: c * scale, below: -b.phase().times(scale), second: a * scale }
    }

    /// Applies the inverse to one entry of each of the block's rows. A single pivot ignores the second.
    #[inline(always)]
    pub fn divide(&self, [x, y]: [T; 2]) -> [T; 2] {
        match *self {
            Pivot::Single(inverse) => [x.times(inverse), y],
            Pivot::Double { first, below, second } => {
                [x.times(first) + below.conjugate() * y, below * x + y.times(second)]
            }
        }
    }
}

/// Walks from row `start` to a diagonal entry that is large enough, or to an entry that is the largest in both
/// its row and its column. Returns the one or two rows, or `None` if `start` is all zeros.
///
/// `row(i)` gives row i's diagonal entry, and the place and size of its largest other one.
pub(super) fn rook_search<R: Real>(
    start: usize,
    mut row: impl FnMut(usize) -> (R, usize, R),
) -> Option<(usize, Option<usize>)> {
    let (mut current, (mut diagonal, mut partner, mut size)) = (start, row(start));
    // NaN ends the search too.
    while diagonal.abs() < R::nearest(ALPHA) * size {
        let (next_diagonal, next_partner, next_size) = row(partner);
        if next_size <= size && next_diagonal.abs() < R::nearest(ALPHA) * next_size {
            return Some((current, Some(partner)));
        }
        (current, diagonal, partner, size) = (partner, next_diagonal, next_partner, next_size);
    }
    (diagonal != R::ZERO).then_some((current, None))
}

/// The place and size of the largest entry.
#[inline(always)]
pub(super) fn largest<T: Scalar>(entries: &[T]) -> (usize, T::Real) {
    let size = vector::norm_max(entries);
    (entries.iter().position(|entry| entry.modulus() == size).unwrap_or(0), size)
}

/// Eliminates about `wanted` rows of a whole Hermitian, row-major square, by rook pivoting within it.
///
/// Returns the pivots, and the row exchanged with each eliminated one. Those rows then hold Lᴴ right of D.
/// With `leading` of 1 or 2, that many rows at the top are the first pivot.
pub(super) fn factor<T: Element>(
    engine: Engine<'_>,
    mut a: MatMut<'_, T>,
    wanted: usize,
    leading: usize,
) -> (Vec<Pivot<T>>, Vec<usize>) {
    let (mut pivots, mut exchanges) = (Vec::with_capacity(wanted), Vec::with_capacity(wanted + 1));
    engine.isa.vectorize(
        #[inline(always)]
        || {
            while exchanges.len() < wanted {
                let k = exchanges.len();
                let found = match (k, leading) {
                    (0, 1 | 2) => Some((0, Some(1).filter(|_| leading == 2))),
                    _ => rook_search(
                        k,
                        #[inline(always)]
                        |i| {
                            let diagonal = std::mem::take(&mut a[(i, i)]);
                            let (at, size) = largest(&a.row_mut(i)[k..]);
                            a[(i, i)] = diagonal;
                            (diagonal.re(), k + at, size)
                        },
                    ),
                };
                let Some((first, second)) = found else { break };
                let (first, second) =
                    second.map_or((first, None), |second| (first.min(second), Some(first.max(second))));
                for (to, from) in (k..).zip(std::iter::once(first).chain(second)) {
                    exchanges.push(from);
                    engine.kernels().swap_rows(a.view_mut().block(.., k..), [(to, from)].into_iter());
                    engine.kernels().swap_rows(a.view_mut().t(), [(to, from)].into_iter());
                }
                let pivot = match second {
                    None => Pivot::Single(T::Real::ONE / a[(k, k)].re()),
                    Some(_) => Pivot::double(a[(k, k)].re(), a[(k + 1, k)], a[(k + 1, k + 1)].re()),
                };
                eliminate(a.view_mut().block(k.., k..), pivot);
                pivots.push(pivot);
            }
        },
    );
    (pivots, exchanges)
}

/// A₁₂ ← D⁻¹A₁₂ and A₂₂ −= A₂₁A₁₂, for a pivot in the top left corner.
#[inline(always)]
fn eliminate<T: Scalar>(a: MatMut<'_, T>, pivot: Pivot<T>) {
    let (mut d, mut a12, a21, mut a22) = a.split(pivot.order(), pivot.order());
    if let Pivot::Single(inverse) = pivot {
        let u = a12.row_mut(0);
        vector::scale(u, inverse);
        (0..a22.rows()).for_each(
            #[inline(always)]
            |i| vector::add_scaled(a22.row_mut(i), -a21[(i, 0)], u),
        );
        return;
    }
    d[(0, 1)] = T::ZERO;
    let (mut upper, mut lower) = a12.split_rows(1);
    let (u, v) = (upper.row_mut(0), lower.row_mut(0));
    u.iter_mut().zip(&mut *v).for_each(|(u, v)| [*u, *v] = pivot.divide([*u, *v]));
    for i in 0..a22.rows() {
        let (x, y) = (a21[(i, 0)], a21[(i, 1)]);
        a22.row_mut(i)
            .iter_mut()
            .zip(u.iter().zip(&*v))
            .for_each(|(entry, (&u, &v))| *entry -= x * u + y * v);
    }
}
