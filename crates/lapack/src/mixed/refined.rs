//! Single-precision factors, and refinement with them, to LAPACK's rule.

use super::NOT_TRIED;
use backsolve_core::{Layout, Mat, MatMut, MatRef, Real, Scalar, vector};
use backsolve_dense::in_place::{Half, Op, factor_cholesky, factor_lu, has_room, solve_cholesky, solve_lu};
use backsolve_dense::{Element, Engine, LowerHalf, Scales, in_other_precision, subtract_product, survey};
use backsolve_iterate::{Budget, Measure, System, Yardstick, refine};

const OVERFLOW: i32 = -2;
const NO_FACTORS: i32 = -3;
const MOST_CORRECTIONS: usize = 30;
const NOT_CONVERGED: i32 = -31;

/// Up to this size, factors get aligned rows of our own in place of SWORK. Larger ones would be in fresh pages.
const OWN_BYTES: usize = 96 << 20;
/// Room for the small allocations on the way, which cannot be refused.
const SCRATCH_BYTES: usize = 40 << 20;

struct Narrowed<'a, T: Element> {
    engine: Engine<'a>,
    a: MatRef<'a, T>,
    half: Option<Half>,
    /// By rows. From an upper triangle, those of Aᵀ.
    factors: MatRef<'a, T::Other>,
    pivots: &'a [i32],
    norm: f64,
}

impl<T: Element> System<T> for Narrowed<'_, T> {
    fn subtract_product(&self, r: MatMut<'_, T>, x: MatRef<'_, T>) {
        match self.half {
            None => subtract_product(self.engine, r, self.a, x),
            Some(Half::Lower) => LowerHalf(self.a).subtract_product(self.engine, r, x),
            Some(Half::Upper) => LowerHalf(self.a.adjoint()).subtract_product(self.engine, r, x),
        }
    }

    fn solve(&self, x: MatMut<'_, T>) {
        in_other_precision(x, |x| match self.half {
            None => solve_lu(self.engine, self.factors, self.pivots, Op::Plain, x),
            Some(Half::Lower) => solve_cholesky(self.engine, self.factors, Half::Lower, x),
            Some(Half::Upper) => solve_cholesky(self.engine, self.factors.t(), Half::Upper, x),
        });
    }

    fn yardstick(&self) -> Yardstick<'_> {
        Yardstick { norm: self.norm, unscaled: None }
    }
}

/// Solves by LU, or by Cholesky on one `half`, and gives the number of corrections. An error is the negative ITER.
pub(super) fn solve<T: Element>(
    engine: Engine<'_>,
    a: MatRef<'_, T>,
    half: Option<Half>,
    pivots: &mut [i32],
    b: MatRef<'_, T>,
    x: MatMut<'_, T>,
    swork: &mut [T::Other],
) -> Result<usize, i32> {
    let n = a.rows();
    let mut own = (n * n * size_of::<T::Other>() <= OWN_BYTES && has_room(SCRATCH_BYTES))
        .then(|| Mat::padded(n, n, Layout::RowMajor).ok())
        .flatten();
    if !has_room(SCRATCH_BYTES + 8 * n * b.cols() * size_of::<T>()) {
        return Err(NOT_TRIED);
    }
    let mut factors = own.as_mut().map_or(MatMut::from_rows(swork, n, n, n), Mat::view_mut);
    let ones = vec![T::Real::ONE; n];
    let sums = match half {
        None => survey(engine, a, Scales { rows: &ones, cols: &ones }, Some(factors.view_mut())).rows.sum,
        Some(half) => {
            LowerHalf(if half == Half::Lower { a } else { a.t() }).survey(engine, factors.view_mut())
        }
    };
    let norm = vector::norm_max(&sums).as_f64();
    let overflows = |m: MatRef<'_, T::Other>| {
        (0..n).any(|i| m.row(i)[..if half.is_some() { i + 1 } else { n }].iter().any(|entry| !entry.finite()))
    };
    let is_narrow = |entry: &T| entry.cast::<T::Other>().finite();
    if (norm > f32::MAX.into() && overflows(factors.view()))
        || !(0..b.cols()).all(|col| b.col(col).iter().all(is_narrow))
    {
        return Err(OVERFLOW);
    }
    // Rough products would lose the small rows and columns of a matrix that is not equilibrated.
    match half {
        None => factor_lu(engine, factors.view_mut(), pivots),
        Some(_) => factor_cholesky(engine, factors.view_mut(), Half::Lower),
    }
    .map_err(|_| NO_FACTORS)?;

    // LAPACK measures ‖r‖ against ‖A‖‖x‖, to which the backward error adds ‖b‖, and that is no larger.
    let limit = (n as f64).sqrt() * T::ROUNDOFF;
    let (enough, gain) = (0.49 * limit, T::ROUNDOFF / T::Other::ROUNDOFF);
    let budget = Budget { steps: MOST_CORRECTIONS, patience: 0, first_error: 1.0, untouched: enough, gain };
    let system = Narrowed { engine, a, half, factors: factors.view(), pivots, norm };
    let refined =
        refine(&system, b, budget, &|_, measure| measure.backward_error <= enough).map_err(|_| NOT_TRIED)?;
    let passes = |(col, measure): (usize, &Measure)| {
        let [b_norm, x_norm] = [b.col(col), refined.x.col(col)].map(|v| vector::norm_max(v).as_f64());
        measure.backward_error <= limit && measure.residual * b_norm <= limit * norm * x_norm
    };
    if !refined.last.iter().enumerate().all(passes) {
        return Err(NOT_CONVERGED);
    }
    engine.copy(x, refined.x.view());
    Ok(refined.steps)
}
