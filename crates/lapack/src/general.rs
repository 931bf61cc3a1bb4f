//! `gesv`, `getrf` and `getrs`.
//!
//! # Safety
//! Each routine's arguments are as LAPACK documents them.

use crate::array::{Array, count, slice, slice_mut};
use crate::call::{Call, Failure, Outcome};
use backsolve_dense::Element;
use backsolve_dense::in_place::{Op, factor_lu, solve_lu};

pub unsafe fn gesv<T: Element>(
    call: Call,
    n: i32,
    nrhs: i32,
    a: *mut T,
    lda: i32,
    ipiv: *mut i32,
    b: *mut T,
    ldb: i32,
) -> Outcome {
    let arrays = [Array::new(3, a, lda, (n, n)).in_either_layout(), Array::new(6, b, ldb, (n, nrhs))];
    // SAFETY: the arrays have the sizes that the arguments state.
    unsafe {
        call.run(&[n >= 0, nrhs >= 0], arrays, |engine, [a, b]| {
            let pivots = slice_mut(ipiv, count(n));
            factor_lu(engine, a.view_mut(), pivots).map_err(Failure::Pivot)?;
            solve_lu(engine, a.view(), pivots, Op::Plain, b.view_mut());
            Ok(())
        })
    }
}

pub unsafe fn getrf<T: Element>(call: Call, m: i32, n: i32, a: *mut T, lda: i32, ipiv: *mut i32) -> Outcome {
    // SAFETY: the arrays have the sizes that the arguments state.
    unsafe {
        call.run(&[m >= 0, n >= 0], [Array::new(3, a, lda, (m, n)).in_either_layout()], |engine, [a]| {
            factor_lu(engine, a.view_mut(), slice_mut(ipiv, count(m.min(n)))).map_err(Failure::Pivot)
        })
    }
}

pub unsafe fn getrs<T: Element>(
    call: Call,
    trans: u8,
    n: i32,
    nrhs: i32,
    a: *mut T,
    lda: i32,
    ipiv: *mut i32,
    b: *mut T,
    ldb: i32,
) -> Outcome {
    let op = match trans.to_ascii_uppercase() {
        b'N' => Some(Op::Plain),
        b'T' => Some(Op::Transpose),
        b'C' => Some(Op::Adjoint),
        _ => None,
    };
    let arrays = [Array::new(4, a, lda, (n, n)).in_either_layout(), Array::new(7, b, ldb, (n, nrhs))];
    // SAFETY: the arrays have the sizes that the arguments state, and only B is written to.
    unsafe {
        call.run(&[op.is_some(), n >= 0, nrhs >= 0], arrays, |engine, [a, b]| {
            let Some(op) = op.filter(|_| nrhs > 0) else { return Ok(()) };
            let pivots = slice(ipiv, count(n));
            if !pivots.iter().all(|row| (1..=n).contains(row)) {
                return Err(Failure::Contents(6));
            }
            solve_lu(engine, a.view(), pivots, op, b.view_mut());
            Ok(())
        })
    }
}
