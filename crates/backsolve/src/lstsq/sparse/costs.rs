//! What each method would take. Times come from a fixed model, in nanoseconds of a typical pair of cores, so the
//! choice is the same on every run.

use crate::Scalar;
use backsolve_direct::Analysis;
use backsolve_sparse::Csr;

/// Up to this mn·min(m, n), or from this share of entries on, dense factors are faster whatever the pattern.
const DENSE_WORK: f64 = 1e6;
const DENSE_SHARE: f64 = 0.2;
/// The operations in a nanosecond: of sparse QR, of dense QR, and of the reduction that the SVD starts with.
const SPARSE_RATE: f64 = 25.0;
const DENSE_RATE: f64 = 120.0;
const SVD_RATE: f64 = 35.0;
/// The time for each entry and line of A: of an ordering, of what sparse QR does beside arithmetic, and of a
/// step of LSMR.
const ORDERING: f64 = 200.0;
const HANDLING: f64 = 100.0;
const STEP: f64 = 0.8;
/// The time for each byte of sparse factors, of one solve.
const SOLVE: f64 = 0.05;

#[derive(Clone, Copy)]
pub(super) struct Cost {
    pub time: f64,
    pub bytes: usize,
}

/// The costs for one tall matrix of type `W`.
pub(super) struct Costs<'a, W> {
    pub tall: &'a Csr<'a, W>,
    /// The right-hand sides.
    pub columns: usize,
}

impl<W: Scalar> Costs<'_, W> {
    const ARITHMETIC: f64 = if W::COMPLEX { 4.0 } else { 1.0 };

    fn items(&self) -> f64 {
        (self.tall.nonzeros() + self.tall.rows() + self.tall.cols()) as f64
    }

    pub fn ordering(&self) -> f64 {
        ORDERING * self.items()
    }

    pub fn sparse_qr(&self, analysis: &Analysis) -> Cost {
        let bytes = analysis.bytes::<W>();
        let factoring = Self::ARITHMETIC * analysis.flops() / SPARSE_RATE + HANDLING * self.items();
        Cost { time: factoring + SOLVE * bytes as f64 * self.columns as f64, bytes }
    }

    /// Its memory leaves room for the SVD, which may have to follow.
    pub fn dense_qr(&self) -> Cost {
        let (m, n) = (self.tall.rows() as f64, self.tall.cols() as f64);
        let flops = 2.0 * n * n * (m - n / 3.0) + 4.0 * m * n * self.columns as f64;
        Cost {
            time: Self::ARITHMETIC * (flops / DENSE_RATE + 3.0 * m * n),
            bytes: dense_bytes::<W>(m, n) as usize,
        }
    }

    pub fn svd(&self) -> Cost {
        let (qr, flops) = (self.dense_qr(), 8.0 / 3.0 * (self.tall.cols() as f64).powi(3));
        Cost { time: qr.time + Self::ARITHMETIC * flops / SVD_RATE, ..qr }
    }

    /// How many steps of LSMR fit in `time`, on each column and on a probe.
    pub fn steps_within(&self, time: f64) -> usize {
        (time / (Self::ARITHMETIC.sqrt() * STEP * self.items() * (self.columns + 1) as f64)) as usize
    }
}

/// The factors of a tall m×n matrix, and the squares of the SVD.
fn dense_bytes<W>(m: f64, n: f64) -> f64 {
    size_of::<W>() as f64 * n * (m + 4.0 * n)
}

/// Whether `a` is small or nearly full, and fits in full beside its factors.
pub(super) fn is_plainly_dense<T: Scalar, W>(a: &Csr<'_, T>, memory_limit: usize) -> bool {
    let (m, n) = (a.rows().max(a.cols()) as f64, a.rows().min(a.cols()) as f64);
    let fits = size_of::<T>() as f64 * m * n + dense_bytes::<W>(m, n) <= memory_limit as f64;
    fits && (m * n * n <= DENSE_WORK || a.nonzeros() as f64 >= DENSE_SHARE * m * n)
}
