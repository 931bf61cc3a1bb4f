//! What a matrix is like, and what a solve would do with it.

use crate::input::{copy_if_scattered, require_finite};
use crate::ladder::Rung;
use crate::matrix::{Matrix, OwnedMatrix};
use crate::plan::Plan;
use crate::{AsMatrix, Element, Error, Mat, MatRef, Method, Scalar, Solver};
use backsolve_dense::{Engine, Profile, Scales, survey_hermitian};
use std::fmt;

/// The structure that a solve makes use of. It is exact: one stray entry counts.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Structure {
    /// None.
    General,
    /// Zero off the diagonal.
    Diagonal,
    /// Zero above the diagonal.
    LowerTriangular,
    /// Zero below the diagonal.
    UpperTriangular,
    /// At most one diagonal on either side.
    Tridiagonal,
    /// A wider band.
    Band {
        /// The diagonals below the main one.
        lower: usize,
        /// The diagonals above it.
        upper: usize,
    },
    /// Independent blocks on the diagonal.
    BlockDiagonal {
        /// How many.
        blocks: usize,
    },
    /// Real, and equal to its transpose.
    Symmetric,
    /// Complex, and equal to its conjugate transpose.
    Hermitian,
    /// Diagonally dominant by rows or by columns, so that LU needs no pivot search.
    DiagonallyDominant,
    /// Few entries, which sparse factors or products alone visit.
    Sparse,
}

impl Structure {
    /// The word for it in reports.
    pub fn name(self) -> &'static str {
        match self {
            Structure::General => "general",
            Structure::Diagonal => "diagonal",
            Structure::LowerTriangular => "lower triangular",
            Structure::UpperTriangular => "upper triangular",
            Structure::Tridiagonal => "tridiagonal",
            Structure::Band { .. } => "band",
            Structure::BlockDiagonal { .. } => "block diagonal",
            Structure::Symmetric => "symmetric",
            Structure::Hermitian => "Hermitian",
            Structure::DiagonallyDominant => "diagonally dominant",
            Structure::Sparse => "sparse",
        }
    }

    pub(crate) fn of_band(lower: usize, upper: usize) -> Self {
        match lower.max(upper) {
            0 => Structure::Diagonal,
            1 => Structure::Tridiagonal,
            _ => Structure::Band { lower, upper },
        }
    }

    /// What `method` makes use of under `plan`.
    pub(crate) fn used<T: Scalar>(plan: &Plan<'_>, method: Method, is_dominant: bool) -> Self {
        match (plan, method) {
            (&Plan::Band { lower, upper }, _) => Self::of_band(lower, upper),
            (Plan::Sparse(_), _) => Structure::Sparse,
            (Plan::Triangle { is_lower: true }, _) => Structure::LowerTriangular,
            (Plan::Triangle { is_lower: false }, _) => Structure::UpperTriangular,
            (_, Method::Cholesky | Method::Ldlt) if T::COMPLEX => Structure::Hermitian,
            (_, Method::Cholesky | Method::Ldlt) => Structure::Symmetric,
            (_, Method::Lu) if is_dominant => Structure::DiagonallyDominant,
            _ => Structure::General,
        }
    }
}

impl fmt::Display for Structure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())?;
        match self {
            Structure::Band { lower, upper } => write!(f, ", {lower} below and {upper} above"),
            Structure::BlockDiagonal { blocks } => write!(f, ", {blocks} blocks"),
            _ => Ok(()),
        }
    }
}

/// What [`Solver::inspect`] found.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Inspection {
    /// The entries that are not zero.
    pub nonzeros: usize,
    /// How far below and above the diagonal they reach.
    pub bandwidths: (usize, usize),
    /// The number of independent diagonal blocks. It is one if the matrix is not square.
    pub blocks: usize,
    /// Whether the matrix is its own transpose.
    pub is_symmetric: bool,
    /// Whether it is its own conjugate transpose.
    pub is_hermitian: bool,
    /// Whether it is diagonally dominant, by rows or by columns.
    pub is_dominant: bool,
    /// The structure that a solve with one right-hand side would use.
    pub structure: Structure,
    /// The method that it would try first. For a matrix that is not square, it is that of `lstsq`.
    pub method: Method,
    /// The scalar type of the first factors. Independent blocks each choose their own; this is the largest's.
    pub precision: &'static str,
}

impl Solver<'_> {
    /// Describes A, of any shape, without factoring it. An entry that is not finite is an error.
    pub fn inspect<T: Element>(&self, a: impl AsMatrix<T>) -> Result<Inspection, Error> {
        let a = a.as_matrix();
        require_finite("A", a)?;
        let (mut nonzeros, mut lower, mut upper, mut is_symmetric) = (0, 0, 0, a.rows() == a.cols());
        a.for_each(|i, j, entry| {
            if entry != T::ZERO {
                (nonzeros, lower, upper) =
                    (nonzeros + 1, lower.max(i.saturating_sub(j)), upper.max(j.saturating_sub(i)));
                is_symmetric = is_symmetric && entry == a.at(j, i);
            }
        });
        let mut found = Inspection {
            nonzeros,
            bandwidths: (lower, upper),
            blocks: 1,
            is_symmetric,
            is_hermitian: is_symmetric,
            is_dominant: false,
            structure: Structure::General,
            method: Method::Qr,
            precision: T::NAME,
        };
        if a.rows() == a.cols() && !a.is_empty() {
            self.require_cpu("inspection")?;
            self.with_engine(|engine| {
                let gathered = copy_if_scattered(engine, a)?;
                self.inspect_square(engine, gathered.as_ref().map_or(a, Mat::view), &mut found)
            })?;
        }
        Ok(found)
    }

    fn inspect_square<T: Element>(
        &self,
        engine: Engine<'_>,
        a: MatRef<'_, T>,
        found: &mut Inspection,
    ) -> Result<(), Error> {
        let ones = vec![T::Real::ONE; a.rows()];
        let sizes = Matrix::Full(a).survey::<T>(engine, Scales { rows: &ones, cols: &ones }, None);
        found.is_dominant = Matrix::Full(a).is_dominant(&sizes);
        found.is_hermitian = survey_hermitian::<T, T>(engine, a, &ones, None).is_some();
        found.blocks = Profile::of(engine, a).blocks.len();

        let (plan, band) = (Plan::new(self.method, engine, a)?, &mut None);
        let matrix = match plan {
            Plan::Blocks(ref ranges) => {
                let largest = ranges.iter().max_by_key(|range| range.len()).cloned().unwrap_or_default();
                found.precision =
                    self.method(Method::Auto).inspect(a.block(largest.clone(), largest))?.precision;
                (found.structure, found.method) =
                    (Structure::BlockDiagonal { blocks: ranges.len() }, Method::BlockDiagonal);
                return Ok(());
            }
            Plan::Band { lower, upper } => {
                band.insert(OwnedMatrix::band(engine, a.rows(), (lower, upper), |i, j| a.at(i, j))?).view()
            }
            _ => Matrix::Full(a),
        };
        if self.method.is_iterative() {
            found.method = self.method;
            return Ok(());
        }
        let rung = Rung::first(self, (matrix, &plan), found.is_hermitian, 1)?;
        found.structure =
            Structure::used::<T>(&plan, rung.method, found.is_dominant && self.method == Method::Auto);
        (found.method, found.precision) = (rung.label(&plan, self.method), rung.precision::<T>());
        Ok(())
    }
}
