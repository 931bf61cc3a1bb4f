//! The report of a solved system, for people and as JSON.

use crate::cluster::Usage;
use crate::console;
use crate::failure::Failure;
use crate::input::Remarks;
use crate::json::{abandoned, merged, with_report};
use backsolve::{Method, Report, Scalar, Solution, Structure};
use serde_json::{Value, json};
use std::fmt::{self, Display};

pub struct Summary {
    report: Report,
    rows: usize,
    cols: usize,
    right_hand_sides: usize,
    scalar: &'static str,
    /// Where A and B came from.
    a: String,
    b: String,
    /// Those of a sparse A.
    pub nonzeros: Option<usize>,
    remarks: Remarks,
    why: Option<String>,
    gflops: Option<f64>,
    usage: Option<Usage>,
}

impl Summary {
    pub fn new<T: Scalar>(solution: Solution<T>, rows: usize, a: impl ToString, b: impl ToString) -> Self {
        Summary {
            rows,
            cols: solution.x.rows(),
            right_hand_sides: solution.x.cols(),
            report: solution.report,
            scalar: T::NAME,
            a: a.to_string(),
            b: b.to_string(),
            nonzeros: None,
            remarks: Remarks::default(),
            why: None,
            gflops: None,
            usage: None,
        }
    }

    /// Adds how the files were read, and why the method ran.
    pub fn with_remarks(self, remarks: Remarks, is_automatic: bool) -> Self {
        let why = if is_automatic
            || self.report.abandoned.iter().any(|attempt| attempt.method != self.report.method)
        {
            self.report.why()
        } else {
            Some("the options asked for it".into())
        };
        Summary { remarks, why, ..self }
    }

    /// For a solution that has only this rank's rows of X.
    pub fn on_cluster(self, usage: Usage) -> Self {
        Summary { cols: self.rows, nonzeros: usage.nonzeros(), usage: Some(usage), ..self }
    }

    /// Adds the rate, for a solve that counts as so many operations.
    pub fn crediting(self, operations: f64) -> Self {
        Summary { gflops: Some(operations / self.report.seconds / 1e9), ..self }
    }

    pub fn announce(&self, json: bool) -> Result<(), Failure> {
        if json {
            return console::print_json(&self.to_json());
        }
        console::tell(self);
        Ok(())
    }

    fn to_json(&self) -> Value {
        let report = &self.report;
        let details = json!({
            "n": self.cols,
            "right_hand_sides": self.right_hand_sides,
            "scalar": self.scalar,
            "a": self.a,
            "b": self.b,
            "why": self.why,
            "digits": report.digits(),
            "equilibrated": report.equilibrated,
            "kernels": report.kernels,
            "abandoned": abandoned(report),
        });
        let mut object = merged(with_report(details, report), &self.remarks.to_json());
        if let Some(nonzeros) = self.nonzeros {
            object["nonzeros"] = nonzeros.into();
        }
        if let Some(rank) = report.rank {
            object["rank"] = rank.into();
            object["m"] = self.rows.into();
        }
        if let Some(gflops) = self.gflops {
            object["gflops"] = gflops.into();
        }
        self.usage.iter().fold(object, |object, usage| merged(object, &usage.to_json()))
    }
}

/// A benchmark's report for people.
pub fn tell_table(heading: impl Display, rows: &[(&str, String)], usage: Option<&Usage>) {
    let rows: String = rows.iter().map(|(label, text)| format!("\n  {label:<16}{text}")).collect();
    console::tell(format_args!("{heading}{rows}{}", usage.map(Usage::to_string).unwrap_or_default()));
}

/// A method and its precision, for people.
pub fn describe(method: Method, precision: &str) -> String {
    if method.is_iterative() {
        format!("{method}, in {precision}")
    } else {
        format!("{method}, {precision} factors")
    }
}

fn digits_to_trust(report: &Report) -> Option<String> {
    let caveat = match report.structure {
        Structure::Tridiagonal | Structure::Band { .. } => ", unless A's columns differ in size",
        _ => "",
    };
    match (report.digits(), report.residual) {
        (Some(0), _) => Some("perhaps none: A is too ill-conditioned".into()),
        (Some(digits), _) => Some(format!("trust about {digits}, in the largest entries of X{caveat}")),
        (None, Some(residual)) if report.method.is_iterative() => Some(format!(
            "the error is at most {residual:.0e} times A's condition, which --method lu estimates"
        )),
        (None, _) => None,
    }
}

impl Display for Summary {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Summary { report, rows, cols, .. } = self;
        let sense = if report.rank.is_some() { " by least squares" } else { "" };
        write!(f, "solved A X = B{sense} in {}", self.scalar)?;
        let mut row = |label: &str, text: fmt::Arguments<'_>| write!(f, "\n  {label:<16}{text}");
        row("A", format_args!("{rows} × {cols}, {}", self.a))?;
        if let Some(nonzeros) = self.nonzeros {
            row("non-zeros", format_args!("{nonzeros}"))?;
        }
        row("B", format_args!("{rows} × {}, {}", self.right_hand_sides, self.b))?;
        self.remarks.notes.iter().try_for_each(|note| row("note", format_args!("{note}")))?;
        for attempt in &report.abandoned {
            row("abandoned", format_args!("{attempt}"))?;
        }
        if report.structure != Structure::General {
            row("structure", format_args!("{}", report.structure))?;
        }
        let scaling = if report.equilibrated { ", equilibrated" } else { "" };
        row("method", format_args!("{}{scaling}", describe(report.method, report.precision)))?;
        self.why.iter().try_for_each(|why| row("why", format_args!("{why}")))?;
        if let Some(preconditioner) = report.preconditioner {
            row("preconditioner", format_args!("{preconditioner}"))?;
        }
        if let Some(rank) = report.rank {
            row("rank", format_args!("{rank} of {}", rows.min(cols)))?;
        }
        row("iterations", format_args!("{}", report.iterations))?;
        row("backward error", format_args!("{:.1e}", report.backward_error))?;
        if let Some(residual) = report.residual {
            row("residual", format_args!("{residual:.1e}"))?;
        }
        if let Some(rcond) = report.rcond {
            row("rcond", format_args!("{rcond:.1e}"))?;
        }
        digits_to_trust(report).iter().try_for_each(|digits| row("digits", format_args!("{digits}")))?;
        let time = std::time::Duration::from_secs_f64(report.seconds);
        row("time", format_args!("{time:.1?}, on {} kernels", report.kernels))?;
        self.gflops.map_or(Ok(()), |gflops| row("Gflop/s", format_args!("{gflops:.1}")))?;
        self.usage.iter().try_for_each(|usage| usage.fmt(f))
    }
}
