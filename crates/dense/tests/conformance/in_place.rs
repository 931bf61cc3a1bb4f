//! Factors in the caller's array rebuild the matrix, solve with it, and leave all else alone.

use crate::{Framed, assert_close, config, on_all, product, settings, widen};
use backsolve_core::{Mat, MatRef, Random, Scalar, c64};
use backsolve_dense::in_place::{Half, Op, factor_cholesky, factor_lu, solve_cholesky, solve_lu};
use backsolve_dense::{Element, Engine};
use proptest::prelude::*;

const BY_COLUMNS: u8 = 1;

fn finite_entries<T: Scalar>(framed: &Framed<T>) -> usize {
    let mut count = 0;
    framed.storage.view().for_each(|_, _, entry| count += usize::from(entry.finite()));
    count
}

/// `solve` must invert `a`, with a small backward error.
fn check_solve<T: Element>(
    engine: Engine<'_>,
    random: &mut Random,
    a: MatRef<'_, c64>,
    solve: impl Fn(&mut Framed<T>),
) {
    for cols in [1, 11] {
        let mut x = Framed::<T>::new(random, a.rows(), cols, BY_COLUMNS);
        let b = widen(x.view());
        solve(&mut x);
        let mut size = 1f64;
        x.view().for_each(|_, _, entry| size = size.max(entry.cast::<c64>().norm()));
        let image = product(a, widen(x.view()).view());
        let image = Mat::from_fn(a.rows(), cols, |i, j| image[(i, j)].cast::<T>()).unwrap();
        assert_close(engine, image.view(), b.view(), 20.0 * a.rows() as f64 * size);
        assert_eq!(finite_entries(&x), a.rows() * cols);
    }
}

fn check_lu<T: Element>(engine: Engine<'_>, random: &mut Random, (rows, cols): (usize, usize)) {
    let (mut lu, steps) = (Framed::<T>::new(random, rows, cols, BY_COLUMNS), rows.min(cols));
    let (a, mut pivots) = (Mat::from_fn(rows, cols, |i, j| lu.view().at(i, j)).unwrap(), vec![0; steps]);
    assert_eq!(factor_lu(engine, lu.view_mut(), &mut pivots), Ok(()));
    assert_eq!(finite_entries(&lu), rows * cols);
    let entry = |i, j| lu.view().at(i, j).cast::<c64>();
    let l =
        Mat::from_fn(rows, steps, |i, j| if i > j { entry(i, j) } else { f64::from(i == j).into() }).unwrap();
    let u = Mat::from_fn(steps, cols, |i, j| if i <= j { entry(i, j) } else { c64::ZERO }).unwrap();
    assert!(l.as_slice().iter().all(|entry| entry.norm() <= if T::COMPLEX { 1.42 } else { 1.0 + 1e-6 }));
    let mut order: Vec<_> = (0..rows).collect();
    pivots.iter().enumerate().for_each(|(i, &row)| order.swap(i, row as usize - 1));
    let exchanged = Mat::from_fn(rows, cols, |i, j| a[(order[i], j)]).unwrap();
    assert_close(engine, exchanged.view(), product(l.view(), u.view()).view(), 4.0 * steps as f64);

    let a = widen(a.view());
    for (op, a) in [(Op::Plain, a.view()), (Op::Transpose, a.view().t()), (Op::Adjoint, a.view().adjoint())] {
        if rows == cols {
            check_solve(engine, random, a, |b| solve_lu(engine, lu.view(), &pivots, op, b.view_mut()));
        }
    }
}

fn check_cholesky<T: Element>(engine: Engine<'_>, random: &mut Random, n: usize, half: Half) {
    let h = widen(Framed::<T>::new(random, n, n, 0).view());
    let shift = |i, j| if i == j { 3.0 * (n as f64).sqrt() } else { 0.0 };
    let a = Mat::from_fn(n, n, |i, j| (h[(i, j)] + h[(j, i)].conj() + shift(i, j)).cast::<T>()).unwrap();
    let is_kept = |i, j| i == j || (i > j) == (half == Half::Lower);
    let mut factor = Framed::<T>::new(random, n, n, BY_COLUMNS);
    let load = |factor: &mut Framed<T>| {
        factor.view_mut().update(|i, j, _| if is_kept(i, j) { a[(i, j)] } else { T::from_f64(f64::NAN) })
    };

    load(&mut factor);
    factor.view_mut()[(2 * n / 3, 2 * n / 3)] = -T::ONE;
    assert_eq!(factor_cholesky(engine, factor.view_mut(), half), Err(2 * n / 3));
    assert_eq!(finite_entries(&factor), n * (n + 1) / 2);
    load(&mut factor);
    assert_eq!(factor_cholesky(engine, factor.view_mut(), half), Ok(()));
    assert_eq!(finite_entries(&factor), n * (n + 1) / 2);
    let kept =
        Mat::from_fn(n, n, |i, j| if is_kept(i, j) { factor.view().at(i, j).cast() } else { c64::ZERO })
            .unwrap();
    let l = if half == Half::Lower { kept.view() } else { kept.view().adjoint() };
    assert_close(engine, a.view(), product(l, l.adjoint()).view(), 30.0 * (n as f64).sqrt());
    check_solve(engine, random, widen(a.view()).view(), |b| {
        solve_cholesky(engine, factor.view(), half, b.view_mut())
    });
}

proptest! {
    #![proptest_config(config(40))]

    #[test]
    fn lu_takes_any_shape(setting in settings(), rows in 1..75usize, cols in prop::option::of(1..75usize)) {
        on_all!(setting, check_lu, (rows, cols.unwrap_or(rows)));
    }

    #[test]
    fn cholesky_keeps_to_its_triangle(setting in settings(), n in 1..75usize, is_lower: bool) {
        on_all!(setting, check_cholesky, n, if is_lower { Half::Lower } else { Half::Upper });
    }
}

#[test]
fn strips_on_two_threads_keep_to_their_triangle() {
    for half in [Half::Lower, Half::Upper] {
        on_all!(crate::Setting { threads: 2, tiny_blocks: None, seed: 0 }, check_cholesky, 163, half);
    }
}
