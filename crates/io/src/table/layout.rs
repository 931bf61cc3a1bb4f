//! Where the numbers of a table are, among its titles and labels.

use super::cells::{BLANKS, Cell, Cells, is_comment};
use super::head::{Head, may_group};
use super::value::{Kind, has_fraction, is_digits, is_one_of};
use crate::Cause;
use crate::text::{Line, quoted};
use std::cmp::Reverse;

/// What programs call a column of row numbers.
const INDEX_NAMES: &[&str] = &["unnamed: 0", "index", "id", "row"];

/// What they call the first two columns of a sparse matrix's entries.
const PLACE_NAMES: [&[&str]; 2] = [&["row", "rows", "i"], &["col", "cols", "column", "j"]];

pub struct Layout {
    pub separator: u8,
    /// Whether the file names its separator.
    pub is_declared: bool,
    /// The line of the first row of numbers.
    pub first_line: u64,
    /// The cells of each row that come before its numbers.
    pub margin: usize,
    /// Whether the table shows that those are labels, even if they look like numbers.
    pub is_margin_marked: bool,
    /// The numbers in each row.
    pub cols: usize,
    pub has_header: bool,
    pub notes: Vec<String>,
}

/// A line that is neither empty nor a comment.
struct Record<'a> {
    line: Line<'a>,
    separator: u8,
    /// Those of its cells, without the empty ones at the end.
    kinds: Vec<Kind>,
}

impl<'a> Record<'a> {
    fn new(line: Line<'a>, separator: u8) -> Option<Self> {
        let mut kinds: Vec<_> = Cells::new(line.text, separator).map(Kind::of).collect();
        kinds.truncate(kinds.iter().rposition(|&kind| kind != Kind::Empty)? + 1);
        Some(Record { line, separator, kinds })
    }

    fn cells(&self) -> Cells<'a> {
        Cells::new(self.line.text, self.separator)
    }

    fn first(&self) -> Cell<'a> {
        self.cells().next().unwrap_or_default()
    }

    fn width(&self) -> usize {
        self.kinds.len()
    }

    /// How many cells come before its first number.
    fn margin(&self) -> Option<usize> {
        self.kinds.iter().position(|&kind| kind == Kind::Number)
    }

    fn has_numbers(&self) -> bool {
        self.kinds.iter().any(|kind| matches!(kind, Kind::Number | Kind::Spoiled))
    }

    fn labels_entries(&self) -> bool {
        self.width() == 3
            && self.cells().zip(PLACE_NAMES).all(|(cell, names)| is_one_of(cell.text, names))
            && !self.cells().any(|cell| is_one_of(cell.text, &["k"]))
    }

    /// Whether it cannot be a faulty row of a table with this margin and width.
    fn is_heading(&self, margin: usize, width: usize) -> bool {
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

impl Layout {
    pub fn of(head: &Head) -> Result<Self, Cause> {
        let separator = head.separator();
        let lines = head.lines().filter(|line| !is_comment(line.text));
        let records: Vec<_> = lines.filter_map(|line| Record::new(line, separator)).collect();
        let (margin, width) = usual_shape(&records)?;
        let headings = records.iter().take_while(|record| record.is_heading(margin, width)).count();
        let headings = headings.min(records.len() - 1);
        let start = headings + usize::from(has_numbered_header(&records[headings..])?);
        let (above, rows) = records.split_at(start);

        let mut layout = Layout {
            separator,
            is_declared: head.declared.is_some(),
            first_line: rows[0].line.number,
            margin,
            is_margin_marked: false,
            cols: 0,
            has_header: false,
            notes: Vec::new(),
        };
        layout.find_row_labels(above.last(), rows, width)?;
        layout.explain(above, &rows[0], width)?;
        layout.cols = width - layout.margin;
        Ok(layout)
    }

    /// Decides whether a first column that looks like numbers holds labels.
    fn find_row_labels(
        &mut self,
        header: Option<&Record<'_>>,
        rows: &[Record<'_>],
        width: usize,
    ) -> Result<(), Cause> {
        let labels_all = header.filter(|header| header.width() == width);
        if let Some(header) = labels_all.filter(|header| header.labels_entries()) {
            return Err(header.line.error(
                "these labels are those of a list of entries, but a table holds the whole matrix; save it as \
                 Matrix Market, or start this line with # if it is the matrix",
            ));
        }
        let has_corner = labels_all
            .is_some_and(|header| header.kinds.starts_with(&[Kind::Empty]) && header.kinds[1] != Kind::Empty);
        // R quotes its row names, and nothing else.
        let has_quoted_names = rows.iter().all(|row| {
            let mut cells = row.cells();
            cells.next().is_some_and(|name| name.is_quoted && is_digits(name.text))
                && !cells.any(|cell| cell.is_quoted)
        });
        let is_counting = counts(rows.iter().map(Record::first));
        let is_named_index =
            is_counting && labels_all.is_some_and(|header| is_one_of(header.first().text, INDEX_NAMES));
        let one_short = header.filter(|header| header.width() + 1 == width && is_counting);
        // Between blanks, an empty corner is an indent.
        let is_indented = one_short.is_some_and(|header| {
            self.separator == BLANKS
                && header.line.text.starts_with(b" ")
                && !rows[0].line.text.starts_with(b" ")
        });

        self.is_margin_marked =
            width > 1 && (has_corner || has_quoted_names || is_named_index || is_indented);
        if self.is_margin_marked {
            self.margin = self.margin.max(1);
        } else if let Some(header) = one_short.filter(|header| header.width() > 1 && rows.len() > 1) {
            return Err(header.line.error(format!(
                "{} may be a title, or labels for all columns but the first, which counts the rows; start a title \
                 with #, or call that column `index`",
                quoted(header.line.text)
            )));
        } else if is_counting && labels_all.is_some() && width > 1 && rows.len() > 2 {
            self.notes
                .push("column 1 counts the rows, and was kept as numbers; call it `index` to drop it".into());
        }
        Ok(())
    }

    /// Notes what each line above the numbers is, and refuses those that point to missing cells.
    fn explain(&mut self, above: &[Record<'_>], first_row: &Record<'_>, width: usize) -> Result<(), Cause> {
        let is_labelled = first_row.kinds.iter().take(self.margin).any(|&kind| kind != Kind::Empty);
        let mut titles = Vec::new();
        for record in above {
            let number = record.line.number;
            let labels = record.kinds.iter().filter(|&&kind| kind != Kind::Empty).count();
            let lacks_corner = is_labelled && record.width() + self.margin == width;
            let is_delimited = self.separator != BLANKS;
            let overhangs = (width + 1..=first_row.cells().count()).contains(&record.width())
                || !is_labelled && record.width() == width && labels > width - self.margin;
            if is_delimited && overhangs && labels > 1 {
                return Err(first_row.line.error(format!(
                    "a cell is empty under the labels of line {number}; write 0 for a zero"
                )));
            } else if record.width() == width || lacks_corner && (labels > 1 || self.is_margin_marked) {
                self.has_header = true;
                self.notes.push(format!("line {number} was taken as column labels"));
            } else if self.has_header && is_delimited {
                return Err(record
                    .line
                    .error(format!("the row {} has no numbers", quoted(record.line.text))));
            } else {
                titles.push(record.line);
            }
        }
        match titles[..] {
            [] => {}
            [only] => self
                .notes
                .insert(0, format!("line {} was skipped as a title: {}", only.number, quoted(only.text))),
            [first, .., last] => self.notes.insert(
                0,
                format!(
                    "{} lines from {} to {} were skipped as titles",
                    titles.len(),
                    first.number,
                    last.number
                ),
            ),
        }
        let columns = if self.margin == 1 {
            "column 1 was".into()
        } else {
            format!("columns 1 to {} were", self.margin)
        };
        if self.margin > 0 {
            self.notes.push(format!(
                "{columns} {}",
                if is_labelled { "taken as row labels" } else { "skipped as empty" }
            ));
        }
        Ok(())
    }
}

/// The margin and the width that most rows have. Of equals, the one with the most numbers.
fn usual_shape(records: &[Record<'_>]) -> Result<(usize, usize), Cause> {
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
    match (
        shapes.iter().max_by_key(rank),
        records.iter().find(|record| record.has_numbers()).or(records.first()),
    ) {
        (Some(&(_, margin, width)), _) => Ok((margin, width)),
        (None, Some(record)) if record.line.text.contains(&0) => Err(record
            .line
            .error("this is not text, or it is UTF-16 with no byte-order mark; save it as UTF-8")),
        (None, Some(record)) if may_group(record.line.text) => Err(record.line.error(format!(
            "spaces may separate thousands in {}; write it with no thousands separators",
            quoted(record.line.text)
        ))),
        (None, Some(record)) => Err(record.line.error(format!(
            "no numbers were found between commas, semicolons, tabs or blanks, in {} or the lines near it",
            quoted(record.line.text)
        ))),
        (None, None) => Err(Cause::invalid("the file is empty, or holds only comments")),
    }
}

/// Whether the first of `records` is labels that look like numbers.
fn has_numbered_header(records: &[Record<'_>]) -> Result<bool, Cause> {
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
fn counts<'a>(cells: impl Iterator<Item = Cell<'a>> + Clone) -> bool {
    [0, 1].into_iter().any(|start| counts_from(start, cells.clone()))
}

pub fn counts_from<'a>(start: u64, cells: impl Iterator<Item = Cell<'a>>) -> bool {
    cells.zip(start..).all(|(cell, count)| cell.text == itoa::Buffer::new().format(count).as_bytes())
}
