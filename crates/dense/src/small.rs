//! A whole solve of a small, evenly scaled matrix on one buffer, with the figures that a verdict needs.
//!
//! The pivots are LAPACK's, and so is the accuracy, with no correction. A fixed random vector, the probe, is solved
//! beside B, and its solution gives the condition estimate.

use crate::in_place::tiny;
use crate::{Diagonal, Element, Engine, Pivoting, Scales, cholesky, lu, strips, subtract_product};
use backsolve_core::{Buffer, MatMut, MatRef, Random, Real, Scalar, padded_stride, vector};
use backsolve_kernels::Magnitudes;

/// The largest entries of the rows, and those of the columns, may differ by this factor.
const MOST_SPREAD: f64 = 64.0;
/// Between this and its inverse, products of a few sizes stay in range.
const LEAST_SIZE: f64 = 1e-60;
/// The vectors of the order's length that are kept beside the factors and the right-hand sides.
const NOTES: usize = 6;

/// How the matrix was factored.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SmallMethod {
    /// LU with partial pivoting.
    Lu,
    /// LU with none, since the diagonal dominates.
    Dominant,
    /// Cholesky.
    Cholesky,
}

/// What a small solve found. A figure is NaN or infinite if anything left the safe range.
#[derive(Clone, Copy, Debug)]
pub struct SmallFindings {
    /// How it was factored.
    pub method: SmallMethod,
    /// The largest of |rᵢ| / (‖aᵢ‖₁‖x‖∞ + |bᵢ|), which bounds the normwise error under any row scaling.
    pub backward_error: f64,
    /// The probe's ‖r‖∞ / ‖p‖∞.
    pub probe_residual: f64,
    /// ‖A‖₁‖A⁻¹p‖₁, for entries of p between −½ and ½.
    pub probe_growth: f64,
    /// An estimate of the 1-norm condition, from below.
    pub condition: f64,
    /// By what factor scaling the rows and columns can raise these two.
    pub unevenness: f64,
    /// ‖A‖₁ in units of the power of two below A's largest entry.
    pub relative_norm: f64,
}

/// Solves AX = B in double precision, for a square A with contiguous rows or columns that seems Hermitian and
/// definite, or does not. `None` if A is not small, even, and what it seemed. Then X means nothing.
pub fn solve_small<T: Element>(
    engine: Engine<'_>,
    (a, seems_definite): (MatRef<'_, T>, bool),
    b: MatRef<'_, T>,
    x: MatMut<'_, T>,
) -> Option<SmallFindings> {
    let (n, cols, stride) = (a.rows(), b.cols() + 1, padded_stride::<T>(a.rows()));
    let is_small = if seems_definite { cholesky::is_small::<T> } else { lu::is_small::<T> };
    if T::ROUNDOFF != f64::ROUNDOFF || !is_small(engine, n) {
        return None;
    }
    let room = if seems_definite {
        n * padded_stride::<T>(n + 1) + strips::scratch_for::<T>(engine, n)
    } else {
        n * stride
    };
    let mut buffer = Buffer::<T>::new((3 * cols + NOTES) * stride + room).ok()?;
    let (sides, rest) = buffer.split_at_mut(3 * cols * stride);
    let (notes, room) = rest.split_at_mut(NOTES * stride);
    let notes = bytemuck::cast_slice_mut(notes);
    // Zeros fill the columns to whole registers, so that loops over them have no ragged end.
    let mut sides = MatMut::from_rows(sides, 3 * cols, n.next_multiple_of(64 / size_of::<T>()), stride).t();
    let (mut given, mut random) = (sides.view_mut().block(.., ..cols), Random::probe());
    for col in 0..cols {
        given
            .col_mut(col)
            .rchunks_exact_mut(64 / size_of::<T>())
            .take(1)
            .flatten()
            .for_each(|entry| *entry = T::ZERO);
    }
    engine.kernels().copy(given.view_mut().block(..n, ..b.cols()), b);
    given.col_mut(b.cols())[..n].fill_with(|| random.uniform());
    let factored = if seems_definite {
        Factored::by_cholesky(engine, a, room, notes)
    } else {
        Factored::by_lu(engine, a, room, notes)
    }?;
    engine.isa.vectorize(
        #[inline(always)]
        || factored.solve_and_measure(a, x, sides),
    )
}

struct Factored<'a, T: Scalar> {
    engine: Engine<'a>,
    method: SmallMethod,
    factors: MatRef<'a, T>,
    pivots: &'a [usize],
    row_sums: &'a [T::Real],
    /// ‖A‖₁
    norm: f64,
    largest: f64,
    unevenness: f64,
}

impl<'a, T: Element> Factored<'a, T> {
    fn by_lu(
        engine: Engine<'a>,
        a: MatRef<'_, T>,
        room: &'a mut [T],
        notes: &'a mut [T::Real],
    ) -> Option<Self> {
        let (n, kernels) = (a.rows(), engine.kernels::<T>());
        notes.fill(T::Real::ZERO);
        let mut lines = notes.chunks_exact_mut(notes.len() / NOTES).map(|line| &mut line[..n]);
        let [ones, row_max, row_sums, col_max, col_sums, pivots]: [_; NOTES] =
            std::array::from_fn(|_| lines.next().unwrap_or_default());
        ones.fill(T::Real::ONE);
        let (mut copy, scales) =
            (MatMut::from_rows(room, n, n, padded_stride::<T>(n)), Scales { rows: ones, cols: ones });
        let (rows, cols) =
            (Magnitudes { max: row_max, sum: row_sums }, Magnitudes { max: col_max, sum: col_sums });
        if a.has_contiguous_rows() {
            kernels.survey(a, scales, (rows, cols), Some(copy.view_mut()));
        } else {
            kernels.survey::<T>(a.t(), scales, (cols, rows), None);
            kernels.copy(copy.view_mut(), a);
        }
        let (of_rows, largest) = spread(row_max.iter().copied())?;
        let unevenness = of_rows * spread(col_max.iter().copied())?.0;

        let dominates = |sums: &[T::Real]| {
            sums.iter().enumerate().all(|(i, &sum)| a.at(i, i).modulus() >= sum - a.at(i, i).modulus())
        };
        let (method, pivoting) = match dominates(row_sums) || dominates(col_sums) {
            true => (SmallMethod::Dominant, Pivoting::None),
            false => (SmallMethod::Lu, Pivoting::Partial),
        };
        let (pivots, rows) =
            (&mut bytemuck::cast_slice_mut(pivots)[..n], &mut [0; tiny::MOST_LU][..n.min(tiny::MOST_LU)]);
        match (method == SmallMethod::Lu).then(|| tiny::factor_lu(engine, copy.view_mut(), rows)).flatten() {
            Some(()) => pivots.iter_mut().zip(rows).for_each(|(pivot, row)| *pivot = *row as usize - 1),
            None => kernels.factor_small_lu(copy.view_mut(), pivots, pivoting),
        }
        let norm = vector::norm_max(col_sums).as_f64();
        Some(Factored {
            engine,
            method,
            factors: copy.into_view(),
            pivots,
            row_sums,
            norm,
            largest,
            unevenness,
        })
    }

    fn by_cholesky(
        engine: Engine<'a>,
        a: MatRef<'_, T>,
        room: &'a mut [T],
        notes: &'a mut [T::Real],
    ) -> Option<Self> {
        let (n, kernels) = (a.rows(), engine.kernels::<T>());
        // No entry of a definite matrix is larger than both of its diagonal entries.
        let (of_diagonal, largest) = spread((0..n).map(|i| a.at(i, i).re()))?;
        let unevenness = of_diagonal.powi(2);
        let (lines, stride) = (if a.has_contiguous_rows() { a } else { a.t() }, padded_stride::<T>(n + 1));
        let (entries, scratch) = room.split_at_mut(n * stride);
        // Each strip leaves its rows' sums in one more column.
        let mut l = MatMut::from_rows(entries, n, n + 1, stride);
        strips::factor(engine, l.view_mut(), scratch, |top, mut own, scratch| {
            let end = top + own.rows();
            engine.isa.vectorize(
                #[inline(always)]
                || (top..end).for_each(|i| own[(i - top, n)] = T::from_real(vector::norm_1(lines.row(i)))),
            );
            kernels.is_adjoint(lines.block(top..end, ..end), lines.block(..end, top..end)).then_some(())?;
            // The transpose of a real one is the same, and its columns are copied faster.
            Some(kernels.start_strip(if T::COMPLEX { a } else { lines.t() }.block(top..end, ..end), scratch))
        })
        .ok()?;
        let ((factors, last), sums) = (l.into_view().split_cols(n), &mut notes[..n]);
        sums.iter_mut().enumerate().for_each(|(i, sum)| *sum = last.at(i, 0).re());
        let norm = vector::norm_max(sums).as_f64();
        Some(Factored {
            engine,
            method: SmallMethod::Cholesky,
            factors,
            pivots: &[],
            row_sums: sums,
            norm,
            largest,
            unevenness,
        })
    }

    /// `sides` starts with B and the probe, and has room for two more such.
    #[inline(always)]
    fn solve_and_measure(
        &self,
        a: MatRef<'_, T>,
        x: MatMut<'_, T>,
        sides: MatMut<'_, T>,
    ) -> Option<SmallFindings> {
        let (n, probe) = x.shape();
        let (given, rest) = sides.split_cols(probe + 1);
        let (mut y, mut r) = rest.split_cols(probe + 1);
        // Y ← A⁻¹[B p], R ← [B p] − AY
        for col in 0..=probe {
            for ((y, r), &entry) in y.col_mut(col).iter_mut().zip(r.col_mut(col)).zip(given.view().col(col)) {
                (*y, *r) = (entry, entry);
            }
            let column = y.col_mut(col);
            self.pivots.iter().enumerate().for_each(|(i, &row)| column.swap(i, row));
        }
        let (l, u) = match self.method {
            SmallMethod::Cholesky => {
                ((self.factors, Diagonal::Stored), (self.factors.adjoint(), Diagonal::Stored))
            }
            _ => ((self.factors, Diagonal::Unit), (self.factors, Diagonal::Stored)),
        };
        self.substitute(l, u, y.view_mut().block(..n, ..));
        subtract_product(self.engine, r.view_mut().block(..n, ..), a, y.view().block(..n, ..));
        self.engine.kernels().copy(x, y.view().block(..n, ..probe));

        let mut backward_error = 0f64;
        for col in 0..probe {
            let x_norm =
                Some(vector::norm_max(y.view().col(col))).filter(|norm| is_moderate(norm.as_f64()))?;
            for ((r, &sum), b) in r.col_mut(col).iter_mut().zip(self.row_sums).zip(given.view().col(col)) {
                *r = T::from_real(r.abs1() / (sum * x_norm + b.larger_part()));
            }
            backward_error = Some(vector::norm_max(r.view().col(col)).as_f64())
                .filter(|error| error.is_finite())?
                .max(backward_error);
        }

        let (p, image) = (given.view().col(probe), y.view().col(probe));
        let image_sum = vector::norm_1(image).as_f64();
        let inverse_norm = if self.method == SmallMethod::Cholesky {
            // A Rayleigh quotient of A⁻¹.
            vector::wide_dot(image, image).re / vector::wide_dot(p, image).re
        } else {
            // A step of Hager's ascent, ‖A⁻ᴴ sign(y)‖∞, which no exchange of rows alters.
            y.col_mut(probe)[..n].iter_mut().for_each(|entry| *entry = entry.phase());
            self.substitute((u.0.adjoint(), u.1), (l.0.adjoint(), l.1), y.view_mut().block(..n, probe..));
            vector::norm_max(y.view().col(probe)).as_f64()
        };
        // The probe can miss the worst direction, which then shows in a pivot: A⁻¹ has an entry at least its inverse.
        let pivot = |i: usize| self.factors.at(i, i).modulus().as_f64();
        let least_pivot = match self.method {
            SmallMethod::Cholesky => (0..a.rows()).map(pivot).fold(f64::INFINITY, f64::min).powi(2),
            _ => pivot(a.rows() - 1),
        };
        let inverse_norm = inverse_norm.larger(least_pivot.recip());
        Some(SmallFindings {
            method: self.method,
            backward_error,
            probe_residual: (vector::norm_max(r.view().col(probe)) / vector::norm_max(p)).as_f64(),
            probe_growth: self.norm * image_sum,
            condition: self.norm * inverse_norm.larger(image_sum / vector::norm_1(p).as_f64()),
            unevenness: self.unevenness,
            relative_norm: self.norm * self.largest.inverse_binade(),
        })
    }

    /// B ← U⁻¹L⁻¹B
    fn substitute(&self, l: (MatRef<'_, T>, Diagonal), u: (MatRef<'_, T>, Diagonal), mut b: MatMut<'_, T>) {
        if tiny::solve_both(self.engine, l, u, b.view_mut()).is_none() {
            self.engine.kernels().solve_small(l.0, l.1, b.view_mut());
            self.engine.kernels().solve_small(u.0.reverse_rows().reverse_cols(), u.1, b.reverse_rows());
        }
    }
}

fn is_moderate(size: f64) -> bool {
    (LEAST_SIZE..LEAST_SIZE.recip()).contains(&size)
}

/// The greatest of some sizes over the least, and the greatest itself, if that ratio is modest and all are in range.
fn spread<R: Real>(sizes: impl Iterator<Item = R>) -> Option<(f64, f64)> {
    let bounds =
        |(least, most): (f64, f64), size: f64| (if size < least { size } else { least }, most.larger(size));
    let (least, most) = sizes.map(Real::as_f64).fold((f64::INFINITY, 0.0), bounds);
    Some((most / least, most)).filter(|&(spread, _)| spread <= MOST_SPREAD && is_moderate(least))
}
