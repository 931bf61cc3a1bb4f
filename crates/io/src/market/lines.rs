//! The numbered lines of a file, without blank ones and comments.

use crate::Cause;
use std::borrow::Cow;
use std::io::{BufRead, Read};

/// Keeps a file with no line ends from being read into memory whole.
const MAX_LINE_BYTES: usize = 1 << 20;
const BYTE_ORDER_MARK: &[u8] = "\u{feff}".as_bytes();

pub struct Lines<'a> {
    reader: &'a mut dyn BufRead,
    bytes: Vec<u8>,
    number: u64,
}

/// One line, up to its comment.
pub struct Line<'a> {
    pub number: u64,
    pub text: Cow<'a, str>,
}

impl Line<'_> {
    pub fn error(&self, problem: impl Into<String>) -> Cause {
        Cause::InvalidLine { line: self.number, problem: problem.into() }
    }
}

impl<'a> Lines<'a> {
    pub fn new(reader: &'a mut dyn BufRead) -> Self {
        Lines { reader, bytes: Vec::new(), number: 0 }
    }

    /// The first line that is not blank, without the `%` signs that it starts with.
    pub fn banner(&mut self) -> Result<Option<Line<'_>>, Cause> {
        while self.advance()? {
            let bytes = self.bytes.strip_prefix(BYTE_ORDER_MARK).unwrap_or(&self.bytes).trim_ascii();
            if bytes.contains(&b'\r') {
                return Err(self.error("lines end in a carriage return alone; use LF or CRLF"));
            }
            if !bytes.is_empty() {
                self.bytes = bytes.iter().copied().skip_while(|&byte| byte == b'%').collect();
                return Ok(Some(self.line(self.before_comment())));
            }
        }
        Ok(None)
    }

    /// The next line that holds more than blanks and a comment.
    pub fn next_data(&mut self) -> Result<Option<Line<'_>>, Cause> {
        while self.advance()? {
            let length = self.before_comment().len();
            if length > 0 {
                return Ok(Some(self.line(&self.bytes[..length])));
            }
        }
        Ok(None)
    }

    /// An error at the line that was read last.
    pub fn error(&self, problem: impl Into<String>) -> Cause {
        self.line(&[]).error(problem)
    }

    fn advance(&mut self) -> Result<bool, Cause> {
        self.bytes.clear();
        let length = self.reader.take(MAX_LINE_BYTES as u64).read_until(b'\n', &mut self.bytes)?;
        self.number += u64::from(length > 0);
        if length == MAX_LINE_BYTES {
            return Err(self.error(format!("the line does not end within {MAX_LINE_BYTES} bytes")));
        }
        Ok(length > 0)
    }

    fn before_comment(&self) -> &[u8] {
        self.bytes.split(|&byte| byte == b'%').next().unwrap_or_default().trim_ascii_end()
    }

    fn line<'b>(&self, bytes: &'b [u8]) -> Line<'b> {
        Line { number: self.number, text: String::from_utf8_lossy(bytes) }
    }
}

/// A piece of a file, made short and printable for a message.
pub fn quoted(text: &str) -> String {
    const SHOWN: usize = 60;
    let text = text.trim();
    let ellipsis = if text.chars().count() > SHOWN { "…" } else { "" };
    format!("{:?}{ellipsis}", text.chars().take(SHOWN).collect::<String>())
}
