//! Small systems are solved in one pass, which must agree with the ladder that a named method climbs.

use crate::{by_rows, mapped, positive_definite, random, solved, with_singular_values};
use backsolve::{Element, Method, Solver, Status, c64};

#[test]
fn one_pass_agrees_with_the_ladder() {
    fn check<T: Element>(n: usize, cols: usize) {
        let b = random::<T>(2, n, cols);
        for (a, method) in [(random(n as u64, n, n), Method::Lu), (positive_definite(1, n), Method::Cholesky)]
        {
            let refined = solved(Solver::new().method(method), &a, &b);
            for a in [by_rows(&a), a] {
                let quick = solved(Solver::new(), &a, &b);
                let (rcond, reference) = (quick.report.rcond.unwrap(), refined.report.rcond.unwrap());
                assert_eq!((quick.report.method, quick.report.iterations), (method, 0), "order {n}");
                assert!((0.1..10.0).contains(&(rcond / reference)), "order {n}: {rcond} against {reference}");
                let size = refined.x.as_slice().iter().map(|x| x.cast::<c64>().norm()).fold(0.0, f64::max);
                let is_near = |(&x, &y): (&T, &T)| (x - y).cast::<c64>().norm() <= 1e-14 * size / reference;
                assert!(quick.x.as_slice().iter().zip(refined.x.as_slice()).all(is_near), "order {n}");
            }
        }
    }
    for (n, cols) in [(3, 1), (7, 2), (12, 8), (13, 1), (17, 3), (21, 16), (40, 1), (67, 4), (120, 1)] {
        check::<f64>(n, cols);
        check::<c64>(n, cols);
    }
}

#[test]
fn what_is_in_doubt_goes_to_the_ladder() {
    for (n, symmetric) in [4, 9, 33, 70].into_iter().flat_map(|n| [(n, false), (n, true)]) {
        // B is consistent, so only the probe can tell.
        let a = with_singular_values(n, symmetric, |k| if k == 1 { 0.0 } else { 1.0 });
        match Solver::new().solve(&a, a.col(0)) {
            // Rounding in A itself can leave it just regular.
            Ok(solution) => assert!(solution.report.rcond.is_some_and(|rcond| rcond < 1e-15), "order {n}"),
            Err(error) => assert_eq!(error.status(), Status::Singular),
        }

        let (a, b) = (positive_definite::<f64>(3, n), random(4, n, 1));
        let changed = |value: fn(f64) -> f64| {
            mapped(&a, |i, j, entry| if (i, j) == (1, 2) { value(entry) } else { entry })
        };
        assert_eq!(solved(Solver::new(), &changed(f64::next_up), &b).report.method, Method::Lu);
        assert_eq!(
            Solver::new().solve(changed(|_| f64::NAN), &b).unwrap_err().status(),
            Status::InvalidInput
        );
    }
}

#[test]
fn a_probe_that_misses_the_worst_direction_does_not_flatter_the_condition() {
    let a = [[0.4919046631114728, -0.49993445960604055], [-0.49993445960604055, 0.508095536888527]];
    let rcond = Solver::new().solve(a, [1.0, 2.0]).unwrap().report.rcond.unwrap();
    assert!((0.9e-7..3e-7).contains(&rcond), "{rcond}");
}

#[test]
fn threads_share_a_definite_matrix_and_miss_no_entry() {
    let (n, b) = (331, random::<f64>(4, 331, 2));
    let a = positive_definite::<f64>(3, n);
    let alone = solved(Solver::new().threads(1), &a, &b);
    assert_eq!((alone.report.method, alone.report.iterations), (Method::Cholesky, 0));
    for solver in [2, 3, 64].map(|threads| Solver::new().threads(threads)) {
        assert_eq!(solved(solver, &a, &b).x.as_slice(), alone.x.as_slice());
        for at in [(1, 2), (170, 30), (n - 2, n - 3)] {
            let skewed = mapped(&a, |i, j, entry| if (i, j) == at { entry.next_up() } else { entry });
            assert_eq!(solved(solver, &skewed, &b).report.method, Method::Lu);
            let is_raised = |i, j| (i, j) == at || (j, i) == at;
            let indefinite = mapped(&a, |i, j, entry| if is_raised(i, j) { 3.0 * a[(i, i)] } else { entry });
            assert_ne!(solved(solver, &indefinite, &b).report.method, Method::Cholesky);
        }
    }
}

#[test]
fn kept_factors_correct_only_what_can_gain() {
    let (a, b) = (positive_definite::<f64>(3, 40), random::<f64>(4, 40, 1));
    let report = Solver::new().factor(&a).unwrap().solve(&b).unwrap().report;
    assert!(report.iterations == 0 && report.backward_error <= 2.0 * f64::EPSILON, "{report:?}");
    let scaled = mapped(&a, |i, _, entry| entry * 3f64.powi(i as i32));
    assert!(Solver::new().factor(&scaled).unwrap().solve(&b).unwrap().report.iterations > 0);
}
