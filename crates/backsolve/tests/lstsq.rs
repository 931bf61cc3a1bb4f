//! Least squares, against matrices made from known singular values and vectors.

use backsolve::{Element, Error, Mat, MatRef, Method, Random, Scalar, Solver, Status, c32, c64, lstsq};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use std::ops::ControlFlow;

#[path = "../../dense/tests/known/mod.rs"]
mod known;
use known::{Known, distance, product};

const TWIN_COLUMNS: [[f64; 2]; 4] = [[1.0, 1.0], [2.0, 2.0], [3.0, 3.0], [4.0, 4.0]];
const TWIN_SUMS: [f64; 4] = [2.0, 4.0, 6.0, 8.0];

fn random<T: Scalar>(rows: usize, cols: usize, seed: u64) -> Mat<T> {
    let mut random = Random::new(seed);
    Mat::from_fn(rows, cols, |_, _| random.uniform()).unwrap()
}

fn scaled<T: Scalar>(a: &Mat<T>, exponent: i32) -> Mat<T> {
    Mat::from_fn(a.rows(), a.cols(), |i, j| a[(i, j)].times_power_of_two(exponent)).unwrap()
}

fn threshold<T: Scalar>((rows, cols): (usize, usize)) -> f64 {
    2.0 * T::ROUNDOFF * rows.max(cols) as f64
}

fn matches_the_pseudoinverse<T: Element>(shape: (usize, usize), rank: usize, cols: usize, seed: u64) {
    let values: Vec<_> = (0..rank).map(|i| 0.1f64.powf(i as f64 / rank as f64)).collect();
    let known = Known::new::<T>(shape, &values, seed);
    let (a, b) = (known.matrix::<T>(), random::<T>(shape.0, cols, !seed));
    let exact = product(known.pseudoinverse(0.0).view(), b.view());
    for method in [Method::Auto, Method::Svd] {
        let solution = Solver::new().method(method).lstsq(&a, &b).unwrap();
        let by_qr = method == Method::Auto && rank == shape.0.min(shape.1);
        assert_eq!(solution.report.method, if by_qr { Method::Qr } else { Method::Svd });
        assert_eq!(solution.report.rank, Some(rank));
        assert!(distance(solution.x.view(), exact.view()) <= 500.0 * T::ROUNDOFF);
    }
}

/// The smallest singular value is `ratio` times the threshold, and the others are one or just above it.
fn counts_near_the_threshold<T: Element>(shape: (usize, usize), ratio: f64, crowded: bool, seed: u64) {
    let order = shape.0.min(shape.1);
    let mut values = vec![if crowded { 3.0 * threshold::<T>(shape) } else { 1.0 }; order];
    (values[0], values[order - 1]) = (1.0, ratio * threshold::<T>(shape));
    let a = Known::new::<T>(shape, &values, seed).matrix::<T>();
    let report = lstsq(a, random::<T>(shape.0, 2, !seed)).unwrap().report;
    assert_eq!(report.rank, Some(order - usize::from(ratio < 1.0)));
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 100, rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

    #[test]
    fn the_answer_is_that_of_the_pseudoinverse(
        shape in (1..70usize, 1..70usize),
        missing in prop_oneof![Just(0), 0..30usize],
        cols in prop_oneof![0..4usize, 4..80usize],
        seed: u64,
    ) {
        let rank = shape.0.min(shape.1).saturating_sub(missing);
        matches_the_pseudoinverse::<f32>(shape, rank, cols, seed);
        matches_the_pseudoinverse::<f64>(shape, rank, cols, seed);
        matches_the_pseudoinverse::<c32>(shape, rank, cols, seed);
        matches_the_pseudoinverse::<c64>(shape, rank, cols, seed);
    }

    #[test]
    fn the_rank_changes_at_the_threshold(
        shape in (20..60usize, 20..60usize),
        ratio in prop_oneof![0.1..0.8, 1.2..50.0],
        crowded: bool,
        seed: u64,
    ) {
        counts_near_the_threshold::<f32>(shape, ratio, crowded, seed);
        counts_near_the_threshold::<f64>(shape, ratio, crowded, seed);
        counts_near_the_threshold::<c64>(shape, ratio, crowded, seed);
    }
}

#[test]
fn a_value_exactly_at_the_threshold_is_dropped() {
    let rank = |value: f64| lstsq([[1.0, 0.0], [0.0, value]], [1.0, 1.0]).unwrap().report.rank;
    let at = threshold::<f64>((2, 2));
    assert_eq!([at, at * (1.0 + 1e-12)].map(rank), [Some(1), Some(2)]);
}

#[test]
fn powers_of_two_change_nothing_but_the_scale() {
    fn check<T: Element>(exponents: &[(i32, i32)]) {
        let a = Mat::from_fn(4, 2, |i, j| T::from_f64(TWIN_COLUMNS[i][j])).unwrap();
        let b = Mat::from_fn(4, 1, |i, _| T::from_f64(TWIN_SUMS[i])).unwrap();
        for &(of_a, of_b) in exponents {
            let solution = lstsq(scaled(&a, of_a), scaled(&b, of_b)).unwrap();
            assert_eq!(solution.report.rank, Some(1));
            let x = scaled(&solution.x, of_a - of_b);
            assert!(distance(x.view(), MatRef::column(&[1.0; 2])) <= 8.0 * T::ROUNDOFF, "{x:?}");
        }
    }
    let double =
        [(0, 0), (1000, 0), (0, 1000), (-1000, 0), (0, -1060), (-1074, -1074), (1021, 1020), (250, 0)];
    let single = [(0, 0), (100, 0), (-100, 0), (0, -140), (-149, -149), (125, 124), (-31, 0), (29, 0)];
    check::<f64>(&double);
    check::<c64>(&double);
    check::<f32>(&single);
    check::<c32>(&single);
}

#[test]
fn each_column_of_b_has_its_own_scale() {
    let x = lstsq([[2.0f64], [0.0]], [[2e300, 2e-300, 0.0], [1e300, 0.0, 0.0]]).unwrap().x;
    assert_eq!(x.as_slice(), [1e300, 1e-300, 0.0]);
}

#[test]
fn an_answer_out_of_range_is_an_error() {
    for (a, b) in [(1e-300, 1e300), (1e300, 1e-300)] {
        assert_eq!(lstsq([[a], [a]], [b, b]).unwrap_err(), Error::OutOfRange { scalar: "f64" });
    }
}

#[test]
fn long_columns_of_like_entries_pass_the_check() {
    let rows = 300_000;
    let a = Mat::from_fn(rows, 2, |i, j| if j == 0 || i < rows / 3 { 0.1 } else { 0.7 }).unwrap();
    let b = Mat::from_fn(rows, 1, |i, _| a[(i, 0)] + a[(i, 1)]).unwrap();
    assert!(distance(lstsq(&a, &b).unwrap().x.view(), MatRef::column(&[1.0; 2])) < 1e-11);
}

#[test]
fn long_rows_of_like_entries_pass_the_check_in_single_precision() {
    let a = Mat::from_fn(1_000_000, 2, |_, _| 0.1f32).unwrap();
    let x = lstsq(a.view().t(), [0.3; 2]).unwrap().x;
    assert!(x.as_slice().iter().all(|x| (x / 3e-6 - 1.0).abs() < 1e-6));
}

#[test]
fn every_layout_gives_the_same_answer() {
    for (rows, cols) in [(30, 7), (7, 30), (9, 1), (1, 9)] {
        let (a, b) = (random::<c64>(rows, cols, 1), random::<c64>(rows, 3, 2));
        let expected = lstsq(&a, &b).unwrap().x;
        let adjoint = Mat::from_fn(cols, rows, |i, j| a[(j, i)].conj()).unwrap();
        let transposed = Mat::from_fn(cols, rows, |i, j| a[(j, i)]).unwrap();
        let spread = Mat::from_fn(2 * rows, cols, |i, j| a[(i / 2, j)]).unwrap();
        let strided = MatRef::strided(spread.as_slice(), (rows, cols), (2, 2 * rows)).unwrap();
        for view in [adjoint.view().adjoint(), transposed.view().t(), strided] {
            for (a, b) in [(view, b.view()), (view.reverse_rows(), b.view().reverse_rows())] {
                assert!(distance(lstsq(a, b).unwrap().x.view(), expected.view()) < 1e-13);
            }
        }
    }
}

#[test]
fn empty_problems_have_the_right_shape() {
    for (rows, cols, sides) in [(0, 0, 1), (0, 3, 2), (3, 0, 2), (3, 2, 0)] {
        let solution = lstsq(random::<f64>(rows, cols, 1), random::<f64>(rows, sides, 2)).unwrap();
        assert_eq!(solution.x.view().shape(), (cols, sides));
        assert_eq!(solution.report.rank, Some(rows.min(cols)));
        assert!(solution.x.as_slice().iter().all(|&x| x == 0.0));
    }
}

#[test]
fn an_entry_that_is_not_finite_is_named() {
    for bad in [f64::NAN, f64::INFINITY] {
        for (rows, cols) in [(40, 9), (9, 40)] {
            let (mut a, mut b) = (random::<f64>(rows, cols, 1), random::<f64>(rows, 3000, 2));
            b[(5, 2900)] = bad;
            assert!(matches!(lstsq(&a, &b), Err(Error::NotFinite { operand: "B", row: 5, col: 2900, .. })));
            a[(7, 8)] = bad;
            assert!(matches!(lstsq(&a, &b), Err(Error::NotFinite { operand: "A", row: 7, col: 8, .. })));
        }
    }
}

#[test]
fn a_method_that_does_not_fit_says_why() {
    for (method, reason) in [(Method::Qr, "the rank is 1"), (Method::Lu, "qr or svd")] {
        let error = Solver::new().method(method).lstsq(TWIN_COLUMNS, TWIN_SUMS).unwrap_err();
        assert_eq!(error.status(), Status::InvalidInput);
        assert!(error.to_string().contains(reason), "{error}");
    }
    assert_eq!(lstsq(TWIN_COLUMNS, [1.0; 2]).unwrap_err(), Error::RowsDiffer { a_rows: 4, b_rows: 2 });
}

#[test]
fn the_callback_can_interrupt() {
    let solver = Solver::new().on_progress(&|_| ControlFlow::Break(()));
    assert_eq!(solver.lstsq(TWIN_COLUMNS, TWIN_SUMS).unwrap_err(), Error::Interrupted);
}

#[test]
fn a_small_stack_is_enough() {
    let work = || matches_the_pseudoinverse::<f64>((300, 200), 150, 2, 1);
    std::thread::Builder::new().stack_size(256 << 10).spawn(work).unwrap().join().unwrap();
}
