//! Independent diagonal blocks. Each is a system of its own, with its own method, precision and check.

use crate::input::require_finite;
use crate::route::{Outcome, Route};
use crate::{Element, Error, MatRef, Method, Structure};
use backsolve_core::MatMut;
use std::ops::Range;

pub(crate) fn solve<T: Element>(
    route: Route<'_>,
    a: MatRef<'_, T>,
    ranges: &[Range<usize>],
    (b, mut x): (MatRef<'_, T>, MatMut<'_, T>),
) -> Result<Outcome<T>, Error> {
    let work =
        |range: &Range<usize>| (range.len() * range.len()).saturating_mul(range.len() / 3 + 100 + b.cols());
    let all_work = ranges.iter().map(work).fold(0, usize::saturating_add);
    let engine = route.engine.for_work::<T>(all_work);
    let mut blocks = Vec::with_capacity(ranges.len());
    for range in ranges {
        let rows;
        (rows, x) = x.split_rows(range.len());
        blocks.push((range, rows));
    }

    // A block that would keep one thread busy long after the others gets them all.
    let (large, small): (Vec<_>, Vec<_>) =
        blocks.into_iter().partition(|(range, _)| work(range) > all_work / (2 * engine.team.size()));
    let solve_on = |engine, (range, x): (&Range<usize>, MatMut<'_, T>)| {
        let route = Route { solver: route.solver.method(Method::Auto), engine, ..route };
        route.engine.report(range.start as f64 / a.rows() as f64)?;
        let mut outcome =
            route.solve_full(a.block(range.clone(), range.clone()), (b.block(range.clone(), ..), x))?;
        outcome.parts.iter_mut().for_each(|part| part.first += range.start);
        Ok((range.len(), outcome))
    };
    let mut results: Vec<Result<_, Error>> = large.into_iter().map(|block| solve_on(engine, block)).collect();
    results.extend(engine.team.map(small, |block| solve_on(engine.alone(), block)));
    if results.iter().any(Result::is_err) {
        // The blocks counted their own rows.
        require_finite("A", a).and(require_finite("B", b))?;
    }
    let mut outcomes = results.into_iter().collect::<Result<Vec<_>, _>>()?;

    // The whole has the largest of the blocks' norms, and the largest of their inverses'.
    let relative_norm = outcomes.iter().map(|(_, block)| block.relative_norm).fold(0.0, f64::max);
    let share_of =
        |block: &Outcome<T>| block.report.rcond.unwrap_or(1.0) * block.relative_norm / relative_norm;
    let rcond = outcomes.iter().map(|(_, block)| share_of(block)).fold(1.0, f64::min);
    // Single precision is judged by the 2-norm in the end, which the blocks have seen to.
    if rcond < T::ROUNDOFF && crate::ladder::is_double::<T>() && !route.solver.allow_ill_conditioned {
        return Err(Error::Singular { rcond });
    }

    outcomes.sort_by_key(|&(len, _)| std::cmp::Reverse(len));
    let mut whole = outcomes
        .into_iter()
        .map(|(_, block)| block)
        .reduce(|mut whole, mut block| {
            whole.report.absorb(&block.report);
            whole.parts.append(&mut block.parts);
            whole
        })
        .expect("there are several blocks");
    whole.report.method = Method::BlockDiagonal;
    whole.report.structure = Structure::BlockDiagonal { blocks: ranges.len() };
    (whole.report.rcond, whole.relative_norm) = (Some(rcond), relative_norm);
    Ok(whole)
}
