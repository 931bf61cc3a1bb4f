//! The lines at the head of a table, each as the kinds of its cells, and what they show together.

use super::cells::{BLANKS, Cell, Cells};
use super::head::may_group;
use super::value::{Kind, has_fraction, is_digits, is_one_of};
use crate::Cause;
use crate::text::number::{Fault, lacks_exponent_letter};
use crate::text::{Line, quoted};
use std::cmp::Reverse;

/// What programs call the first two columns of a sparse matrix's entries.
const PLACE_NAMES: [&[&str]; 2] = [&["row", "rows", "i"], &["col", "cols", "column", "j"]];

/// A line that is neither empty nor a comment.
pub struct Record<'a> {
    pub line: Line<'a>,
    separator: u8,
    /// Those of its cells, without the empty ones at the end.
    pub kinds: Vec<Kind>,
}

impl<'a> Record<'a> {
    pub fn new(line: Line<'a>, separator: u8) -> Option<Self> {
        let mut kinds: Vec<_> = Cells::new(line.text, separator).map(Kind::of).collect();
        kinds.truncate(kinds.iter().rposition(|&kind| kind != Kind::Empty)? + 1);
        Some(Record { line, separator, kinds })
    }

    pub fn cells(&self) -> Cells<'a> {
        Cells::new(self.line.text, self.separator)
    }

    pub fn first(&self) -> Cell<'a> {
        self.cells().next().unwrap_or_default()
    }

    pub fn width(&self) -> usize {
        self.kinds.len()
    }

    /// How many cells come before its first number.
    fn margin(&self) -> Option<usize> {
        self.kinds.iter().position(|&kind| kind == Kind::Number)
    }

    fn has_numbers(&self) -> bool {
        self.kinds.iter().any(|kind| matches!(kind, Kind::Number | Kind::Spoiled))
    }

    pub fn labels_entries(&self) -> bool {
        self.width() == 3
            && self.cells().zip(PLACE_NAMES).all(|(cell, names)| is_one_of(cell.text, names))
            && !self.cells().any(|cell| is_one_of(cell.text, &["k"]))
    }

    /// Whether it cannot be a faulty row of a table with this margin and width.
    pub fn is_heading(&self, margin: usize, width: usize) -> bool {
        let count = |wanted| self.kinds.iter().filter(|&&kind| kind == wanted).count();
        let starts_with_word = self.kinds.iter().find(|&&kind| kind != Kind::Empty) == Some(&Kind::Label);
        let is_sentence =
            self.separator == BLANKS && count(Kind::Label) > (margin + 1).max(count(Kind::Number));
        let is_aside = margin == 0 && self.width() != width && count(Kind::Number) < width.max(2);
        // Such as `about 1.5` above one column.
        let is_annotated = width == 1 && count(Kind::Number) == 1 && has_fraction(self.line.text);
        // A row of units may hold `-` or `1/s`.
        let is_words =
            count(Kind::Number) == 0 && self.kinds.iter().skip(margin).any(|&kind| kind == Kind::Label);
        !self.has_numbers() || is_words || is_sentence || starts_with_word && is_aside && !is_annotated
    }
}

/// The margin and the width that most rows have. Of equals, the one with the most numbers.
pub fn usual_shape(records: &[Record<'_>]) -> Result<(usize, usize), Cause> {
    let shapes: Vec<_> = records
        .iter()
        .filter_map(|record| {
            let margin = record.margin()?;
            Some((record.kinds[margin..].iter().all(|&kind| kind == Kind::Number), margin, record.width()))
        })
        .collect();
    let rank = |shape: &&(bool, usize, usize)| {
        let &&(is_clean, margin, width) = shape;
        (is_clean, shapes.iter().filter(|other| other == shape).count(), Reverse(margin), width)
    };
    if let Some(&(_, margin, width)) = shapes.iter().max_by_key(rank) {
        return Ok((margin, width));
    }
    let record = records.iter().find(|record| record.has_numbers()).or(records.first());
    Err(record.map_or_else(|| Cause::invalid("the file is empty, or holds only comments"), why_no_numbers))
}

fn why_no_numbers(Record { line, .. }: &Record<'_>) -> Cause {
    let mut words = line.text.split(|byte| byte.is_ascii_whitespace() || b",;".contains(byte));
    let text = quoted(line.text);
    line.error(if line.text.contains(&0) {
        "this is not text, or it is UTF-16 with no byte-order mark; save it as UTF-8".into()
    } else if may_group(line.text) {
        format!("spaces may separate thousands in {text}; write it with no thousands separators")
    } else if let Some(word) = words.find(|word| lacks_exponent_letter(word)) {
        Fault::NotANumber.describe(word)
    } else {
        format!(
            "no numbers were found between commas, semicolons, tabs or blanks, in {text} or the lines near it"
        )
    })
}

/// Whether the first of `records` is labels that look like numbers.
pub fn has_numbered_header(records: &[Record<'_>]) -> Result<bool, Cause> {
    let [header, rows @ ..] = records else { return Ok(false) };
    let Some(first_row) = rows.first() else { return Ok(false) };
    let is_quoted = |cell: Cell<'_>| cell.is_quoted && (cell.is_empty() || is_digits(cell.text));
    let has_quotes = |row: &Record<'_>| {
        row.cells().zip(&row.kinds).skip(usize::from(row.width() > 1)).any(|(cell, _)| cell.is_quoted)
    };
    if header.cells().all(is_quoted) && !rows.iter().any(has_quotes) {
        return Ok(true);
    }
    if header.kinds[0] != Kind::Empty
        || first_row.kinds[0] == Kind::Empty
        || header.width() != first_row.width()
    {
        return Ok(false);
    }
    let is_labelled = first_row.kinds[0] != Kind::Number || header.kinds.contains(&Kind::Label);
    if is_labelled
        || counts(header.cells().take(header.width()).skip(1)) && counts(rows.iter().map(Record::first))
    {
        return Ok(true);
    }
    Err(header.line.error(
        "the first cell is empty, so either a number is missing, or this row and the first column are labels; \
         write the number, or delete the labels",
    ))
}

/// Whether the cells are 0, 1, 2, … or 1, 2, 3, …
pub fn counts<'a>(cells: impl Iterator<Item = Cell<'a>> + Clone) -> bool {
    [0, 1].into_iter().any(|start| counts_from(start, cells.clone()))
}

pub fn counts_from<'a>(start: u64, cells: impl Iterator<Item = Cell<'a>>) -> bool {
    cells.zip(start..).all(|(cell, count)| cell.text == itoa::Buffer::new().format(count).as_bytes())
}
