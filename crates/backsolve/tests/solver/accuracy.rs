//! Answers that a small normwise backward error alone would not make as good as LAPACK's.

use crate::*;

/// Each entry's relative error, for a system whose B is exact.
fn assert_recovers(solver: Solver<'_>, a: &Mat<f64>, x: &Mat<f64>, roundoffs: f64) {
    let b = matrix(a.rows(), x.cols(), |i, col| {
        -exact_difference(0.0, (0..a.cols()).map(|j| (a[(i, j)], x[(j, col)])))
    });
    let got = solved(solver, a, &b).x;
    assert_near(&mapped(&got, |i, col, entry| entry / x[(i, col)]), |_, _| 1.0, roundoffs);
}

/// Numbers of few digits, between 1 and 2.
fn short(seed: u64, rows: usize, cols: usize) -> Mat<f64> {
    mapped(&random::<f64>(seed, rows, cols), |_, _, entry| 1.5 + (entry * 1e9).round() / 2f64.powi(30))
}

#[test]
fn a_heavy_row_does_not_end_refinement_early() {
    for seed in 0..6 {
        let entry = |i, j, noise: f64| {
            if i == 0 { 1.0 } else { (noise * 30.0).round() / 256.0 + 3.0 * f64::from(i == j) }
        };
        let a = mapped(&random(seed, 900, 900), entry);
        assert_recovers(Solver::new(), &a, &short(seed, 900, 1), 16.0);
    }
}

#[test]
fn scaled_columns_cost_no_accuracy() {
    let n = 200;
    let shifts: Vec<_> = random::<f64>(1, n, 1).as_slice().iter().map(|it| (it * 26.0) as i32).collect();
    let a = matrix(n, n, |i, j| [4.0, -1.0, 0.0][i.abs_diff(j).min(2)].times_power_of_two(shifts[j]));
    for (solver, cols) in solvers().flat_map(|solver| [(solver, 1), (solver, 40)]) {
        assert_recovers(
            solver,
            &a,
            &mapped(&short(2, n, cols), |i, _, entry| entry.times_power_of_two(-shifts[i])),
            32.0,
        );
    }
}

#[test]
fn growth_cannot_hide_among_many_columns() {
    for (n, growing) in [(10, 10), (20, 20), (70, 9), (70, 14)] {
        let grows = |i: usize, j: usize| if j == growing - 1 { 1.0 } else { -f64::from(i > j) };
        let a = matrix::<f64>(n, n, |i, j| {
            if i == j {
                1.0
            } else if i.max(j) < growing {
                grows(i, j)
            } else {
                0.0
            }
        });
        let solver = Solver::new().method(Method::Lu);
        for seed in 0..60 {
            let noise = random::<f64>(seed, n, 60);
            solved(solver, &a, &noise);
            solved(
                solver,
                &a,
                &mapped(
                    &noise,
                    |_, col, entry| if col as u64 == seed { entry } else { (entry * 9.0).round() },
                ),
            );
        }
    }
}

#[test]
fn small_entries_beside_huge_ones_are_kept() {
    for solver in solvers() {
        assert_eq!(
            solver.solve([[1e-200, 0.0], [0.0, 1e200]], [1.0, 1.0]).unwrap().x.as_slice(),
            [1e200, 1e-200]
        );
        let b = [1e30f32, 1e-20, 3e-38];
        assert_eq!(solver.solve(matrix::<f32>(3, 3, |i, j| f64::from(i == j)), b).unwrap().x.as_slice(), b);
    }
}

#[test]
fn bad_input_is_named_before_singularity() {
    let b = matrix::<f64>(3, 5, |i, j| if (i, j) == (1, 3) { f64::NAN } else { 1.0 });
    assert_eq!(backsolve::solve([[0.0; 3]; 3], b).unwrap_err().status(), backsolve::Status::InvalidInput);
}

#[test]
fn an_unknown_with_a_tiny_column_lowers_the_digits_to_trust() {
    let a = mapped(&random::<f64>(1, 400, 400), |_, j, entry| {
        (entry * 20.0).round() * if j == 0 { 2f64.powi(-40) } else { 1.0 }
    });
    let solution = solved(Solver::new(), &a, &times_ones(&a));
    let error = solution.x.as_slice().iter().map(|x| (x - 1.0).abs()).fold(0.0, f64::max);
    let digits = solution.report.digits().unwrap();
    assert!(digits < 4 && error <= 10f64.powi(-(digits as i32)), "{digits}, {error}");
}
