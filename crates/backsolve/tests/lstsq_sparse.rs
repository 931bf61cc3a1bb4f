//! Sparse least squares, against the dense solver, known singular values and plain loops.

use backsolve::{
    Element, Error, Mat, Method, Random, Scalar, Setback, Solution, Solver, SparseRef, Status, Stop, c32,
    c64, lstsq,
};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use std::io::Write;
use std::ops::ControlFlow;
use std::path::Path;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

#[path = "../../dense/tests/known/mod.rs"]
mod known;
use known::{Known, distance, product};

/// Entries that are summed.
#[derive(Clone)]
struct Entries<T> {
    shape: (usize, usize),
    list: Vec<(usize, usize, T)>,
}

impl<T: Element> Entries<T> {
    fn of(a: &Mat<T>) -> Self {
        let mut list = Vec::new();
        a.view().for_each(|i, j, entry| list.extend((entry != T::ZERO).then_some((i, j, entry))));
        Entries { shape: a.view().shape(), list }
    }

    /// A strong entry in each row, and weak ones within `reach` columns of it.
    fn scattered((rows, cols): (usize, usize), reach: usize, seed: u64) -> Self {
        let (mut random, mut list) = (Random::new(seed), Vec::new());
        for i in 0..rows {
            list.push((i, i % cols, T::from_f64(3.0)));
            for _ in 0..3 {
                let offset = ((random.uniform::<f64>() + 0.5) * reach as f64) as usize;
                list.push((i, (i + offset) % cols, random.uniform()));
            }
        }
        Entries { shape: (rows, cols), list }
    }

    /// The differences along the edges of a square grid, whose null space is the constants.
    fn gradient(side: usize) -> Self {
        let edges = (0..side).flat_map(|line| (1..side).map(move |k| (line, k)));
        let ends = edges.flat_map(|(line, k)| [(line * side + k, 1), (k * side + line, side)]);
        let pairs = ends.enumerate().flat_map(|(i, (j, step))| [(i, j, T::ONE), (i, j - step, -T::ONE)]);
        Entries { shape: (2 * side * (side - 1), side * side), list: pairs.collect() }
    }

    fn transposed(&self) -> Self {
        let list = self.list.iter().map(|&(i, j, entry)| (j, i, entry)).collect();
        Entries { shape: (self.shape.1, self.shape.0), list }
    }

    /// With a copy of each of the first `count` columns.
    fn with_twins(mut self, count: usize) -> Self {
        let twins = self.list.iter().filter(|entry| entry.1 < count);
        self.list.extend(twins.map(|&(i, j, entry)| (i, self.shape.1 + j, entry)).collect::<Vec<_>>());
        Entries { shape: (self.shape.0, self.shape.1 + count), ..self }
    }

    /// With an empty row after every third, and an empty column after every fifth.
    fn with_gaps(self) -> Self {
        let list = self.list.iter().map(|&(i, j, entry)| (i + i / 3, j + j / 5, entry)).collect();
        Entries { shape: (self.shape.0 + self.shape.0 / 3, self.shape.1 + self.shape.1 / 5), list }
    }

    fn map(&self, f: impl Fn(usize, T) -> T) -> Self {
        Entries { list: self.list.iter().map(|&(i, j, entry)| (i, j, f(j, entry))).collect(), ..*self }
    }

    fn dense(&self) -> Mat<T> {
        let mut a = Mat::zeros(self.shape.0, self.shape.1).unwrap();
        self.list.iter().for_each(|&(i, j, entry)| a[(i, j)] += entry);
        a
    }

    fn solve(&self, solver: Solver<'_>, b: &Mat<T>) -> Result<Solution<T>, Error> {
        let (i, (j, values)): (Vec<_>, (Vec<_>, Vec<_>)) =
            self.list.iter().map(|&(i, j, entry)| (i, (j, entry))).unzip();
        solver.lstsq_sparse(SparseRef::coo(self.shape, &i, &j, &values), b)
    }

    fn sides(&self, cols: usize) -> Mat<T> {
        let mut random = Random::new(7);
        Mat::from_fn(self.shape.0, cols, |_, _| random.uniform()).unwrap()
    }
}

fn with(method: Method) -> Solver<'static> {
    Solver::new().method(method)
}

fn assert_near<T: Scalar, U: Scalar>(x: &Mat<T>, expected: &Mat<U>, units: f64) {
    let size = expected.as_slice().iter().map(|entry| entry.cast::<c64>().norm()).fold(0.0, f64::max);
    let gap = distance(x.view(), expected.view());
    assert!(gap <= units * T::ROUNDOFF * size, "{} units", gap / size / T::ROUNDOFF);
}

fn matches_the_dense_solver<T: Element>(
    shape: (usize, usize),
    kind: (usize, bool, bool),
    cols: usize,
    seed: u64,
) {
    let (twins, has_gaps, is_wide) = kind;
    let mut a = Entries::<T>::scattered(shape, 5, seed).with_twins(twins);
    a = if has_gaps { a.with_gaps() } else { a };
    a = if is_wide { a.transposed() } else { a };
    let b = a.sides(cols);
    let expected = lstsq(a.dense(), &b).unwrap();
    let is_full = expected.report.rank == Some(a.shape.0.min(a.shape.1));
    let ways = [
        (Solver::new(), if twins == 0 { Method::Qr } else { Method::Svd }),
        (with(Method::Svd), Method::Svd),
        (with(Method::Qr), Method::Qr),
        (with(Method::Lsmr), Method::Lsmr),
        (Solver::new().memory_limit(0), Method::Lsmr),
    ];
    for (way, (solver, method)) in ways.into_iter().enumerate() {
        if way == 2 && !is_full {
            assert!(matches!(a.solve(solver, &b), Err(Error::WrongMethod { method: Method::Qr, .. })));
            continue;
        }
        let Solution { x, report } = a.solve(solver, &b).unwrap();
        assert_eq!(
            (report.method, report.rank),
            (method, expected.report.rank.filter(|_| method != Method::Lsmr))
        );
        assert_near(&x, &expected.x, 1000.0);
    }
}

/// One singular value is `ratio` times the threshold.
fn iterates_rightly_or_fails<T: Element>(shape: (usize, usize), ratio: f64, is_consistent: bool, seed: u64) {
    let threshold = 2.0 * T::ROUNDOFF * shape.0.max(shape.1) as f64;
    let known = Known::new::<T>(shape, &[1.0, 0.9, 0.7, 0.4, 0.3, ratio * threshold], seed);
    let a = Entries::of(&known.matrix::<T>());
    let mut b = a.sides(1);
    if is_consistent {
        let image = product(a.dense().view(), a.transposed().sides(1).view());
        b.view_mut().update(|i, j, _| image[(i, j)].cast());
    }
    let exact = product(known.pseudoinverse(threshold).view(), b.view());
    match a.solve(with(Method::Lsmr), &b) {
        Ok(solution) if ratio < 1.0 => assert_near(&solution.x, &exact, 1000.0),
        // Rounding A alone moves the answer by about u times the condition, and by its square if r is large.
        Ok(solution) if is_consistent => assert_near(&solution.x, &exact, 200.0 / (ratio * threshold)),
        Ok(solution) => assert_near(&solution.x, &exact, 2000.0 / (ratio * threshold)),
        Err(Error::Unfinished(unfinished)) => {
            assert!(unfinished.stop == Stop::RankInDoubt && (1e-4..10.0).contains(&ratio), "{unfinished}");
        }
        Err(error) => panic!("{error}"),
    }
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 24, rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

    #[test]
    fn every_method_gives_the_dense_answer(
        (cols, extra) in (110..140usize, prop_oneof![Just(0), 0..150usize]),
        kind in (prop_oneof![Just(0), 1..4usize], any::<bool>(), any::<bool>()),
        sides in prop_oneof![4 => 0..3usize, 1 => 3..40usize],
        seed: u64,
    ) {
        let shape = (cols + 2 * kind.0 + extra, cols);
        matches_the_dense_solver::<f32>(shape, kind, sides, seed);
        matches_the_dense_solver::<f64>(shape, kind, sides, seed);
        matches_the_dense_solver::<c32>(shape, kind, sides, seed);
        matches_the_dense_solver::<c64>(shape, kind, sides, seed);
    }

    #[test]
    fn the_iteration_keeps_to_the_threshold(shape in (20..60usize, 20..60usize), is_consistent: bool, seed: u64) {
        for ratio in [0.0, 1e-3, 0.1, 0.5, 0.9, 1.1, 3.0, 30.0, 1e4] {
            iterates_rightly_or_fails::<f32>(shape, ratio, is_consistent, seed);
            iterates_rightly_or_fails::<f64>(shape, ratio, is_consistent, seed);
            iterates_rightly_or_fails::<c64>(shape, ratio, is_consistent, seed);
        }
    }

    #[test]
    fn factors_count_the_rank_as_the_dense_solver_does(digits in -1.0..4.0, is_wide: bool, seed: u64) {
        fn check<T: Element>(digits: f64, is_wide: bool, seed: u64) {
            let mut a = Entries::<T>::scattered((250, 120), 5, seed).with_twins(1);
            a.list.push((200, 120, T::from_f64(10f64.powf(digits) * 3000.0 * T::ROUNDOFF)));
            a = if is_wide { a.transposed() } else { a };
            let b = a.sides(1);
            assert_eq!(a.solve(Solver::new(), &b).unwrap().report.rank, lstsq(a.dense(), &b).unwrap().report.rank);
        }
        check::<f32>(digits, is_wide, seed);
        check::<f64>(digits, is_wide, seed);
    }
}

#[test]
fn a_field_is_recovered_from_its_gradient_with_no_mean() {
    let a = Entries::<f64>::gradient(60);
    let mut field = a.transposed().sides(1);
    let mean = field.as_slice().iter().sum::<f64>() / field.rows() as f64;
    field.view_mut().update(|_, _, entry| entry - mean);
    let mut b = Mat::zeros(a.shape.0, 1).unwrap();
    a.list.iter().for_each(|&(i, j, entry)| b[(i, 0)] += entry * field[(j, 0)]);
    let solver = Solver::new().memory_limit(100 << 20);
    let Solution { x, report } = a.solve(solver, &b).unwrap();
    assert_eq!((report.method, report.rank), (Method::Lsmr, None));
    assert_eq!(report.abandoned[0].reason, Setback::RankInDoubt);
    assert_near(&x, &field, 1e4);
    assert!(a.solve(solver.method(Method::Qr), &b).unwrap_err().to_string().contains("full rank 3600"));
}

#[test]
fn a_probe_shows_full_rank_where_factors_would_fill_in() {
    for is_wide in [false, true] {
        let [full, deficient] = [0, 1].map(|twins| {
            let a = Entries::<f64>::scattered((30_000, 8000), 8000, 1).with_twins(twins);
            let a = if is_wide { a.transposed() } else { a };
            a.solve(Solver::new().memory_limit(usize::MAX), &a.sides(1)).unwrap().report
        });
        assert_eq!((full.method, full.rank), (Method::Lsmr, Some(8000)));
        assert_eq!((deficient.method, deficient.rank), (Method::Lsmr, None));
    }
}

#[test]
fn values_near_the_threshold_take_the_svd_or_are_an_error() {
    // Pairs of columns 10⁻⁴ apart, where the threshold is about 10⁻³.
    let mut a = Entries::<f32>::scattered((9000, 200), 5, 1).with_twins(5);
    a.list.extend((0..5).map(|k| (1000 * k + 50, 200 + k, 5e-3)));
    let b = a.sides(1);
    assert_eq!(a.solve(Solver::new(), &b).unwrap().report.rank, Some(200));
    let error = a.solve(Solver::new().memory_limit(8 << 20), &b).unwrap_err();
    assert!(
        matches!(&error, Error::Unfinished(unfinished) if unfinished.stop == Stop::RankInDoubt),
        "{error}"
    );
    assert!(error.to_string().contains("svd in f64: the factors would need"), "{error}");
}

#[test]
fn factors_that_do_not_fit_are_not_started() {
    let mut a = Entries::<f64>::scattered((600, 400), 5, 1);
    a.list.extend((0..400).map(|j| (0, j, 0.1)));
    let (b, solver) = (a.sides(2), Solver::new().memory_limit(1 << 20));
    assert_near(&a.solve(solver, &b).unwrap().x, &lstsq(a.dense(), &b).unwrap().x, 1000.0);
    for method in [Method::Qr, Method::Svd] {
        let error = a.solve(solver.method(method), &b).unwrap_err();
        assert!(matches!(error, Error::FactorsTooLarge { limit: 0x10_0000, .. }), "{error}");
    }
}

#[test]
fn an_iteration_that_is_cut_short_gives_its_best() {
    let a = Entries::<f64>::scattered((300, 120), 5, 1).with_gaps();
    let b = a.sides(1);
    let Err(Error::Unfinished(unfinished)) = a.solve(Solver::new().memory_limit(0).max_iterations(12), &b)
    else {
        panic!("twelve steps are too few");
    };
    assert_eq!((unfinished.stop, unfinished.report.iterations), (Stop::Cap, 12));
    assert_near(unfinished.best_iterate::<f64>().unwrap(), &lstsq(a.dense(), &b).unwrap().x, 1e13);
}

#[test]
fn long_columns_of_like_entries_are_corrected() {
    let (long, cols) = (200_000, 200);
    let list = (0..long).map(|i| (i, 0, 0.1)).chain((1..cols).map(|j| (long + j, j, 20.0)));
    let a = Entries::<f64> { shape: (long + cols, cols), list: list.collect() };
    let ones = Mat::from_fn(cols, 1, |_, _| 1.0).unwrap();
    for (method, wave) in [(Method::Qr, 0.0), (Method::Lsmr, 0.0), (Method::Lsmr, 0.3), (Method::Lsmr, 1.0)] {
        let mut b = Mat::from_fn(a.shape.0, 1, |i, _| [wave, -wave, 0.0][2 * i / long]).unwrap();
        a.list.iter().for_each(|&(i, _, entry)| b[(i, 0)] += entry);
        assert_near(&a.solve(with(method), &b).unwrap().x, &ones, 1e4);
    }
}

#[test]
fn powers_of_two_change_nothing_but_the_scale() {
    fn check<T: Element>(far: i32) {
        let a = Entries::<T>::scattered((200, 120), 5, 1);
        let scaled =
            |m: &Mat<T>, by| Mat::from_fn(m.rows(), 1, |i, _| m[(i, 0)].times_power_of_two(by)).unwrap();
        for method in [Method::Auto, Method::Svd, Method::Lsmr] {
            let solve = |of_a, of_b| {
                a.map(|_, entry| entry.times_power_of_two(of_a))
                    .solve(with(method), &scaled(&a.sides(1), of_b))
            };
            for (of_a, of_b) in [(far, 0), (-far, 0), (0, far), (-far, -far)] {
                let x = scaled(&solve(of_a, of_b).unwrap().x, of_a - of_b);
                assert_eq!(x.as_slice(), solve(0, 0).unwrap().x.as_slice());
            }
            assert_eq!(solve(-far, far).unwrap_err(), Error::OutOfRange { scalar: T::NAME });
        }
    }
    check::<f64>(990);
    check::<c32>(100);
}

#[test]
fn nothing_gives_zeros() {
    for solver in [Solver::new(), with(Method::Svd), with(Method::Lsmr)] {
        for (shape, sides) in [((0, 0), 1), ((0, 3), 2), ((3, 0), 2), ((3, 2), 0), ((90_000, 80_000), 1)] {
            let a = Entries::<f64> { shape, list: Vec::new() };
            let Solution { x, report } = a.solve(solver, &a.sides(sides)).unwrap();
            assert_eq!((x.view().shape(), report.rank), ((shape.1, sides), Some(0)));
            assert!(x.as_slice().iter().all(|&x| x == 0.0));
        }
        let a = Entries::<f64>::scattered((200, 120), 5, 1);
        let Solution { x, report } = a.solve(solver, &Mat::zeros(200, 1).unwrap()).unwrap();
        assert!(report.iterations == 0 && x.as_slice().iter().all(|&x| x == 0.0));
    }
}

#[test]
fn bad_input_is_named() {
    for (bad, method) in [(f64::NAN, Method::Auto), (f64::INFINITY, Method::Lsmr)] {
        let mut a = Entries::<f64>::scattered((200, 120), 5, 1).with_gaps();
        let mut b = a.sides(3);
        b[(3, 2)] = bad;
        assert!(matches!(
            a.solve(with(method), &b),
            Err(Error::NotFinite { operand: "B", row: 3, col: 2, .. })
        ));
        a.list.push((250, 8, bad));
        assert!(matches!(
            a.solve(with(method), &b),
            Err(Error::NotFinite { operand: "A", row: 250, col: 8, .. })
        ));
    }
    let a = Entries::<f64>::scattered((2, 2), 2, 1);
    let refusals = [
        a.solve(with(Method::Cg), &a.sides(1)),
        a.solve(Solver::new(), &Mat::zeros(3, 1).unwrap()),
        with(Method::Lsmr).lstsq(a.dense(), a.sides(1)),
        with(Method::Lsmr).solve(a.dense(), a.sides(1)),
    ];
    assert!(refusals.into_iter().all(|outcome| outcome.unwrap_err().status() == Status::InvalidInput));
}

#[test]
fn the_callback_can_interrupt_at_any_time() {
    let a = Entries::<f64>::scattered((200, 120), 5, 1);
    for method in [Method::Auto, Method::Lsmr] {
        let finishes = |allowed: usize| {
            let calls = AtomicUsize::new(0);
            let callback = |fraction: f64| {
                assert!((0.0..=1.0).contains(&fraction));
                if calls.fetch_add(1, Relaxed) < allowed {
                    ControlFlow::Continue(())
                } else {
                    ControlFlow::Break(())
                }
            };
            let outcome = a.solve(Solver::new().method(method).on_progress(&callback), &a.sides(1));
            outcome.map_err(|error| assert_eq!(error, Error::Interrupted)).is_ok()
        };
        assert!((0..).find(|&allowed| finishes(allowed)) > Some(4));
    }
}

#[test]
fn application_matrices_give_the_dense_answer() {
    let Some(corpus) = std::env::var_os("BACKSOLVE_CORPUS") else {
        // The test harness would swallow `eprintln!`.
        return writeln!(std::io::stderr(), "skipped: BACKSOLVE_CORPUS is not set").unwrap();
    };
    let folder = Path::new(&corpus).join("matrices");
    let index = std::fs::read_to_string(folder.join("index.tsv")).unwrap();
    let names: Vec<_> =
        index.lines().filter_map(|line| Some(line.split_once("\trectangular\t")?.0)).collect();
    assert!(!names.is_empty(), "the index lists no rectangular matrix");
    for name in names {
        let a = Entries::of(&backsolve_io::read(&folder.join(name)).unwrap().matrix.cast::<f64>().unwrap());
        for a in [a.transposed(), a] {
            let b = a.sides(2);
            let expected = lstsq(a.dense(), &b).unwrap();
            for method in [Method::Auto, Method::Lsmr] {
                let Solution { x, report } =
                    a.solve(with(method), &b).unwrap_or_else(|error| panic!("{name}: {error}"));
                assert!(method == Method::Lsmr || report.rank == expected.report.rank, "{name}");
                assert_near(&x, &expected.x, 500.0 / expected.report.rcond.unwrap());
            }
        }
    }
}
