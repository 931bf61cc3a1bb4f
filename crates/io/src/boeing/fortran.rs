//! Fortran's formats, such as `(1P,5D16.9)`, and the numbers that they describe.

use crate::text::number::{self, Fault};
use crate::text::quoted;
use std::ops::Range;

const MOST_COLUMNS: usize = 1 << 14;
const MOST_NESTING: usize = 3;

/// The place of one number in a line.
#[derive(Clone)]
pub struct Field {
    pub columns: Range<usize>,
    /// The digits that follow the decimal point, if none is written.
    pub decimals: usize,
    /// The power of ten that divides a number with no exponent.
    pub scale: i64,
}

/// The fields of one line; at least one.
pub fn fields(format: &str) -> Result<Vec<Field>, String> {
    let compact = format.to_ascii_uppercase().replace(' ', "");
    let mut parser = Parser { rest: &compact, fields: Vec::new(), column: 0, scale: 0 };
    match parser.item(0) {
        Some(()) if !parser.fields.is_empty() => Ok(parser.fields),
        _ => Err(format!("{} is not a Fortran format like (16I5) or (1P,4E20.12)", quoted(format))),
    }
}

struct Parser<'a> {
    rest: &'a str,
    fields: Vec<Field>,
    column: usize,
    scale: i64,
}

impl Parser<'_> {
    fn item(&mut self, depth: usize) -> Option<()> {
        let sign = if self.skip(&["-"]) { -1 } else { 1 };
        let count = self.count();
        let repeats = count.unwrap_or(1);
        if self.skip(&["P"]) {
            self.scale = sign * count? as i64;
        } else if self.skip(&["X"]) {
            self.advance(repeats)?;
        } else if depth < MOST_NESTING && self.skip(&["("]) {
            let (first, start) = (self.fields.len(), self.column);
            while !self.skip(&[")"]) {
                self.item(depth + 1)?;
                self.skip(&[","]);
            }
            self.repeat(first, start, repeats)?;
        } else {
            let is_integer = self.skip(&["I"]);
            (is_integer || self.skip(&["ES", "EN", "E", "D", "F", "G"])).then_some(())?;
            let width = self.count().filter(|&width| width > 0)?;
            let decimals = if self.skip(&["."]) { self.count()? } else { 0 };
            // The digits of the exponent matter only to a writer.
            if self.skip(&["E"]) {
                self.count()?;
            }
            let (decimals, scale) = if is_integer { (0, 0) } else { (decimals, self.scale) };
            let start = self.column;
            self.advance(width)?;
            self.fields.push(Field { columns: start..self.column, decimals, scale });
            self.repeat(self.fields.len() - 1, start, repeats)?;
        }
        Some(())
    }

    /// Makes `repeats` in all of the fields from `first` on, whose group began at column `start`.
    fn repeat(&mut self, first: usize, start: usize, repeats: usize) -> Option<()> {
        let (group, width) = (first..self.fields.len(), self.column - start);
        self.advance(width * repeats.checked_sub(1)?)?;
        for shift in (1..repeats).map(|copy| copy * width).take_while(|_| !group.is_empty()) {
            for index in group.clone() {
                let Range { start, end } = self.fields[index].columns;
                self.fields.push(Field { columns: start + shift..end + shift, ..self.fields[index] });
            }
        }
        Some(())
    }

    fn advance(&mut self, columns: usize) -> Option<()> {
        self.column += columns;
        (self.column <= MOST_COLUMNS).then_some(())
    }

    fn skip(&mut self, any_of: &[&str]) -> bool {
        let rest = any_of.iter().find_map(|start| self.rest.strip_prefix(start));
        self.rest = rest.unwrap_or(self.rest);
        rest.is_some()
    }

    fn count(&mut self) -> Option<usize> {
        let rest = self.rest.trim_start_matches(|c: char| c.is_ascii_digit());
        let count: u16 = self.rest[..self.rest.len() - rest.len()].parse().ok()?;
        self.rest = rest;
        Some(count.into())
    }
}

/// The correctly rounded value of `word`, as Fortran reads it with these `decimals` and this `scale`.
pub fn value(word: &str, decimals: usize, scale: i64) -> Result<f64, Fault> {
    let unsigned = word.strip_prefix(['+', '-']).unwrap_or(word);
    let exponent = unsigned.trim_start_matches(|c: char| c.is_ascii_digit() || c == '.');
    let mantissa = &word[..word.len() - exponent.len()];
    let implied = if mantissa.contains('.') { 0 } else { decimals as i64 };
    // A blank may stand for the exponent's plus, and a long exponent takes the place of its letter.
    let power = match exponent.strip_prefix(['E', 'e', 'D', 'd', 'Q', 'q']).unwrap_or(exponent) {
        _ if exponent.is_empty() => Some(-scale),
        digits => digits.trim_start().parse::<i32>().ok().map(i64::from),
    };
    let is_as_in_c = matches!((exponent.as_bytes(), scale), ([], 0) | ([b'E' | b'e', b'+' | b'-', ..], _));
    match power.filter(|_| !is_as_in_c || implied > 0) {
        Some(power) => number::parse(format!("{mantissa}e{}", power - implied).as_bytes(), b'.'),
        None => number::parse(word.as_bytes(), b'.'),
    }
}
