//! `backsolve plan`.

mod traffic;

use crate::args::{self, PlanFactors};
use crate::console;
use crate::failure::Failure;
use backsolve::cluster::{Plan, Prediction};
use backsolve::{Method, Status};
use serde_json::{Value, json};
use std::io::{self, Write};

pub fn run(args: &args::Plan, json: bool) -> Result<(), Failure> {
    match args {
        args::Plan::Lu(args) => predict(Method::Lu, args, json),
        args::Plan::Cholesky(args) => predict(Method::Cholesky, args, json),
        args::Plan::Product(args) => traffic::run(args, json),
    }
}

fn predict(method: Method, args: &PlanFactors, json: bool) -> Result<(), Failure> {
    let plan = args.engine.solver().method(method).plan(args.n.get(), args.mbits, args.hosts.get())?;
    if !json {
        return console::print(|out| {
            let (n, mbits, Plan { precision, gflops, .. }) = (args.n, args.mbits, &plan);
            writeln!(
                out,
                "{method} of order {n}, {precision} factors, {gflops:.1} Gflop/s a host, {mbits} Mb/s"
            )?;
            table(out, &plan)
        });
    }
    console::print_json(&json!({
        "status": Status::Solved.name(),
        "method": method.name(),
        "n": args.n,
        "mbits": args.mbits,
        "precision": plan.precision,
        "gflops": plan.gflops,
        "best_hosts": plan.best,
        "predictions": plan.predictions.iter().map(to_json).collect::<Value>(),
    }))
}

fn to_json(prediction: &Prediction) -> Value {
    json!({
        "hosts": prediction.hosts,
        "block": prediction.block,
        "compute_seconds": prediction.compute_seconds,
        "communication_seconds": prediction.communication_seconds,
        "seconds": prediction.seconds(),
    })
}

fn table(out: &mut impl Write, plan: &Plan) -> io::Result<()> {
    writeln!(out, "hosts  block   compute s  communication s     total s")?;
    for row @ Prediction { hosts, block, compute_seconds, communication_seconds, .. } in &plan.predictions {
        writeln!(
            out,
            "{hosts:>5}{block:>7}{compute_seconds:>12.3}{communication_seconds:>17.3}{:>12.3}",
            row.seconds()
        )?;
    }
    writeln!(out, "best: {} {}", plan.best, if plan.best == 1 { "host" } else { "hosts" })
}
