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

/// Writes what `item` appends for each of `0..count`. One thread writes while the others print.
pub fn items(
    to: &mut (dyn Write + Send),
    team: Team,
    count: usize,
    item: impl Fn(&mut Vec<u8>, usize) + Sync,
) -> io::Result<()> {
    let mut batches = (0..count).step_by(BATCH).map(|first| first..count.min(first + BATCH));
    relay(
        team,
        |(batch, _): &mut (Range<usize>, Vec<u8>)| Ok(batches.next().map(|next| *batch = next).is_some()),
        |(batch, text)| {
            text.clear();
            batch.for_each(|k| item(text, k));
        },
        |(_, text)| to.write_all(text),
    )
}
