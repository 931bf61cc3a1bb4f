//! The choice of Krylov method and preconditioner: start with the cheapest that may work, and move on early.

use crate::{Method, Preconditioner, Stop};
use backsolve_iterate::Pace;
use backsolve_sparse::Traits;

/// Below this order multigrid does not repay its set-up.
const MULTIGRID_ORDER: usize = 2000;
/// Jacobi's preconditioner alone is fast on rows whose rest is under this share of their diagonal entry.
const WEAK_COUPLING: f64 = 0.9;

/// A method with a preconditioner. [`Preconditioner::Auto`] here stands for the caller's own.
pub(super) type Pair = (Method, Preconditioner);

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
    pub fn may_be_definite(self) -> bool {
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
pub(super) fn may_succeed(last: Pair, stop: Stop, next: Pair) -> bool {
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
pub(super) fn weight((method, preconditioner): Pair) -> f64 {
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
pub(super) fn is_outpaced(pace: Pace, now: Pair, next: Option<&Pair>) -> bool {
    let (least_spent, most_ahead) = match next.map(|pair| pair.1).filter(|&next| next != now.1) {
        Some(Preconditioner::Multigrid) => (10.0, 150.0),
        Some(Preconditioner::Ic | Preconditioner::Ilu) => (150.0, 1500.0),
        _ => return false,
    };
    pace.iterations as f64 * weight(now) >= least_spent && !(pace.remaining * weight(now) <= most_ahead)
}
