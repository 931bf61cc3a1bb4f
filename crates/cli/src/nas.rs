//! `backsolve bench nas-cg`.

use crate::failure::Failure;
use crate::{console, progress};
use backsolve::{Method, Solver, Status, Structure};
use backsolve_sparse::nas::Class;
use serde_json::json;

pub fn run(solver: Solver<'_>, class: &Class, json: bool) -> Result<(), Failure> {
    let run = progress::watch(solver, |solver| solver.nas_cg(class))?;
    let status = if run.verified { Status::Solved } else { Status::NotConverged };
    let report = json!({
        "status": status.name(),
        "method": Method::Cg.name(),
        "structure": Structure::Sparse.name(),
        "precision": "f64",
        "preconditioner": null,
        "backward_error": null,
        "residual": run.residual,
        "rcond": null,
        "iterations": class.steps,
        "seconds": run.seconds,
        "class": class.name,
        "n": class.order,
        "nonzeros": run.nonzeros,
        "storage": run.storage,
        "zeta": run.zeta,
        "verified": run.verified,
        "mops": run.mops,
    });
    if !run.verified {
        let message = format!("class {} is not verified: zeta is {}", class.name, run.zeta);
        return Err(Failure::new(status, message).with_details(report));
    }
    if json {
        return console::print_json(&report);
    }
    console::tell(format_args!("NAS CG, class {}: verified", class.name));
    for (label, text) in [
        ("A", format!("{0} × {0}, {1} non-zeros, in {2}", class.order, run.nonzeros, run.storage)),
        ("outer steps", class.steps.to_string()),
        ("zeta", format!("{:.13}", run.zeta)),
        ("time", format!("{:.3} s", run.seconds)),
        ("Mop/s", format!("{:.0}", run.mops)),
    ] {
        console::tell(format_args!("  {label:<16}{text}"));
    }
    Ok(())
}
