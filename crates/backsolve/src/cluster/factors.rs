//! From a spread A to spread factors of Â.

use crate::factorize::{Factored, Subject, indefinite_if, require_lu_pivots, unit_diagonal_exponents};
use crate::ladder::Failure;
use crate::matrix::Matrix;
use crate::plan::Plan;
use crate::{Element, Method};
use backsolve_cluster::{Coding, Spread, SpreadFactors, Tactics};
use backsolve_core::{Layout, Mat, Real};
use backsolve_dense::Scales;

impl<T: Element> Subject<'_, T> {
    pub fn factor_spread<U: Element>(
        &mut self,
        a: Spread<'_, T>,
        method: Method,
    ) -> Result<Factored<U>, Failure> {
        let &Plan::Spread { frame, tactics, is_remote } = self.plan else {
            unreachable!("a cluster makes its own plan")
        };
        let coding = match (is_remote, U::ROUNDOFF > T::ROUNDOFF) {
            (false, _) => Coding::Plain,
            (true, false) => Coding::Packed,
            (true, true) => Coding::Squeezed,
        };
        let (engine, is_auto, tactics) = (self.engine, self.is_auto, Tactics { coding, ..tactics });
        let mut copy = Mat::<U>::padded(frame.own_rows().len(), frame.own_cols().len(), Layout::RowMajor)?;
        let is_in_place = a.frame.layout() == frame.layout();
        let balance = self.load(is_in_place.then(|| copy.view_mut()))?;
        let d = (method == Method::Cholesky && balance.is_scaled)
            .then(|| unit_diagonal_exponents(Matrix::Spread(a)));
        if let Some(d) = &d {
            let d: Vec<_> = d.iter().map(|&exponent| T::Real::power_of_two(exponent)).collect();
            a.copy_to(engine, Scales { rows: &d, cols: &d }, frame, copy.view_mut())?;
        } else if let (Matrix::Spread(stored), false) = (balance.stored(Matrix::Spread(a)), is_in_place) {
            stored.copy_to(engine, balance.scales(), frame, copy.view_mut())?;
        }
        let factors = match method {
            Method::Cholesky => SpreadFactors::cholesky(engine, frame.clone(), copy, tactics)
                .map_err(|halt| indefinite_if(is_auto, halt))?,
            Method::Qr => SpreadFactors::qr(engine, frame.clone(), copy, tactics)?,
            _ => {
                let lu = SpreadFactors::lu(engine, frame.clone(), copy, tactics)?;
                require_lu_pivots(Matrix::Spread(lu.entries()), balance.rows.norm)?;
                lu
            }
        };
        Ok((Box::new(factors), d))
    }
}
