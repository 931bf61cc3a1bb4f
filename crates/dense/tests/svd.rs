//! The truncated SVD, on matrices made from known singular values and vectors.

use backsolve_core::{Mat, Random, Team, c32, c64};
use backsolve_dense::svd::TruncatedSvd;
use backsolve_dense::{Element, Engine, Halt, Watch};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use std::ops::ControlFlow;

mod known;
use known::{Known, distance, product};

fn check<T: Element>(engine: Engine<'_>, values: &[f64], tolerance: f64, cols: usize, seed: u64) {
    let (n, largest) = (values.len(), values.iter().copied().fold(0.0, f64::max));
    let known = Known::new::<T>((n, n), values, seed);
    let kept: Vec<_> = values.iter().copied().filter(|&value| value > tolerance * largest).collect();
    let smallest = kept.iter().copied().reduce(f64::min);
    let svd = TruncatedSvd::new(engine, known.matrix::<T>(), tolerance).unwrap();
    assert_eq!(svd.rank(), kept.len());
    assert!((svd.largest() - largest).abs() <= 1.1e-3 * largest);
    assert_eq!(svd.smallest().is_some(), smallest.is_some());
    assert!(svd.smallest().zip(smallest).is_none_or(|(found, exact)| (found / exact - 1.0).abs() < 1e-2));

    let (inverse, mut random) = (known.pseudoinverse(tolerance * largest), Random::new(seed));
    let b = Mat::from_fn(n, cols, |_, _| random.uniform::<T>()).unwrap();
    let limit = smallest.map_or(0.0, |value| 200.0 * T::ROUNDOFF * largest / value.powi(2));
    let [mut x, mut y] = [(); 2].map(|()| Mat::from_fn(n, cols, |i, j| b[(i, j)]).unwrap());
    svd.solve(engine, x.view_mut());
    svd.solve_adjoint(engine, y.view_mut());
    assert!(distance(x.view(), product(inverse.view(), b.view()).view()) <= limit);
    assert!(distance(y.view(), product(inverse.view().adjoint(), b.view()).view()) <= limit);
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 150, rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

    /// The threshold is 0.01σ₁, and values repeat, vanish, and lie close on both sides of it.
    #[test]
    fn it_inverts_the_values_above_the_threshold(
        values in prop::collection::vec(
            prop_oneof![Just(1.0), Just(0.0), 0.012..1.0, 0.012..0.02, 0.0..0.008, Just(1e-20)],
            0..40,
        ),
        (cols, block, threads) in (1..12usize, 1..20usize, 1..4usize),
        seed: u64,
    ) {
        let engine = Engine { team: Team::new(threads), tiny_blocks: Some(block), ..Engine::default() };
        let values = [&[1.0], &values[..]].concat();
        for check in [check::<f32>, check::<f64>, check::<c32>, check::<c64>] {
            check(engine, &values, 0.01, cols, seed);
        }
    }
}

#[test]
fn a_zero_matrix_has_rank_zero() {
    check::<f64>(Engine::default(), &[0.0; 5], 0.01, 2, 0);
}

#[test]
fn zeros_on_the_diagonal_of_a_bidiagonal_matrix_are_passed() {
    for zeros in 0..64u32 {
        let entry = |i: usize, j: usize| f64::from(j == i + 1 || (i == j && zeros >> i & 1 == 0));
        let a = || Mat::from_fn(6, 6, entry).unwrap();
        let svd = TruncatedSvd::new(Engine::default(), a(), 1e-12).unwrap();
        assert_eq!(svd.rank(), if zeros == 0 { 6 } else { 5 });
        let mut projector = a();
        svd.solve(Engine::default(), projector.view_mut());
        assert!(distance(product(a().view(), projector.view()).view(), a().view()) < 1e-14);
        assert!(distance(projector.view(), projector.view().t()) < 1e-14);
    }
}

#[test]
fn a_watcher_can_stop_it() {
    let watch = Watch::new(&|_| ControlFlow::Break(()));
    let engine = Engine { watch: Some(&watch), ..Engine::default() };
    let outcome = TruncatedSvd::<f64>::new(engine, Mat::zeros(3, 3).unwrap(), 0.01);
    assert_eq!(outcome.err(), Some(Halt::Interrupted));
}
