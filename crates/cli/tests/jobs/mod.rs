//! Starts the binary under Open MPI's `mpirun`.

use crate::common::Folder;
use backsolve::{Mat, c64};
use serde_json::Value;
use std::fs;
use std::process::{Command, Stdio};

const BINARY: &str = env!("CARGO_BIN_EXE_backsolve");

/// Runs a shell script on each rank, with the binary as `$0`. A job that hangs is ended.
pub fn mpirun(folder: &Folder, ranks: usize, script: &str) -> Command {
    let mut command = Command::new("mpirun");
    command.current_dir(folder.path("")).stdin(Stdio::null());
    command.args([
        "--allow-run-as-root",
        "--oversubscribe",
        "--timeout",
        "120",
        "--mca",
        "btl",
        "self,vader",
    ]);
    command.args(["-n", &ranks.to_string(), "sh", "-c", script, BINARY]);
    command
}

/// The status that all ranks must share, the standard output, and the standard error. `$R` in `words` is the rank, and
/// a first word of the form `NAME=value` sets the environment.
pub fn job(folder: &Folder, ranks: usize, words: &str) -> (u8, String, String) {
    let (setting, words) =
        words.split_once(' ').filter(|(first, _)| first.contains('=')).unwrap_or(("", words));
    let script = format!("R=$OMPI_COMM_WORLD_RANK; {setting} \"$0\" {words}; echo $? >status$R");
    let output = mpirun(folder, ranks, &script).output().unwrap();
    let [out, err] = [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
    assert!(output.status.success(), "{words}: {err}");
    let status =
        |rank| fs::read_to_string(folder.path(&format!("status{rank}"))).unwrap().trim().parse().unwrap();
    assert!((1..ranks).all(|rank| status(rank) == status(0)), "{words}: {err}");
    (status(0), out, err)
}

pub fn solved(folder: &Folder, ranks: usize, words: &str) -> Value {
    let (status, out, err) = job(folder, ranks, &format!("{words} --json"));
    assert_eq!(status, 0, "{words}: {err}");
    let report: Value = serde_json::from_str(&out).unwrap();
    assert_eq!(report["ranks"].as_array().unwrap().len(), ranks);
    report
}

pub fn assert_refused(folder: &Folder, words: &str, expected: u8, saying: &str) {
    let (status, out, err) = job(folder, 3, words);
    assert_eq!((status, out.as_str(), err.matches("error:").count()), (expected, "", 1), "{words}: {err}");
    assert!(err.contains(saying), "{words}: {err}");
    assert!(!folder.path("x.mtx").exists());
}

pub fn market(folder: &Folder, name: &str, text: &str) {
    fs::write(folder.path(name), format!("%%MatrixMarket matrix {}\n", text.replace(';', "\n"))).unwrap();
}

pub fn assert_near(x: &Mat<c64>, expected: impl Fn(usize, usize) -> c64) {
    assert!((0..x.cols()).all(|j| (0..x.rows()).all(|i| (x[(i, j)] - expected(i, j)).norm_sqr() < 1e-20)));
}
