//! `backsolve bench nas-cg`.

use crate::args::Bench;
use crate::cluster::{Ranks, Usage};
use crate::failure::Failure;
use crate::json::merged;
use crate::{console, progress, summary};
use backsolve::{Method, Status, Structure};
use backsolve_sparse::nas::{Class, Run};
use serde_json::json;

pub fn run(args: &Bench, ranks: Option<&Ranks>, class: &Class, json: bool) -> Result<(), Failure> {
    let solver = args.engine.solver();
    let Some(ranks) = ranks else {
        return announce(class, &progress::watch(solver, |solver| solver.nas_cg(class))?, None, json);
    };
    let timed = progress::watch(solver, |solver| solver.nas_cg_on(&args.layout.apply(ranks), class))?;
    let usage = Usage::of_rows(Some(timed.exchange), timed.ranks).with_peaks(ranks)?;
    announce(class, &timed.result, Some(usage), json)
}

fn announce(class: &Class, run: &Run, usage: Option<Usage>, json: bool) -> Result<(), Failure> {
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
    let report = usage.iter().fold(report, |report, usage| merged(report, &usage.to_json()));
    if !run.verified {
        let message = format!("class {} is not verified: zeta is {}", class.name, run.zeta);
        return Err(Failure::new(status, message).with_details(report));
    }
    if json {
        return console::print_json(&report);
    }
    let rows = [
        ("A", format!("{0} × {0}, {1} non-zeros, in {2}", class.order, run.nonzeros, run.storage)),
        ("outer steps", class.steps.to_string()),
        ("zeta", format!("{:.13}", run.zeta)),
        ("time", format!("{:.3} s", run.seconds)),
        ("Mop/s", format!("{:.0}", run.mops)),
    ];
    summary::tell_table(format_args!("NAS CG, class {}: verified", class.name), &rows, usage.as_ref());
    Ok(())
}
