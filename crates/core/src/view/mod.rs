//! Borrowed matrices with two strides, so that transposing, reversing and splitting are free.

mod exclusive;
mod shared;

use crate::Scalar;
use std::marker::PhantomData;
use std::ops::{Bound, Range, RangeBounds};

/// A slice does not hold the matrix that it was said to hold.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("a slice of {len} entries does not hold a {rows}×{cols} matrix in the given layout")]
pub struct ShapeError {
    /// The slice's length.
    pub len: usize,
    /// The rows asked for.
    pub rows: usize,
    /// The columns asked for.
    pub cols: usize,
}

/// Where a matrix lies. Entry (i, j) is at `ptr + i·row_stride + j·col_stride`.
#[derive(Clone, Copy)]
struct Grid<T> {
    ptr: *mut T,
    rows: usize,
    cols: usize,
    row_stride: isize,
    col_stride: isize,
}

impl<T> Grid<T> {
    #[inline(always)]
    fn address(&self, i: usize, j: usize) -> *mut T {
        let offset = (i as isize).wrapping_mul(self.row_stride);
        self.ptr.wrapping_offset(offset.wrapping_add((j as isize).wrapping_mul(self.col_stride)))
    }

    #[inline(always)]
    #[track_caller]
    fn entry(&self, i: usize, j: usize) -> *mut T {
        assert!(i < self.rows && j < self.cols, "index outside the matrix");
        self.address(i, j)
    }

    /// The start of column `j`, which must be contiguous.
    #[inline(always)]
    #[track_caller]
    fn column(&self, j: usize) -> *mut T {
        assert!(j < self.cols && (self.row_stride == 1 || self.rows <= 1), "no such contiguous column");
        if self.rows == 0 { std::ptr::dangling_mut() } else { self.address(0, j) }
    }

    #[inline(always)]
    #[track_caller]
    fn block(&self, rows: impl RangeBounds<usize>, cols: impl RangeBounds<usize>) -> Self {
        let (rows, cols) = (within(rows, self.rows), within(cols, self.cols));
        Grid { ptr: self.address(rows.start, cols.start), rows: rows.len(), cols: cols.len(), ..*self }
    }
}

#[inline(always)]
#[track_caller]
fn within(range: impl RangeBounds<usize>, len: usize) -> Range<usize> {
    let start = match range.start_bound() {
        Bound::Included(&start) => start,
        Bound::Excluded(&start) => start + 1,
        Bound::Unbounded => 0,
    };
    let end = match range.end_bound() {
        Bound::Included(&end) => end + 1,
        Bound::Excluded(&end) => end,
        Bound::Unbounded => len,
    };
    assert!(start <= end && end <= len, "block outside the matrix");
    start..end
}

/// A shared view of a matrix, or of its complex conjugate.
#[derive(Clone, Copy)]
pub struct MatRef<'a, T> {
    grid: Grid<T>,
    conjugated: bool,
    borrow: PhantomData<&'a T>,
}

/// An exclusive view of a matrix. No two of its entries share an address.
pub struct MatMut<'a, T> {
    grid: Grid<T>,
    borrow: PhantomData<&'a mut T>,
}

// SAFETY: the views have the aliasing rules of `&[T]` and `&mut [T]`.
unsafe impl<T: Sync> Send for MatRef<'_, T> {}
// SAFETY: as above.
unsafe impl<T: Sync> Sync for MatRef<'_, T> {}
// SAFETY: as above.
unsafe impl<T: Send> Send for MatMut<'_, T> {}
// SAFETY: as above.
unsafe impl<T: Sync> Sync for MatMut<'_, T> {}

macro_rules! geometry {
    ($view:ident) => {
        impl<T: Scalar> $view<'_, T> {
            /// The number of rows.
            #[inline(always)]
            pub fn rows(&self) -> usize {
                self.grid.rows
            }

            /// The number of columns.
            #[inline(always)]
            pub fn cols(&self) -> usize {
                self.grid.cols
            }

            /// Rows and columns.
            #[inline(always)]
            pub fn shape(&self) -> (usize, usize) {
                (self.grid.rows, self.grid.cols)
            }

            /// Whether there are no entries.
            #[inline(always)]
            pub fn is_empty(&self) -> bool {
                self.grid.rows == 0 || self.grid.cols == 0
            }

            /// The distance from one row to the next, in entries.
            #[inline(always)]
            pub fn row_stride(&self) -> isize {
                self.grid.row_stride
            }

            /// The distance from one column to the next, in entries.
            #[inline(always)]
            pub fn col_stride(&self) -> isize {
                self.grid.col_stride
            }

            /// Whether each row is a slice.
            #[inline(always)]
            pub fn has_contiguous_rows(&self) -> bool {
                self.grid.col_stride == 1 || self.grid.cols <= 1
            }

            /// Whether each column is a slice.
            #[inline(always)]
            pub fn has_contiguous_cols(&self) -> bool {
                self.grid.row_stride == 1 || self.grid.rows <= 1
            }

            /// Whether walking along rows is the better way through memory.
            #[inline(always)]
            pub fn runs_along_rows(&self) -> bool {
                let Grid { rows, cols, row_stride, col_stride, .. } = self.grid;
                rows <= 1 || (cols > 1 && col_stride.unsigned_abs() <= row_stride.unsigned_abs())
            }

            /// The transpose.
            #[inline(always)]
            pub fn t(mut self) -> Self {
                std::mem::swap(&mut self.grid.rows, &mut self.grid.cols);
                std::mem::swap(&mut self.grid.row_stride, &mut self.grid.col_stride);
                self
            }

            /// The rows in the opposite order.
            #[inline(always)]
            pub fn reverse_rows(mut self) -> Self {
                self.grid.ptr = self.grid.address(self.grid.rows.saturating_sub(1), 0);
                self.grid.row_stride = self.grid.row_stride.wrapping_neg();
                self
            }

            /// The columns in the opposite order.
            #[inline(always)]
            pub fn reverse_cols(self) -> Self {
                self.t().reverse_rows().t()
            }

            /// The given rows and columns. Panics if they are not all inside.
            #[inline(always)]
            #[track_caller]
            pub fn block(mut self, rows: impl RangeBounds<usize>, cols: impl RangeBounds<usize>) -> Self {
                self.grid = self.grid.block(rows, cols);
                self
            }

            /// The rows before `i`, and the rest.
            #[inline(always)]
            #[track_caller]
            pub fn split_rows(self, i: usize) -> (Self, Self) {
                (
                    Self { grid: self.grid.block(..i, ..), ..self },
                    Self { grid: self.grid.block(i.., ..), ..self },
                )
            }

            /// The columns before `j`, and the rest.
            #[inline(always)]
            #[track_caller]
            pub fn split_cols(self, j: usize) -> (Self, Self) {
                let (left, right) = self.t().split_rows(j);
                (left.t(), right.t())
            }

            /// The four blocks around (i, j): top left, top right, bottom left, bottom right.
            #[inline(always)]
            #[track_caller]
            pub fn split(self, i: usize, j: usize) -> (Self, Self, Self, Self) {
                let (top, bottom) = self.split_rows(i);
                let ((a11, a12), (a21, a22)) = (top.split_cols(j), bottom.split_cols(j));
                (a11, a12, a21, a22)
            }

            /// Successive blocks of `height` rows, each with the index of its first; the last may be shorter.
            #[inline]
            pub fn row_blocks(self, height: usize) -> impl ExactSizeIterator<Item = (usize, Self)> {
                (0..self.rows()).step_by(height).map(move |i| {
                    let end = self.rows().min(i.saturating_add(height));
                    (i, Self { grid: self.grid.block(i..end, ..), ..self })
                })
            }

            /// Successive blocks of `width` columns, each with the index of its first.
            #[inline]
            pub fn col_blocks(self, width: usize) -> impl ExactSizeIterator<Item = (usize, Self)> {
                self.t().row_blocks(width).map(|(j, block)| (j, block.t()))
            }
        }
    };
}

geometry!(MatRef);
geometry!(MatMut);
