//! Real numbers as C, Fortran and word processors spell them.

use super::quoted;

const UNICODE_MINUS: &[u8] = "\u{2212}".as_bytes();

/// The finite number in C's spelling that `text` starts with, and what follows it. This is the fast way for
/// clean files; [`parse`] has the last word on all else.
#[inline(always)]
pub fn leading(text: &[u8]) -> Option<(f64, &[u8])> {
    let (value, length) = fast_float2::parse_partial::<f64, _>(text).ok()?;
    value.is_finite().then(|| (value, &text[length..]))
}

/// Why a word has no value.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Fault {
    NotANumber,
    TooLarge,
}

impl Fault {
    pub fn describe(self, word: &[u8]) -> String {
        match self {
            Fault::NotANumber if lacks_exponent_letter(word) => format!(
                "{} is not a number: if it is Fortran's, write an E before the sign of its exponent, and if it is \
                 two, separate them",
                quoted(word)
            ),
            Fault::NotANumber => format!("{} is not a number", quoted(word)),
            Fault::TooLarge => format!("{} is too large for double precision", quoted(word)),
        }
    }
}

/// Whether `word` is like `1.0-100`. Fortran drops the letter from a long exponent, but it also lets fields touch.
pub fn lacks_exponent_letter(word: &[u8]) -> bool {
    let Some(sign) = word.iter().rposition(|byte| b"+-".contains(byte)) else { return false };
    let (mantissa, exponent) = (&word[..sign], &word[sign + 1..]);
    mantissa.iter().any(|byte| b".,".contains(byte))
        && parse(mantissa, b',').is_ok()
        && !exponent.is_empty()
        && exponent.iter().all(u8::is_ascii_digit)
}

/// The correctly rounded value of a decimal number, or of `inf` or `nan`. `mark` may stand for the point.
pub fn parse(word: &[u8], mark: u8) -> Result<f64, Fault> {
    let value: f64 = fast_float2::parse(word)
        .or_else(|_| fast_float2::parse(spelled_as_in_c(word, mark)))
        .map_err(|_| Fault::NotANumber)?;
    if value.is_infinite() && word.iter().any(u8::is_ascii_digit) { Err(Fault::TooLarge) } else { Ok(value) }
}

fn spelled_as_in_c(mut word: &[u8], mark: u8) -> Vec<u8> {
    let mut spelled = Vec::with_capacity(word.len());
    while let Some(&first) = word.first() {
        let (byte, length) = match first {
            b'd' | b'D' => (b'e', 1),
            _ if first == mark => (b'.', 1),
            _ if word.starts_with(UNICODE_MINUS) => (b'-', UNICODE_MINUS.len()),
            _ => (first, 1),
        };
        spelled.push(byte);
        word = &word[length..];
    }
    spelled
}

/// Whether `text` starts with a plus or a minus.
pub fn is_signed(text: &[u8]) -> bool {
    matches!(text, [b'+' | b'-', ..]) || text.starts_with(UNICODE_MINUS)
}

/// `text` without the sign that it may start with.
pub fn unsigned(text: &[u8]) -> &[u8] {
    match text {
        [b'+' | b'-', rest @ ..] => rest,
        _ => text.strip_prefix(UNICODE_MINUS).unwrap_or(text),
    }
}
