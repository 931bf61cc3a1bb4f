//! `backsolve solve` and `backsolve lstsq`.

use crate::args::{Files, Iterates};
use crate::failure::Failure;
use crate::input::{self, Matrix, with_scalar_type};
use crate::summary::Summary;
use crate::{console, progress};
use backsolve::{Element, Error, Mat, Scalar, Solution, Solver, Status};
use backsolve_io::{Array, Output, Stored};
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
    let (b, guess) = (read(files.b.as_deref())?, read(guess)?);

    let is_complex = a.is_complex() || b.as_ref().is_some_and(|b| b.matrix.is_complex());
    let is_double = a.is_double() || b.as_ref().is_some_and(|b| b.matrix.is_double());
    if !is_complex && guess.as_ref().is_some_and(|guess| guess.matrix.is_complex()) {
        return Err(Failure::new(Status::InvalidInput, "the first guess is complex, but the system is real"));
    }
    let mut summary = with_scalar_type!((is_complex, is_double), solve_as(&job, a, b, guess))?;
    summary.warnings = warnings;
    Ok(summary)
}

fn solve_as<T: Element>(
    job: &Job<'_>,
    a: Stored,
    b: Option<Array>,
    guess: Option<Array>,
) -> Result<Summary, Failure> {
    let a = Matrix::<T>::new(a)?;
    let (b, is_vector) = match b {
        Some(b) => (b.matrix.cast()?, b.is_vector),
        None => (a.row_sums()?, true),
    };
    let guess = guess.map(|guess| guess.matrix.cast()).transpose()?;
    let result = progress::watch(job.solver, |solver| call(job.task, solver, &a, &b, guess.as_ref()));
    if let (Err(Error::Unfinished(unfinished)), Some(output)) = (&result, &job.best_iterate)
        && let Some(best) = unfinished.best_iterate::<T>()
        && let Err(error) = output.write(best.view(), is_vector)
    {
        // The failure to converge is still the one to report.
        console::tell(format_args!("warning: the best iterate was not saved: {error}"));
    }
    let solution = result.map_err(|error| job.explain(error, &a))?;
    deliver(&solution.x, is_vector, job.output.as_ref(), job.json)?;
    let mut summary = Summary::new(solution, a.shape().0, job.files.a.display(), job.files.source_of_b());
    summary.nonzeros = a.nonzeros();
    Ok(summary)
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

fn call<T: Element>(
    task: Task<'_>,
    solver: Solver<'_>,
    a: &Matrix<T>,
    b: &Mat<T>,
    guess: Option<&Mat<T>>,
) -> Result<Solution<T>, Error> {
    let iteration = guess.into_iter().fold(solver.iteration(), |iteration, guess| iteration.guess(guess));
    match (task, a) {
        (Task::Solve(_), Matrix::Dense(a)) => iteration.solve(a, b),
        (Task::Solve(_), Matrix::Sparse(a)) => iteration.solve_sparse(a, b),
        (Task::LeastSquares, Matrix::Dense(a)) => solver.lstsq(a, b),
        (Task::LeastSquares, Matrix::Sparse(a)) => solver.lstsq_sparse(a, b),
    }
}

impl Job<'_> {
    /// Puts the library's error in terms of the user's files, which count from 1.
    fn explain<T: Scalar>(&self, error: Error, a: &Matrix<T>) -> Failure {
        let Error::NotFinite { operand, row, col, .. } = error else { return error.into() };
        let in_file = |path: &Path, col| Failure::not_finite(path.display(), row, col);
        // A row sum is spoiled by an entry of its row, unless it overflowed.
        let spoiler = self.files.b.is_none().then(|| a.not_finite_in(row)).flatten();
        match (operand, self.guess, spoiler) {
            ("A", ..) => in_file(&self.files.a, col),
            ("X0", Some(guess), _) => in_file(guess, col),
            (.., Some(col)) => in_file(&self.files.a, col),
            _ => Failure::not_finite(self.files.source_of_b(), row, col),
        }
    }
}
