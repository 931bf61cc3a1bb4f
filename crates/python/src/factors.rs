//! Kept factors of one dtype. `backsolve.Factorization` wraps them.

use crate::call::Options;
use crate::operand::{Number, Operand, with_number_type};
use crate::{answer, outcome};
use backsolve::{Factorization, Report, Transpose, c64};
use pyo3::prelude::*;

#[pyclass(frozen, module = "backsolve._native")]
pub struct Factors {
    kept: Box<dyn Kept>,
    options: Options,
}

#[pymethods]
impl Factors {
    #[new]
    fn new(
        a: &Bound<'_, PyAny>,
        method: &str,
        precision: &str,
        tol: Option<f64>,
        threads: Option<isize>,
        device: &str,
        allow_ill_conditioned: bool,
    ) -> PyResult<Self> {
        let options = Options::parse(method, precision, tol, threads, device, allow_ill_conditioned)?;
        let [a] = Operand::of_one_dtype([a])?;
        Ok(Factors { kept: with_number_type!(a.dtype(), factor_as(&a, options))?, options })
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

    fn matrix<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
        self.kept.copy_of_matrix(py)
    }

    fn slogdet(&self) -> (c64, f64) {
        self.kept.complex_slogdet()
    }

    fn report<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
        outcome::report(py, self.kept.how_factored())
    }
}

fn factor_as<T: Number>(a: &Operand<'_>, options: Options) -> PyResult<Box<dyn Kept>> {
    let matrix = a.as_matrix::<T>()?;
    Ok(Box::new(options.run(a.py(), a.len(), |solver| solver.factor(matrix))?))
}

/// A factorization with its number type hidden, since a Python class cannot be generic.
trait Kept: Send + Sync {
    fn how_factored(&self) -> &Report;
    fn copy_of_matrix<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyAny>>;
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

    fn copy_of_matrix<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
        answer::to_array(
            py,
            self.matrix().map_err(|error| outcome::exception(py, error))?,
            &[self.order(); 2],
        )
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
        let solution = options.run(b.py(), entries, |solver| solver.solve_with(self, transpose, columns))?;
        answer::to_python(solution, b, with_report)
    }
}
