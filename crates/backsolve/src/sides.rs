//! The way from B to the scaled right-hand sides b̂, and from the scaled solutions ŷ to X.

use crate::balance::NEAR_ONE;
use crate::input::require_finite;
use crate::system::Scaled;
use crate::{Element, Error, Layout, Mat, MatRef, Scalar};
use backsolve_core::{MatMut, Real, vector};
use backsolve_iterate::{Wide, backward_error_limit};

/// Right-hand sides b̂ = 2⁻ᵉRb, each of size about one.
///
/// Entries so small beside the largest that this would lose them go into a further column of their own, whose
/// solution is added to the first's.
pub(crate) struct RightSides<T> {
    pub b: Mat<T>,
    /// For each column but the spare ones, the column of B that it comes from, and e.
    origins: Vec<(usize, i32)>,
}

impl<T: Element> RightSides<T> {
    /// Scales B, and leaves room for `spare` more columns.
    pub fn new(system: Scaled<'_, T>, b: MatRef<'_, T>, spare: usize) -> Result<Self, Error> {
        let mut scaled = Mat::padded(b.rows(), b.cols() + spare, Layout::ColMajor)?;
        system.engine.copy(scaled.view_mut().block(.., ..b.cols()), b);
        let (mut origins, mut remainders) = (Vec::with_capacity(b.cols()), Vec::new());
        for col in 0..b.cols() {
            if !vector::norm_max(scaled.col(col)).finite() {
                require_finite("B", b)?;
            }
            let (exponent, mut remainder) = normalize(system, scaled.col_mut(col));
            origins.push((col, exponent));
            while let Some(mut column) = remainder {
                let exponent;
                (exponent, remainder) = normalize(system, &mut column);
                remainders.push(((col, exponent), column));
            }
        }
        if !remainders.is_empty() {
            let entry = |i, col: usize| {
                remainders.get(col.wrapping_sub(b.cols())).map_or_else(
                    || if col < b.cols() { scaled[(i, col)] } else { T::ZERO },
                    |(_, column)| column[i],
                )
            };
            scaled = Mat::from_fn(b.rows(), scaled.cols() + remainders.len(), entry)?;
            origins.extend(remainders.into_iter().map(|(origin, _)| origin));
        }
        Ok(RightSides { b: scaled, origins })
    }

    /// The number of columns before the spare ones.
    pub fn count(&self) -> usize {
        self.origins.len()
    }

    /// X ← 2ᵉCŶ. A column that loses digits on the way is checked again; the result is its backward error.
    pub fn store(&self, system: Scaled<'_, T>, y: &mut Mat<T>, mut x: MatMut<'_, T>) -> Result<f64, Error> {
        let (mut worst, cols) = (0f64, x.cols());
        for (col, &(_, exponent)) in self.origins.iter().enumerate() {
            let shifts = system.cols.exponents.iter().map(|shift| shift + exponent);
            let mut exact = true;
            for (entry, shift) in y.col_mut(col).iter_mut().zip(shifts.clone()) {
                let scaled = std::mem::replace(entry, entry.times_power_of_two(shift));
                exact &= entry.times_power_of_two(-shift) == scaled;
            }
            // The solution of a remainder may underflow, as it could in any solver.
            if !exact && (col < cols || !vector::norm_max(y.col(col)).finite()) {
                let rounded: Vec<T> =
                    y.col(col).iter().zip(shifts).map(|(x, shift)| x.times_power_of_two(-shift)).collect();
                let error =
                    system.backward_error(MatRef::column(&rounded), MatRef::column(self.b.col(col)))?;
                worst = Some(worst.max(error))
                    .filter(|_| error <= backward_error_limit::<T>(system.order()))
                    .ok_or(Error::OutOfRange { scalar: T::NAME })?;
            }
        }
        system.engine.copy(x.view_mut(), y.view().block(.., ..cols));
        for (col, &(origin, _)) in self.origins.iter().enumerate().skip(cols) {
            x.view_mut().block(.., origin..=origin).update(|i, _, entry| entry + y[(i, col)]);
        }
        Ok(worst)
    }
}

/// b ← 2⁻ᵉRb. Returns e, and the entries that were set aside, if any.
fn normalize<T: Element>(system: Scaled<'_, T>, column: &mut [T]) -> (i32, Option<Vec<T>>) {
    let (size, shifts) = (vector::norm_max(column), system.rows.exponents.iter().copied());
    if size == T::Real::ZERO {
        return (0, None);
    }
    if !system.is_scaled && size.finite() && size.exponent().abs() <= NEAR_ONE {
        return (0, None);
    }
    let exponent = Wide::norm_max(column, shifts.clone()).exponent;
    let (len, mut remainder) = (column.len(), None);
    let smallest = T::Real::power_of_two(2 * NEAR_ONE - T::Real::MAX_EXPONENT);
    for (i, (entry, shift)) in column.iter_mut().zip(shifts).enumerate() {
        let before = std::mem::replace(entry, entry.times_power_of_two(shift - exponent));
        if entry.abs1() < smallest && before != T::ZERO {
            (remainder.get_or_insert_with(|| vec![T::ZERO; len])[i], *entry) = (before, T::ZERO);
        }
    }
    (exponent, remainder)
}
