//! The caller's matrix, spread over the ranks.

use crate::Frame;
use crate::frame::Vectors;
use backsolve_core::{MatMut, MatRef, Random, Real, Scalar, vector};
use backsolve_dense::{Element, Engine, Halt, LineSizes, Scales, Sizes, subtract_product, survey};
use std::sync::Arc;

/// The indices among which each rank looks for a quick proof that a matrix is not Hermitian.
const GLANCE: usize = 16;

/// A view of this rank's part of a square matrix, or of its adjoint. The part has contiguous rows or columns.
///
/// Once a rank has failed, the methods that cannot fail give NaN.
#[derive(Clone, Copy)]
pub struct Spread<'a, T> {
    /// Where the matrix lies.
    pub frame: &'a Arc<Frame>,
    /// This rank's part.
    pub local: MatRef<'a, T>,
    is_adjoint: bool,
}

impl<'a, T: Element> Spread<'a, T> {
    /// Panics unless `local` has this rank's rows and columns.
    pub fn new(frame: &'a Arc<Frame>, local: MatRef<'a, T>) -> Self {
        assert_eq!(local.shape(), (frame.own_rows().len(), frame.own_cols().len()));
        Spread { frame, local, is_adjoint: false }
    }

    /// The order of the whole.
    pub fn order(self) -> usize {
        self.frame.layout().order()
    }

    /// The conjugate transpose.
    pub fn adjoint(self) -> Self {
        Spread { local: self.local.adjoint(), is_adjoint: !self.is_adjoint, ..self }
    }

    /// Entry (i, j), if this rank holds it.
    pub fn at(self, i: usize, j: usize) -> Option<T> {
        let (rows, cols) = self.frame.axes(self.is_adjoint);
        Some(self.local.at(rows.place(i)?, cols.place(j)?))
    }

    /// Calls `f(i, j, entry)` on this rank's entries.
    pub fn for_each(self, mut f: impl FnMut(usize, usize, T)) {
        let (rows, cols) = self.frame.axes(self.is_adjoint);
        self.local.for_each(|i, j, entry| f(rows.own[i], cols.own[j], entry));
    }

    /// Each entry of `slice` ← that of all ranks, joined.
    pub fn join<X: bytemuck::Pod>(self, slice: &mut [X], join: impl Fn(X, X) -> X) {
        // A failure is on record, and the call will end with it.
        let _ = self.frame.network.reduce_all(slice, join);
    }

    /// The whole diagonal.
    pub fn diagonal(self) -> Vec<T> {
        let mut diagonal: Vec<_> = (0..self.order()).map(|i| self.at(i, i).unwrap_or(T::ZERO)).collect();
        self.join(&mut diagonal, T::add);
        diagonal
    }

    /// Measures this rank's part of the scaled matrix, and stores it in `copy`.
    pub(crate) fn survey_own<U: Element>(
        self,
        engine: Engine<'_>,
        scales: Scales<'_, T::Real>,
        copy: Option<MatMut<'_, U>>,
    ) -> Sizes<T::Real> {
        let (rows, cols) = self.frame.axes(self.is_adjoint);
        match self.local.is_empty() {
            true => Sizes { rows: LineSizes::zeros(rows.own.len()), cols: LineSizes::zeros(cols.own.len()) },
            false => survey(
                engine,
                self.local,
                Scales { rows: &rows.pick(scales.rows), cols: &cols.pick(scales.cols) },
                copy,
            ),
        }
    }

    /// Measures the whole scaled matrix, and stores this rank's part in `copy`.
    pub fn survey<U: Element>(
        self,
        engine: Engine<'_>,
        scales: Scales<'_, T::Real>,
        copy: Option<MatMut<'_, U>>,
    ) -> Sizes<T::Real> {
        let own = self.survey_own(engine, scales, copy);
        let [rows, cols] =
            [(own.rows, self.is_adjoint), (own.cols, !self.is_adjoint)].map(|(own, is_adjoint)| {
                let ((lines, across), network) = (self.frame.axes(is_adjoint), &self.frame.network);
                let mut pairs: Vec<_> = own.max.into_iter().zip(own.sum).map(<[_; 2]>::from).collect();
                let mut whole = LineSizes::zeros(self.order());
                let outcome = network
                    .reduce(across.group, &mut pairs, |all, one| [all[0].larger(one[0]), all[1] + one[1]])
                    .and_then(|()| {
                        lines.gather(network, &pairs, 1, |i, _, [max, sum]| {
                            (whole.max[i], whole.sum[i]) = (max, sum)
                        })
                    });
                if outcome.is_err() {
                    whole.sum.fill(T::Real::nearest(f64::NAN));
                }
                whole
            });
        Sizes { rows, cols }
    }

    /// R −= AX for whole R and X. `own(r, a, rows, x)` does that for this rank's part `a`, which has the given `rows`.
    pub fn subtract_product(
        self,
        mut r: MatMut<'_, T>,
        x: MatRef<'_, T>,
        own: impl FnOnce(MatMut<'_, T>, MatRef<'_, T>, &[usize], MatRef<'_, T>),
    ) {
        let ((rows, cols), network) = (self.frame.axes(self.is_adjoint), &self.frame.network);
        let mut part = Vectors::zeros(rows.own.len(), x.cols());
        if !self.local.is_empty() {
            own(part.view_mut(), self.local, &rows.own, cols.pick_rows(x).view());
        }
        let outcome: Result<(), Halt> =
            network.reduce(cols.group, &mut part.entries, T::add).and_then(|()| {
                rows.gather(network, &part.entries, x.cols(), |i, col, entry| r[(i, col)] += entry)
            });
        if outcome.is_err() {
            r.fill(T::from_f64(f64::NAN));
        }
    }

    /// Whether DADv and DAᴴDv agree to rounding for a random v. Comparing entries would send half the matrix.
    pub fn seems_hermitian(self, engine: Engine<'_>) -> bool {
        let near: Vec<_> =
            self.frame.own_rows().iter().copied().filter(|&i| self.at(i, i).is_some()).take(GLANCE).collect();
        let differs = |i: usize| near.iter().any(|&j| self.at(i, j) != self.at(j, i).map(T::conjugate));
        let size = near
            .iter()
            .flat_map(|&i| near.iter().filter_map(move |&j| self.at(i, j)))
            .map(|entry| entry.larger_part().as_f64());
        let mut glance = [f64::from(near.iter().any(|&i| differs(i))), size.fold(0.0, f64::larger)];
        self.join(&mut glance, f64::max);
        if glance[0] > 0.0 {
            return false;
        }
        // D brings a positive diagonal near one, so that small rows count too. With any other, v is only kept in range.
        let (n, mut random) = (self.order(), Random::new(2));
        let exponent = if glance[1] > 0.0 && glance[1].is_finite() { -glance[1].exponent() / 2 } else { 0 };
        let of_entry = |entry: &T| {
            (entry.finite() && entry.re() > T::Real::ZERO).then(|| -entry.larger_part().exponent() / 2)
        };
        let d: Option<Vec<_>> = self.diagonal().iter().map(of_entry).collect();
        let shift = |i: usize| d.as_ref().map_or(exponent, |d| d[i]);
        let v: Vec<T> = (0..n).map(|i| random.uniform::<T>().times_power_of_two(shift(i))).collect();
        let [mut image, other] = [self, self.adjoint()].map(|a| {
            let mut image = vec![T::ZERO; n];
            a.subtract_product(MatMut::column(&mut image), MatRef::column(&v), |r, a, _, x| {
                subtract_product(engine, r, a, x)
            });
            for (entry, &shift) in image.iter_mut().zip(d.iter().flatten()) {
                *entry = entry.times_power_of_two(shift);
            }
            image
        });
        let tolerance = 4.0 * (8.0 + (n as f64).sqrt()) * T::ROUNDOFF * vector::norm_max(&image).as_f64();
        vector::add_scaled(&mut image, -T::ONE, &other);
        vector::norm_max(&image).as_f64() <= tolerance
    }
}
