//! Sparse systems on a cluster whose ranks are threads.

use super::{Coo, KRYLOV, diffusion, scattered, unfinished};
use crate::{mapped, matrix, on_all_types, random};
use backsolve::cluster::{Cluster, Exchange, Threads, balanced_rows, count_traffic};
use backsolve::{
    Element, Error, Mat, Method, Preconditioner, Solution, Solver, SparseRef, Status, Stop, c64,
};
use proptest::prelude::*;
use std::ops::ControlFlow::{Break, Continue};
use std::ops::Range;

/// Runs `work` on each rank's rows, which start at `starts`.
fn on_ranks<T: Element, R: Send>(
    a: &Coo<T>,
    starts: &[usize],
    exchange: Exchange,
    work: impl Fn(&Cluster, SparseRef<'_, T>, Range<usize>) -> R + Sync,
) -> Vec<R> {
    Threads::run(starts.len(), |rank| {
        let cluster = Cluster::new(rank).exchange(exchange);
        let rows = starts[cluster.rank()]..starts.get(cluster.rank() + 1).copied().unwrap_or(a.n);
        let own = a.entries().filter(|entry| rows.contains(&entry.0));
        let own = Coo::new(a.n, own.map(|(i, j, value)| (i - rows.start, j, value)));
        work(&cluster, SparseRef::coo((rows.len(), a.n), &own.rows, &own.cols, &own.values), rows)
    })
}

fn even(n: usize, ranks: usize) -> Vec<usize> {
    (0..ranks).map(|rank| n * rank / ranks).collect()
}

fn outcomes<T: Element>(
    solver: Solver<'_>,
    (a, b): (&Coo<T>, &Mat<T>),
    starts: &[usize],
    exchange: Exchange,
) -> Vec<Result<Solution<T>, Error>> {
    on_ranks(a, starts, exchange, |cluster, a, rows| {
        let mut solution = solver.solve_sparse_on(cluster, a, b.view().block(rows, ..))?;
        solution.x = cluster.collect_rows(&solution.x)?.unwrap_or(solution.x);
        Ok(solution)
    })
}

#[track_caller]
fn solved<T: Element>(
    solver: Solver<'_>,
    (a, b): (&Coo<T>, &Mat<T>),
    starts: &[usize],
    exchange: Exchange,
) -> Solution<T> {
    let mut all: Vec<_> =
        outcomes(solver, (a, b), starts, exchange).into_iter().map(Result::unwrap).collect();
    assert!(all.iter().all(|one| one.report == all[0].report));
    a.assert_solved(&all[0], b);
    all.swap_remove(0)
}

/// With some rows empty, and one full.
fn ragged<T: Element>(seed: u64, n: usize) -> Coo<T> {
    let full = (0..n).map(|j| (seed as usize % n, j, T::from_f64(0.25)));
    Coo::new(n, scattered::<T>(seed, n, 4.0, 0).entries().filter(|entry| entry.0 % 5 != 3).chain(full))
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 30, rng_seed: proptest::test_runner::RngSeed::Fixed(6), ..ProptestConfig::default() })]

    #[test]
    fn every_exchange_gives_the_product(seed in 0..1000u64, n in 1..90usize, cuts in prop::collection::vec(0..90usize, 0..11)) {
        let (a, x, mut expected) = (ragged::<c64>(seed, n), random::<c64>(seed, n, 1), vec![c64::ZERO; n]);
        a.multiply(x.as_slice(), &mut expected);
        let mut starts: Vec<_> = cuts.iter().map(|&cut| cut.min(n)).chain([0]).collect();
        starts.sort_unstable();
        for &exchange in Exchange::ALL {
            let y = on_ranks(&a, &starts, exchange, |cluster, a, rows| {
                Solver::new().time_products(cluster, a, &x.as_slice()[rows], 3).unwrap().result
            });
            prop_assert_eq!(y.concat().len(), n);
            prop_assert!(y.concat().iter().zip(&expected).all(|(y, expected)| (y - expected).norm() < 1e-13), "{exchange}");
        }
    }
}

#[test]
fn the_counted_traffic_is_what_is_sent() {
    let a = ragged::<f64>(17, 200);
    let lengths: Vec<_> =
        (0..a.n as u32).map(|i| a.rows.iter().filter(|&&row| row == i).count() as u32).collect();
    for (ranks, &exchange) in
        [1, 6, 7].into_iter().flat_map(|ranks| Exchange::ALL[1..].iter().map(move |one| (ranks, one)))
    {
        let starts: Vec<_> = balanced_rows(&lengths, ranks).into_iter().map(|rows| rows.start).collect();
        let sent = on_ranks(&a, &starts, exchange, |cluster, a, rows| {
            Solver::new().time_products(cluster, a, &vec![1.0; rows.len()], 1).unwrap().traffic
        });
        assert_eq!(count_traffic(a.view(), ranks, exchange).unwrap().1, sent[0], "{exchange} on {ranks}");
    }
    // Each rank's 50 entries of x go to three others.
    let identity = Coo::new(200, (0..200).map(|i| (i, i, 1.0)));
    let sent = count_traffic(identity.view(), 4, Exchange::Rows).unwrap().1;
    assert!(sent.iter().all(|rank| (rank.bytes, rank.messages) == (1200, 3)));
}

#[test]
fn every_method_and_preconditioner_solves() {
    fn check<T: Element>() {
        let (a, b) = (diffusion::<T>(&[7, 6, 5], 10.0, 1.0), random(1, 210, 2));
        let preconditioners = [Preconditioner::Jacobi, Preconditioner::Ic, Preconditioner::None];
        let pairs = KRYLOV.into_iter().flat_map(|method| preconditioners.map(|one| (method, one)));
        for ((method, preconditioner), &exchange) in pairs.zip(Exchange::ALL.iter().cycle()) {
            let solver = Solver::new().method(method).preconditioner(preconditioner);
            let report = solved(solver, (&a, &b), &even(210, 4), exchange).report;
            assert_eq!((report.method, report.ranks.len()), (method, 4));
            assert!(exchange == Exchange::Auto || report.exchange == Some(exchange));
        }
        let solver = Solver::new().preconditioner(Preconditioner::Ilu);
        assert_eq!(
            solved(solver, (&a.convected(), &b), &[0, 0, 100], Exchange::Push).report.method,
            Method::Bicgstab
        );
    }
    on_all_types!(check);
}

#[test]
fn multigrid_needs_about_the_iterations_of_one_machine() {
    let (a, b) = (diffusion::<f64>(&[200, 200], 10.0, 1.0), random(2, 40_000, 1));
    let alone = a.solved(Solver::new().method(Method::Cg), &b).report;
    // The last deal is so uneven that the rows move.
    for starts in [even(a.n, 3), even(a.n, 10), vec![0, 0, 10, a.n]] {
        let report = solved(Solver::new(), (&a, &b), &starts, Exchange::Auto).report;
        assert_eq!((report.preconditioner, report.exchange), (Some("multigrid"), Some(Exchange::Halo)));
        assert!(2 * report.iterations <= 3 * alone.iterations, "{report:?} against {}", alone.iterations);
        assert!(report.ranks.iter().all(|rank| rank.bytes_sent > 100_000));
    }
}

#[test]
fn multigrid_takes_ranks_whose_neighbours_are_mostly_foreign() {
    let solver = Solver::new().preconditioner(Preconditioner::Multigrid);
    solved(solver, (&diffusion::<f64>(&[2], 1.0, 1.0), &random(8, 2, 1)), &[0, 0, 1, 1], Exchange::Halo);
    // Each rank has one plane of a grid, and then unknowns from all over it.
    let (a, b) = (diffusion::<f64>(&[20, 20, 6], 1.0, 1.0), random(8, 2400, 1));
    solved(solver, (&a, &b), &even(a.n, 6), Exchange::Auto);
    let shuffled = Coo::new(a.n, a.entries().map(|(i, j, value)| (i * 1013 % a.n, j * 1013 % a.n, value)));
    solved(solver, (&shuffled, &b), &even(a.n, 3), Exchange::Auto);
}

#[test]
fn symmetry_is_seen_across_ranks() {
    let (a, b, cg) =
        (diffusion::<c64>(&[8, 8], 1.0, 1.0), random(3, 64, 1), Solver::new().method(Method::Cg));
    let changed = |factor: f64| a.map(|i, j, value| if (i, j) == (28, 36) { value * factor } else { value });
    solved(cg, (&changed(1.0 + 4e-16), &b), &[0, 32], Exchange::Halo);
    for factor in [1.001, 0.0] {
        let all = outcomes(cg, (&changed(factor), &b), &[0, 32], Exchange::Halo);
        assert!(
            all.iter()
                .all(|one| one.as_ref().is_err_and(|error| error.to_string().contains("not Hermitian")))
        );
    }
}

#[test]
fn scales_that_differ_between_ranks_change_nothing() {
    let a = diffusion::<f64>(&[9, 9], 1.0, 1.0);
    let scale = |i: usize| if i < 40 { 1e-150 } else { 1e120 };
    let b = mapped(&random::<f64>(4, 81, 1), |i, _, value| value * scale(i));
    solved(Solver::new(), (&a.map(|i, _, value| value * scale(i)), &b), &[0, 40], Exchange::Halo);
    let b = matrix(81, 2, |i, j| if (i, j) == (80, 1) { 1e-300 } else { 0.0 });
    solved(Solver::new(), (&a, &b), &[0, 40, 60], Exchange::Rows);
}

#[test]
fn factors_take_small_matrices_and_failed_iterations() {
    let (shift, b) =
        (Coo::new(8, (0..8).map(|i| (i, (i + 1) % 8, 1.0))), matrix::<f64>(8, 1, |i, _| (i == 0).into()));
    assert_eq!(solved(Solver::new(), (&shift, &b), &even(8, 9), Exchange::Auto).report.exchange, None);
    let report = solved(Solver::new().max_iterations(2), (&shift, &b), &even(8, 3), Exchange::Halo).report;
    assert!(report.method == Method::Lu && !report.abandoned.is_empty());
    for outcome in outcomes(Solver::new(), (&ragged(1, 8), &b), &even(8, 3), Exchange::Auto) {
        assert_eq!(outcome.unwrap_err().status(), Status::Singular);
    }
}

#[test]
fn a_failed_iteration_leaves_each_rank_its_rows() {
    let (a, b) = (diffusion::<f64>(&[12, 12], 1.0, 1.0), random::<f64>(5, 144, 1));
    let solver = Solver::new().method(Method::Cg).max_iterations(15);
    let best = |outcome| unfinished(outcome).best_iterate::<f64>().unwrap().as_slice().to_vec();
    let spread: Vec<_> =
        outcomes(solver, (&a, &b), &[0, 3, 3], Exchange::Push).into_iter().flat_map(best).collect();
    let alone = best(solver.solve_sparse(a.view(), &b));
    assert!(
        spread.len() == 144 && spread.iter().zip(alone).all(|(spread, alone)| (spread - alone).abs() < 1e-10)
    );
}

#[test]
fn one_rank_can_stop_all() {
    let (a, b) = (diffusion::<f64>(&[12, 12], 1.0, 1.0), random::<f64>(6, 144, 1));
    for &exchange in Exchange::ALL {
        on_ranks(&a, &even(144, 4), exchange, |cluster, a, rows| {
            let (b, cg) = (b.view().block(rows, ..), Solver::new().method(Method::Cg).iteration());
            let third = |step: backsolve::Step| if step.iterations == 3 { Break(()) } else { Continue(()) };
            let watched = if cluster.rank() == 2 { cg.on_iteration(&third) } else { cg };
            assert_eq!(unfinished(watched.solve_sparse_on(cluster, a, b)).stop, Stop::Callback);

            let calls = std::cell::Cell::new(0);
            let fails = |x: &[f64], y: &mut [f64]| {
                y.copy_from_slice(x);
                if calls.replace(calls.get() + 1) == 4 && cluster.rank() == 1 {
                    Break(())
                } else {
                    Continue(())
                }
            };
            let error = cg.precondition_with(&fails).solve_sparse_on(cluster, a, b).unwrap_err();
            assert_eq!(error.status(), Status::Unavailable);
            assert!(cg.solve_sparse_on(cluster, a, b).is_ok());
        });
    }
}

#[test]
fn bad_input_on_one_rank_is_named_on_all() {
    let (a, b) = (diffusion::<f64>(&[30], 1.0, 1.0), random::<f64>(7, 30, 1));
    let bad_a = a.map(|i, j, value| if (i, j) == (25, 24) { f64::INFINITY } else { value });
    let bad_b = mapped(&b, |i, _, value| if i == 12 { f64::INFINITY } else { value });
    for (a, operand, row, col) in [(&bad_a, "A", 25, 24), (&a, "B", 12, 0)] {
        for outcome in outcomes(Solver::new(), (a, &bad_b), &even(30, 3), Exchange::Push) {
            assert_eq!(outcome.unwrap_err(), Error::NotFinite { operand, row, col, value: f64::INFINITY });
        }
    }
    on_ranks(&a, &even(30, 3), Exchange::Auto, |cluster, a, rows| {
        let (b, is_odd) = (b.view().block(rows, ..), cluster.rank() == 1);
        let short = Solver::new().solve_sparse_on(cluster, a, b.block(usize::from(is_odd).., ..));
        let differs =
            Solver::new().tolerance(if is_odd { 1e-3 } else { 1e-4 }).solve_sparse_on(cluster, a, b);
        assert_eq!([short, differs].map(|outcome| outcome.unwrap_err().status()), [Status::InvalidInput; 2]);
    });
}
