//! Factorizations on more threads than there are cores: right answers, the same bits whichever helpers come, and an end
//! to the work when it fails.

use backsolve_core::trace::{self, Mark};
use backsolve_core::{Layout, Mat, Random, Scalar, Team, c64};
use backsolve_dense::in_place::{self, Half, Op};
use backsolve_dense::{Cholesky, Element, Engine, Factors, Halt, Ldlt, Lu, Pivoting, Qr, Watch};
use std::ops::ControlFlow;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Mutex, PoisonError};

/// Calls `check` on each team, with tiny blocks, and with real ones at an order whose tasks are cut up.
fn on_all_teams(check: impl Fn(Engine<'_>, usize)) {
    // A test that found the pool busy would have no helpers.
    static POOL: Mutex<()> = Mutex::new(());
    let _turn = POOL.lock().unwrap_or_else(PoisonError::into_inner);
    for threads in [3, 7, 64] {
        for (tiny_blocks, n) in [(Some(12), 101), (None, 1303)] {
            check(
                Engine { tiny_blocks, is_rough: tiny_blocks.is_none(), ..Engine::new(Team::new(threads)) },
                n,
            );
        }
    }
}

fn general<T: Scalar>(n: usize) -> Mat<T> {
    let mut random = Random::new(1);
    Mat::from_fn(n, n, |_, _| random.uniform()).unwrap()
}

/// It is positive definite if `shift` is n.
fn hermitian<T: Scalar>(n: usize, shift: usize) -> Mat<T> {
    let (h, diagonal) = (general::<T>(n), |i, j| T::from_f64(if i == j { shift as f64 } else { 0.0 }));
    Mat::from_fn(n, n, |i, j| h[(i, j)] + h[(j, i)].conjugate() + diagonal(i, j)).unwrap()
}

fn stored<T: Element>(a: &Mat<T>, layout: Layout) -> Mat<T> {
    let mut copy = Mat::padded(a.rows(), a.cols(), layout).unwrap();
    Engine::default().alone().copy(copy.view_mut(), a.view());
    copy
}

/// `solve` gets a copy of `a` and a column of ones, which it overwrites with the solution.
fn check_solver<T: Element>(a: &Mat<T>, layout: Layout, solve: impl Fn(Mat<T>, &mut Mat<T>)) {
    let n = a.rows();
    let solution = || {
        let mut x = Mat::from_fn(n, 1, |_, _| T::ONE).unwrap();
        solve(stored(a, layout), &mut x);
        x.col(0).to_vec()
    };
    let x = solution();
    for i in 0..n {
        let terms = (0..n).map(|j| (a[(i, j)] * x[j]).cast::<c64>());
        let (sum, size) =
            terms.fold((-c64::ONE, 1.0), |(sum, size), term| (sum + term, size + term.l1_norm()));
        assert!(sum.norm() <= n as f64 * T::ROUNDOFF * size, "row {i} of {n} is off by {sum}");
    }
    assert!(solution() == x, "the bits changed between runs");
    trace::record(|| assert!(solution() == x, "the bits changed when no helper came"));
}

#[test]
fn lu() {
    fn check<T: Element>(engine: Engine<'_>, a: Mat<T>, pivoting: Pivoting) {
        check_solver(&a, Layout::RowMajor, |a, x| {
            Lu::new(engine, a, pivoting).unwrap().solve(engine, x.view_mut())
        });
    }
    on_all_teams(|engine, n| {
        check::<f32>(engine, general(n), Pivoting::Partial);
        check::<f32>(engine, hermitian(n, n), Pivoting::None);
        check::<c64>(engine, general(n / 2), Pivoting::Partial);
    });
}

#[test]
fn cholesky() {
    fn check<T: Element>(engine: Engine<'_>, n: usize) {
        check_solver(&hermitian::<T>(n, n), Layout::RowMajor, |a, x| {
            Cholesky::new(engine, a).ok().unwrap().solve(engine, x.view_mut());
        });
    }
    on_all_teams(|engine, n| {
        check::<f32>(engine, n);
        check::<c64>(engine, n / 2);
    });
}

#[test]
fn ldlt_and_qr() {
    on_all_teams(|engine, n| {
        check_solver(&hermitian::<f32>(n, 0), Layout::RowMajor, |a, x| {
            Ldlt::new(engine, a, false).unwrap().solve(engine, x.view_mut());
        });
        check_solver(&general::<f32>(n / 2), Layout::ColMajor, |a, x| {
            Qr::new(engine, a).unwrap().solve(engine, x.view_mut());
        });
    });
}

#[test]
fn in_the_callers_array() {
    on_all_teams(|engine, n| {
        check_solver(&general::<f32>(n), Layout::ColMajor, |mut a, x| {
            let mut pivots = vec![0; n];
            in_place::factor_lu(engine, a.view_mut(), &mut pivots).unwrap();
            in_place::solve_lu(engine, a.view(), &pivots, Op::Plain, x.view_mut());
        });
        check_solver(&hermitian::<f32>(n, n), Layout::ColMajor, |mut a, x| {
            in_place::factor_cholesky(engine, a.view_mut(), Half::Lower).unwrap();
            in_place::solve_cholesky(engine, a.view(), Half::Lower, x.view_mut());
        });
    });
}

#[test]
fn tasks_are_cut_up_only_for_many_threads() {
    on_all_teams(|engine, n| {
        let a = stored(&general::<f32>(n), Layout::RowMajor);
        let marks = trace::record(|| drop(Lu::new(engine, a, Pivoting::Partial)));
        let last_task = marks.iter().rposition(|(_, mark)| matches!(mark, Mark::Task { .. })).unwrap();
        let is_cut = marks[..last_task].iter().any(|(_, mark)| matches!(mark, Mark::Item(_)));
        assert_eq!(is_cut, engine.team.size() > 3);
    });
}

#[test]
fn a_bad_pivot_an_interruption_and_a_panic_end_the_work() {
    on_all_teams(|engine, n| {
        let (a, index) = (hermitian::<f32>(n, n), n / 2);
        let mut spoilt = stored(&a, Layout::RowMajor);
        spoilt[(index, index)] = 0.0;
        assert_eq!(
            Cholesky::new(engine, spoilt).err().map(|(halt, _)| halt),
            Some(Halt::NotPositive { index })
        );

        for panics in [false, true] {
            // The helpers may finish before the caller's thread gets a core again.
            let has_stopped = AtomicBool::new(false);
            let callback = |fraction: f64| {
                if fraction < 0.1 {
                    return ControlFlow::Continue(());
                }
                has_stopped.store(true, Relaxed);
                assert!(!panics, "the watcher's own panic");
                ControlFlow::Break(())
            };
            let watch = Watch::new(&callback);
            let (engine, a) = (Engine { watch: Some(&watch), ..engine }, stored(&a, Layout::RowMajor));
            let outcome = catch_unwind(AssertUnwindSafe(|| Lu::new(engine, a, Pivoting::Partial).err())).ok();
            let stopped = (!panics).then_some(Some(Halt::Interrupted));
            assert_eq!(outcome, if has_stopped.load(Relaxed) { stopped } else { Some(None) });
        }
    });
}
