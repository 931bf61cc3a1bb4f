//! Some rows and columns of a file's matrix, for a reader that cannot hold all of it.

use crate::Cause;

/// What a file's header says.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Outline {
    /// The rows and columns.
    pub shape: (usize, usize),
    /// The bytes of one entry, as it is read.
    pub entry_bytes: usize,
    /// For a sparse matrix, the most entries that it can have once any symmetry is expanded.
    pub sparse_entries: Option<u64>,
}

/// The rows, or the columns, to keep.
#[derive(Clone, Copy, Debug)]
pub enum Kept<'a> {
    /// All of them.
    All,
    /// These, which rise, and count from 0.
    Only(&'a [usize]),
    /// Those from the first index up to, and without, the second.
    Run(usize, usize),
}

impl Kept<'_> {
    /// How many are kept of `all`.
    pub(crate) fn count(self, all: usize) -> usize {
        match self {
            Kept::All => all,
            Kept::Only(indices) => indices.len(),
            Kept::Run(start, end) => end.saturating_sub(start),
        }
    }

    /// The index of the one at `place`.
    pub(crate) fn index(self, place: usize) -> usize {
        match self {
            Kept::All => place,
            Kept::Only(indices) => indices[place],
            Kept::Run(start, _) => start + place,
        }
    }

    fn place(self, index: usize) -> Option<usize> {
        match self {
            Kept::All => Some(index),
            Kept::Only(indices) => indices.binary_search(&index).ok(),
            Kept::Run(start, end) => (start..end).contains(&index).then(|| index - start),
        }
    }

    fn lies_within(self, all: usize) -> bool {
        match self {
            Kept::All => true,
            Kept::Only(indices) => indices.iter().all(|&index| index < all),
            Kept::Run(_, end) => end <= all,
        }
    }
}

/// The entries to keep.
#[derive(Clone, Copy, Debug)]
pub struct Part<'a> {
    /// Their rows.
    pub rows: Kept<'a>,
    /// Their columns.
    pub cols: Kept<'a>,
}

impl Part<'_> {
    pub(crate) const WHOLE: Self = Part { rows: Kept::All, cols: Kept::All };
    pub(crate) const NOTHING: Self = Part { rows: Kept::Only(&[]), cols: Kept::Only(&[]) };

    pub(crate) fn is_whole(self) -> bool {
        matches!((self.rows, self.cols), (Kept::All, Kept::All))
    }

    /// Its shape, within a matrix of the given one.
    pub(crate) fn shape_in(self, rows: usize, cols: usize) -> Result<(usize, usize), Cause> {
        if self.rows.lies_within(rows) && self.cols.lies_within(cols) {
            Ok((self.rows.count(rows), self.cols.count(cols)))
        } else {
            Err(Cause::invalid(format!("the part to be read lies outside its {rows} × {cols} matrix")))
        }
    }

    /// Where an entry goes, if it is kept.
    pub(crate) fn place(self, row: usize, col: usize) -> Option<(usize, usize)> {
        let col = self.cols.place(col)?;
        Some((self.rows.place(row)?, col))
    }
}
