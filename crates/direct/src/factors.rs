//! What a factorization returns.

use backsolve_core::{LogDeterminant, MatMut, MatRef, OutOfMemory};

/// Why there are no factors.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Failure {
    /// Cholesky met a pivot that is not positive.
    #[error("the matrix is not positive definite")]
    NotPositive,
    /// The columns are dependent by their pattern, a pivot is exactly zero, or the factors overflowed.
    /// faer's QR may also count as zero what is left of a column, below 32u times its length and its norm.
    #[error("a pivot is zero")]
    ZeroPivot,
    /// The memory was refused.
    #[error(transparent)]
    OutOfMemory(#[from] OutOfMemory),
    /// Pivots that were put off would take LU past the limit of [`Analysis::within`](crate::Analysis::within).
    #[error("the factors would take at least {bytes} bytes, over the limit of {limit}")]
    TooLarge {
        /// The memory for the next step.
        bytes: usize,
        /// The limit.
        limit: usize,
    },
    /// The caller asked to stop.
    #[error("interrupted")]
    Interrupted,
}

/// Factors of a square matrix A. Every B must have as many rows as A.
pub trait SparseFactors<T>: Send + Sync {
    /// B ← A⁻¹B
    fn solve(&self, b: MatMut<'_, T>);
    /// B ← A⁻ᴴB
    fn solve_adjoint(&self, b: MatMut<'_, T>);
    /// The determinant of A.
    fn determinant(&self) -> LogDeterminant;
    /// False if pivots were replaced or entries grew large. Such factors may still serve for refinement, but say
    /// nothing sure about the determinant, or whether A is singular.
    fn is_exact(&self) -> bool {
        true
    }
}

/// A = QR for m ≥ n, where Q has n orthonormal columns and R is a triangle with its columns permuted.
///
/// The methods of [`SparseFactors`] need m = n.
pub trait LeastSquares<T>: SparseFactors<T> {
    /// X ← R⁻¹QᴴB, which minimises ‖AX − B‖₂. B has m rows and X has n.
    fn least_squares(&self, b: MatRef<'_, T>, x: MatMut<'_, T>);
    /// X ← QR⁻ᴴB, the solution of AᴴX = B with the least norm. B has n rows and X has m.
    fn least_norm(&self, b: MatRef<'_, T>, x: MatMut<'_, T>);
    /// B ← R⁻¹B
    fn solve_r(&self, b: MatMut<'_, T>);
    /// B ← R⁻ᴴB. Followed by [`Self::solve_r`], it applies (AᴴA)⁻¹.
    fn solve_r_adjoint(&self, b: MatMut<'_, T>);
}
