//! Numbers as text that reads back bit for bit.

use super::relay::relay;
use backsolve_core::{Real, Team};
use std::io::{self, Write};
use std::ops::Range;

/// The items that a thread prints at a time.
const BATCH: usize = 8 << 10;

/// Appends the fewest digits that give the same `f64`, always with a point or an exponent.
#[inline]
pub fn real(text: &mut Vec<u8>, value: impl Real) {
    let value = value.as_f64();
    if value.is_nan() && value.is_sign_negative() {
        text.push(b'-');
    }
    text.extend_from_slice(zmij::Buffer::new().format(value).as_bytes());
}

/// A text that has yet to be printed: `head`, and then what `item` appends for each of `0..count`.
pub struct Printout<F> {
    pub head: String,
    pub count: usize,
    pub item: F,
}

impl<F: Fn(&mut Vec<u8>, usize) + Sync> Printout<F> {
    /// One thread writes while the others print.
    pub fn write(&self, to: &mut (dyn Write + Send)) -> io::Result<()> {
        to.write_all(self.head.as_bytes())?;
        let mut batches = self.batches();
        relay(
            Team::default(),
            |(batch, _): &mut (Range<usize>, Vec<u8>)| Ok(batches.next().map(|next| *batch = next).is_some()),
            |(batch, text)| self.print(batch.clone(), text),
            |(_, text)| to.write_all(text),
        )
    }

    /// For a writer that cannot change threads, such as a lock on standard output.
    pub fn write_alone(&self, to: &mut dyn Write) -> io::Result<()> {
        to.write_all(self.head.as_bytes())?;
        let mut text = Vec::new();
        self.batches().try_for_each(|batch| {
            self.print(batch, &mut text);
            to.write_all(&text)
        })
    }

    fn batches(&self) -> impl Iterator<Item = Range<usize>> {
        (0..self.count).step_by(BATCH).map(|first| first..self.count.min(first + BATCH))
    }

    fn print(&self, batch: Range<usize>, text: &mut Vec<u8>) {
        text.clear();
        batch.for_each(|k| (self.item)(text, k));
    }
}
