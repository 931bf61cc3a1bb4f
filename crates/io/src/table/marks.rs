//! Whether points and commas are decimal marks. One cell often cannot tell, but a whole file mostly can.

use super::layout::Layout;
use super::value::{is_digits, is_whole};
use crate::Cause;
use crate::text::number::unsigned;
use crate::text::{Line, quoted};

/// How a table uses a point, or a comma.
#[derive(Default)]
struct Mark {
    /// The line and the text of the first cell that has it.
    first: Option<(u64, String)>,
    /// Whether some cell has it where it cannot separate thousands.
    is_decimal: bool,
}

impl Mark {
    #[inline]
    fn see(&mut self, mark: u8, line: u64, cell: &[u8]) {
        if !self.is_decimal
            && let Some(at) = cell.iter().position(|&byte| byte == mark)
        {
            self.first.get_or_insert_with(|| (line, quoted(cell)));
            let (before, after) = (unsigned(&cell[..at]), &cell[at + 1..]);
            let is_group = matches!(before, [b'1'..=b'9', ..]) && before.len() <= 3 && after.len() == 3;
            self.is_decimal = !(is_group && is_digits(before) && is_digits(after));
        }
    }

    fn append(&mut self, later: Mark) {
        self.first = self.first.take().or(later.first);
        self.is_decimal |= later.is_decimal;
    }
}

/// What some rows show.
#[derive(Default)]
pub struct Marks {
    point: Mark,
    comma: Mark,
    /// Whether some row cannot be a single number with a decimal comma.
    has_two_numbers: bool,
}

impl Marks {
    /// For a number that is known to have no comma.
    #[inline]
    pub fn see_plain(&mut self, line: u64, cell: &[u8]) {
        self.point.see(b'.', line, cell);
    }

    pub fn see(&mut self, line: u64, cell: &[u8]) {
        self.see_plain(line, cell);
        self.comma.see(b',', line, cell);
    }

    #[inline]
    pub fn see_row(&mut self, line: &[u8]) {
        self.has_two_numbers = self.has_two_numbers || !may_be_one_number(line);
    }

    pub fn append(&mut self, later: Marks) {
        self.point.append(later.point);
        self.comma.append(later.comma);
        self.has_two_numbers |= later.has_two_numbers;
    }

    /// Refuses a table that has a second reading, or gives a note on the one that was chosen.
    pub fn judge(&self, layout: &Layout, rows: usize) -> Result<Option<String>, Cause> {
        let refused = |line, problem: String| Err(Cause::InvalidLine { line, problem });
        let thousands = |line: u64, cell, fix| {
            refused(line, format!("{cell} may have a decimal mark or a thousands separator; {fix}"))
        };
        // Spreadsheets use semicolons where the comma is the decimal mark.
        let expects_commas = layout.separator == b';';
        let is_one_column =
            layout.separator == b',' && !self.has_two_numbers && !layout.has_header && !layout.is_declared;
        match (&self.point.first, &self.comma.first) {
            (Some((point_line, point)), Some((comma_line, comma))) => refused(
                *point_line.max(comma_line),
                format!(
                    "{point} on line {point_line} has a point, and {comma} on line {comma_line} a comma; \
                     use one decimal mark, and no thousands separators"
                ),
            ),
            (Some((line, cell)), None) if expects_commas && !self.point.is_decimal => {
                thousands(*line, cell, "between semicolons, write a decimal comma, and no separators")
            }
            (None, Some((line, cell))) if !expects_commas && !self.comma.is_decimal => {
                thousands(*line, cell, "write a decimal point, and no separators")
            }
            (None, Some(_)) => Ok(Some("commas were taken as decimal marks".into())),
            _ if is_one_column && rows == layout.cols => {
                Ok(Some("commas were taken as separators, not as decimal marks".into()))
            }
            _ if is_one_column => refused(
                layout.first_line,
                "each row may be two whole numbers, or one with a decimal comma; \
                 add the first line `sep=,` for two columns, or `sep=;` for one"
                    .into(),
            ),
            _ => Ok(None),
        }
    }
}

/// Whether a line is like `1,5` or `-2,5E-3`.
fn may_be_one_number(line: &[u8]) -> bool {
    let mut parts = line.trim_ascii().splitn(2, |&byte| byte == b',');
    let is_fraction = |text: &[u8]| {
        text.first().is_some_and(u8::is_ascii_digit) && !text.iter().any(|byte| b".,".contains(byte))
    };
    parts.next().is_some_and(is_whole) && parts.next().is_some_and(is_fraction)
}

/// Refuses a cell such as the `05` of `1,05` or the `000` of `1,000`, which a comma has cut from its number.
#[inline(always)]
pub fn require_uncut(line: &Line<'_>, before: &[u8], cell: &[u8]) -> Result<(), Cause> {
    if matches!(cell, [b'0', b'0'..=b'9', ..]) && is_whole(before) && !before.starts_with(b"00") {
        return Err(line.error(format!(
            "{} looks like one number with a decimal comma or a thousands separator; write a decimal point and no \
             separators, or add the first line `sep=,` if it is two, or `sep=;` for one column with decimal commas",
            quoted([before, b",", cell].concat())
        )));
    }
    Ok(())
}
