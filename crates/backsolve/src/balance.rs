//! Equilibration: Â = RAC, with powers of two in R and C, so that no digit changes.
//!
//! The check and the condition are those of Â, whichever method runs. Â is not stored: R and C are applied
//! as A is read. Only a matrix near the ends of the exponent range gets a scaled copy.

use crate::input::require_finite;
use crate::{Element, Error, Layout, Mat, MatRef, Scalar};
use backsolve_core::{MatMut, Real, vector};
use backsolve_dense::{Engine, LineSizes, Scales, Sizes, survey};
use backsolve_iterate::Wide;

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
    /// The largest such sum in A.
    pub unscaled_norm: Wide,
}

pub(crate) struct Balance<T: Scalar> {
    pub rows: Side<T::Real>,
    pub cols: Side<T::Real>,
    pub is_scaled: bool,
    pub scaled_copy: Option<Mat<T>>,
}

impl<T: Element> Balance<T> {
    /// Scales the rows and then the columns where needed, and refuses entries that are not finite.
    /// `sizes` come from a survey of `a` itself, which filled `copy`; afterwards `copy` holds Â.
    pub fn new<U: Element>(
        engine: Engine<'_>,
        a: MatRef<'_, T>,
        mut sizes: Sizes<T::Real>,
        mut copy: Option<MatMut<'_, U>>,
    ) -> Result<Self, Error> {
        let mut balance = Balance {
            rows: Side::unscaled(&sizes.rows),
            cols: Side::unscaled(&sizes.cols),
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
                balance.is_scaled = true;
                sizes = balance.survey(engine, a, copy.as_mut().map(MatMut::view_mut));
            }
        }
        Ok(balance.with_sums(sizes))
    }

    /// The slow way, with exponents as integers. It also explains a zero, infinite or NaN size.
    fn of_extreme<U: Element>(
        engine: Engine<'_>,
        a: MatRef<'_, T>,
        copy: Option<MatMut<'_, U>>,
    ) -> Result<Self, Error> {
        require_finite("A", a)?;
        let exponent =
            |entry: T| (entry != T::ZERO).then(|| entry.re().abs1().larger(entry.im().abs1()).exponent());
        let largest_in_rows = |a: MatRef<'_, T>, col_shifts: &[i32]| {
            let mut largest = vec![None; a.rows()];
            a.for_each(|i, j, entry| {
                largest[i] = largest[i].max(exponent(entry).map(|size| size + col_shifts[j]))
            });
            largest.into_iter().collect::<Option<Vec<i32>>>().ok_or(Error::Singular { rcond: 0.0 })
        };
        let row_sizes = largest_in_rows(a, &vec![0; a.cols()])?;
        let top = row_sizes.iter().copied().max().unwrap_or(0);
        let row_shifts = shifts(row_sizes);
        let col_shifts = shifts(largest_in_rows(a.t(), &row_shifts)?);

        let mut scaled = Mat::padded(a.rows(), a.cols(), Layout::of(a))?;
        let (mut row_sums, mut col_sums) = (vec![0.0; a.rows()], vec![0.0; a.cols()]);
        scaled.view_mut().update(|i, j, _| {
            let size = a.at(i, j).times_power_of_two(-top).modulus().as_f64();
            (row_sums[i], col_sums[j]) = (row_sums[i] + size, col_sums[j] + size);
            a.at(i, j).times_power_of_two(row_shifts[i] + col_shifts[j])
        });
        let side = |exponents, sums: Vec<f64>| Side {
            exponents,
            multipliers: vec![T::Real::ONE; sums.len()],
            sums: Vec::new(),
            norm: 0.0,
            unscaled_norm: Wide { value: vector::norm_max(&sums), exponent: top },
        };
        let (rows, cols) = (side(row_shifts, row_sums), side(col_shifts, col_sums));
        let balance = Balance { rows, cols, is_scaled: true, scaled_copy: Some(scaled) };
        let sizes = balance.survey(engine, a, copy);
        Ok(balance.with_sums(sizes))
    }

    fn with_sums(mut self, sizes: Sizes<T::Real>) -> Self {
        for (side, lines) in [(&mut self.rows, sizes.rows), (&mut self.cols, sizes.cols)] {
            (side.norm, side.sums) = (vector::norm_max(&lines.sum).as_f64(), lines.sum);
        }
        self
    }

    /// The matrix that the multipliers turn into Â.
    pub fn stored<'a>(&'a self, a: MatRef<'a, T>) -> MatRef<'a, T> {
        self.scaled_copy.as_ref().map_or(a, Mat::view)
    }

    /// Measures Â, and stores it in `copy`.
    pub fn survey<U: Element>(
        &self,
        engine: Engine<'_>,
        a: MatRef<'_, T>,
        copy: Option<MatMut<'_, U>>,
    ) -> Sizes<T::Real> {
        survey(
            engine,
            self.stored(a),
            Scales { rows: &self.rows.multipliers, cols: &self.cols.multipliers },
            copy,
        )
    }
}

impl<R: Real> Side<R> {
    fn unscaled(lines: &LineSizes<R>) -> Self {
        Side {
            exponents: vec![0; lines.max.len()],
            multipliers: vec![R::ONE; lines.max.len()],
            sums: Vec::new(),
            norm: 0.0,
            unscaled_norm: Wide { value: vector::norm_max(&lines.sum).as_f64(), exponent: 0 },
        }
    }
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
