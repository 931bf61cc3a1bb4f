//! cuSOLVER's factors of a square matrix, kept on the GPU.

mod routines;

use crate::device::Tools;
use crate::{Array, Fault, Gpu};
use backsolve_core::{LogDeterminant, MatMut, MatRef, Scalar};
use backsolve_dense::panel::reflector_determinant;
use backsolve_dense::{Element, Engine, Factors};
use routines::Square;

/// A factorization.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    /// PA = LU
    Lu,
    /// A = LLᴴ, from the lower triangle.
    Cholesky,
    /// A = QR
    Qr,
}

/// What the factors need beside the matrix.
enum Rest<T> {
    Pivots(Array<i64>),
    Nothing,
    Taus(Array<T>),
}

/// Factors in LAPACK's form. A solve that meets a fault gives NaN; see [`Gpu`].
pub struct DenseFactors<T> {
    gpu: Gpu,
    matrix: Square<T>,
    rest: Rest<T>,
    failed_pivot: Option<usize>,
    determinant: LogDeterminant,
}

impl<T: Element> DenseFactors<T> {
    /// Factors a matrix that is not empty. `fill` sets each block of its columns, given the index of the first, while the
    /// block before it is on its way.
    pub fn new(
        gpu: &Gpu,
        kind: Kind,
        order: usize,
        mut fill: impl FnMut(usize, MatMut<'_, T>),
    ) -> Result<Self, Fault> {
        gpu.check()?;
        let mut matrix = Square::new(gpu.device, order)?;
        gpu.device.with_tools(|tools| {
            tools
                .staging
                .send(&mut matrix.entries, order, |first, piece| fill(first, columns_mut(piece, order)))?;
            let (rest, failed_pivot) = match kind {
                Kind::Lu => matrix.getrf(tools).map(|(pivots, failed)| (Rest::Pivots(pivots), failed))?,
                Kind::Cholesky => (Rest::Nothing, matrix.potrf(tools)?),
                Kind::Qr => (Rest::Taus(matrix.geqrf(tools)?), None),
            };
            let diagonal = matrix.diagonal(tools)?;
            // cuSOLVER's Cholesky can pass over a pivot that is NaN.
            let is_bad = |pivot: &T| kind == Kind::Cholesky && !pivot.finite();
            let failed_pivot = failed_pivot.or_else(|| diagonal.iter().position(is_bad));
            let diagonal = LogDeterminant::of(diagonal);
            let determinant = diagonal.times(match &rest {
                Rest::Pivots(pivots) => {
                    let pivots = tools.staging.entries_of(pivots)?.into_iter().zip(1..);
                    LogDeterminant::of(pivots.filter(|(pivot, row)| pivot != row).map(|_| -1.0))
                }
                Rest::Nothing => diagonal,
                Rest::Taus(taus) => {
                    LogDeterminant::of(tools.staging.entries_of(taus)?.into_iter().map(reflector_determinant))
                }
            });
            Ok(DenseFactors { gpu: gpu.clone(), matrix, rest, failed_pivot, determinant })
        })
    }

    /// The first pivot of LU that is zero, or of Cholesky that is not positive. Then the factors solve nothing.
    pub fn failed_pivot(&self) -> Option<usize> {
        self.failed_pivot
    }

    /// Whether `test` holds for any entry on or above the diagonal. This brings all entries over the bus.
    pub fn any_in_upper(&self, test: impl Fn(T) -> bool) -> Result<bool, Fault> {
        let (n, mut found) = (self.matrix.order(), false);
        self.gpu.device.with_tools(|tools| {
            tools.staging.fetch(&self.matrix.entries, n, |first, piece| {
                found |=
                    piece.chunks(n).zip(first..).any(|(column, j)| column[..=j].iter().any(|&u| test(u)));
            })
        })?;
        Ok(found)
    }

    fn solve_or_spoil(&self, engine: Engine<'_>, is_adjoint: bool, mut b: MatMut<'_, T>) {
        let n = self.matrix.order();
        assert_eq!(b.rows(), n);
        let solve = |tools: &mut Tools| {
            let mut sides = Array::new(self.gpu.device, n * b.cols())?;
            tools.staging.send(&mut sides, n, |first, piece| {
                let to = columns_mut(piece, n);
                let from = b.view().block(.., first..first + to.cols());
                engine.copy(to, from);
            })?;
            match &self.rest {
                Rest::Pivots(pivots) => self.matrix.getrs(tools, pivots, is_adjoint, &mut sides)?,
                Rest::Nothing => self.matrix.potrs(tools, &mut sides)?,
                // A⁻ᴴ = QR⁻ᴴ
                Rest::Taus(taus) if is_adjoint => {
                    self.matrix.trsm(tools, true, &mut sides)?;
                    self.matrix.unmqr(tools, taus, false, &mut sides)?;
                }
                // A⁻¹ = R⁻¹Qᴴ
                Rest::Taus(taus) => {
                    self.matrix.unmqr(tools, taus, true, &mut sides)?;
                    self.matrix.trsm(tools, false, &mut sides)?;
                }
            }
            tools.staging.fetch(&sides, n, |first, piece| {
                let from = MatRef::col_major(piece, n, piece.len() / n).expect("a piece is whole columns");
                engine.copy(b.view_mut().block(.., first..first + from.cols()), from);
            })
        };
        if self.gpu.attempt(solve).is_none() {
            b.fill(T::from_f64(f64::NAN));
        }
    }
}

fn columns_mut<T: Scalar>(piece: &mut [T], rows: usize) -> MatMut<'_, T> {
    MatMut::from_rows(piece, piece.len() / rows, rows, rows).t()
}

impl<T: Element> Factors<T> for DenseFactors<T> {
    fn solve(&self, engine: Engine<'_>, b: MatMut<'_, T>) {
        self.solve_or_spoil(engine, false, b);
    }

    fn solve_adjoint(&self, engine: Engine<'_>, b: MatMut<'_, T>) {
        self.solve_or_spoil(engine, true, b);
    }

    fn determinant(&self) -> LogDeterminant {
        self.determinant
    }

    fn take_failure(&self) -> Option<String> {
        self.gpu.fault().take().map(|fault| fault.to_string())
    }
}
