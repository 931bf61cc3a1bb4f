//! Many matrices of one shape, evenly spaced in memory.

use crate::{MatRef, Scalar, ShapeError};
use std::ops::Range;

/// A shared view of a stack of matrices.
#[derive(Clone, Copy)]
pub struct StackRef<'a, T> {
    /// Its entries are valid only if there is a member.
    first: MatRef<'a, T>,
    len: usize,
    stride: isize,
}

impl<'a, T: Scalar> StackRef<'a, T> {
    /// A view of memory that the caller vouches for. `shape` and `strides` are by member, row and column.
    ///
    /// # Safety
    /// Every entry must be aligned, initialised, and not written to during `'a`.
    pub unsafe fn from_raw_parts(ptr: *const T, shape: [usize; 3], strides: [isize; 3]) -> Self {
        // SAFETY: the caller vouches for the entries, and without a member this view is never read.
        let first = unsafe { MatRef::from_raw_parts(ptr, shape[1], shape[2], strides[1], strides[2]) };
        StackRef { first, len: shape[0], stride: strides[0] }
    }

    /// `len` row-major matrices, one after the other in all of `data`.
    pub fn row_major(data: &'a [T], len: usize, rows: usize, cols: usize) -> Result<Self, ShapeError> {
        MatRef::row_major(data, len.saturating_mul(rows), cols)?;
        let strides = [rows.wrapping_mul(cols) as isize, cols as isize, 1];
        // SAFETY: the members fill the slice exactly.
        Ok(unsafe { Self::from_raw_parts(data.as_ptr(), [len, rows, cols], strides) })
    }

    /// The same matrix `len` times.
    pub fn repeat(matrix: MatRef<'a, T>, len: usize) -> Self {
        StackRef { first: matrix, len, stride: 0 }
    }

    /// Each member's transpose.
    pub fn t(self) -> Self {
        StackRef { first: self.first.t(), ..self }
    }

    /// The number of members.
    pub fn len(&self) -> usize {
        self.len
    }

    /// Whether there are no members.
    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    /// Each member's rows and columns.
    pub fn shape(&self) -> (usize, usize) {
        self.first.shape()
    }

    /// Some of the members. Panics if they are not all there.
    #[inline(always)]
    pub fn members(self, range: Range<usize>) -> Self {
        assert!(range.start <= range.end && range.end <= self.len, "no such members");
        let old = self.first;
        let ptr = old.as_ptr().wrapping_offset(self.stride.wrapping_mul(range.start as isize));
        // SAFETY: this is a member, unless the range is empty, and then it is never read.
        let first = unsafe {
            MatRef::from_raw_parts(ptr, old.rows(), old.cols(), old.row_stride(), old.col_stride())
        };
        StackRef {
            first: if old.is_conjugated() { first.conjugate() } else { first },
            len: range.len(),
            ..self
        }
    }

    /// One member. Panics if it is not there.
    #[inline(always)]
    pub fn member(self, index: usize) -> MatRef<'a, T> {
        self.members(index..index + 1).first
    }
}
