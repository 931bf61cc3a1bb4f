//! The two storages of sparse products. Each keeps its indices private and in range, so its kernel need not check
//! them. Both pad with zeros, so a product is right only for a finite x.

pub(crate) mod segments;
pub(crate) mod windows;

use crate::vector::Vector;
use backsolve_core::Scalar;
use num_traits::Float;

/// sum + a·b
#[inline(always)]
fn add_product<T: Scalar, V: Vector>(sum: T, a: T, b: T) -> T {
    if V::FUSES && !T::COMPLEX { T::from_real(a.re().mul_add(b.re(), sum.re())) } else { sum + a * b }
}
