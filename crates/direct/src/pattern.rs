//! Where the entries of a matrix lie.

use faer::sparse::SymbolicSparseColMatRef;

/// Compressed rows, each sorted and without duplicates. Nothing here validates them.
#[derive(Clone, Copy, Debug)]
pub struct Pattern<'a> {
    /// The number of rows.
    pub rows: usize,
    /// The number of columns.
    pub cols: usize,
    /// Where each row starts in `columns`, and then where the last one ends.
    pub offsets: &'a [usize],
    /// The column of each entry.
    pub columns: &'a [u32],
}

/// A pattern by rows or by columns, owned, with the indices that faer is compiled for.
pub(crate) struct Lists {
    offsets: Vec<usize>,
    items: Vec<usize>,
    /// Every item is below this.
    pub bound: usize,
}

impl Lists {
    pub fn with_capacity(bound: usize, items: usize) -> Self {
        Lists { offsets: vec![0], items: Vec::with_capacity(items), bound }
    }

    pub fn rows_of(pattern: Pattern<'_>) -> Self {
        let items = pattern.columns.iter().map(|&j| j as usize).collect();
        Lists { offsets: pattern.offsets.to_vec(), items, bound: pattern.cols }
    }

    pub fn push(&mut self, list: impl Iterator<Item = usize>) {
        list.for_each(|item| self.items.push(item));
        self.offsets.push(self.items.len());
    }

    pub fn len(&self) -> usize {
        self.offsets.len() - 1
    }

    pub fn entries(&self) -> usize {
        self.items.len()
    }

    pub fn get(&self, k: usize) -> &[usize] {
        &self.items[self.offsets[k]..self.offsets[k + 1]]
    }

    pub fn iter(&self) -> impl Iterator<Item = &[usize]> {
        (0..self.len()).map(|k| self.get(k))
    }

    /// The same pattern listed the other way, sorted.
    pub fn transposed(&self) -> Self {
        let mut offsets = bucket_ends(self.bound, self.items.iter().copied());
        let mut items = vec![0; self.entries()];
        for k in (0..self.len()).rev() {
            for &item in self.get(k) {
                offsets[item] -= 1;
                items[offsets[item]] = k;
            }
        }
        Lists { offsets, items, bound: self.len() }
    }

    /// The matrix whose columns are these lists.
    pub fn as_columns(&self) -> SymbolicSparseColMatRef<'_, usize> {
        SymbolicSparseColMatRef::new_unsorted_checked(
            self.bound,
            self.len(),
            &self.offsets,
            None,
            &self.items,
        )
    }
}

/// The first half of a counting sort. Filling each bucket from its end downwards turns these into offsets.
pub(crate) fn bucket_ends(buckets: usize, keys: impl Iterator<Item = usize>) -> Vec<usize> {
    let mut ends = vec![0; buckets + 1];
    keys.for_each(|key| ends[key] += 1);
    let mut total = 0;
    for end in &mut ends {
        total += *end;
        *end = total;
    }
    ends
}
