//! Sparse factors of Â, with their cost known before they are made.

use crate::factorize::{Factored, Subject, hermitian_exponents, require_pivots};
use crate::ladder::Failure;
use crate::matrix::Matrix;
use crate::plan::Plan;
use crate::{Element, Error, Method, OutOfMemory, Scalar, Setback, c64};
use backsolve_core::MatMut;
use backsolve_dense::{Engine, Factors, LogDeterminant};
use backsolve_direct::{self as direct, Analysis, Double, Kind, Pattern, SparseFactors};
use backsolve_sparse::{Csr, SparseTriangle, Symmetry};
use std::any::Any;
use std::cell::RefCell;

impl<T: Element> Subject<'_, T> {
    pub fn factor_sparse<U: Element>(
        &mut self,
        a: &Csr<'_, T>,
        method: Method,
    ) -> Result<Factored<U>, Failure> {
        let (engine, plan, is_auto) = (self.engine, self.plan, self.is_auto);
        let balance = self.inspect()?;
        let is_hermitian = matches!(method, Method::Cholesky | Method::Ldlt);
        let d = is_hermitian.then(|| hermitian_exponents(Matrix::sparse(a), balance, method));
        let (rows, cols) = d.as_ref().map_or((&balance.rows.exponents, &balance.cols.exponents), |d| (d, d));
        let hermitian = mended(engine, method, a)?;
        let scaled = hermitian.as_ref().unwrap_or(a).shifted::<U>(engine.team, rows, cols)?;
        let factors = match *plan {
            Plan::Sparse(fill) => fill.factor(engine, method, &scaled).map_err(|failure| match failure {
                // LDLᴴ shares the ordering, and tells an indefinite matrix from a singular one.
                Failure::Setback(Setback::NotPositive) if is_auto => Setback::Indefinite.into(),
                _ => failure,
            })?,
            _ => {
                require_pivots((0..a.rows()).map(|i| scaled.at(i, i)))?;
                let is_lower = matches!(plan, Plan::Triangle { is_lower: true });
                Box::new(SparseTriangle { entries: scaled.into_owned()?, is_lower })
            }
        };
        Ok((factors, d))
    }
}

/// The type of the sparse factors of a matrix of type `T`.
pub(super) fn precision_of_factors<T: Scalar>() -> &'static str {
    if T::COMPLEX { c64::NAME } else { f64::NAME }
}

/// The orderings of one pattern. The last is kept, since the choice of method may have asked for it already.
pub(crate) struct Fill {
    pub memory_limit: usize,
    last: RefCell<Option<Analysis>>,
}

impl Fill {
    pub fn new(memory_limit: usize) -> Self {
        Fill { memory_limit, last: RefCell::new(None) }
    }

    /// The analysis for `method`, if the factors would fit.
    pub fn analysis<T: Scalar>(
        &self,
        engine: Engine<'_>,
        method: Method,
        a: &Csr<'_, T>,
    ) -> Result<Analysis, Failure> {
        let hermitian = mended(engine, method, a)?;
        self.analysis_of(method, hermitian.as_ref().unwrap_or(a))
    }

    fn analysis_of<T: Scalar>(&self, method: Method, a: &Csr<'_, T>) -> Result<Analysis, Failure> {
        let kind = match method {
            Method::Cholesky => Kind::Cholesky,
            Method::Ldlt => Kind::Ldlt,
            Method::Qr => Kind::Qr,
            _ => Kind::Lu,
        };
        let kept = self.last.take().and_then(|last| last.with_kind(kind));
        let analysis =
            kept.map_or_else(|| Analysis::new(kind, pattern(a)), Ok).map_err(|failure| match failure {
                // No values could make this pattern regular.
                direct::Failure::ZeroPivot => Error::Singular { rcond: 0.0 }.into(),
                _ => Failure::from(failure),
            })?;
        self.last.replace(Some(analysis.clone()));
        let bytes = if T::COMPLEX { analysis.bytes::<c64>() } else { analysis.bytes::<f64>() };
        if bytes > self.memory_limit {
            return Err(Error::FactorsTooLarge { method, bytes, limit: self.memory_limit }.into());
        }
        Ok(analysis.within(self.memory_limit))
    }

    /// Factors `a`, whose type must be of double precision.
    pub fn factor<T: Element>(
        &self,
        engine: Engine<'_>,
        method: Method,
        a: &Csr<'_, T>,
    ) -> Result<Box<dyn Factors<T>>, Failure> {
        let analysis = self.analysis_of(method, a)?;
        let factors = if T::COMPLEX {
            factor_as::<T, c64>(engine, &analysis, a)
        } else {
            factor_as::<T, f64>(engine, &analysis, a)
        };
        Ok(*factors?.downcast().expect("the types are the same"))
    }
}

/// The Hermitian part of `a`, where `method` needs that and it differs. Refinement makes up for the difference.
fn mended<T: Scalar>(
    engine: Engine<'_>,
    method: Method,
    a: &Csr<'_, T>,
) -> Result<Option<Csr<'static, T>>, OutOfMemory> {
    let is_needed =
        matches!(method, Method::Cholesky | Method::Ldlt) && a.symmetry(engine.team) != Symmetry::Exact;
    is_needed.then(|| a.hermitian_part(engine.team)).transpose()
}

pub(crate) fn pattern<'a, T: Scalar>(a: &'a Csr<'_, T>) -> Pattern<'a> {
    Pattern { rows: a.rows(), cols: a.cols(), offsets: a.offsets(), columns: a.columns() }
}

/// A boxed `Box<dyn Factors<D>>`.
fn factor_as<T: Scalar, D: Double>(
    engine: Engine<'_>,
    analysis: &Analysis,
    a: &Csr<'_, T>,
) -> Result<Box<dyn Any>, Failure> {
    let values = bytemuck::cast_slice(a.values());
    let factors =
        analysis.factor::<D>(pattern(a), values, engine.team.size(), &|| engine.report(0.0).is_ok())?;
    // Factors with replaced pivots cannot show that A is regular.
    if !factors.is_exact() {
        return Err(Setback::Unstable.into());
    }
    Ok(Box::new(Box::new(Direct(factors)) as Box<dyn Factors<D>>))
}

impl From<direct::Failure> for Failure {
    fn from(failure: direct::Failure) -> Self {
        match failure {
            direct::Failure::NotPositive => Setback::NotPositive.into(),
            direct::Failure::ZeroPivot => Setback::ZeroPivot.into(),
            direct::Failure::OutOfMemory(error) => error.into(),
            direct::Failure::TooLarge { bytes, limit } => {
                Error::FactorsTooLarge { method: Method::Lu, bytes, limit }.into()
            }
            direct::Failure::Interrupted => Error::Interrupted.into(),
        }
    }
}

struct Direct<T>(Box<dyn SparseFactors<T>>);

impl<T> Factors<T> for Direct<T> {
    fn solve(&self, _: Engine<'_>, b: MatMut<'_, T>) {
        self.0.solve(b);
    }

    fn solve_adjoint(&self, _: Engine<'_>, b: MatMut<'_, T>) {
        self.0.solve_adjoint(b);
    }

    fn determinant(&self) -> LogDeterminant {
        self.0.determinant()
    }
}
