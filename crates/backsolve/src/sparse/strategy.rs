//! Iterates with one pair of method and preconditioner after another, until one converges.

use super::Iteration;
use super::budget::Budget;
use super::columns::{Sides, Stage};
use super::judge::Seen;
use super::outlook::{Outlook, Pair, is_outpaced, may_succeed, weight};
use super::scaling::Scaling;
use crate::ladder::asymmetry;
use crate::matrix::Matrix;
use crate::{
    Attempt, Element, Error, MatRef, Method, Preconditioner, Report, Setback, Solver, Stop, Structure,
};
use backsolve_core::{Buffer, MatMut};
use backsolve_dense::Engine;
use backsolve_iterate::{Host, Operator, Pace, Peers};
use backsolve_sparse::{
    AnyProduct, Border, Csr, Incomplete, Jacobi, Multigrid, Symmetry, Traits, lies_on_diagonals,
};

/// The entry in a report's list for the iteration that `report` describes.
pub(super) fn attempt(report: &Report, stop: Stop) -> Attempt {
    let Report { method, precision, preconditioner, iterations, residual, .. } = *report;
    let reason =
        Setback::Iteration { preconditioner, iterations, residual: residual.unwrap_or(f64::NAN), stop };
    Attempt { method, precision, reason }
}

/// The commonest singular matrix, of a problem with no boundary, has rows that sum to zero. Seeing that spares the
/// factors that would otherwise have to show it.
fn refuse_if_floating<T: Element>(engine: Engine<'_>, peers: &Peers, a: &Csr<'_, T>) -> Result<(), Error> {
    let (mut sums, ones) = (Buffer::filled(a.rows(), T::ZERO)?, Buffer::filled(a.cols(), T::ONE)?);
    let rcond = peers.max(a.subtract_exactly(engine, &mut sums, &ones, 1.0));
    if rcond <= 2.0 * T::ROUNDOFF { Err(Error::Singular { rcond }) } else { Ok(()) }
}

/// For a matrix that is not Hermitian.
fn refuse_if_symmetry_is_needed<T: Element>(
    solver: &Solver<'_>,
    peers: &Peers,
    a: &Csr<'_, T>,
) -> Result<(), Error> {
    let reason = || asymmetry(peers.is_alone().then(|| Matrix::sparse(a)), T::ROUNDOFF.sqrt());
    match (solver.method, solver.preconditioner) {
        (method @ (Method::Cg | Method::Minres), _) => Err(Error::WrongMethod { method, reason: reason() }),
        (_, Preconditioner::Ic) => Err(Error::BadOption(format!(
            "preconditioner ic does not fit this matrix: {}; use ilu",
            reason()
        ))),
        _ => Ok(()),
    }
}

/// Builds that of a pair, unless it is not ours, or breaks down on some rank.
fn preconditioner<'a, T: Element>(
    engine: Engine<'a>,
    space: &Host<T>,
    (a, border, product): (&'a Csr<'a, T>, &dyn Border<T>, &'a AnyProduct<T>),
    (method, kind): Pair,
    may_be_definite: bool,
) -> Result<Option<Box<dyn Operator<Host<T>> + 'a>>, Error> {
    Ok(match kind {
        Preconditioner::Jacobi => {
            Some(Box::new(Jacobi::new(space.clone(), a, may_be_definite, method == Method::Minres)?))
        }
        Preconditioner::Multigrid => {
            Some(Box::new(Multigrid::new(engine, (a, border), product, may_be_definite)?))
        }
        Preconditioner::Ic | Preconditioner::Ilu => {
            let factors = Incomplete::new(engine, a, kind == Preconditioner::Ic)?;
            let is_sound = space.peers().all(factors.is_some());
            factors.filter(|_| is_sound).map(|factors| Box::new(factors) as _)
        }
        Preconditioner::Auto | Preconditioner::None => None,
    })
}

/// Solves AX = B by iterating, for finite A and B. `traits` are those of the whole matrix.
pub(crate) fn solve<T: Element>(
    extras: &Iteration<'_, T>,
    engine: Engine<'_>,
    (a, border, traits): (&Csr<'_, T>, &dyn Border<T>, &Traits),
    budget: &Budget<'_, T>,
    (b, x): (MatRef<'_, T>, MatMut<'_, T>),
) -> Result<Report, Error> {
    let (solver, order, peers) = (extras.solver, border.order(a), border.peers());
    let is_hermitian = border.symmetry(engine.team, a)? >= Symmetry::Near;
    if !is_hermitian {
        refuse_if_symmetry_is_needed(&solver, &peers, a)?;
    }
    let scaling = Scaling::of(a, traits, !is_hermitian && extras.preconditioner.is_none());
    let scaled = scaling.apply(engine, a)?;
    let least_row_norm =
        scaled.as_ref().map_or(*traits, |scaled| scaled.traits(engine.team).among(&peers)).sizes.0;
    let (a, space) =
        (scaled.as_ref().unwrap_or(a), Host::new(a.rows(), engine.team, engine.isa).among(peers.clone()));
    let (product, seen) = (border.product(engine, a)?, Seen::Entries { a, border, least_row_norm });
    #[cfg(feature = "cuda")]
    let on_gpu = (solver.device == crate::Device::Cuda)
        .then(|| backsolve_cuda::SparseMatrix::new(&backsolve_cuda::Gpu::open()?, a))
        .transpose()?;

    let outlook = Outlook { order, traits, is_hermitian, is_grid: peers.any(lies_on_diagonals(engine, a)) };
    let pairs = outlook.pairs(solver.method, extras.chosen_preconditioner());
    let mut sides = Sides::new(extras, engine, (&space, order), (&seen, &scaling), (b, x));
    let (mut last, mut spent, mut abandoned) = (None::<(Pair, Report, Stop)>, 0.0, Vec::new());
    for (index, &pair) in pairs.iter().enumerate() {
        if last.as_ref().is_some_and(|&(last, _, stop)| !may_succeed(last, stop, pair)) {
            continue;
        }
        abandoned.extend(last.take().map(|(_, report, stop)| attempt(&report, stop)));
        let built = preconditioner(engine, &space, (a, border, &product), pair, outlook.may_be_definite())?;
        let is_too_slow = |pace: Pace, done: usize, made: usize| {
            is_outpaced(pace, pair, pairs.get(index + 1))
                || (solver.method == Method::Auto
                    && budget.is_overrun(pace, (spent + made as f64 * weight(pair), weight(pair)), done))
        };
        let stage = Stage {
            method: pair.0,
            a: &product,
            preconditioner: pair.1,
            built: built.as_deref(),
            is_too_slow: &is_too_slow,
            #[cfg(feature = "cuda")]
            on_gpu: on_gpu.as_ref(),
        };
        let before = sides.iterations_made();
        let (report, stop) = sides.advance(&stage)?;
        let report = Report {
            structure: Structure::Sparse,
            equilibrated: scaled.is_some(),
            ..report.on(solver.device)
        };
        let Some(stop) = stop else { return Ok(Report { abandoned, ..report }) };
        let is_hopeless = pair.1 != Preconditioner::Jacobi
            && !matches!(stop, Stop::Callback | Stop::Cap | Stop::ToleranceTooTight);
        if is_hopeless && solver.method == Method::Auto && !solver.allow_ill_conditioned {
            refuse_if_floating(engine, &peers, a)?;
        }
        (spent, last) =
            (spent + (sides.iterations_made() - before) as f64 * weight(pair), Some((pair, report, stop)));
    }
    let (_, report, stop) = last.expect("the first pair always runs");
    Err(sides.unfinished(stop, Report { abandoned, ..report }))
}
