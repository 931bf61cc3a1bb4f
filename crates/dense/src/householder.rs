//! Householder reflectors, singly and in blocks.

use crate::{Engine, subtract_product};
use backsolve_core::{Buffer, MatMut, MatRef, Real, Scalar, vector};
use backsolve_kernels::Element;
use num_traits::Float;

/// Replaces x by v, with v₀ = 1, such that (I − τvvᴴ)ᴴ x = βe₀ for a real β. Returns τ and β.
pub(crate) fn reflector<T: Scalar>(x: &mut [T]) -> (T, T::Real) {
    let (alpha, below) = (x[0], vector::norm_2(&x[1..]));
    let norm = alpha.modulus().hypot(below);
    if below == T::Real::ZERO && alpha.im() == T::Real::ZERO {
        x[0] = T::ONE;
        return (T::ZERO, alpha.re());
    }
    // Near the subnormals, v would lose the digits that keep the reflector orthogonal.
    if norm < T::Real::min_positive_value().sqrt() {
        let exponent = norm.exponent();
        x.iter_mut().for_each(|x| *x = x.times_power_of_two(-exponent));
        let (tau, beta) = reflector(x);
        return (tau, beta.times_power_of_two(exponent));
    }
    let beta = -norm.copysign(alpha.re());
    let inverse = T::ONE.over(alpha - T::from_real(beta));
    x.iter_mut().for_each(|x| *x *= inverse);
    x[0] = T::ONE;
    ((T::from_real(beta) - alpha).over(T::from_real(beta)), beta)
}

/// Fills column `j` of T in I − VTVᴴ, from that reflector's τ and `overlap(k)` = vₖᴴvⱼ for each earlier one.
pub(crate) fn extend_triangle<T: Scalar>(
    t: &mut MatMut<'_, T>,
    j: usize,
    tau: T,
    overlap: impl Fn(usize) -> T,
) {
    let (known, later) = t.view_mut().split_cols(j);
    let column = later.into_col(0);
    column[..j].fill(T::ZERO);
    for k in 0..j {
        vector::add_scaled(&mut column[..=k], -tau * overlap(k), &known.view().col(k)[..=k]);
    }
    column[j] = tau;
}

/// I − VTVᴴ, with V = [top; rest].
#[derive(Clone, Copy)]
pub(crate) struct BlockReflector<'a, T> {
    pub top: MatRef<'a, T>,
    pub rest: MatRef<'a, T>,
    pub t: MatRef<'a, T>,
}

impl<T: Element> BlockReflector<'_, T> {
    pub fn adjoint(self) -> Self {
        BlockReflector { t: self.t.adjoint(), ..self }
    }

    /// C −= V (T (VᴴC))
    pub fn apply(self, engine: Engine<'_>, c: MatMut<'_, T>) {
        let (width, cols) = (self.t.rows(), c.cols());
        let mut buffer = Buffer::scratch(2 * width * cols);
        buffer.fill(T::ZERO);
        let (first, second) = buffer.split_at_mut(width * cols);
        let like_c = |data| match c.runs_along_rows() {
            true => MatMut::from_rows(data, width, cols, cols),
            false => MatMut::from_rows(data, cols, width, width).t(),
        };
        let (mut minus_vc, mut tvc) = (like_c(first), like_c(second));
        let (c1, c2) = c.split_rows(self.top.rows());
        subtract_product(engine, minus_vc.view_mut(), self.top.adjoint(), c1.view());
        subtract_product(engine, minus_vc.view_mut(), self.rest.adjoint(), c2.view());
        subtract_product(engine, tvc.view_mut(), self.t, minus_vc.view());
        subtract_product(engine, c1, self.top, tvc.view());
        subtract_product(engine, c2, self.rest, tvc.view());
    }
}

/// B ← H₁H₂⋯B, where each block reflector comes with the first row that it touches.
pub(crate) fn apply_product<'a, T: Element>(
    engine: Engine<'_>,
    factors: impl DoubleEndedIterator<Item = (usize, BlockReflector<'a, T>)>,
    mut b: MatMut<'_, T>,
) {
    factors.rev().for_each(|(first, factor)| factor.apply(engine, b.view_mut().block(first.., ..)));
}

/// B ← (H₁H₂⋯)ᴴB
pub(crate) fn apply_product_adjoint<'a, T: Element>(
    engine: Engine<'_>,
    factors: impl DoubleEndedIterator<Item = (usize, BlockReflector<'a, T>)>,
    b: MatMut<'_, T>,
) {
    apply_product(engine, factors.rev().map(|(first, factor)| (first, factor.adjoint())), b);
}
