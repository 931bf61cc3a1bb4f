//! `dsgesv`, `dsposv`, `zcgesv` and `zcposv`.
//!
//! # Safety
//! Each routine's arguments are as LAPACK documents them, except that a null `swork` is ours to find.

mod refined;

use crate::array::{Array, Staged, count, slice_mut, try_buffer};
use crate::call::{Call, Failure, Outcome};
use crate::definite::half_of;
use backsolve_dense::in_place::{Half, Op, factor_cholesky, factor_lu, solve_cholesky, solve_lu};
use backsolve_dense::{Element, Engine};

/// ITER where single precision was not tried.
const NOT_TRIED: i32 = -1;
/// Below this order, rounding alone can put a residual over LAPACK's bound of √n u, so refinement cannot promise it.
const LEAST_REFINED: usize = 8;

pub unsafe fn gesv<T: Element>(
    call: Call,
    n: i32,
    nrhs: i32,
    a: *mut T,
    lda: i32,
    ipiv: *mut i32,
    b: *mut T,
    ldb: i32,
    x: *mut T,
    ldx: i32,
    swork: *mut T::Other,
    iter: *mut i32,
) -> Outcome {
    let x = Array { is_input: false, ..Array::new(8, x, ldx, (n, nrhs)) };
    let arrays = [Array::new(3, a, lda, (n, n)), Array::new(6, b, ldb, (n, nrhs)), x];
    // SAFETY: the arrays have the sizes that the arguments state.
    unsafe {
        *iter = 0;
        call.run(&[n >= 0, nrhs >= 0], arrays, |engine, arrays| {
            solve(engine, arrays, None, slice_mut(ipiv, count(n)), swork, &mut *iter)
        })
    }
}

pub unsafe fn posv<T: Element>(
    call: Call,
    uplo: u8,
    n: i32,
    nrhs: i32,
    a: *mut T,
    lda: i32,
    b: *mut T,
    ldb: i32,
    x: *mut T,
    ldx: i32,
    swork: *mut T::Other,
    iter: *mut i32,
) -> Outcome {
    let (half, is_half) = half_of(uplo);
    let x = Array { is_input: false, ..Array::new(8, x, ldx, (n, nrhs)) };
    let arrays = [Array::triangle(4, a, lda, n, half), Array::new(6, b, ldb, (n, nrhs)), x];
    // SAFETY: the arrays have the sizes that the arguments state.
    unsafe {
        *iter = 0;
        call.run(&[is_half, n >= 0, nrhs >= 0], arrays, |engine, arrays| {
            solve(engine, arrays, Some(half), &mut [], swork, &mut *iter)
        })
    }
}

/// Refines single-precision factors, and if that fails, solves with factors that overwrite A.
unsafe fn solve<T: Element>(
    engine: Engine<'_>,
    [a, b, x]: [&mut Staged<T>; 3],
    half: Option<Half>,
    pivots: &mut [i32],
    swork: *mut T::Other,
    iter: &mut i32,
) -> Outcome {
    let (n, nrhs) = b.view().shape();
    if n == 0 {
        return Ok(());
    }
    let len = n * (n + nrhs);
    let mut refine = |swork: &mut [T::Other]| {
        refined::solve(engine, a.view(), half, pivots, b.view(), x.view_mut(), swork)
    };
    let refined = match swork.is_null() {
        _ if n < LEAST_REFINED => Err(NOT_TRIED),
        true => try_buffer(len).map_or(Err(NOT_TRIED), |mut own| refine(&mut own)),
        // SAFETY: this is SWORK's size.
        false => refine(unsafe { slice_mut(swork, len) }),
    };
    *iter = refined.map_or_else(|code| code, |corrections| corrections as i32);
    if refined.is_ok() {
        return Ok(());
    }

    engine.kernels().copy(x.view_mut(), b.view());
    match half {
        Some(half) => factor_cholesky(engine, a.view_mut(), half)
            .map(|()| solve_cholesky(engine, a.view(), half, x.view_mut())),
        None => factor_lu(engine, a.view_mut(), pivots)
            .map(|()| solve_lu(engine, a.view(), pivots, Op::Plain, x.view_mut())),
    }
    .map_err(Failure::Pivot)
}
