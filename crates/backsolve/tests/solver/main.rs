//! The promises of the public interface, checked with residuals computed here in double-double.

mod accuracy;
mod cluster;
mod devices;
mod faults;
#[cfg(all(feature = "ndarray", feature = "nalgebra", feature = "faer"))]
mod foreign;
mod ladder;
mod properties;
mod small;
mod sparse;
mod stacks;
mod structure;
mod threads;

use backsolve::{Element, Mat, MatRef, Method, Precision, Random, Scalar, Solution, Solver, c64};

/// Calls `$check::<T>(…)` for every scalar type.
macro_rules! on_all_types {
    ($check:ident $(, $argument:expr)*) => {{
        $check::<f32>($($argument),*);
        $check::<f64>($($argument),*);
        $check::<backsolve::c32>($($argument),*);
        $check::<backsolve::c64>($($argument),*);
    }};
}
use on_all_types;

/// Every way to solve a general matrix.
fn solvers() -> impl Iterator<Item = Solver<'static>> {
    let with = |method| {
        Precision::ALL.iter().map(move |&precision| Solver::new().method(method).precision(precision))
    };
    [Method::Auto, Method::Lu, Method::Qr].into_iter().flat_map(with)
}

fn matrix<T: Scalar>(rows: usize, cols: usize, mut entry: impl FnMut(usize, usize) -> f64) -> Mat<T> {
    Mat::from_fn(rows, cols, |i, j| T::from_f64(entry(i, j))).unwrap()
}

fn from_rows<T: Scalar, const N: usize>(rows: &[[f64; N]]) -> Mat<T> {
    matrix(rows.len(), N, |i, j| rows[i][j])
}

fn random<T: Scalar>(seed: u64, rows: usize, cols: usize) -> Mat<T> {
    let mut random = Random::new(seed);
    Mat::from_fn(rows, cols, |_, _| random.uniform()).unwrap()
}

fn mapped<T: Scalar>(a: &Mat<T>, entry: impl Fn(usize, usize, T) -> T) -> Mat<T> {
    Mat::from_fn(a.rows(), a.cols(), |i, j| entry(i, j, a[(i, j)])).unwrap()
}

fn by_rows<T: Scalar>(a: &Mat<T>) -> Mat<T> {
    let mut copy = Mat::new(a.rows(), a.cols(), backsolve::Layout::RowMajor).unwrap();
    copy.view_mut().update(|i, j, _| a[(i, j)]);
    copy
}

fn positive_definite<T: Scalar>(seed: u64, n: usize) -> Mat<T> {
    let h = random::<T>(seed, n, n);
    let shift = T::from_f64(3.0 * (n as f64).sqrt());
    mapped(&h, |i, j, entry| entry + h[(j, i)].conjugate() + if i == j { shift } else { T::ZERO })
}

/// U diag(σ) Vᵀ, where U and V are sine transforms with random signs. With `symmetric`, they are the same.
fn with_singular_values(n: usize, symmetric: bool, sigma: impl Fn(usize) -> f64) -> Mat<f64> {
    let angle = std::f64::consts::PI / (n + 1) as f64;
    let sine = matrix::<f64>(n, n, |i, k| (angle * ((i + 1) * (k + 1) % (2 * n + 2)) as f64).sin());
    let scaled = mapped(&sine, |k, _, entry| entry * sigma(k) * 2.0 / (n + 1) as f64);
    let (signs, right) = (random::<f64>(5, n, 2), usize::from(!symmetric));
    matrix(n, n, |i, j| {
        let sum: f64 = sine.col(i.min(j)).iter().zip(scaled.col(i.max(j))).map(|(x, y)| x * y).sum();
        sum * signs[(i, 0)].signum() * signs[(j, right)].signum()
    })
}

fn times_ones<T: Scalar>(a: &Mat<T>) -> Mat<T> {
    Mat::from_fn(a.rows(), 1, |i, _| (0..a.cols()).map(|j| a[(i, j)]).sum()).unwrap()
}

/// b − Σ aⱼxⱼ, with every rounding error kept.
fn exact_difference(b: f64, terms: impl Iterator<Item = (f64, f64)>) -> f64 {
    let (high, low) = terms.fold((b, 0.0), |(high, low), (a, x)| {
        let (product, sum) = (-a * x, high - a * x);
        let taken = sum - high;
        (sum, low + (high - (sum - taken)) + (product - taken) + (-a).mul_add(x, -product))
    });
    high + low
}

/// The largest backward error of the columns of X, in units of roundoff, after dividing each row by its size.
fn backward_error<T: Scalar>(a: MatRef<'_, T>, x: MatRef<'_, T>, b: MatRef<'_, T>, scale_rows: bool) -> f64 {
    let n = a.rows();
    let at = |m: MatRef<'_, T>, i, j| m.at(i, j).cast::<c64>();
    let sums: Vec<f64> = (0..n).map(|i| (0..n).map(|j| at(a, i, j).norm()).sum()).collect();
    let largest = |size: &dyn Fn(usize) -> f64| (0..n).map(size).max_by(f64::total_cmp).unwrap_or(0.0);
    let row_size: Vec<f64> =
        (0..n).map(|i| if scale_rows { largest(&|j| at(a, i, j).norm()) } else { 1.0 }).collect();
    let of_column = |k| {
        let residual = |i| {
            let pairs = (0..n).map(|j| (at(a, i, j), at(x, j, k)));
            let re = exact_difference(
                at(b, i, k).re,
                pairs.clone().flat_map(|(a, x)| [(a.re, x.re), (-a.im, x.im)]),
            );
            let im = exact_difference(at(b, i, k).im, pairs.flat_map(|(a, x)| [(a.re, x.im), (a.im, x.re)]));
            re.hypot(im) / row_size[i]
        };
        let scale = largest(&|i| sums[i] / row_size[i]) * largest(&|i| at(x, i, k).norm())
            + largest(&|i| at(b, i, k).norm() / row_size[i]);
        if scale == 0.0 { 0.0 } else { (largest(&residual) / scale / T::ROUNDOFF).abs() }
    };
    (0..b.cols()).map(of_column).max_by(f64::total_cmp).unwrap_or(0.0)
}

#[track_caller]
fn assert_solves<T: Element>(a: MatRef<'_, T>, solution: &Solution<T>, b: MatRef<'_, T>) {
    let limit = 8.0 + (a.rows() as f64).sqrt();
    for scale_rows in [false, true] {
        let error = backward_error(a, solution.x.view(), b, scale_rows);
        assert!(error <= limit, "{error} u in {}, order {}: {:?}", T::NAME, a.rows(), solution.report);
    }
    assert!(solution.report.backward_error <= limit * T::ROUNDOFF);
}

#[track_caller]
fn solved<T: Element>(solver: Solver<'_>, a: &Mat<T>, b: &Mat<T>) -> Solution<T> {
    let solution = solver.solve(a, b).unwrap();
    assert_solves(a.view(), &solution, b.view());
    solution
}

#[track_caller]
fn assert_near<T: Scalar>(x: &Mat<T>, want: impl Fn(usize, usize) -> T, roundoffs: f64) {
    x.view().for_each(|i, j, entry| {
        let error = (entry - want(i, j)).cast::<c64>().norm();
        assert!(
            error <= roundoffs * T::ROUNDOFF,
            "({i}, {j}) is {entry}, not {}, in {}",
            want(i, j),
            T::NAME
        );
    });
}
