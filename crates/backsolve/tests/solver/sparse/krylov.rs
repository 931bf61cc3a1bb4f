//! Each Krylov method, with each preconditioner and the caller's own parts.

use super::{Coo, KRYLOV, diffusion, scattered, unfinished};
use crate::{by_rows, on_all_types, random};
use backsolve::{Element, Error, Method, Preconditioner, Solver, Step, Stop};
use std::cell::RefCell;
use std::ops::ControlFlow::{Break, Continue};

#[test]
fn every_method_meets_the_check_with_every_preconditioner() {
    fn check<T: Element>() {
        let (definite, b) = (diffusion::<T>(&[9, 8, 7], 10.0, 1.0), by_rows(&random(1, 504, 2)));
        for method in KRYLOV {
            for &preconditioner in Preconditioner::ALL {
                let solver = Solver::new().method(method).preconditioner(preconditioner);
                for a in [&definite, &definite.map(|_, _, value| -value)] {
                    let report = a.solved(solver, &b).report;
                    assert_eq!((report.method, report.precision, report.rcond), (method, T::NAME, None));
                    assert!(report.backward_error <= 4.0 * T::ROUNDOFF, "{report:?}");
                }
                if matches!(method, Method::Gmres | Method::Bicgstab) && preconditioner != Preconditioner::Ic
                {
                    definite.convected().solved(solver, &b);
                }
            }
        }
    }
    on_all_types!(check);
}

#[test]
fn minres_solves_what_cg_refuses() {
    fn check<T: Element>() {
        let (a, b) = (diffusion::<T>(&[12, 11], 1.0, 1.0).shifted(-1.37), random(2, 132, 1));
        assert_eq!(
            unfinished(Solver::new().method(Method::Cg).solve_sparse(a.view(), &b)).stop,
            Stop::Indefinite
        );
        a.solved(Solver::new().method(Method::Minres), &b);
        let report = a.solved(Solver::new().preconditioner(Preconditioner::Jacobi), &b).report;
        assert_eq!((report.method, report.abandoned[0].method), (Method::Minres, Method::Cg));
    }
    on_all_types!(check);
}

#[test]
fn each_method_ends_after_as_many_steps_as_there_are_eigenvalues() {
    let (a, b) = (Coo::new(90, (0..90).map(|i| (i, i, [1.0, 2.0, 5.0][i % 3]))), random(3, 90, 1));
    for method in KRYLOV {
        let solver = Solver::new().method(method).preconditioner(Preconditioner::None).tolerance(1e-12);
        assert_eq!(solver.solve_sparse(a.view(), &b).unwrap().report.iterations, 3, "{method}");
    }
}

#[test]
fn tol_bounds_the_recomputed_residual() {
    let (even, b) = (diffusion::<f64>(&[30, 30], 100.0, 1.0), random(4, 900, 1));
    let uneven = even.convected().map(|i, _, value| value * 2f64.powi(i as i32 % 5 * 9));
    for (a, methods) in [(&even, &KRYLOV[..]), (&uneven, &KRYLOV[2..])] {
        let b = crate::mapped(&b, |i, _, entry| entry * a.entries().find(|&(row, ..)| row == i).unwrap().2);
        for (&method, tolerance) in methods.iter().flat_map(|method| [(method, 1e-3), (method, 1e-10)]) {
            let solution =
                Solver::new().method(method).tolerance(tolerance).solve_sparse(a.view(), &b).unwrap();
            let (_, residual) = a.errors(solution.x.col(0), b.col(0));
            assert!(residual <= tolerance && residual > 1e-4 * tolerance, "{method}: {residual}");
            assert!((solution.report.residual.unwrap() / residual - 1.0).abs() < 1e-6);
        }
    }
    let failed = unfinished(Solver::new().method(Method::Cg).tolerance(1e-19).solve_sparse(even.view(), &b));
    assert_eq!(failed.stop, Stop::ToleranceTooTight);
    assert!(even.errors(failed.best_iterate::<f64>().unwrap().col(0), b.col(0)).0 <= 4.0);
}

#[test]
fn the_callers_operator_preconditioner_and_callback_are_used() {
    fn check<T: Element>() {
        let (a, b) = (diffusion::<T>(&[10, 10], 1.0, 1.0), random::<T>(5, 100, 2));
        let factors = backsolve::factor(a.dense()).unwrap();
        let product = |x: &[T], y: &mut [T]| {
            a.multiply(x, y);
            Continue(())
        };
        let inverse = |x: &[T], y: &mut [T]| {
            y.copy_from_slice(factors.solve(x).unwrap().x.as_slice());
            Continue(())
        };
        for method in KRYLOV.into_iter().chain([Method::Auto]) {
            let steps = RefCell::new(Vec::<Step>::new());
            let record = |step| {
                steps.borrow_mut().push(step);
                Continue(())
            };
            let plain = Solver::new()
                .method(method)
                .iteration()
                .on_iteration(&record)
                .solve_operator(&product, &b)
                .unwrap();
            a.assert_solved(&plain, &b);
            let steps = steps.into_inner();
            assert_eq!(steps.iter().map(|step| step.iterations).max(), Some(plain.report.iterations));
            assert!(steps[0].column == 0 && steps[steps.len() - 1].column == 1 && steps[0].residual > 0.01);

            let helped = Solver::new().method(method).iteration().precondition_with(&inverse);
            for solution in [
                helped.solve_operator(&product, &b),
                helped.solve_sparse(a.view(), &b),
                helped.solve(a.dense(), &b),
            ] {
                let solution = solution.unwrap();
                a.assert_solved(&solution, &b);
                assert!(
                    solution.report.iterations <= 5 && solution.report.preconditioner == Some("custom"),
                    "{:?}",
                    solution.report
                );
            }
        }
    }
    on_all_types!(check);
}

#[test]
fn a_stopped_iteration_can_go_on_from_its_best_iterate() {
    let (a, b) = (diffusion::<f64>(&[20, 20], 1.0, 1.0), random(6, 400, 1));
    for method in KRYLOV {
        let solver = Solver::new().method(method).preconditioner(Preconditioner::Jacobi);
        let stop = |step: Step| if step.residual < 1e-7 { Break(()) } else { Continue(()) };
        let failed = unfinished(solver.iteration().on_iteration(&stop).solve_sparse(a.view(), &b));
        let best = failed.best_iterate::<f64>().unwrap();
        assert!(
            failed.stop == Stop::Callback
                && a.errors(best.col(0), b.col(0)).1 < 1.1e-7
                && failed.best_iterate::<f32>().is_none()
        );
        let resumed = solver.iteration().guess(best).solve_sparse(a.view(), &b).unwrap();
        a.assert_solved(&resumed, &b);
        assert!(resumed.report.iterations < a.solved(solver, &b).report.iterations);
    }
    assert_eq!(
        Solver::new().iteration().solve_operator(&|_, _| Break(()), &b).unwrap_err(),
        Error::Interrupted
    );
    let stopped = Solver::new().method(Method::Cg).on_progress(&|_| Break(())).solve_sparse(a.view(), &b);
    assert_eq!(stopped.unwrap_err(), Error::Interrupted);
}

#[test]
fn multigrid_needs_few_iterations_at_any_size_and_contrast() {
    for (sides, contrast, most) in [
        (&[20, 20, 20][..], 1.0, 25),
        (&[45, 45, 45], 1.0, 25),
        (&[300, 200], 1.0, 75),
        (&[30, 30, 30], 1e6, 70),
    ] {
        let a = diffusion::<f64>(sides, contrast, 1.0);
        for (a, threads, method) in
            [(&a, 1, Method::Cg), (&a, 5, Method::Cg), (&a.convected(), 3, Method::Gmres)]
        {
            if method == Method::Gmres && contrast > 1.0 {
                continue;
            }
            let solver =
                Solver::new().preconditioner(Preconditioner::Multigrid).tolerance(1e-10).threads(threads);
            let report = solver.solve_sparse(a.view(), random::<f64>(7, a.n, 1)).unwrap().report;
            assert!(
                report.method == method && report.iterations <= most && report.abandoned.is_empty(),
                "{sides:?}: {report:?}"
            );
        }
    }
}

#[test]
fn multigrid_needs_no_order_among_the_unknowns() {
    let grid = diffusion::<f64>(&[40, 40, 40], 1.0, 1.0);
    let a =
        Coo::new(grid.n, grid.entries().map(|(i, j, value)| (i * 7919 % grid.n, j * 7919 % grid.n, value)));
    let solver = Solver::new().preconditioner(Preconditioner::Multigrid).tolerance(1e-10).threads(16);
    assert!(solver.solve_sparse(a.view(), random::<f64>(7, a.n, 1)).unwrap().report.iterations <= 35);
}

#[test]
fn dense_and_band_input_can_be_iterated_on() {
    let (a, b) = (scattered::<f64>(8, 60, 2.0, 0), random(8, 60, 1));
    let solver = Solver::new().method(Method::Gmres);
    a.assert_solved(&solver.solve(a.dense(), &b).unwrap(), &b);
    let band = solver.solve_banded((0, 1), [[0.0, 1.0], [2.0, 4.0]], [3.0f64, 4.0]).unwrap();
    assert!(band.report.method == Method::Gmres && band.x.as_slice().iter().all(|x| (x - 1.0).abs() < 1e-15));
}
