//! Whether factors, and the answers refined from them, can be trusted.
//!
//! A fixed random vector, the probe, rides along as one more right-hand side. The caller's B may happen to
//! be easy, as a consistent B is for a singular matrix; the probe is not. Its solution also starts the
//! condition estimate.

use crate::ladder::Failure;
use crate::many::{FEW, leaves_room};
use crate::matrix::Matrix;
use crate::sides::RightSides;
use crate::system::Scaled;
use crate::{Element, MatRef, Random, Scalar, Setback};
use backsolve_core::{MatMut, Real, vector};
use backsolve_iterate::condition::{self, Estimate};
use backsolve_iterate::{Budget, Measure, NOISE, Refined, System, backward_error_limit, refine};

/// No singular matrix lets the probe's residual fall this far, but by a chance of about √n times this.
pub(crate) const PROBE_RESIDUAL: f64 = 1.0 / (1 << 24) as f64;
/// Factors are unstable if a first answer is this many times worse than their precision allows.
const UNSTABLE: f64 = 1000.0;
/// Within this factor of the limit, the condition gets a second look.
const NEAR_LIMIT: f64 = 64.0;
/// The probe alone, or lower-precision factors, vouch only for a matrix this far from the limit.
const FAR_FROM_LIMIT: f64 = 1024.0;
const FULL_PRECISION_STEPS: usize = 10;

/// The precision of factors, beside that of the caller's type.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Grade {
    /// Lower. Double-precision factors would cost as much as this many steps of refinement.
    Low {
        steps: usize,
    },
    Own,
    High,
}

/// What was found out about an answer.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Quality {
    pub backward_error: f64,
    pub iterations: usize,
}

impl Quality {
    pub fn worst(self, other: Self) -> Self {
        Quality {
            backward_error: self.backward_error.max(other.backward_error),
            iterations: self.iterations.max(other.iterations),
        }
    }
}

/// What the probe showed of the factors.
#[derive(Clone, Debug)]
pub(crate) struct Verdict {
    pub rcond: Option<f64>,
    /// Whether samples can speak for many right-hand sides.
    pub may_sample: bool,
    /// See [`crate::Report::history`].
    pub history: Vec<(usize, f64)>,
}

/// Solves for B and some probes, and refuses an ill-conditioned matrix unless that is `allowed`.
pub(crate) fn solve_with_probe<T: Element>(
    system: Scaled<'_, T>,
    grade: Grade,
    (allowed, probes): (bool, usize),
    (b, x): (MatRef<'_, T>, MatMut<'_, T>),
) -> Result<(Quality, Verdict), Failure> {
    let mut sides = RightSides::new(system, b, probes)?;
    let (n, cols) = (system.order(), sides.count());
    let probe = cols + probes - 1;
    let mut random = Random::probe();
    (cols..=probe).for_each(|col| sides.b.col_mut(col).fill_with(|| random.uniform()));

    let is_low = matches!(grade, Grade::Low { .. });
    let probe_passes = |measure: &Measure| match is_low {
        true => measure.residual <= PROBE_RESIDUAL,
        false => measure.backward_error <= backward_error_limit::<T>(n),
    };
    let budget = budget(system, grade, b.cols());
    let mut refined =
        refine(&system, sides.b.view(), budget, &|col, measure| col >= cols && probe_passes(measure))?;

    let (first, last) = (refined.first[probe], refined.last[probe]);
    let is_stable = first.backward_error <= budget.first_error;
    // With so large an inverse the probe overflows, where the caller's B need not.
    let rcond = if first.backward_error.is_nan() && allowed && !is_low && cols > 0 {
        Some(0.0)
    } else if !is_stable {
        return Err(Setback::Unstable.into());
    } else if !probe_passes(&last) && last.has_converged::<T>() {
        // So large a solution leaves a large residual even when it is right.
        return Err(Setback::IllConditioned { rcond: last.backward_error / last.residual }.into());
    } else if !probe_passes(&last) {
        return Err(Setback::Stalled { backward_error: last.backward_error }.into());
    } else {
        if is_low {
            accept(n, grade, &refined, cols)?;
        }
        // Kept factors, which come with no B, always get an estimate.
        let is_settled = is_thrifty(system)
            && cols > 0
            && last.residual <= PROBE_RESIDUAL
            && is_far_from_limit(system, refined.x.col(probe), 0.0);
        (!is_settled)
            .then(|| reciprocal_condition(system, grade, allowed, sides.b.col(probe), &refined))
            .transpose()?
    };
    let quality = accept(n, grade, &refined, cols)?;
    let backward_error = sides.store(system, &mut refined.x, x)?;
    Ok((
        quality.worst(Quality { backward_error, iterations: 0 }),
        Verdict {
            rcond,
            may_sample: refined.first.iter().all(|first| leaves_room::<T>(n, first.backward_error)),
            history: if cols > 0 { refined.history } else { Vec::new() },
        },
    ))
}

/// Solves with full-precision factors that have passed the probe.
pub(crate) fn solve_refined<T: Element>(
    system: Scaled<'_, T>,
    (b, x): (MatRef<'_, T>, MatMut<'_, T>),
) -> Result<Quality, Failure> {
    let (n, sides) = (system.order(), RightSides::new(system, b, 0)?);
    let mut budget = budget(system, Grade::Own, b.cols());
    // Unless scaling has changed the pivots, full-precision factors give LAPACK's accuracy at once.
    budget.untouched = budget.untouched.max(if system.is_scaled { 0.0 } else { NOISE * T::ROUNDOFF });
    let mut refined = refine(&system, sides.b.view(), budget, &|_, _| false)?;
    let quality = accept(n, Grade::Own, &refined, sides.count())?;
    let backward_error = sides.store(system, &mut refined.x, x)?;
    Ok(quality.worst(Quality { backward_error, iterations: 0 }))
}

/// Whether to do only the solves that the verdict needs. With a band each costs a good part of the factorization,
/// and unscaled it has LAPACK's pivots, and so LAPACK's accuracy without a correction.
fn is_thrifty<T: Element>(system: Scaled<'_, T>) -> bool {
    !system.is_scaled
        && matches!(system.stored, Matrix::Band(band) if band.widths().0 + band.widths().1 > 128)
}

fn budget<T: Element>(system: Scaled<'_, T>, grade: Grade, cols: usize) -> Budget {
    let n = system.order();
    match grade {
        Grade::Low { steps } => Budget {
            steps: (steps + 6).min(50),
            // What is wasted on a hopeless matrix stays a small part of the time that it then needs anyway.
            patience: if cols <= FEW { 2 + steps / 32 } else { 0 },
            first_error: UNSTABLE * backward_error_limit::<T::Other>(n),
            untouched: 0.0,
            gain: T::ROUNDOFF / T::Other::ROUNDOFF,
        },
        _ => Budget {
            steps: FULL_PRECISION_STEPS,
            patience: 0,
            // Sparse pivots trade some growth for less fill, and count on refinement.
            first_error: UNSTABLE
                * backward_error_limit::<T>(n)
                * if matches!(system.stored, Matrix::Sparse { .. }) { UNSTABLE } else { 1.0 },
            untouched: if is_thrifty(system) { 0.5 * backward_error_limit::<T>(n) } else { 0.0 },
            gain: 1.0,
        },
    }
}

/// Applies the acceptance check to the first `cols` columns. Lower-precision factors must do better.
fn accept<T: Scalar>(n: usize, grade: Grade, refined: &Refined<T>, cols: usize) -> Result<Quality, Setback> {
    let passes = |measure: &Measure| match grade {
        Grade::Low { .. } => measure.has_converged::<T>(),
        _ => measure.backward_error <= backward_error_limit::<T>(n),
    };
    let measures = &refined.last[..cols];
    if let Some(failed) = measures.iter().find(|measure| !passes(measure)) {
        return Err(Setback::Stalled { backward_error: failed.backward_error });
    }
    let backward_error = measures.iter().map(|measure| measure.backward_error).fold(0.0, f64::max);
    Ok(Quality { backward_error, iterations: refined.steps })
}

/// Whether the probe's solution, and an `estimate` of ‖Â⁻¹‖₁, rule out a condition near the limit.
fn is_far_from_limit<T: Element>(system: Scaled<'_, T>, image: &[T], estimate: f64) -> bool {
    is_clear_of_limit::<T>(system.cols.norm * vector::norm_1(image).as_f64(), system.cols.norm * estimate)
}

/// The same, from ‖Â‖₁‖Â⁻¹p‖₁ for the probe p, and an estimate of the condition.
pub(crate) fn is_clear_of_limit<T: Scalar>(growth: f64, condition: f64) -> bool {
    // The probe's entries are of size ¼, so but for a rare chance this bounds the condition from above.
    [32.0 * growth, condition].into_iter().all(|bound| bound * T::ROUNDOFF * FAR_FROM_LIMIT <= 1.0)
}

/// Estimates 1/(‖Â‖₁‖Â⁻¹‖₁) from the probe, which is the last column of `refined`.
fn reciprocal_condition<T: Element>(
    system: Scaled<'_, T>,
    grade: Grade,
    allowed: bool,
    probe: &[T],
    refined: &Refined<T>,
) -> Result<f64, Setback> {
    let (adjoint, last) = (system.adjoint(), refined.x.cols() - 1);
    let solve = |x: &mut [T]| system.solve(MatMut::column(x));
    let solve_adjoint = |x: &mut [T]| adjoint.solve(MatMut::column(x));
    let (image, norm) = (refined.x.col(last), system.cols.norm);
    let mut inverse = Estimate::from_image(probe, image);
    inverse.climb(1, &solve, &solve_adjoint);

    let is_sound = if let Grade::Low { .. } = grade {
        if refined.used_gmres {
            inverse.correct_for_rounding(&system);
        }
        is_far_from_limit(system, image, inverse.norm)
    } else {
        let blur = T::ROUNDOFF.max(refined.first[last].backward_error / 16.0);
        // A small correction to the probe shows that rounding did not make the smallest pivots.
        let margin =
            if refined.first_corrections[last] < 0.1 { 8.0 * T::ROUNDOFF } else { NEAR_LIMIT * blur };
        if norm * inverse.norm * margin > 1.0 {
            inverse.climb(4, &solve, &solve_adjoint);
            inverse.try_alternating(&solve);
            inverse.correct_for_rounding(&system);
        }
        // The 1-norm alone would refuse many large, harmless single-precision matrices.
        let in_two_norm = || {
            let multiply = |system: Scaled<'_, T>, x: &mut [T]| {
                let input = x.to_vec();
                x.fill(T::ZERO);
                system.subtract_product(MatMut::column(x), MatRef::column(&input));
            };
            condition::norm_2(probe, &|x| multiply(system, x), &|x| multiply(adjoint, x))
                * condition::norm_2(probe, &solve, &solve_adjoint)
        };
        allowed
            || norm * inverse.norm * T::ROUNDOFF <= 1.0
            || (grade == Grade::High && in_two_norm() * T::ROUNDOFF <= 1.0)
    };
    let rcond = (norm * inverse.norm).recip().min(1.0);
    if is_sound { Ok(rcond) } else { Err(Setback::IllConditioned { rcond }) }
}
