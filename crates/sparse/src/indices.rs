//! The caller's indices, of any width and sign, and their checks.

use crate::csr::Store;
use crate::{InputError, PatternError};
use backsolve_core::Buffer;

/// Indices of either width. A negative one reads as too large, so signs matter only to messages.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Indices<'a> {
    Narrow(&'a [u32], bool),
    Wide(&'a [u64], bool),
}

/// A type of index or offset: `i32`, `u32`, `i64`, `u64` or `usize`.
pub trait Index: bytemuck::Pod {
    #[doc(hidden)]
    const IS_SIGNED: bool;
}

macro_rules! index_types {
    ($($index:ty),*) => {$(impl Index for $index { const IS_SIGNED: bool = <$index>::MIN != 0; })*};
}
index_types!(i32, u32, i64, u64, usize);

impl<'a> Indices<'a> {
    pub fn of<I: Index>(indices: &'a [I]) -> Self {
        match size_of::<I>() {
            4 => Indices::Narrow(bytemuck::cast_slice(indices), I::IS_SIGNED),
            _ => Indices::Wide(bytemuck::cast_slice(indices), I::IS_SIGNED),
        }
    }

    fn len(self) -> usize {
        match self {
            Indices::Narrow(indices, _) => indices.len(),
            Indices::Wide(indices, _) => indices.len(),
        }
    }

    #[inline]
    fn at(self, position: usize) -> i128 {
        match self {
            Indices::Narrow(indices, true) => indices[position].cast_signed().into(),
            Indices::Narrow(indices, false) => indices[position].into(),
            Indices::Wide(indices, true) => indices[position].cast_signed().into(),
            Indices::Wide(indices, false) => indices[position].into(),
        }
    }

    pub fn require_len(self, array: &'static str, expected: usize) -> Result<(), PatternError> {
        let found = self.len();
        if found == expected { Ok(()) } else { Err(PatternError::Length { array, expected, found }) }
    }

    /// The first `len`, each of which must be below `count`.
    pub fn narrowed(
        self,
        len: usize,
        axis: &'static str,
        count: usize,
    ) -> Result<Store<'a, u32>, InputError> {
        let narrow = match self {
            Indices::Narrow(indices, _) => Store::Borrowed(&indices[..len]),
            Indices::Wide(indices, _) => {
                let mut narrow = Buffer::new(len)?;
                narrow.iter_mut().zip(indices).for_each(|(to, &from)| *to = from.min(u32::MAX.into()) as u32);
                Store::Owned(narrow)
            }
        };
        let is_outside = |&index: &u32| index as usize >= count;
        let largest = narrow.iter().fold(0, |largest, &index| index.max(largest));
        match is_outside(&largest).then(|| narrow.iter().position(is_outside)).flatten() {
            Some(position) => {
                Err(PatternError::Index { axis, position, value: self.at(position), count }.into())
            }
            None => Ok(narrow),
        }
    }

    /// These as offsets into `entries`.
    pub fn as_offsets(self, entries: usize) -> Result<Buffer<usize>, InputError> {
        let (mut offsets, mut least) = (Buffer::new(self.len())?, 0);
        for (position, offset) in offsets.iter_mut().enumerate() {
            let (value, most) = (self.at(position), if position == 0 { 0 } else { entries });
            if value < least as i128 || value > most as i128 {
                return Err(PatternError::Offset { position, value, least, most }.into());
            }
            (*offset, least) = (value as usize, value as usize);
        }
        Ok(offsets)
    }
}
