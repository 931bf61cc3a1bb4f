//! Singular input, hard patterns, interruption and threads.

use crate::oracle::*;
use backsolve_core::{MatMut, Random, c64};
use backsolve_direct::{Analysis, Double, Failure, Kind, SparseFactors};

const KINDS: [Kind; 4] = [Kind::Cholesky, Kind::Ldlt, Kind::Lu, Kind::Qr];

fn small<const N: usize>(rows: [[f64; N]; N]) -> Sparse<f64> {
    Sparse::of(&matrix(N, N, |i, j| rows[i][j]))
}

/// Solves for a vector of ones.
#[track_caller]
fn recover_ones<T: Double>(a: &Sparse<T>, factors: &dyn SparseFactors<T>, tolerance: f64) -> Vec<T> {
    let mut x = a.row_sums();
    factors.solve(MatMut::column(&mut x));
    assert!(x.iter().all(|&value| (value - T::ONE).modulus() < tolerance));
    x
}

#[test]
fn singular_patterns_are_refused_by_the_analysis() {
    let empty_line = small([[1.0, 0.0, 1.0], [0.0; 3], [1.0, 0.0, 2.0]]);
    let crowded = small([[1.0, 1.0, 1.0], [1.0, 0.0, 0.0], [1.0, 0.0, 0.0]]);
    for a in [small([[0.0]]), empty_line, crowded] {
        for kind in KINDS {
            assert_eq!(Analysis::new(kind, a.pattern()).err(), Some(Failure::ZeroPivot));
        }
    }
}

#[test]
fn exactly_singular_values_never_give_exact_factors() {
    let stored_zero = Sparse::from_rows(1, [[(0, 0.0)]].into_iter());
    let ones = Sparse::of(&matrix(100, 100, |_, _| 1.0));
    for a in [stored_zero, small([[1.0, 2.0], [2.0, 4.0]]), ones] {
        assert_eq!(a.factor(Kind::Cholesky, 1).err(), Some(Failure::NotPositive));
        assert!(!a.factor(Kind::Ldlt, 1).is_ok_and(|factors| factors.is_exact()));
        assert_eq!(a.factor(Kind::Lu, 1).err(), Some(Failure::ZeroPivot));
        assert_eq!(a.factor(Kind::Qr, 1).err(), Some(Failure::ZeroPivot));
    }
}

#[test]
fn factors_that_overflow_are_refused() {
    for kind in [Kind::Lu, Kind::Qr] {
        assert_eq!(small([[1e-320]]).factor(kind, 1).err(), Some(Failure::ZeroPivot));
    }
}

/// Small integers cancel often, so many of these are singular by their values and many by their pattern.
#[test]
fn degenerate_matrices_fail_cleanly_or_solve() {
    let random = &mut Random::new(7);
    for case in 0..2000 {
        let (n, share) = (1 + case % 17, fraction(random));
        let a = matrix(n, n, |_, _| if fraction(random) < share { 1.0 } else { 0.0 });
        let b = matrix(n, 1, |_, _| random.uniform());
        for kind in [Kind::Lu, Kind::Qr] {
            let mut x = copy(&b);
            match Sparse::of(&a).factor(kind, 1) {
                Ok(factors) => {
                    factors.solve(x.view_mut());
                    assert_solves(a.view(), &x, &b, 1e-12);
                }
                Err(failure) => {
                    let log = determinant(&a).1;
                    assert!(failure == Failure::ZeroPivot && (log < -1.0 || log.is_nan()));
                }
            }
        }
    }
}

#[test]
fn the_analysis_for_cholesky_serves_an_indefinite_matrix() {
    let a = small([[0.0, 1.0], [1.0, 0.0]]);
    let cholesky = Analysis::new(Kind::Cholesky, a.pattern()).unwrap();
    assert_eq!(cholesky.factor(a.pattern(), &a.values, 1, &|| true).err(), Some(Failure::NotPositive));
    assert!(cholesky.with_kind(Kind::Lu).is_none());
    let factors =
        cholesky.with_kind(Kind::Ldlt).unwrap().factor(a.pattern(), &a.values, 1, &|| true).unwrap();
    assert!(!factors.is_exact());
    recover_ones(&a, &*factors, 1e-6);
}

/// With the usual threshold every pivot would wait for the last row, in one dense front of 20 GB.
#[test]
fn an_arrow_with_a_weak_diagonal_stays_sparse() {
    let n = 50_000;
    let row = |i| if i + 1 < n { vec![(i, 1e-3), (n - 1, 1.0)] } else { (0..n).map(|j| (j, 1.0)).collect() };
    let a = Sparse::from_rows(n, (0..n).map(row));
    recover_ones(&a, &*a.factor(Kind::Lu, 1).unwrap(), 1e-4);
}

/// The pattern is a grid's, but the large entry of each column lies in the row of a neighbour.
#[test]
fn a_misleading_diagonal_is_survived() {
    let side = 40;
    let row = |i: usize| {
        let next = i - i % side + (i + 1) % side;
        let mut columns =
            vec![i.saturating_sub(side), i, next, (i + side).min(side * side - 1), i.max(1) - 1];
        columns.sort_unstable();
        columns.dedup();
        columns.into_iter().map(move |j| (j, if j == next { 1.0 } else { 1e-12 }))
    };
    let a = Sparse::from_rows(side * side, (0..side * side).map(row));
    recover_ones(&a, &*a.factor(Kind::Lu, 1).unwrap(), 1e-13);
}

#[test]
fn a_dense_factor_is_predicted_without_being_made() {
    let n = 100_000;
    let row = |i| if i > 0 { vec![(i, 1.0)] } else { (0..n).map(|j| (j, 1.0)).collect() };
    let analysis =
        Analysis::new(Kind::Qr, Sparse::from_rows(n, (0..=n).map(|i| row(i % n))).pattern()).unwrap();
    assert!(analysis.bytes::<f64>() as f64 > 4e10 && analysis.flops() > 1e14);
    assert!(analysis.bytes::<c64>() > analysis.bytes::<f64>());
}

#[test]
fn long_factorizations_can_be_interrupted() {
    let a = Sparse::<f64>::grid(26, 0.0);
    for kind in [Kind::Cholesky, Kind::Lu] {
        let analysis = Analysis::new(kind, a.pattern()).unwrap();
        assert_eq!(analysis.factor(a.pattern(), &a.values, 2, &|| false).err(), Some(Failure::Interrupted));
    }
}

#[test]
fn threads_do_not_change_the_bits() {
    let a = Sparse::<f64>::grid(22, 0.4);
    let [alone, shared] =
        [1, 3].map(|threads| recover_ones(&a, &*a.factor(Kind::Lu, threads).unwrap(), 1e-11));
    assert_eq!(alone, shared);
}

#[test]
fn a_small_stack_is_enough() {
    fn solve_grid<T: Double>() {
        let a = Sparse::<T>::grid(12, 0.0);
        KINDS.into_iter().for_each(|kind| drop(recover_ones(&a, &*a.factor(kind, 1).unwrap(), 1e-11)));
    }
    for work in [solve_grid::<f64>, solve_grid::<c64>] {
        std::thread::Builder::new().stack_size(256 << 10).spawn(work).unwrap().join().unwrap();
    }
}
