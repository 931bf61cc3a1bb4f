//! The scaled system Âŷ = b̂ with its factors.

use crate::balance::{Balance, Side};
use crate::matrix::Matrix;
use crate::{Element, Error, Mat, MatRef, Scalar};
use backsolve_core::{Buffer, MatMut, vector};
use backsolve_dense::{Engine, Factors};
use backsolve_iterate::{System, Unscaled, Yardstick};

/// Â or its conjugate transpose.
#[derive(Clone, Copy)]
pub(crate) struct Scaled<'a, T: Scalar> {
    pub engine: Engine<'a>,
    pub rows: &'a Side<T::Real>,
    pub cols: &'a Side<T::Real>,
    pub is_scaled: bool,
    /// Whether R and C are out of the multipliers' range.
    pub has_extreme_scale: bool,
    pub stored: Matrix<'a, T>,
    factors: &'a dyn Factors<T>,
    is_adjoint: bool,
}

impl<'a, T: Element> Scaled<'a, T> {
    pub fn new(
        engine: Engine<'a>,
        a: Matrix<'a, T>,
        balance: &'a Balance<T>,
        factors: &'a dyn Factors<T>,
    ) -> Self {
        let Balance { rows, cols, is_scaled, scaled_copy, .. } = balance;
        Scaled {
            engine,
            rows,
            cols,
            is_scaled: *is_scaled,
            has_extreme_scale: scaled_copy.is_some(),
            stored: balance.stored(a),
            factors,
            is_adjoint: false,
        }
    }

    pub fn adjoint(self) -> Self {
        Scaled {
            rows: self.cols,
            cols: self.rows,
            stored: self.stored.adjoint(),
            is_adjoint: !self.is_adjoint,
            ..self
        }
    }

    pub fn on(self, engine: Engine<'a>) -> Self {
        Scaled { engine, ..self }
    }

    pub fn order(&self) -> usize {
        self.stored.order()
    }

    /// The largest backward error of the columns of `y` as solutions of ÂŶ = `b`, or NaN.
    pub fn backward_error(&self, y: MatRef<'_, T>, b: MatRef<'_, T>) -> Result<f64, Error> {
        let mut r = Mat::from_fn(b.rows(), b.cols(), |i, col| b.at(i, col))?;
        self.subtract_product(r.view_mut(), y);
        let of_column = |col| self.yardstick().backward_error(r.col(col), y.col(col), b.col(col));
        Ok(vector::norm_max(&(0..b.cols()).map(of_column).collect::<Vec<_>>()))
    }

    /// The rows' sums in Â, before the rows' multipliers.
    pub fn stored_row_sums(&self) -> Vec<T::Real> {
        self.rows.sums.iter().zip(&self.rows.multipliers).map(|(&sum, &factor)| sum / factor).collect()
    }
}

impl<T: Element> System<T> for Scaled<'_, T> {
    fn subtract_product(&self, mut r: MatMut<'_, T>, y: MatRef<'_, T>) {
        let sizes: Vec<_> = (0..y.cols()).map(|col| vector::norm_max(y.col(col))).collect();
        if !self.is_scaled {
            return self.stored.subtract_product(self.engine, r, &self.rows.sums, (y, &sizes));
        }
        // R(R⁻¹r − A(Cŷ))
        let (n, cols) = y.shape();
        let (row_factors, col_factors) = (&self.rows.multipliers, &self.cols.multipliers);
        let mut buffer = Buffer::scratch(n * cols);
        let mut x = MatMut::from_rows(&mut buffer, cols, n, n).t();
        x.update(|i, col, _| y.at(i, col).times(col_factors[i]));

        r.update(|i, _, entry| entry.times(T::Real::ONE / row_factors[i]));
        self.stored.subtract_product(self.engine, r.view_mut(), &self.stored_row_sums(), (x.view(), &sizes));
        r.update(|i, _, entry| entry.times(row_factors[i]));
    }

    fn solve(&self, x: MatMut<'_, T>) {
        if self.is_adjoint {
            self.factors.solve_adjoint(self.engine, x)
        } else {
            self.factors.solve(self.engine, x)
        }
    }

    fn yardstick(&self) -> Yardstick<'_> {
        let unscaled = Unscaled {
            rows: &self.rows.exponents,
            cols: &self.cols.exponents,
            row_norms: &self.rows.unscaled_norms,
        };
        Yardstick { norm: self.rows.norm, unscaled: self.is_scaled.then_some(unscaled) }
    }
}
