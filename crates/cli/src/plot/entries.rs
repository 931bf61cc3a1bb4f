//! A matrix's pattern and magnitudes. Entries are pooled in cells, so the picture's size does not depend on theirs.

use super::{Area, BLUE, Drawn, FONT, chart};
use crate::matrix::Matrix;
use backsolve::{Scalar, c64};
use plotters::prelude::*;
use std::fmt;

/// The most cells along a side.
const SIDE: usize = 160;
/// Runs of one shade are one shape, so few shades make a small file.
const SHADES: usize = 12;
const KEY_HEIGHT: u32 = 50;

pub struct Cells {
    shape: (usize, usize),
    /// The rows and columns of the matrix in a cell.
    span: (usize, usize),
    /// By rows, the non-zeros in each cell and the largest of their sizes.
    cells: Vec<Vec<(usize, f64)>>,
}

impl Cells {
    pub fn new<T: Scalar>(a: &Matrix<T>) -> Self {
        let shape = a.shape();
        let span = (shape.0.div_ceil(SIDE).max(1), shape.1.div_ceil(SIDE).max(1));
        let mut cells = vec![vec![(0, 0f64); shape.1.div_ceil(span.1)]; shape.0.div_ceil(span.0)];
        a.for_each(|i, j, entry| {
            let (count, largest) = &mut cells[i / span.0][j / span.1];
            *count += usize::from(entry != T::ZERO);
            *largest = largest.max(entry.cast::<c64>().modulus().min(f64::MAX));
        });
        Cells { shape, span, cells }
    }

    pub(super) fn draw(&self, left: &Area<'_>, right: &Area<'_>) -> Drawn {
        let pale_to_full = |share: f64| BLUE.mix(0.35 + 0.65 * share);
        let dark_is_large = |share: f64| ViridisRGB::get_color(1.0 - share).to_rgba();
        let pooled = |what: &str| match self.span {
            (1, 1) => String::new(),
            (rows, cols) => format!(": {what} in each {rows} × {cols}"),
        };
        let count = |count: f64| format!("{count:.0}");
        self.draw_panel(
            left,
            &format!("Pattern{}", pooled("non-zeros")),
            |cell| cell.0 as f64,
            (pale_to_full, count),
        )?;
        let size = |size: f64| format!("{size:.1e}");
        self.draw_panel(
            right,
            &format!("Magnitudes{}", pooled("the largest")),
            |cell| cell.1,
            (dark_is_large, size),
        )
    }

    /// Shades each cell that is not empty by the logarithm of its `value`.
    fn draw_panel(
        &self,
        panel: &Area<'_>,
        caption: &str,
        value: impl Fn(&(usize, f64)) -> f64,
        (colour, label): (impl Fn(f64) -> RGBAColor, impl Fn(f64) -> String),
    ) -> Drawn {
        let values = self.cells.iter().flatten().filter(|cell| cell.0 > 0).map(&value);
        let (least, most) =
            values.fold((f64::MAX, 0f64), |(least, most), value| (least.min(value), most.max(value)));
        let shade = |cell: &(usize, f64)| {
            let share =
                if least < most { (value(cell).ln() - least.ln()) / (most.ln() - least.ln()) } else { 1.0 };
            (cell.0 > 0).then(|| (share * (SHADES - 1) as f64).round() as usize)
        };
        let paint = |shade: usize| colour(shade as f64 / (SHADES - 1) as f64).filled();

        // Rows and columns count from 1, as in files, and rows run down.
        let (picture, key) = panel.split_vertically(panel.dim_in_pixel().1 - KEY_HEIGHT);
        let edge = |cell: usize, span: usize, len: usize| (cell * span).min(len) as f64 + 0.5;
        let [rows, cols] = [self.shape.0, self.shape.1].map(|len| len.max(1));
        let mut chart = chart(&picture, caption)
            .build_cartesian_2d(0.5..cols as f64 + 0.5, -(rows as f64 + 0.5)..-0.5)?;
        let (mut mesh, index) = (chart.configure_mesh(), |place: &f64| format!("{:.0}", place.abs()));
        let mesh = mesh.disable_mesh().x_labels(cols.min(6)).y_labels(rows.min(8)).label_style((FONT, 15));
        mesh.x_desc("column").y_desc("row").x_label_formatter(&index).y_label_formatter(&index).draw()?;
        for (i, cells) in self.cells.iter().enumerate() {
            let (shades, mut end): (Vec<_>, _) = (cells.iter().map(shade).collect(), 0);
            chart.draw_series(shades.chunk_by(PartialEq::eq).filter_map(|run| {
                end += run.len();
                let corner = |j, i| (edge(j, self.span.1, cols), -edge(i, self.span.0, rows));
                Some(Rectangle::new([corner(end - run.len(), i), corner(end, i + 1)], paint(run[0]?)))
            }))?;
        }

        if least < most {
            let (left, width) = (170, 22);
            for (shade, x) in (0..SHADES).zip((left..).step_by(width)) {
                key.draw(&Rectangle::new([(x, 6), (x + width as i32, 22)], paint(shade)))?;
            }
            let lowest = label(least);
            key.draw_text(&lowest, &(FONT, 15).into(), (left - 8 - 7 * lowest.len() as i32, 8))?;
            key.draw_text(&label(most), &(FONT, 15).into(), (left + 8 + (SHADES * width) as i32, 8))?;
        } else if least == most && (self.span != (1, 1) || most != 1.0) {
            key.draw_text(&format!("all {}", label(most)), &(FONT, 15).into(), (270, 8))?;
        }
        Ok(())
    }
}

impl fmt::Display for Cells {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let nonzeros: usize = self.cells.iter().flatten().map(|cell| cell.0).sum();
        write!(f, "{} × {}, {nonzeros} non-zeros", self.shape.0, self.shape.1)
    }
}
