//! Every operation against plain loops over a list of entries.

mod input;
mod nas;
mod preconditioners;
mod products;

use backsolve_core::{Random, Scalar, Team, c64};
use backsolve_sparse::Csr;
use proptest::test_runner::{Config, RngSeed};

fn config(cases: u32) -> Config {
    Config { rng_seed: RngSeed::Fixed(4), failure_persistence: None, ..Config::with_cases(cases) }
}

/// Entries in any order. Those in one place add up.
type Entries<T> = Vec<(usize, usize, T)>;

fn csr<T: Scalar>(shape: (usize, usize), entries: &Entries<T>) -> Csr<'static, T> {
    Csr::from_entries(Team::new(3), shape, |put| {
        entries.iter().for_each(|&(i, j, value)| put.entry(i, j, value))
    })
    .unwrap()
}

fn below(random: &mut Random, limit: usize) -> usize {
    (((random.uniform::<f64>() + 0.5) * limit as f64) as usize).min(limit - 1)
}

fn random_vector<T: Scalar>(random: &mut Random, len: usize) -> Vec<T> {
    (0..len).map(|_| random.uniform()).collect()
}

/// Asserts y = Ax to within `roundoffs` of the sum of each row's terms.
#[track_caller]
fn assert_product<T: Scalar>(y: &[T], entries: &Entries<T>, x: &[T], roundoffs: f64) {
    let mut rows = vec![(c64::ZERO, 0.0); y.len()];
    for &(i, j, value) in entries {
        let term = value.cast::<c64>() * x[j].cast::<c64>();
        rows[i] = (rows[i].0 + term, rows[i].1 + term.norm());
    }
    for (i, (got, (want, size))) in y.iter().zip(rows).enumerate() {
        assert!(
            (got.cast::<c64>() - want).norm() <= roundoffs * T::ROUNDOFF * size,
            "row {i}: {got}, not {want}, in {}",
            T::NAME
        );
    }
}
