//! The parts that JSON reports share.

use backsolve::{Report, Status};
use serde_json::{Value, json};

/// An object with the keys that every solved report has, and then those of `details`.
pub fn with_report(details: Value, report: &Report) -> Value {
    let object = json!({
        "status": Status::Solved.name(),
        "method": report.method.name(),
        "structure": report.structure.name(),
        "precision": report.precision,
        "preconditioner": report.preconditioner,
        "backward_error": report.backward_error,
        "residual": report.residual,
        "rcond": report.rcond,
        "iterations": report.iterations,
        "seconds": report.seconds,
    });
    merged(object, &details)
}

/// An object with the keys that every report has, null where a solve would have a figure, and then those of `details`.
pub fn without_solve(method: &str, precision: &str, seconds: f64, details: &Value) -> Value {
    let object = json!({
        "status": Status::Solved.name(),
        "method": method,
        "precision": precision,
        "backward_error": null,
        "rcond": null,
        "iterations": null,
        "seconds": seconds,
    });
    merged(object, details)
}

/// `object`, with the keys of `details` added or replaced.
pub fn merged(mut object: Value, details: &Value) -> Value {
    for (key, value) in details.as_object().into_iter().flatten() {
        object[key] = value.clone();
    }
    object
}

pub fn abandoned(report: &Report) -> Value {
    let attempts = report.abandoned.iter().map(|attempt| {
        json!({
            "method": attempt.method.name(),
            "precision": attempt.precision,
            "reason": attempt.reason.to_string(),
        })
    });
    attempts.collect()
}
