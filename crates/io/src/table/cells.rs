//! Cuts a line into cells.

use crate::text::number;
use memchr::memchr_iter;

/// The separator that stands for any run of spaces and tabs.
pub const BLANKS: u8 = b' ';

/// What spreadsheets save for a formula that failed. These start like comments.
const FORMULA_ERRORS: &[&str] = &["#N/A", "#DIV/0", "#VALUE!", "#REF!", "#NAME?", "#NUM!", "#NULL!"];

/// A cell, without its quotes and the blanks around it.
#[derive(Clone, Copy, Default)]
pub struct Cell<'a> {
    pub text: &'a [u8],
    pub is_quoted: bool,
}

impl Cell<'_> {
    pub fn is_empty(&self) -> bool {
        self.text.is_empty()
    }
}

pub fn is_formula_error(text: &[u8]) -> bool {
    FORMULA_ERRORS.iter().any(|name| text.starts_with(name.as_bytes()))
}

#[inline]
pub fn is_comment(line: &[u8]) -> bool {
    let text = line.trim_ascii_start();
    matches!(text, [b'#' | b'%', ..] | [b'/', b'/', ..]) && !is_formula_error(text)
}

/// Whether a quoted cell runs on into the next line.
pub fn has_open_quote(line: &[u8]) -> bool {
    let opens = |at: usize| at == 0 || b",;\t".contains(&line[at - 1]);
    has_odd_quotes(line) && memchr_iter(b'"', line).any(opens)
}

pub fn has_odd_quotes(line: &[u8]) -> bool {
    memchr_iter(b'"', line).count() % 2 == 1
}

/// The cells that are left of a line.
#[derive(Clone)]
pub struct Cells<'a> {
    rest: Option<&'a [u8]>,
    separator: u8,
}

impl<'a> Cells<'a> {
    #[inline]
    pub fn new(line: &'a [u8], separator: u8) -> Self {
        // Elsewhere the sign may belong to a label, as in `node #1`.
        let follows_number = |&at: &usize| {
            let before = line[..at].trim_ascii_end();
            before.len() < at
                && before.last().is_some_and(u8::is_ascii_digit)
                && !is_formula_error(&line[at..])
        };
        let comment = memchr_iter(b'#', line).find(follows_number).filter(|&at| !has_open_quote(&line[..at]));
        let text = line[..comment.unwrap_or(line.len())].trim_ascii_end();
        Cells { rest: Some(text).filter(|text| !text.is_empty()), separator }
    }

    /// Takes the next cell, and gives it with its value, if it is just a finite number in C's spelling.
    #[inline(always)]
    pub fn next_plain(&mut self) -> Option<(&'a [u8], f64)> {
        let text = self.unpadded(self.rest?);
        let (value, after) = number::leading(text)?;
        self.rest = match after.split_first() {
            None => None,
            Some((&first, rest)) if self.separates(first) => Some(rest),
            Some(_) => return None,
        };
        Some((&text[..text.len() - after.len()], value))
    }

    #[inline(always)]
    fn separates(&self, byte: u8) -> bool {
        byte == self.separator || self.separator == BLANKS && byte.is_ascii_whitespace()
    }

    #[inline(always)]
    fn unpadded(&self, mut text: &'a [u8]) -> &'a [u8] {
        while let [first, rest @ ..] = text
            && first.is_ascii_whitespace()
            && (*first != self.separator || self.separator == BLANKS)
        {
            text = rest;
        }
        text
    }
}

impl<'a> Iterator for Cells<'a> {
    type Item = Cell<'a>;

    fn next(&mut self) -> Option<Cell<'a>> {
        let text = self.unpadded(self.rest?);
        let quoted = quoted_length(text);
        let end = text[quoted..].iter().position(|&byte| self.separates(byte)).map(|at| quoted + at);
        self.rest = end.map(|end| &text[end + 1..]);
        let cell = text[..end.unwrap_or(text.len())].trim_ascii_end();
        let is_quoted = quoted > 0 && cell.len() == quoted;
        Some(Cell { text: if is_quoted { cell[1..quoted - 1].trim_ascii() } else { cell }, is_quoted })
    }
}

/// The length of the quotation that `text` starts with, or 0. Inside it, a quote is written twice.
fn quoted_length(text: &[u8]) -> usize {
    if text.first() != Some(&b'"') {
        return 0;
    }
    let closing = memchr_iter(b'"', text).skip(1).step_by(2).find(|&at| text.get(at + 1) != Some(&b'"'));
    closing.map_or(0, |at| at + 1)
}
