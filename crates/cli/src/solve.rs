//! `backsolve solve` and `backsolve lstsq`.

use crate::args::{Files, Solve};
use crate::failure::Failure;
use crate::input::{self, Matrix, Operands, Remarks, Sources, System, with_scalar_type};
use crate::plot::Plot;
use crate::summary::Summary;
use crate::{console, progress};
use backsolve::{Element, Error, Mat, Scalar, Solution, Solver};
use backsolve_io::Output;
use std::path::{Path, PathBuf};

/// Which of the library's calls to make.
#[derive(Clone, Copy)]
pub enum Task<'a> {
    Solve(&'a Solve),
    LeastSquares,
}

/// The places to write, which have been checked.
#[derive(Default)]
pub struct Outputs {
    pub x: Option<Output>,
    pub best_iterate: Option<Output>,
    plot: Option<Plot>,
}

impl Outputs {
    pub fn new(task: Task<'_>, files: &Files) -> Result<Self, Failure> {
        // X may take the place of a B that has a file to itself, but an archive holds more.
        let is_archive = |path: &&PathBuf| {
            backsolve_io::split_variable(path)
                .0
                .extension()
                .is_some_and(|end| end.eq_ignore_ascii_case("npz"))
        };
        let open = |path: &Path| {
            files
                .b
                .iter()
                .filter(is_archive)
                .chain([&files.a])
                .try_for_each(|input| input::require_apart(input, path))?;
            Ok::<_, Failure>(Output::new(path)?)
        };
        let output = |path: &Option<PathBuf>| path.as_deref().map(open).transpose();
        let x = output(&files.output)?;
        let Task::Solve(Solve { iterates, plot, .. }) = task else {
            return Ok(Outputs { x, ..Outputs::default() });
        };
        Ok(Outputs {
            x,
            best_iterate: output(&iterates.best_iterate)?,
            plot: plot.as_deref().map(Plot::new).transpose()?,
        })
    }

    /// Draws a solve, or an iteration that failed. Then that failure is still the one to report.
    pub fn draw<T: Scalar>(
        &self,
        sources: &Sources,
        result: &Result<Solution<T>, Error>,
    ) -> Result<(), Failure> {
        match (&self.plot, result) {
            (Some(plot), Ok(solution)) => return plot.solve(&sources.a, &solution.report),
            (Some(plot), Err(Error::Unfinished(unfinished))) => {
                if let Err(failure) = plot.solve(&sources.a, &unfinished.report) {
                    console::tell(format_args!("warning: the plot was not saved: {failure}"));
                }
            }
            _ => {}
        }
        Ok(())
    }
}

struct Job<'a> {
    task: Task<'a>,
    solver: Solver<'a>,
    sources: Sources,
    outputs: Outputs,
    json: bool,
}

pub fn run(task: Task<'_>, solver: Solver<'_>, files: &Files, json: bool) -> Result<Summary, Failure> {
    let (outputs, mut remarks) = (Outputs::new(task, files)?, Remarks::default());
    let args = if let Task::Solve(args) = task { Some(args) } else { None };
    let a = input::read_a(&files.a, args.is_some(), &mut remarks)?;
    let rows = a.matrix.shape().0;
    let guess = args.and_then(|args| args.iterates.guess.as_deref());
    let (operands, sources) =
        Operands::beside(a, (files, guess), |path| input::read_sides(path, rows, &mut remarks))?;
    let job = Job { task, solver, sources, outputs, json };
    let solved = operands.kind().and_then(|kind| with_scalar_type!(kind, solve_as(&job, operands)));
    remarked(solved, remarks, args.is_none_or(Solve::is_automatic))
}

/// Labels that were skipped may be why a shape is wrong, so a failure gets the remarks too.
pub fn remarked(
    solved: Result<Summary, Failure>,
    remarks: Remarks,
    is_automatic: bool,
) -> Result<Summary, Failure> {
    match solved {
        Ok(summary) => Ok(summary.with_remarks(remarks, is_automatic)),
        Err(failure) => Err(failure.with_notes(remarks.notes)),
    }
}

fn solve_as<T: Element>(
    Job { task, solver, sources, outputs, json }: &Job<'_>,
    operands: Operands,
) -> Result<Summary, Failure> {
    let system @ System { a, is_vector, .. } = &operands.cast::<T>()?;
    let result = progress::watch(*solver, |solver| call(*task, solver, system));
    if let (Some(best), Some(output)) = (best_iterate(&result), &outputs.best_iterate) {
        save_best_iterate(best, *is_vector, output);
    }
    outputs.draw(sources, &result)?;
    let solution = result.map_err(|error| explain(error, sources, |row| a.not_finite_in(row)))?;
    deliver(&solution.x, *is_vector, outputs.x.as_ref(), *json)?;
    let mut summary = Summary::new(solution, a.shape().0, &sources.a, &sources.b);
    summary.nonzeros = a.nonzeros();
    Ok(summary)
}

/// That of an iteration that failed.
pub fn best_iterate<T: Scalar>(result: &Result<Solution<T>, Error>) -> Option<&Mat<T>> {
    if let Err(Error::Unfinished(unfinished)) = result { unfinished.best_iterate() } else { None }
}

/// Only warns if it cannot, since the failure to converge is still the one to report.
pub fn save_best_iterate<T: Scalar>(best: &Mat<T>, is_vector: bool, output: &Output) {
    if let Err(error) = output.write(best.view(), is_vector) {
        console::tell(format_args!("warning: the best iterate was not saved: {error}"));
    }
}

/// Writes X where it was asked for.
pub fn deliver<T: Scalar>(
    x: &Mat<T>,
    is_vector: bool,
    output: Option<&Output>,
    json: bool,
) -> Result<(), Failure> {
    match output {
        Some(output) => Ok(output.write(x.view(), is_vector)?),
        None if json => Ok(()),
        None => console::print(|out| backsolve_io::write_matrix_market(out, x.view())),
    }
}

fn call<T: Element>(task: Task<'_>, solver: Solver<'_>, system: &System<T>) -> Result<Solution<T>, Error> {
    let (iteration, b) = (system.iteration(solver), &system.b);
    match (task, &system.a) {
        (Task::Solve(_), Matrix::Dense(a)) => iteration.solve(a, b),
        (Task::Solve(_), Matrix::Sparse(a)) => iteration.solve_sparse(a, b),
        (Task::LeastSquares, Matrix::Dense(a)) => solver.lstsq(a, b),
        (Task::LeastSquares, Matrix::Sparse(a)) => solver.lstsq_sparse(a, b),
    }
}

/// Puts the library's error in terms of the user's files, which count from 1. `not_finite_in` gives the column of
/// such an entry in a row of A.
pub fn explain(
    error: Error,
    sources: &Sources,
    not_finite_in: impl FnOnce(usize) -> Option<usize>,
) -> Failure {
    let Error::NotFinite { operand, row, col, .. } = error else { return error.into() };
    // A row sum is spoiled by an entry of its row, unless it overflowed.
    let (source, col) = match (operand, sources.is_row_sums.then(|| not_finite_in(row)).flatten()) {
        ("A", _) => (&sources.a, col),
        ("X0", _) => (&sources.guess, col),
        (_, Some(col)) => (&sources.a, col),
        _ => (&sources.b, col),
    };
    Failure::not_finite(source, row, col)
}
