//! A tridiagonal solve in the caller's own three diagonals, as LAPACK has it.

use super::in_place::Divisor;
use backsolve_core::{MatMut, Scalar};

/// Each row waits for the one below, so this many columns go up side by side.
const TOGETHER: usize = 4;

/// B ← A⁻¹B, by elimination with partial pivoting. B has contiguous columns.
///
/// U is left in `main` and `above`, and its second superdiagonal in all but the last entry of `below`.
/// An error is the first pivot that is exactly zero, from 0, and the work stops there.
pub fn solve_tridiagonal<T: Scalar>(
    [below, main, above]: [&mut [T]; 3],
    mut b: MatMut<'_, T>,
) -> Result<(), usize> {
    let Some(last) = main.len().checked_sub(1) else { return Ok(()) };
    assert!(below.len() == last && above.len() == last && b.rows() == main.len());

    // Each row is its entries from column i on. The one that was not the pivot is carried to the next step.
    let mut carried = [main[0], above.first().copied().unwrap_or(T::ZERO), T::ZERO];
    for i in 0..last {
        let next = [below[i], main[i + 1], above.get(i + 1).copied().unwrap_or(T::ZERO)];
        let is_exchanged = next[0].abs1() > carried[0].abs1();
        let (pivot, other) = if is_exchanged { (next, carried) } else { (carried, next) };
        (main[i], above[i]) = (pivot[0], pivot[1]);
        if pivot[0] == T::ZERO {
            return Err(i);
        }
        if i + 1 < last {
            below[i] = pivot[2];
        }
        let multiplier = other[0].over(pivot[0]);
        carried = [other[1] - multiplier * pivot[1], other[2] - multiplier * pivot[2], T::ZERO];
        for col in 0..b.cols() {
            let pair = &mut b.col_mut(col)[i..i + 2];
            let (top, bottom) = if is_exchanged { (pair[1], pair[0]) } else { (pair[0], pair[1]) };
            (pair[0], pair[1]) = (top, bottom - multiplier * top);
        }
    }
    main[last] = carried[0];
    if main[last] == T::ZERO {
        return Err(last);
    }

    let whole = b.cols() / TOGETHER * TOGETHER;
    let (groups, singles) = b.split_cols(whole);
    groups.col_blocks(TOGETHER).for_each(|(_, x)| substitute_back::<T, TOGETHER>([main, above, below], x));
    singles.col_blocks(1).for_each(|(_, x)| substitute_back::<T, 1>([main, above, below], x));
    Ok(())
}

/// X ← U⁻¹X for `C` columns, given U's diagonals from the main one up.
fn substitute_back<T: Scalar, const C: usize>([main, first, second]: [&[T]; 3], x: MatMut<'_, T>) {
    let (last, mut columns) = (main.len() - 1, x.col_blocks(1).map(|(_, column)| column.into_col(0)));
    let mut x: [_; C] = std::array::from_fn(|_| &mut columns.next().unwrap_or_default()[..=last]);
    x.iter_mut().for_each(|x| x[last] = x[last].over(main[last]));
    let (mut near, mut far) = (x.each_ref().map(|x| x[last]), [T::ZERO; C]);
    for i in (0..last).rev() {
        // The reciprocal does not wait for the rows below, as a division would.
        let divisor = Divisor::new(main[i]);
        for c in 0..C {
            x[c][i] = divisor.divide(x[c][i] - second[i] * far[c] - first[i] * near[c]);
            (near[c], far[c]) = (x[c][i], near[c]);
        }
    }
}
