//! Ways to save a text.

use flate2::{Compression, write::GzEncoder};
use std::io::Write;

pub fn gzip(text: &str) -> Vec<u8> {
    let mut encoder = GzEncoder::new(Vec::new(), Compression::fast());
    encoder.write_all(text.as_bytes()).unwrap();
    encoder.finish().unwrap()
}

/// An archive of `start`, and then a gigabyte of `filler`.
pub fn bomb(start: &str, filler: &str) -> Vec<u8> {
    [gzip(start), gzip(&filler.repeat((1 << 20) / filler.len())).repeat(1 << 10)].concat()
}

pub fn utf16(text: &str) -> Vec<u8> {
    format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect()
}
