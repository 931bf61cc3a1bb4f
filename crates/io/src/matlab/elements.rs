//! The tagged elements of which a MAT-file is made.

use crate::{Cause, unpack};
use std::io::{self, Read, Take};

pub const UINT8: u32 = 2;
pub const MATRIX: u32 = 14;
pub const COMPRESSED: u32 = 15;
pub const TAG_BYTES: u64 = 8;
const MOST_TEXT_BYTES: u64 = 1 << 20;

/// The contents of one element: numbers, text, or more elements. Nothing in it may claim more than it has left.
pub struct Element<'a> {
    pub kind: u32,
    pub is_big_endian: bool,
    pub bytes: Take<&'a mut dyn Read>,
}

impl Element<'_> {
    pub fn bytes_left(&self) -> u64 {
        self.bytes.limit()
    }

    /// Gives the next element within this one to `read`, and passes over whatever that leaves.
    pub fn next<R>(&mut self, read: impl FnOnce(&mut Element<'_>) -> Result<R, Cause>) -> Result<R, Cause> {
        let (mut element, padding) = self.open()?;
        let result = read(&mut element)?;
        let unread = element.bytes_left() + padding;
        self.skip(unread)?;
        Ok(result)
    }

    /// The next element within this one, and the bytes of padding after it.
    pub fn open(&mut self) -> Result<(Element<'_>, u64), Cause> {
        let first = self.word()?;
        // Up to four bytes of data may take the place of the second word.
        let (kind, length, header) = match first >> 16 {
            0 => (first, u64::from(self.word()?), TAG_BYTES),
            length => (first & 0xffff, u64::from(length), TAG_BYTES / 2),
        };
        let left = self.bytes_left();
        if length > left {
            return Err(Cause::invalid(format!(
                "the file is damaged or cut short: an element promises {length} bytes, but {left} follow"
            )));
        }
        let bytes = (&mut self.bytes as &mut dyn Read).take(length);
        let padding = (header + length).next_multiple_of(TAG_BYTES) - header - length;
        Ok((Element { kind, is_big_endian: self.is_big_endian, bytes }, padding))
    }

    /// Passes over up to `count` bytes. Writers differ on whether the last padding counts.
    pub fn skip(&mut self, count: u64) -> Result<(), Cause> {
        io::copy(&mut (&mut self.bytes).take(count), &mut io::sink()).map_err(unpack::damaged)?;
        Ok(())
    }

    pub fn text(&mut self) -> Result<Vec<u8>, Cause> {
        if self.bytes_left() > MOST_TEXT_BYTES {
            return Err(Cause::invalid(format!("a name claims {} bytes", self.bytes_left())));
        }
        let mut text = Vec::new();
        self.bytes.read_to_end(&mut text).map_err(unpack::damaged)?;
        Ok(text)
    }

    /// How many numbers it holds.
    pub fn count(&self) -> Result<u64, Cause> {
        let size = match self.kind {
            1 | 2 => 1,
            3 | 4 => 2,
            5..=7 => 4,
            9 | 12 | 13 => 8,
            _ => return Err(self.not_numbers()),
        };
        Ok(self.bytes_left() / size)
    }

    /// Passes each number to `sink`. Its type need not be its array's: MATLAB stores whole numbers narrowly.
    pub fn numbers(&mut self, sink: impl FnMut(f64) -> Result<(), Cause>) -> Result<(), Cause> {
        match self.kind {
            1 => self.decode(|bytes| i8::from_le_bytes(bytes).into(), sink),
            2 => self.decode(|bytes| u8::from_le_bytes(bytes).into(), sink),
            3 => self.decode(|bytes| i16::from_le_bytes(bytes).into(), sink),
            4 => self.decode(|bytes| u16::from_le_bytes(bytes).into(), sink),
            5 => self.decode(|bytes| i32::from_le_bytes(bytes).into(), sink),
            6 => self.decode(|bytes| u32::from_le_bytes(bytes).into(), sink),
            7 => self.decode(|bytes| f32::from_le_bytes(bytes).into(), sink),
            9 => self.decode(f64::from_le_bytes, sink),
            12 => self.decode(|bytes| i64::from_le_bytes(bytes) as f64, sink),
            13 => self.decode(|bytes| u64::from_le_bytes(bytes) as f64, sink),
            _ => Err(self.not_numbers()),
        }
    }

    fn decode<const SIZE: usize>(
        &mut self,
        from_little_endian: impl Fn([u8; SIZE]) -> f64,
        mut sink: impl FnMut(f64) -> Result<(), Cause>,
    ) -> Result<(), Cause> {
        let mut buffer = [[0; SIZE]; 1024];
        while self.bytes_left() >= SIZE as u64 {
            let count = (self.bytes_left() / SIZE as u64).min(buffer.len() as u64) as usize;
            self.bytes.read_exact(buffer[..count].as_flattened_mut()).map_err(unpack::damaged)?;
            for &bytes in &buffer[..count] {
                sink(from_little_endian(self.little_endian(bytes)))?;
            }
        }
        Ok(())
    }

    fn word(&mut self) -> Result<u32, Cause> {
        let mut bytes = [0; 4];
        self.bytes.read_exact(&mut bytes).map_err(unpack::damaged)?;
        Ok(u32::from_le_bytes(self.little_endian(bytes)))
    }

    fn little_endian<const SIZE: usize>(&self, mut bytes: [u8; SIZE]) -> [u8; SIZE] {
        if self.is_big_endian {
            bytes.reverse();
        }
        bytes
    }

    fn not_numbers(&self) -> Cause {
        Cause::invalid(format!("expected numbers, found an element of type {}", self.kind))
    }
}
