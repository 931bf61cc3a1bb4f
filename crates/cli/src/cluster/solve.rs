//! `backsolve solve` on a cluster. Every rank reads the files, and keeps its own entries: blocks of a dense A, or a
//! run of the rows of a sparse one.

use super::{Ranks, Usage};
use crate::args::Solve;
use crate::failure::Failure;
use crate::input::{self, Remarks};
use crate::matrix::{Matrix, with_scalar_type};
use crate::operands::{Operands, Sources};
use crate::outputs::{Outputs, best_iterate};
use crate::solve::Task;
use crate::summary::Summary;
use crate::{progress, solve};
use backsolve::cluster::{Cluster, Share};
use backsolve::{Element, Error, Mat, Status};
use backsolve_core::Team;
use backsolve_io::{Expected, Input, Kept, Outline, Part};
use std::path::{Path, PathBuf};

struct Job<'a> {
    ranks: &'a Ranks,
    args: &'a Solve,
    cluster: Cluster,
    order: usize,
    /// Only a dense A has one.
    share: Option<&'a Share>,
    sources: Sources,
    /// Only rank 0 has any.
    outputs: Outputs,
}

pub fn run(ranks: &Ranks, args: &Solve, json: bool) -> Result<Summary, Failure> {
    let (files, guess) = (&args.files, args.iterates.guess.as_deref());
    let (outputs, outline) = ranks.agree(look_at(args, ranks.is_first(), json))?;
    let (order, is_sparse) = (outline.shape.0, outline.sparse_entries.is_some());
    ranks.require_same((order, is_sparse), "all ranks must be given the same A")?;
    ranks.require_same(files.b.is_some(), "either all ranks or none must be given B")?;
    ranks.require_same(guess.is_some(), "either all ranks or none must be given a first guess")?;

    let cluster = args.layout.apply(ranks);
    let share = (!is_sparse).then(|| cluster.share(order)).transpose()?;
    let part = match &share {
        Some(share) => {
            ranks.require_room(share, outline.entry_bytes)?;
            Part { rows: Kept::Only(share.rows()), cols: Kept::Only(share.cols()) }
        }
        None => {
            let counts = input(args, &files.a, order).entries_per_row();
            let rows = ranks.own_rows(&ranks.agree(counts.map_err(Failure::from))?)?;
            Part { rows: Kept::Run(rows.start, rows.end), cols: Kept::All }
        }
    };
    let mut remarks = Remarks::default();
    let (operands, sources) = ranks.agree(read(args, order, part, &mut remarks))?;
    ranks.require_same(sources.is_row_sums, "all ranks must be given the same A")?;
    let job = Job { ranks, args, cluster, order, share: share.as_ref(), sources, outputs };
    let solved =
        ranks.agree(operands.kind()).and_then(|kind| with_scalar_type!(kind, solve_as(&job, operands)));
    solve::remarked(solved, remarks, args.is_automatic())
}

/// Unless they are told otherwise, ranks parse alone, since they share their host's cores.
fn team(args: &Solve) -> Team {
    args.engine.team().unwrap_or(Team::ALONE)
}

/// A file of the system of this `order`.
fn input<'a>(args: &Solve, path: &'a Path, order: usize) -> Input<'a> {
    Input::new(path).team(team(args)).expecting(Expected::Rows(order))
}

/// Finds what can be found wrong before any entry is kept.
fn look_at(
    args @ Solve { files, iterates, .. }: &Solve,
    is_writer: bool,
    json: bool,
) -> Result<(Outputs, Outline), Failure> {
    let outputs =
        if is_writer { Outputs::new(Task::Solve(args), team(args), json)? } else { Outputs::default() };
    let outline = input::outline_a(&files.a, team(args))?;
    let (rows, cols) = outline.shape;
    let rows_of = |path: &Option<PathBuf>| {
        path.as_deref()
            .map_or(Ok(rows), |path| input(args, path, rows).outline().map(|outline| outline.shape.0))
    };
    let (b_rows, guess_rows) = (rows_of(&files.b)?, rows_of(&iterates.guess)?);
    if rows != cols {
        return Err(Error::NotSquare { rows, cols }.into());
    } else if rows != b_rows {
        return Err(Error::RowsDiffer { a_rows: rows, b_rows }.into());
    } else if rows != guess_rows {
        let problem = format!("the first guess has {guess_rows} rows, but B has {rows}");
        return Err(Failure::new(Status::InvalidInput, problem));
    }
    Ok((outputs, outline))
}

/// A `part` of A, and the same rows of B and the guess.
fn read(
    args @ Solve { files, iterates, .. }: &Solve,
    order: usize,
    part: Part<'_>,
    remarks: &mut Remarks,
) -> Result<(Operands, Sources), Failure> {
    let a = remarks.heed(&files.a, input(args, &files.a, order).part(part).read_stored()?)?;
    Operands::beside(a, (files, iterates.guess.as_deref()), |path| {
        remarks.heed(path, input(args, path, order).part(Part { cols: Kept::All, ..part }).read()?)
    })
}

fn solve_as<T: Element>(job: &Job<'_>, operands: Operands) -> Result<Summary, Failure> {
    let Job { ranks, args, cluster, order, share, sources, outputs } = job;
    let mut system = ranks.agree(operands.cast::<T>())?;
    if let (Some(share), true) = (share, sources.is_row_sums) {
        complete_row_sums(cluster, share, system.b.col_mut(0))?;
    }
    let result = progress::watch(args.solver(), |solver| match (&system.a, share) {
        (Matrix::Dense(a), Some(share)) => solver.solve_on(cluster, share, a, &system.b),
        (Matrix::Sparse(a), None) => system.iteration(solver).solve_sparse_on(cluster, a, &system.b),
        _ => cluster.agree(Err(Error::BadOption("the file of A changed while it was read".into()))),
    });
    let is_vector = system.is_vector;
    if let Some(own) = best_iterate(&result)
        && ranks.first_says(outputs.wants_best_iterate())?
        && let Some(best) = job.collect(own)?
    {
        outputs.save_best_iterate(&best, is_vector);
    }
    ranks.agree(outputs.draw(&sources.a, None, &result))?;
    // On a cluster the library looks at A before B, so no row sum needs explaining.
    let solution = result.map_err(|error| solve::explain(error, sources, |_| None))?;
    let reports = solution.report.ranks.clone();
    let usage = match share {
        Some(share) => Usage::of_blocks(share, reports),
        None => Usage::of_rows(solution.report.exchange, reports),
    };
    let usage = if let Matrix::Sparse(a) = &system.a { usage.with_loads(ranks, a)? } else { usage };
    drop(system);
    if ranks.first_says(outputs.wants_x())? {
        let x = job.collect(&solution.x)?;
        ranks.agree(x.map_or(Ok(()), |x| outputs.deliver(&x, is_vector)))?;
    }
    Ok(Summary::new(solution, *order, &sources.a, &sources.b).on_cluster(usage))
}

impl Job<'_> {
    /// All rows, on rank 0 alone.
    fn collect<T: Element>(&self, own_rows: &Mat<T>) -> Result<Option<Mat<T>>, Error> {
        match self.share {
            Some(share) => {
                Ok(Some(self.cluster.assemble(share, own_rows)?).filter(|_| self.ranks.is_first()))
            }
            None => self.cluster.collect_rows(own_rows),
        }
    }
}

/// Turns the sums over this rank's columns into those of whole rows.
fn complete_row_sums<T: Element>(cluster: &Cluster, share: &Share, own: &mut [T]) -> Result<(), Error> {
    let mut all = vec![T::ZERO; share.order()];
    share.rows().iter().zip(&*own).for_each(|(&row, &sum)| all[row] = sum);
    cluster.sum(&mut all)?;
    share.rows().iter().zip(own).for_each(|(&row, sum)| *sum = all[row]);
    Ok(())
}
