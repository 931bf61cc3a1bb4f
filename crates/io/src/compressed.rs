//! The pointers and indices of compressed rows or columns, checked as they arrive.

use crate::Cause;
use crate::grow::push;

/// Where each row or column starts among the entries, counted from 0, and then where the last one ends.
pub struct Pointers {
    first: u64,
    starts: Vec<u64>,
}

impl Pointers {
    /// For a file that counts from `first`.
    pub fn counted_from(first: u64) -> Self {
        Pointers { first, starts: Vec::new() }
    }

    pub fn push(&mut self, pointer: u64) -> Result<(), Cause> {
        match self.starts.last().map(|start| start + self.first) {
            None if pointer != self.first => {
                Err(Cause::invalid(format!("the first pointer is {pointer}, not {}", self.first)))
            }
            Some(last) if pointer < last => {
                Err(Cause::invalid(format!("the pointers fall from {last} to {pointer}")))
            }
            _ => Ok(push(&mut self.starts, pointer - self.first)?),
        }
    }

    /// How many entries they span.
    pub fn entries(&self) -> u64 {
        self.starts.last().copied().unwrap_or(0)
    }

    /// The row or column of each entry, of which there must be `lines`, given that `stored` entries were found.
    pub fn owners(self, lines: usize, stored: usize) -> Result<Vec<u32>, Cause> {
        if self.starts.len() as u64 != lines as u64 + 1 {
            let found = self.starts.len();
            return Err(Cause::invalid(format!(
                "the shape needs {lines} + 1 pointers, but there are {found}"
            )));
        }
        if self.entries() > stored as u64 {
            let spanned = self.entries();
            return Err(Cause::invalid(format!(
                "the pointers promise {spanned} entries, but there are {stored}"
            )));
        }
        let mut owners = Vec::new();
        for (line, span) in self.starts.windows(2).enumerate() {
            (span[0]..span[1]).try_for_each(|_| push(&mut owners, line as u32))?;
        }
        Ok(owners)
    }
}

/// A size or a pointer, from a binary file that may store it in any type.
pub fn whole_number(value: f64) -> Result<u64, Cause> {
    let whole = value as u64;
    if whole as f64 == value {
        Ok(whole)
    } else {
        Err(Cause::invalid(format!("{value:?} is not a size or an index")))
    }
}

/// The indices in such a file, which count from 0 along an `axis` of this `size`.
pub fn indices(values: &[f64], axis: &str, size: usize) -> Result<Vec<u32>, Cause> {
    let mut indices = Vec::new();
    for &value in values {
        match whole_number(value)? {
            index if index < size as u64 => push(&mut indices, index as u32)?,
            index => {
                return Err(Cause::invalid(format!("{axis} index {index}, from 0, is not below {size}")));
            }
        }
    }
    Ok(indices)
}
