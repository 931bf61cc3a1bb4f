//! The exported names. Each routine has three: Fortran's, LAPACKE's, and LAPACKE's with `_work`.
//!
//! A letter's hidden length comes after all other arguments and is never read, so C callers may leave it out.
//! They may unwind, since a caller's `xerbla` may throw; a panic stops in [`Call`].

use crate::call::{Call, Names};
use crate::{band, definite, general, mixed};
use backsolve_core::{c32, c64};
use std::ffi::c_void;

/// An argument as C passes it. Fortran passes scalars by reference.
trait Argument {
    type Fortran;

    /// # Safety
    /// A reference to a scalar is valid.
    unsafe fn from_fortran(argument: Self::Fortran) -> Self;
}

impl<T> Argument for *mut T {
    type Fortran = Self;

    unsafe fn from_fortran(array: Self) -> Self {
        array
    }
}

trait Value: Copy {}
impl Value for i32 {}
impl Value for u8 {}

impl<V: Value> Argument for V {
    type Fortran = *const V;

    unsafe fn from_fortran(reference: *const V) -> V {
        // SAFETY: the caller vouches for it.
        unsafe { *reference }
    }
}

/// Exports `$routine` for each scalar type `T`. A mixed-precision routine lists its workspace and ITER after a `;`.
macro_rules! export {
    ($routine:path, $stem:literal, $arguments:tt) => {
        export!($routine, $stem, $arguments, "s": f32, "d": f64, "c": c32, "z": c64);
    };
    ($routine:path, $stem:literal, $arguments:tt, $($prefix:literal: $scalar:ty),+) => {
        $(export!(@one $routine, concat!($prefix, $stem), $scalar, $arguments);)+
    };
    (
        @one $routine:path, $name:expr, $scalar:ty,
        ($($argument:ident: $type:ty),* $(; $work:ident, $swork:ident $(, $rwork:ident)?; $iter:ident)?)
    ) => {
        const _: () = {
            type T = $scalar;
            const NAMES: Names = Names {
                fortran: $name,
                high_level: concat!("LAPACKE_", $name, "\0"),
                work: concat!("LAPACKE_", $name, "_work\0"),
            };

            #[unsafe(export_name = concat!($name, "_"))]
            unsafe extern "C-unwind" fn fortran(
                $($argument: <$type as Argument>::Fortran,)*
                $($work: *mut c_void, $swork: *mut c_void, $($rwork: *mut c_void,)? $iter: *mut i32,)?
                info: *mut i32,
            ) {
                // SAFETY: the caller keeps LAPACK's contract.
                unsafe {
                    $(let $argument = <$type>::from_fortran($argument);)*
                    *info = Call::from_fortran(&NAMES, |call| $routine(call, $($argument,)* $($swork.cast(), $iter)?));
                }
            }

            #[unsafe(export_name = concat!("LAPACKE_", $name))]
            unsafe extern "C-unwind" fn high_level(layout: i32, $($argument: $type,)* $($iter: *mut i32)?) -> i32 {
                // SAFETY: the caller keeps LAPACKE's contract.
                Call::from_lapacke(&NAMES, true, layout, |call| unsafe {
                    $routine(call, $($argument,)* $(std::ptr::null_mut(), $iter)?)
                })
            }

            #[unsafe(export_name = concat!("LAPACKE_", $name, "_work"))]
            unsafe extern "C-unwind" fn with_work(
                layout: i32,
                $($argument: $type,)*
                $($work: *mut c_void, $swork: *mut c_void, $($rwork: *mut c_void,)? $iter: *mut i32)?
            ) -> i32 {
                // SAFETY: the caller keeps LAPACKE's contract.
                Call::from_lapacke(&NAMES, false, layout, |call| unsafe {
                    $routine(call, $($argument,)* $($swork.cast(), $iter)?)
                })
            }
        };
    };
}

export! { general::gesv, "gesv", (n: i32, nrhs: i32, a: *mut T, lda: i32, ipiv: *mut i32, b: *mut T, ldb: i32) }
export! { general::getrf, "getrf", (m: i32, n: i32, a: *mut T, lda: i32, ipiv: *mut i32) }
export! {
    general::getrs, "getrs",
    (trans: u8, n: i32, nrhs: i32, a: *mut T, lda: i32, ipiv: *mut i32, b: *mut T, ldb: i32)
}
export! { definite::posv, "posv", (uplo: u8, n: i32, nrhs: i32, a: *mut T, lda: i32, b: *mut T, ldb: i32) }
export! { definite::potrf, "potrf", (uplo: u8, n: i32, a: *mut T, lda: i32) }
export! { definite::potrs, "potrs", (uplo: u8, n: i32, nrhs: i32, a: *mut T, lda: i32, b: *mut T, ldb: i32) }
export! { band::gtsv, "gtsv", (n: i32, nrhs: i32, dl: *mut T, d: *mut T, du: *mut T, b: *mut T, ldb: i32) }
export! {
    band::gbsv, "gbsv",
    (n: i32, kl: i32, ku: i32, nrhs: i32, ab: *mut T, ldab: i32, ipiv: *mut i32, b: *mut T, ldb: i32)
}
export! {
    mixed::gesv, "gesv",
    (n: i32, nrhs: i32, a: *mut T, lda: i32, ipiv: *mut i32, b: *mut T, ldb: i32, x: *mut T, ldx: i32;
        _work, swork; iter),
    "ds": f64
}
export! {
    mixed::gesv, "gesv",
    (n: i32, nrhs: i32, a: *mut T, lda: i32, ipiv: *mut i32, b: *mut T, ldb: i32, x: *mut T, ldx: i32;
        _work, swork, _rwork; iter),
    "zc": c64
}
export! {
    mixed::posv, "posv",
    (uplo: u8, n: i32, nrhs: i32, a: *mut T, lda: i32, b: *mut T, ldb: i32, x: *mut T, ldx: i32;
        _work, swork; iter),
    "ds": f64
}
export! {
    mixed::posv, "posv",
    (uplo: u8, n: i32, nrhs: i32, a: *mut T, lda: i32, b: *mut T, ldb: i32, x: *mut T, ldx: i32;
        _work, swork, _rwork; iter),
    "zc": c64
}
