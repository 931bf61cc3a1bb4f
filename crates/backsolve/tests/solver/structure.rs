//! Structure is found exactly, and every method keeps the promise.

use crate::properties::config;
use crate::*;
use backsolve::{Error, StackRef, Status, Structure, Transpose};
use proptest::prelude::*;

const N: usize = 160;

/// A well-conditioned matrix of each kind, and the method that it should get.
fn of_kind<T: Scalar>(kind: usize, seed: u64, n: usize) -> (Mat<T>, Method, Structure) {
    let (h, definite) = (random::<T>(seed, n, n), positive_definite::<T>(seed, n));
    let keep = |from: &Mat<T>, strong: usize, test: &dyn Fn(usize, usize) -> bool| {
        let boost = T::from_f64(1.0 + (n as f64).sqrt() / 2.0);
        let is_strong = |i: usize, j: usize| j == if i ^ strong < n { i ^ strong } else { i };
        mapped(from, |i, j, entry| {
            if !test(i, j) {
                T::ZERO
            } else if is_strong(i, j) {
                entry + boost
            } else {
                entry
            }
        })
    };
    let hermitian = if T::COMPLEX { Structure::Hermitian } else { Structure::Symmetric };
    let band = |lower, upper| Structure::Band { lower, upper };
    let (a, method, structure) = match kind {
        0 => (keep(&h, 0, &|i, j| i == j), Method::Diagonal, Structure::Diagonal),
        1 => (keep(&h, 0, &|i, j| i >= j), Method::Triangular, Structure::LowerTriangular),
        2 => (keep(&h, 0, &|i, j| i <= j), Method::Triangular, Structure::UpperTriangular),
        3 => (keep(&h, 1, &|i, j| i.abs_diff(j) <= 1), Method::Tridiagonal, Structure::Tridiagonal),
        4 => (keep(&h, 1, &|i, j| i <= j + 2 && j <= i + 5), Method::BandLu, band(2, 5)),
        5 => (keep(&h, 1, &|i, j| i <= j + 12 && j <= i + 9), Method::BandLu, band(12, 9)),
        6 => (keep(&definite, 0, &|i, j| i.abs_diff(j) <= 10), Method::BandCholesky, band(10, 10)),
        7 => (
            keep(&h, 1, &|i, j| i / 60 == j / 60),
            Method::BlockDiagonal,
            Structure::BlockDiagonal { blocks: n.div_ceil(60) },
        ),
        8 => (definite, Method::Cholesky, hermitian),
        9 => (
            mapped(&definite, |i, j, entry| if i == j && i % 3 == 0 { -entry } else { entry }),
            Method::Ldlt,
            hermitian,
        ),
        10 => (
            mapped(&h, |i, j, entry| if i == j { T::from_f64(n as f64) } else { entry }),
            Method::Lu,
            Structure::DiagonallyDominant,
        ),
        _ => (keep(&h, 1, &|_, _| true), Method::Lu, Structure::General),
    };
    (a, method, structure)
}

const KINDS: usize = 12;

#[test]
fn each_structure_is_found_and_foretold() {
    fn check<T: Element>() {
        for kind in 0..KINDS {
            let (a, method, structure) = of_kind::<T>(kind, 1, N);
            for a in [&a, &by_rows(&a)] {
                let (report, foretold) =
                    (solved(Solver::new(), a, &random(2, N, 2)).report, Solver::new().inspect(a).unwrap());
                assert_eq!((report.method, report.structure, report.abandoned.len()), (method, structure, 0));
                assert_eq!(
                    (foretold.method, foretold.structure, foretold.precision),
                    (method, structure, report.precision)
                );
                assert_eq!(solved(Solver::new().method(method), a, &random(2, N, 1)).report.method, method);
            }
        }
    }
    on_all_types!(check);
}

#[test]
fn one_stray_entry_anywhere_counts() {
    let n = 40;
    for kind in [0, 1, 3, 9] {
        let (base, ..) = of_kind::<f64>(kind, 1, n);
        for at in (0..n).flat_map(|i| (0..n).map(move |j| (i, j))) {
            let a = mapped(&base, |i, j, entry| if (i, j) == at { entry + 0.5 } else { entry });
            solved(Solver::new(), &a, &random(2, n, 1));
        }
    }
}

#[test]
fn no_shortcut_skips_the_checks() {
    fn check<T: Element>() {
        for kind in 0..KINDS {
            let (a, method, _) = of_kind::<T>(kind, 1, N);
            // Rows and columns 70 and 71 become a nearly singular block of their own, or a zero on the diagonal.
            let is_cut = |i: usize, j: usize| i / 2 == 35 || j / 2 == 35;
            let corner = |i: usize, j: usize| match kind {
                0..=2 => f64::from(i == 71 && j == 71),
                _ => f64::from(i / 2 == j / 2) * [0.09, 0.21, 0.49][i % 2 + j % 2],
            };
            let singular =
                mapped(&a, |i, j, entry| if is_cut(i, j) { T::from_f64(corner(i, j)) } else { entry });
            let not_finite =
                mapped(&a, |i, j, entry| if (i, j) == (99, 99) { T::from_f64(f64::NAN) } else { entry });
            for (solver, cols) in
                [Method::Auto, method].map(|it| Solver::new().method(it)).into_iter().zip([1, 30])
            {
                let b =
                    mapped(&random::<T>(1, N, cols), |i, _, entry| if i / 2 == 35 { T::ZERO } else { entry });
                let outcome = solver.solve(&singular, &b).map(|solution| solution.report);
                assert!(
                    matches!(outcome, Err(Error::Singular { .. })),
                    "kind {kind}, {}: {outcome:?}",
                    T::NAME
                );
                let error = solver.solve(&not_finite, &b).unwrap_err();
                assert!(
                    matches!(error, Error::NotFinite { operand: "A", row: 99, col: 99, .. }),
                    "kind {kind}: {error}"
                );
                let b =
                    mapped(
                        &b,
                        |i, j, entry| {
                            if (i, j) == (130, cols - 1) { T::from_f64(f64::INFINITY) } else { entry }
                        },
                    );
                let error = solver.solve(&a, &b).unwrap_err();
                assert!(
                    matches!(error, Error::NotFinite { operand: "B", row: 130, .. }),
                    "kind {kind}: {error}"
                );
            }
        }
    }
    on_all_types!(check);
}

#[test]
fn ill_conditioned_triangles_and_bands_are_refused() {
    let triangle = matrix::<f64>(70, 70, |i, j| if i == j { 1.0 } else { -f64::from(i < j) });
    let bidiagonal = matrix::<f64>(70, 70, |i, j| f64::from(i == j) - 2.0 * f64::from(i + 1 == j));
    let free_ends = matrix::<f64>(200, 200, |i, j| {
        [if i % 199 == 0 { 0.1 } else { 0.2 }, -0.1, 0.0][i.abs_diff(j).min(2)]
    });
    for a in [triangle, bidiagonal, free_ends] {
        assert_eq!(backsolve::solve(&a, times_ones(&a)).unwrap_err().status(), Status::Singular);
    }
}

#[test]
fn a_method_that_does_not_fit_says_why() {
    let (general, ..) = of_kind::<f64>(KINDS, 1, 20);
    for (method, why) in [
        (Method::Diagonal, "19 below"),
        (Method::Triangular, "not triangular"),
        (Method::Tridiagonal, "not tridiagonal"),
        (Method::BandCholesky, "not symmetric"),
        (Method::Ldlt, "not symmetric"),
        (Method::BlockDiagonal, "no independent blocks"),
        (Method::Svd, "lstsq"),
    ] {
        let error = Solver::new().method(method).solve(&general, times_ones(&general)).unwrap_err();
        assert!(error.status() == Status::InvalidInput && error.to_string().contains(why), "{error}");
    }
}

#[test]
fn a_block_whose_answer_underflows_does_not_spoil_the_rest() {
    let (a, ..) = of_kind::<f64>(7, 1, N);
    let b = mapped(&random(2, N, 1), |i, _, entry| if i < 60 { entry * 1e-320 } else { entry });
    solved(Solver::new(), &a, &b);
    assert_solves(a.view(), &backsolve::factor(&a).unwrap().solve(&b).unwrap(), b.view());
}

fn compact<T: Scalar>(a: &Mat<T>, lower: usize, upper: usize) -> Mat<T> {
    let row = |d: usize, j: usize| (j + d).checked_sub(upper).filter(|&i| i < a.rows());
    Mat::from_fn(lower + upper + 1, a.rows(), |d, j| row(d, j).map_or(T::from_f64(f64::NAN), |i| a[(i, j)]))
        .unwrap()
}

#[test]
fn compact_bands_of_odd_shapes() {
    assert_eq!(backsolve::solve_banded((1, 1), [[9.0], [2.0], [9.0]], [6.0]).unwrap().x.as_slice(), [3.0]);
    assert_eq!(
        backsolve::solve_banded((2, 0), random::<f64>(1, 3, 0), random(1, 0, 2)).unwrap().x.view().shape(),
        (0, 2)
    );
    for widths in [(1, 0), (usize::MAX, 3)] {
        assert!(matches!(
            backsolve::solve_banded(widths, [[1.0], [2.0], [3.0]], [1.0]),
            Err(Error::BandShape { .. })
        ));
    }
    // Entries double down the band's last columns, as in Wilkinson's matrix.
    let n = 130;
    let a = matrix::<f64>(n, n, |i, j| {
        if i == j || (j == 64 && i < j) { 1.0 } else { -0.99 * f64::from(i > j && i <= 64) }
    });
    let b = random(1, n, 1);
    let solution = backsolve::solve_banded((64, 64), compact(&a, 64, 64), &b).unwrap();
    assert_solves(a.view(), &solution, b.view());
    assert_eq!(solution.report.method, Method::Qr);
}

#[test]
fn any_number_of_columns_in_either_layout() {
    for (kind, n) in (0..KINDS).flat_map(|kind| [(kind, 20), (kind, 70)]) {
        let (a, ..) = of_kind::<f32>(kind, 1, n);
        let factors = backsolve::factor(&a).unwrap();
        for b in [9, 17, 24, 25, 66, 140]
            .into_iter()
            .flat_map(|cols| [random(2, n, cols), by_rows(&random(2, n, cols))])
        {
            solved(Solver::new(), &a, &b);
            assert_solves(a.view().t(), &factors.solve_transposed(&b).unwrap(), b.view());
        }
    }
}

#[test]
fn fused_solves_are_not_fooled_by_growth_or_by_l() {
    fn check<T: Element>() {
        for n in [5, 9, 16, 24, 30, 50] {
            let last =
                mapped(&random::<f64>(1, n, 1), |_, _, entry| ((entry + 0.6) * 1e6).round() / 2f64.powi(20));
            let entry = |i: usize, j: usize| match n - j {
                1 => 3.0 * last[(i, 0)],
                2 => last[(i, 0)],
                _ => f64::from(i == j) - 0.9375 * f64::from(i > j),
            };
            let a = matrix::<T>(n, n, entry);
            let b = a.view().block(.., ..1);
            let in_stack = backsolve::solve_stack(StackRef::repeat(a.view(), 4), StackRef::repeat(b, 4));
            assert_eq!(in_stack.unwrap_err().status(), Status::Singular);
            assert_eq!(
                backsolve::solve_banded((n - 1, n - 1), compact(&a, n - 1, n - 1), b).unwrap_err().status(),
                Status::Singular
            );
        }
    }
    on_all_types!(check);

    // The inverse grows along a vector of alternating signs.
    let n = 12_000;
    let outcome = backsolve::solve_banded(
        (3, 0),
        matrix::<f32>(4, n, |d, _| if d < 2 { 1.0 } else { -1.0 }),
        random(1, n, 1),
    );
    assert_eq!(outcome.unwrap_err().status(), Status::Singular);
    assert_eq!(
        backsolve::solve_banded((0, 0), [[0.0]], [f64::NAN]).unwrap_err().status(),
        Status::InvalidInput
    );
}

fn check_against_lu<T: Element>(kind: usize, seed: u64, n: usize, cols: usize, spread: f64) {
    let (base, method, _) = of_kind::<T>(kind, seed, n);
    let range = if T::ROUNDOFF > 1e-10 { 60.0 } else { 900.0 };
    let shifts: Vec<_> =
        random::<f64>(seed + 1, n, 1).as_slice().iter().map(|it| (it * spread * range) as i32).collect();
    let keeps_symmetry = matches!(kind, 6 | 8 | 9);
    let a = mapped(&base, |i, _, entry| {
        entry.times_power_of_two(if keeps_symmetry { shifts[0] } else { shifts[i] })
    });
    let b = mapped(&random::<T>(seed + 2, n, cols), |i, _, entry| {
        entry.times_power_of_two(shifts[if keeps_symmetry { 0 } else { i }])
    });

    let b = if seed.is_multiple_of(2) { b } else { by_rows(&b) };
    let lu = Solver::new().method(Method::Lu).precision(Precision::Full).factor(&a).unwrap();
    let want = lu.solve(&b).unwrap().x;
    let size = want.as_slice().iter().map(|entry| entry.cast::<c64>().norm()).fold(0.0, f64::max);
    let agrees = |solution: Solution<T>| {
        assert_solves(a.view(), &solution, b.view());
        assert_near(&solution.x, |i, j| want[(i, j)], 50.0 * size / lu.rcond());
    };
    let (lower, upper) = Solver::new().inspect(&a).unwrap().bandwidths;
    agrees(backsolve::solve_banded((lower + 1, upper), compact(&a, lower + 1, upper), &b).unwrap());
    let fits = kind != 7 || n > 60;
    for solver in [Method::Auto, Method::BandLu, method][..2 + usize::from(fits)]
        .iter()
        .map(|&it| Solver::new().method(it))
    {
        agrees(solver.solve(&a, &b).unwrap());
        let factors = solver.factor(&a).unwrap();
        agrees(factors.solve(&b).unwrap());
        let c = random::<T>(seed + 3, n, cols);
        assert_solves(a.view().t(), &solver.solve_with(&factors, Transpose::Yes, &c).unwrap(), c.view());
        let ((sign, log), (want_sign, want_log)) = (factors.slogdet(), lu.slogdet());
        let tolerance = 1e3 * T::ROUNDOFF / lu.rcond() + 1e-9;
        assert!((sign - want_sign).cast::<c64>().norm() <= tolerance && (log - want_log).abs() <= tolerance);
    }
}

proptest! {
    #![proptest_config(config(96))]

    #[test]
    fn every_method_agrees_with_plain_lu(kind in 0..KINDS, seed in 0..1u64 << 40, n in 1..130usize,
            cols in prop_oneof![3 => 1..6usize, 1 => 17..40usize], spread in prop_oneof![Just(0.0), 0.0..0.1, 0.0..1.0]) {
        on_all_types!(check_against_lu, kind, seed, n, cols, spread);
    }
}
