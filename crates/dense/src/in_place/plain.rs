//! The textbook loops, which allocate nothing.

use crate::Diagonal;
use backsolve_core::{MatMut, MatRef, Scalar, vector};
use num_traits::Float;

pub(super) fn factor_lu<T: Scalar>(mut a: MatMut<'_, T>, pivots: &mut [i32]) {
    for (k, pivot) in pivots.iter_mut().enumerate() {
        let row =
            (k..a.rows()).fold(k, |best, i| if a[(i, k)].abs1() > a[(best, k)].abs1() { i } else { best });
        *pivot = row as i32 + 1;
        (0..a.cols()).for_each(|j| a.col_mut(j).swap(k, row));
        let (mut left, mut right) = a.view_mut().split_cols(k + 1);
        let (&mut diagonal, l) = left.col_mut(k)[k..].split_first_mut().expect("k is a row");
        if diagonal != T::ZERO {
            l.iter_mut().for_each(|entry| *entry = entry.over(diagonal));
        }
        for j in 0..right.cols() {
            let (u, below) = right.col_mut(j).split_at_mut(k + 1);
            vector::add_scaled(below, -u[k], l);
        }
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
