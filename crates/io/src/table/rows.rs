//! Reads rows of numbers, each of which must fit the layout.

use super::cells::{Cell, Cells, is_comment};
use super::layout::Layout;
use super::marks::{Marks, require_uncut};
use super::skipped::Skipped;
use super::value::{self, Kind, is_one_of};
use crate::Cause;
use crate::grow::{extend, make_room, push};
use crate::text::number::{Fault, unsigned};
use crate::text::{Line, quoted};

/// What spreadsheets call a row that sums the others.
const TOTALS: &[&str] = &["total", "totals", "grand total", "sum"];

/// The contents of a run of lines.
#[derive(Default)]
pub struct Rows {
    /// Row after row.
    pub real: Vec<f64>,
    /// Up to the last cell that has an imaginary part.
    pub imaginary: Vec<f64>,
    pub marks: Marks,
    pub comments: Skipped,
    /// Empty rows that have numbers below them.
    pub gaps: Skipped,
    /// Those that have none so far.
    last_gaps: Skipped,
    /// The line of the last row, if it is labelled as a total.
    pub total: Option<u64>,
}

impl Rows {
    /// Moves the contents of `later` to the end, and leaves it its memory.
    pub fn append(&mut self, later: &mut Rows) -> Result<(), Cause> {
        if !later.imaginary.is_empty() {
            self.align_imaginary(self.real.len())?;
            extend(&mut self.imaginary, &later.imaginary)?;
        }
        if !later.real.is_empty() {
            self.total = later.total;
            self.gaps.append(std::mem::take(&mut self.last_gaps));
        }
        extend(&mut self.real, &later.real)?;
        self.marks.append(std::mem::take(&mut later.marks));
        self.comments.append(std::mem::take(&mut later.comments));
        self.gaps.append(std::mem::take(&mut later.gaps));
        self.last_gaps.append(std::mem::take(&mut later.last_gaps));
        later.real.clear();
        later.imaginary.clear();
        Ok(())
    }

    fn align_imaginary(&mut self, len: usize) -> Result<(), Cause> {
        let zeros = len - self.imaginary.len();
        make_room(&mut self.imaginary, zeros)?;
        self.imaginary.resize(len, 0.0);
        Ok(())
    }

    pub fn read<'a>(&mut self, lines: impl Iterator<Item = Line<'a>>, layout: &Layout) -> Result<(), Cause> {
        for line in lines {
            let mut cells = Cells::new(line.text, layout.separator);
            if is_comment(line.text) {
                require_no_row(line, cells, layout)?;
                self.comments.add(line.number);
            } else if line.number < layout.first_line {
                continue;
            } else if is_gap(line, &cells, layout) {
                self.last_gaps.add(line.number);
            } else {
                self.gaps.append(std::mem::take(&mut self.last_gaps));
                let is_total = |label: Cell<'_>| is_one_of(label.text, TOTALS);
                self.total = cells.clone().take(layout.margin).any(is_total).then_some(line.number);
                skip_margin(line, &mut cells, layout)?;
                self.read_numbers(line, cells, layout)?;
            }
        }
        Ok(())
    }

    fn read_numbers(&mut self, line: Line<'_>, mut cells: Cells<'_>, layout: &Layout) -> Result<(), Cause> {
        let commas_may_cut = layout.separator == b',' && !layout.is_declared && !layout.has_header;
        make_room(&mut self.real, layout.cols)?;
        let mut before: &[u8] = &[];
        for col in 0..layout.cols {
            if let Some((text, value)) = cells.next_plain() {
                if commas_may_cut {
                    require_uncut(&line, std::mem::replace(&mut before, text), text)?;
                }
                self.marks.see_plain(line.number, text);
                self.real.push(value);
            } else {
                before = &[];
                let cell = cells.next().ok_or_else(|| ragged(line, col, layout))?;
                self.read_unusual(line, layout.margin + col + 1, cell.text)?;
            }
        }
        if let Some((last, _)) = cells.enumerate().filter(|(_, cell)| !cell.is_empty()).last() {
            return Err(ragged(line, layout.cols + last + 1, layout));
        }
        self.marks.see_row(line.text);
        Ok(())
    }

    fn read_unusual(&mut self, line: Line<'_>, column: usize, text: &[u8]) -> Result<(), Cause> {
        let (real, imaginary) = value::parse(text).map_err(|fault| unreadable(line, column, text, fault))?;
        if let Some(imaginary) = imaginary {
            self.align_imaginary(self.real.len())?;
            push(&mut self.imaginary, imaginary)?;
        }
        self.marks.see(line.number, text);
        self.real.push(real);
        Ok(())
    }
}

/// In one column, pandas writes a missing value as `""`.
#[inline]
fn is_gap(line: Line<'_>, cells: &Cells<'_>, layout: &Layout) -> bool {
    !line.text.first().is_some_and(u8::is_ascii_digit)
        && cells.clone().all(|cell| cell.is_empty() && !(cell.is_quoted && layout.cols == 1))
}

fn skip_margin(line: Line<'_>, cells: &mut Cells<'_>, layout: &Layout) -> Result<(), Cause> {
    for (column, cell) in (1..).zip(cells.take(layout.margin)).skip(usize::from(layout.is_margin_marked)) {
        let text = || quoted(cell.text);
        match Kind::of(cell) {
            Kind::Empty | Kind::Label => {}
            Kind::Number => {
                return Err(line.error(format!(
                    "column {column} has the number {}, but labels or empty cells in other rows",
                    text()
                )));
            }
            Kind::Spoiled => return Err(unreadable(line, column, cell.text, Fault::NotANumber)),
        }
    }
    Ok(())
}

/// Where rows have labels, one such as `#3` must not pass for a comment.
fn require_no_row(line: Line<'_>, cells: Cells<'_>, layout: &Layout) -> Result<(), Cause> {
    let mut kinds = cells.skip(layout.margin).map(Kind::of).filter(|&kind| kind != Kind::Empty);
    if layout.margin > 0
        && (0..layout.cols).all(|_| kinds.next() == Some(Kind::Number))
        && kinds.next().is_none()
    {
        return Err(
            line.error("this may be a comment or a labelled row; delete it, or put its label in quotes")
        );
    }
    Ok(())
}

#[cold]
fn unreadable(line: Line<'_>, column: usize, text: &[u8], fault: Fault) -> Cause {
    let is_grouped = String::from_utf8_lossy(unsigned(text))
        .chars()
        .all(|c| c.is_ascii_digit() || c.is_whitespace() || ".,'’_\u{fffd}".contains(c))
        && unsigned(text).windows(4).any(|group| !group[0].is_ascii_digit() && value::is_digits(&group[1..]));
    line.error(match text {
        [] => format!("column {column} is empty; write 0 for a zero"),
        _ if value::is_missing(text) => format!("column {column} has the missing value {}", quoted(text)),
        _ if is_grouped => {
            format!("column {column}: {}; write it with no thousands separators", fault.describe(text))
        }
        _ => format!("column {column}: {}", fault.describe(text)),
    })
}

#[cold]
fn ragged(line: Line<'_>, found: usize, layout: &Layout) -> Cause {
    let is_plain = |byte: &u8| byte.is_ascii_digit() || b",.-".contains(byte);
    let may_be_cut = layout.separator == b',' && line.text.trim_ascii().iter().all(is_plain);
    line.error(format!(
        "this row has {found} value{} where others have {}: {}{}",
        if found == 1 { "" } else { "s" },
        layout.cols,
        quoted(line.text),
        if may_be_cut {
            "; a decimal comma or a thousands separator would count as a separator here"
        } else {
            ""
        }
    ))
}
