//! Borrowed matrices with two strides, so that transposing, reversing and splitting are free.

use crate::Scalar;
use std::fmt;
use std::marker::PhantomData;
use std::ops::{Bound, Index, IndexMut, Range, RangeBounds};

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

impl<'a, T: Scalar> MatRef<'a, T> {
    /// A view of memory that the caller vouches for.
    ///
    /// # Safety
    /// Every entry must be aligned, initialised, and not written to during `'a`.
    #[inline(always)]
    pub unsafe fn from_raw_parts(
        ptr: *const T,
        rows: usize,
        cols: usize,
        row_stride: isize,
        col_stride: isize,
    ) -> Self {
        let grid = Grid { ptr: ptr.cast_mut(), rows, cols, row_stride, col_stride };
        MatRef { grid, conjugated: false, borrow: PhantomData }
    }

    /// The matrix whose entry (i, j) is `data[i·row_stride + j·col_stride]`.
    #[inline]
    pub fn strided(
        data: &'a [T],
        (rows, cols): (usize, usize),
        (row_stride, col_stride): (usize, usize),
    ) -> Result<Self, ShapeError> {
        let reach = |count: usize, stride: usize| (count - 1).saturating_mul(stride);
        if rows > 0
            && cols > 0
            && reach(rows, row_stride).saturating_add(reach(cols, col_stride)) >= data.len()
        {
            return Err(ShapeError { len: data.len(), rows, cols });
        }
        // SAFETY: the last entry lies inside `data`.
        Ok(unsafe {
            Self::from_raw_parts(data.as_ptr(), rows, cols, row_stride as isize, col_stride as isize)
        })
    }

    /// The matrix stored row after row in all of `data`.
    #[inline]
    pub fn row_major(data: &'a [T], rows: usize, cols: usize) -> Result<Self, ShapeError> {
        if rows.checked_mul(cols) != Some(data.len()) {
            return Err(ShapeError { len: data.len(), rows, cols });
        }
        Self::strided(data, (rows, cols), (cols, 1))
    }

    /// The matrix stored column after column in all of `data`.
    #[inline]
    pub fn col_major(data: &'a [T], rows: usize, cols: usize) -> Result<Self, ShapeError> {
        Self::row_major(data, cols, rows).map(Self::t).map_err(|error| ShapeError { rows, cols, ..error })
    }

    /// `data` as one column.
    #[inline]
    pub fn column(data: &'a [T]) -> Self {
        // SAFETY: the entries are those of the slice.
        unsafe { Self::from_raw_parts(data.as_ptr(), data.len(), 1, 1, data.len() as isize) }
    }

    /// The address of entry (0, 0). Memory holds the conjugates if [`Self::is_conjugated`].
    #[inline(always)]
    pub fn as_ptr(&self) -> *const T {
        self.grid.ptr
    }

    /// Whether the entries are the conjugates of what memory holds. Never so for real types.
    #[inline(always)]
    pub fn is_conjugated(&self) -> bool {
        T::COMPLEX && self.conjugated
    }

    /// The complex conjugate.
    #[inline(always)]
    pub fn conjugate(self) -> Self {
        MatRef { conjugated: !self.conjugated, ..self }
    }

    /// What memory holds, with any conjugation dropped.
    #[inline(always)]
    pub fn stored(self) -> Self {
        MatRef { conjugated: false, ..self }
    }

    /// The conjugate transpose.
    #[inline(always)]
    pub fn adjoint(self) -> Self {
        self.t().conjugate()
    }

    /// Entry (i, j).
    #[inline(always)]
    #[track_caller]
    pub fn at(&self, i: usize, j: usize) -> T {
        // SAFETY: `entry` checks the indices.
        let value = unsafe { *self.grid.entry(i, j) };
        if self.is_conjugated() { value.conjugate() } else { value }
    }

    /// The view whose entry (i, j) is this one's at `origin` + i·`down` + j·`across`, which turns a band into a
    /// rectangle. Panics if that leaves the matrix.
    #[track_caller]
    pub fn sheared(
        self,
        origin: (usize, usize),
        (rows, cols): (usize, usize),
        down: (i8, i8),
        across: (i8, i8),
    ) -> Self {
        let inside = |start: usize, down: i8, across: i8, len: usize| {
            let (far, wide) =
                ((rows as i128 - 1) * i128::from(down), (cols as i128 - 1) * i128::from(across));
            [0, far, wide, far + wide]
                .iter()
                .all(|offset| (0..len as i128).contains(&(start as i128 + offset)))
        };
        let fits = inside(origin.0, down.0, across.0, self.rows())
            && inside(origin.1, down.1, across.1, self.cols());
        assert!(fits || rows == 0 || cols == 0, "shear outside the matrix");
        let stride = |(i, j): (i8, i8)| {
            self.row_stride().wrapping_mul(i.into()).wrapping_add(self.col_stride().wrapping_mul(j.into()))
        };
        let ptr = self.grid.address(origin.0, origin.1);
        MatRef {
            grid: Grid { ptr, rows, cols, row_stride: stride(down), col_stride: stride(across) },
            ..self
        }
    }

    /// Calls `f(i, j, entry)` on each entry, in the order of memory.
    #[inline]
    pub fn for_each(&self, mut f: impl FnMut(usize, usize, T)) {
        if self.runs_along_rows() {
            (0..self.rows()).for_each(|i| (0..self.cols()).for_each(|j| f(i, j, self.at(i, j))));
        } else {
            (0..self.cols()).for_each(|j| (0..self.rows()).for_each(|i| f(i, j, self.at(i, j))));
        }
    }

    /// Column `j`. Panics unless it is contiguous and not conjugated.
    #[inline(always)]
    #[track_caller]
    pub fn col(&self, j: usize) -> &'a [T] {
        assert!(!self.is_conjugated(), "a conjugated view has no slices");
        // SAFETY: `column` checks that these are entries of the view.
        unsafe { std::slice::from_raw_parts(self.grid.column(j), self.rows()) }
    }

    /// Row `i`. Panics unless it is contiguous and not conjugated.
    #[inline(always)]
    #[track_caller]
    pub fn row(&self, i: usize) -> &'a [T] {
        self.t().col(i)
    }
}

impl<'a, T: Scalar> MatMut<'a, T> {
    /// The matrix whose row i starts at `data[i·stride]`. Panics if rows overlap or do not fit.
    #[inline]
    #[track_caller]
    pub fn from_rows(data: &'a mut [T], rows: usize, cols: usize, stride: usize) -> Self {
        assert!(
            stride >= cols && MatRef::strided(data, (rows, cols), (stride, 1)).is_ok(),
            "rows do not fit"
        );
        let grid = Grid { ptr: data.as_mut_ptr(), rows, cols, row_stride: stride as isize, col_stride: 1 };
        MatMut { grid, borrow: PhantomData }
    }

    /// `data` as one column.
    #[inline]
    pub fn column(data: &'a mut [T]) -> Self {
        let len = data.len();
        Self::from_rows(data, 1, len, len).t()
    }

    /// The address of entry (0, 0).
    #[inline(always)]
    pub fn as_mut_ptr(&mut self) -> *mut T {
        self.grid.ptr
    }

    /// A shared view for a while.
    #[inline(always)]
    pub fn view(&self) -> MatRef<'_, T> {
        MatRef { grid: self.grid, conjugated: false, borrow: PhantomData }
    }

    /// An exclusive view for a while.
    #[inline(always)]
    pub fn view_mut(&mut self) -> MatMut<'_, T> {
        MatMut { grid: self.grid, borrow: PhantomData }
    }

    /// A shared view for good.
    #[inline(always)]
    pub fn into_view(self) -> MatRef<'a, T> {
        MatRef { grid: self.grid, conjugated: false, borrow: PhantomData }
    }

    /// Column `j` for good. Panics unless it is contiguous.
    #[inline(always)]
    #[track_caller]
    pub fn into_col(self, j: usize) -> &'a mut [T] {
        // SAFETY: `column` checks that these are entries of the view, which is consumed.
        unsafe { std::slice::from_raw_parts_mut(self.grid.column(j), self.rows()) }
    }

    /// Column `j`. Panics unless it is contiguous.
    #[inline(always)]
    #[track_caller]
    pub fn col_mut(&mut self, j: usize) -> &mut [T] {
        self.view_mut().into_col(j)
    }

    /// Row `i`. Panics unless it is contiguous.
    #[inline(always)]
    #[track_caller]
    pub fn row_mut(&mut self, i: usize) -> &mut [T] {
        self.view_mut().t().into_col(i)
    }

    /// Replaces each entry by `f(i, j, entry)`, in the order of memory.
    #[inline]
    pub fn update(&mut self, mut f: impl FnMut(usize, usize, T) -> T) {
        let along_rows = self.runs_along_rows();
        let mut lines = if along_rows { self.view_mut() } else { self.view_mut().t() };
        let mut f = |line, at, value| if along_rows { f(line, at, value) } else { f(at, line, value) };
        for line in 0..lines.rows() {
            if lines.has_contiguous_rows() {
                lines
                    .row_mut(line)
                    .iter_mut()
                    .enumerate()
                    .for_each(|(at, value)| *value = f(line, at, *value));
            } else {
                (0..lines.cols()).for_each(|at| lines[(line, at)] = f(line, at, lines[(line, at)]));
            }
        }
    }

    /// Sets every entry to `value`.
    #[inline]
    pub fn fill(&mut self, value: T) {
        self.update(|_, _, _| value);
    }
}

impl<T: Scalar> Index<(usize, usize)> for MatMut<'_, T> {
    type Output = T;
    #[inline(always)]
    #[track_caller]
    fn index(&self, (i, j): (usize, usize)) -> &T {
        // SAFETY: `entry` checks the indices.
        unsafe { &*self.grid.entry(i, j) }
    }
}

impl<T: Scalar> IndexMut<(usize, usize)> for MatMut<'_, T> {
    #[inline(always)]
    #[track_caller]
    fn index_mut(&mut self, (i, j): (usize, usize)) -> &mut T {
        // SAFETY: `entry` checks the indices, and the view is borrowed exclusively.
        unsafe { &mut *self.grid.entry(i, j) }
    }
}

impl<T: Scalar> fmt::Debug for MatRef<'_, T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let row = |i| (0..self.cols()).map(|j| self.at(i, j)).collect::<Vec<_>>();
        f.debug_list().entries((0..self.rows()).map(row)).finish()
    }
}
