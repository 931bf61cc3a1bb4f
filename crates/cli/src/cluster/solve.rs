//! `backsolve solve` on a cluster. Every rank reads the files, and keeps its own entries.

use super::{Ranks, Usage};
use crate::args::{Files, Solve};
use crate::failure::Failure;
use crate::input::{self, with_scalar_type};
use crate::summary::Summary;
use crate::{progress, solve};
use backsolve::cluster::{Cluster, Share};
use backsolve::{Element, Error, Mat, Status};
use backsolve_io::{Array, Kept, Outline, Output, Part};

struct Job<'a> {
    ranks: &'a Ranks,
    args: &'a Solve,
    cluster: Cluster,
    share: Share,
    /// Only rank 0 has one.
    output: Option<Output>,
    json: bool,
}

pub fn run(ranks: &Ranks, args: &Solve, json: bool) -> Result<Summary, Failure> {
    let files = &args.files;
    let (output, outline) = ranks.agree(look_at(files, ranks.is_first()))?;
    if ranks.gather(files.b.is_some().into())?.windows(2).any(|pair| pair[0] != pair[1]) {
        return Err(Failure::new(Status::InvalidInput, "either all ranks or none must be given B"));
    }
    let cluster = args.layout.apply(ranks);
    let share = cluster.share(outline.shape.0)?;
    ranks.require_room(&share, outline.entry_bytes)?;

    let mut warnings = Vec::new();
    let mut read =
        |path, cols| input::read_part(path, Part { rows: Kept::Only(share.rows()), cols }, &mut warnings);
    let a = ranks.agree(read(&files.a, Kept::Only(share.cols())))?;
    let b = files.b.as_ref().map(|path| ranks.agree(read(path, Kept::All))).transpose()?;

    let is_complex = a.matrix.is_complex() || b.as_ref().is_some_and(|b| b.matrix.is_complex());
    let is_double = a.matrix.is_double() || b.as_ref().is_some_and(|b| b.matrix.is_double());
    let job = Job { ranks, args, cluster, share, output, json };
    let mut summary = with_scalar_type!((is_complex, is_double), solve_as(&job, a, b))?;
    summary.warnings = warnings;
    Ok(summary)
}

/// Finds what can be found wrong before any entry is kept.
fn look_at(files: &Files, is_writer: bool) -> Result<(Option<Output>, Outline), Failure> {
    let output = files.output.as_deref().filter(|_| is_writer).map(Output::new).transpose()?;
    let outline = input::outline_a(&files.a)?;
    let (rows, cols) = outline.shape;
    let b_rows = files.b.as_deref().map(backsolve_io::outline).transpose()?.map_or(rows, |b| b.shape.0);
    if rows != cols {
        return Err(Error::NotSquare { rows, cols }.into());
    } else if rows != b_rows {
        return Err(Error::RowsDiffer { a_rows: rows, b_rows }.into());
    }
    Ok((output, outline))
}

fn solve_as<T: Element>(job: &Job<'_>, a: Array, b: Option<Array>) -> Result<Summary, Failure> {
    let Job { ranks, args, cluster, share, output, json } = job;
    let is_vector = b.as_ref().is_none_or(|b| b.is_vector);
    let cast = || Ok((a.matrix.cast::<T>()?, b.map(|b| b.matrix.cast::<T>()).transpose()?));
    let (a, b) = ranks.agree(cast())?;
    let b = match b {
        Some(b) => b,
        None => row_sums(job, &a)?,
    };
    let solution = progress::watch(args.solver(), |solver| solver.solve_on(cluster, share, &a, &b));
    drop((a, b));
    let solution = solution.map_err(|error| match error {
        Error::NotFinite { operand: "A", row, col, .. } => {
            Failure::not_finite(args.files.a.display(), row, col)
        }
        Error::NotFinite { row, col, .. } => Failure::not_finite(args.files.source_of_b(), row, col),
        error => error.into(),
    })?;
    if ranks.gather((output.is_some() || !json).into())?[0] != 0.0 {
        let x = cluster.assemble(share, &solution.x)?;
        let deliver = || solve::deliver(&x, is_vector, output.as_ref(), *json);
        ranks.agree(if ranks.is_first() { deliver() } else { Ok(()) })?;
    }
    let usage = Usage::new(share, solution.report.ranks.clone());
    Ok(Summary::new(solution, share.order(), args.files.a.display(), args.files.source_of_b())
        .on_cluster(usage))
}

/// This rank's rows of A·(1,…,1).
fn row_sums<T: Element>(Job { ranks, cluster, share, .. }: &Job<'_>, a: &Mat<T>) -> Result<Mat<T>, Failure> {
    let mut own = ranks
        .agree(input::row_sums(a.rows(), |visit| input::for_each_dense(a, visit)).map_err(Failure::from))?;
    let mut all = vec![T::ZERO; share.order()];
    share.rows().iter().zip(own.col(0)).for_each(|(&row, &sum)| all[row] = sum);
    cluster.sum(&mut all)?;
    share.rows().iter().zip(own.col_mut(0)).for_each(|(&row, sum)| *sum = all[row]);
    Ok(own)
}
