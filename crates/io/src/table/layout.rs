//! Where the numbers of a table are, among its titles and labels.

use super::cells::{BLANKS, is_comment};
use super::head::Head;
use super::record::{Record, counts, has_numbered_header, usual_shape};
use super::value::{Kind, is_digits, is_one_of};
use crate::Cause;
use crate::text::quoted;

/// What programs call a column of row numbers.
const INDEX_NAMES: &[&str] = &["unnamed: 0", "index", "id", "row"];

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
