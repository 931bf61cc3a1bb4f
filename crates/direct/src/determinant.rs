//! Determinants from pivots and permutations.

use backsolve_core::{LogDeterminant, Scalar};

/// The product of the pivots, negated if `odd`.
pub(crate) fn product<T: Scalar>(pivots: impl Iterator<Item = T>, odd: bool) -> LogDeterminant {
    LogDeterminant::of(pivots.chain(odd.then_some(-T::ONE)))
}

/// Whether sorting a permutation takes an odd number of exchanges.
pub(crate) fn is_odd(permutation: impl Iterator<Item = usize>) -> bool {
    let mut permutation: Vec<_> = permutation.collect();
    let mut odd = false;
    for k in 0..permutation.len() {
        while permutation[k] != k {
            let home = permutation[k];
            permutation.swap(k, home);
            odd = !odd;
        }
    }
    odd
}
