//! Many right-hand sides with full-precision factors.
//!
//! Columns are solved in cache-sized chunks. In each, the first column and a random combination of all are
//! checked, and every entry is scanned. A chunk that is in any doubt is checked and refined column by column.

use crate::balance::moderate_exponents;
use crate::certify::{Quality, solve_refined};
use crate::input::{copy_if_scattered, require_finite};
use crate::ladder::Failure;
use crate::system::Scaled;
use crate::{Element, Error, Layout, Mat, MatRef, Random, Scalar};
use backsolve_core::{MatMut, Real, vector};
use backsolve_dense::{Engine, LineSizes, Scales, subtract_product_exactly, survey};
use backsolve_iterate::{System, backward_error_limit};

/// Up to this many right-hand sides, each is refined and checked.
pub(crate) const FEW: usize = 16;
const CHUNK_BYTES: usize = 128 << 10;

/// Solves for any number of columns, with full-precision factors that have passed the probe.
pub(crate) fn solve<T: Element>(
    system: Scaled<'_, T>,
    (b, x): (MatRef<'_, T>, MatMut<'_, T>),
) -> Result<Quality, Failure> {
    let (n, cols) = b.shape();
    if cols <= FEW {
        return solve_refined(system, (b, x), 0.0);
    }
    let engine = system.engine.for_work::<T>((n * (n + 64)).saturating_mul(cols));
    let (strip, widest) = (engine.kernels::<T>().strip(), engine.packed_shape::<T>().1);
    let (outer, inner) =
        if cols >= engine.team.size() * strip { (engine, engine.alone()) } else { (engine.alone(), engine) };
    let width = outer.share(cols, (CHUNK_BYTES / size_of::<T>() / n).clamp(widest, 4 * widest), strip);
    let outcomes = outer.team.map(x.col_blocks(width), |(first, mut x)| {
        engine.report(first as f64 / cols as f64)?;
        let (system, b) = (system.on(inner), b.block(.., first..first + x.cols()));
        match solve_sampled(system, b, x.view_mut())? {
            Some(backward_error) => Ok(Quality { backward_error, iterations: 0 }),
            None => solve_refined(system, (b, x), with_room_to_spare(&system)),
        }
    });
    let quality = outcomes.into_iter().try_fold(Quality::default(), |all, one| Ok(all.worst(one?)));
    if let Err(Failure::Final(Error::NotFinite { .. })) = quality {
        // The chunk counted its own columns.
        require_finite("B", b)?;
    }
    quality
}

/// Errors scatter from column to column, and more so where a few rows and entries dominate the norms.
fn with_room_to_spare<T: Element>(system: &Scaled<'_, T>) -> f64 {
    backward_error_limit::<T>(system.order()) * if system.is_scaled { 0.3 } else { 0.5 }
}

/// Returns the backward error of the samples, or `None` if the answer needs a closer look.
fn solve_sampled<T: Element>(
    system: Scaled<'_, T>,
    b: MatRef<'_, T>,
    mut x: MatMut<'_, T>,
) -> Result<Option<f64>, Error> {
    let (engine, (n, cols)) = (system.engine, b.shape());
    // Scaling evens out the rows of Â, not of its adjoint, where one column then says little about another.
    if system.has_extreme_scale || (system.is_scaled && system.is_adjoint) {
        return Ok(None);
    }
    let gathered = copy_if_scattered(engine, b)?;
    let mut b = gathered.as_ref().map_or(b, Mat::view);
    let ones = vec![T::Real::ONE; n.max(cols)];
    let scales = |rows| Scales { rows, cols: &ones[..cols] };

    // Ŷ ← Â⁻¹RB
    let b_sizes = survey(engine, b, scales(&system.rows.multipliers), Some(x.view_mut())).cols;
    let Some(b_sizes) = moderate_or_zero(b_sizes, b) else { return Ok(None) };
    let scaled_b = system.is_scaled.then(|| crate::input::copy_of(engine, x.view())).transpose()?;
    b = scaled_b.as_ref().map_or(b, Mat::view);
    system.solve(x.view_mut());
    let y_sizes = survey::<T, T>(engine, x.view(), scales(&ones[..n]), None).cols;
    let Some(y_sizes) = moderate_or_zero(y_sizes, x.view()) else { return Ok(None) };

    // Each column is weighted by the scale of its own error, so that none can hide.
    let mut random = Random::new(cols as u64);
    let norm = T::Real::nearest(system.rows.norm);
    let weights = Mat::from_fn(cols, 1, |col, _| {
        random.uniform::<T>().times(T::Real::ONE / (norm * y_sizes[col] + b_sizes[col]))
    })?;
    let (y_samples, b_samples) =
        (samples(engine, x.view(), &y_sizes, &weights)?, samples(engine, b, &b_sizes, &weights)?);
    let errors =
        [0, 1].map(|sample| system.measure(y_samples.col(sample), b_samples.col(sample)).backward_error);
    if !errors.iter().all(|&error| error <= with_room_to_spare(&system)) {
        return Ok(None);
    }
    if system.is_scaled {
        x.update(|i, _, entry| entry.times(system.cols.multipliers[i]));
    }
    Ok(Some(errors[0].max(errors[1])))
}

/// Each column's largest entry, if all are far from overflow and underflow. A column of zeros counts as one.
fn moderate_or_zero<T: Element>(
    mut sizes: LineSizes<T::Real>,
    matrix: MatRef<'_, T>,
) -> Option<Vec<T::Real>> {
    for (col, max) in sizes.max.iter_mut().enumerate() {
        if *max == T::Real::ZERO && (0..matrix.rows()).all(|i| matrix.at(i, col) == T::ZERO) {
            *max = T::Real::ONE;
        }
    }
    moderate_exponents(&sizes).map(|_| sizes.max)
}

/// The first column, and minus the weighted sum of all.
fn samples<T: Element>(
    engine: Engine<'_>,
    matrix: MatRef<'_, T>,
    sizes: &[T::Real],
    weights: &Mat<T>,
) -> Result<Mat<T>, Error> {
    let mut samples = Mat::new(matrix.rows(), 2, Layout::ColMajor)?;
    samples.view_mut().update(|i, sample, _| if sample == 0 { matrix.at(i, 0) } else { T::ZERO });
    let bound = vector::weighted_norm_max(weights.col(0), sizes);
    let count = vec![T::Real::nearest(sizes.len() as f64); matrix.rows()];
    subtract_product_exactly(
        engine,
        samples.view_mut().block(.., 1..),
        (matrix, &count),
        (weights.view(), &[bound]),
    );
    Ok(samples)
}
