//! What one cell holds.

use super::cells::{Cell, is_formula_error};
use crate::text::number::{self, Fault, is_signed, unsigned};

/// What people and programs write for a value that they do not have.
const MISSING: &[&str] = &["na", "n/a", "n.a.", "<na>", "null", "none", "missing", "-", "--", "?", "."];

/// The real part, and the imaginary part if one is written. A comma may stand for the point.
pub fn parse(text: &[u8]) -> Result<(f64, Option<f64>), Fault> {
    let inner = text.strip_prefix(b"(").and_then(|text| text.strip_suffix(b")")).unwrap_or(text);
    let units: [&[u8]; 5] = [b"j", b"i", b"J", b"I", b"im"];
    let Some(parts) = units.iter().find_map(|unit| inner.strip_suffix(*unit)) else {
        return Ok((real(text)?, None));
    };
    let starts_imaginary = |&at: &usize| is_signed(&parts[at..]) && !b"eEdD".contains(&parts[at - 1]);
    let Some(sign) = (1..parts.len()).find(starts_imaginary) else {
        return Ok((0.0, Some(real(parts)?)));
    };
    // Older versions of NumPy write `1+-2j`.
    let imaginary = real(unsigned(&parts[sign..]).trim_ascii_start())?;
    Ok((
        real(parts[..sign].trim_ascii_end())?,
        Some(if parts[sign] == b'+' { imaginary } else { -imaginary }),
    ))
}

fn real(text: &[u8]) -> Result<f64, Fault> {
    // A comma at the end is a separator.
    if text.ends_with(b",") { Err(Fault::NotANumber) } else { number::parse(text, b',') }
}

pub fn is_missing(text: &[u8]) -> bool {
    text.is_empty() || is_formula_error(text) || is_one_of(text, MISSING)
}

/// In upper or lower case.
pub fn is_one_of(text: &[u8], words: &[&str]) -> bool {
    words.iter().any(|word| text.eq_ignore_ascii_case(word.as_bytes()))
}

pub fn is_whole(text: &[u8]) -> bool {
    is_digits(unsigned(text))
}

pub fn is_digits(text: &[u8]) -> bool {
    !text.is_empty() && text.iter().all(u8::is_ascii_digit)
}

/// The part that a cell can play.
#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    Empty,
    Number,
    /// More likely a number that is mistyped, missing or decorated than a label: `1.5x`, `NA`, `5%`.
    Spoiled,
    Label,
}

impl Kind {
    pub fn of(Cell { text, .. }: Cell<'_>) -> Self {
        if text.is_empty() {
            Kind::Empty
        } else if parse(text) != Err(Fault::NotANumber) {
            Kind::Number
        } else if is_missing(text) || resembles_number(text) {
            Kind::Spoiled
        } else {
            Kind::Label
        }
    }
}

/// Whether there is a digit after a point or a comma.
pub fn has_fraction(text: &[u8]) -> bool {
    text.windows(2).any(|pair| b".,".contains(&pair[0]) && pair[1].is_ascii_digit())
}

fn resembles_number(bytes: &[u8]) -> bool {
    let text = String::from_utf8_lossy(bytes);
    let letters = text.matches(|c: char| c.is_alphabetic() && !"eE".contains(c)).count();
    let is_date = !has_fraction(bytes) && !is_signed(bytes) && text.matches(['-', '/', ':']).count() >= 2;
    match (text.starts_with(char::is_alphabetic), has_fraction(bytes)) {
        _ if is_date || !text.contains(char::is_numeric) => false,
        // `O.5`, but neither `x1` nor pandas' `x.1`.
        (true, true) => letters <= 1 && (text.starts_with(['O', 'o', 'I', 'l']) || bytes[1].is_ascii_digit()),
        (true, false) => false,
        (false, true) => letters <= 1 || unsigned(bytes).first().is_some_and(u8::is_ascii_digit),
        (false, false) => letters <= 1,
    }
}
