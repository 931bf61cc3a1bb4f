//! Iterations on rows, maps and guesses of extreme sizes.

use super::{Coo, KRYLOV, diffusion, scattered, unfinished};
use crate::{matrix, on_all_types, random};
use backsolve::{Element, Error, Method, Preconditioner, Scalar, Solver};
use backsolve_core::Real;
use std::ops::ControlFlow::Continue;

const GENERAL: [Method; 2] = [Method::Gmres, Method::Bicgstab];

#[test]
fn rows_of_any_spread_are_solved() {
    fn check<T: Element>() {
        let (top, b) = (T::Real::MAX_EXPONENT, random::<T>(3, 90, 1));
        for spread in [top / 3, 2 * top / 3] {
            let a = scattered::<T>(1, 90, 4.0, 0)
                .map(|i, _, value| value.times_power_of_two((i as i32 % 3 - 1) * spread));
            for solver in GENERAL.map(|method| Solver::new().method(method)) {
                let x = solver.solve_sparse(a.view(), &b).unwrap().x;
                // The same system with even rows, whose residual the oracle can hold.
                let even = |i: usize, value: T| value.times_power_of_two((1 - i as i32 % 3) * spread);
                let b: Vec<T> = (0..90).map(|i| even(i, b[(i, 0)])).collect();
                assert!(a.map(|i, _, value| even(i, value)).errors(x.col(0), &b).0 <= 17.0);
            }
        }
    }
    on_all_types!(check);
}

#[test]
fn small_rows_do_not_hide_a_huge_iterate() {
    for (side, seed) in [2, 3].into_iter().flat_map(|side| (0..40).map(move |seed| (side, seed))) {
        let (n, draws) = (side * side, random::<f64>(seed, side * side, 1));
        let a = diffusion::<f32>(&[side, side], 1.0, 0.0)
            .map(|i, _, value| value.times_power_of_two((60.0 * draws[(i, 0)]) as i32));
        let b = matrix::<f32>(n, 1, |i, _| f64::from(i + 1 == n));
        for (method, &one) in
            GENERAL.into_iter().flat_map(|method| Preconditioner::ALL.iter().map(move |one| (method, one)))
        {
            assert!(Solver::new().method(method).preconditioner(one).solve_sparse(a.view(), &b).is_err());
        }
    }
}

#[test]
fn tol_counts_what_scaling_takes_from_b() {
    let (small, large) = (2f32.powi(-100), 2f32.powi(100));
    let a = Coo::new(3, [(0, 0, small), (1, 1, large), (1, 2, large), (2, 2, large)]);
    for method in GENERAL {
        match Solver::new().method(method).tolerance(1e-4).solve_sparse(a.view(), [1.0; 3]) {
            Ok(solution) => assert!(a.errors(solution.x.col(0), &[1.0; 3]).1 <= 1e-4),
            failed => assert!(unfinished(failed).report.residual.unwrap() > 1e-4),
        }
    }
}

#[test]
fn operators_and_preconditioners_may_have_any_scale() {
    fn check<T: Element>() {
        let (plain, b) = (diffusion::<T>(&[9, 8], 1.0, 1.0), random::<T>(2, 72, 1));
        for exponent in [2, -2].map(|thirds| thirds * T::Real::MAX_EXPONENT / 3) {
            let a = plain.map(|_, _, value| value.times_power_of_two(exponent));
            let product = |x: &[T], y: &mut [T]| {
                a.multiply(x, y);
                Continue(())
            };
            let inverse = |x: &[T], y: &mut [T]| {
                y.iter_mut().zip(x).for_each(|(y, x)| *y = x.times_power_of_two(-exponent));
                Continue(())
            };
            for iteration in KRYLOV.map(|method| Solver::new().method(method).max_iterations(200).iteration())
            {
                a.assert_solved(&iteration.solve_operator(&product, &b).unwrap(), &b);
                a.assert_solved(
                    &iteration.precondition_with(&inverse).solve_sparse(a.view(), &b).unwrap(),
                    &b,
                );
            }
        }
    }
    on_all_types!(check);
}

#[test]
fn a_subnormal_operator_keeps_its_digits() {
    let (plain, b) = (diffusion::<f64>(&[9, 8], 1.0, 1.0), matrix::<f64>(72, 1, |i, _| i as f64));
    let a = plain.map(|_, _, value| value.times_power_of_two(-1040));
    let product = |x: &[f64], y: &mut [f64]| {
        a.multiply(x, y);
        Continue(())
    };
    let tiny = matrix::<f64>(72, 1, |i, _| b[(i, 0)].times_power_of_two(-1040));
    for solver in KRYLOV.map(|method| Solver::new().method(method)) {
        plain.assert_solved(&solver.iteration().solve_operator(&product, &tiny).unwrap(), &b);
    }
}

#[test]
fn a_wild_guess_does_no_harm() {
    fn check<T: Element>() {
        let (a, b) = (diffusion::<T>(&[9, 8], 1.0, 1.0), random::<T>(2, 72, 1));
        let floating = Coo::new(2, [(0, 0, T::ONE), (0, 1, -T::ONE), (1, 0, -T::ONE), (1, 1, T::ONE)]);
        let (wild, level) =
            (matrix::<T>(72, 1, |i, _| 1e35 * (i as f64).sin()), matrix::<T>(2, 1, |_, _| 1e35));
        for solver in KRYLOV.map(|method| Solver::new().method(method)) {
            a.assert_solved(&solver.iteration().guess(&wild).solve_sparse(a.view(), &b).unwrap(), &b);
            for solver in [solver, solver.tolerance(1e-3)] {
                unfinished(solver.iteration().guess(&level).solve_sparse(floating.view(), [T::ONE, T::ZERO]));
            }
        }
    }
    on_all_types!(check);
}

#[test]
fn the_best_iterate_is_finite_where_a_column_is_empty() {
    for seed in 0..40 {
        let a = scattered::<f32>(seed, 30, 4.0, 0).map(|_, j, value| if j == 7 { 0.0 } else { value });
        let solver = Solver::new().method(Method::Bicgstab);
        let failed = unfinished(solver.solve_sparse(a.view(), random::<f32>(seed, 30, 1)));
        assert!(failed.best_iterate::<f32>().unwrap().as_slice().iter().all(|entry| entry.finite()));
    }
}

#[test]
fn pivots_put_off_do_not_pass_the_memory_limit() {
    let (n, border) = (2000, random::<f64>(1, 2000, 2));
    let arrow = |i: usize| [(i, i, 1e-9), (i, n, 1.0 + border[(i, 0)]), (n, i, 1.0 + border[(i, 1)])];
    let (a, b) = (Coo::new(n + 1, (0..n).flat_map(arrow)), random::<f64>(2, n + 1, 1));
    let outcome = Solver::new().method(Method::Lu).memory_limit(8 << 20).solve_sparse(a.view(), &b);
    assert!(matches!(outcome.unwrap_err(), Error::FactorsTooLarge { bytes, limit, .. } if bytes > limit));
}
