//! The choice of Krylov method and preconditioner: start with the cheapest that may work, and move on early.

use super::Iteration;
use super::budget::Budget;
use super::columns::{Sides, Stage};
use super::judge::{Scaling, Seen};
use crate::ladder::asymmetry;
use crate::matrix::Matrix;
use crate::{Attempt, Element, Error, MatRef, Method, Preconditioner, Report, Setback, Stop, Structure};
use backsolve_core::{Buffer, MatMut};
use backsolve_dense::Engine;
use backsolve_iterate::{Host, Operator, Pace, Peers};
use backsolve_sparse::{Border, Csr, Incomplete, Jacobi, Multigrid, Symmetry, Traits, lies_on_diagonals};

/// Below this order multigrid does not repay its set-up.
const MULTIGRID_ORDER: usize = 2000;
/// Jacobi's preconditioner alone is fast on rows whose rest is under this share of their diagonal entry.
const WEAK_COUPLING: f64 = 0.9;

/// A method with a preconditioner. [`Preconditioner::Auto`] here stands for the caller's own.
type Pair = (Method, Preconditioner);

/// What is known of the matrix.
#[derive(Clone, Copy)]
pub(super) struct Outlook<'a> {
    pub order: usize,
    pub traits: &'a Traits,
    pub is_hermitian: bool,
    /// Whether its entries lie along diagonals, as on a grid, where Jacobi's iterations grow with the width.
    pub is_grid: bool,
}

impl Outlook<'_> {
    fn may_be_definite(self) -> bool {
        self.is_hermitian && self.traits.signs[..2].contains(&self.order)
    }

    /// What to try, in order. `preconditioner` is `None` if it is ours to choose.
    pub fn pairs(self, asked: Method, preconditioner: Option<Preconditioner>) -> Vec<Pair> {
        use Preconditioner::{Ic, Ilu, Jacobi, Multigrid};
        let method_for = |preconditioner| match (asked, preconditioner) {
            (Method::Auto, _) if self.may_be_definite() => Method::Cg,
            (Method::Auto, Jacobi | Preconditioner::None) if self.is_hermitian => Method::Minres,
            (Method::Auto, Multigrid | Preconditioner::Auto) => Method::Gmres,
            (Method::Auto, _) => Method::Bicgstab,
            _ => asked,
        };
        let Traits { coupling, signs, .. } = *self.traits;
        // A cycle is not quite linear, which only the flexible methods allow.
        let has_levels = self.order >= MULTIGRID_ORDER
            && coupling > WEAK_COUPLING
            && self.traits.is_diffusive(self.order)
            && matches!(method_for(Multigrid), Method::Cg | Method::Gmres);
        let factors = match method_for(Jacobi) {
            _ if self.may_be_definite() => Some(Ic),
            Method::Cg | Method::Minres => None,
            _ => Some(Ilu).filter(|_| 2 * signs[2] <= self.order),
        };
        let ours = [
            Some(Jacobi).filter(|_| !(has_levels && self.is_grid)),
            Some(Multigrid).filter(|_| has_levels),
            factors,
        ];
        let preconditioners: Vec<_> =
            preconditioner.map_or_else(|| ours.into_iter().flatten().collect(), |one| vec![one]);
        let mut pairs: Vec<_> = preconditioners.into_iter().map(|one| (method_for(one), one)).collect();
        if asked == Method::Auto {
            pairs.extend(match pairs[pairs.len() - 1] {
                (Method::Cg, Preconditioner::Auto | Multigrid | Ilu) => Some((Method::Gmres, pairs[0].1)),
                (Method::Cg, _) => Some((Method::Minres, preconditioner.unwrap_or(Jacobi))),
                (Method::Bicgstab, last) => Some((Method::Gmres, last)),
                _ => None,
            });
        }
        pairs
    }
}

/// Whether `next` has a chance where `last` stopped so.
fn may_succeed(last: Pair, stop: Stop, next: Pair) -> bool {
    match (next.0, stop) {
        (_, Stop::Callback | Stop::ToleranceTooTight | Stop::Cap) => false,
        (Method::Cg, Stop::Indefinite) => false,
        (Method::Minres, _) if last.0 == Method::Cg => {
            matches!(stop, Stop::Indefinite | Stop::NoPreconditioner)
        }
        _ => last.1 != next.1 || !matches!(stop, Stop::TooSlow | Stop::NoPreconditioner),
    }
}

/// The cost of one iteration, in those of CG with Jacobi's preconditioner.
fn weight((method, preconditioner): Pair) -> f64 {
    let applied = match preconditioner {
        Preconditioner::None | Preconditioner::Jacobi => 1.0,
        _ => 4.0,
    };
    match method {
        Method::Bicgstab => 2.0 * applied,
        Method::Gmres => applied + 3.0,
        _ => applied,
    }
}

/// Whether the `next` preconditioner is likely to finish sooner than the iterations that lie ahead.
fn is_outpaced(pace: Pace, now: Pair, next: Option<&Pair>) -> bool {
    let (least_spent, most_ahead) = match next.map(|pair| pair.1).filter(|&next| next != now.1) {
        Some(Preconditioner::Multigrid) => (10.0, 150.0),
        Some(Preconditioner::Ic | Preconditioner::Ilu) => (150.0, 1500.0),
        _ => return false,
    };
    pace.iterations as f64 * weight(now) >= least_spent && !(pace.remaining * weight(now) <= most_ahead)
}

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
    let wants_hermitian = matches!(solver.method, Method::Cg | Method::Minres);
    if !is_hermitian && (wants_hermitian || solver.preconditioner == Preconditioner::Ic) {
        let (method, reason) =
            (solver.method, asymmetry(peers.is_alone().then(|| Matrix::sparse(a)), T::ROUNDOFF.sqrt()));
        return Err(match wants_hermitian {
            true => Error::WrongMethod { method, reason },
            false => {
                Error::BadOption(format!("preconditioner ic does not fit this matrix: {reason}; use ilu"))
            }
        });
    }
    let scaling = Scaling::of(a, traits, !is_hermitian && extras.preconditioner.is_none());
    let scaled = scaling.apply(engine, a)?;
    let least_row_norm =
        scaled.as_ref().map_or(*traits, |scaled| scaled.traits(engine.team).among(&peers)).sizes.0;
    let (a, space) =
        (scaled.as_ref().unwrap_or(a), Host::new(a.rows(), engine.team, engine.isa).among(peers.clone()));
    let (product, seen) = (border.product(engine, a)?, Seen::Entries { a, border, least_row_norm });

    let outlook = Outlook { order, traits, is_hermitian, is_grid: peers.any(lies_on_diagonals(engine, a)) };
    let pairs = outlook.pairs(solver.method, extras.chosen_preconditioner());
    let mut sides = Sides::new(extras, engine, (&space, order), (&seen, &scaling), (b, x));
    let (mut last, mut spent, mut abandoned) = (None::<(Pair, Report, Stop)>, 0.0, Vec::new());
    for (index, &pair) in pairs.iter().enumerate() {
        if last.as_ref().is_some_and(|&(last, _, stop)| !may_succeed(last, stop, pair)) {
            continue;
        }
        abandoned.extend(last.take().map(|(_, report, stop)| attempt(&report, stop)));
        let built: Option<Box<dyn Operator<Host<T>>>> = match pair.1 {
            Preconditioner::Jacobi => Some(Box::new(Jacobi::new(
                space.clone(),
                a,
                outlook.may_be_definite(),
                pair.0 == Method::Minres,
            )?)),
            Preconditioner::Multigrid => {
                Some(Box::new(Multigrid::new(engine, (a, border), &product, outlook.may_be_definite())?))
            }
            Preconditioner::Ic | Preconditioner::Ilu => {
                let factors = Incomplete::new(engine, a, pair.1 == Preconditioner::Ic)?;
                let is_sound = peers.all(factors.is_some());
                factors.filter(|_| is_sound).map(|factors| Box::new(factors) as _)
            }
            Preconditioner::Auto | Preconditioner::None => None,
        };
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
        };
        let before = sides.iterations_made();
        let (report, stop) = sides.advance(&stage)?;
        let report = Report { structure: Structure::Sparse, equilibrated: scaled.is_some(), ..report };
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
