//! A square matrix in any storage: full, band, sparse, or spread over a cluster.
//!
//! Of a spread one, `at`, `for_each` and `find` see this rank's entries alone. All else takes every rank.

use crate::{Element, Layout, Mat, MatRef, OutOfMemory, Scalar};
use backsolve_cluster::{Frame, Spread};
use backsolve_core::MatMut;
use backsolve_dense::band::BandRef;
use backsolve_dense::{Engine, Scales, Sizes, subtract_product, subtract_product_exactly, survey};
use backsolve_sparse::{Csr, Symmetry};
use std::sync::Arc;

/// Up to this many columns, residuals are exact. Beyond it the packed product is several times faster.
const EXACT_COLUMNS: usize = 24;

/// A view. A full one has contiguous rows or columns.
#[derive(Clone, Copy)]
pub(crate) enum Matrix<'a, T> {
    Full(MatRef<'a, T>),
    Band(BandRef<'a, T>),
    Sparse { rows: &'a Csr<'a, T>, is_adjoint: bool },
    Spread(Spread<'a, T>),
}

pub(crate) enum OwnedMatrix<T: Scalar> {
    Full(Mat<T>),
    Band { diagonals: Mat<T>, upper: usize },
    Sparse(Csr<'static, T>),
    Spread(Arc<Frame>, Mat<T>),
}

impl<T: Element> OwnedMatrix<T> {
    pub fn view(&self) -> Matrix<'_, T> {
        match self {
            OwnedMatrix::Sparse(a) => Matrix::sparse(a),
            OwnedMatrix::Spread(frame, local) => Matrix::Spread(Spread::new(frame, local.view())),
            OwnedMatrix::Full(a) => Matrix::Full(a.view()),
            OwnedMatrix::Band { diagonals, upper } => Matrix::Band(BandRef::new(diagonals.view(), *upper)),
        }
    }

    /// The band of order `n` whose entries `entry` gives.
    pub fn band(
        engine: Engine<'_>,
        n: usize,
        (lower, upper): (usize, usize),
        entry: impl Fn(usize, usize) -> T + Sync,
    ) -> Result<Self, OutOfMemory> {
        let mut diagonals = Mat::padded(lower + upper + 1, n, Layout::RowMajor)?;
        let engine = engine.for_pass::<T>(4 * n * diagonals.rows());
        // Narrow strips keep the lines of a full matrix in the cache, whichever way they run.
        engine.team.for_each(diagonals.view_mut().col_blocks(64), |(first, mut strip)| {
            strip.update(|d, j, _| {
                (first + j + d).checked_sub(upper).filter(|&i| i < n).map_or(T::ZERO, |i| entry(i, first + j))
            });
        });
        Ok(OwnedMatrix::Band { diagonals, upper })
    }
}

impl<'a, T: Element> Matrix<'a, T> {
    pub fn sparse(rows: &'a Csr<'a, T>) -> Self {
        Matrix::Sparse { rows, is_adjoint: false }
    }

    pub fn order(self) -> usize {
        match self {
            Matrix::Full(a) => a.rows(),
            Matrix::Band(a) => a.order(),
            Matrix::Spread(a) => a.order(),
            Matrix::Sparse { rows, .. } => rows.rows(),
        }
    }

    pub fn adjoint(self) -> Self {
        match self {
            Matrix::Full(a) => Matrix::Full(a.adjoint()),
            Matrix::Band(a) => Matrix::Band(a.adjoint()),
            Matrix::Spread(a) => Matrix::Spread(a.adjoint()),
            Matrix::Sparse { rows, is_adjoint } => Matrix::Sparse { rows, is_adjoint: !is_adjoint },
        }
    }

    #[inline]
    pub fn at(self, i: usize, j: usize) -> T {
        match self {
            Matrix::Full(a) => a.at(i, j),
            Matrix::Band(a) => a.at(i, j),
            Matrix::Spread(a) => a.at(i, j).unwrap_or(T::ZERO),
            Matrix::Sparse { rows, is_adjoint: false } => rows.at(i, j),
            Matrix::Sparse { rows, is_adjoint: true } => rows.at(j, i).conjugate(),
        }
    }

    /// Calls `f(i, j, entry)` on each stored entry.
    pub fn for_each(self, mut f: impl FnMut(usize, usize, T)) {
        match self {
            Matrix::Full(a) => a.for_each(f),
            Matrix::Band(a) => a.for_each(f),
            Matrix::Spread(a) => a.for_each(f),
            Matrix::Sparse { rows, is_adjoint: false } => rows.for_each(f),
            Matrix::Sparse { rows, is_adjoint: true } => {
                rows.for_each(|i, j, entry| f(j, i, entry.conjugate()))
            }
        }
    }

    /// A copy with entry (i, j) multiplied by 2^(`rows[i]` + `cols[j]`).
    pub fn shifted<U: Element>(
        self,
        engine: Engine<'_>,
        rows: &[i32],
        cols: &[i32],
    ) -> Result<OwnedMatrix<U>, OutOfMemory> {
        let entry = |i: usize, j: usize| self.at(i, j).cast::<U>().times_power_of_two(rows[i] + cols[j]);
        match self {
            Matrix::Full(a) => {
                let mut copy = Mat::padded(a.rows(), a.cols(), Layout::of(a))?;
                copy.view_mut().update(|i, j, _| entry(i, j));
                Ok(OwnedMatrix::Full(copy))
            }
            Matrix::Band(a) => OwnedMatrix::band(engine, a.order(), a.widths(), entry),
            Matrix::Spread(Spread { frame, local, .. }) => {
                let [rows, cols] = [(rows, frame.own_rows()), (cols, frame.own_cols())]
                    .map(|(shifts, own)| own.iter().map(|&i| shifts[i]).collect::<Vec<_>>());
                let OwnedMatrix::Full(copy) = Matrix::Full(local).shifted(engine, &rows, &cols)? else {
                    unreachable!("a copy keeps the storage")
                };
                Ok(OwnedMatrix::Spread(frame.clone(), copy))
            }
            Matrix::Sparse { rows: a, is_adjoint } => {
                assert!(!is_adjoint, "only the caller's own matrix is scaled");
                Ok(OwnedMatrix::Sparse(a.shifted(engine.team, rows, cols)?.into_owned()?))
            }
        }
    }

    /// Measures the scaled matrix. A full one, or this rank's part of a spread one, is also stored in `copy`.
    pub fn survey<U: Element>(
        self,
        engine: Engine<'_>,
        scales: Scales<'_, T::Real>,
        copy: Option<MatMut<'_, U>>,
    ) -> Sizes<T::Real> {
        match self {
            Matrix::Full(a) => survey(engine, a, scales, copy),
            Matrix::Band(a) => a.survey(engine, scales),
            Matrix::Spread(a) => a.survey(engine, scales, copy),
            Matrix::Sparse { rows, is_adjoint } => {
                assert!(!is_adjoint, "only the caller's own matrix is measured");
                rows.survey(scales)
            }
        }
    }

    /// R −= AX, where (|A||X|)ᵢₖ ≤ `row_bounds[i]`·`x.1[k]`.
    pub fn subtract_product(
        self,
        engine: Engine<'_>,
        mut r: MatMut<'_, T>,
        row_bounds: &[T::Real],
        x: (MatRef<'_, T>, &[T::Real]),
    ) {
        match self {
            Matrix::Full(a) if r.cols() > EXACT_COLUMNS => subtract_product(engine, r, a, x.0),
            Matrix::Full(a) => subtract_product_exactly(engine, r, (a, row_bounds), x),
            Matrix::Band(a) => a.subtract_product_exactly(engine, r, row_bounds, x),
            Matrix::Spread(a) => a.subtract_product(r, x.0, |r, local, rows, own_x| {
                let bounds: Vec<_> = rows.iter().map(|&i| row_bounds[i]).collect();
                Matrix::Full(local).subtract_product(engine, r, &bounds, (own_x, x.1));
            }),
            Matrix::Sparse { rows, is_adjoint } => (0..r.cols()).for_each(|col| match is_adjoint {
                false => drop(rows.subtract_exactly(engine, r.col_mut(col), x.0.col(col), 0.0)),
                true => rows.subtract_adjoint_exactly(engine, r.col_mut(col), x.0.col(col)),
            }),
        }
    }

    /// The first stored entry for which `test(i, j, entry)` holds. This is slow, and serves error messages.
    pub fn find(self, test: impl Fn(usize, usize, T) -> bool) -> Option<(usize, usize)> {
        let mut found = None;
        self.for_each(|i, j, entry| found = found.or_else(|| test(i, j, entry).then_some((i, j))));
        found
    }

    /// Whether each row's diagonal entry is at least the sum of its others, or each column's.
    pub fn is_dominant(self, sizes: &Sizes<T::Real>) -> bool {
        let dominates = |(i, &sum): (usize, &T::Real)| {
            sum.finite() && self.at(i, i).modulus() >= sum - self.at(i, i).modulus()
        };
        [&sizes.rows, &sizes.cols].iter().any(|lines| lines.sum.iter().enumerate().all(dominates))
    }

    /// A guess from a few entries of a full matrix, which rules out nearly all others at no cost. A sparse one may
    /// be so but for rounding.
    pub fn may_be_hermitian(self, engine: Engine<'_>) -> bool {
        match self {
            Matrix::Full(a) => {
                let last = a.rows() - 1;
                (0..=last).step_by(last / 16 + 1).all(|j| a.at(last, j) == a.at(j, last).conjugate())
            }
            Matrix::Band(a) => a.is_hermitian(),
            Matrix::Spread(a) => a.seems_hermitian(engine),
            Matrix::Sparse { rows, .. } => rows.symmetry(engine.team) >= Symmetry::Near,
        }
    }

    pub fn has_positive_diagonal(self) -> bool {
        match self {
            Matrix::Spread(a) => a.diagonal().iter().all(|entry| entry.re() > T::Real::ZERO),
            _ => (0..self.order()).all(|i| self.at(i, i).re() > T::Real::ZERO),
        }
    }

    pub fn diagonal(self) -> Vec<T> {
        if let Matrix::Spread(a) = self {
            a.diagonal()
        } else {
            (0..self.order()).map(|i| self.at(i, i)).collect()
        }
    }

    /// Turns figures of the entries that `for_each` saw into those of the whole.
    pub fn join<X: bytemuck::Pod>(self, figures: &mut [X], join: impl Fn(X, X) -> X) {
        if let Matrix::Spread(a) = self {
            a.join(figures, join);
        }
    }
}
