//! The matrices of a checked solve, from pointers and sizes that may be wrong.

use crate::array::{extent, layout_of, slice, view_mut};
use backsolve::{Error, Index, Layout, MatRef, Scalar, SparseRef};
use backsolve_core::{Buffer, MatMut};

pub fn non_negative(name: &str, value: i64) -> Result<usize, Error> {
    usize::try_from(value).map_err(|_| Error::BadOption(format!("{name} cannot be {value}")))
}

/// Refuses `len` entries at `start` where no array could be.
fn require_array<T>(name: &str, start: *const T, len: usize) -> Result<(), Error> {
    let fault = match len {
        0 => return Ok(()),
        _ if start.is_null() => "is NULL",
        _ if !start.is_aligned() => "is not aligned",
        _ if len > isize::MAX as usize / size_of::<T>() => "would be larger than any memory",
        _ => return Ok(()),
    };
    Err(Error::BadOption(format!("{name} {fault}")))
}

#[derive(Clone, Copy)]
pub struct Shape {
    layout: Layout,
    pub rows: usize,
    cols: usize,
}

impl Shape {
    /// That of B and X.
    pub fn new(layout: i32, n: i64, nrhs: i64) -> Result<Self, Error> {
        let layout = layout_of(layout).ok_or_else(|| {
            Error::BadOption(format!(
                "layout must be BACKSOLVE_ROW_MAJOR or BACKSOLVE_COL_MAJOR, not {layout}"
            ))
        })?;
        Ok(Shape { layout, rows: non_negative("n", n)?, cols: non_negative("nrhs", nrhs)? })
    }

    pub fn square(self) -> Self {
        Shape { cols: self.rows, ..self }
    }

    /// The length of the contiguous lines, and their number.
    fn lines(self) -> (usize, usize) {
        if self.layout == Layout::RowMajor { (self.cols, self.rows) } else { (self.rows, self.cols) }
    }

    /// # Safety
    /// If the arguments pass, the entries are there, and nothing changes them during `'a`.
    pub unsafe fn view<'a, T: Scalar>(
        self,
        name: &str,
        start: *const T,
        leading: i64,
    ) -> Result<MatRef<'a, T>, Error> {
        let (len, lines) = self.lines();
        let Some(leading) = usize::try_from(leading).ok().filter(|&leading| leading >= len) else {
            return Err(Error::BadOption(format!("ld{name} must be at least {len}, not {leading}")));
        };
        require_array(name, start, extent((len, lines), leading))?;
        let start = if len.min(lines) == 0 { std::ptr::dangling() } else { start };
        // SAFETY: the caller vouches for it.
        let view = unsafe { MatRef::from_raw_parts(start, len, lines, 1, leading as isize) };
        Ok(if self.layout == Layout::RowMajor { view.t() } else { view })
    }

    /// # Safety
    /// The arguments have passed [`Self::view`], and nothing else uses the entries during `'a`.
    pub unsafe fn view_mut<'a, T: Scalar>(self, start: *mut T, leading: i64) -> MatMut<'a, T> {
        // SAFETY: the caller vouches for it.
        let view = unsafe { view_mut(start, self.lines(), leading as usize) };
        if self.layout == Layout::RowMajor { view.t() } else { view }
    }
}

/// Gives `work` the compressed rows of order `n`, whose indices count from the first offset.
///
/// # Safety
/// Each array is null, or as long as `n` and the last offset say.
pub unsafe fn with_csr<I: Index + Into<i64>, T: Scalar, R>(
    n: usize,
    (offsets, columns, values): (*const I, *const I, *const T),
    work: impl FnOnce(SparseRef<'_, T>) -> Result<R, Error>,
) -> Result<R, Error> {
    require_array("offsets", offsets, n + 1)?;
    // SAFETY: the caller vouches for it.
    let offsets = unsafe { slice(offsets, n + 1) };
    let base @ (0 | 1) = offsets[0].into() else {
        return Err(Error::BadOption(format!("the first offset must be 0 or 1, not {}", offsets[0].into())));
    };
    let len = non_negative("the number of entries", offsets[n].into().saturating_sub(base))?;
    require_array("columns", columns, len)?;
    require_array("values", values, len)?;
    // SAFETY: the caller vouches for them.
    let (columns, values) = unsafe { (slice(columns, len), slice(values, len)) };
    if base == 0 {
        return work(SparseRef::csr((n, n), offsets, columns, values));
    }
    let from_zero = |indices: &[I]| {
        let mut shifted = Buffer::<i64>::reserve(indices.len())?;
        shifted.iter_mut().zip(indices).for_each(|(to, &index)| *to = index.into().saturating_sub(1));
        Ok::<_, Error>(shifted)
    };
    work(SparseRef::csr((n, n), &from_zero(offsets)?, &from_zero(columns)?, values))
}
