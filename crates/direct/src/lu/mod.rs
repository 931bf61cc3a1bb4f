//! Multifrontal LU with threshold pivoting.
//!
//! The plan gives each row and column a step from which it may hold a pivot, and cuts the steps into runs. An entry
//! of A belongs to the earlier step of its row and column. Each run adds its entries to the remainders of its
//! children in a dense front, eliminates what it safely can, and passes the rest to its parent.

mod assembly;
mod front;
mod pile;
mod plan;
mod singletons;
mod triangles;

pub(crate) use plan::Plan;

use crate::double::Field;
use crate::interrupt::Wanted;
use crate::pattern::Lists;
use crate::{Failure, Pattern};
use assembly::assemble;
use backsolve_core::{Team, memory_limit};
use triangles::Triangles;

/// The multiple of its predicted effort at which a plan has clearly been spoilt by pivots put off.
const OVERRUN: f64 = 2.0;
/// Starting again is worth this multiple of the effort already lost, since the largest fronts are still to come.
const RESTART: f64 = 8.0;

/// Follows `plan`, unless its diagonal proves so weak that starting again by columns is cheaper.
pub(crate) fn factor<T: Field>(
    plan: &Plan,
    pattern: Pattern<'_>,
    values: &[T],
    (team, limit): (Team, usize),
    wanted: Wanted<'_>,
) -> Result<Triangles<T>, Failure> {
    let by_columns = std::cell::LazyCell::new(|| {
        let rows = Lists::rows_of(pattern);
        Plan::new(&rows, &rows.transposed(), None)
            .ok()
            .filter(|plan| plan.cost.bytes::<T>() < limit.min(memory_limit() / 2))
    });
    let mut give_up = |spent| {
        spent > OVERRUN * plan.sizes.effort
            && by_columns.as_ref().is_some_and(|other| other.sizes.effort < RESTART * spent)
    };
    if let Some(triangles) = assemble(plan, pattern, values, (team, limit), wanted, &mut give_up)? {
        return Ok(triangles);
    }
    let plan = by_columns.as_ref().expect("giving up took another plan");
    Ok(assemble(plan, pattern, values, (team, limit), wanted, &mut |_| false)?.expect("it never gives up"))
}
