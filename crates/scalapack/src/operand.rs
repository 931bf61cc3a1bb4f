//! A submatrix of one of the caller's distributed arrays.

use crate::blacs::Seat;
use backsolve_cluster::{Deal, Layout};
use backsolve_core::{MatMut, MatRef, Scalar};
use std::ffi::c_int;
use std::ops::Range;

/// ScaLAPACK's nine integers. Each pair is for the rows and then the columns.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Descriptor {
    pub kind: c_int,
    pub context: c_int,
    pub shape: [c_int; 2],
    pub block: [c_int; 2],
    pub source: [c_int; 2],
    pub stride: c_int,
}

pub const ROWS: usize = 0;
pub const COLS: usize = 1;

/// Its methods are for arguments that have passed their checks.
#[derive(Clone, Copy)]
pub struct Submatrix {
    pub shape: [c_int; 2],
    /// Counted from 1.
    pub corner: [c_int; 2],
    pub array: Descriptor,
}

impl Submatrix {
    /// Its rows or columns in the array, counted from 0.
    pub fn range(&self, axis: usize) -> Range<usize> {
        let first = self.corner[axis] as usize - 1;
        first..first + self.shape[axis] as usize
    }

    /// How many of the array's first `count` rows or columns this process holds.
    pub fn held_among(&self, seat: Seat, axis: usize, count: usize) -> usize {
        let (me, members) = [(seat.row, seat.grid.rows), (seat.col, seat.grid.cols)][axis];
        let (block, turn) =
            (self.array.block[axis] as usize, (me + members - self.array.source[axis] as usize) % members);
        count / (block * members) * block
            + (count % (block * members)).saturating_sub(turn * block).min(block)
    }

    /// Where this process keeps its rows or columns.
    pub fn local_range(&self, seat: Seat, axis: usize) -> Range<usize> {
        self.held_among(seat, axis, self.range(axis).start)..self.held_among(seat, axis, self.range(axis).end)
    }

    /// The grid's row or column that has the corner.
    pub fn first_owner(&self, seat: Seat, axis: usize) -> usize {
        let blocks = self.range(axis).start / self.array.block[axis] as usize;
        (self.array.source[axis] as usize + blocks) % [seat.grid.rows, seat.grid.cols][axis]
    }

    /// How far into its block the corner lies.
    pub fn offset(&self, axis: usize) -> usize {
        self.range(axis).start % self.array.block[axis] as usize
    }

    pub fn layout(&self, seat: Seat) -> Layout {
        let [rows, cols] = [(ROWS, seat.grid.rows), (COLS, seat.grid.cols)].map(|(axis, members)| {
            let range = self.offset(axis)..self.offset(axis) + self.range(axis).len();
            Deal::cyclic(range.end, self.array.block[axis] as usize, members)
                .rotated(self.first_owner(seat, axis))
                .part(range)
        });
        Layout { rows, cols }
    }

    /// Where this process's part lies in its array, and the part's rows and columns.
    fn local_part(&self, seat: Seat) -> (Range<usize>, usize, usize) {
        let ([rows, cols], stride) =
            ([ROWS, COLS].map(|axis| self.local_range(seat, axis)), self.array.stride as usize);
        match rows.is_empty() || cols.is_empty() {
            true => (0..0, rows.len(), cols.len()),
            false => {
                (rows.start + cols.start * stride..rows.end + (cols.end - 1) * stride, rows.len(), cols.len())
            }
        }
    }

    /// This process's part.
    ///
    /// # Safety
    /// `entries` must be its part of the array, and nothing may write to the submatrix's columns during `'a`.
    pub unsafe fn view<'a, T: Scalar>(&self, seat: Seat, entries: *const T) -> MatRef<'a, T> {
        let (span, rows, cols) = self.local_part(seat);
        // SAFETY: the span lies within the array.
        let entries = unsafe { &*slice_at(entries.cast_mut(), span) };
        MatRef::strided(entries, (rows, cols), (1, self.array.stride as usize))
            .expect("the span has this shape")
    }

    /// # Safety
    /// As for [`Self::view`], and nothing else may read those columns either.
    pub unsafe fn view_mut<'a, T: Scalar>(&self, seat: Seat, entries: *mut T) -> MatMut<'a, T> {
        let (span, rows, cols) = self.local_part(seat);
        // SAFETY: the span lies within the array.
        let entries = unsafe { &mut *slice_at(entries, span) };
        // A process with no columns may give a stride that is too short.
        MatMut::from_rows(entries, cols, rows, rows.max(self.array.stride as usize)).t()
    }
}

/// Some entries of an array, which may be null if they are none.
pub fn slice_at<X>(array: *mut X, span: Range<usize>) -> *mut [X] {
    let start = if span.is_empty() { std::ptr::dangling_mut() } else { array.wrapping_add(span.start) };
    std::ptr::slice_from_raw_parts_mut(start, span.len())
}
