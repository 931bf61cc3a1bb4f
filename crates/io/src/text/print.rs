//! Numbers as text that reads back bit for bit.

use backsolve_core::{Real, Team};
use std::io::{self, Write};

/// The items that a thread prints at a time.
const BATCH: usize = 16 << 10;

/// Appends the fewest digits that give the same `f64`, always with a point or an exponent.
#[inline]
pub fn real(text: &mut Vec<u8>, value: impl Real) {
    let value = value.as_f64();
    if value.is_nan() && value.is_sign_negative() {
        text.push(b'-');
    }
    text.extend_from_slice(zmij::Buffer::new().format(value).as_bytes());
}

/// Writes what `print` appends for each of `0..count`, which threads share if there is much of it.
pub fn items(to: &mut dyn Write, count: usize, print: impl Fn(&mut Vec<u8>, usize) + Sync) -> io::Result<()> {
    let team = if count > 4 * BATCH { Team::default() } else { Team::ALONE };
    let mut texts = vec![Vec::new(); team.size()];
    for round in (0..count).step_by(BATCH * team.size()) {
        team.for_each(texts.iter_mut().zip((round..).step_by(BATCH)), |(slot, first)| {
            // In its slot, its length would share a cache line with its neighbour's.
            let mut text = std::mem::take(slot);
            text.clear();
            (first..count.min(first + BATCH)).for_each(|item| print(&mut text, item));
            *slot = text;
        });
        texts.iter().try_for_each(|text| to.write_all(text))?;
    }
    Ok(())
}
