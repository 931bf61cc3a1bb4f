//! Seeded random systems, scaled in every way.

use crate::*;
use backsolve::{Layout, Transpose};
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};

pub fn config(cases: u32) -> Config {
    Config {
        cases,
        rng_seed: RngSeed::Fixed(2),
        failure_persistence: None,
        max_shrink_iters: 50,
        ..Config::default()
    }
}

#[derive(Clone, Copy, Debug)]
struct Case {
    seed: u64,
    n: usize,
    cols: usize,
    definite: bool,
    row_major: bool,
    /// The spread of the rows' and the columns' exponents, as parts of the type's range.
    spread: (f64, f64),
}

fn cases() -> impl Strategy<Value = Case> {
    let spread = || prop_oneof![Just(0.0), 0.0..0.1, 0.0..0.6];
    (any::<u64>(), 1..70usize, prop_oneof![1..4usize, 14..150usize], any::<[bool; 2]>(), (spread(), spread()))
        .prop_map(|(seed, n, cols, [definite, row_major], spread)| Case {
            seed,
            n,
            cols,
            definite,
            row_major,
            spread,
        })
}

impl Case {
    fn exponents<T: Scalar>(&self) -> [Vec<i32>; 2] {
        let range = if T::ROUNDOFF > 1e-10 { 100.0 } else { 1000.0 };
        let draw = |seed, spread: f64| {
            random::<f64>(seed, self.n, 1).as_slice().iter().map(|it| (it * spread * range) as i32).collect()
        };
        let rows: Vec<i32> = draw(self.seed + 1, self.spread.0);
        [rows.clone(), if self.definite { rows } else { draw(self.seed + 2, self.spread.1) }]
    }

    /// A well-conditioned matrix, and the same with its rows and columns scaled.
    fn matrices<T: Scalar>(&self) -> (Mat<T>, Mat<T>) {
        let base = if self.definite {
            positive_definite(self.seed, self.n)
        } else {
            random::<T>(self.seed, self.n, self.n)
        };
        let [rows, cols] = self.exponents::<T>();
        let mut a =
            Mat::new(self.n, self.n, if self.row_major { Layout::RowMajor } else { Layout::ColMajor })
                .unwrap();
        a.view_mut().update(|i, j, _| base[(i, j)].times_power_of_two(rows[i] + cols[j]));
        (base, a)
    }

    fn right_sides<T: Scalar>(&self, exponents: &[i32]) -> Mat<T> {
        let b = random::<T>(self.seed + 3, self.n, self.cols);
        let b =
            mapped(&b, |i, j, entry| if j == 2 { T::ZERO } else { entry.times_power_of_two(exponents[i]) });
        if self.seed.is_multiple_of(2) { b } else { by_rows(&b) }
    }
}

fn check_solve<T: Element>(case: Case) {
    let ((base, a), [rows, cols]) = (case.matrices::<T>(), case.exponents::<T>());
    let b = case.right_sides::<T>(&rows);
    let plain = solved(Solver::new(), &base, &case.right_sides(&vec![0; case.n]));
    let size = plain.x.as_slice().iter().map(|entry| entry.cast::<c64>().norm()).fold(0.0, f64::max);
    for solver in solvers() {
        let Solution { x, report } = solved(solver, &a, &b);
        // Scaling rows and then columns does not undo the scaling of a matrix with a strong diagonal.
        if case.definite && report.method != Method::Cholesky {
            continue;
        }
        let unscaled = mapped(&x, |i, _, entry| entry.times_power_of_two(cols[i]));
        assert_near(
            &unscaled,
            |i, j| plain.x[(i, j)],
            100.0 * size / plain.report.rcond.unwrap().min(report.rcond.unwrap()),
        );
    }
}

fn check_factor<T: Element>(case: Case) {
    let ((base, a), [rows, cols]) = (case.matrices::<T>(), case.exponents::<T>());
    let (sign, log) = Solver::new().method(Method::Lu).factor(&base).unwrap().slogdet();
    let log = log + rows.iter().chain(&cols).sum::<i32>() as f64 * 2f64.ln();
    for solver in solvers().step_by(2) {
        let factors = solver.factor(&a).unwrap();
        let systems = [
            (Transpose::No, a.view(), &rows),
            (Transpose::Yes, a.view().t(), &cols),
            (Transpose::Adjoint, a.view().adjoint(), &cols),
        ];
        for (transpose, view, exponents) in systems {
            let b = case.right_sides::<T>(exponents);
            assert_solves(view, &solver.solve_with(&factors, transpose, &b).unwrap(), b.view());
        }
        let (got, tolerance) = (factors.slogdet(), 1e3 * T::ROUNDOFF / factors.rcond() + 1e-10);
        assert!(
            (got.0 - sign).cast::<c64>().norm() <= tolerance && (got.1 - log).abs() <= tolerance,
            "{got:?}, {sign} {log}"
        );
    }
}

fn check_rcond<T: Element>(case: Case) {
    let (a, _) = case.matrices::<T>();
    let solution = solved(Solver::new(), &a, &matrix(case.n, case.n, |i, j| f64::from(i == j)));
    let norm = |m: &Mat<T>| {
        (0..case.n).map(|j| m.col(j).iter().map(|it| it.cast::<c64>().norm()).sum()).fold(0.0, f64::max)
    };
    let ratio = solution.report.rcond.unwrap() * norm(&a) * norm(&solution.x);
    assert!(solution.report.equilibrated || (0.99..10.0).contains(&ratio), "{ratio}");
}

proptest! {
    #![proptest_config(config(48))]

    #[test]
    fn scaling_changes_nothing_but_the_scale(case in cases()) {
        on_all_types!(check_solve, case);
    }

    #[test]
    fn kept_factors_solve_every_transpose(case in cases()) {
        on_all_types!(check_factor, case);
    }

    #[test]
    fn the_condition_estimate_is_close(case in cases()) {
        on_all_types!(check_rcond, case);
    }
}
