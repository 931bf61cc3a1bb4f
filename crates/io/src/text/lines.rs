//! The numbered lines of a file: one at a time for its head, and in blocks for the rest.

use super::Reader;
use super::relay::relay;
use crate::Cause;
use backsolve_core::Team;
use encoding_rs_io::{DecodeReaderBytes, DecodeReaderBytesBuilder};
use memchr::{memchr, memchr_iter, memrchr2};
use std::io::Read;

/// A block and its numbers stay in the second-level cache.
const BLOCK_BYTES: usize = 256 << 10;
/// The longest line, and the most text that no numbers account for. It stops an archive that unpacks to nothing.
const MOST_IDLE_BYTES: usize = 32 << 20;
/// The text that one number accounts for: the longest line that the Matrix Market format allows.
const BYTES_PER_NUMBER: u64 = 1024;

/// One line, without its end.
#[derive(Clone, Copy)]
pub struct Line<'a> {
    pub number: u64,
    pub text: &'a [u8],
}

impl Line<'_> {
    pub fn error(&self, problem: impl Into<String>) -> Cause {
        Cause::InvalidLine { line: self.number, problem: problem.into() }
    }
}

/// Whole lines, each ended by a line feed.
#[derive(Default)]
pub struct Block {
    bytes: Vec<u8>,
    /// Where the lines that have not been taken start.
    start: usize,
    lines_before: u64,
    /// The length of the file up to the end of this block.
    bytes_through: u64,
}

impl Block {
    #[inline]
    pub fn lines(&self) -> impl Iterator<Item = Line<'_>> {
        let mut lines = Untaken { bytes: &self.bytes[self.start..], number: self.lines_before };
        std::iter::from_fn(move || lines.take())
    }

    fn require_numbers(&self, numbers: u64) -> Result<(), Cause> {
        if self.bytes_through <= MOST_IDLE_BYTES as u64 + numbers.saturating_mul(BYTES_PER_NUMBER) {
            return Ok(());
        }
        let problem = format!("over {} MiB of the text so far holds no numbers", MOST_IDLE_BYTES >> 20);
        Err(Cause::InvalidLine { line: self.lines_before + 1, problem })
    }
}

struct Untaken<'a> {
    bytes: &'a [u8],
    number: u64,
}

impl<'a> Untaken<'a> {
    #[inline]
    fn take(&mut self) -> Option<Line<'a>> {
        let (text, rest) = self.bytes.split_at(memchr(b'\n', self.bytes)?);
        (self.bytes, self.number) = (&rest[1..], self.number + 1);
        Some(Line { number: self.number, text })
    }
}

/// Cuts a stream into blocks.
struct Source<'a> {
    reader: DecodeReaderBytes<&'a mut Reader<'a>, Vec<u8>>,
    /// The start of a line whose end has not been read.
    unfinished: Vec<u8>,
    lines: u64,
    bytes: u64,
    /// Whether the last line had no end of its own.
    is_unended: bool,
}

impl Source<'_> {
    /// Whether there was a line left to fill `block` with.
    fn fill(&mut self, block: &mut Block) -> Result<bool, Cause> {
        let bytes = &mut block.bytes;
        bytes.clear();
        bytes.append(&mut self.unfinished);
        let end = loop {
            let searched = bytes.len().saturating_sub(1);
            bytes.reserve(BLOCK_BYTES);
            if (&mut self.reader).take(BLOCK_BYTES as u64).read_to_end(bytes)? < BLOCK_BYTES {
                if bytes.last().is_some_and(|&last| last != b'\n') {
                    self.is_unended = true;
                    bytes.push(b'\n');
                }
                break bytes.len();
            }
            // A carriage return at the very end may yet be followed by a line feed.
            let settled = bytes.strip_suffix(b"\r").unwrap_or(bytes);
            if let Some(last) = memrchr2(b'\n', b'\r', &settled[searched..]) {
                break searched + last + 1;
            }
            if bytes.len() >= MOST_IDLE_BYTES {
                let problem = format!("the line does not end within {} MiB", MOST_IDLE_BYTES >> 20);
                return Err(Cause::InvalidLine { line: self.lines + 1, problem });
            }
        };
        self.unfinished.extend(bytes.drain(end..));
        replace_lone_returns(bytes);
        self.bytes += end as u64;
        (block.start, block.lines_before, block.bytes_through) = (0, self.lines, self.bytes);
        self.lines += memchr_iter(b'\n', bytes).count() as u64;
        Ok(end > 0)
    }
}

/// A carriage return before a line feed stays, as a blank.
fn replace_lone_returns(bytes: &mut [u8]) {
    let returns = memchr_iter(b'\r', bytes).count();
    if returns == 0 || returns == count_pairs(bytes) {
        return;
    }
    for at in 0..bytes.len() {
        if bytes[at] == b'\r' && bytes.get(at + 1) != Some(&b'\n') {
            bytes[at] = b'\n';
        }
    }
}

/// Counts CRLF without a branch, so that it is vectorized.
fn count_pairs(bytes: &[u8]) -> usize {
    let pairs = bytes.iter().zip(&bytes[1..]);
    pairs.map(|(&first, &second)| u32::from((first == b'\r') & (second == b'\n'))).sum::<u32>() as usize
}

/// The lines that have not been read yet.
pub struct Lines<'a> {
    source: Source<'a>,
    block: Block,
    team: Team,
}

impl<'a> Lines<'a> {
    /// UTF-16 needs its byte-order mark. Other text stays bytes, so labels may be in any extension of ASCII.
    pub fn new(reader: &'a mut Reader<'a>, team: Team) -> Self {
        let reader = DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(reader);
        let source = Source { reader, unfinished: Vec::new(), lines: 0, bytes: 0, is_unended: false };
        Lines { source, block: Block::default(), team }
    }

    /// The next line of the file's head, which has held at most `numbers` so far.
    pub fn next(&mut self, numbers: u64) -> Result<Option<Line<'_>>, Cause> {
        if self.block.start == self.block.bytes.len() {
            self.block.require_numbers(numbers)?;
            self.source.fill(&mut self.block)?;
        }
        let block = &mut self.block;
        let line = Untaken { bytes: &block.bytes[block.start..], number: block.lines_before }.take();
        if let Some(line) = line {
            (block.start, block.lines_before) = (block.start + line.text.len() + 1, line.number);
        }
        Ok(line)
    }

    /// Calls `parse` on the remaining blocks side by side, and `keep` on each outcome in the file's order.
    /// `keep` returns how many numbers the file has held so far. A thread reuses its `P`.
    pub fn parse<P: Default>(
        &mut self,
        parse: impl Fn(&Block, &mut P) + Sync,
        mut keep: impl FnMut(&Block, &mut P) -> Result<u64, Cause> + Send,
    ) -> Result<(), Cause> {
        let mut begun = Some(std::mem::take(&mut self.block));
        let source = &mut self.source;
        relay(
            self.team,
            |(block, _): &mut (Block, P)| match begun.take() {
                Some(rest) => {
                    *block = rest;
                    Ok(true)
                }
                None => source.fill(block),
            },
            |(block, parsed)| parse(block, parsed),
            |(block, parsed)| block.require_numbers(keep(block, parsed)?),
        )
    }

    /// Whether the file stops in the middle of the line that was read last.
    pub fn is_unended(&self) -> bool {
        self.source.is_unended && self.block.lines_before == self.source.lines
    }

    /// An error at the file's last line, once all have been read.
    pub fn error_at_end(&self, problem: impl Into<String>) -> Cause {
        Cause::InvalidLine { line: self.source.lines, problem: problem.into() }
    }
}
