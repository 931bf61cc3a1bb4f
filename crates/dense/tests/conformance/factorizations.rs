use crate::{Framed, assert_close, config, on_all, product, settings, widen};
use backsolve_core::{Layout, Mat, MatRef, Random, Real, Scalar, c64};
use backsolve_dense::{Cholesky, Element, Engine, Factors, Halt, Lu, Pivoting, Qr};
use proptest::prelude::*;

pub fn stored<T: Scalar>(a: MatRef<'_, c64>, layout: Layout) -> Mat<T> {
    let mut copy = Mat::padded(a.rows(), a.cols(), layout).unwrap();
    copy.view_mut().update(|i, j, _| a.at(i, j).cast());
    copy
}

pub fn random_matrix<T: Scalar>(random: &mut Random, rows: usize, cols: usize) -> Mat<c64> {
    widen(Framed::<T>::new(random, rows, cols, 0).view())
}

fn triangle<T: Scalar>(a: MatRef<'_, T>, keep: impl Fn(usize, usize) -> bool) -> Mat<c64> {
    Mat::from_fn(a.rows(), a.cols(), |i, j| if keep(i, j) { a.at(i, j).cast() } else { c64::ZERO }).unwrap()
}

/// The phase and logarithm of the determinant, by textbook elimination.
fn determinant(a: MatRef<'_, c64>) -> (c64, f64) {
    let n = a.rows();
    let mut rows: Vec<Vec<c64>> = (0..n).map(|i| (0..n).map(|j| a.at(i, j)).collect()).collect();
    let (mut sign, mut log) = (c64::ONE, 0.0);
    for k in 0..n {
        let best = (k..n).max_by(|&i, &j| rows[i][k].norm().total_cmp(&rows[j][k].norm())).unwrap();
        rows.swap(k, best);
        let pivot_row = rows[k].clone();
        sign *= pivot_row[k] / pivot_row[k].norm() * if best == k { 1.0 } else { -1.0 };
        log += pivot_row[k].norm().ln();
        for row in &mut rows[k + 1..] {
            let factor = row[k] / pivot_row[k];
            row.iter_mut().zip(&pivot_row).for_each(|(entry, above)| *entry -= factor * above);
        }
    }
    (sign, log)
}

/// What every factorization promises.
pub fn check_factors<T: Element>(
    engine: Engine<'_>,
    random: &mut Random,
    a: MatRef<'_, c64>,
    factors: &dyn Factors<T>,
) {
    let n = a.rows();
    for (cols, code, adjoint) in [(1, 1, false), (3, 1, true), (11, 0, true), (20, 1, false)] {
        let mut x = Framed::<T>::new(random, n, cols, code);
        let b = widen(x.view());
        if adjoint {
            factors.solve_adjoint(engine, x.view_mut())
        } else {
            factors.solve(engine, x.view_mut())
        }
        let x = widen(x.view());
        let size = x.as_slice().iter().map(|entry| entry.norm()).fold(1.0, f64::max);
        let back = product(if adjoint { a.adjoint() } else { a }, x.view());
        assert_close(engine, back.view(), b.view(), (20 + 4 * n) as f64 * size * T::ROUNDOFF / f64::ROUNDOFF);
    }
    let (got, (sign, log)) = (factors.determinant(), determinant(a));
    let tolerance = 1e5 * T::ROUNDOFF;
    assert!(
        (got.sign - sign).norm() <= tolerance && (got.log_modulus - log).abs() <= tolerance,
        "{got:?}, {sign} {log}"
    );
}

fn check_lu<T: Element>(engine: Engine<'_>, random: &mut Random, n: usize) {
    let a = random_matrix::<T>(random, n, n);
    check_factors(engine, random, a.view(), &rebuilt_lu::<T>(engine, &a));
    // Few values make ties among the pivots, and a column of zeros leaves none.
    let tied =
        Mat::from_fn(n, n, |i, j| if j == n / 2 { c64::ZERO } else { (2.9 * a[(i, j)].re).round().into() });
    let lu = rebuilt_lu::<T>(engine, &tied.unwrap());
    assert!(n == 0 || lu.entries().at(n / 2, n / 2) == T::ZERO);
}

/// Factors that have been multiplied out again.
fn rebuilt_lu<T: Element>(engine: Engine<'_>, a: &Mat<c64>) -> Lu<T> {
    let n = a.rows();
    let lu = Lu::<T>::new(engine, stored(a.view(), Layout::RowMajor), Pivoting::Partial).unwrap();
    let (mut l, u) = (triangle(lu.entries(), |i, j| i > j), triangle(lu.entries(), |i, j| i <= j));
    // Whole-column pivots, chosen by |re| + |im|.
    assert!(l.as_slice().iter().all(|entry| entry.norm() <= if T::COMPLEX { 1.415 } else { 1.0 + 1e-6 }));
    (0..n).for_each(|i| l[(i, i)] = c64::ONE);
    let mut order: Vec<_> = (0..n).collect();
    lu.pivots().iter().enumerate().for_each(|(i, &row)| order.swap(i, row));
    let permuted = Mat::from_fn(n, n, |i, j| a[(order[i], j)].cast::<T>()).unwrap();
    assert_close(engine, permuted.view(), product(l.view(), u.view()).view(), 8.0 + 2.0 * n as f64);
    lu
}

fn check_cholesky<T: Element>(engine: Engine<'_>, random: &mut Random, n: usize) {
    let h = random_matrix::<T>(random, n, n);
    let entry = |i, j| (h[(i, j)] + h[(j, i)].conj()) / (n as f64).sqrt() + if i == j { 2.0 } else { 0.0 };
    let a = Mat::from_fn(n, n, |i, j| entry(i, j).cast::<T>().cast::<c64>()).unwrap();
    let mut lower = stored::<T>(a.view(), Layout::RowMajor);
    lower.view_mut().update(|i, j, entry| if j > i { T::from_f64(f64::NAN) } else { entry });
    check_factors(engine, random, a.view(), &Cholesky::new(engine, lower).map_err(|(halt, _)| halt).unwrap());

    if n > 0 {
        let index = ((random.uniform::<f64>() + 0.5) * n as f64) as usize;
        let mut spoilt = stored::<T>(a.view(), Layout::RowMajor);
        spoilt[(index, index)] = T::ZERO;
        assert_eq!(
            Cholesky::new(engine, spoilt).err().map(|(halt, _)| halt),
            Some(Halt::NotPositive { index })
        );
    }
}

fn check_qr<T: Element>(engine: Engine<'_>, random: &mut Random, n: usize, extra_rows: usize) {
    let a = random_matrix::<T>(random, n + extra_rows, n);
    let qr = Qr::<T>::new(engine, stored(a.view(), Layout::ColMajor)).unwrap();
    let mut back =
        Mat::from_fn(n + extra_rows, n, |i, j| if i <= j { qr.r().at(i, j) } else { T::ZERO }).unwrap();
    qr.apply_q(engine, back.view_mut());
    assert_close(engine, back.view(), a.view(), 20.0 + n as f64);
    if extra_rows == 0 {
        check_factors(engine, random, a.view(), &qr);
    }
}

proptest! {
    #![proptest_config(config(32))]

    #[test]
    fn lu(setting in settings(), n in 0..100usize) {
        on_all!(setting, check_lu, n);
    }

    #[test]
    fn cholesky(setting in settings(), n in 0..100usize) {
        on_all!(setting, check_cholesky, n);
    }

    #[test]
    fn qr(setting in settings(), n in 0..80usize, extra_rows in prop_oneof![Just(0), 0..40usize]) {
        on_all!(setting, check_qr, n, extra_rows);
    }
}

fn check_strange_pivots<T: Element>(engine: Engine<'_>, _: &mut Random) {
    let n = 40;
    let lu_of = |entry: &dyn Fn(usize, usize) -> T| {
        let mut a = Mat::padded(n, n, Layout::RowMajor).unwrap();
        a.view_mut().update(|i, j, _| entry(i, j));
        Lu::new(engine, a, Pivoting::Partial).unwrap()
    };
    for filler in [f64::NAN, f64::INFINITY, 0.0] {
        let lu = lu_of(&|_, _| T::from_f64(filler));
        assert!(lu.pivots().iter().enumerate().all(|(i, row)| (i..n).contains(row)));
    }

    // The reciprocal of these pivots overflows.
    let tiny = T::ONE.times_power_of_two(-T::Real::MAX_EXPONENT - 4);
    let lu = lu_of(&|i, j| tiny * T::from_f64([4.0, 1.0, 0.0][i.abs_diff(j).min(2)]));
    let mut x =
        Mat::from_fn(n, 12, |i, _| tiny * T::from_f64(if i == 0 || i == n - 1 { 5.0 } else { 6.0 })).unwrap();
    lu.solve(engine, x.view_mut());
    assert_close(engine, x.view(), Mat::from_fn(n, 12, |_, _| c64::ONE).unwrap().view(), 100.0);
}

#[test]
fn strange_pivots() {
    on_all!(crate::Setting { threads: 2, tiny_blocks: Some(16), seed: 0 }, check_strange_pivots);
}

#[test]
fn cholesky_in_strips_on_several_threads() {
    for (threads, n) in [(2, 161), (3, 250)] {
        on_all!(crate::Setting { threads, tiny_blocks: None, seed: n as u64 }, check_cholesky, n);
    }
}
