//! The two scalar types. Their factorizations are compiled here, once, and never in a caller's crate.

use crate::analysis::{Job, factor, factor_qr};
use crate::{Failure, LeastSquares, SparseFactors};
use backsolve_core::{Scalar, c64};
use faer::traits::ComplexField;

/// `f64` or [`c64`].
pub trait Double: Scalar<Real = f64> {
    #[doc(hidden)]
    fn factor(job: Job<'_, Self>) -> Result<Box<dyn SparseFactors<Self>>, Failure>;
    #[doc(hidden)]
    fn factor_qr(job: Job<'_, Self>) -> Result<Box<dyn LeastSquares<Self>>, Failure>;
}

/// The same types as faer sees them. Being private, it keeps faer out of the public bounds.
pub(crate) trait Field: Double + ComplexField<Real = f64> {}

macro_rules! compile_for {
    ($($scalar:ty),*) => {$(
        impl Field for $scalar {}

        impl Double for $scalar {
            #[inline(never)]
            fn factor(job: Job<'_, Self>) -> Result<Box<dyn SparseFactors<Self>>, Failure> {
                factor(job)
            }
            #[inline(never)]
            fn factor_qr(job: Job<'_, Self>) -> Result<Box<dyn LeastSquares<Self>>, Failure> {
                factor_qr(job)
            }
        }
    )*};
}

compile_for!(f64, c64);
