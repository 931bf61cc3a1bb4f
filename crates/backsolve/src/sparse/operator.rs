//! A sparse matrix, kept for products.

use super::AsSparse;
use super::input::checked_traits;
use crate::input::copy_of;
use crate::{AsMatrix, Element, Error, Layout, Mat, MatRef, Scalar, Solver, Transpose};
use backsolve_core::{MatMut, Team, vector};
use backsolve_dense::Engine;
use backsolve_sparse::{Csr, InputError, Multiply, Product, Symmetry};
use std::sync::OnceLock;

/// From this many vectors on, one pass over the plain rows beats a tuned product for each.
const MANY: usize = 6;

/// A copy of a sparse matrix, in the storage that suits its pattern. Threads may share one.
///
/// ```
/// use backsolve::{SparseRef, Transpose};
///
/// let a = backsolve::operator(SparseRef::coo((2, 3), &[0, 1, 1], &[0, 0, 2], &[1.0, 2.0, 3.0]))?;
/// assert_eq!(a.multiply(Transpose::No, [1.0, 1.0, 1.0])?.as_slice(), [1.0, 5.0]);
/// assert_eq!(a.multiply(Transpose::Yes, [1.0, 1.0])?.as_slice(), [3.0, 0.0, 3.0]);
/// # Ok::<(), backsolve::Error>(())
/// ```
pub struct Operator<T: Scalar> {
    engine: Engine<'static>,
    plain: Tuned<T>,
    /// Made on first use, unless the matrix is Hermitian.
    adjoint: OnceLock<Tuned<T>>,
}

struct Tuned<T: Scalar> {
    rows: Csr<'static, T>,
    product: Product<T>,
}

impl Solver<'_> {
    /// Copies A, of any shape, for products on this solver's threads.
    ///
    /// # Errors
    /// [`Error::Pattern`] for broken arrays, [`Error::NotFinite`] and [`Error::OutOfMemory`].
    pub fn operator<T: Element>(&self, a: impl AsSparse<T>) -> Result<Operator<T>, Error> {
        self.require_cpu("products alone")?;
        self.with_engine(|engine| {
            let (engine, a) = (Engine { team: engine.team, ..Engine::default() }, a.to_csr(engine.team)?);
            checked_traits(engine, &a)?;
            Ok(Operator { engine, plain: Tuned::new(engine, a.into_owned()?)?, adjoint: OnceLock::new() })
        })
    }
}

impl<T: Element> Operator<T> {
    /// The number of entries that are not zero.
    pub fn nonzeros(&self) -> usize {
        self.plain.rows.nonzeros()
    }

    /// The storage that was chosen: `diagonals`, `tiles` or `triangle`.
    pub fn storage(&self) -> &'static str {
        self.plain.product.storage()
    }

    /// y ← Ax, with no allocation for y. Lengths that are not A's give [`Error::WrongLength`]. A NaN or an infinity in
    /// x reaches only the rows that use it.
    pub fn apply(&self, x: &[T], y: &mut [T]) -> Result<(), Error> {
        let (rows, cols) = AsSparse::shape(self);
        require_len("x", x.len(), cols).and(require_len("y", y.len(), rows))?;
        self.plain.apply(self.engine, x, y)
    }

    /// AX, AᵀX or AᴴX, with no gaps in memory. An X with the wrong number of rows gives [`Error::WrongLength`].
    pub fn multiply(&self, transpose: Transpose, x: impl AsMatrix<T>) -> Result<Mat<T>, Error> {
        let (a, x) = (if transpose == Transpose::No { &self.plain } else { self.adjoint()? }, x.as_matrix());
        require_len("x", x.rows(), a.rows.cols())?;
        // AᵀX is the conjugate of AᴴX̄.
        let conjugate = T::COMPLEX && transpose == Transpose::Yes;
        let mut y = a.multiply(self.engine, if conjugate { x.conjugate() } else { x })?;
        if conjugate {
            y.as_mut_slice().iter_mut().for_each(|entry| *entry = entry.conjugate());
        }
        Ok(y)
    }

    fn adjoint(&self) -> Result<&Tuned<T>, Error> {
        if self.plain.rows.symmetry(self.engine.team) == Symmetry::Exact {
            return Ok(&self.plain);
        }
        if let Some(adjoint) = self.adjoint.get() {
            return Ok(adjoint);
        }
        let adjoint = Tuned::new(self.engine, self.plain.rows.transposed(true)?)?;
        Ok(self.adjoint.get_or_init(|| adjoint))
    }
}

fn require_len(operand: &'static str, rows: usize, expected: usize) -> Result<(), Error> {
    if rows == expected { Ok(()) } else { Err(Error::WrongLength { operand, rows, expected }) }
}

impl<T: Element> Tuned<T> {
    fn new(engine: Engine<'_>, rows: Csr<'static, T>) -> Result<Self, Error> {
        Ok(Tuned { product: Product::new(engine, &rows)?, rows })
    }

    fn apply(&self, engine: Engine<'_>, x: &[T], y: &mut [T]) -> Result<(), Error> {
        let square = self.product.multiply_then(
            y,
            x,
            #[inline(always)]
            |_, y| vector::wide_dot(y, y),
        )?;
        // The tuned storage pads with zeros, which would spread an infinity or a NaN to rows that do not use it.
        if square.re.is_nan() {
            self.rows.multiply_rows(engine, MatMut::column(y), MatRef::column(x));
        }
        Ok(())
    }

    fn multiply(&self, engine: Engine<'_>, x: MatRef<'_, T>) -> Result<Mat<T>, Error> {
        let by_rows = x.cols() >= MANY || (x.cols() > 2 && x.has_contiguous_rows());
        let (layout, is_readable) = match by_rows {
            true => (Layout::RowMajor, x.has_contiguous_rows()),
            false => (Layout::ColMajor, x.has_contiguous_cols()),
        };
        let copy = (!is_readable || x.is_conjugated()).then(|| copy_of(engine, x, layout)).transpose()?;
        let (x, mut y) = (copy.as_ref().map_or(x, Mat::view), Mat::new(self.rows.rows(), x.cols(), layout)?);
        match by_rows {
            true => self.rows.multiply_rows(engine, y.view_mut(), x),
            false => (0..x.cols()).try_for_each(|col| self.apply(engine, x.col(col), y.col_mut(col)))?,
        }
        Ok(y)
    }
}

impl<T: Scalar> AsSparse<T> for Operator<T> {
    fn shape(&self) -> (usize, usize) {
        self.plain.rows.shape()
    }

    fn to_csr(&self, _: Team) -> Result<Csr<'_, T>, InputError> {
        Ok(self.plain.rows.view())
    }
}

impl<T: Element> std::fmt::Debug for Operator<T> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Operator")
            .field("shape", &AsSparse::shape(self))
            .field("storage", &self.storage())
            .finish()
    }
}
