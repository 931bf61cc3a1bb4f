//! Random matrices of each kind, real and complex.

use crate::oracle::*;
use backsolve_core::{Mat, Random, c64};
use backsolve_direct::{Double, Kind};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

fn check_square<T: Double>(kind: Kind, a: &Mat<T>, random: &mut Random) {
    let factors = Sparse::of(a).factor(kind, 1).unwrap();
    // Threshold pivoting allows some growth, which refinement is left to repair.
    let tolerance = if kind == Kind::Lu { 1e-8 } else { 1e-13 };
    let sides = [1, 2, 35][(3.0 * fraction(random)) as usize];
    let b = matrix(a.rows(), sides, |_, _| random.uniform());
    let (mut x, mut y) = (copy(&b), copy(&b));
    factors.solve(x.view_mut());
    assert_solves(a.view(), &x, &b, tolerance);
    factors.solve_adjoint(y.view_mut().reverse_cols());
    assert_solves(a.view().adjoint(), &y, &b, tolerance);
    let found = factors.determinant();
    let (found, expected) = ((found.sign, found.log_modulus), determinant(a));
    assert!(factors.is_exact());
    assert!((found.0 - expected.0).norm() + (found.1 - expected.1).abs() < 1e-6, "{found:?} {expected:?}");
}

/// Random entries, and larger ones that give the matrix full rank, in shuffled rows.
fn general<T: Double>(random: &mut Random, rows: usize, cols: usize, per_row: f64) -> Mat<T> {
    let mut a = scattered(random, rows, cols, per_row);
    shuffled(random, rows).into_iter().zip(0..cols).for_each(|place| a[place] += T::from_f64(2.0));
    a
}

/// Hermitian, with a dominant diagonal of the given signs.
fn dominant<T: Double>(random: &mut Random, n: usize, per_row: f64, sign: fn(usize) -> f64) -> Mat<T> {
    let half = scattered::<T>(random, n, n, per_row / 2.0);
    let mut a = matrix(n, n, |i, j| half[(i, j)] + half[(j, i)].conjugate());
    for i in 0..n {
        a[(i, i)] = T::from_f64(sign(i) * (1.0 + (0..n).map(|j| a[(i, j)].modulus()).sum::<f64>()));
    }
    a
}

/// [H Bᴴ; B 0]
fn saddle<T: Double>(random: &mut Random, n: usize, per_row: f64) -> Mat<T> {
    let (h, b) = (dominant::<T>(random, n, per_row, |_| 1.0), general::<T>(random, n, n / 2, per_row / 4.0));
    matrix(n + n / 2, n + n / 2, |i, j| match (i < n, j < n) {
        (true, true) => h[(i, j)],
        (true, false) => b[(i, j - n)],
        (false, true) => b[(j, i - n)].conjugate(),
        (false, false) => T::ZERO,
    })
}

fn check_hermitian<T: Double>(random: &mut Random, n: usize, per_row: f64) {
    check_square(Kind::Cholesky, &dominant::<T>(random, n, per_row, |_| 1.0), random);
    check_square(
        Kind::Ldlt,
        &dominant::<T>(random, n, per_row, |i| if i % 3 == 0 { -1.0 } else { 1.0 }),
        random,
    );
}

fn check_general<T: Double>(random: &mut Random, n: usize, per_row: f64) {
    let a = general::<T>(random, n, n, per_row);
    // A symmetric pattern with no help from the diagonal makes LU put pivots off.
    let mirrored = matrix(n, n, |i, j| a[(i, j)] + a[(j, i)] * random.uniform());
    for a in [a, mirrored, saddle(random, n, per_row)] {
        check_square(Kind::Lu, &a, random);
        check_square(Kind::Qr, &a, random);
    }
}

/// Without pivoting this is not certain: it fails for about one such matrix in two thousand.
fn check_refinement<T: Double>(random: &mut Random, n: usize, per_row: f64) {
    let a = saddle::<T>(random, n, per_row);
    let factors = Sparse::of(&a).factor(Kind::Ldlt, 1).unwrap();
    let b = matrix(a.rows(), 1, |_, _| random.uniform());
    let mut x = matrix(a.rows(), 1, |_, _| T::ZERO);
    for _ in 0..5 {
        let mut excess = difference(&product(a.view(), x.view()), &b);
        factors.solve(excess.view_mut());
        x = difference(&x, &excess);
    }
    assert_solves(a.view(), &x, &b, 1e-14);
}

fn check_tall<T: Double>(random: &mut Random, m: usize, n: usize, per_row: f64) {
    let a = general::<T>(random, m, n, per_row);
    let factors = Sparse::of(&a).factor_qr().unwrap();
    let (a, gram) = (a.view(), product(a.view().adjoint(), a.view()));
    let [b, mut y] = [(); 2].map(|()| matrix(m, 2, |_, _| random.uniform()));
    let [c, mut x] = [(); 2].map(|()| matrix(n, 2, |_, _| random.uniform()));

    factors.least_squares(b.view(), x.view_mut());
    assert_solves(gram.view(), &x, &product(a.adjoint(), b.view()), 1e-13);

    let mut z = copy(&c);
    factors.solve_r_adjoint(z.view_mut());
    factors.solve_r(z.view_mut());
    assert_solves(gram.view(), &z, &c, 1e-13);

    // The solution of least norm is the one in the range of A.
    factors.least_norm(c.view(), y.view_mut());
    assert_solves(a.adjoint(), &y, &c, 1e-13);
    assert_solves(a, &z, &y, 1e-13);
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 64,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        max_shrink_iters: 50,
        ..ProptestConfig::default()
    })]

    #[test]
    fn hermitian_factors_solve(seed: u64, n in 0..150usize, root in 0.0..6.0f64) {
        check_hermitian::<f64>(&mut Random::new(seed), n, root * root);
        check_hermitian::<c64>(&mut Random::new(seed), n, root * root);
    }

    #[test]
    fn general_factors_solve(seed: u64, n in 0..80usize, root in 0.0..3.5f64) {
        check_general::<f64>(&mut Random::new(seed), n, root * root);
        check_general::<c64>(&mut Random::new(seed), n, root * root);
    }

    #[test]
    fn refinement_repairs_replaced_pivots(seed: u64, n in 2..80usize, per_row in 0.0..8.0f64) {
        check_refinement::<f64>(&mut Random::new(seed), n, per_row);
        check_refinement::<c64>(&mut Random::new(seed), n, per_row);
    }

    #[test]
    fn tall_factors_solve(seed: u64, n in 0..120usize, more in 0..120usize, root in 0.0..3.0f64) {
        check_tall::<f64>(&mut Random::new(seed), n + more, n, root * root);
        check_tall::<c64>(&mut Random::new(seed), n + more, n, root * root);
    }
}
