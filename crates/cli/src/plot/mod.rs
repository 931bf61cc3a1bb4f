//! Pictures, as SVG.

mod convergence;
mod entries;
mod ranks;

pub use entries::Cells;

use crate::failure::Failure;
use backsolve::{Report, Status};
use backsolve_io::Destination;
use plotters::coord::Shift;
use plotters::prelude::*;
use std::path::Path;

const PANEL: (u32, u32) = (560, 480);
const TITLE_HEIGHT: u32 = 36;
/// Of a longer name, the end is kept.
const LONGEST_NAME: usize = 48;
const FONT: &str = "sans-serif";
/// These stay apart for readers who do not tell red from green.
const BLUE: RGBColor = RGBColor(0, 114, 178);
const ORANGE: RGBColor = RGBColor(230, 159, 0);

type Area<'a> = DrawingArea<SVGBackend<'a>, Shift>;
type Drawn = Result<(), DrawingAreaErrorKind<std::io::Error>>;

/// A place for a picture, checked before the work that it shows.
pub struct Plot {
    destination: Destination,
}

impl Plot {
    pub fn new(path: &Path) -> Result<Self, Failure> {
        if !path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("svg")) {
            let problem = format!("{}: a plot is SVG, so its name must end in .svg", path.display());
            return Err(Failure::new(Status::InvalidInput, problem));
        }
        Ok(Plot { destination: Destination::new(path)? })
    }

    /// Where the entries of the matrix `name` lie, and how large they are.
    pub fn entries(&self, name: &str, cells: &Cells) -> Result<(), Failure> {
        self.draw(&format!("{}: {cells}", shortened(name)), 2, |panels| cells.draw(&panels[0], &panels[1]))
    }

    /// How a solve with the matrix `name` went.
    pub fn solve(&self, name: &str, report: &Report) -> Result<(), Failure> {
        let title =
            format!("{}: {}", shortened(name), crate::summary::describe(report.method, report.precision));
        self.draw(&title, 1 + usize::from(!report.ranks.is_empty()), |panels| {
            convergence::draw(&panels[0], report)?;
            panels.get(1).map_or(Ok(()), |panel| ranks::draw(panel, &report.ranks))
        })
    }

    /// A solve that gave no answer and has no history, so the matrix's `cells` are all that can be shown.
    pub fn refusal(&self, name: &str, status: Status, cells: Option<&Cells>) -> Result<(), Failure> {
        let title = format!("{}: {}", shortened(name), status.name().replace('_', " "));
        match cells {
            Some(cells) => self.draw(&title, 2, |panels| cells.draw(&panels[0], &panels[1])),
            None => self.draw(&title, 1, |panels| {
                panels[0].draw_text("There is no convergence to draw.", &(FONT, 15).into(), (16, 12))
            }),
        }
    }

    fn draw(
        &self,
        title: &str,
        panels: usize,
        draw: impl FnOnce(&[Area<'_>]) -> Drawn,
    ) -> Result<(), Failure> {
        let mut svg = String::new();
        let whole = || {
            let page = SVGBackend::with_string(&mut svg, (PANEL.0 * panels as u32, PANEL.1 + TITLE_HEIGHT))
                .into_drawing_area();
            page.fill(&WHITE)?;
            let (heading, body) = page.split_vertically(TITLE_HEIGHT);
            heading.draw_text(title, &(FONT, 19).into(), (16, 12))?;
            draw(&body.split_evenly((1, panels)))?;
            page.present()
        };
        whole()
            .map_err(|error| Failure::new(Status::Unavailable, format!("cannot draw the plot: {error}")))?;
        Ok(self.destination.write(|out| out.write_all(svg.as_bytes()))?)
    }
}

/// The library escapes markup, but XML has no way to hold control characters.
fn shortened(name: &str) -> String {
    let skipped = name.chars().count().saturating_sub(LONGEST_NAME);
    let is_text = |letter: char| !letter.is_control() && !matches!(letter, '\u{FFFE}' | '\u{FFFF}');
    let kept = name
        .chars()
        .skip(skipped)
        .map(|letter| if is_text(letter) { letter } else { char::REPLACEMENT_CHARACTER });
    (skipped > 0).then_some('…').into_iter().chain(kept).collect()
}

/// A chart with the margins that all share.
fn chart<'a, 'b>(panel: &'a Area<'b>, caption: &str) -> ChartBuilder<'a, 'static, SVGBackend<'b>> {
    let mut chart = ChartBuilder::on(panel);
    chart
        .caption(caption, (FONT, 17))
        .margin(14)
        .margin_right(28)
        .x_label_area_size(44)
        .y_label_area_size(72);
    chart
}
