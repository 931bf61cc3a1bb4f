//! Which factors are chosen, and when they are given up.

use crate::*;
use backsolve::{Error, Setback, Status};
use std::ops::ControlFlow;
use std::sync::Mutex;

const N: usize = 800;

fn path<T: Element>(solver: Solver<'_>, a: &Mat<T>, cols: usize) -> Vec<(Method, &'static str)> {
    let report = solved(solver, a, &random(9, a.rows(), cols)).report;
    let abandoned = report.abandoned.iter().map(|attempt| (attempt.method, attempt.precision));
    abandoned.chain([(report.method, report.precision)]).collect()
}

#[test]
fn low_precision_is_used_where_it_pays() {
    let (general, definite) = (random::<f64>(1, N, N), positive_definite::<f64>(1, N));
    assert_eq!(path(Solver::new(), &general, 1), [(Method::Lu, "f32")]);
    assert_eq!(path(Solver::new(), &definite, 1), [(Method::Cholesky, "f32")]);
    assert_eq!(path(Solver::new(), &random::<c64>(1, 400, 400), 1), [(Method::Lu, "c32")]);
    assert_eq!(path(Solver::new(), &general, 60), [(Method::Lu, "f64")]);
    assert_eq!(path(Solver::new(), &random::<f64>(1, 50, 50), 1), [(Method::Lu, "f64")]);
    assert_eq!(path(Solver::new().precision(Precision::Full), &general, 1), [(Method::Lu, "f64")]);
}

#[test]
fn hopeless_low_precision_is_left_for_full() {
    let geometric = |k: usize| 1e-11f64.powf(k as f64 / N as f64);
    for (symmetric, method) in [(false, Method::Lu), (true, Method::Cholesky)] {
        let a = with_singular_values(N, symmetric, geometric);
        assert_eq!(path(Solver::new(), &a, 1), [(method, "f32"), (method, "f64")]);
    }
}

#[test]
fn gmres_rescues_a_few_small_singular_values() {
    let a = with_singular_values(N, false, |k| if k == 300 { 3e-8 } else { 1.0 });
    assert_eq!(path(Solver::new(), &a, 2), [(Method::Lu, "f32")]);
}

#[test]
fn the_condition_limit_is_one_over_u() {
    for (symmetric, solver) in
        [true, false].into_iter().flat_map(|it| solvers().map(move |solver| (it, solver)))
    {
        let near = |gap: f64| from_rows::<f64, 2>(&[[1.0, if symmetric { 1.0 } else { -1.0 }], [1.0, gap]]);
        let gap = |exponent| (1.0 + 2f64.powi(exponent)) * if symmetric { 1.0 } else { -1.0 };
        // The condition is 4/gap.
        let rcond = solved(solver, &near(gap(-49)), &random(1, 2, 1)).report.rcond.unwrap();
        assert!((rcond * 2f64.powi(51) - 1.0).abs() < 0.3, "{rcond}");
        assert_eq!(solver.solve(near(gap(-52)), [1.0, 2.0]).unwrap_err().status(), Status::Singular);
    }
    let hilbert = matrix::<f64>(14, 14, |i, j| 1.0 / (1 + i + j) as f64);
    for solver in solvers() {
        assert_eq!(solver.solve(&hilbert, times_ones(&hilbert)).unwrap_err().status(), Status::Singular);
        let report = solved(solver.allow_ill_conditioned(true), &hilbert, &times_ones(&hilbert)).report;
        assert!(report.rcond.unwrap() < f64::ROUNDOFF);
    }
}

#[test]
fn single_precision_input_is_refused_only_by_the_two_norm() {
    // One small singular value, with a concentrated left and a spread right vector: κ₁ is about √n κ₂.
    let orthogonal = with_singular_values(400, false, |k| if k % 3 == 0 { 1.0 } else { -1.0 });
    let nearly_twins = |gap: f64| {
        matrix::<f32>(400, 400, |i, j| {
            if i == 0 { orthogonal[(1, j)] + gap * orthogonal[(0, j)] } else { orthogonal[(i, j)] }
        })
    };
    assert_eq!(path(Solver::new(), &nearly_twins(3e-7), 1), [(Method::Lu, "f32"), (Method::Lu, "f64")]);
    assert_eq!(
        backsolve::solve(nearly_twins(1e-8), random(1, 400, 1)).unwrap_err().status(),
        Status::Singular
    );
}

#[test]
fn a_wrong_guess_of_cholesky_costs_time_only() {
    let mut indefinite = positive_definite::<f64>(1, N);
    indefinite[(N - 1, N - 1)] = 1e-3;
    let report = solved(Solver::new(), &indefinite, &random(1, N, 1)).report;
    assert_eq!(
        (report.abandoned[0].reason, report.abandoned.len(), report.precision),
        (Setback::Indefinite, 1, "f32")
    );

    let mut unsymmetric = positive_definite::<f64>(1, N);
    unsymmetric[(3, 5)] += 1e-13;
    assert_eq!(path(Solver::new(), &unsymmetric, 1), [(Method::Lu, "f32")]);

    for (a, why) in [(indefinite, "not positive definite"), (unsymmetric, "A[5, 3]")] {
        let error = Solver::new().method(Method::Cholesky).solve(&a, random(1, N, 1)).unwrap_err();
        assert!(error.status() == Status::InvalidInput && error.to_string().contains(why), "{error}");
    }
}

#[test]
fn progress_is_reported_on_the_callers_thread_and_can_stop_the_work() {
    let (a, b, caller) = (random::<f64>(1, N, N), random::<f64>(2, N, 1), std::thread::current().id());
    let fractions = Mutex::new(Vec::new());
    let record = |fraction| {
        assert_eq!(std::thread::current().id(), caller);
        fractions.lock().unwrap().push(fraction);
        ControlFlow::Continue(())
    };
    solved(Solver::new().threads(1).on_progress(&record), &a, &b);
    let fractions = fractions.into_inner().unwrap();
    assert!(
        fractions.len() > 5 && fractions.is_sorted() && fractions.iter().all(|it| (0.0..=1.0).contains(it))
    );
    let stop = |_| ControlFlow::Break(());
    assert_eq!(Solver::new().on_progress(&stop).solve(&a, &b).unwrap_err(), Error::Interrupted);
}

#[test]
fn any_number_of_threads_gives_the_same_bits_each_time() {
    for a in [random::<f64>(1, N, N), positive_definite(1, N)] {
        for (threads, cols) in [(1, 1), (3, 1), (7, 300), (64, 2)] {
            let (solver, b) = (Solver::new().threads(threads), random::<f64>(2, N, cols));
            let first = solver.solve(&a, &b).unwrap();
            assert!(
                backward_error(
                    a.view(),
                    first.x.view().block(.., cols - 1..),
                    b.view().block(.., cols - 1..),
                    false
                ) < 20.0
            );
            assert_eq!(first.x.as_slice(), solver.solve(&a, &b).unwrap().x.as_slice());
        }
    }
}
