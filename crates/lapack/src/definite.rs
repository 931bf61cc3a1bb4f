//! `posv`, `potrf` and `potrs`.
//!
//! # Safety
//! Each routine's arguments are as LAPACK documents them.

use crate::array::{Array, Staged};
use crate::call::{Call, Failure, Outcome};
use backsolve_dense::in_place::{Half, factor_cholesky, solve_cholesky};
use backsolve_dense::{Element, Engine};

/// The triangle that UPLO names, and whether it names one.
pub fn half_of(uplo: u8) -> (Half, bool) {
    match uplo.to_ascii_uppercase() {
        b'U' => (Half::Upper, true),
        letter => (Half::Lower, letter == b'L'),
    }
}

pub unsafe fn potrf<T: Element>(call: Call, uplo: u8, n: i32, a: *mut T, lda: i32) -> Outcome {
    let (half, is_half) = half_of(uplo);
    // SAFETY: the array has the size that the arguments state.
    unsafe {
        call.run(
            &[is_half, n >= 0],
            [Array::triangle(3, a, lda, n, half).in_either_layout()],
            |engine, [a]| factor_cholesky(engine, a.view_mut(), half).map_err(Failure::Pivot),
        )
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
) -> Outcome {
    let factor = |engine: Engine<'_>, a: &mut Staged<T>, half| factor_cholesky(engine, a.view_mut(), half);
    // SAFETY: the arguments are the same.
    unsafe { solve_after(factor, call, uplo, n, nrhs, a, lda, b, ldb) }
}

pub unsafe fn potrs<T: Element>(
    call: Call,
    uplo: u8,
    n: i32,
    nrhs: i32,
    a: *mut T,
    lda: i32,
    b: *mut T,
    ldb: i32,
) -> Outcome {
    // SAFETY: the arguments are the same, and A is not written to.
    unsafe { solve_after(|_, _, _| Ok(()), call, uplo, n, nrhs, a, lda, b, ldb) }
}

unsafe fn solve_after<T: Element>(
    factor: impl FnOnce(Engine<'_>, &mut Staged<T>, Half) -> Result<(), usize>,
    call: Call,
    uplo: u8,
    n: i32,
    nrhs: i32,
    a: *mut T,
    lda: i32,
    b: *mut T,
    ldb: i32,
) -> Outcome {
    let (half, is_half) = half_of(uplo);
    let arrays = [Array::triangle(4, a, lda, n, half).in_either_layout(), Array::new(6, b, ldb, (n, nrhs))];
    // SAFETY: the arrays have the sizes that the arguments state.
    unsafe {
        call.run(&[is_half, n >= 0, nrhs >= 0], arrays, |engine, [a, b]| {
            factor(engine, a, half).map_err(Failure::Pivot)?;
            solve_cholesky(engine, a.view(), half, b.view_mut());
            Ok(())
        })
    }
}
