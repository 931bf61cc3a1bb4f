//! Matrices so small that setting up a kernel would take longer than the arithmetic. Each order has its own loops,
//! on a copy on the stack. The functions give `None` for any other shape.

// With constant bounds, the compiler unrolls these loops.
#![allow(clippy::needless_range_loop)]

use crate::band::Divisor;
use crate::{Diagonal, Element, Engine, THIN};
use backsolve_core::{MatMut, MatRef, Scalar};
use num_traits::Float;

/// The largest orders at which these loops win.
pub(crate) const MOST_LU: usize = 12;
const MOST_CHOLESKY: usize = 8;
/// Up to this order they win with any number of real right-hand sides.
const MOST_WITH_MANY_SIDES: usize = 4;

/// Calls `$function` for the constant order `$n`, if that is from 1 to `$most`.
macro_rules! for_order {
    ($n:expr, $most:expr, $function:ident $arguments:tt) => {
        for_order!($n, $most, $function $arguments, 1 2 3 4 5 6 7 8 9 10 11 12)
    };
    ($n:expr, $most:expr, $function:ident $arguments:tt, $($order:literal)*) => {
        match $n {
            $($order if $order <= $most => Some($function::<T, $order> $arguments),)*
            _ => None,
        }
    };
}

pub(crate) fn factor_lu<T: Element>(engine: Engine<'_>, a: MatMut<'_, T>, pivots: &mut [i32]) -> Option<()> {
    let n = Some(a.rows()).filter(|&n| n == a.cols() && n <= engine.block(MOST_LU))?;
    for_order!(n, MOST_LU, lu(a, pivots))
}

/// On the lower triangle.
pub(crate) fn factor_cholesky<T: Element>(engine: Engine<'_>, a: MatMut<'_, T>) -> Option<Result<(), usize>> {
    let n = Some(a.rows()).filter(|&n| n <= engine.block(MOST_CHOLESKY))?;
    for_order!(n, MOST_CHOLESKY, cholesky(a))
}

/// B ← U⁻¹L⁻¹B
pub(crate) fn solve_both<T: Element>(
    engine: Engine<'_>,
    l: (MatRef<'_, T>, Diagonal),
    u: (MatRef<'_, T>, Diagonal),
    b: MatMut<'_, T>,
) -> Option<()> {
    let wins = b.cols() <= THIN || (!T::COMPLEX && b.rows() <= MOST_WITH_MANY_SIDES);
    let n = Some(b.rows()).filter(|&n| wins && n <= engine.block(MOST_LU))?;
    for_order!(n, MOST_LU, substitute(l, u, b))
}

#[inline(never)]
fn lu<T: Scalar, const N: usize>(mut a: MatMut<'_, T>, pivots: &mut [i32]) {
    assert!(a.shape() == (N, N) && pivots.len() == N);
    let mut rows = [[T::ZERO; N]; N];
    (0..N).for_each(|i| (0..N).for_each(|j| rows[i][j] = a[(i, j)]));
    for k in 0..N {
        let (mut best, mut largest) = (k, rows[k][k].abs1());
        for i in k + 1..N {
            if rows[i][k].abs1() > largest {
                (best, largest) = (i, rows[i][k].abs1());
            }
        }
        pivots[k] = best as i32 + 1;
        let u = rows[best];
        (rows[best], rows[k]) = (rows[k], u);
        if u[k] == T::ZERO {
            continue;
        }
        // Rounded as in LAPACK, so that equal rows cancel as often as they do there.
        let divisor = Divisor::with_reciprocal(u[k], T::ONE.over(u[k]));
        for row in &mut rows[k + 1..] {
            let l = divisor.divide(row[k]);
            row[k] = l;
            (k + 1..N).for_each(|j| row[j] -= l * u[j]);
        }
    }
    (0..N).for_each(|i| (0..N).for_each(|j| a[(i, j)] = rows[i][j]));
}

#[inline(never)]
fn cholesky<T: Scalar, const N: usize>(mut a: MatMut<'_, T>) -> Result<(), usize> {
    assert!(a.shape() == (N, N));
    let mut l = [[T::ZERO; N]; N];
    for j in 0..N {
        let pivot = (0..j).fold(a[(j, j)].re(), |rest, k| rest - l[j][k].modulus_squared());
        let is_positive = pivot > T::Real::ZERO;
        a[(j, j)] = T::from_real(if is_positive { pivot.sqrt() } else { pivot });
        if !is_positive {
            return Err(j);
        }
        let inverse = pivot.sqrt().recip();
        for i in j + 1..N {
            l[i][j] = (0..j).fold(a[(i, j)], |rest, k| rest - l[i][k] * l[j][k].conjugate()).times(inverse);
            a[(i, j)] = l[i][j];
        }
    }
    Ok(())
}

#[inline(never)]
fn substitute<T: Scalar, const N: usize>(
    (l, l_diagonal): (MatRef<'_, T>, Diagonal),
    (u, u_diagonal): (MatRef<'_, T>, Diagonal),
    mut b: MatMut<'_, T>,
) {
    assert!(l.shape() == (N, N) && u.shape() == (N, N) && b.rows() == N);
    let divisors = |a: MatRef<'_, T>, diagonal| -> Option<[_; N]> {
        (diagonal == Diagonal::Stored).then(|| std::array::from_fn(|i| Divisor::new(a.at(i, i))))
    };
    let (l_divisors, u_divisors) = (divisors(l, l_diagonal), divisors(u, u_diagonal));
    for col in 0..b.cols() {
        let mut x = [T::ZERO; N];
        for i in 0..N {
            let rest = (0..i).fold(b[(i, col)], |rest, j| rest - l.at(i, j) * x[j]);
            x[i] = l_divisors.as_ref().map_or(rest, |divisors| divisors[i].divide(rest));
        }
        for i in (0..N).rev() {
            let rest = (i + 1..N).rev().fold(x[i], |rest, j| rest - u.at(i, j) * x[j]);
            x[i] = u_divisors.as_ref().map_or(rest, |divisors| divisors[i].divide(rest));
            b[(i, col)] = x[i];
        }
    }
}
