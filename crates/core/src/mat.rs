//! A matrix that owns its entries.

use crate::{Buffer, MatMut, MatRef, OutOfMemory, Scalar};
use std::fmt;
use std::ops::{Index, IndexMut};

/// The order of a matrix's entries in memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Layout {
    /// Row after row.
    RowMajor,
    /// Column after column.
    ColMajor,
}

impl Layout {
    /// The layout nearest to that of `view`.
    pub fn of<T: Scalar>(view: MatRef<'_, T>) -> Self {
        if view.runs_along_rows() { Layout::RowMajor } else { Layout::ColMajor }
    }
}

/// A distance between lines of `len` scalars that keeps them aligned, and spreads them over all cache sets.
#[inline]
pub fn padded_stride<T: Scalar>(len: usize) -> usize {
    let per_cache_line = 64 / size_of::<T>();
    (len.div_ceil(per_cache_line) | 1).saturating_mul(per_cache_line)
}

/// An owned matrix.
pub struct Mat<T> {
    data: Buffer<T>,
    /// The rows or columns, as `layout` says: how many, how long, and how far apart.
    lines: usize,
    line_len: usize,
    stride: usize,
    layout: Layout,
}

impl<T: Scalar> Mat<T> {
    /// A matrix of arbitrary values, with no gaps in memory.
    pub fn new(rows: usize, cols: usize, layout: Layout) -> Result<Self, OutOfMemory> {
        Self::with_stride(rows, cols, layout, |len| len)
    }

    /// A matrix of arbitrary values whose lines are aligned, and spread over all cache sets.
    pub fn padded(rows: usize, cols: usize, layout: Layout) -> Result<Self, OutOfMemory> {
        Self::with_stride(rows, cols, layout, padded_stride::<T>)
    }

    fn with_stride(
        rows: usize,
        cols: usize,
        layout: Layout,
        stride: impl FnOnce(usize) -> usize,
    ) -> Result<Self, OutOfMemory> {
        let (lines, line_len) = if layout == Layout::RowMajor { (rows, cols) } else { (cols, rows) };
        let stride = stride(line_len);
        Ok(Mat { data: Buffer::new(lines.saturating_mul(stride))?, lines, line_len, stride, layout })
    }

    /// The column-major matrix of `f(i, j)`, called column after column.
    pub fn from_fn(
        rows: usize,
        cols: usize,
        mut f: impl FnMut(usize, usize) -> T,
    ) -> Result<Self, OutOfMemory> {
        let mut matrix = Self::new(rows, cols, Layout::ColMajor)?;
        matrix.view_mut().update(|i, j, _| f(i, j));
        Ok(matrix)
    }

    /// A column-major matrix of zeros.
    pub fn zeros(rows: usize, cols: usize) -> Result<Self, OutOfMemory> {
        Self::from_fn(rows, cols, |_, _| T::ZERO)
    }

    /// The number of rows.
    #[inline]
    pub fn rows(&self) -> usize {
        if self.layout == Layout::RowMajor { self.lines } else { self.line_len }
    }

    /// The number of columns.
    #[inline]
    pub fn cols(&self) -> usize {
        if self.layout == Layout::RowMajor { self.line_len } else { self.lines }
    }

    /// The order of the entries in [`Self::as_slice`].
    pub fn layout(&self) -> Layout {
        self.layout
    }

    /// The memory, with the gaps if the matrix is [`Self::padded`].
    pub fn as_slice(&self) -> &[T] {
        &self.data
    }

    /// The memory, with the gaps if the matrix is [`Self::padded`].
    pub fn as_mut_slice(&mut self) -> &mut [T] {
        &mut self.data
    }

    /// A shared view.
    #[inline]
    pub fn view(&self) -> MatRef<'_, T> {
        let lines = MatRef::strided(&self.data, (self.lines, self.line_len), (self.stride, 1))
            .expect("the buffer was sized for this shape");
        if self.layout == Layout::RowMajor { lines } else { lines.t() }
    }

    /// An exclusive view.
    #[inline]
    pub fn view_mut(&mut self) -> MatMut<'_, T> {
        let lines = MatMut::from_rows(&mut self.data, self.lines, self.line_len, self.stride);
        if self.layout == Layout::RowMajor { lines } else { lines.t() }
    }

    /// Column `j`. Panics unless columns are contiguous.
    #[inline]
    pub fn col(&self, j: usize) -> &[T] {
        self.view().col(j)
    }

    /// Column `j`. Panics unless columns are contiguous.
    #[inline]
    pub fn col_mut(&mut self, j: usize) -> &mut [T] {
        self.view_mut().into_col(j)
    }

    #[inline]
    #[track_caller]
    fn position(&self, (i, j): (usize, usize)) -> usize {
        assert!(i < self.rows() && j < self.cols(), "index outside the matrix");
        if self.layout == Layout::RowMajor { i * self.stride + j } else { j * self.stride + i }
    }
}

impl<T: Scalar> Index<(usize, usize)> for Mat<T> {
    type Output = T;
    #[inline]
    #[track_caller]
    fn index(&self, at: (usize, usize)) -> &T {
        &self.data[self.position(at)]
    }
}

impl<T: Scalar> IndexMut<(usize, usize)> for Mat<T> {
    #[inline]
    #[track_caller]
    fn index_mut(&mut self, at: (usize, usize)) -> &mut T {
        let position = self.position(at);
        &mut self.data[position]
    }
}

impl<T: Scalar> fmt::Debug for Mat<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.view().fmt(f)
    }
}
