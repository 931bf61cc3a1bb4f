//! Dense factors on the GPU. They are one more kind for the ladder, so A is inspected, and X refined and checked, on
//! the CPU as always.

use crate::factorize::{Factored, Subject, has_grown, indefinite_if};
use crate::ladder::Failure;
use crate::matrix::Matrix;
use crate::plan::Plan;
use crate::route::{Outcome, Route};
use crate::{Element, Error, MatRef, Method, Precision, Setback};
use backsolve_core::{MatMut, Real};
use backsolve_cuda::{DenseFactors, Fault, Gpu, Kind};
use backsolve_dense::{Halt, Scales, survey};

impl From<Fault> for Error {
    fn from(fault: Fault) -> Self {
        Error::Gpu(fault.to_string())
    }
}

impl From<Fault> for Failure {
    fn from(fault: Fault) -> Self {
        Failure::Final(fault.into())
    }
}

impl Route<'_> {
    /// As [`Self::solve_full`], but with no look at where the zeros lie.
    pub fn solve_on_gpu<T: Element>(
        mut self,
        a: MatRef<'_, T>,
        sides: (MatRef<'_, T>, MatMut<'_, T>),
    ) -> Result<Outcome<T>, Error> {
        let gpu = Gpu::open()?;
        // Elsewhere cuSOLVER factors no faster in single precision.
        if !gpu.has_slow_doubles() {
            self.solver.precision = Precision::Full;
        }
        let outcome = self.climb(a, &Plan::Gpu(&gpu), sides);
        gpu.check()?;
        outcome.map(|outcome| Outcome { report: outcome.report.on(self.solver.device), ..outcome })
    }
}

impl<T: Element> Subject<'_, T> {
    /// The host keeps no copy: each block of columns is scaled and narrowed straight into a transfer's buffer.
    pub fn factor_on_gpu<U: Element>(
        &mut self,
        gpu: &Gpu,
        a: MatRef<'_, T>,
        method: Method,
    ) -> Result<Factored<U>, Failure> {
        let (engine, is_auto) = (self.engine, self.is_auto);
        let (kind, d) = match method {
            Method::Cholesky => (Kind::Cholesky, self.load_hermitian::<U>(a, method, None)?),
            Method::Qr => (Kind::Qr, None),
            _ => (Kind::Lu, None),
        };
        let balance = self.inspect()?;
        let multipliers: Vec<_> =
            d.iter().flatten().map(|&exponent| T::Real::power_of_two(exponent)).collect();
        let (a, scales) = match balance.stored(Matrix::Full(a)) {
            Matrix::Full(stored) if d.is_none() => (stored, balance.scales()),
            _ => (a, Scales { rows: &multipliers, cols: &multipliers }),
        };

        engine.report(0.0)?;
        let factors = DenseFactors::<U>::new(gpu, kind, a.rows(), |first, block| {
            let cols = first..first + block.cols();
            survey(
                engine,
                a.block(.., cols.clone()),
                Scales { cols: &scales.cols[cols], ..scales },
                Some(block),
            );
        })?;
        engine.report(1.0)?;
        match factors.failed_pivot() {
            None => Ok((Box::new(factors), d)),
            Some(index) if kind == Kind::Cholesky => Err(indefinite_if(is_auto, Halt::NotPositive { index })),
            Some(_) if factors.any_in_upper(|entry| has_grown(entry, balance.rows.norm))? => {
                Err(Setback::Unstable.into())
            }
            Some(_) => Err(Setback::ZeroPivot.into()),
        }
    }
}
