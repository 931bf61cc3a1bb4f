//! Making and reading a shared view.

use super::{Grid, MatRef, ShapeError};
use crate::Scalar;
use std::fmt;
use std::marker::PhantomData;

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

impl<T: Scalar> fmt::Debug for MatRef<'_, T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let row = |i| (0..self.cols()).map(|j| self.at(i, j)).collect::<Vec<_>>();
        f.debug_list().entries((0..self.rows()).map(row)).finish()
    }
}
