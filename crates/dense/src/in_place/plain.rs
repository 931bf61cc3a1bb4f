//! The textbook loops, which allocate nothing.

use crate::Diagonal;
use backsolve_core::{MatMut, MatRef, Scalar};
use num_traits::Float;

pub(super) fn factor_lu<T: Scalar>(mut a: MatMut<'_, T>, pivots: &mut [i32]) {
    for (k, pivot) in pivots.iter_mut().enumerate() {
        let row =
            (k..a.rows()).fold(k, |best, i| if a[(i, k)].abs1() > a[(best, k)].abs1() { i } else { best });
        *pivot = row as i32 + 1;
        (0..a.cols()).for_each(|j| (a[(k, j)], a[(row, j)]) = (a[(row, j)], a[(k, j)]));
        let (corner, u, mut l, mut rest) = a.view_mut().block(k.., k..).split(1, 1);
        let diagonal = corner[(0, 0)];
        l.update(|_, _, entry| if diagonal == T::ZERO { entry } else { entry.over(diagonal) });
        rest.update(|i, j, entry| entry - l[(i, 0)] * u[(0, j)]);
    }
}

/// On the lower triangle.
pub(super) fn factor_cholesky<T: Scalar>(mut a: MatMut<'_, T>) -> Result<(), usize> {
    for j in 0..a.rows() {
        for i in j..a.rows() {
            let rest = (0..j).fold(a[(i, j)], |rest, k| rest - a[(i, k)] * a[(j, k)].conjugate());
            a[(i, j)] = match i == j {
                true if rest.re() > T::ZERO.re() => T::from_real(rest.re().sqrt()),
                true => return Err(j),
                false => rest.over(a[(j, j)]),
            };
        }
    }
    Ok(())
}

pub(super) fn solve_lower<T: Scalar>(l: MatRef<'_, T>, diagonal: Diagonal, mut b: MatMut<'_, T>) {
    for (col, i) in (0..b.cols()).flat_map(|col| (0..l.rows()).map(move |i| (col, i))) {
        let rest = (0..i).fold(b[(i, col)], |rest, j| rest - l.at(i, j) * b[(j, col)]);
        b[(i, col)] = if diagonal == Diagonal::Stored { rest.over(l.at(i, i)) } else { rest };
    }
}
