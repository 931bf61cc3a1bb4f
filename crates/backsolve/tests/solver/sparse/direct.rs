//! Sparse factors, behind the same scaling, refinement and check as dense ones.

use super::{Coo, diffusion, scattered};
use crate::{on_all_types, random};
use backsolve::{Element, Error, Method, Solver, Status, Structure, c64};
use proptest::prelude::*;

#[test]
fn each_kind_of_matrix_gets_its_factors() {
    fn check<T: Element>() {
        let grid = diffusion::<T>(&[30, 20], 100.0, 1.0);
        let keep =
            |test: fn(usize, usize) -> bool| Coo::new(600, grid.entries().filter(|&(i, j, _)| test(i, j)));
        for (a, method, structure) in [
            (grid.clone(), Method::Cholesky, Structure::Sparse),
            (grid.map(|_, _, value| -value), Method::Ldlt, Structure::Sparse),
            (
                grid.map(
                    |i, j, value| if i < j { value * T::from_f64(1.0 + 4.0 * T::ROUNDOFF) } else { value },
                ),
                Method::Cholesky,
                Structure::Sparse,
            ),
            (grid.convected(), Method::Lu, Structure::Sparse),
            (keep(|i, j| i >= j), Method::Triangular, Structure::LowerTriangular),
            (keep(|i, j| i <= j), Method::Triangular, Structure::UpperTriangular),
            (keep(|i, j| i.abs_diff(j) <= 1), Method::Tridiagonal, Structure::Tridiagonal),
            (keep(|i, j| i == j), Method::Diagonal, Structure::Diagonal),
        ] {
            for cols in [1, 20] {
                let report = a.solved(Solver::new(), &random(1, 600, cols)).report;
                assert_eq!((report.method, report.structure), (method, structure));
            }
            let found = Solver::new().inspect_sparse(a.view()).unwrap();
            let dense = Solver::new().inspect(a.dense()).unwrap();
            assert_eq!((found.method, found.structure), (method, structure));
            let facts = |it: &backsolve::Inspection| {
                (it.nonzeros, it.bandwidths, it.blocks, it.is_symmetric, it.is_hermitian)
            };
            assert_eq!(facts(&found), facts(&dense));
            check_kept(&a, Solver::new());
        }
        for method in [Method::Cholesky, Method::Ldlt, Method::Lu, Method::Qr, Method::BandLu] {
            assert_eq!(grid.solved(Solver::new().method(method), &random(2, 600, 2)).report.method, method);
            check_kept(&grid, Solver::new().method(method));
        }
    }
    on_all_types!(check);
}

fn check_kept<T: Element>(a: &Coo<T>, solver: Solver<'_>) {
    let (factors, b) = (solver.factor_sparse(a.view()).unwrap(), random(3, a.n, 2));
    a.assert_solved(&factors.solve(&b).unwrap(), &b);
    a.adjoint().assert_solved(&factors.solve_adjoint(&b).unwrap(), &b);
    a.adjoint()
        .map(|_, _, value| value.conjugate())
        .assert_solved(&factors.solve_transposed(&b).unwrap(), &b);
    let (got, want) = (factors.slogdet(), backsolve::factor(a.dense()).unwrap().slogdet());
    assert!(
        (got.0 - want.0).cast::<c64>().norm() + (got.1 - want.1).abs() <= 1e5 * T::ROUNDOFF,
        "{got:?}, not {want:?}"
    );
    let wide = solver.factor_again::<T, c64>(&factors).unwrap();
    assert!((wide.slogdet().1 - want.1).abs() <= 1e5 * T::ROUNDOFF && factors.rcond() > 0.0);
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: prop::test_runner::RngSeed::Fixed(3), failure_persistence: None, ..ProptestConfig::with_cases(60) })]

    #[test]
    fn sparse_and_dense_factors_give_the_same_verdict(n in 41..160usize, skew in 0..3usize, diagonal in 0.0..0.6, spread in 0..12i32, twin: bool, hermitian: bool, seed: u64) {
        let mut a = scattered::<f64>(seed, n, diagonal, skew);
        if hermitian {
            a = Coo::new(n, a.entries().chain(a.adjoint().entries()));
        }
        if twin {
            // The last row and column copy the first.
            let inner = a.entries().filter(|&(i, j, _)| i.max(j) < n - 1);
            let copies = |k: usize| [Some(k), (k == 0).then_some(n - 1)].into_iter().flatten();
            a = Coo::new(n, inner.flat_map(|(i, j, value)| copies(i).flat_map(move |i| copies(j).map(move |j| (i, j, value)))).collect::<Vec<_>>());
        }
        let (a, b) = (a.map(|i, j, value| value * 2f64.powi(spread * ((i % 3 + j % 3) as i32))), random(seed, n, 1));
        for method in [Method::Auto, Method::Lu, Method::Qr, if hermitian { Method::Ldlt } else { Method::Lu }] {
            match (Solver::new().method(method).solve_sparse(a.view(), &b), backsolve::solve(a.dense(), &b)) {
                (Ok(solution), Ok(_)) => crate::assert_solves(a.dense().view(), &solution, b.view()),
                (sparse, dense) => prop_assert_eq!(sparse.map(drop).map_err(|error| error.status()), dense.map(drop).map_err(|error| error.status()), "{}", method),
            }
        }
    }
}

#[test]
fn singular_matrices_are_refused_on_every_direct_path() {
    let floating = diffusion::<f64>(&[25, 24], 30.0, 0.0);
    let gap = Coo::new(600, diffusion::<f64>(&[25, 24], 1.0, 1.0).entries().filter(|&(_, j, _)| j != 77));
    let triangle = Coo::new(600, floating.entries().filter(|&(i, j, _)| i >= j && (i, j) != (99, 99)));
    let mut consistent = vec![0.0; 600];
    floating.multiply(random(4, 600, 1).col(0), &mut consistent);
    for (a, methods) in [
        (&floating, &[Method::Auto, Method::Cholesky, Method::Ldlt, Method::Lu, Method::Qr][..]),
        (&gap, &[Method::Auto, Method::Lu, Method::Qr]),
        (&triangle, &[Method::Auto, Method::Triangular]),
    ] {
        for solver in methods.iter().map(|&method| Solver::new().method(method)) {
            assert_eq!(solver.solve_sparse(a.view(), &consistent).unwrap_err().status(), Status::Singular);
            assert_eq!(solver.factor_sparse(a.view()).unwrap_err().status(), Status::Singular);
        }
    }
}

#[test]
fn factors_that_would_not_fit_are_refused_before_they_start() {
    let (a, b) = (diffusion::<f64>(&[14, 14, 14], 1.0, 1.0), random::<f64>(5, 2744, 1));
    let solver = Solver::new().memory_limit(500_000);
    for method in [Method::Cholesky, Method::Lu, Method::Qr, Method::BandLu, Method::BlockDiagonal] {
        let error = solver.method(method).solve_sparse(a.view(), &b).unwrap_err();
        assert!(matches!(error, Error::FactorsTooLarge { bytes: 500_001.., limit: 500_000, .. }), "{error}");
    }
    assert_eq!(solver.factor_sparse(a.view()).unwrap_err().status(), Status::Unavailable);
    assert_eq!(a.solved(solver, &b).report.method, Method::Cg);
    assert_eq!(a.solved(Solver::new(), &b).report.method, Method::Cholesky);
}
