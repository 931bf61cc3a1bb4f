//! Equilibration: Â = RAC, with powers of two in R and C, so that no digit changes.
//!
//! The check and the condition are those of Â, whichever method runs. Â is not stored: R and C are applied
//! as A is read. Only a matrix near the ends of the exponent range gets a scaled copy.

use crate::input::require_finite_in;
use crate::many::FEW;
use crate::matrix::{Matrix, OwnedMatrix};
use crate::{Element, Error, MatRef, Scalar};
use backsolve_core::{MatMut, Real, vector};
use backsolve_dense::{Engine, LineSizes, Scales, Sizes};
use backsolve_iterate::{Wide, row_norms};

/// Lines whose largest entries differ by no more than this in exponent are left as they are,
const EVEN_SPREAD: i32 = 2;
/// if they are within this of one, which leaves single precision ample room.
pub(crate) const NEAR_ONE: i32 = 20;

/// The rows or the columns of Â.
pub(crate) struct Side<R> {
    /// The exponents of R or C.
    pub exponents: Vec<i32>,
    /// What the stored matrix must still be multiplied by.
    pub multipliers: Vec<R>,
    /// The sums of absolute values in Â, and the largest of them.
    pub sums: Vec<R>,
    pub norm: f64,
    /// If Â is not A: what the norm of A is worth to each line.
    pub unscaled_norms: Vec<Wide>,
}

pub(crate) struct Balance<T: Scalar> {
    pub rows: Side<T::Real>,
    pub cols: Side<T::Real>,
    /// ‖Â‖₁ in units of the power of two below Â's largest entry.
    pub relative_norm: f64,
    pub is_scaled: bool,
    pub scaled_copy: Option<OwnedMatrix<T>>,
}

impl<T: Element> Balance<T> {
    /// Scales the rows and then the columns where needed, and refuses entries that are not finite.
    /// `sizes` come from a survey of `a` itself, which filled `copy`; afterwards `copy` holds Â.
    pub fn new<U: Element>(
        engine: Engine<'_>,
        a: Matrix<'_, T>,
        mut sizes: Sizes<T::Real>,
        mut copy: Option<MatMut<'_, U>>,
    ) -> Result<Self, Error> {
        let mut balance = Balance {
            rows: Side::unscaled(&sizes.rows),
            cols: Side::unscaled(&sizes.cols),
            relative_norm: 0.0,
            is_scaled: false,
            scaled_copy: None,
        };
        for by_rows in [true, false] {
            let (side, lines) =
                if by_rows { (&mut balance.rows, &sizes.rows) } else { (&mut balance.cols, &sizes.cols) };
            let Some((least, most)) = moderate_exponents(lines) else {
                return Self::of_extreme(engine, a, copy);
            };
            if most - least > EVEN_SPREAD || most.abs() > NEAR_ONE {
                side.exponents = shifts(lines.max.iter().map(|max| max.exponent()).collect());
                side.multipliers = side.exponents.iter().map(|&shift| T::Real::power_of_two(shift)).collect();
                if !std::mem::replace(&mut balance.is_scaled, true) {
                    balance.rows.unscaled_norms = unscaled_norms(&sizes.rows);
                    balance.cols.unscaled_norms = unscaled_norms(&sizes.cols);
                }
                sizes = balance.survey(engine, a, copy.as_mut().map(MatMut::view_mut));
            }
        }
        Ok(balance.with_sums(sizes))
    }

    /// The slow way, with exponents as integers. It also explains a zero, infinite or NaN size.
    fn of_extreme<U: Element>(
        engine: Engine<'_>,
        a: Matrix<'_, T>,
        copy: Option<MatMut<'_, U>>,
    ) -> Result<Self, Error> {
        require_finite_in("A", a)?;
        let largest_in_rows = |a: Matrix<'_, T>, col_shifts: &[i32]| {
            let mut largest = vec![i32::MIN; a.order()];
            a.for_each(|i, j, entry| {
                if entry != T::ZERO {
                    largest[i] = largest[i].max(entry.larger_part().exponent() + col_shifts[j]);
                }
            });
            a.join(&mut largest, i32::max);
            Some(largest).filter(|largest| !largest.contains(&i32::MIN)).ok_or(Error::Singular { rcond: 0.0 })
        };
        let zeros = vec![0; a.order()];
        let row_shifts = shifts(largest_in_rows(a, &zeros)?);
        let col_shifts = shifts(largest_in_rows(a.adjoint(), &row_shifts)?);
        let scaled = a.shifted(engine, &row_shifts, &col_shifts)?;

        let side = |a: Matrix<'_, T>, exponents| {
            let units = largest_in_rows(a, &zeros)?;
            let mut sizes = vec![[0f64; 2]; units.len()];
            a.for_each(|i, _, entry| {
                let (size, [max, sum]) = (entry.times_power_of_two(-units[i]).modulus().as_f64(), sizes[i]);
                sizes[i] = [max.max(size), sum + size];
            });
            a.join(&mut sizes, |all, one| [all[0].max(one[0]), all[1] + one[1]]);
            let line = |([value, sum], exponent): ([f64; 2], i32)| (Wide { value, exponent }, sum / value);
            let lines: Vec<_> = sizes.into_iter().zip(units).map(line).collect();
            let (multipliers, unscaled_norms) = (vec![T::Real::ONE; a.order()], row_norms(&lines));
            Ok::<_, Error>(Side { exponents, multipliers, sums: Vec::new(), norm: 0.0, unscaled_norms })
        };
        let (rows, cols) = (side(a, row_shifts)?, side(a.adjoint(), col_shifts)?);
        let balance = Balance { rows, cols, relative_norm: 0.0, is_scaled: true, scaled_copy: Some(scaled) };
        let sizes = balance.survey(engine, a, copy);
        Ok(balance.with_sums(sizes))
    }

    fn with_sums(mut self, sizes: Sizes<T::Real>) -> Self {
        let unit = vector::norm_max(&sizes.rows.max).inverse_binade().as_f64();
        for (side, lines) in [(&mut self.rows, sizes.rows), (&mut self.cols, sizes.cols)] {
            (side.norm, side.sums) = (vector::norm_max(&lines.sum).as_f64(), lines.sum);
        }
        Balance { relative_norm: self.cols.norm * unit, ..self }
    }

    /// The matrix that the multipliers turn into Â.
    pub fn stored<'a>(&'a self, a: Matrix<'a, T>) -> Matrix<'a, T> {
        self.scaled_copy.as_ref().map_or(a, OwnedMatrix::view)
    }

    /// Measures Â, and stores it in `copy`.
    pub fn survey<U: Element>(
        &self,
        engine: Engine<'_>,
        a: Matrix<'_, T>,
        copy: Option<MatMut<'_, U>>,
    ) -> Sizes<T::Real> {
        self.stored(a).survey(engine, self.scales(), copy)
    }

    /// ‖C‖‖C⁻¹x‖ / ‖x‖ for the worst column of X, or a bound on it if there are none or many.
    pub fn magnification(&self, x: MatRef<'_, T>) -> f64 {
        let shifts = self.cols.exponents.iter().copied();
        let (least, most) = (shifts.clone().min().unwrap_or(0), shifts.clone().max().unwrap_or(0));
        let of_column = |col| {
            let x: Vec<T> = (0..x.rows()).map(|i| x.at(i, col)).collect();
            let plain = Wide::norm_max(&x, std::iter::repeat(0));
            Wide::norm_max(&x, shifts.clone().map(|shift| most - shift)).in_units_of(plain.exponent)
                / plain.value
        };
        match x.cols() {
            1..=FEW if least < most => (0..x.cols()).map(of_column).fold(1.0, f64::max),
            _ => 1f64.times_power_of_two(most - least),
        }
    }

    pub fn scales(&self) -> Scales<'_, T::Real> {
        Scales { rows: &self.rows.multipliers, cols: &self.cols.multipliers }
    }
}

impl<R: Real> Side<R> {
    fn unscaled(lines: &LineSizes<R>) -> Self {
        Side {
            exponents: vec![0; lines.max.len()],
            multipliers: vec![R::ONE; lines.max.len()],
            sums: Vec::new(),
            norm: 0.0,
            unscaled_norms: Vec::new(),
        }
    }
}

fn unscaled_norms<R: Real>(lines: &LineSizes<R>) -> Vec<Wide> {
    let line = |(max, sum): (&R, &R)| (Wide { value: max.as_f64(), exponent: 0 }, (*sum / *max).as_f64());
    row_norms(&lines.max.iter().zip(&lines.sum).map(line).collect::<Vec<_>>())
}

/// The least and greatest exponent of the lines' largest entries, if all are finite and so far from the ends
/// of the range that products with them are safe.
pub(crate) fn moderate_exponents<R: Real>(lines: &LineSizes<R>) -> Option<(i32, i32)> {
    let limit = R::power_of_two(R::MAX_EXPONENT / 4);
    let (least, most) =
        lines.max.iter().fold((limit, R::ZERO), |(least, most), &max| (least.min(max), most.larger(max)));
    let moderate = vector::norm_1(&lines.sum).finite() && most < limit && least * limit >= R::ONE;
    moderate.then(|| (least.exponent(), most.exponent()))
}

/// The exponents that bring lines of the given sizes near one. Lines that are already even stay even.
fn shifts(mut sizes: Vec<i32>) -> Vec<i32> {
    let (least, most) =
        sizes.iter().fold((i32::MAX, i32::MIN), |(least, most), &size| (least.min(size), most.max(size)));
    sizes.iter_mut().for_each(|size| *size = if most - least <= EVEN_SPREAD { -most } else { -*size });
    sizes
}
