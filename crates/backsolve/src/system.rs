//! The scaled system Âŷ = b̂ with its factors, and the way from B and to X.

use crate::balance::{Balance, Side};
use crate::input::require_finite;
use crate::matrix::Matrix;
use crate::{Element, Error, Layout, Mat, MatRef, Scalar};
use backsolve_core::{Buffer, MatMut, Real, vector};
use backsolve_dense::{Engine, Factors};
use backsolve_iterate::{Measure, System, Unscaled, Wide, Yardstick, backward_error_limit};

/// Â or its conjugate transpose.
#[derive(Clone, Copy)]
pub(crate) struct Scaled<'a, T: Scalar> {
    pub engine: Engine<'a>,
    pub rows: &'a Side<T::Real>,
    pub cols: &'a Side<T::Real>,
    pub is_scaled: bool,
    /// Whether R and C are out of the multipliers' range.
    pub has_extreme_scale: bool,
    stored: Matrix<'a, T>,
    factors: &'a dyn Factors<T>,
    pub is_adjoint: bool,
}

/// Right-hand sides b̂ = 2⁻ᵉRb, each of size about one.
pub(crate) struct RightSides<T> {
    pub b: Mat<T>,
    exponents: Vec<i32>,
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

    /// Scales B, and leaves room for `spare` more columns.
    pub fn load(&self, b: MatRef<'_, T>, spare: usize) -> Result<RightSides<T>, Error> {
        let mut scaled = Mat::padded(b.rows(), b.cols() + spare, Layout::ColMajor)?;
        self.engine.copy(scaled.view_mut().block(.., ..b.cols()), b);
        let mut exponents = Vec::with_capacity(b.cols());
        for col in 0..b.cols() {
            let column = scaled.col_mut(col);
            let size = vector::norm_max(column);
            if !size.finite() {
                require_finite("B", b)?;
            }
            let shifts = self.rows.exponents.iter().copied();
            let exponent = match size {
                _ if size == T::Real::ZERO => 0,
                _ if size.finite() && !self.is_scaled => size.exponent(),
                _ => Wide::norm_max(column, shifts.clone()).exponent,
            };
            column
                .iter_mut()
                .zip(shifts)
                .for_each(|(entry, shift)| *entry = entry.times_power_of_two(shift - exponent));
            exponents.push(exponent);
        }
        Ok(RightSides { b: scaled, exponents })
    }

    /// X ← 2ᵉCŶ for the columns that were loaded. Any that loses digits on the way is checked again.
    /// Returns the largest backward error of those.
    pub fn store(&self, sides: &RightSides<T>, y: &mut Mat<T>, x: MatMut<'_, T>) -> Result<f64, Error> {
        let mut worst = 0f64;
        for (col, &exponent) in sides.exponents.iter().enumerate() {
            let shifts = self.cols.exponents.iter().map(|shift| shift + exponent);
            let mut exact = true;
            for (entry, shift) in y.col_mut(col).iter_mut().zip(shifts.clone()) {
                let scaled = std::mem::replace(entry, entry.times_power_of_two(shift));
                exact &= entry.times_power_of_two(-shift) == scaled;
            }
            if !exact {
                let rounded: Vec<T> =
                    y.col(col).iter().zip(shifts).map(|(x, shift)| x.times_power_of_two(-shift)).collect();
                let error = self.measure(&rounded, sides.b.col(col)).backward_error;
                worst = Some(worst.max(error))
                    .filter(|_| error <= backward_error_limit::<T>(self.order()))
                    .ok_or(Error::OutOfRange { scalar: T::NAME })?;
            }
        }
        let cols = x.cols();
        self.engine.copy(x, y.view().block(.., ..cols));
        Ok(worst)
    }

    /// How well `y` solves Âŷ = `b`.
    pub fn measure(&self, y: &[T], b: &[T]) -> Measure {
        let mut r = b.to_vec();
        self.subtract_product(MatMut::column(&mut r), MatRef::column(y));
        Measure::new(self, &r, y, b)
    }

    /// R −= (the stored matrix)·X, where `y` is X before the columns' multipliers.
    fn subtract_stored(&self, r: MatMut<'_, T>, x: MatRef<'_, T>, y: MatRef<'_, T>, row_sums: &[T::Real]) {
        let sizes: Vec<_> = (0..y.cols()).map(|col| vector::norm_max(y.col(col))).collect();
        self.stored.subtract_product(self.engine, r, row_sums, (x, &sizes));
    }
}

impl<T: Element> System<T> for Scaled<'_, T> {
    fn subtract_product(&self, mut r: MatMut<'_, T>, y: MatRef<'_, T>) {
        if !self.is_scaled {
            return self.subtract_stored(r, y, y, &self.rows.sums);
        }
        // R(R⁻¹r − A(Cŷ))
        let (n, cols) = y.shape();
        let (row_factors, col_factors) = (&self.rows.multipliers, &self.cols.multipliers);
        let mut buffer = Buffer::scratch(n * cols);
        let mut x = MatMut::from_rows(&mut buffer, cols, n, n).t();
        x.update(|i, col, _| y.at(i, col).times(col_factors[i]));
        let sums: Vec<_> =
            self.rows.sums.iter().zip(row_factors).map(|(&sum, &factor)| sum / factor).collect();
        r.update(|i, _, entry| entry.times(T::Real::ONE / row_factors[i]));
        self.subtract_stored(r.view_mut(), x.view(), y, &sums);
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
