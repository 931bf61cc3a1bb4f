//! What Matrix Market and text tables share: lines, numbers, and threads to parse and print them.

mod lines;
pub mod number;
pub mod print;
mod relay;

pub use lines::{Block, Line, Lines};

/// The bytes of a text file. Threads take turns to read them.
pub type Reader<'a> = dyn std::io::BufRead + Send + 'a;

/// A piece of a file, made short and printable for a message.
pub fn quoted(text: impl AsRef<[u8]>) -> String {
    const SHOWN: usize = 60;
    let text = String::from_utf8_lossy(text.as_ref().trim_ascii());
    let ellipsis = if text.chars().nth(SHOWN).is_some() { "…" } else { "" };
    format!("{:?}{ellipsis}", text.chars().take(SHOWN).collect::<String>())
}
