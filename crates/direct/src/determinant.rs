//! Determinants from pivots and permutations.

use backsolve_core::{Real, Scalar, c64};

/// The phase and the log modulus of a product, negated if `odd`.
pub(crate) fn product<T: Scalar>(pivots: impl Iterator<Item = T>, odd: bool) -> (c64, f64) {
    pivots.fold((c64::from(if odd { -1.0 } else { 1.0 }), 0.0), |(phase, log), pivot| {
        ((phase * pivot.cast::<c64>().phase()).phase(), log + pivot.modulus().as_f64().ln())
    })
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
