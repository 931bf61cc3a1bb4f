//! Each rank's time.

use super::{Area, BLUE, Drawn, FONT, ORANGE, chart};
use backsolve::cluster::RankReport;
use plotters::prelude::*;

/// The part of the height that is left for the legend.
const HEADROOM: f64 = 1.25;

pub fn draw(panel: &Area<'_>, ranks: &[RankReport]) -> Drawn {
    let edges = |rank: &RankReport| [0.0, rank.compute_seconds, rank.seconds()].map(|seconds| 1e3 * seconds);
    let longest = ranks.iter().map(|rank| edges(rank)[2]).fold(1e-3, f64::max);
    let mut chart = chart(panel, "Time of each rank")
        .build_cartesian_2d(-0.5..ranks.len() as f64 - 0.5, 0.0..HEADROOM * longest)?;
    let mut mesh = chart.configure_mesh();
    let mesh = mesh.disable_x_mesh().max_light_lines(0).x_labels(ranks.len().min(16)).label_style((FONT, 15));
    mesh.x_desc("rank")
        .y_desc("milliseconds")
        .x_label_formatter(&|rank| format!("{:.0}", rank.abs()))
        .draw()?;
    for (part, (label, colour)) in
        [("compute", BLUE), ("communication, with waiting", ORANGE)].into_iter().enumerate()
    {
        let bars = ranks.iter().map(edges).zip(0u32..).map(|(edges, rank)| {
            Rectangle::new(
                [(f64::from(rank) - 0.4, edges[part]), (f64::from(rank) + 0.4, edges[part + 1])],
                colour.filled(),
            )
        });
        chart
            .draw_series(bars)?
            .label(label)
            .legend(move |(x, y)| Rectangle::new([(x, y - 6), (x + 14, y + 6)], colour.filled()));
    }
    chart
        .configure_series_labels()
        .position(SeriesLabelPosition::UpperRight)
        .label_font((FONT, 15))
        .background_style(WHITE)
        .draw()
}
