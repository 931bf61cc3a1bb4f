//! Inputs of the kinds that broke other solvers.

use crate::*;
use backsolve::{Error, Layout, Status};

#[test]
fn singular_matrices_are_refused() {
    fn check<T: Element>() {
        let mut large = random::<T>(1, 600, 600);
        (0..600).for_each(|j| large[(77, j)] = large[(3, j)] + large[(500, j)]);
        let cases: [Mat<T>; 6] = [
            from_rows(&[[3.0, 0.0, 0.0], [0.0, 0.0, 0.0], [0.0, 0.0, 5.0]]),
            from_rows(&[[0.0]]),
            from_rows(&[[2.0, 4.0], [1.0, 2.0]]),
            from_rows(&[[0.3, 0.7, 1.1], [0.2, 0.9, 0.4], [0.5, 1.6, 1.5]]),
            from_rows(&[[1.0, 2.0], [2.0, 4.0]]),
            large,
        ];
        for (a, solver) in cases.iter().flat_map(|a| solvers().map(move |solver| (a, solver))) {
            // A consistent B is the hard case.
            let error = solver.solve(a, times_ones(a)).unwrap_err();
            assert_eq!(error.status(), Status::Singular, "{error}");
            assert!(
                error.to_string().contains("lstsq") && error.to_string().contains("allow_ill_conditioned")
            );
            assert_eq!(solver.factor(a).unwrap_err().status(), Status::Singular);
        }
    }
    on_all_types!(check);
}

#[test]
fn exactly_singular_products_are_refused() {
    fn check<T: Element>() {
        for seed in 0..600 {
            let n = 2 + seed as usize % 30;
            let small = mapped(&random::<f64>(seed, 2 * n, n - 1), |_, _, entry| (entry * 12.0).round());
            let other = if seed % 2 == 0 { 0 } else { n };
            let a = matrix::<T>(n, n, |i, j| (0..n - 1).map(|k| small[(i, k)] * small[(other + j, k)]).sum());
            for solver in solvers() {
                let outcome = solver.solve(&a, times_ones(&a)).map(|solution| solution.report);
                assert!(
                    matches!(outcome, Err(Error::Singular { .. })),
                    "seed {seed}, {}: {outcome:?}",
                    T::NAME
                );
            }
        }
    }
    on_all_types!(check);
}

#[test]
fn small_systems_that_need_care_give_ones() {
    fn check<T: Element>() {
        let cases: [Mat<T>; 2] =
            [from_rows(&[[1.0, 3.0], [3.0, 2.0]]), from_rows(&[[1e-18, 1.0], [1.0, 1.0]])];
        for (a, solver) in cases.iter().flat_map(|a| solvers().map(move |solver| (a, solver))) {
            assert_near(&solved(solver, a, &times_ones(a)).x, |_, _| T::ONE, 8.0);
        }
    }
    on_all_types!(check);
}

#[test]
fn complex_symmetric_is_not_hermitian() {
    let i = c64::i();
    let x = backsolve::solve([[3.0.into(), i], [i, 2.0.into()]], [3.0 + i, 2.0 + i]).unwrap().x;
    assert_near(&x, |_, _| c64::ONE, 4.0);
}

#[test]
fn pivot_growth_is_survived() {
    fn check<T: Element>() {
        for (n, growing_cols) in [(30, 1), (60, 1), (140, 1), (140, 2), (1100, 1)] {
            let mut a =
                matrix::<T>(
                    n,
                    n,
                    |i, j| if i == j || j >= n - growing_cols { 1.0 } else { -f64::from(i > j) },
                );
            if growing_cols == 2 {
                a[(n - 1, n - 2)] = -T::ONE;
            }
            for (solver, cols) in solvers().take(if n > 500 { 1 } else { 6 }).zip([1, 20, 2, 1, 1, 20]) {
                solved(solver, &a, &random(2, n, cols));
            }
            let (factors, b) = (backsolve::factor(&a).unwrap(), random::<T>(3, n, 1));
            assert_solves(a.view(), &factors.solve(&b).unwrap(), b.view());
            assert_solves(a.view().t(), &factors.solve_transposed(&b).unwrap(), b.view());
        }
    }
    on_all_types!(check);
}

#[test]
fn no_threshold_is_absolute() {
    let tridiagonal = matrix::<f64>(50, 50, |i, j| [4.0, 1.0, 0.0][i.abs_diff(j).min(2)]);
    let small = from_rows::<f64, 2>(&[[2.0, 1.0], [1.0, 3.0]]);
    for (a, scale) in
        [(&tridiagonal, 1.0.times_power_of_two(-1040)), (&small, 1e-20), (&small, 1e120), (&small, 4e307)]
    {
        let a = mapped(a, |_, _, entry| entry * scale);
        for solver in solvers() {
            assert_near(&solver.solve(&a, times_ones(&a)).unwrap().x, |_, _| 1.0, 16.0);
        }
    }
}

#[test]
fn narrowing_neither_overflows_nor_underflows() {
    let b = mapped(&random::<f64>(2, 800, 3), |_, j, entry| entry * [1e-30, 1.0, 1e30][j]);
    for (a, scale) in
        [(random(1, 800, 800), 1e39), (random(1, 800, 800), 1e-46), (positive_definite(1, 800), 1e39)]
    {
        assert_eq!(
            solved(Solver::new(), &mapped(&a, |_, _, entry| entry * scale), &b).report.precision,
            "f32"
        );
    }
}

#[test]
fn a_matrix_singular_in_single_precision_only_is_solved() {
    let corner = |i, j| if i + j == 2 { 1.0 + 2f64.powi(-30) } else { 1.0 };
    for base in [random::<f64>(1, 700, 700), positive_definite(1, 700)] {
        let a = mapped(
            &base,
            |i, j, entry| if i.max(j) < 2 { corner(i, j) } else { entry * f64::from(i.min(j) >= 2) },
        );
        assert_near(&solved(Solver::new(), &a, &times_ones(&a)).x, |_, _| 1.0, 1e11);
    }
}

#[test]
fn entries_that_are_not_finite_are_named() {
    fn check<T: Element>() {
        for (n, cols, bad) in
            [(3, 1, f64::NAN), (2, 1, f64::INFINITY), (300, 2, f64::NEG_INFINITY), (9, 900, f64::NAN)]
        {
            for (a, solver) in
                [random::<T>(1, n, n), positive_definite(1, n)].iter().zip(solvers().step_by(2))
            {
                let b = random::<T>(2, n, cols);
                let spoil = |m: &Mat<T>, at| {
                    mapped(m, |i, j, entry| if (i, j) == at { T::from_f64(bad) } else { entry })
                };
                let place = |outcome: Result<_, Error>| match outcome {
                    Err(Error::NotFinite { operand, row, col, .. }) => (operand, row, col),
                    other => panic!("{other:?}"),
                };
                assert_eq!(place(solver.solve(spoil(a, (1, 1)), &b)), ("A", 1, 1));
                assert_eq!(place(solver.solve(spoil(a, (0, 1)), times_ones(&spoil(a, (0, 1))))), ("A", 0, 1));
                assert_eq!(place(solver.solve(a, spoil(&b, (1, cols - 1)))), ("B", 1, cols - 1));
                assert_eq!(
                    place(solver.factor(a).unwrap().solve(spoil(&b, (1, cols - 1)))),
                    ("B", 1, cols - 1)
                );
            }
        }
    }
    on_all_types!(check);
}

#[test]
fn every_layout_gives_the_same_answer() {
    for n in [7, 500] {
        let (a, b) = (random::<f64>(1, n, n), random::<f64>(2, n, 2));
        let want = solved(Solver::new(), &a, &b).x;
        let size = want.as_slice().iter().fold(0f64, |max, entry| max.max(entry.abs()));
        let transposed = mapped(&a, |i, j, _| a[(j, i)]);
        let reversed = mapped(&a, |i, j, _| a[(n - 1 - i, n - 1 - j)]);
        let spread = matrix::<f64>(2 * n, n, |i, j| if i % 2 == 0 { a[(i / 2, j)] } else { f64::NAN });
        let strided = MatRef::strided(spread.as_slice(), (n, n), (2, 2 * n)).unwrap();
        for view in [transposed.view().t(), reversed.view().reverse_rows().reverse_cols(), strided] {
            assert_near(&backsolve::solve(view, &b).unwrap().x, |i, j| want[(i, j)], 4.0 * size);
        }
    }
}

#[test]
fn empty_shapes_are_kept_and_wrong_ones_refused() {
    for (n, cols) in [(0, 0), (0, 3), (3, 0), (1, 1)] {
        let (a, b) = (random::<f64>(1, n, n), random::<f64>(2, n, cols));
        assert_eq!(backsolve::solve(&a, &b).unwrap().x.view().shape(), (n, cols));
        assert_eq!(backsolve::factor(&a).unwrap().solve(&b).unwrap().x.view().shape(), (n, cols));
    }
    assert_eq!(backsolve::factor(random::<f64>(1, 0, 0)).unwrap().slogdet(), (1.0, 0.0));
    assert_eq!(backsolve::solve([[1.0, 2.0]], [1.0]).unwrap_err(), Error::NotSquare { rows: 1, cols: 2 });
    assert_eq!(
        backsolve::solve([[1.0]], [1.0, 2.0]).unwrap_err(),
        Error::RowsDiffer { a_rows: 1, b_rows: 2 }
    );
    assert!(
        MatRef::row_major(&[1.0; 5], 2, 2).is_err()
            && MatRef::strided(&[1.0; 5], (2, 2), (usize::MAX, 1)).is_err()
    );
}

#[test]
fn offsets_past_32_bits_work() {
    // Zeroed pages that are never touched take no memory.
    let stride = (1 << 30) + 8;
    let mut data = vec![0f32; 2 * stride + 3];
    let a = from_rows::<f32, 3>(&[[1.0, 2.0, 0.5], [3.0, 1.0, 1.0], [1.0, 1.0, 4.0]]);
    a.view().for_each(|i, j, entry| data[i * stride + j] = entry);
    let view = MatRef::strided(&data, (3, 3), (stride, 1)).unwrap();
    assert_near(&backsolve::solve(view, times_ones(&a)).unwrap().x, |_, _| 1.0, 8.0);
}

#[test]
fn a_matrix_too_large_for_memory_is_refused() {
    let n = 1 << 22;
    let (a, b) =
        (MatRef::strided(&[1.0], (n, n), (0, 0)).unwrap(), Mat::<f64>::new(n, 0, Layout::ColMajor).unwrap());
    assert!(matches!(backsolve::solve(a, b), Err(Error::OutOfMemory(_))));
}

#[test]
fn a_solution_out_of_range_is_refused() {
    for (a, b) in [(1e-200, 1e200), (1e200, 1e-200)] {
        for cols in [1, 40] {
            let outcome = backsolve::solve([[a, a], [-a, a]], matrix::<f64>(2, cols, |_, _| b));
            assert_eq!(outcome.unwrap_err(), Error::OutOfRange { scalar: "f64" });
        }
    }
}

#[test]
fn a_small_stack_is_enough() {
    let thread = std::thread::Builder::new().stack_size(256 << 10);
    let work =
        || solvers().for_each(|solver| drop(solved(solver, &random::<c64>(1, 300, 300), &random(2, 300, 1))));
    thread.spawn(work).unwrap().join().unwrap();
}
