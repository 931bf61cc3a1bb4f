//! Making and writing through an exclusive view.

use super::{Grid, MatMut, MatRef};
use crate::Scalar;
use std::marker::PhantomData;
use std::ops::{Index, IndexMut};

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
