//! Inputs of the kinds that broke other iterative solvers.

use super::{Coo, KRYLOV, diffusion, scattered, unfinished};
use crate::{mapped, matrix, on_all_types, random};
use backsolve::{Element, Error, Mat, Method, Preconditioner, Scalar, Solver, SparseRef, Status, Stop};
use std::ops::ControlFlow::Continue;

fn unit<T: Scalar>(n: usize) -> Mat<T> {
    matrix(n, 1, |i, _| f64::from(i == 0))
}

#[test]
fn zero_and_an_exact_guess_take_no_iteration() {
    fn check<T: Element>() {
        let (a, x) = (diffusion::<T>(&[7, 7], 1.0, 1.0), random::<T>(1, 49, 1));
        let (zeros, mut b) = (Mat::zeros(49, 1).unwrap(), vec![T::ZERO; 49]);
        a.multiply(x.col(0), &mut b);
        for solver in KRYLOV
            .map(|method| Solver::new().method(method))
            .into_iter()
            .flat_map(|solver| [solver, solver.tolerance(1e-5)])
        {
            let solution = solver.iteration().guess(&x).solve_sparse(a.view(), &b).unwrap();
            assert_eq!((solution.report.iterations, solution.x.as_slice()), (0, x.as_slice()));
            let solution = solver.iteration().guess(&x).solve_sparse(a.view(), &zeros).unwrap();
            assert_eq!((solution.report.iterations, solution.x.as_slice()), (0, zeros.as_slice()));
        }
    }
    on_all_types!(check);
}

#[test]
fn a_preconditioner_cannot_hide_a_residual() {
    let hide = |x: &[f64], y: &mut [f64]| {
        y.copy_from_slice(&[x[0], 1e-14 * x[1]]);
        Continue(())
    };
    for solver in KRYLOV
        .map(|method| Solver::new().method(method))
        .into_iter()
        .flat_map(|solver| [solver, solver.tolerance(1e-10)])
    {
        match solver.iteration().precondition_with(&hide).solve([[1.0, 0.0], [0.0, 2.0]], [1.0, 1.0]) {
            Ok(solution) => crate::assert_near(&solution.x, |i, _| [1.0, 0.5][i], 1e7),
            Err(error) => assert_eq!(error.status(), Status::NotConverged),
        }
    }
}

#[test]
fn the_cap_holds_inside_a_cycle() {
    let a = diffusion::<f64>(&[50], 1.0, 1.0);
    for (method, cap) in KRYLOV.into_iter().flat_map(|method| [(method, 6), (method, 0)]) {
        let solver = Solver::new().method(method).restart(4).max_iterations(cap).tolerance(1e-12);
        let failed = unfinished(solver.solve_sparse(a.view(), unit::<f64>(50)));
        assert_eq!((failed.stop, failed.report.iterations), (Stop::Cap, cap));
        let residual = a.errors(failed.best_iterate().unwrap().col(0), unit(50).col(0)).1;
        assert!((failed.report.residual.unwrap() - residual).abs() < 1e-12 && (residual < 1.0) == (cap > 0));
    }
}

#[test]
fn a_huge_iterate_is_no_answer() {
    fn check<T: Element>() {
        for sides in [&[200][..], &[15, 14]] {
            let a = diffusion::<T>(sides, 1.0, 0.0)
                .map(|_, _, value| T::from_real(value.re()).phase().times(value.modulus()));
            let (b, product) = (unit::<T>(a.n), |x: &[T], y: &mut [T]| {
                a.multiply(x, y);
                Continue(())
            });
            for solver in KRYLOV.into_iter().chain([Method::Auto]).map(|method| Solver::new().method(method))
            {
                let stored = Preconditioner::ALL
                    .iter()
                    .map(|&one| solver.preconditioner(one).solve_sparse(a.view(), &b));
                for outcome in stored.chain([solver.iteration().solve_operator(&product, &b)]) {
                    let status = outcome.map(|solution| solution.report).unwrap_err().status();
                    assert!(matches!(status, Status::Singular | Status::NotConverged));
                }
            }
        }
    }
    on_all_types!(check);
}

#[test]
fn stagnation_is_reported_and_auto_gets_past_it() {
    for n in [8, 500] {
        let (a, b) = (Coo::new(n, (0..n).map(|i| ((i + 1) % n, i, 1.0))), unit::<f64>(n));
        let failed = unfinished(Solver::new().method(Method::Gmres).restart(4).solve_sparse(a.view(), &b));
        assert_eq!((failed.stop, failed.report.iterations), (Stop::Stagnated, 4));
        a.solved(Solver::new(), &b);
        a.solved(Solver::new().restart(4).preconditioner(Preconditioner::None), &b);
    }
}

#[test]
fn powers_of_two_change_no_status() {
    fn check<T: Element>() {
        let top = <T::Real as backsolve_core::Real>::MAX_EXPONENT;
        let (plain, b) = (diffusion::<T>(&[20, 6], 1.0, 1.0), random::<T>(2, 120, 1));
        for method in KRYLOV.into_iter().chain([Method::Lu, Method::Cholesky]) {
            let solver = Solver::new().method(method);
            let want = plain.solved(solver, &b).x;
            for (of_a, of_b) in [
                (top - 3, top - 3),
                (12 - top, 12 - top),
                (top / 2, 0),
                (0, top - 8),
                (-top / 2, -top / 2 - 9),
            ] {
                let a = plain.map(|_, _, value| value.times_power_of_two(of_a));
                let x = solver
                    .solve_sparse(a.view(), mapped(&b, |_, _, entry| entry.times_power_of_two(of_b)))
                    .unwrap()
                    .x;
                crate::assert_near(
                    &mapped(&x, |_, _, entry| entry.times_power_of_two(of_a - of_b)),
                    |i, _| want[(i, 0)],
                    2000.0,
                );
            }
            let (a, b) = (
                plain.map(|_, _, value| value.times_power_of_two(-top / 2)),
                mapped(&b, |_, _, entry| entry.times_power_of_two(top - 2)),
            );
            assert_eq!(solver.solve_sparse(a.view(), b).unwrap_err(), Error::OutOfRange { scalar: T::NAME });
        }
    }
    on_all_types!(check);
}

#[test]
fn a_small_row_cannot_hide() {
    let (plain, size) = (scattered::<f64>(3, 300, 2.0, 0), |i: usize| 10f64.powi(i as i32 % 7 * 40 - 120));
    let (a, b) = (
        plain.map(|i, _, value| value * size(i)),
        mapped(&random(3, 300, 1), |i, _, entry: f64| entry * size(i)),
    );
    for method in [Method::Gmres, Method::Bicgstab, Method::Lu] {
        a.solved(Solver::new().method(method), &b);
    }
    if let Ok(solution) = Solver::new().iteration().solve_operator(
        &|x, y| {
            a.multiply(x, y);
            Continue(())
        },
        &b,
    ) {
        a.assert_solved(&solution, &b);
    }
}

#[test]
fn entries_that_are_not_finite_are_named() {
    let (a, b) = (diffusion::<f64>(&[20, 20], 1.0, 1.0), random::<f64>(4, 400, 1));
    let named = |outcome: Result<_, Error>| match outcome.map(drop) {
        Err(Error::NotFinite { operand, row, col, .. }) => (operand, row, col),
        other => panic!("{other:?}"),
    };
    for (method, bad) in [Method::Auto, Method::Cg, Method::Lu]
        .into_iter()
        .flat_map(|method| [(method, f64::NAN), (method, f64::INFINITY)])
    {
        let (solver, spoiled) =
            (Solver::new().method(method), mapped(&b, |i, _, entry| if i == 9 { bad } else { entry }));
        assert_eq!(
            named(
                solver.solve_sparse(
                    a.map(|i, j, value| if (i, j) == (25, 5) { bad } else { value }).view(),
                    &b
                )
            ),
            ("A", 25, 5)
        );
        assert_eq!(named(solver.solve_sparse(a.view(), &spoiled)), ("B", 9, 0));
        assert_eq!(named(solver.iteration().guess(&spoiled).solve_sparse(a.view(), &b)), ("X0", 9, 0));
    }
    for method in KRYLOV {
        let failed = unfinished(Solver::new().method(method).iteration().solve_operator(
            &|_, y| {
                y.fill(f64::NAN);
                Continue(())
            },
            &b,
        ));
        assert!(failed.best_iterate::<f64>().unwrap().as_slice().iter().all(|&x| x == 0.0));
    }
}

#[test]
fn empty_and_tiny_systems_have_the_right_shape() {
    let none: &[u32] = &[];
    for &method in Method::ALL
        .iter()
        .filter(|&&method| !matches!(method, Method::Svd | Method::Lsmr | Method::BlockDiagonal))
    {
        let solver = Solver::new().method(method);
        let x = solver
            .solve_sparse(SparseRef::<f64>::coo((0, 0), none, none, &[]), Mat::zeros(0, 2).unwrap())
            .unwrap()
            .x;
        assert_eq!((x.rows(), x.cols()), (0, 2));
        let one = SparseRef::coo((1, 1), &[0], &[0], &[4.0]);
        assert_eq!(solver.solve_sparse(one, [2.0]).unwrap().x.as_slice(), [0.5]);
        assert_eq!(solver.solve_sparse(one, Mat::zeros(1, 0).unwrap()).unwrap().x.cols(), 0);
        assert!(solver.solve_sparse(SparseRef::coo((3, 3), none, none, &[]), [1.0; 3]).is_err());
    }
    assert_eq!(
        Solver::new().iteration().solve_operator(&|_, _| Continue(()), [0f64; 0]).unwrap().x.rows(),
        0
    );
}

#[test]
fn options_that_do_not_fit_are_refused() {
    let (a, b) = (diffusion::<f64>(&[9, 9], 1.0, 1.0).convected(), random::<f64>(5, 81, 1));
    let (same, cg) = (
        |x: &[f64], y: &mut [f64]| {
            y.copy_from_slice(x);
            Continue(())
        },
        Solver::new().method(Method::Cg),
    );
    for (outcome, message) in [
        (cg.solve_sparse(a.view(), &b), "not symmetric, as A[0, 1] is -1.3"),
        (Solver::new().preconditioner(Preconditioner::Ic).solve_sparse(a.view(), &b), "use ilu"),
        (
            Solver::new().method(Method::Lu).preconditioner(Preconditioner::Ilu).solve_sparse(a.view(), &b),
            "takes no preconditioner",
        ),
        (Solver::new().restart(0).solve_sparse(a.view(), &b), "restart must be"),
        (cg.iteration().guess(&[1.0]).solve_sparse(a.view(), &b), "the first guess is 1×1"),
        (Solver::new().method(Method::Lu).iteration().solve_operator(&same, &b), "only products"),
        (cg.preconditioner(Preconditioner::Jacobi).iteration().solve_operator(&same, &b), "only products"),
        (
            cg.preconditioner(Preconditioner::Jacobi)
                .iteration()
                .precondition_with(&same)
                .solve_sparse(a.view(), &b),
            "two preconditioners",
        ),
        (cg.solve_sparse(a.view(), [1.0]), "81 rows"),
        (Solver::new().method(Method::Svd).solve_sparse(a.view(), &b), "lstsq only"),
    ] {
        let error = outcome.unwrap_err();
        assert!(error.status() == Status::InvalidInput && error.to_string().contains(message), "{error}");
    }
    assert!(cg.factor_sparse(a.view()).unwrap_err().to_string().contains("makes no factors"));
}
