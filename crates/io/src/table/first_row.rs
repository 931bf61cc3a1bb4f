//! A first row that counts, such as the 0, 1, 2, … that pandas writes above columns with no names.

use super::cells::{Cell, Cells, is_comment};
use super::head::Head;
use super::layout::Layout;
use super::record::counts_from;
use super::value::{is_digits, is_whole};
use crate::{Cause, Expected};

/// What the first row of numbers is.
#[derive(Clone, Copy)]
pub enum FirstRow {
    Numbers,
    /// It counts from 0, but the table is square with it.
    LikelyNumbers {
        line: u64,
    },
    Labels {
        line: u64,
    },
}

impl FirstRow {
    /// Only the spelling of the other `rows`, and the shape, can tell. Where they do not, it is an error.
    pub fn of(head: &Head, layout: &Layout, rows: usize, expected: Expected) -> Result<Self, Cause> {
        let mut lines =
            head.lines().filter(|line| line.number >= layout.first_line && !is_comment(line.text));
        let Some(first) = lines.next().filter(|_| rows > 1 && !layout.has_header) else {
            return Ok(FirstRow::Numbers);
        };
        let numbers =
            |text| Cells::new(text, layout.separator).skip(layout.margin).filter(|cell| !cell.is_empty());
        let Some(start) = start_of_count(numbers(first.text)) else { return Ok(FirstRow::Numbers) };

        let others: Vec<Cell<'_>> = lines.flat_map(|line| numbers(line.text)).take(1 << 16).collect();
        let whole = others.iter().filter(|cell| is_whole(cell.text)).count();
        let stands_out = whole == 0;
        // A program that writes `2.0` would have written `0.0` too.
        let keeps_points = others.iter().any(|cell| cell.text.ends_with(b".0"));
        let (cols, line) = (layout.cols, first.number);
        let is_square_without = cols > 1 && rows == cols + 1;
        let wanted = match expected {
            Expected::Any => None,
            Expected::Square => Some(cols),
            Expected::Rows(rows) => Some(rows),
        };
        let found = match start {
            1.. => (!(is_square_without && stands_out)).then_some(FirstRow::Numbers),
            // pandas spells all of one column in the same way.
            0 if cols == 1 && (1..others.len()).contains(&whole) => Some(FirstRow::Numbers),
            0 if stands_out && keeps_points && rows != cols => Some(FirstRow::Labels { line }),
            0 if expected == Expected::Square && rows == cols => Some(FirstRow::LikelyNumbers { line }),
            0 if wanted == Some(rows) => Some(FirstRow::Numbers),
            0 if wanted == Some(rows - 1) && rows != cols => Some(FirstRow::Labels { line }),
            0 if stands_out => (is_square_without && cols > 2).then_some(FirstRow::Labels { line }),
            0 => (rows == cols).then_some(FirstRow::LikelyNumbers { line }),
        };
        found.ok_or_else(|| {
            first.error(format!(
                "a first row that counts from {start} may be numbers, or column labels such as pandas writes; \
                 write {start}.0 if it is numbers, or else start the line with #, or save with `header=False`"
            ))
        })
    }

    pub fn note(self) -> Option<String> {
        match self {
            FirstRow::Numbers => None,
            FirstRow::LikelyNumbers { line } => {
                Some(format!("line {line} counts from 0, as pandas' labels do, and was kept as numbers"))
            }
            FirstRow::Labels { line } => Some(format!("line {line} was taken as column labels")),
        }
    }
}

/// The first of the cells, if they are whole numbers that rise by one.
fn start_of_count<'a>(cells: impl Iterator<Item = Cell<'a>> + Clone) -> Option<u32> {
    let first = cells.clone().next().filter(|cell| is_digits(cell.text))?;
    let start: u32 = str::from_utf8(first.text).ok()?.parse().ok()?;
    counts_from(start.into(), cells).then_some(start)
}
