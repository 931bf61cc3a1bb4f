//! A caller's array, and the view of it that a routine works on.

use backsolve_core::{Buffer, Layout, MatMut, MatRef, Scalar, padded_stride};
use backsolve_dense::in_place::{Half, has_room};
use backsolve_dense::{Element, Engine};
use std::ops::Range;

/// Columns that are transposed together.
const COPIED_COLS: usize = 32;

/// The layout that LAPACKE and CBLAS mean by `code`.
pub fn layout_of(code: i32) -> Option<Layout> {
    match code {
        101 => Some(Layout::RowMajor),
        102 => Some(Layout::ColMajor),
        _ => None,
    }
}

/// A size, with a negative one taken as zero until it is refused.
pub fn count(size: i32) -> usize {
    size.max(0) as usize
}

/// # Safety
/// Unless `len` is zero, that many entries lie at `start`, and nothing changes them during `'a`.
pub unsafe fn slice<'a, T>(start: *const T, len: usize) -> &'a [T] {
    // SAFETY: the caller vouches for it.
    if len == 0 { &[] } else { unsafe { std::slice::from_raw_parts(start, len) } }
}

/// # Safety
/// Unless `len` is zero, that many entries lie at `start`, and nothing else uses them during `'a`.
pub unsafe fn slice_mut<'a, T>(start: *mut T, len: usize) -> &'a mut [T] {
    // SAFETY: the caller vouches for it.
    if len == 0 { &mut [] } else { unsafe { std::slice::from_raw_parts_mut(start, len) } }
}

pub fn try_buffer<T: Scalar>(len: usize) -> Option<Buffer<T>> {
    // Beside a small buffer there must be room for the list that keeps it, which cannot be refused.
    has_room(4096 + len.min(1 << 16) * size_of::<T>()).then(|| Buffer::new(len))?.ok()
}

/// The entries of an array that a routine may touch.
#[derive(Clone, Copy)]
pub enum Region {
    Whole,
    Triangle(Half),
    /// Diagonals stored as rows, of which `above` lie above the main one. Their corners hold nothing.
    Band {
        above: usize,
    },
}

/// A two-dimensional argument, not yet checked.
#[derive(Clone, Copy)]
pub struct Array<T> {
    /// Its place among the Fortran arguments, from 1. The leading dimension follows it.
    pub position: i32,
    pub start: *mut T,
    pub leading: i32,
    pub rows: usize,
    pub cols: usize,
    pub region: Region,
    /// Whether the routine reads what the caller put there.
    pub is_input: bool,
    /// Whether the routine is as good with contiguous rows as with contiguous columns.
    pub takes_rows: bool,
}

impl<T: Element> Array<T> {
    pub fn new(position: i32, start: *mut T, leading: i32, (rows, cols): (i32, i32)) -> Self {
        let (rows, cols) = (count(rows), count(cols));
        Array {
            position,
            start,
            leading,
            rows,
            cols,
            region: Region::Whole,
            is_input: true,
            takes_rows: false,
        }
    }

    pub fn triangle(position: i32, start: *mut T, leading: i32, n: i32, half: Half) -> Self {
        Array { region: Region::Triangle(half), ..Self::new(position, start, leading, (n, n)) }
    }

    pub fn in_either_layout(self) -> Self {
        Array { takes_rows: true, ..self }
    }

    fn transposed(self) -> Self {
        let region = match self.region {
            Region::Triangle(Half::Lower) => Region::Triangle(Half::Upper),
            Region::Triangle(Half::Upper) => Region::Triangle(Half::Lower),
            Region::Whole => Region::Whole,
            Region::Band { .. } => unreachable!("a band is worked on by columns"),
        };
        Array { rows: self.cols, cols: self.rows, region, ..self }
    }

    /// Whether the leading dimension is large enough.
    pub fn fits(&self, layout: Layout) -> bool {
        let least = if layout == Layout::RowMajor { self.cols } else { self.rows.max(1) };
        usize::try_from(self.leading).is_ok_and(|leading| leading >= least)
    }

    fn touched_rows(&self, j: usize) -> Range<usize> {
        match self.region {
            Region::Whole => 0..self.rows,
            Region::Triangle(Half::Lower) => j..self.rows,
            Region::Triangle(Half::Upper) => 0..j + 1,
            Region::Band { above } => above.saturating_sub(j)..self.rows.min(above + self.cols - j),
        }
    }

    fn copy_region(&self, engine: Engine<'_>, to: MatMut<'_, T>, from: MatRef<'_, T>) {
        for ((left, mut to), (_, from)) in to.col_blocks(COPIED_COLS).zip(from.col_blocks(COPIED_COLS)) {
            // Both ends of a column move one way only, so the outer columns bound what all have in common.
            let (first, last) = (self.touched_rows(left), self.touched_rows(left + to.cols() - 1));
            let top = first.start.max(last.start);
            let common = top..first.end.min(last.end).max(top);
            engine.kernels().copy(to.view_mut().block(common.clone(), ..), from.block(common.clone(), ..));
            for j in 0..to.cols() {
                let rows = self.touched_rows(left + j);
                for i in (rows.start..rows.end.min(common.start)).chain(rows.start.max(common.end)..rows.end)
                {
                    to[(i, j)] = from.at(i, j);
                }
            }
        }
    }
}

/// The entries from the first to the last of `lines` runs of `len`, which are `stride` apart.
pub fn extent((len, lines): (usize, usize), stride: usize) -> usize {
    if len == 0 || lines == 0 { 0 } else { (lines - 1).saturating_mul(stride).saturating_add(len) }
}

/// The matrix whose columns are `stride` apart.
///
/// # Safety
/// As for [`slice_mut`], on its [`extent`].
pub unsafe fn view_mut<'a, T: Scalar>(
    start: *mut T,
    (rows, cols): (usize, usize),
    stride: usize,
) -> MatMut<'a, T> {
    // SAFETY: the caller vouches for it.
    MatMut::from_rows(unsafe { slice_mut(start, extent((rows, cols), stride)) }, cols, rows, stride).t()
}

/// The caller's own array, or a copy by columns that goes back at the end if it was changed.
pub struct Staged<T: Element> {
    /// If `is_by_rows`, the transpose.
    array: Array<T>,
    is_by_rows: bool,
    engine: Engine<'static>,
    stride: usize,
    copy: Option<Buffer<T>>,
    is_changed: bool,
}

impl<T: Element> Staged<T> {
    /// `None` if there is no room for a copy.
    ///
    /// # Safety
    /// The array [fits](Array::fits) and is there, for this value alone while it lives. If it is read-only, no
    /// exclusive view may be taken.
    pub unsafe fn new(engine: Engine<'static>, array: Array<T>, layout: Layout) -> Option<Self> {
        let Array { rows, cols, leading, .. } = array;
        let mut this =
            Staged { array, is_by_rows: false, engine, stride: rows, copy: None, is_changed: false };
        if layout == Layout::ColMajor {
            this.stride = leading as usize;
        } else if array.takes_rows {
            (this.array, this.is_by_rows, this.stride) = (array.transposed(), true, leading as usize);
        } else if rows > 1 && cols > 0 && leading > 1 {
            this.stride = padded_stride::<T>(rows);
            let mut copy = try_buffer(this.stride * cols)?;
            if array.is_input {
                // SAFETY: the caller vouches for the array.
                let own = unsafe { MatRef::from_raw_parts(array.start, rows, cols, leading as isize, 1) };
                array.copy_region(engine, MatMut::from_rows(&mut copy, cols, rows, this.stride).t(), own);
            }
            this.copy = Some(copy);
        }
        Some(this)
    }

    pub fn view(&self) -> MatRef<'_, T> {
        if self.is_by_rows { self.lines().t() } else { self.lines() }
    }

    /// The view whose columns are contiguous.
    fn lines(&self) -> MatRef<'_, T> {
        let start = self.copy.as_ref().map_or(self.array.start.cast_const(), |copy| copy.as_ptr());
        // SAFETY: `new` has the caller's word for the array, and made the copy in this shape.
        unsafe { MatRef::from_raw_parts(start, self.array.rows, self.array.cols, 1, self.stride as isize) }
    }

    /// All from the first entry to the last, and the distance between columns.
    pub fn storage(&mut self) -> (&mut [T], usize) {
        self.is_changed = true;
        let start = self.copy.as_mut().map_or(self.array.start, |copy| copy.as_mut_ptr());
        // SAFETY: as for `lines`, and `self` is borrowed exclusively.
        (unsafe { slice_mut(start, extent((self.array.rows, self.array.cols), self.stride)) }, self.stride)
    }

    pub fn view_mut(&mut self) -> MatMut<'_, T> {
        let (Array { rows, cols, .. }, is_by_rows) = (self.array, self.is_by_rows);
        let (storage, stride) = self.storage();
        let lines = MatMut::from_rows(storage, cols, rows, stride);
        if is_by_rows { lines } else { lines.t() }
    }

    pub fn has_nan(&self) -> bool {
        let (view, array) = (self.lines(), &self.array);
        array.is_input && (0..array.cols).any(|j| has_nan(view.block(array.touched_rows(j), ..).col(j)))
    }
}

impl<T: Element> Drop for Staged<T> {
    fn drop(&mut self) {
        if self.is_changed && self.copy.is_some() {
            let Array { start, rows, cols, leading, .. } = self.array;
            // SAFETY: `new` has the caller's word for the array, which is row-major since it was copied.
            let own = unsafe { view_mut(start, (cols, rows), leading as usize) }.t();
            self.array.copy_region(self.engine, own, self.view());
        }
    }
}

pub fn has_nan<T: Scalar>(entries: &[T]) -> bool {
    // With no early exit, the loop is a vector operation.
    entries.iter().fold(false, |found, entry| found | entry.ne(entry))
}
