//! `backsolve solve` and `backsolve lstsq`.

use crate::args::{Files, Lstsq, Solve};
use crate::failure::Failure;
use crate::input::{self, Remarks, Rows};
use crate::matrix::{Matrix, with_scalar_type};
use crate::operands::{Operands, Sources, System};
use crate::outputs::{Outputs, best_iterate};
use crate::progress;
use crate::summary::Summary;
use backsolve::{Element, Error, Solution, Solver};

/// Which of the library's calls to make.
#[derive(Clone, Copy)]
pub enum Task<'a> {
    Solve(&'a Solve),
    LeastSquares(&'a Lstsq),
}

impl<'a> Task<'a> {
    pub fn files(self) -> &'a Files {
        let (Task::Solve(Solve { files, .. }) | Task::LeastSquares(Lstsq { files, .. })) = self;
        files
    }
}

struct Job<'a> {
    task: Task<'a>,
    solver: Solver<'a>,
    sources: Sources,
    outputs: Outputs,
}

pub fn run(task: Task<'_>, json: bool) -> Result<Summary, Failure> {
    let (solver, engine, args) = match task {
        Task::Solve(args) => (args.solver(), &args.engine, Some(args)),
        Task::LeastSquares(args) => (args.solver(), &args.engine, None),
    };
    let (files, team) = (task.files(), engine.team().unwrap_or_default());
    let (outputs, mut remarks) = (Outputs::new(task, team, json)?, Remarks::default());
    let a = input::read_a(&files.a, team, args.is_some(), &mut remarks)?;
    let (rows, guess) = (Rows::of(&a), args.and_then(|args| args.iterates.guess.as_deref()));
    let (operands, sources) =
        Operands::beside(a, (files, guess), |path| input::read_sides(path, team, rows, &mut remarks))?;
    let job = Job { task, solver, sources, outputs };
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
    Job { task, solver, sources, outputs }: &Job<'_>,
    operands: Operands,
) -> Result<Summary, Failure> {
    let system @ System { a, is_vector, .. } = &operands.cast::<T>()?;
    let result = progress::watch(*solver, |solver| call(*task, solver, system));
    if let Some(best) = best_iterate(&result) {
        outputs.save_best_iterate(best, *is_vector);
    }
    outputs.draw(&sources.a, Some(a), &result)?;
    let solution = result.map_err(|error| explain(error, sources, |row| a.not_finite_in(row)))?;
    outputs.deliver(&solution.x, *is_vector)?;
    let mut summary = Summary::new(solution, a.shape().0, &sources.a, &sources.b);
    summary.nonzeros = a.nonzeros();
    Ok(summary)
}

fn call<T: Element>(task: Task<'_>, solver: Solver<'_>, system: &System<T>) -> Result<Solution<T>, Error> {
    let (iteration, b) = (system.iteration(solver), &system.b);
    match (task, &system.a) {
        (Task::Solve(_), Matrix::Dense(a)) => iteration.solve(a, b),
        (Task::Solve(_), Matrix::Sparse(a)) => iteration.solve_sparse(a, b),
        (Task::LeastSquares(_), Matrix::Dense(a)) => solver.lstsq(a, b),
        (Task::LeastSquares(_), Matrix::Sparse(a)) => solver.lstsq_sparse(a, b),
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
