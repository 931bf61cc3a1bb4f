//! The indices and values on one line.

use crate::text::number::{self, Fault};
use crate::text::{Line, quoted};

/// Whether a line holds more than blanks and a comment.
#[inline]
pub fn has_data(line: &Line<'_>) -> bool {
    !Words(line.text).is_empty()
}

pub fn before_comment(text: &[u8]) -> &[u8] {
    text.split(|&byte| byte == b'%').next().unwrap_or_default()
}

/// What is left of a line.
pub struct Words<'a>(pub &'a [u8]);

/// Why a line is not an entry.
pub enum Misread {
    /// It has too few words, or too many.
    Shape,
    Word(String),
}

impl<'a> Words<'a> {
    #[inline]
    pub fn is_empty(&self) -> bool {
        matches!(self.0.trim_ascii_start(), [] | [b'%', ..])
    }

    /// A position counted from 0, from an index counted from 1.
    #[inline(always)]
    pub fn index(&mut self, axis: &str, size: usize) -> Result<u32, Misread> {
        let text = self.0.trim_ascii_start();
        let (mut index, mut length) = (0, 0);
        while let Some(digit @ b'0'..=b'9') = text.get(length).filter(|_| index <= size as u64) {
            (index, length) = (10 * index + u64::from(digit - b'0'), length + 1);
        }
        if !(1..=size as u64).contains(&index) || !ends_word(&text[length..]) {
            return self.unusual_index(axis, size);
        }
        self.0 = &text[length..];
        // No size is over `MAX_DIMENSION`, so it fits.
        Ok(index as u32 - 1)
    }

    #[inline(always)]
    pub fn value(&mut self) -> Result<f64, Misread> {
        match number::leading(self.0.trim_ascii_start()) {
            Some((value, rest)) if ends_word(rest) => {
                self.0 = rest;
                Ok(value)
            }
            _ => self.unusual_value(),
        }
    }

    #[cold]
    fn unusual_index(&mut self, axis: &str, size: usize) -> Result<u32, Misread> {
        let word = self.word()?;
        Err(Misread::Word(match String::from_utf8_lossy(word).parse::<usize>() {
            Ok(index) if (1..=size).contains(&index) => return Ok(index as u32 - 1),
            Ok(index) => format!("{axis} index {index} is outside 1 to {size}"),
            Err(_) => format!("{axis} index {} is not a whole number from 1 to {size}", quoted(word)),
        }))
    }

    #[cold]
    fn unusual_value(&mut self) -> Result<f64, Misread> {
        let word = self.word()?;
        number::parse(word, b'.').map_err(|fault| {
            let has_comma = fault == Fault::NotANumber && word.contains(&b',');
            let advice =
                if has_comma { ": write a decimal point, no commas, and blanks between numbers" } else { "" };
            Misread::Word(fault.describe(word) + advice)
        })
    }

    fn word(&mut self) -> Result<&'a [u8], Misread> {
        let text = self.0.trim_ascii_start();
        let word;
        (word, self.0) = text.split_at((0..text.len()).take_while(|&at| !ends_word(&text[at..])).count());
        if word.is_empty() { Err(Misread::Shape) } else { Ok(word) }
    }
}

#[inline(always)]
fn ends_word(rest: &[u8]) -> bool {
    rest.first().is_none_or(|&byte| byte.is_ascii_whitespace() || byte == b'%')
}
