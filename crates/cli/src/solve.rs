//! `backsolve solve` and `backsolve lstsq`.

use crate::args::Files;
use crate::console;
use crate::failure::Failure;
use crate::progress::{self, Task};
use crate::summary::Summary;
use backsolve::{Element, Error, Mat, OutOfMemory, Scalar, Solver, Status, c32, c64};
use backsolve_io::{AnyMat, Array, Output, Warning};
use std::path::Path;

const ROW_SUMS: &str = "A*(1,...,1)";

pub fn run(task: Task, solver: Solver<'_>, files: &Files, json: bool) -> Result<Summary, Failure> {
    let output = files.output.as_deref().map(Output::new).transpose()?;
    let mut warnings = Vec::new();
    let a = read(&files.a, &mut warnings)?.matrix;
    let b = files.b.as_deref().map(|path| read(path, &mut warnings)).transpose()?;

    let either = |test: fn(&AnyMat) -> bool| test(&a) || b.as_ref().is_some_and(|b| test(&b.matrix));
    let solve_promoted = match (either(AnyMat::is_complex), either(AnyMat::is_double)) {
        (false, false) => solve_as::<f32>,
        (false, true) => solve_as::<f64>,
        (true, false) => solve_as::<c32>,
        (true, true) => solve_as::<c64>,
    };
    let mut summary = solve_promoted((task, solver), files, a, b, output, json)?;
    summary.warnings = warnings;
    Ok(summary)
}

pub fn read(path: &Path, warnings: &mut Vec<String>) -> Result<Array, Failure> {
    let array = backsolve_io::read(path)?;
    for warning in &array.warnings {
        let message = format!("{}: {warning}", path.display());
        // Solving would give a well-checked answer to a system that was probably not meant.
        if matches!(warning, Warning::BothTriangles { .. }) {
            return Err(Failure::new(Status::InvalidInput, message));
        }
        console::tell(format_args!("warning: {message}"));
        warnings.push(message);
    }
    Ok(array)
}

fn solve_as<T: Element>(
    (task, solver): (Task, Solver<'_>),
    files: &Files,
    a: AnyMat,
    b: Option<Array>,
    output: Option<Output>,
    json: bool,
) -> Result<Summary, Failure> {
    let a = a.cast::<T>()?;
    let (b, is_vector) = match b {
        Some(b) => (b.matrix.cast()?, b.is_vector),
        None => (row_sums(&a)?, true),
    };
    let solution = progress::solve(task, solver, &a, &b).map_err(|error| explain(error, files, &a))?;
    match output {
        Some(output) => output.write(solution.x.view(), is_vector)?,
        None if json => {}
        None => console::print(|out| backsolve_io::write_matrix_market(out, solution.x.view()))?,
    }
    Ok(Summary::new(solution, a.rows(), files.a.display(), source_of_b(files)))
}

fn source_of_b(files: &Files) -> String {
    files.b.as_ref().map_or(ROW_SUMS.into(), |path| path.display().to_string())
}

/// A·(1,…,1), added up in the order of A's memory.
fn row_sums<T: Scalar>(a: &Mat<T>) -> Result<Mat<T>, OutOfMemory> {
    let mut sums = Mat::zeros(a.rows(), 1)?;
    let (column, view) = (sums.col_mut(0), a.view());
    if view.runs_along_rows() {
        for (i, sum) in column.iter_mut().enumerate() {
            *sum = (0..a.cols()).map(|j| view.at(i, j)).sum();
        }
    } else if !view.is_empty() {
        for j in 0..a.cols() {
            column.iter_mut().enumerate().for_each(|(i, sum)| *sum += view.at(i, j));
        }
    }
    Ok(sums)
}

/// Puts the library's error in terms of the user's files, which count from 1.
fn explain<T: Scalar>(error: Error, files: &Files, a: &Mat<T>) -> Failure {
    let Error::NotFinite { operand, row, col, .. } = error else { return error.into() };
    let col_in_a = match (operand, &files.b) {
        ("A", _) => Some(col),
        // A row sum is spoiled by an entry of its row, unless it overflowed.
        (_, None) => (0..a.cols()).find(|&j| !a[(row, j)].finite()),
        (_, Some(_)) => None,
    };
    let source = if col_in_a.is_some() { files.a.display().to_string() } else { source_of_b(files) };
    Failure::not_finite(source, row, col_in_a.unwrap_or(col))
}
