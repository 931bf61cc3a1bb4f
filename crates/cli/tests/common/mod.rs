//! Runs the binary in a folder of its own.

use assert_cmd::Command;
use backsolve::{Mat, c64};
use serde_json::Value;
use std::path::{Path, PathBuf};
use tempfile::TempDir;

pub struct Folder(TempDir);

impl Folder {
    pub fn new() -> Self {
        Folder(tempfile::tempdir().unwrap())
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn command(&self, words: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_backsolve"));
        command.current_dir(&self.0).args(words.split_whitespace());
        command
    }

    /// Runs with `--json`, and checks what holds for every report: its keys and its exit status.
    pub fn report(&self, words: &str) -> Value {
        let output = self.command(words).arg("--json").output().unwrap();
        let report: Value = serde_json::from_slice(&output.stdout).unwrap();
        for key in ["method", "precision", "backward_error", "rcond", "iterations", "seconds"] {
            assert!(report.get(key).is_some(), "no {key} in {report}");
        }
        let expected = match report["status"].as_str().unwrap() {
            "solved" => 0,
            "singular" | "not_converged" => 1,
            "invalid_input" => 2,
            "unavailable" => 3,
            other => panic!("unknown status {other}"),
        };
        assert_eq!(output.status.code(), Some(expected), "{report}");
        report
    }
}

pub fn load(path: &Path) -> Mat<c64> {
    backsolve_io::read(path).unwrap().matrix.cast().unwrap()
}
