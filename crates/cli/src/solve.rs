//! `backsolve solve` and `backsolve lstsq`.

use crate::args::{Files, Iterates};
use crate::failure::Failure;
use crate::input::{self, Matrix, Operands, System, with_scalar_type};
use crate::summary::Summary;
use crate::{console, progress};
use backsolve::{Element, Error, Mat, Scalar, Solution, Solver};
use backsolve_io::Output;
use std::path::Path;

/// Which of the library's calls to make.
#[derive(Clone, Copy)]
pub enum Task<'a> {
    Solve(&'a Iterates),
    LeastSquares,
}

/// What was asked for. The places to write have been checked.
struct Job<'a> {
    task: Task<'a>,
    solver: Solver<'a>,
    files: &'a Files,
    guess: Option<&'a Path>,
    output: Option<Output>,
    best_iterate: Option<Output>,
    json: bool,
}

pub fn run(task: Task<'_>, solver: Solver<'_>, files: &Files, json: bool) -> Result<Summary, Failure> {
    let (guess, best_iterate) = match task {
        Task::Solve(iterates) => (iterates.guess.as_deref(), iterates.best_iterate.as_deref()),
        Task::LeastSquares => (None, None),
    };
    let output = files.output.as_deref().map(Output::new).transpose()?;
    let best_iterate = best_iterate.map(Output::new).transpose()?;
    let job = Job { task, solver, files, guess, output, best_iterate, json };

    let mut warnings = Vec::new();
    let a = input::read_a(&files.a, matches!(task, Task::Solve(_)), &mut warnings)?;
    let mut read = |path: Option<&Path>| path.map(|path| input::read_dense(path, &mut warnings)).transpose();
    let operands = Operands { a, b: read(files.b.as_deref())?, guess: read(guess)? };
    let mut summary = with_scalar_type!(operands.kind()?, solve_as(&job, operands))?;
    summary.warnings = warnings;
    Ok(summary)
}

fn solve_as<T: Element>(job: &Job<'_>, operands: Operands) -> Result<Summary, Failure> {
    let system @ System { a, is_vector, .. } = &operands.cast::<T>()?;
    let result = progress::watch(job.solver, |solver| call(job.task, solver, system));
    if let (Some(best), Some(output)) = (best_iterate(&result), &job.best_iterate) {
        save_best_iterate(best, *is_vector, output);
    }
    let solution =
        result.map_err(|error| explain(error, job.files, job.guess, |row| a.not_finite_in(row)))?;
    deliver(&solution.x, *is_vector, job.output.as_ref(), job.json)?;
    let mut summary = Summary::new(solution, a.shape().0, job.files.a.display(), job.files.source_of_b());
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
    files: &Files,
    guess: Option<&Path>,
    not_finite_in: impl FnOnce(usize) -> Option<usize>,
) -> Failure {
    let Error::NotFinite { operand, row, col, .. } = error else { return error.into() };
    let in_file = |path: &Path, col| Failure::not_finite(path.display(), row, col);
    // A row sum is spoiled by an entry of its row, unless it overflowed.
    let spoiler = files.b.is_none().then(|| not_finite_in(row)).flatten();
    match (operand, guess, spoiler) {
        ("A", ..) => in_file(&files.a, col),
        ("X0", Some(guess), _) => in_file(guess, col),
        (.., Some(col)) => in_file(&files.a, col),
        _ => Failure::not_finite(files.source_of_b(), row, col),
    }
}
