//! A⁺ from the sparse QR factors of A or of Aᴴ, whichever is tall, where they prove the rank to be full.

use super::problem::Problem;
use crate::lstsq::check::Residual;
use crate::lstsq::condition::norms_if_full_rank;
use crate::lstsq::inverse::{Effort, Inverse, Spectrum, convert, converted};
use crate::lstsq::request::Request;
use crate::sparse::factors::pattern;
use crate::{Element, Error, MatRef};
use backsolve_core::MatMut;
use backsolve_dense::Engine;
use backsolve_direct::{Analysis, Double, Failure, Kind, LeastSquares};

/// faer may drop what is left of a column below this many units of roundoff, times its length and its norm. That
/// can lift a singular value of R by as much.
const DROPPED: f64 = 32.0;

pub(super) struct SparseQr<W> {
    factors: Box<dyn LeastSquares<W>>,
    is_wide: bool,
    /// The longer side of A.
    length: usize,
    pub spectrum: Spectrum,
}

/// The order of elimination, unless the pattern alone keeps the rank from being full.
pub(super) fn analyse<W: Element>(problem: &Problem<W>) -> Result<Option<Analysis>, Error> {
    unless_dependent(Analysis::new(Kind::Qr, pattern(problem.tall())))
}

fn unless_dependent<R>(outcome: Result<R, Failure>) -> Result<Option<R>, Error> {
    match outcome {
        Ok(result) => Ok(Some(result)),
        Err(Failure::ZeroPivot | Failure::NotPositive) => Ok(None),
        Err(Failure::OutOfMemory(error)) => Err(error.into()),
        Err(Failure::TooLarge { bytes, limit }) => {
            Err(Error::FactorsTooLarge { method: crate::Method::Qr, bytes, limit })
        }
        Err(Failure::Interrupted) => Err(Error::Interrupted),
    }
}

impl<W: Element + Double> SparseQr<W> {
    /// There are no factors if the rank is in doubt.
    pub fn new(
        engine: Engine<'_>,
        request: Request,
        problem: &Problem<W>,
        analysis: &Analysis,
    ) -> Result<Option<Self>, Error> {
        let (tall, keep_going) = (problem.tall(), || engine.report(0.0).is_ok());
        let factored = analysis.factor_qr(pattern(tall), tall.values(), &keep_going);
        let Some(factors) = unless_dependent(factored)? else { return Ok(None) };

        let (length, order) = (tall.rows(), tall.cols());
        let mut multiply = |v: &mut Vec<W>, is_adjoint| {
            let matrix = if is_adjoint { problem.wide() } else { tall };
            let mut product = vec![W::ZERO; matrix.rows()];
            matrix.multiply_rows(engine, MatMut::column(&mut product), MatRef::column(v));
            *v = product;
            Ok(())
        };
        let tolerance = request.tolerance + DROPPED * W::ROUNDOFF * length as f64;
        let norms = norms_if_full_rank(order, tolerance, &mut multiply, &mut |v, is_adjoint| {
            match is_adjoint {
                true => factors.solve_r_adjoint(MatMut::column(v)),
                false => factors.solve_r(MatMut::column(v)),
            }
            Ok(engine.report(1.0)?)
        })?;
        let spectrum = norms.map(|norms| Spectrum::of_full_rank(order, norms));
        Ok(spectrum.map(|spectrum| SparseQr { factors, is_wide: problem.is_wide(), length, spectrum }))
    }

    /// (QR)⁺v, or its adjoint times v.
    fn apply(&self, is_adjoint: bool, v: &[W]) -> Vec<W> {
        let mut image = vec![W::ZERO; if is_adjoint { self.length } else { self.spectrum.rank }];
        match is_adjoint {
            true => self.factors.least_norm(MatRef::column(v), MatMut::column(&mut image)),
            false => self.factors.least_squares(MatRef::column(v), MatMut::column(&mut image)),
        }
        image
    }
}

impl<T: Element, W: Element + Double> Inverse<T> for SparseQr<W> {
    fn solve(&self, engine: Engine<'_>, b: MatRef<'_, T>, x: MatMut<'_, T>) -> Result<Effort, Error> {
        let team = engine.for_pass::<W>(self.length.saturating_mul(8 * b.cols())).team;
        let outcomes = team.map(x.col_blocks(1), |(j, x)| {
            engine.report(j as f64 / b.cols() as f64)?;
            convert(&self.apply(self.is_wide, &converted(b.col(j))), x.into_col(0));
            Ok(())
        });
        outcomes.into_iter().collect::<Result<(), Error>>().map(|()| Effort::NONE)
    }

    fn solve_normal(&self, _: Engine<'_>, residual: &Residual<T>, step: &mut [T]) -> Result<Effort, Error> {
        let half_way = self.apply(!self.is_wide, &converted(&residual.gradient));
        convert(&self.apply(self.is_wide, &half_way), step);
        Ok(Effort::ONE_STEP)
    }
}
