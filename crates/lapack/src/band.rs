//! `gtsv` and `gbsv`.
//!
//! # Safety
//! Each routine's arguments are as LAPACK documents them.

use crate::array::{Array, Region, count, has_nan, slice_mut};
use crate::call::{Call, Failure, Outcome};
use backsolve_dense::Element;
use backsolve_dense::band::{BandMut, solve_tridiagonal};

pub unsafe fn gtsv<T: Element>(
    call: Call,
    n: i32,
    nrhs: i32,
    dl: *mut T,
    d: *mut T,
    du: *mut T,
    b: *mut T,
    ldb: i32,
) -> Outcome {
    // SAFETY: the arrays have the sizes that the arguments state.
    unsafe {
        call.run(&[n >= 0, nrhs >= 0], [Array::new(6, b, ldb, (n, nrhs))], |_, [b]| {
            let (dl, d, du) =
                (slice_mut(dl, count(n - 1)), slice_mut(d, count(n)), slice_mut(du, count(n - 1)));
            for (position, diagonal) in [(4, &d), (3, &dl), (5, &du)] {
                if call.checks_nan && has_nan(diagonal) {
                    return Err(Failure::Contents(position));
                }
            }
            solve_tridiagonal([dl, d, du], b.view_mut()).map_err(Failure::Pivot)
        })
    }
}

pub unsafe fn gbsv<T: Element>(
    call: Call,
    n: i32,
    kl: i32,
    ku: i32,
    nrhs: i32,
    ab: *mut T,
    ldab: i32,
    ipiv: *mut i32,
    b: *mut T,
    ldb: i32,
) -> Outcome {
    let (lower, upper) = (count(kl), count(ku));
    let region = Region::Band { above: lower + upper };
    let band = Array { rows: 2 * lower + upper + 1, region, ..Array::new(5, ab, ldab, (0, n)) };
    let arrays = [band, Array::new(8, b, ldb, (n, nrhs))];
    // SAFETY: the arrays have the sizes that the arguments state.
    unsafe {
        call.run(&[n >= 0, kl >= 0, ku >= 0, nrhs >= 0], arrays, |engine, [ab, b]| {
            let ((storage, stride), pivots) = (ab.storage(), slice_mut(ipiv, count(n)));
            let mut band = BandMut::new(storage, stride, count(n), (lower, upper));
            band.factor(engine, pivots).map_err(Failure::Pivot)?;
            band.solve(engine, pivots, b.view_mut());
            Ok(())
        })
    }
}
