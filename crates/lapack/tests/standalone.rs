//! Builds and runs the C programs that need no other LAPACK. `scripts/test-lapack` runs those that do.

#![cfg(target_os = "linux")]

use std::process::Command;

#[track_caller]
fn run(command: &mut Command) {
    let output = command.output().unwrap();
    assert!(
        output.status.success(),
        "{command:?}: {}\n{}",
        output.status,
        String::from_utf8_lossy(&output.stderr)
    );
}

fn for_each_scalar(program: &str) {
    // Cargo leaves the library beside this test.
    let library = std::env::current_exe().unwrap().with_file_name("libbacksolve_lapack.so");
    let libraries = library.parent().unwrap();
    for letter in ['s', 'd', 'c', 'z'] {
        let executable = format!("{}/{program}-{letter}", env!("CARGO_TARGET_TMPDIR"));
        run(Command::new("cc")
            .args(["-O1", "-Wall", "-Wextra", "-Iinclude", "-DBACKSOLVE_OWN_DECLARATIONS"])
            .args([&format!("-DLETTER='{letter}'"), &format!("tests/c/{program}.c"), "-o", &executable])
            .arg(&library)
            .args(["-lm", "-pthread"]));
        run(Command::new(&executable).env("LD_LIBRARY_PATH", libraries).env("BACKSOLVE_NUM_THREADS", "3"));
    }
}

#[test]
fn lapacks_contract_holds() {
    for_each_scalar("contract");
}

#[test]
fn hard_conditions_do_no_harm() {
    for_each_scalar("conditions");
}

#[test]
fn the_checked_solve_answers_or_says_why_not() {
    for_each_scalar("checked");
}
