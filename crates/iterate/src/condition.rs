//! Estimates of the norms in a condition number. Each is a lower bound, and is infinite after an overflow.

use crate::System;
use backsolve_core::{MatMut, MatRef, Real, Scalar, vector};

/// x ← Mx
pub type Apply<'a, T> = &'a dyn Fn(&mut [T]);

/// A lower bound on ‖M‖₁, and the image Mv that shows it.
pub struct Estimate<T> {
    /// The bound.
    pub norm: f64,
    image: Vec<T>,
}

impl<T: Scalar> Estimate<T> {
    /// The bound from one vector v and its image Mv.
    pub fn from_image(v: &[T], image: &[T]) -> Self {
        let norm = vector::norm_1(image).as_f64() / vector::norm_1(v).as_f64();
        Estimate { norm: if norm.is_nan() { f64::INFINITY } else { norm }, image: image.to_vec() }
    }

    fn try_vector(&mut self, v: &[T], apply: Apply<'_, T>) -> bool {
        let mut image = v.to_vec();
        apply(&mut image);
        let other = Estimate::from_image(v, &image);
        let rose = other.norm > self.norm;
        if rose {
            *self = other;
        }
        rose
    }

    /// Up to `rounds` of Hager's ascent: each tries the column of M that the gradient points to.
    pub fn climb(&mut self, rounds: usize, apply: Apply<'_, T>, apply_adjoint: Apply<'_, T>) {
        for round in 0..rounds {
            let mut v: Vec<T> = self.image.iter().map(|entry| entry.phase()).collect();
            apply_adjoint(&mut v);
            let steepest = vector::norm_max(&v);
            if !steepest.finite() {
                self.norm = f64::INFINITY;
            }
            let Some(best) = v.iter().position(|entry| entry.modulus() == steepest) else { return };
            if round > 0 && steepest.as_f64() <= 1.001 * self.norm {
                return;
            }
            v.fill(T::ZERO);
            v[best] = T::ONE;
            if !self.try_vector(&v, apply) {
                return;
            }
        }
    }

    /// Tries Higham's vector of alternating signs, which catches the matrices that fool the ascent.
    pub fn try_alternating(&mut self, apply: Apply<'_, T>) {
        let n = self.image.len();
        let entry = |i: usize| (1.0 + i as f64 / n as f64) * if i.is_multiple_of(2) { 1.0 } else { -1.0 };
        self.try_vector(&(0..n).map(|i| T::from_f64(entry(i))).collect::<Vec<_>>(), apply);
    }

    /// Turns an estimate for the system's M into one for A⁻¹ itself.
    ///
    /// Rounding gives the factors of a singular matrix a small pivot, where there should be none. The image
    /// x lies along the worst direction, and ‖MAx‖/‖x‖ is the share of that pivot that is real.
    pub fn correct_for_rounding(&mut self, system: &dyn System<T>) {
        let size = vector::norm_max(&self.image);
        if !self.norm.is_finite() || size == T::Real::ZERO {
            return;
        }
        self.image.iter_mut().for_each(|entry| *entry = entry.times_power_of_two(-size.exponent()));
        let mut round_trip = vec![T::ZERO; self.image.len()];
        system.subtract_product(MatMut::column(&mut round_trip), MatRef::column(&self.image));
        system.solve(MatMut::column(&mut round_trip));
        self.norm /= Estimate::from_image(&self.image, &round_trip).norm.min(1e3);
    }
}

/// A lower bound on ‖M‖₂, by power iteration from `start`.
pub fn norm_2<T: Scalar>(start: &[T], apply: Apply<'_, T>, apply_adjoint: Apply<'_, T>) -> f64 {
    const MOST_STEPS: usize = 24;
    let (mut v, mut norm) = (start.to_vec(), 0.0);
    for (step, apply) in [apply, apply_adjoint].iter().cycle().take(MOST_STEPS).enumerate() {
        let length = vector::norm_2(&v);
        vector::scale(&mut v, T::Real::ONE / length);
        apply(&mut v);
        let previous = std::mem::replace(&mut norm, vector::norm_2(&v).as_f64());
        if !norm.is_finite() {
            return f64::INFINITY;
        }
        if step > 2 && norm <= 1.01 * previous {
            break;
        }
    }
    norm
}
