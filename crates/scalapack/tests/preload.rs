//! What needs no ScaLAPACK. `scripts/test-scalapack` has the rest.

#![cfg(target_os = "linux")]

use std::process::Command;

/// `LD_PRELOAD` also reaches the launcher, and every shell on the way to the program.
#[test]
fn a_program_without_scalapack_runs_with_the_library_in_front() {
    let library = std::env::current_exe().unwrap().with_file_name("libbacksolve_scalapack.so");
    let output = Command::new("cat").arg("/proc/self/maps").env("LD_PRELOAD", library).output().unwrap();
    assert!(output.status.success() && output.stderr.is_empty(), "{output:?}");
    assert!(String::from_utf8_lossy(&output.stdout).contains("libbacksolve_scalapack.so"));
}
