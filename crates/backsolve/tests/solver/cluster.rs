//! Solves on a cluster whose ranks are threads.

use crate::{
    assert_solves, mapped, matrix, on_all_types, positive_definite, random, times_ones, with_singular_values,
};
use backsolve::cluster::{Broadcast, Cluster, Grid, Schedule, Threads, Weights};
use backsolve::{Element, Error, Mat, Method, Precision, Solution, Solver, Status};
use proptest::prelude::*;
use std::ops::ControlFlow::{Break, Continue};

#[derive(Clone, Debug)]
struct Setup {
    grid: (usize, usize),
    block: usize,
    is_weighted: bool,
    broadcast: Broadcast,
    schedule: Schedule,
    /// Whether ranks pass runs of whole rows, of uneven length.
    by_rows: bool,
}

impl Setup {
    fn on(rows: usize, cols: usize, block: usize) -> Self {
        Setup {
            grid: (rows, cols),
            block,
            is_weighted: false,
            broadcast: Broadcast::Ring,
            schedule: Schedule::LookAhead,
            by_rows: false,
        }
    }

    fn run<R: Send>(&self, work: impl Fn(Cluster) -> R + Sync) -> Vec<R> {
        let (rows, cols) = self.grid;
        let weights = Weights::Given(
            (0..rows * cols)
                .map(|rank| if self.is_weighted { 1.0 + (rank % 3) as f64 } else { 1.0 })
                .collect(),
        );
        Threads::run(rows * cols, |rank| {
            work(
                Cluster::new(rank)
                    .grid(Grid { rows, cols })
                    .block(self.block)
                    .weights(weights.clone())
                    .broadcast(self.broadcast)
                    .schedule(self.schedule),
            )
        })
    }

    /// The outcome, which must be the same on all ranks.
    fn solve<T: Element>(&self, solver: Solver<'_>, a: &Mat<T>, b: &Mat<T>) -> Result<Solution<T>, Error> {
        let mut outcomes = self.run(|cluster| {
            let edge = |rank: usize| a.rows() * rank * rank / cluster.size().pow(2);
            let share = if self.by_rows {
                cluster.share_of_rows(edge(cluster.rank() + 1) - edge(cluster.rank()))
            } else {
                cluster.share(a.rows())
            }?;
            let (rows, cols) = (share.rows(), share.cols());
            let own_a = Mat::from_fn(rows.len(), cols.len(), |i, j| a[(rows[i], cols[j])])?;
            let own_b = Mat::from_fn(rows.len(), b.cols(), |i, j| b[(rows[i], j)])?;
            let Solution { x, report } = solver.solve_on(&cluster, &share, own_a, own_b)?;
            Ok(Solution { x: cluster.assemble(&share, x)?, report })
        });
        let told = |outcome: &Result<Solution<T>, Error>| match outcome {
            Ok(solution) => format!("{:?} {:?}", solution.x.as_slice(), solution.report),
            Err(error) => format!("{:?} {error}", error.status()),
        };
        assert!(outcomes.iter().all(|outcome| told(outcome) == told(&outcomes[0])), "{self:?}");
        outcomes.swap_remove(0)
    }

    #[track_caller]
    fn solved<T: Element>(&self, solver: Solver<'_>, a: &Mat<T>, b: &Mat<T>) -> backsolve::Report {
        let solution =
            self.solve(solver, a, b).unwrap_or_else(|error| panic!("{self:?} in {}: {error}", T::NAME));
        assert_solves(a.view(), &solution, b.view());
        solution.report
    }
}

fn setups() -> impl Strategy<Value = Setup> {
    ((1..4usize, 1..4usize), prop_oneof![1..6usize, 1..50usize], any::<[bool; 3]>()).prop_map(
        |((rows, cols), block, [is_weighted, is_library, by_rows])| {
            let schedule = if cols == 1 && is_library { Schedule::Rows } else { Schedule::LookAhead };
            Setup {
                is_weighted,
                by_rows,
                schedule,
                broadcast: if is_library { Broadcast::Library } else { Broadcast::Ring },
                ..Setup::on(rows, cols, block)
            }
        },
    )
}

fn some_setups() -> [Setup; 4] {
    let by_rows = Setup { schedule: Schedule::Rows, ..Setup::on(3, 1, 20) };
    [Setup::on(1, 3, 16), Setup::on(2, 2, 7), by_rows, Setup { by_rows: true, ..Setup::on(1, 4, 32) }]
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: prop::test_runner::RngSeed::Fixed(5), failure_persistence: None, max_shrink_iters: 20, ..ProptestConfig::with_cases(48) })]

    /// A first answer that needs no other method, and the condition of a solve on one machine, show right factors.
    #[test]
    fn every_layout_gives_the_answer_of_one_machine(setup in setups(), n in 1..70usize, cols in prop_oneof![0..3usize, 17..20usize], scalar in 0..4usize, seed: u64) {
        fn check<T: Element>(setup: &Setup, n: usize, cols: usize, seed: u64) {
            let (general, definite, b) = (random::<T>(seed, n, n), positive_definite::<T>(seed, n), random(seed ^ 1, n, cols));
            for (method, a) in [(Method::Lu, &general), (Method::Qr, &general), (Method::Cholesky, &definite)] {
                let solver = Solver::new().method(method);
                let (report, alone) = (setup.solved(solver, a, &b), solver.solve(a, &b).unwrap().report);
                assert_eq!((report.method, &report.abandoned, report.ranks.len()), (method, &alone.abandoned, setup.grid.0 * setup.grid.1));
                assert!(report.iterations <= 3 && (report.rcond.unwrap() / alone.rcond.unwrap() - 1.0).abs() < 0.1, "{report:?}, not {alone:?}");
            }
        }
        [check::<f32>, check::<f64>, check::<backsolve::c32>, check::<backsolve::c64>][scalar](&setup, n, cols, seed);
    }
}

#[test]
fn the_default_climbs_the_same_ladder() {
    let (n, auto) = (700, Solver::new());
    let (general, definite, b) = (random::<f64>(1, n, n), positive_definite::<f64>(1, n), random(2, n, 1));
    let indefinite = mapped(&definite, |i, j, entry| if i == j { 0.5 } else { entry });
    let nearly_singular = with_singular_values(n, false, |k| if k == 0 { 1e-11 } else { 1.0 });
    for setup in some_setups() {
        let path = |solver, a| {
            Some(setup.solved(solver, a, &b)).map(|report| (report.method, report.precision)).unwrap()
        };
        assert_eq!(path(auto, &general), (Method::Lu, "f32"));
        assert_eq!(path(auto.threads(3), &definite), (Method::Cholesky, "f32"));
        assert_eq!(path(auto.precision(Precision::Full), &definite), (Method::Cholesky, "f64"));
        assert_eq!(path(auto, &indefinite), (Method::Lu, "f32"));
        assert_eq!(path(auto, &nearly_singular), (Method::Lu, "f64"));
    }
}

#[test]
fn hard_input_has_the_outcome_that_it_has_on_one_machine() {
    fn check<T: Element>() {
        let (n, top) = (60, <T::Real as backsolve_core::Real>::MAX_EXPONENT);
        let (plain, definite) = (random::<T>(3, n, n), positive_definite::<T>(3, n));
        let size = |i: usize| (i % 5) as i32 * top / 24;
        let growth = matrix::<T>(n, n, |i, j| if i == j || j == n - 1 { 1.0 } else { -f64::from(i > j) });
        for setup in some_setups() {
            for a in [
                mapped(&plain, |i, _, entry| entry.times_power_of_two(size(i))),
                mapped(&definite, |i, j, entry| entry.times_power_of_two(size(i) / 4 + size(j) / 4)),
                mapped(&plain, |_, _, entry| entry.times_power_of_two(top - 8)),
                mapped(&definite, |_, _, entry| entry.times_power_of_two(30 - top)),
            ] {
                setup.solved(Solver::new(), &a, &times_ones(&a));
            }
            setup.solved(Solver::new(), &growth, &random(4, n, 1));
            setup.solved(Solver::new(), &plain, &random(4, n, 300));
            let twin = mapped(&plain, |i, j, entry| if i == 41 { plain[(3, j)] } else { entry });
            for a in [twin, mapped(&definite, |i, j, entry| if i == 50 || j == 50 { T::ZERO } else { entry })]
            {
                for method in [Method::Auto, Method::Qr] {
                    assert!(matches!(
                        setup.solve(Solver::new().method(method), &a, &times_ones(&a)),
                        Err(Error::Singular { .. })
                    ));
                }
            }
            for (a, message) in [
                (&plain, "is not"),
                (
                    &mapped(&definite, |i, j, entry| if (i, j) == (45, 45) { -entry } else { entry }),
                    "not positive definite",
                ),
            ] {
                assert!(
                    setup
                        .solve(Solver::new().method(Method::Cholesky), a, &times_ones(a))
                        .unwrap_err()
                        .to_string()
                        .contains(message)
                );
            }
        }
    }
    on_all_types!(check);
}

#[test]
fn a_nan_on_one_rank_is_named_on_all() {
    let (a, b) = (random::<f64>(5, 50, 50), random::<f64>(5, 50, 2));
    let spoil = |m: &Mat<f64>, at| mapped(m, |i, j, entry| if (i, j) == at { f64::NAN } else { entry });
    for setup in some_setups() {
        let named = |a: &Mat<f64>, b: &Mat<f64>| match setup.solve(Solver::new(), a, b).map(drop) {
            Err(Error::NotFinite { operand, row, col, .. }) => (operand, row, col),
            other => panic!("{other:?}"),
        };
        assert_eq!(named(&spoil(&a, (47, 22)), &b), ("A", 47, 22));
        assert_eq!(named(&spoil(&a, (47, 22)), &spoil(&b, (1, 1))), ("A", 47, 22));
        assert_eq!(named(&a, &spoil(&b, (33, 1))), ("B", 33, 1));
    }
}

#[test]
fn ranks_may_hold_nothing() {
    for setup in [Setup::on(1, 4, 32), Setup::on(4, 1, 1), Setup { by_rows: true, ..Setup::on(2, 2, 2) }] {
        for n in [0, 1, 3] {
            setup.solved(Solver::new(), &random::<f64>(6, n, n), &random(6, n, 1));
        }
    }
}

#[test]
fn a_failure_on_one_rank_at_any_moment_ends_the_call_on_all_and_spares_the_next() {
    let a = positive_definite::<f64>(7, 48);
    for setup in some_setups() {
        setup.run(|cluster| {
            let share = cluster.share(48).unwrap();
            let own = Mat::from_fn(share.rows().len(), share.cols().len(), |i, j| {
                a[(share.rows()[i], share.cols()[j])]
            })
            .unwrap();
            let b = vec![1.0; own.rows()];
            for (culprit, moment) in (0..cluster.size()).flat_map(|rank| [(rank, 0.0), (rank, 0.99)]) {
                let watch = |fraction| {
                    if cluster.rank() == culprit && fraction >= moment { Break(()) } else { Continue(()) }
                };
                for method in [Method::Lu, Method::Qr] {
                    let error = Solver::new()
                        .method(method)
                        .on_progress(&watch)
                        .solve_on(&cluster, &share, &own, &b)
                        .unwrap_err();
                    assert_eq!(
                        (error.status(), error.to_string()),
                        (Status::Unavailable, "interrupted".into())
                    );
                }
                assert!(Solver::new().solve_on(&cluster, &share, &own, &b).is_ok());
            }
        });
    }
}

#[test]
fn ranks_that_disagree_are_refused() {
    Threads::run(3, |rank| {
        let cluster = Cluster::new(rank);
        let (odd, share) = (cluster.rank() == 2, cluster.share_of_rows(1).unwrap());
        let solve = |solver: Solver<'_>, cols| {
            solver.solve_on(&cluster, &share, random::<f64>(1, 1, cols), [1.0]).map(drop)
        };
        for (outcome, message) in [
            (
                cluster.clone().grid(Grid { rows: 2, cols: 2 }).share(9).map(drop),
                "the grid 2x2 does not match the number of ranks, which is 3",
            ),
            (cluster.clone().block(0).share(9).map(drop), "block size"),
            (
                cluster.clone().weights(Weights::Given(vec![1.0, f64::NAN, 1.0])).share(9).map(drop),
                "3 positive numbers",
            ),
            (cluster.share(if odd { 8 } else { 9 }).map(drop), "ranks 0 and 2 differ"),
            (cluster.share(usize::MAX).map(drop), "over a cluster's limit"),
            (solve(Solver::new(), if odd { 2 } else { 3 }), "rank 2's part of A is 1×2, but must be 1×3"),
            (
                solve(Solver::new().method(if odd { Method::Qr } else { Method::Lu }), 3),
                "ranks 0 and 2 differ",
            ),
            (solve(Solver::new().threads(usize::from(!odd)), 3), "threads must be at least 1"),
            (solve(Solver::new().method(Method::Cg), 3), "auto, lu, cholesky and qr"),
            (
                cluster.agree(if odd { Err(Error::BadOption("no such file".into())) } else { Ok(()) }),
                "no such file",
            ),
        ] {
            let error = outcome.unwrap_err();
            assert!(error.status() == Status::InvalidInput && error.to_string().contains(message), "{error}");
        }
    });
}

#[test]
fn weights_set_each_ranks_share_of_every_trailing_matrix() {
    let shares = Threads::run(2, |rank| {
        Cluster::new(rank).block(10).weights(Weights::Given(vec![2.0, 1.0])).share(900).unwrap()
    });
    for first in (0..900).step_by(30) {
        assert_eq!(shares[0].cols().iter().filter(|&&col| col >= first).count(), (900 - first) * 2 / 3);
    }
}

#[test]
fn a_plan_sees_what_the_wire_allows() {
    let [slow, fast] = [1.0, 1e6].map(|megabits| Solver::new().plan(20_000, megabits, 8).unwrap());
    assert!(slow.best == 1 && fast.best >= 7 && slow.precision == "f32");
    // Three bytes for each entry of L cross one link, however many hosts there are.
    let wire = 3.0 * 20_000f64.powi(2) / 2.0 / (1e6 / 8.0);
    assert!(slow.predictions[1..].iter().all(|one| (1.0..1.2).contains(&(one.communication_seconds / wire))));
    assert!(Solver::new().plan(100, f64::NAN, 8).is_err());
}
