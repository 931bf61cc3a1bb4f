//! The lines of a file, and the lists of numbers that run over them.

use super::fortran::{self, Field};
use crate::Cause;
use crate::text::{Lines, Reader, quoted};
use backsolve_core::Team;

pub struct Cards<'a> {
    lines: Lines<'a>,
    /// The line that was read last, and its number.
    line: String,
    number: u64,
    /// How many numbers the file has held.
    words: u64,
    /// Whether a line has strayed from the columns of its format.
    has_strayed: bool,
    /// The first line on which the format placed a decimal point.
    pub implied_point: Option<u64>,
}

/// A number's text, and how its field says to read it.
pub struct Word<'a> {
    text: &'a str,
    decimals: usize,
    scale: i64,
}

impl<'a> Cards<'a> {
    pub fn new(reader: &'a mut Reader<'a>) -> Self {
        let lines = Lines::new(reader, Team::ALONE);
        Cards { lines, line: String::new(), number: 0, words: 0, has_strayed: false, implied_point: None }
    }

    /// The first line, which may be blank.
    pub fn title(&mut self) -> Result<&str, Cause> {
        if self.advance()? { Ok(&self.line) } else { Err(Cause::invalid("the file is empty")) }
    }

    /// Gives `parse` the next line of the header, which is to hold `what`.
    pub fn header<R>(
        &mut self,
        what: &str,
        parse: impl FnOnce(&str) -> Result<R, String>,
    ) -> Result<R, Cause> {
        if !self.advance_past_blanks()? {
            return Err(self.error(format!("the file ends before {what}")));
        }
        parse(self.line.trim_ascii()).map_err(|problem| self.error(problem))
    }

    /// Passes `count` words to `sink`, starting on a new line. Its complaints get the number of the line.
    pub fn list(
        &mut self,
        what: &str,
        count: u64,
        format: &[Field],
        mut sink: impl FnMut(Word<'_>) -> Result<(), Cause>,
    ) -> Result<(), Cause> {
        let mut found = 0;
        while found < count {
            let cut_short = || format!("the header promises {count} {what}, but the file ends after {found}");
            if !self.advance_past_blanks()? {
                return Err(self.error(cut_short()));
            }
            let fields = &format[..(count - found).min(format.len() as u64) as usize];
            let line = &self.line;
            let words = match in_columns(line, fields) {
                Some(words) => words,
                // What is left of a number that was cut would pass for another.
                None if self.lines.is_unended() && !self.has_strayed => return Err(self.error(cut_short())),
                None => {
                    self.has_strayed = true;
                    between_blanks(line, fields).ok_or_else(|| {
                        let (expected, line) = (fields.len(), quoted(line));
                        self.error(format!(
                            "after {found} of {count} {what}, expected {expected} more, found {line}"
                        ))
                    })?
                }
            };
            for word in words {
                if word.has_implied_point() {
                    self.implied_point.get_or_insert(self.number);
                }
                sink(word).map_err(|cause| match cause {
                    Cause::Invalid(problem) => self.error(problem),
                    other => other,
                })?;
            }
            found += fields.len() as u64;
            self.words += fields.len() as u64;
        }
        Ok(())
    }

    /// The number of the next line that holds anything. The rest is read too, since gzip's checksum comes last.
    pub fn finish(&mut self) -> Result<Option<u64>, Cause> {
        let unread = self.advance_past_blanks()?.then_some(self.number);
        while self.advance()? {
            self.words += u64::from(!self.line.trim_ascii().is_empty());
        }
        Ok(unread)
    }

    /// An error at the line that was read last.
    pub fn error(&self, problem: impl Into<String>) -> Cause {
        Cause::InvalidLine { line: self.number, problem: problem.into() }
    }

    fn advance_past_blanks(&mut self) -> Result<bool, Cause> {
        while self.advance()? {
            if !self.line.trim_ascii().is_empty() {
                return Ok(true);
            }
        }
        Ok(false)
    }

    fn advance(&mut self) -> Result<bool, Cause> {
        let Some(line) = self.lines.next(self.words)? else { return Ok(false) };
        self.line.replace_range(.., &String::from_utf8_lossy(line.text));
        self.number = line.number;
        Ok(true)
    }
}

impl Word<'_> {
    pub fn value(&self) -> Result<f64, Cause> {
        fortran::value(self.text, self.decimals, self.scale)
            .map_err(|fault| Cause::Invalid(fault.describe(self.text.as_bytes())))
    }

    pub fn whole_number(&self) -> Result<u64, Cause> {
        self.text
            .parse()
            .map_err(|_| Cause::invalid(format!("{} is not an index or a pointer", quoted(self.text))))
    }

    fn has_implied_point(&self) -> bool {
        self.decimals > 0 && !self.text.contains('.') && self.value().is_ok_and(f64::is_normal)
    }
}

/// The words of a line as Fortran writes it: each ends where its field does, and may touch the next.
fn in_columns<'a>(line: &'a str, fields: &[Field]) -> Option<Vec<Word<'a>>> {
    let runs_on = |c: char| c.is_ascii_alphanumeric() || c == '.';
    let rest = line.get(fields.last()?.columns.end..)?;
    // A short rest is the tail of a number that has slipped. A long one is a label, or a field that is not needed.
    if rest.starts_with(runs_on) && rest.trim_end().len() < fields[0].columns.len().min(8) {
        return None;
    }
    let word = |field: &Field| {
        let text = line.get(field.columns.clone())?.trim_ascii_start();
        let is_one_word = match text.split_once(|c: char| c.is_ascii_whitespace()) {
            None => !text.is_empty(),
            Some((mantissa, power)) => {
                mantissa.ends_with(['E', 'e', 'D', 'd']) && power.parse::<u16>().is_ok()
            }
        };
        is_one_word.then_some(Word { text, decimals: field.decimals, scale: field.scale })
    };
    fields.iter().map(word).collect()
}

/// The words of a line that does not keep to its columns, as SciPy's do not.
fn between_blanks<'a>(line: &'a str, fields: &[Field]) -> Option<Vec<Word<'a>>> {
    let mut texts = line.split_ascii_whitespace().flat_map(touching);
    let word = |field: &Field| Some(Word { text: texts.next()?, decimals: 0, scale: field.scale });
    let words = fields.iter().map(word).collect();
    if texts.next().is_none() { words } else { None }
}

/// Parts numbers where a minus follows the digits of an exponent.
fn touching(mut text: &str) -> impl Iterator<Item = &str> {
    std::iter::from_fn(move || {
        let past_sign = text.find(['E', 'e', 'D', 'd']).map_or(text.len(), |letter| letter + 2);
        let minus = text.get(past_sign..).and_then(|digits| digits.find('-'));
        let first;
        (first, text) = text.split_at(minus.map_or(text.len(), |minus| past_sign + minus));
        (!first.is_empty()).then_some(first)
    })
}
