//! The one refinement loop.

use crate::{System, lockstep};
use backsolve_core::{Layout, Mat, MatRef, OutOfMemory, Real, Scalar, vector};

/// GMRES takes over where plain corrections would need more steps than this.
const SLOW: f64 = 5.0;
/// Low-precision factors may round this many times worse than their precision implies.
const ROUGHNESS: f64 = 4.0;
/// A stall at or under this many units of roundoff is as good as convergence.
pub const NOISE: f64 = 4.0;

/// How much effort is worthwhile before better factors would be cheaper.
#[derive(Clone, Copy, Debug)]
pub struct Budget {
    /// The most steps, each a product and a solve.
    pub steps: usize,
    /// The steps that GMRES gets before it must be on course. Zero means no GMRES.
    pub patience: usize,
    /// A larger backward error before any correction shows that the factors are useless.
    pub first_error: f64,
    /// A first answer with at most this backward error gets no correction.
    pub untouched: f64,
    /// By how much factors in the working precision would have made the first answer's error smaller.
    pub gain: f64,
}

/// How good one column of X is. Both are NaN if it is not finite.
#[derive(Clone, Copy, Debug)]
pub struct Measure {
    /// See [`crate::Yardstick::backward_error`].
    pub backward_error: f64,
    /// ‖r‖ / ‖b‖. Refinement uses the ∞-norm.
    pub residual: f64,
}

impl Measure {
    /// Measures x, whose residual is r.
    fn new<T: Scalar>(system: &dyn System<T>, r: &[T], x: &[T], b: &[T]) -> Self {
        let residual = vector::norm_max(r).as_f64() / vector::norm_max(b).as_f64().max(f64::MIN_POSITIVE);
        Measure { backward_error: system.yardstick().backward_error(r, x, b), residual }
    }

    /// Whether this is as accurate as full-precision factors would make it.
    pub fn has_converged<T: Scalar>(&self) -> bool {
        self.backward_error <= NOISE * T::ROUNDOFF
    }
}

/// The best X that refinement reached. The caller judges whether it is good enough.
pub struct Refined<T> {
    /// X
    pub x: Mat<T>,
    /// Each column before any correction.
    pub first: Vec<Measure>,
    /// The relative size of each column's first correction, which is about the error of its first answer.
    /// It is infinite if there was none.
    pub first_corrections: Vec<f64>,
    /// Each column now.
    pub last: Vec<Measure>,
    /// The steps made, with the first column's backward error, at the start and after each correction.
    pub history: Vec<(usize, f64)>,
    /// The corrections made, counting each step of GMRES.
    pub steps: usize,
    /// Whether plain corrections were too slow.
    pub used_gmres: bool,
}

/// The forward error of one column, as its corrections show it. A small backward error alone can leave it
/// far above LAPACK's, where one heavy row inflates ‖A‖.
#[derive(Clone, Copy)]
struct Drift {
    /// The relative size of the last correction. The first answer counts as one.
    correction: f64,
    first_correction: Option<f64>,
    is_settled: bool,
}

impl Drift {
    fn after<T: Scalar>(self, correction: f64, gain: f64) -> Self {
        let (first, rate) = (self.first_correction.unwrap_or(correction), correction / self.correction);
        // The error that is left, against what factors in the working precision would have left.
        let can_gain = rate <= 0.5 && correction * rate > (2.0 * T::ROUNDOFF).max(first * gain / ROUGHNESS);
        Drift { correction, first_correction: Some(first), is_settled: !can_gain }
    }
}

/// Solves AX = B, and corrects each column until `enough(column, measure)`, or until its backward error is at most u
/// or stops halving and its corrections show that it is as accurate as working-precision factors would make it.
pub fn refine<T: Scalar>(
    system: &dyn System<T>,
    b: MatRef<'_, T>,
    budget: Budget,
    enough: &dyn Fn(usize, &Measure) -> bool,
) -> Result<Refined<T>, OutOfMemory> {
    let all: Vec<_> = (0..b.cols()).collect();
    let mut x = gather(b, &all)?;
    system.solve(x.view_mut());
    let (mut r, first) = residuals(system, b, &all, &x)?;

    let usable = first.iter().all(|measure| measure.backward_error <= budget.first_error);
    let mut open: Vec<_> =
        all.into_iter().filter(|&col| usable && first[col].backward_error > budget.untouched).collect();
    let (mut last, mut steps) = (first.clone(), 0);
    let mut history = Vec::from_iter(first.first().map(|measure| (0, measure.backward_error)));
    let mut drifts = vec![Drift { correction: 1.0, first_correction: None, is_settled: false }; b.cols()];
    // A residual as large as b already shows that plain corrections will not contract.
    let mut used_gmres = budget.patience > 0 && open.iter().any(|&col| first[col].residual > 0.5);

    while !open.is_empty() && steps < budget.steps {
        // X + M R, or X + GMRES(R)
        let mut trial = gather(r.view(), &open)?;
        if used_gmres {
            let goal = |&col: &usize| {
                (0.25 * T::ROUNDOFF).min(first[col].backward_error * budget.gain) / last[col].backward_error
            };
            let goals: Vec<_> = open.iter().map(goal).collect();
            let progress =
                lockstep::solve(system, &mut trial, &goals, budget.steps - steps, budget.patience)?;
            steps += progress.steps;
            if !progress.converged {
                break;
            }
        } else {
            system.solve(trial.view_mut());
            steps += 1;
        }
        for (slot, &col) in open.iter().enumerate() {
            drifts[col] = drifts[col]
                .after::<T>(system.yardstick().relative_size(trial.col(slot), x.col(col)), budget.gain);
            drifts[col].is_settled |= used_gmres;
            vector::add_scaled(trial.col_mut(slot), T::ONE, x.col(col));
        }

        let (trial_r, measures) = residuals(system, b, &open, &trial)?;
        let may_escalate = budget.patience > 0 && !used_gmres;
        for (slot, (col, measure)) in std::mem::take(&mut open).into_iter().zip(measures).enumerate() {
            let rate = measure.backward_error / last[col].backward_error;
            // Under u, the rounding of x hides any gain from the residual. A correction as large as x is none.
            let is_better =
                rate < 1.0 || (measure.backward_error <= T::ROUNDOFF && drifts[col].correction <= 0.5);
            if is_better {
                x.col_mut(col).copy_from_slice(trial.col(slot));
                r.col_mut(col).copy_from_slice(trial_r.col(slot));
                last[col] = measure;
            }
            let on_course = rate <= 0.5 && last[col].backward_error * rate.powf(SLOW) <= T::ROUNDOFF;
            let escalate = may_escalate && !on_course && !last[col].has_converged::<T>();
            let is_falling = rate <= 0.5 && last[col].backward_error > T::ROUNDOFF;
            if (escalate || is_falling || (is_better && !drifts[col].is_settled)) && !enough(col, &last[col])
            {
                open.push(col);
                used_gmres |= escalate;
            }
        }
        history.push((steps, last[0].backward_error));
    }
    let first_corrections =
        drifts.iter().map(|drift| drift.first_correction.unwrap_or(f64::INFINITY)).collect();
    Ok(Refined { x, first, first_corrections, last, history, steps, used_gmres })
}

fn gather<T: Scalar>(from: MatRef<'_, T>, cols: &[usize]) -> Result<Mat<T>, OutOfMemory> {
    let mut gathered = Mat::padded(from.rows(), cols.len(), Layout::ColMajor)?;
    for (slot, &col) in cols.iter().enumerate() {
        gathered.col_mut(slot).copy_from_slice(from.col(col));
    }
    Ok(gathered)
}

/// The residuals and measures of `x`, which holds solutions for the given columns of `b`.
fn residuals<T: Scalar>(
    system: &dyn System<T>,
    b: MatRef<'_, T>,
    cols: &[usize],
    x: &Mat<T>,
) -> Result<(Mat<T>, Vec<Measure>), OutOfMemory> {
    let mut r = gather(b, cols)?;
    system.subtract_product(r.view_mut(), x.view());
    let measure = |(slot, &col)| Measure::new(system, r.col(slot), x.col(slot), b.col(col));
    let measures = cols.iter().enumerate().map(measure).collect();
    Ok((r, measures))
}
