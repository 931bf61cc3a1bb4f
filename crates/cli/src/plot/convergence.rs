//! The error after each iteration or correction.

use super::{Area, BLUE, Drawn, FONT, ORANGE, chart};
use backsolve::{Report, Setback};
use plotters::prelude::*;

/// A longer history is thinned, and a shorter one gets markers.
const MOST_POINTS: usize = 2000;
const MARKED_POINTS: usize = 40;
/// Where an error of exactly zero is drawn.
const LEAST_EXPONENT: f64 = -20.0;

pub fn draw(panel: &Area<'_>, report: &Report) -> Drawn {
    let (step, measure) = match report.residual {
        Some(_) => ("iteration", "relative residual, estimated"),
        None => ("correction", "backward error"),
    };
    let only = [(report.iterations, report.residual.unwrap_or(report.backward_error))];
    let history = if report.history.is_empty() { &only[..] } else { &report.history[..] };
    let thinned = history.chunks(history.len().div_ceil(MOST_POINTS)).filter_map(<[_]>::last);
    let points: Vec<_> = thinned
        .filter(|point| point.1.is_finite())
        .map(|&(step, error)| (step as f64, error.log10().max(LEAST_EXPONENT)))
        .collect();
    let (low, high) = points
        .iter()
        .fold((0f64, LEAST_EXPONENT), |(low, high), point| (low.min(point.1), high.max(point.1)));
    let (last, (low, high)) = (
        history[history.len() - 1].0.max(1) as f64,
        ((low - 0.1).floor(), (high + 0.1).max(low + 1.0).ceil()),
    );

    let caption =
        report.preconditioner.map_or("Convergence".into(), |name| format!("Convergence, with {name}"));
    let mut chart = chart(panel, &caption).build_cartesian_2d(0.0..last, low..high)?;
    let mut mesh = chart.configure_mesh();
    let mesh = mesh.max_light_lines(0).y_labels(((high - low) as usize + 1).min(10)).label_style((FONT, 15));
    let mesh = mesh.x_labels((last as usize + 1).min(8)).x_label_formatter(&|step| format!("{step:.0}"));
    mesh.x_desc(step).y_desc(measure).y_label_formatter(&|exponent| format!("1e{exponent:.0}")).draw()?;
    for attempt in &report.abandoned {
        if let (Setback::Iteration { preconditioner, iterations, .. }, Some(_)) =
            (attempt.reason, report.residual)
        {
            let name = format!(" {} with {} ends", attempt.method, preconditioner.unwrap_or("none"));
            let (at, level) =
                (last.min(iterations as f64), low + (high - low) * (0.06 + 0.3 * iterations as f64 / last));
            chart.draw_series(LineSeries::new([(at, low), (at, high)], ORANGE))?;
            chart.draw_series([Text::new(name, (at, level), (FONT, 14))])?;
        }
    }
    let marker = if points.len() <= MARKED_POINTS { 3 } else { 0 };
    chart.draw_series(LineSeries::new(points, BLUE.filled().stroke_width(2)).point_size(marker)).map(drop)
}
