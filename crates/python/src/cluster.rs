//! The native side of `backsolve._cluster`, which has seen to it that all ranks make the same calls.

use crate::call::{Options, word};
use crate::operand::{Number, Operand, with_number_type};
use crate::transport::Mpi4py;
use crate::{answer, outcome};
use backsolve::Error;
use backsolve::cluster::{self, Grid, Weights};
use numpy::PyArray1;
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;

#[pyclass(frozen, module = "backsolve._native")]
pub struct Cluster(pub cluster::Cluster);

#[pyclass(frozen, module = "backsolve._native")]
pub struct Share(cluster::Share);

#[pymethods]
impl Cluster {
    #[new]
    fn new(communicator: &Bound<'_, PyAny>) -> PyResult<Self> {
        let transport = Mpi4py::new(communicator)?;
        Ok(Cluster(communicator.py().detach(|| cluster::Cluster::new(transport))))
    }

    /// The same ranks, with options for the layout. This sends nothing.
    fn arranged(
        &self,
        exchange: &str,
        grid: Option<&str>,
        block: Option<usize>,
        weights: Option<Vec<f64>>,
        measures_weights: bool,
    ) -> PyResult<Self> {
        let grid = grid.map(str::parse::<Grid>).transpose().map_err(PyValueError::new_err)?;
        let weights = weights.map(Weights::Given).or(measures_weights.then_some(Weights::Measured));
        let cluster = grid.into_iter().fold(self.0.clone().exchange(word(exchange)?), cluster::Cluster::grid);
        Ok(Cluster(
            block.into_iter().fold(cluster, cluster::Cluster::block).weights(weights.unwrap_or_default()),
        ))
    }

    fn share(&self, py: Python<'_>, order: usize) -> PyResult<Share> {
        shared(py, || self.0.share(order))
    }

    fn share_of_rows(&self, py: Python<'_>, rows: usize) -> PyResult<Share> {
        shared(py, || self.0.share_of_rows(rows))
    }

    fn solve<'py>(
        &self,
        options: &Options,
        share: &Share,
        a: &Bound<'py, PyAny>,
        b: &Bound<'py, PyAny>,
        report: bool,
    ) -> PyResult<Bound<'py, PyAny>> {
        let [a, b] = Operand::of_one_dtype([a, b])?;
        with_number_type!(a.dtype(), solve_as((&self.0, &share.0), &a, &b, *options, report))
    }
}

fn shared(py: Python<'_>, make: impl FnOnce() -> Result<cluster::Share, Error> + Send) -> PyResult<Share> {
    py.detach(make).map(Share).map_err(|error| outcome::exception(py, error))
}

fn solve_as<'py, T: Number>(
    (cluster, share): (&cluster::Cluster, &cluster::Share),
    a: &Operand<'py>,
    b: &Operand<'py>,
    options: Options,
    with_report: bool,
) -> PyResult<Bound<'py, PyAny>> {
    let (part, columns) = (a.as_matrix::<T>()?, b.as_columns::<T>()?);
    // However small its part, a rank may have to wait for the others.
    let result =
        options.attempt(a.py(), usize::MAX, |solver| solver.solve_on(cluster, share, part, columns))?;
    answer::to_python(result, b, with_report)
}

#[pymethods]
impl Share {
    fn rows<'py>(&self, py: Python<'py>) -> Bound<'py, PyArray1<isize>> {
        indices(py, self.0.rows())
    }

    fn cols<'py>(&self, py: Python<'py>) -> Bound<'py, PyArray1<isize>> {
        indices(py, self.0.cols())
    }

    fn grid(&self) -> (usize, usize) {
        (self.0.grid().rows, self.0.grid().cols)
    }

    fn block(&self) -> usize {
        self.0.block()
    }
}

fn indices<'py>(py: Python<'py>, indices: &[usize]) -> Bound<'py, PyArray1<isize>> {
    PyArray1::from_iter(py, indices.iter().map(|&index| index as isize))
}
