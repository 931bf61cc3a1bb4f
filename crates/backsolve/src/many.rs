//! Many right-hand sides with full-precision factors.
//!
//! Columns are solved in cache-sized chunks, and every entry is scanned. Where checking each column would double a
//! long solve, a few columns and random combinations of all stand in for the rest. A chunk that is in any doubt is
//! refined column by column.

use crate::balance::moderate_exponents;
use crate::certify::{Quality, solve_refined};
use crate::input::{copy_if_scattered, copy_of, require_finite};
use crate::ladder::Failure;
use crate::matrix::Matrix;
use crate::system::Scaled;
use crate::{Element, Error, Layout, Mat, MatRef, Random, Scalar};
use backsolve_core::{MatMut, Real, vector};
use backsolve_dense::{Engine, LineSizes, Scales, subtract_product, subtract_product_exactly, survey};
use backsolve_iterate::{System, backward_error_limit};

/// Up to this many right-hand sides, each is refined and checked.
pub(crate) const FEW: usize = 16;
const CHUNK_BYTES: usize = 128 << 10;
/// Up to this order, checking every column costs about as much as forming samples.
const CHECKED_ORDER: usize = 48;
const SAMPLE_COLUMNS: usize = 4;
const COMBINATIONS: usize = 2;

/// The random right-hand sides that must show, beside the samples, that factors of order `n` are sound.
pub(crate) fn probes_needed(n: usize) -> usize {
    if n > CHECKED_ORDER { 7 } else { 1 }
}

/// Whether factors whose first answer had this backward error may be checked by samples. Errors scatter from
/// column to column, and by more after pivot growth, so there must be room to spare.
pub(crate) fn leaves_room<T: Scalar>(n: usize, backward_error: f64) -> bool {
    backward_error <= 0.25 * backward_error_limit::<T>(n)
}

/// Solves for any number of columns, with full-precision factors that have passed the probe.
pub(crate) fn solve<T: Element>(
    system: Scaled<'_, T>,
    may_sample: bool,
    (b, x): (MatRef<'_, T>, MatMut<'_, T>),
) -> Result<Quality, Failure> {
    let (n, cols) = b.shape();
    // Ranks must all make the same calls, whatever their threads and kernels.
    if cols <= FEW || matches!(system.stored, Matrix::Spread(_)) {
        return solve_refined(system, (b, x));
    }
    // If columns needed scaling, so did the rows mislead the pivots, and only refinement is as accurate as LAPACK.
    let is_plain = !system.has_extreme_scale && system.cols.exponents.iter().all(|&exponent| exponent == 0);
    let engine = system.engine.for_work::<T>((n * (n + 64)).saturating_mul(cols));
    let (strip, widest) = (engine.kernels::<T>().strip(), engine.packed_shape::<T>().1);
    let (outer, inner) =
        if cols >= engine.team.size() * strip { (engine, engine.alone()) } else { (engine.alone(), engine) };
    let width = outer.share(cols, (CHUNK_BYTES / size_of::<T>() / n).clamp(widest, 4 * widest), strip);
    let outcomes = outer.team.map(x.col_blocks(width), |(first, mut x)| {
        engine.report(first as f64 / cols as f64)?;
        let (system, b) = (system.on(inner), b.block(.., first..first + x.cols()));
        match is_plain.then(|| solve_unrefined(system, may_sample, b, x.view_mut())).transpose()?.flatten() {
            Some(backward_error) => Ok(Quality { backward_error, iterations: 0 }),
            None => solve_refined(system, (b, x)),
        }
    });
    let quality = outcomes.into_iter().try_fold(Quality::default(), |all, one| Ok(all.worst(one?)));
    if let Err(Failure::Final(Error::NotFinite { .. })) = quality {
        // The chunk counted its own columns.
        require_finite("B", b)?;
    }
    quality
}

/// Columns with their largest entries. Those of B count after the rows' scaling.
struct Measured<'a, T: Scalar> {
    entries: MatRef<'a, T>,
    sizes: Vec<T::Real>,
}

/// Solves a system whose columns are not scaled. Returns the backward error, or `None` if it needs a closer look.
fn solve_unrefined<T: Element>(
    system: Scaled<'_, T>,
    may_sample: bool,
    b: MatRef<'_, T>,
    mut x: MatMut<'_, T>,
) -> Result<Option<f64>, Error> {
    let (engine, n) = (system.engine, b.rows());
    let gathered = copy_if_scattered(engine, b)?;
    let b = gathered.as_ref().map_or(b, Mat::view);

    // X ← Â⁻¹RB
    let Some(b) = measured(b, column_sizes(engine, b, &system.rows.multipliers, Some(x.view_mut()))) else {
        return Ok(None);
    };
    system.solve(x.view_mut());
    let Some(x) = measured(x.view(), column_sizes(engine, x.view(), &system.cols.multipliers, None)) else {
        return Ok(None);
    };

    if may_sample && n > CHECKED_ORDER {
        let error = check_samples(system, &b, &x)?;
        if leaves_room::<T>(n, error) {
            return Ok(Some(error));
        }
    }
    // This residual has rounding errors of its own.
    Ok(Some(check_all(system, &b, &x)?).filter(|&error| error <= 0.75 * backward_error_limit::<T>(n)))
}

fn column_sizes<T: Element>(
    engine: Engine<'_>,
    matrix: MatRef<'_, T>,
    row_scales: &[T::Real],
    copy: Option<MatMut<'_, T>>,
) -> LineSizes<T::Real> {
    survey(engine, matrix, Scales { rows: row_scales, cols: &vec![T::Real::ONE; matrix.cols()] }, copy).cols
}

/// The columns, if all are far from overflow and underflow. One of zeros counts as of size one.
fn measured<T: Element>(entries: MatRef<'_, T>, mut sizes: LineSizes<T::Real>) -> Option<Measured<'_, T>> {
    for (col, max) in sizes.max.iter_mut().enumerate() {
        if *max == T::Real::ZERO && (0..entries.rows()).all(|i| entries.at(i, col) == T::ZERO) {
            *max = T::Real::ONE;
        }
    }
    moderate_exponents(&sizes).map(|_| Measured { entries, sizes: sizes.max })
}

/// A bound on the backward error of every column.
fn check_all<T: Element>(
    system: Scaled<'_, T>,
    b: &Measured<'_, T>,
    x: &Measured<'_, T>,
) -> Result<f64, Error> {
    let r = match system.stored {
        Matrix::Full(a) => {
            let mut r = copy_of(system.engine, b.entries, Layout::of(b.entries))?;
            subtract_product(system.engine, r.view_mut(), a, x.entries);
            r
        }
        a => {
            let mut r = copy_of(system.engine, b.entries, Layout::ColMajor)?;
            let columns = copy_of(system.engine, x.entries, Layout::ColMajor)?;
            a.subtract_product(
                system.engine,
                r.view_mut(),
                &system.stored_row_sums(),
                (columns.view(), &x.sizes),
            );
            r
        }
    };
    // In units of roundoff, complex residuals can be squared.
    let weight = |norm: f64| T::Real::nearest((norm * T::ROUNDOFF).recip());
    let weights: Vec<_> = match system.is_scaled {
        true => system.rows.unscaled_norms.iter().map(|norm| weight(norm.in_units_of(0))).collect(),
        false => vec![weight(system.rows.norm); system.order()],
    };
    let mut residuals = column_sizes(system.engine, r.view(), &weights, None);
    residuals.max.iter_mut().zip(&x.sizes).for_each(|(residual, &size)| *residual /= size);
    let is_finite = vector::norm_1(&residuals.sum).finite();
    Ok(if is_finite { vector::norm_max(&residuals.max).as_f64() * T::ROUNDOFF } else { f64::NAN })
}

/// The largest backward error of the samples.
fn check_samples<T: Element>(
    system: Scaled<'_, T>,
    b: &Measured<'_, T>,
    x: &Measured<'_, T>,
) -> Result<f64, Error> {
    // Each column is weighted by the scale of its own error, and no weight is small.
    let (mut random, norm) = (Random::new(x.sizes.len() as u64), T::Real::nearest(system.rows.norm));
    let weights = Mat::from_fn(x.sizes.len(), COMBINATIONS, |col, _| {
        let draw: T = random.uniform();
        (draw + draw.phase()).times(T::Real::ONE / (norm * x.sizes[col] + b.sizes[col]))
    })?;
    let x_samples = samples(system.engine, x, &system.cols.multipliers, &weights)?;
    let b_samples = samples(system.engine, b, &system.rows.multipliers, &weights)?;
    system.backward_error(x_samples.view(), b_samples.view())
}

/// Minus the weighted sums of the columns, and a few of them, with the rows scaled.
fn samples<T: Element>(
    engine: Engine<'_>,
    columns: &Measured<'_, T>,
    row_scales: &[T::Real],
    weights: &Mat<T>,
) -> Result<Mat<T>, Error> {
    let (rows, cols) = columns.entries.shape();
    let mut samples = Mat::new(rows, COMBINATIONS + SAMPLE_COLUMNS, Layout::ColMajor)?;
    let (mut sums, mut picked) = samples.view_mut().split_cols(COMBINATIONS);
    picked.update(|i, sample, _| columns.entries.at(i, sample * cols / SAMPLE_COLUMNS));
    sums.fill(T::ZERO);
    let row_bounds: Vec<_> = row_scales.iter().map(|&scale| T::Real::nearest(cols as f64) / scale).collect();
    let bounds: Vec<_> = (0..COMBINATIONS)
        .map(|sample| vector::weighted_norm_max(weights.col(sample), &columns.sizes))
        .collect();
    subtract_product_exactly(engine, sums, (columns.entries, &row_bounds), (weights.view(), &bounds));
    samples.view_mut().update(|i, _, entry| entry.times(row_scales[i]));
    Ok(samples)
}
