//! A real upper bidiagonal matrix, and its singular values by bisection.

use std::ops::Range;

/// A count waits on its divisions, so this many cost little more than one.
const LEVELS: usize = 6;

#[derive(Default)]
pub(super) struct Bidiagonal {
    pub diagonal: Vec<f64>,
    /// The entry to the right of each one on the diagonal. The last is zero.
    pub above: Vec<f64>,
}

impl Bidiagonal {
    pub fn order(&self) -> usize {
        self.diagonal.len()
    }

    fn entries(&self, block: Range<usize>) -> impl Iterator<Item = f64> {
        self.diagonal[block.clone()].iter().zip(&self.above[block]).flat_map(|(&d, &e)| [d, e])
    }

    /// How many singular values of a diagonal block, which no entry joins to the next, exceed `level`.
    pub fn count_above(&self, block: Range<usize>, level: f64) -> usize {
        self.counts_above(block, [level])[0]
    }

    /// The tridiagonal matrix with a zero diagonal and these entries beside it has the eigenvalues ±σ. By
    /// Sylvester's law, `level`·I minus it has a negative pivot for each that is larger.
    pub fn counts_above<const N: usize>(&self, block: Range<usize>, levels: [f64; N]) -> [usize; N] {
        let (mut pivots, mut counts) = (levels, [0; N]);
        self.entries(block).for_each(|entry| {
            if entry == 0.0 {
                pivots = levels;
                return;
            }
            for i in 0..N {
                // A zero pivot makes the next one −∞, and the one after that is the level again.
                pivots[i] = levels[i] - entry * (entry / pivots[i]);
                counts[i] += usize::from(pivots[i] < 0.0);
            }
        });
        counts
    }

    /// The singular value that `index` others exceed, rounded up by at most the relative `accuracy`.
    pub fn singular_value(&self, index: usize, accuracy: f64) -> f64 {
        let size = self.entries(0..self.order()).fold(0.0, |max, entry| entry.abs().max(max));
        // The bits of positive numbers are in their order, so cutting their range finds the exponent first.
        let mut low = if index == 0 { (size / 2.0).to_bits() } else { 0 };
        let mut high = (2.0 * size).to_bits();
        while high - low > 1 + (accuracy / f64::EPSILON) as u64 {
            let step = (high - low).div_ceil(LEVELS as u64 + 1);
            let cuts: [u64; LEVELS] = std::array::from_fn(|i| (low + (i as u64 + 1) * step).min(high - 1));
            let counts = self.counts_above(0..self.order(), cuts.map(f64::from_bits));
            let under = counts.iter().take_while(|&&count| count > index).count();
            low = under.checked_sub(1).map_or(low, |last| cuts[last]);
            high = cuts.get(under).copied().unwrap_or(high);
        }
        f64::from_bits(high)
    }
}
