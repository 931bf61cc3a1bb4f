//! How a command ends when it has no answer.

use crate::console;
use crate::json::{abandoned, merged, with_report};
use backsolve::{Error, OutOfMemory, Status};
use serde_json::{Value, json};
use std::fmt::Display;

pub struct Failure {
    status: Status,
    message: String,
    /// What the JSON report has in place of nulls, and beside them.
    details: Box<Value>,
    advice: Option<String>,
    /// How the files were read.
    notes: Vec<String>,
}

impl Failure {
    pub fn new(status: Status, message: impl ToString) -> Self {
        Failure {
            status,
            message: message.to_string(),
            details: Box::default(),
            advice: None,
            notes: Vec::new(),
        }
    }

    pub fn with_details(self, details: Value) -> Self {
        Failure { details: Box::new(details), ..self }
    }

    pub fn with_notes(self, notes: Vec<String>) -> Self {
        Failure { notes, ..self }
    }

    /// For an entry of `source` that is counted from 0. Files count from 1.
    pub fn not_finite(source: impl Display, row: usize, col: usize) -> Self {
        let (row, col) = (row + 1, col + 1);
        Failure::new(
            Status::InvalidInput,
            format!("{source}: the entry in row {row}, column {col} is NaN or infinite"),
        )
    }

    /// As the error that tells the other ranks of a cluster.
    pub fn on_rank(&self, rank: usize) -> Error {
        Error::OnRank { rank, status: self.status, message: format!("rank {rank}: {}", self.message) }
    }

    /// Tells the user, and gives the exit status.
    pub fn announce(&self, json: bool) -> u8 {
        console::tell(format_args!("error: {}", self.message));
        self.notes.iter().for_each(|note| console::tell(format_args!("note: {note}")));
        self.advice.iter().for_each(|advice| console::tell(format_args!("try: {advice}")));
        if json {
            let blank = json!({
                "status": self.status.name(),
                "message": self.message,
                "advice": self.advice,
                "notes": self.notes,
                "method": null,
                "precision": null,
                "preconditioner": null,
                "backward_error": null,
                "residual": null,
                "rcond": null,
                "iterations": null,
                "seconds": null,
            });
            // If standard output fails as well, the first failure is still the one to report.
            let _ = console::print_json(&merged(blank, &self.details));
        }
        match self.status {
            Status::Solved => 0,
            Status::Singular | Status::NotConverged => 1,
            Status::InvalidInput => 2,
            Status::Unavailable => 3,
        }
    }
}

impl Display for Failure {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(&self.message)
    }
}

/// The library's `text`, with options named as they are here.
fn with_our_options(text: &str) -> String {
    let options = ["allow_ill_conditioned", "max_iterations", "memory_limit"];
    options
        .iter()
        .fold(text.into(), |text, option| text.replace(option, &format!("--{}", option.replace('_', "-"))))
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        let failure = Failure::new(error.status(), with_our_options(&error.to_string()));
        Failure { advice: error.advice().map(with_our_options), ..failure }.with_details(match &error {
            Error::Singular { rcond, .. } => json!({ "rcond": rcond }),
            Error::Unfinished(unfinished) => {
                let details = json!({
                    "status": error.status().name(),
                    "reason": unfinished.stop.name(),
                    "abandoned": abandoned(&unfinished.report),
                });
                with_report(details, &unfinished.report)
            }
            _ => Value::Null,
        })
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

impl From<&clap::Error> for Failure {
    fn from(error: &clap::Error) -> Self {
        Failure::new(Status::InvalidInput, error.to_string().trim_start_matches("error: ").trim_end())
    }
}
