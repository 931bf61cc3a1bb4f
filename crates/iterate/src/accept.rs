//! The one check that stands after every method.

use backsolve_core::{Real, Scalar, vector};

/// The largest backward error that counts as solved, for order `n`: (8 + √n)u.
pub fn backward_error_limit<T: Scalar>(n: usize) -> f64 {
    (8.0 + (n as f64).sqrt()) * T::ROUNDOFF
}

/// The number `value`·2^`exponent`, which may lie outside the range of `f64`.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Wide {
    /// A number of moderate size.
    pub value: f64,
    /// The power of two that goes with it.
    pub exponent: i32,
}

impl Wide {
    /// Far below the exponent of any product of finite numbers.
    const ZERO: Wide = Wide { value: 0.0, exponent: -(1 << 20) };

    /// max |xᵢ|·2^eᵢ, for finite x.
    pub fn norm_max<T: Scalar>(x: &[T], exponents: impl Iterator<Item = i32> + Clone) -> Wide {
        let entries = x.iter().zip(exponents).filter(|(x, _)| **x != T::ZERO);
        let size = |(x, shift): (&T, i32)| x.larger_part().exponent() + shift;
        let Some(exponent) = entries.clone().map(size).max() else { return Wide::ZERO };
        let shifted = entries.map(|(x, shift)| x.times_power_of_two(shift - exponent).modulus().as_f64());
        Wide { value: shifted.fold(0.0, f64::larger), exponent }
    }

    /// The number divided by 2^`exponent`.
    pub fn in_units_of(self, exponent: i32) -> f64 {
        self.value.times_power_of_two(self.exponent - exponent)
    }
}

/// What ‖A‖∞ is worth to each row: the norm after dividing every row by its largest entry, in that row's units,
/// and at most the plain norm. `rows` holds each row's largest entry, and its sum divided by that.
pub fn row_norms(rows: &[(Wide, f64)]) -> Vec<Wide> {
    let top = rows.iter().map(|(max, _)| max.exponent).max().unwrap_or(0);
    let plain = Wide {
        value: rows.iter().map(|(max, sum)| max.in_units_of(top) * sum).fold(0.0, f64::max),
        exponent: top,
    };
    let even = rows.iter().map(|&(_, sum)| sum).fold(0.0, f64::max);
    let own = rows.iter().map(|(max, _)| Wide { value: max.value * even, ..*max });
    own.map(|own| if own.in_units_of(top) < plain.value { own } else { plain }).collect()
}

/// How a scaled system Â = RAC, with powers of two in R and C, relates to the caller's.
#[derive(Clone, Copy)]
pub struct Unscaled<'a> {
    /// The exponents of R.
    pub rows: &'a [i32],
    /// The exponents of C.
    pub cols: &'a [i32],
    /// See [`row_norms`].
    pub row_norms: &'a [Wide],
}

/// The norms by which a solution is judged.
#[derive(Clone, Copy)]
pub struct Yardstick<'a> {
    /// ‖Â‖∞ of the system that is being solved, whose rows are of similar size.
    pub norm: f64,
    /// The caller's system, if it differs.
    pub unscaled: Option<Unscaled<'a>>,
}

impl Yardstick<'_> {
    /// ‖d‖∞ / ‖x‖∞ in the scaled unknowns or in the caller's, whichever is larger.
    pub fn relative_size<T: Scalar>(&self, d: &[T], x: &[T]) -> f64 {
        let scaled = (vector::norm_max(d) / vector::norm_max(x)).as_f64();
        let Some(Unscaled { cols, .. }) = self.unscaled.filter(|_| scaled.is_finite()) else { return scaled };
        let [d, x] = [d, x].map(|v| Wide::norm_max(v, cols.iter().copied()));
        scaled.max(d.in_units_of(x.exponent) / x.value)
    }

    /// ‖r‖∞ / (‖A‖∞‖x‖∞ + ‖b‖∞) of the scaled system or of the caller's, whichever is larger. In the
    /// caller's, each row is held to its own size, so that a small one cannot hide.
    /// It is NaN unless everything is finite.
    pub fn backward_error<T: Scalar>(&self, r: &[T], x: &[T], b: &[T]) -> f64 {
        let [r_norm, x_norm, b_norm] = [r, x, b].map(|v| vector::norm_max(v).as_f64());
        let scale = self.norm * x_norm + b_norm;
        if !(scale.is_finite() && r_norm.is_finite()) {
            return f64::NAN;
        }
        if r_norm == 0.0 {
            return 0.0;
        }
        let Some(Unscaled { rows, cols, row_norms }) = self.unscaled else { return r_norm / scale };

        let x_norm = Wide::norm_max(x, cols.iter().copied());
        let of_row = |i: usize| {
            let Wide { value, exponent } = row_norms[i];
            let product = Wide { value: value * x_norm.value, exponent: exponent + x_norm.exponent };
            r[i].modulus().as_f64() / (product.in_units_of(-rows[i]) + b[i].modulus().as_f64())
        };
        (0..r.len()).filter(|&i| r[i] != T::ZERO).map(of_row).fold(r_norm / scale, f64::max)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn anything_not_finite_fails() {
        let yardstick = Yardstick { norm: 2.0, unscaled: None };
        assert_eq!(yardstick.backward_error(&[1.0], &[3.0], &[4.0]), 0.1);
        assert_eq!(yardstick.backward_error(&[0.0], &[0.0], &[0.0]), 0.0);
        for bad in [f64::NAN, f64::INFINITY] {
            assert!(yardstick.backward_error(&[bad], &[1.0], &[1.0]).is_nan());
            assert!(yardstick.backward_error(&[0.0], &[bad], &[1.0]).is_nan());
        }
        assert!(yardstick.backward_error(&[1.0], &[f64::MAX], &[1.0]).is_nan());
    }

    #[test]
    fn the_callers_norm_counts_where_it_is_stricter() {
        let row_norms = &row_norms(&[1500, 0].map(|exponent| (Wide { value: 1.0, exponent }, 1.0)));
        let unscaled = Unscaled { rows: &[-1500, 0], cols: &[0, 0], row_norms };
        let yardstick = Yardstick { norm: 99.0, unscaled: Some(unscaled) };
        assert_eq!(yardstick.backward_error(&[0.5, 0.0], &[1.0, 1.0], &[1.0, 1.0]), 0.25);
        assert_eq!(yardstick.backward_error(&[0.0, 0.5], &[1.0, 1.0], &[1.0, 1.0]), 0.25);
    }
}
