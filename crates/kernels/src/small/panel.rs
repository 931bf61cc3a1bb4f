//! LU of a short panel, whose time is the wait from one pivot to the next.
//!
//! Each step updates all later columns, so the next search needs one multiply-add. Rows stay where they are, and a
//! pivot's row only drops out: a register cannot be loaded while exchanged entries are on their way to the cache.

use super::Lines;
use crate::lanes::{Factor, Lanes};
use crate::pivot::{Pivot, Pivoting, Search, tags_from};
use crate::vector::MOST_LANES;
use backsolve_core::Scalar;

/// The columns of scratch that follow a panel's own.
pub(super) const SPARE_COLUMNS: usize = 2;

/// Leaves a panel such that exchanging rows j and `pivots[j]`, for each j in turn, gives L and U.
///
/// # Safety
/// The CPU has `V`. There is a column for each of at most `MOST_LANES` pivots, and the spare ones. Each has `rows`
/// entries, and then zeros up to a whole register.
pub(super) unsafe fn factor<T: Scalar, V: Lanes<T>>(
    a: Lines<T>,
    rows: usize,
    pivots: &mut [usize],
    pivoting: Pivoting,
) {
    V::enabled(
        #[inline(always)]
        move || {
            let (cols, whole, zero) = (pivots.len(), V::WIDTH, V::zero());
            let tops = (0..rows.div_ceil(whole)).map(|register| register * whole);
            // A row that has dropped out has zero in both.
            let (tags, multipliers) = (a.at(cols, 0), a.at(cols + 1, 0));
            let (mut search, mut order) = (Search::<V>::from_row(0), Order::new());
            for i in tops.clone() {
                let own = tags_from::<T, V>(i);
                own.write(tags.add(i), whole);
                search.include::<T>(own, V::read(a.at(0, i), whole));
            }
            for k in 0..cols {
                let Pivot { row, tag, divisor } = search.pivot(pivoting, k, |row| *a.at(k, row));
                pivots[k] = order.bring_up(row, k);
                // l ← a / pivot, and A −= luᵀ in the next column, which is searched at once.
                search = Search::from_row(order.rows[k + 1]);
                let u = Factor::<V>::of(if k + 1 < cols { *a.at(k + 1, row) } else { T::ZERO });
                for i in tops.clone() {
                    let (own, entries) = (V::read(tags.add(i), whole), V::read(a.at(k, i), whole));
                    let is_live = own.mul(own.sub(tag)).abs();
                    let quotients = divisor.divide::<T>(entries);
                    let l = is_live.if_greater(zero, quotients, zero);
                    is_live.if_greater(zero, quotients, entries).write(a.at(k, i), whole);
                    if k + 1 < cols {
                        let next = V::read(a.at(k + 1, i), whole);
                        let updated = u.sub_from::<T>(next, quotients);
                        search.include::<T>(own, is_live.if_greater(zero, updated, zero));
                        is_live.if_greater(zero, updated, next).write(a.at(k + 1, i), whole);
                        is_live.if_greater(zero, own, zero).write(tags.add(i), whole);
                        l.write(multipliers.add(i), whole);
                    }
                }
                for j in k + 2..cols {
                    let u = Factor::<V>::of(*a.at(j, row));
                    for i in tops.clone() {
                        let l = V::read(multipliers.add(i), whole);
                        u.sub_from::<T>(V::read(a.at(j, i), whole), l).write(a.at(j, i), whole);
                    }
                }
            }
        },
    )
}

/// Where the top rows would be if rows were exchanged. The last entries absorb what is said of any other.
struct Order {
    /// The row in each place.
    rows: [usize; MOST_LANES + 1],
    /// The place of each row.
    places: [usize; MOST_LANES + 1],
}

impl Order {
    #[inline(always)]
    fn new() -> Self {
        let same = std::array::from_fn(|i| i);
        Order { rows: same, places: same }
    }

    /// Exchanges `row` with the one in place `k`, and gives the place that it had.
    #[inline(always)]
    fn bring_up(&mut self, row: usize, k: usize) -> usize {
        self.places[MOST_LANES] = row;
        let (place, displaced) = (self.places[row.min(MOST_LANES)], self.rows[k]);
        (self.rows[place.min(MOST_LANES)], self.places[displaced]) = (displaced, place);
        place
    }
}
