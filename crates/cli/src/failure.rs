//! How a command ends when it has no answer.

use crate::console;
use backsolve::{Error, OutOfMemory, Status};
use serde_json::json;
use std::fmt::Display;
use std::process::ExitCode;

pub struct Failure {
    status: Status,
    message: String,
    rcond: Option<f64>,
}

impl Failure {
    pub fn new(status: Status, message: impl ToString) -> Self {
        Failure { status, message: message.to_string(), rcond: None }
    }

    /// For an entry of `source` that is counted from 0. Files count from 1.
    pub fn not_finite(source: impl Display, row: usize, col: usize) -> Self {
        let (row, col) = (row + 1, col + 1);
        Failure::new(
            Status::InvalidInput,
            format!("{source}: the entry in row {row}, column {col} is NaN or infinite"),
        )
    }

    /// Tells the user, and gives the exit status.
    pub fn announce(&self, json: bool) -> ExitCode {
        console::tell(format_args!("error: {}", self.message));
        if json {
            // If standard output fails as well, the first failure is still the one to report.
            let _ = console::print_json(&json!({
                "status": self.status.name(),
                "message": self.message,
                "method": null,
                "precision": null,
                "backward_error": null,
                "rcond": self.rcond,
                "iterations": null,
                "seconds": null,
            }));
        }
        ExitCode::from(match self.status {
            Status::Solved => 0,
            Status::Singular | Status::NotConverged => 1,
            Status::InvalidInput => 2,
            Status::Unavailable => 3,
        })
    }
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        Failure {
            status: error.status(),
            message: error.to_string().replace("allow_ill_conditioned", "--allow-ill-conditioned"),
            rcond: if let Error::Singular { rcond, .. } = error { Some(rcond) } else { None },
        }
    }
}

impl From<OutOfMemory> for Failure {
    fn from(refusal: OutOfMemory) -> Self {
        Error::OutOfMemory(refusal).into()
    }
}

impl From<backsolve_io::Error> for Failure {
    fn from(error: backsolve_io::Error) -> Self {
        Failure::new(if error.is_exhaustion() { Status::Unavailable } else { Status::InvalidInput }, error)
    }
}

impl From<clap::Error> for Failure {
    fn from(error: clap::Error) -> Self {
        Failure::new(Status::InvalidInput, error.to_string().trim_start_matches("error: ").trim_end())
    }
}
