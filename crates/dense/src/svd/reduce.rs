//! A = UBVᴴ, by reflectors from the left and the right in turn.
//!
//! Reading A bounds the time. So within a panel the matrix stands as A − LZᴴ and is not written, and the two
//! products of a step share one pass over it.

use super::bidiagonal::Bidiagonal;
use crate::householder::{BlockReflector, apply_product, apply_product_adjoint, extend_triangle, reflector};
use crate::{Engine, Halt, subtract_product};
use backsolve_core::{Layout, Mat, MatMut, MatRef, OutOfMemory, Real, Scalar, vector};
use backsolve_kernels::Element;

const PANEL_WIDTH: usize = 16;
/// Columns of about this many bytes are still in the cache for their second product.
const REREAD_BYTES: usize = 32 << 10;

pub(super) struct Reduction<T> {
    pub u: Unitary<T>,
    pub b: Bidiagonal,
    pub v: Unitary<T>,
}

/// A product of block reflectors I − VTVᴴ, each on as many of the last rows as its V has.
pub(super) struct Unitary<T>(Vec<(Mat<T>, Mat<T>)>);

impl<T: Element> Unitary<T> {
    /// Appends the reflectors with these vectors and scalars.
    fn extend(&mut self, engine: Engine<'_>, v: Mat<T>, taus: &[T]) -> Result<(), OutOfMemory> {
        let width = taus.len();
        let (mut minus_vv, mut t) = (Mat::zeros(width, width)?, Mat::zeros(width, width)?);
        subtract_product(engine, minus_vv.view_mut(), v.view().adjoint(), v.view());
        for (j, &tau) in taus.iter().enumerate() {
            extend_triangle(&mut t.view_mut(), j, tau, |k| -minus_vv[(k, j)]);
        }
        self.0.push((v, t));
        Ok(())
    }

    fn reflectors(&self, order: usize) -> impl DoubleEndedIterator<Item = (usize, BlockReflector<'_, T>)> {
        self.0.iter().map(move |(v, t)| {
            let (top, rest) = v.view().split_rows(0);
            (order - v.rows(), BlockReflector { top, rest, t: t.view() })
        })
    }

    pub fn apply(&self, engine: Engine<'_>, b: MatMut<'_, T>) {
        apply_product(engine, self.reflectors(b.rows()), b);
    }

    pub fn apply_adjoint(&self, engine: Engine<'_>, b: MatMut<'_, T>) {
        apply_product_adjoint(engine, self.reflectors(b.rows()), b);
    }
}

pub(super) fn to_bidiagonal<T: Element>(engine: Engine<'_>, mut a: Mat<T>) -> Result<Reduction<T>, Halt> {
    let n = a.rows();
    assert!(a.cols() == n && a.view().has_contiguous_cols());
    let size = (0..n).map(|j| vector::norm_2(a.col(j))).fold(T::Real::ZERO, Real::larger);
    let negligible = size * T::Real::nearest(T::ROUNDOFF * T::ROUNDOFF);
    let (mut u, mut b, mut v) = (Unitary(Vec::new()), Bidiagonal::default(), Unitary(Vec::new()));
    // Each step also reads L and Z, which must stay small beside A.
    let step = engine.block((n / 32).clamp(4, PANEL_WIDTH) / 4 * 4);
    for first in (0..n).step_by(step) {
        engine.report(1.0 - (1.0 - first as f64 / n as f64).powi(3))?;
        let (rest, width) = (a.view_mut().block(first.., first..), step.min(n - first));
        let mut panel = Panel::new(engine, rest.view(), width, negligible)?;
        for k in 0..width {
            b.diagonal.push(panel.reflect_column(k).as_f64());
            b.above.push(if k + 1 < rest.cols() { panel.reflect_row(k).as_f64() } else { 0.0 });
        }
        let Panel { l, z, left_taus, mut right_taus, .. } = panel;
        right_taus.resize(width, T::ZERO);
        u.extend(engine, every_other_column(&l, 0)?, &left_taus)?;
        v.extend(engine, every_other_column(&z, 1)?, &right_taus)?;
        let (l, z) = (l.view().block(width.., ..), z.view().block(width.., ..));
        subtract_product(engine, rest.block(width.., width..), l, z.adjoint());
    }
    Ok(Reduction { u, b, v })
}

fn every_other_column<T: Scalar>(a: &Mat<T>, first: usize) -> Result<Mat<T>, OutOfMemory> {
    let mut picked = Mat::padded(a.rows(), a.cols() / 2, Layout::ColMajor)?;
    (0..picked.cols()).for_each(|j| picked.col_mut(j).copy_from_slice(a.col(first + 2 * j)));
    Ok(picked)
}

/// The matrix A − LZᴴ. Step k subtracts uyᴴ for its reflector I − τuuᴴ from the left, and then xvᴴ for
/// I − πvvᴴ from the right: L = [u₀ x₀ u₁ x₁ …] and Z = [y₀ v₀ y₁ v₁ …].
///
/// Vectors keep their leading zeros, so that loads stay aligned.
struct Panel<'a, T: Scalar> {
    engine: Engine<'a>,
    a: MatRef<'a, T>,
    l: Mat<T>,
    z: Mat<T>,
    left_taus: Vec<T>,
    right_taus: Vec<T>,
    /// Each thread's part of −Aw.
    partial_sums: Mat<T>,
    /// A row this small counts as zero, since products with it could underflow.
    negligible: T::Real,
}

impl<'a, T: Element> Panel<'a, T> {
    fn new(engine: Engine<'a>, a: MatRef<'a, T>, width: usize, negligible: T::Real) -> Result<Self, Halt> {
        let engine = engine.for_pass::<T>(2 * a.rows() * a.cols());
        let zeros = |cols| {
            let mut matrix = Mat::padded(a.rows(), cols, Layout::ColMajor)?;
            matrix.as_mut_slice().fill(T::ZERO);
            Ok::<_, OutOfMemory>(matrix)
        };
        let (l, z, partial_sums) = (zeros(2 * width)?, zeros(2 * width)?, zeros(engine.team.size())?);
        Ok(Panel { engine, a, l, z, left_taus: Vec::new(), right_taus: Vec::new(), partial_sums, negligible })
    }

    /// Finds u and τ, and returns the entry of B's diagonal.
    fn reflect_column(&mut self, k: usize) -> T::Real {
        let (l, later) = self.l.view_mut().split_cols(2 * k);
        let u = later.into_col(0);
        u.copy_from_slice(self.a.col(k));
        subtract_times_row(self.engine, u, l.view(), self.z.view(), k);
        u[..k].fill(T::ZERO);
        let (tau, diagonal) = reflector(&mut u[k..]);
        self.left_taus.push(tau);
        diagonal
    }

    /// Finds y, v, π and x, and returns the entry above B's diagonal.
    fn reflect_row(&mut self, k: usize) -> T::Real {
        self.sweep(k);
        let w = &mut self.z.col_mut(2 * k + 1)[k + 1..];
        if vector::norm_2(w) <= self.negligible {
            w.fill(T::ZERO);
        }
        let (pi, above) = reflector(w);
        self.right_taus.push(pi);
        if pi == T::ZERO {
            return above;
        }
        // x = π(A − LZᴴ)v, where πv = e₀ − w/β.
        let (l, later) = self.l.view_mut().split_cols(2 * k + 1);
        let x = later.into_col(0);
        x.copy_from_slice(self.a.col(k + 1));
        for part in 0..self.partial_sums.cols() {
            vector::add_scaled(x, T::from_real(T::Real::ONE / above), self.partial_sums.col(part));
        }
        let z = self.z.view().block(.., ..l.cols());
        subtract_times_projection(self.engine, x, l.view(), (z, self.z.col(2 * k + 1)), pi);
        x[..=k].fill(T::ZERO);
        above
    }

    /// In one pass: y = τ(A − LZᴴ)ᴴu; the adjoint w of row k after that reflection, in v's place; and −Aw.
    fn sweep(&mut self, k: usize) {
        let Panel { engine, a, .. } = *self;
        let (l, u, tau) = (self.l.view().block(.., ..2 * k), self.l.col(2 * k), self.left_taus[k]);
        let (z, later) = self.z.view_mut().split_cols(2 * k);
        let (y, w) = later.split_cols(1);
        let (y, w) = (y.into_col(0), w.into_col(0));
        subtract_times_projection(engine, y, z.view(), (l, u), tau);
        subtract_times_row(engine, w, z.view(), l, k);
        y[..=k].fill(T::ZERO);
        w[..=k].fill(T::ZERO);

        let (a, y, w) = (a.block(.., k + 1..), &mut y[k + 1..], &mut w[k + 1..]);
        // x is not known yet, so its place can hold −τu.
        let (known, later) = self.l.view_mut().split_cols(2 * k + 1);
        let minus_tau_u = later.into_col(0);
        vector::add_scaled(minus_tau_u, -tau, known.view().col(2 * k));
        self.partial_sums.as_mut_slice().fill(T::ZERO);

        let (kernels, minus_tau_u_view) = (engine.kernels::<T>(), MatRef::column(minus_tau_u));
        let share = a.cols().div_ceil(engine.team.size());
        let width = engine.block((REREAD_BYTES / size_of::<T>() / a.rows()).max(1).next_multiple_of(4));
        let shares = a.col_blocks(share).zip(y.chunks_mut(share)).zip(w.chunks_mut(share));
        let sums = self.partial_sums.view_mut().col_blocks(1);
        engine.team.for_each(shares.zip(sums), |((((_, a), y), w), (_, mut sum))| {
            let blocks = a.cols().div_ceil(width);
            // Going back and forth starts each pass on what the last one left in the cache.
            for block in (0..blocks).map(|block| if k.is_multiple_of(2) { block } else { blocks - 1 - block })
            {
                let cols = block * width..a.cols().min((block + 1) * width);
                let (a, y, w) = (a.block(.., cols.clone()), &mut y[cols.clone()], &mut w[cols]);
                kernels.subtract_thin(MatMut::column(y), a.adjoint(), minus_tau_u_view);
                for (j, (w, &y)) in w.iter_mut().zip(&*y).enumerate() {
                    *w += a.at(k, j).conjugate() - y;
                }
                kernels.subtract_thin(sum.view_mut(), a, MatRef::column(w));
            }
        });
        minus_tau_u.fill(T::ZERO);
    }
}

/// y −= P·(row k of Q)ᴴ, for as many columns as P has.
fn subtract_times_row<T: Element>(
    engine: Engine<'_>,
    y: &mut [T],
    p: MatRef<'_, T>,
    q: MatRef<'_, T>,
    k: usize,
) {
    let mut row = [T::ZERO; 2 * PANEL_WIDTH];
    let row = &mut row[..p.cols()];
    row.iter_mut().enumerate().for_each(|(j, entry)| *entry = q.at(k, j).conjugate());
    subtract_product(engine.alone(), MatMut::column(y), p, MatRef::column(row));
}

/// y −= αP(Qᴴx)
fn subtract_times_projection<T: Element>(
    engine: Engine<'_>,
    y: &mut [T],
    p: MatRef<'_, T>,
    (q, x): (MatRef<'_, T>, &[T]),
    alpha: T,
) {
    let mut projection = [T::ZERO; 2 * PANEL_WIDTH];
    let projection = &mut projection[..p.cols()];
    subtract_product(engine.alone(), MatMut::column(projection), q.adjoint(), MatRef::column(x));
    projection.iter_mut().for_each(|entry| *entry *= -alpha);
    subtract_product(engine.alone(), MatMut::column(y), p, MatRef::column(projection));
}
