//! Finds functions in the caller's own libraries.
//!
//! None is linked, so that this library fits any ScaLAPACK, and can be preloaded into a program that has none.

use std::ffi::{CStr, CString, c_void};
use std::ptr::NonNull;

type Address = NonNull<c_void>;

/// The function that the program itself would call by this name.
pub fn first(name: &CStr) -> Address {
    find(libc::RTLD_DEFAULT, name)
}

/// The function that this library's one of the same name stands in front of.
pub fn hidden(name: &CStr) -> Address {
    find(libc::RTLD_NEXT, name)
}

fn find(scope: *mut c_void, name: &CStr) -> Address {
    look_up(scope, name).or_else(|| look_up(private_scalapack()?.as_ptr(), name)).unwrap_or_else(|| {
        eprintln!("backsolve: {name:?} is needed, and no shared ScaLAPACK library that has it is loaded");
        std::process::abort()
    })
}

fn look_up(scope: *mut c_void, name: &CStr) -> Option<Address> {
    // SAFETY: the scope is a live handle or one of the loader's constants, and the name ends with a zero.
    NonNull::new(unsafe { libc::dlsym(scope, name.as_ptr()) })
}

/// A library that was opened outside the global scope, as Python opens those of its extensions. It stays open.
fn private_scalapack() -> Option<Address> {
    let maps = std::fs::read_to_string("/proc/self/maps").ok()?;
    let paths = maps.lines().filter_map(|line| CString::new(&line[line.find('/')?..]).ok());
    let open = |path: CString| {
        // SAFETY: with `RTLD_NOLOAD` nothing is loaded, so no foreign code runs.
        NonNull::new(unsafe { libc::dlopen(path.as_ptr(), libc::RTLD_LAZY | libc::RTLD_NOLOAD) })
    };
    paths.filter_map(open).find(|library| look_up(library.as_ptr(), c"pxerbla_").is_some())
}
