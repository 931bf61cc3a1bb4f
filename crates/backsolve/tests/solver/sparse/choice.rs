//! What `auto` does with large matrices.

use super::{Coo, diffusion, scattered, unfinished};
use crate::{on_all_types, random};
use backsolve::{Element, Method, Setback, Solver, Status, Stop};

#[test]
fn large_systems_are_iterated_on() {
    fn check<T: Element>() {
        let grid = diffusion::<T>(&[30, 25, 20], 10.0, 1.0);
        let rounded =
            grid.map(|i, j, value| if i < j { value * T::from_f64(1.0 + 4.0 * T::ROUNDOFF) } else { value });
        for (a, method, preconditioner) in [
            (grid.clone(), Method::Cg, "multigrid"),
            (rounded, Method::Cg, "multigrid"),
            (grid.map(|i, j, value| if i == j { value + value } else { value }), Method::Cg, "jacobi"),
            (diffusion::<T>(&[30, 25, 20], 1.0, 1.0).convected(), Method::Gmres, "multigrid"),
            (scattered(1, 15_000, 1.0, 0), Method::Bicgstab, "jacobi"),
        ] {
            let (b, solver) = (random(1, 15_000, 1), Solver::new().threads(3));
            let solution = a.solved(solver, &b);
            let report = &solution.report;
            assert!(
                (report.method, report.preconditioner) == (method, Some(preconditioner))
                    && report.abandoned.is_empty(),
                "{report:?}"
            );
            assert_eq!(solver.inspect_sparse(a.view()).unwrap().method, method);
            assert_eq!(solver.solve_sparse(a.view(), &b).unwrap().x.as_slice(), solution.x.as_slice());
        }
    }
    on_all_types!(check);
}

#[test]
fn strong_dominance_makes_a_smaller_system_worth_iterating_on() {
    let method = |n, diagonal| {
        scattered::<f64>(7, n, diagonal, 0).solved(Solver::new(), &random(7, n, 1)).report.method
    };
    assert_eq!([method(2100, 4.0), method(1000, 4.0)], [Method::Bicgstab, Method::Lu]);
}

#[test]
fn many_right_hand_sides_repay_factors() {
    let a = diffusion::<f64>(&[110, 100], 1.0, 1.0);
    assert_eq!(a.solved(Solver::new(), &random(2, a.n, 1)).report.method, Method::Cg);
    assert_eq!(a.solved(Solver::new(), &random(2, a.n, 24)).report.method, Method::Cholesky);
}

#[test]
fn an_iteration_that_goes_nowhere_is_left_early() {
    // The rows of a matrix with heavy fill, in another order.
    let grid = diffusion::<f64>(&[24, 24, 24], 1.0, 1.0);
    let (a, b) = (
        Coo::new(grid.n, grid.entries().map(|(i, j, value)| (i * 11 % grid.n, j, value))),
        random(3, grid.n, 1),
    );
    let report = a.solved(Solver::new(), &b).report;
    let made = report.abandoned.iter().map(|attempt| match attempt.reason {
        Setback::Iteration { iterations, .. } => iterations,
        _ => 0,
    });
    assert!(
        report.method == Method::Lu && made.max().is_some_and(|made| (1..2000).contains(&made)),
        "{report:?}"
    );

    let failed =
        unfinished(Solver::new().memory_limit(1 << 20).max_iterations(50).solve_sparse(a.view(), &b));
    assert!(failed.stop == Stop::Cap && failed.to_string().contains("over the memory limit"), "{failed}");
}

#[test]
fn a_large_singular_system_has_an_answer_only_if_it_is_consistent() {
    let a = diffusion::<f64>(&[24, 24, 20], 1.0, 0.0);
    let mut b = random::<f64>(4, a.n, 1);
    assert_eq!(backsolve::solve_sparse(a.view(), &b).unwrap_err().status(), Status::Singular);
    a.multiply(random(5, a.n, 1).col(0), b.col_mut(0));
    assert_eq!(a.solved(Solver::new(), &b).report.abandoned, []);

    // Many small parts, each with no boundary.
    let part = diffusion::<f64>(&[4, 3], 10.0, 0.0);
    let parts = (0..50)
        .flat_map(|k| part.entries().map(move |(i, j, value)| (a.n + 12 * k + i, a.n + 12 * k + j, value)));
    let (a, mut b) = (Coo::new(a.n + 600, a.entries().chain(parts)), random::<f64>(4, a.n + 600, 1));
    a.multiply(random(5, a.n, 1).col(0), b.col_mut(0));
    let report = a.solved(Solver::new(), &b).report;
    assert!(report.abandoned.is_empty() && report.iterations < 90, "{report:?}");
}

#[test]
fn a_nearly_full_matrix_goes_to_the_dense_side() {
    let full = random::<f64>(6, 400, 400);
    let a = Coo::new(400, (0..160_000).step_by(3).map(|k| (k / 400, k % 400, full[(k / 400, k % 400)])));
    let b = random(6, 400, 1);
    assert_eq!(
        a.solved(Solver::new(), &b).report.precision,
        backsolve::solve(a.dense(), &b).unwrap().report.precision
    );
}
