//! From the caller's A to factors of Â, by one method in one precision.

use crate::adapters::{Converted, Rescaled};
use crate::balance::{Balance, NEAR_ONE};
use crate::ladder::{Failure, Rung};
use crate::matrix::Matrix;
use crate::plan::Plan;
use crate::{Element, Error, Layout, Mat, MatRef, Method, Scalar, Setback};
use backsolve_core::{MatMut, Real};
use backsolve_dense::band::{BandCholesky, BandElimination, BandRef, DiagonalMatrix};
use backsolve_dense::{
    Cholesky, Engine, Factors, Halt, Ldlt, Lu, Pivoting, Qr, Scales, Sizes, Triangle, survey_hermitian,
};

/// U's entries over this many times ‖Â‖ can cancel to a zero pivot in a sound matrix.
const SUSPICIOUS_GROWTH: f64 = 1024.0;

/// Factors of Â, or of DAD together with the exponents of D.
pub(crate) type Factored<T> = (Box<dyn Factors<T>>, Option<Vec<i32>>);

/// A square matrix, and what is known of it so far. The first copy that is made also inspects it.
pub(crate) struct Subject<'a, T: Scalar> {
    pub engine: Engine<'a>,
    pub a: Matrix<'a, T>,
    pub plan: &'a Plan<'a>,
    /// Whether the method is ours to choose, and so ours to vary or give up.
    pub is_auto: bool,
    pub balance: Option<Balance<T>>,
    /// Whether LU may skip the search for pivots.
    pub is_dominant: bool,
}

impl<T: Element> Subject<'_, T> {
    pub fn factor(&mut self, rung: Rung) -> Result<Box<dyn Factors<T>>, Failure> {
        self.engine.is_rough = !rung.double && !rung.is_own::<T>() && rung.method != Method::Qr;
        let converted =
            |(factors, d): Factored<T::Other>| (Box::new(Converted(factors)) as Box<dyn Factors<T>>, d);
        let (factors, d) = match (self.a, rung.is_own::<T>()) {
            (Matrix::Full(a), true) => self.factor_full(a, rung.method)?,
            (Matrix::Full(a), false) => converted(self.factor_full(a, rung.method)?),
            (Matrix::Spread(a), true) => self.factor_spread(a, rung.method)?,
            (Matrix::Spread(a), false) => converted(self.factor_spread(a, rung.method)?),
            (Matrix::Band(a), true) => self.factor_band(a, rung.method)?,
            (Matrix::Band(a), false) => converted(self.factor_band_copy(a, rung.method)?),
            (Matrix::Sparse { rows, .. }, true) => self.factor_sparse(rows, rung.method)?,
            (Matrix::Sparse { rows, .. }, false) => converted(self.factor_sparse(rows, rung.method)?),
        };
        Ok(match (d, &self.balance) {
            (Some(d), Some(Balance { rows, cols, .. })) => {
                Box::new(Rescaled::new(factors, &d, &rows.exponents, &cols.exponents))
            }
            _ => factors,
        })
    }

    fn factor_full<U: Element>(&mut self, a: MatRef<'_, T>, method: Method) -> Result<Factored<U>, Failure> {
        #[cfg(feature = "cuda")]
        if let Plan::Gpu(gpu) = self.plan {
            return self.factor_on_gpu(gpu, a, method);
        }
        let (engine, n) = (self.engine, a.rows());
        let mut copy =
            Mat::<U>::padded(n, n, if method == Method::Qr { Layout::ColMajor } else { Layout::RowMajor })?;
        if matches!(method, Method::Cholesky | Method::Ldlt) {
            let d = self.load_hermitian(a, method, Some(copy.view_mut()))?;
            return Ok(match method {
                Method::Cholesky => (Box::new(cholesky(engine, copy)?), d),
                _ => (Box::new(Ldlt::new(engine, copy, self.is_auto)?), d),
            });
        }
        let norm = self.load(Some(copy.view_mut()))?.rows.norm;
        let factors: Box<dyn Factors<U>> = match (method, self.plan) {
            (Method::Qr, _) => Box::new(Qr::new(engine, copy)?),
            (_, &Plan::Triangle { is_lower }) => {
                require_pivots((0..n).map(|i| copy[(i, i)]))?;
                Box::new(Triangle { entries: copy, is_lower })
            }
            _ => Box::new(lu(
                engine,
                copy,
                if self.is_dominant { Pivoting::None } else { Pivoting::Partial },
                norm,
            )?),
        };
        Ok((factors, None))
    }

    fn factor_band(&mut self, a: BandRef<'_, T>, method: Method) -> Result<Factored<T>, Failure> {
        let (engine, is_auto) = (self.engine, self.is_auto);
        let balance = self.inspect()?;
        if balance.scaled_copy.is_some() || (balance.is_scaled && method == Method::Cholesky) {
            return self.factor_band_copy(a, method);
        }
        let scales = balance.is_scaled.then(|| balance.scales());
        Ok((band_factors(engine, a, scales, method, is_auto)?, None))
    }

    /// The way for another precision, or for scaling that the factorizations cannot apply as they read.
    fn factor_band_copy<U: Element>(
        &mut self,
        a: BandRef<'_, T>,
        method: Method,
    ) -> Result<Factored<U>, Failure> {
        let (engine, is_auto, a) = (self.engine, self.is_auto, Matrix::Band(a));
        let d = (method == Method::Cholesky).then(|| unit_diagonal_exponents(a));
        let Balance { rows, cols, .. } = self.inspect()?;
        let copy = a.shifted::<U>(
            engine,
            d.as_ref().unwrap_or(&rows.exponents),
            d.as_ref().unwrap_or(&cols.exponents),
        )?;
        let Matrix::Band(band) = copy.view() else { unreachable!("a copy keeps the storage") };
        Ok((band_factors(engine, band, None, method, is_auto)?, d))
    }

    pub fn inspect(&mut self) -> Result<&Balance<T>, Error> {
        self.load::<T>(None)
    }

    /// copy ← Â
    pub fn load<U: Element>(&mut self, mut copy: Option<MatMut<'_, U>>) -> Result<&Balance<T>, Error> {
        let balance = match self.balance.take() {
            Some(balance) if copy.is_none() => balance,
            Some(balance) => {
                balance.survey(self.engine, self.a, copy);
                balance
            }
            None => {
                let ones = vec![T::Real::ONE; self.a.order()];
                let sizes = self.a.survey(
                    self.engine,
                    Scales { rows: &ones, cols: &ones },
                    copy.as_mut().map(MatMut::view_mut),
                );
                self.is_dominant =
                    self.is_auto && matches!(self.plan, Plan::Full) && self.a.is_dominant(&sizes);
                Balance::new(self.engine, self.a, sizes, copy)?
            }
        };
        Ok(self.balance.insert(balance))
    }

    /// The lower triangle of `copy` ← DAD. Returns the exponents of D, unless that is Â.
    pub fn load_hermitian<U: Element>(
        &mut self,
        a: MatRef<'_, T>,
        method: Method,
        mut copy: Option<MatMut<'_, U>>,
    ) -> Result<Option<Vec<i32>>, Failure> {
        let (engine, n) = (self.engine, a.rows());
        let mut load = |d: &[T::Real]| {
            survey_hermitian(engine, a, d, copy.as_mut().map(MatMut::view_mut)).ok_or(Failure::NotHermitian)
        };
        let lines = load(&vec![T::Real::ONE; n])?;
        let balance = match self.balance.take() {
            Some(balance) => balance,
            None => Balance::new::<U>(engine, self.a, Sizes { rows: lines.clone(), cols: lines }, None)?,
        };
        let balance = self.balance.insert(balance);
        if !balance.is_scaled {
            return Ok(None);
        }

        let d = hermitian_exponents(self.a, balance, method);
        // Cholesky is blind to such scaling, so there D only keeps the entries in range.
        if method == Method::Cholesky && d.iter().all(|exponent| 2 * exponent.abs() <= NEAR_ONE) {
            return Ok(Some(vec![0; n]));
        }
        load(&d.iter().map(|&exponent| T::Real::power_of_two(exponent)).collect::<Vec<_>>())?;
        Ok(Some(d))
    }
}

/// The exponents of D, for a `method` that needs the same scaling on both sides.
pub(crate) fn hermitian_exponents<T: Element>(
    a: Matrix<'_, T>,
    balance: &Balance<T>,
    method: Method,
) -> Vec<i32> {
    match method {
        Method::Cholesky => unit_diagonal_exponents(a),
        _ => balance.rows.exponents.iter().map(|exponent| exponent.div_euclid(2)).collect(),
    }
}

/// The exponents of D that bring the positive diagonal entries of DAD near one.
pub(crate) fn unit_diagonal_exponents<T: Element>(a: Matrix<'_, T>) -> Vec<i32> {
    let size = |entry: T| Some(entry.re()).filter(|&entry| entry > T::Real::ZERO).map_or(0, Real::exponent);
    a.diagonal().into_iter().map(|entry| -size(entry).div_euclid(2)).collect()
}

pub(crate) fn require_pivots<T: Scalar>(mut pivots: impl Iterator<Item = T>) -> Result<(), Setback> {
    if pivots.all(|pivot| pivot != T::ZERO) { Ok(()) } else { Err(Setback::ZeroPivot) }
}

fn lu<U: Element>(engine: Engine<'_>, a: Mat<U>, pivoting: Pivoting, norm: f64) -> Result<Lu<U>, Failure> {
    let lu = Lu::new(engine, a, pivoting)?;
    require_lu_pivots(Matrix::Full(lu.entries()), norm)?;
    Ok(lu)
}

/// Whether this entry of U, for a matrix of that `norm`, casts doubt on a zero pivot.
pub(crate) fn has_grown<U: Scalar>(entry: U, norm: f64) -> bool {
    !(entry.abs1().as_f64() <= SUSPICIOUS_GROWTH * norm)
}

pub(crate) fn require_lu_pivots<U: Element>(u: Matrix<'_, U>, norm: f64) -> Result<(), Setback> {
    require_pivots(u.diagonal().into_iter()).map_err(|zero_pivot| {
        let mut is_wild = [u8::from(u.find(|i, j, entry| i <= j && has_grown(entry, norm)).is_some())];
        u.join(&mut is_wild, u8::max);
        if is_wild == [0] { zero_pivot } else { Setback::Unstable }
    })
}

/// Where the method is ours to choose, going on to LU costs less than finding out why a pivot is not positive.
pub(crate) fn indefinite_if(is_auto: bool, halt: Halt) -> Failure {
    if is_auto && matches!(halt, Halt::NotPositive { .. }) { Setback::Indefinite.into() } else { halt.into() }
}

fn cholesky<U: Element>(engine: Engine<'_>, a: Mat<U>) -> Result<Cholesky<U>, Failure> {
    let diagonal: Vec<_> = (0..a.rows()).map(|i| a[(i, i)].re().as_f64()).collect();
    Cholesky::new(engine, a).map_err(|(halt, l)| {
        let Halt::NotPositive { index } = halt else { return halt.into() };
        // A small earlier pivot magnifies rounding, which could then explain a negative one.
        let smallest = (0..index).map(|i| l[(i, i)].re().as_f64().powi(2) / diagonal[i]).fold(1.0, f64::min);
        let deficit = (-l[(index, index)].re().as_f64() / diagonal[index].abs()).min(1.0);
        if deficit * smallest > U::ROUNDOFF.sqrt() { Setback::Indefinite } else { Setback::NotPositive }
            .into()
    })
}

fn band_factors<U: Element>(
    engine: Engine<'_>,
    a: BandRef<'_, U>,
    scales: Option<Scales<'_, U::Real>>,
    method: Method,
    is_auto: bool,
) -> Result<Box<dyn Factors<U>>, Failure> {
    Ok(match method {
        Method::Diagonal => {
            let entry = |i| {
                scales.map_or(a.at(i, i), |Scales { rows, cols }| a.at(i, i).times(rows[i]).times(cols[i]))
            };
            Box::new(DiagonalMatrix((0..a.order()).map(entry).collect()))
        }
        Method::Cholesky => {
            Box::new(BandCholesky::new(engine, a, scales).map_err(|halt| indefinite_if(is_auto, halt))?)
        }
        Method::Qr => Box::new(BandElimination::qr(engine, a, scales)?),
        _ => {
            let lu = BandElimination::lu(engine, a, scales)?;
            // Entries grow by at most two for each diagonal below, so only a wide band can fake a zero pivot.
            let may_have_grown = 2f64.powi(a.widths().0.min(64) as i32) > SUSPICIOUS_GROWTH;
            require_pivots(lu.diagonal())
                .map_err(|zero_pivot| if may_have_grown { Setback::Unstable } else { zero_pivot })?;
            Box::new(lu)
        }
    })
}
