//! Kept factors of one dtype. `backsolve.Factorization` wraps them.

use crate::call::Options;
use crate::coefficients::{Coefficients, View};
use crate::operand::{Number, Operand, with_number_type};
use crate::{answer, outcome};
use backsolve::{Factorization, Report, Status, Transpose, c64};
use numpy::PyArrayDescr;
use pyo3::prelude::*;

#[pyclass(frozen, module = "backsolve._native")]
pub struct Factors {
    kept: Box<dyn Kept>,
    options: Options,
}

#[pymethods]
impl Factors {
    /// `a` comes from `backsolve._systems.prepared`.
    #[new]
    #[expect(clippy::too_many_arguments, reason = "they are Python's keywords")]
    fn new(
        a: &Bound<'_, PyAny>,
        method: &str,
        precision: &str,
        tol: Option<f64>,
        threads: Option<isize>,
        device: &str,
        allow_ill_conditioned: bool,
        memory_limit: Option<f64>,
    ) -> PyResult<Self> {
        let options = Options::parse(method, precision, tol, threads, device, allow_ill_conditioned)?
            .with_memory_limit(memory_limit)?;
        let (py, a) = (a.py(), Coefficients::new(a)?);
        Ok(Factors { kept: with_number_type!(a.dtype(), factor_as(py, &a, options))?, options })
    }

    #[getter]
    fn order(&self) -> usize {
        self.kept.rows()
    }

    #[getter]
    fn dtype<'py>(&self, py: Python<'py>) -> Bound<'py, PyArrayDescr> {
        self.kept.descriptor(py)
    }

    /// `b` must have the dtype of the factors.
    fn solve<'py>(
        &self,
        b: &Bound<'py, PyAny>,
        transposed: bool,
        conjugated: bool,
        report: bool,
    ) -> PyResult<Bound<'py, PyAny>> {
        let transpose = match (transposed, conjugated) {
            (false, _) => Transpose::No,
            (true, false) => Transpose::Yes,
            (true, true) => Transpose::Adjoint,
        };
        let [b] = Operand::of_one_dtype([b])?;
        self.kept.solve_for(&b, transpose, self.options, report)
    }

    /// The same matrix, factored again in double precision.
    fn in_double(&self, py: Python<'_>) -> PyResult<Self> {
        Ok(Factors { kept: self.kept.in_double(py, self.options)?, options: self.options })
    }

    fn slogdet(&self) -> (c64, f64) {
        self.kept.complex_slogdet()
    }

    fn report<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
        outcome::report(py, Status::Solved, self.kept.how_factored())
    }
}

fn factor_as<T: Number>(py: Python<'_>, a: &Coefficients<'_>, options: Options) -> PyResult<Box<dyn Kept>> {
    let view = a.view::<T>()?;
    Ok(Box::new(options.run(py, view.size(), |solver| match view {
        View::Dense(a) => solver.factor(a),
        View::Sparse(a) => solver.factor_sparse(a.get()),
    })?))
}

/// A factorization with its number type hidden, since a Python class cannot be generic.
trait Kept: Send + Sync {
    fn how_factored(&self) -> &Report;
    fn rows(&self) -> usize;
    fn descriptor<'py>(&self, py: Python<'py>) -> Bound<'py, PyArrayDescr>;
    fn in_double(&self, py: Python<'_>, options: Options) -> PyResult<Box<dyn Kept>>;
    fn complex_slogdet(&self) -> (c64, f64);
    fn solve_for<'py>(
        &self,
        b: &Operand<'py>,
        transpose: Transpose,
        options: Options,
        with_report: bool,
    ) -> PyResult<Bound<'py, PyAny>>;
}

impl<T: Number> Kept for Factorization<T> {
    fn how_factored(&self) -> &Report {
        self.report()
    }

    fn rows(&self) -> usize {
        self.order()
    }

    fn descriptor<'py>(&self, py: Python<'py>) -> Bound<'py, PyArrayDescr> {
        numpy::dtype::<T>(py)
    }

    fn in_double(&self, py: Python<'_>, options: Options) -> PyResult<Box<dyn Kept>> {
        options.run(py, self.order().saturating_pow(2), |solver| {
            Ok(match T::COMPLEX {
                true => Box::new(solver.factor_again::<T, c64>(self)?) as Box<dyn Kept>,
                false => Box::new(solver.factor_again::<T, f64>(self)?),
            })
        })
    }

    fn complex_slogdet(&self) -> (c64, f64) {
        let (sign, logarithm) = self.slogdet();
        (sign.cast(), logarithm)
    }

    fn solve_for<'py>(
        &self,
        b: &Operand<'py>,
        transpose: Transpose,
        options: Options,
        with_report: bool,
    ) -> PyResult<Bound<'py, PyAny>> {
        let (columns, entries) = (b.as_columns::<T>()?, self.order().pow(2).saturating_add(b.len()));
        let result =
            options.attempt(b.py(), entries, |solver| solver.solve_with(self, transpose, columns))?;
        answer::to_python(result, b, with_report)
    }
}
