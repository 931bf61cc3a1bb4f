//! From the caller's A to factors of Â, by one method in one precision.

use crate::adapters::{Converted, Rescaled};
use crate::balance::{Balance, NEAR_ONE};
use crate::ladder::{Failure, Rung};
use crate::{Element, Error, Layout, Mat, MatRef, Method, Scalar, Setback};
use backsolve_core::{MatMut, Real};
use backsolve_dense::{Cholesky, Engine, Factors, Halt, Lu, Qr, Scales, Sizes, survey, survey_hermitian};

/// U's entries over this many times ‖Â‖ can cancel to a zero pivot in a sound matrix.
const SUSPICIOUS_GROWTH: f64 = 1024.0;

/// A square matrix, and what is known of it so far. The first copy that is made also inspects it.
pub(crate) struct Subject<'a, T: Scalar> {
    pub engine: Engine<'a>,
    pub a: MatRef<'a, T>,
    pub balance: Option<Balance<T>>,
}

impl<T: Element> Subject<'_, T> {
    /// A guess from the diagonal and the last row, which rules out nearly all other matrices at no cost.
    pub fn may_be_positive_definite(&self) -> bool {
        let (a, last) = (self.a, self.a.rows() - 1);
        let mirrored = |j: usize| a.at(last, j) == a.at(j, last).conjugate();
        (0..=last).step_by(last / 16 + 1).all(mirrored) && (0..=last).all(|i| a.at(i, i).re() > T::Real::ZERO)
    }

    pub fn factor(&mut self, rung: Rung) -> Result<Box<dyn Factors<T>>, Failure> {
        let (factors, d) = if rung.is_own::<T>() {
            self.factor_as::<T>(rung.method)?
        } else {
            let (factors, d) = self.factor_as::<T::Other>(rung.method)?;
            (Box::new(Converted(factors)) as Box<dyn Factors<T>>, d)
        };
        Ok(match (d, &self.balance) {
            (Some(d), Some(Balance { rows, cols, .. })) => {
                Box::new(Rescaled::new(factors, &d, &rows.exponents, &cols.exponents))
            }
            _ => factors,
        })
    }

    /// Factors of Â, or of DAD with the exponents of D.
    #[allow(clippy::type_complexity)]
    fn factor_as<U: Element>(
        &mut self,
        method: Method,
    ) -> Result<(Box<dyn Factors<U>>, Option<Vec<i32>>), Failure> {
        let n = self.a.rows();
        let mut copy =
            Mat::<U>::padded(n, n, if method == Method::Qr { Layout::ColMajor } else { Layout::RowMajor })?;
        if method == Method::Cholesky {
            let d = self.load_hermitian(copy.view_mut())?;
            return Ok((Box::new(cholesky(self.engine, copy)?), d));
        }
        let norm = self.load(Some(copy.view_mut()))?.rows.norm;
        match method {
            Method::Qr => Ok((Box::new(Qr::new(self.engine, copy)?), None)),
            _ => Ok((Box::new(lu(self.engine, copy, norm)?), None)),
        }
    }

    /// copy ← Â
    pub fn load<U: Element>(&mut self, mut copy: Option<MatMut<'_, U>>) -> Result<&Balance<T>, Error> {
        let balance = match self.balance.take() {
            Some(balance) => {
                balance.survey(self.engine, self.a, copy);
                balance
            }
            None => {
                let ones = vec![T::Real::ONE; self.a.rows()];
                let scales = Scales { rows: &ones, cols: &ones };
                let sizes = survey(self.engine, self.a, scales, copy.as_mut().map(MatMut::view_mut));
                Balance::new(self.engine, self.a, sizes, copy)?
            }
        };
        Ok(self.balance.insert(balance))
    }

    /// The lower triangle of `copy` ← DAD. Returns the exponents of D, unless that is Â.
    ///
    /// Cholesky is blind to such scaling, so D only keeps the entries in range.
    fn load_hermitian<U: Element>(&mut self, mut copy: MatMut<'_, U>) -> Result<Option<Vec<i32>>, Failure> {
        let (engine, a) = (self.engine, self.a);
        let mut load = |d: &[T::Real]| {
            survey_hermitian(engine, a, d, Some(copy.view_mut())).ok_or(Failure::NotHermitian)
        };
        let lines = load(&vec![T::Real::ONE; a.rows()])?;
        let balance = match self.balance.take() {
            Some(balance) => balance,
            None => Balance::new::<U>(engine, a, Sizes { rows: lines.clone(), cols: lines }, None)?,
        };
        if !self.balance.insert(balance).is_scaled {
            return Ok(None);
        }

        let size = |i| Some(a.at(i, i).re()).filter(|&entry| entry > T::Real::ZERO).map_or(0, Real::exponent);
        if (0..a.rows()).all(|i| size(i).abs() <= NEAR_ONE) {
            return Ok(Some(vec![0; a.rows()]));
        }
        let d: Vec<_> = (0..a.rows()).map(|i| -size(i).div_euclid(2)).collect();
        load(&d.iter().map(|&exponent| T::Real::power_of_two(exponent)).collect::<Vec<_>>())?;
        Ok(Some(d))
    }
}

fn lu<U: Element>(engine: Engine<'_>, a: Mat<U>, norm: f64) -> Result<Lu<U>, Failure> {
    let lu = Lu::new(engine, a)?;
    let u = lu.entries();
    if (0..u.rows()).all(|i| u.at(i, i) != U::ZERO) {
        return Ok(lu);
    }
    let mut tame = true;
    u.for_each(|i, j, entry| tame &= i > j || entry.abs1().as_f64() <= SUSPICIOUS_GROWTH * norm);
    Err(if tame { Setback::ZeroPivot } else { Setback::Unstable }.into())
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
