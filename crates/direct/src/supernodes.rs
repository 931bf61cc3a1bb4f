//! Substitution with faer's supernodal lower triangle, column by column.
//!
//! For one right-hand side this is faster than faer's solve, which calls its dense kernels on every small block.

use backsolve_core::Scalar;
use backsolve_core::vector::{add_scaled, dot};
use faer::sparse::linalg::cholesky::supernodal::SymbolicSupernodalCholesky;

/// L, in the order of the steps.
pub(crate) struct Lower<'a, T> {
    pub symbolic: &'a SymbolicSupernodalCholesky<usize>,
    pub values: &'a [T],
}

/// Columns that share their rows: a triangle from step `start` on, and below it the rows `far`.
struct Block<'a, T> {
    start: usize,
    height: usize,
    far: &'a [usize],
    values: &'a [T],
}

impl<T: Scalar> Block<'_, T> {
    fn width(&self) -> usize {
        self.height - self.far.len()
    }

    /// The diagonal entry of each column, and those below it.
    fn columns(&self) -> impl DoubleEndedIterator<Item = (usize, T, &[T])> {
        self.values.chunks_exact(self.height).enumerate().map(|(k, column)| (k, column[k], &column[k + 1..]))
    }
}

impl<T: Scalar> Lower<'_, T> {
    fn blocks(&self) -> impl DoubleEndedIterator<Item = Block<'_, T>> {
        let l = self.symbolic;
        (0..l.n_supernodes()).map(move |s| {
            let (start, far) = (l.supernode_begin()[s], l.supernode(s).pattern());
            let values = &self.values[l.col_ptr_for_val()[s]..l.col_ptr_for_val()[s + 1]];
            Block { start, height: l.supernode_end()[s] - start + far.len(), far, values }
        })
    }

    pub fn diagonal(&self) -> Vec<T> {
        let mut diagonal = Vec::with_capacity(self.symbolic.ncols());
        self.blocks().for_each(|block| diagonal.extend(block.columns().map(|(_, pivot, _)| pivot)));
        diagonal
    }

    /// y ← L⁻¹y, where `divide(value, pivot)` stands for division by the diagonal.
    pub fn forward(&self, y: &mut [T], divide: impl Fn(T, T) -> T) {
        let mut local = Vec::new();
        for block in self.blocks() {
            let own = block.start..block.start + block.width();
            local.clear();
            local.extend_from_slice(&y[own.clone()]);
            local.resize(block.height, T::ZERO);
            for (k, pivot, below) in block.columns() {
                let known = divide(local[k], pivot);
                y[block.start + k] = known;
                add_scaled(&mut local[k + 1..], -known, below);
            }
            block.far.iter().zip(&local[own.len()..]).for_each(|(&i, &change)| y[i] += change);
        }
    }

    /// y ← L⁻ᴴy, where `finish(value, sum, pivot)` stands for (value − sum) over the diagonal's conjugate.
    pub fn backward(&self, y: &mut [T], finish: impl Fn(T, T, T) -> T) {
        let mut local = Vec::new();
        for block in self.blocks().rev() {
            local.resize(block.height, T::ZERO);
            local[block.width()..].iter_mut().zip(block.far).for_each(|(value, &i)| *value = y[i]);
            for (k, pivot, below) in block.columns().rev() {
                local[k] = finish(y[block.start + k], dot(below, &local[k + 1..]), pivot);
                y[block.start + k] = local[k];
            }
        }
    }
}
