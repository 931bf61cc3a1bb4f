//! The error handlers and settings of the program or of its LAPACK, where it has them.
//!
//! We define none of these symbols, so other routines keep the handlers that they had. A handler may throw or
//! `longjmp`, as Octave's and R's do, so whoever calls one must hold nothing that needs dropping.

use std::ffi::{CStr, c_char};
use std::io::Write;
use std::sync::OnceLock;

/// `$address` holds the address of `$symbol`, or null where nothing defines it. Stable Rust has no weak references,
/// and `dlsym` would miss a handler in the executable, which exports only what some library refers to.
macro_rules! weak {
    ($address:ident = $symbol:literal: $function:ty) => {
        #[cfg(target_os = "linux")]
        std::arch::global_asm!(
            concat!(".weak ", $symbol),
            ".pushsection .data.rel.ro.backsolve_hooks, \"aw\"",
            ".balign 8",
            concat!(".globl ", stringify!($address)),
            concat!(".hidden ", stringify!($address)),
            concat!(stringify!($address), ": .dc.a ", $symbol),
            ".popsection",
        );
        // SAFETY: the loader fills it in before any call, with null or a function of this type.
        #[cfg(target_os = "linux")]
        unsafe extern "C" {
            safe static $address: Option<$function>;
        }
        #[cfg(not(target_os = "linux"))]
        static $address: Option<$function> = None;
    };
}

weak!(BACKSOLVE_XERBLA = "xerbla_": unsafe extern "C-unwind" fn(*const c_char, *const i32, usize));
weak!(BACKSOLVE_LAPACKE_XERBLA = "LAPACKE_xerbla": unsafe extern "C-unwind" fn(*const c_char, i32));
weak!(BACKSOLVE_NANCHECK = "LAPACKE_get_nancheck": extern "C" fn() -> i32);

/// Reports a bad argument of the Fortran routine `name`.
pub fn xerbla(name: &str, position: i32) {
    // LAPACK pads its names to six letters. The zero after them is for handlers in C that ignore the length.
    let mut padded = *b"      \0";
    padded[..name.len()].copy_from_slice(name.as_bytes());
    padded.make_ascii_uppercase();
    match BACKSOLVE_XERBLA {
        // SAFETY: these are XERBLA's arguments, and the hidden length.
        Some(handler) => unsafe { handler(padded.as_ptr().cast(), &position, padded.len() - 1) },
        None => complain(&padded[..name.len()], -position),
    }
}

/// Reports the negative `info` that a LAPACKE function found for itself. `name` ends in a zero.
pub fn lapacke_xerbla(name: &str, info: i32) {
    let name = CStr::from_bytes_until_nul(name.as_bytes()).unwrap_or_default();
    match BACKSOLVE_LAPACKE_XERBLA {
        // SAFETY: these are its arguments.
        Some(handler) => unsafe { handler(name.as_ptr(), info) },
        None => complain(name.to_bytes(), info),
    }
}

fn complain(name: &[u8], info: i32) {
    let (name, mut errors) = (name.escape_ascii(), std::io::stderr());
    // The caller gets INFO even if nothing can be written.
    let _ = match info {
        crate::call::NO_ROOM_TO_TRANSPOSE => {
            writeln!(errors, "backsolve: {name} has no memory for a transposed copy")
        }
        _ => writeln!(errors, "backsolve: argument {} of {name} is not valid", -info),
    };
}

/// Whether LAPACKE's high-level functions look for NaN.
pub fn checks_nan() -> bool {
    static FROM_ENVIRONMENT: OnceLock<bool> = OnceLock::new();
    let is_set_to_zero =
        || std::env::var("LAPACKE_NANCHECK").is_ok_and(|text| text.trim().parse().unwrap_or(0) == 0);
    BACKSOLVE_NANCHECK.map_or_else(|| *FROM_ENVIRONMENT.get_or_init(|| !is_set_to_zero()), |ask| ask() != 0)
}
