//! A = QR by blocked Householder reflectors, on a column-major matrix that is no wider than tall.

use crate::householder::{BlockReflector, apply_product, apply_product_adjoint, extend_triangle, reflector};
use crate::look_ahead::{self, Steps};
use crate::panel::{factor_qr, reflector_determinant};
use crate::{Diagonal, Engine, Factors, Halt, LogDeterminant, solve_lower, solve_upper, subtract_product};
use backsolve_core::{Buffer, Mat, MatMut, MatRef, vector};
use backsolve_kernels::Element;

/// Panels are a multiple of this wide, so that VᴴC fills whole tiles.
const PANEL_UNIT: usize = 32;
/// The entries of a panel up to which plain loops beat products.
const LEAF_ENTRIES: usize = 400;

/// R, with the reflectors below its diagonal as in LAPACK.
pub struct Qr<T> {
    qr: Mat<T>,
    panels: Vec<(usize, Panel<T>)>,
}

/// The parts of a panel's block reflector that the matrix has no room for.
struct Panel<T> {
    top: Mat<T>,
    t: Mat<T>,
}

impl<T: Element> Panel<T> {
    fn reflector<'a>(&'a self, first: usize, column: MatRef<'a, T>) -> BlockReflector<'a, T> {
        BlockReflector {
            top: self.top.view(),
            rest: column.block(first + column.cols().., ..),
            t: self.t.view(),
        }
    }
}

impl<T: Element> Qr<T> {
    /// Factors a column-major matrix with at least as many rows as columns.
    pub fn new(engine: Engine<'_>, mut a: Mat<T>) -> Result<Self, Halt> {
        let (rows, cols) = (a.rows(), a.cols());
        assert!(rows >= cols && a.view().has_contiguous_cols());
        let engine = engine.for_work::<T>((rows * cols).saturating_mul(cols));
        let engine = Engine { team: engine.team.at_most(cols.div_ceil(engine.block(PANEL_UNIT))), ..engine };
        let width_at = |first: usize| {
            let wanted = ((cols - first) / (2 * engine.team.size())).min(first + PANEL_UNIT);
            engine.block((wanted / PANEL_UNIT).clamp(1, 6) * PANEL_UNIT)
        };
        let panels = look_ahead::factor(engine, a.view_mut(), width_at, &QrSteps)?;
        Ok(Qr { qr: a, panels })
    }

    /// R, in the upper triangle.
    pub fn r(&self) -> MatRef<'_, T> {
        self.qr.view().block(..self.qr.cols(), ..)
    }

    fn reflectors(&self) -> impl DoubleEndedIterator<Item = (usize, BlockReflector<'_, T>)> {
        self.panels.iter().map(|&(first, ref panel)| {
            (first, panel.reflector(first, self.qr.view().block(.., first..first + panel.t.cols())))
        })
    }

    /// B ← QB, for the square Q.
    pub fn apply_q(&self, engine: Engine<'_>, b: MatMut<'_, T>) {
        apply_product(engine, self.reflectors(), b);
    }

    /// B ← QᴴB, for the square Q.
    pub fn apply_q_adjoint(&self, engine: Engine<'_>, b: MatMut<'_, T>) {
        apply_product_adjoint(engine, self.reflectors(), b);
    }
}

/// These tasks are not cut up: VᴴC is so small that each piece of it would have to pack the whole of V.
struct QrSteps;

impl<T: Element> Steps<T> for QrSteps {
    type Panel = Panel<T>;

    fn factor(&self, engine: Engine<'_>, first: usize, column: MatMut<'_, T>) -> Result<Panel<T>, Halt> {
        let (top, t) = factor_qr(engine.alone(), column.block(first.., ..))?;
        Ok(Panel { top, t })
    }

    fn update(
        &self,
        engine: Engine<'_>,
        (top, v, panel): (usize, MatRef<'_, T>, &Panel<T>),
        _: usize,
        column: MatMut<'_, T>,
    ) {
        panel.reflector(top, v).adjoint().apply(engine.alone(), column.block(top.., ..));
    }
}

/// Replaces a panel by V, with its ones and zeros, and fills in the upper triangles of R and T.
///
/// ```text
/// V = [V₁ V₂]    R = ┌ R₁₁ R₁₂ ┐    T = ┌ T₁₁ T₁₂ ┐
///                    └     R₂₂ ┘        └     T₂₂ ┘
/// ```
pub(crate) fn factor_panel<T: Element>(
    engine: Engine<'_>,
    v: MatMut<'_, T>,
    r: MatMut<'_, T>,
    t: MatMut<'_, T>,
) {
    if v.cols() == 1 || v.rows() * v.cols() <= engine.block(LEAF_ENTRIES) {
        return factor_leaf(v, r, t);
    }
    let half = v.cols() / 2;
    let (mut v1, mut v2) = v.split_cols(half);
    let ((r11, r12, _, r22), (mut t11, mut t12, _, mut t22)) = (r.split(half, half), t.split(half, half));
    factor_panel(engine, v1.view_mut(), r11, t11.view_mut());

    // [R₁₂; A₂₂] ← Q₁ᴴ A₂
    let (top, rest) = v1.view().split_rows(0);
    BlockReflector { top, rest, t: t11.view() }.adjoint().apply(engine, v2.view_mut());
    let (mut above, mut v22) = v2.split_rows(half);
    engine.copy(r12, above.view());
    above.fill(T::ZERO);
    factor_panel(engine, v22.view_mut(), r22, t22.view_mut());

    // T₁₂ ← −T₁₁ (V₁ᴴV₂) T₂₂
    let (rows, cols) = t12.shape();
    let mut buffer = Buffer::scratch(2 * rows * cols);
    buffer.fill(T::ZERO);
    let (mut minus_vv, mut vvt) = MatMut::from_rows(&mut buffer, 2 * cols, rows, rows).t().split_cols(cols);
    subtract_product(engine, minus_vv.view_mut(), rest.block(half.., ..).adjoint(), v22.view());
    subtract_product(engine, vvt.view_mut(), minus_vv.view(), t22.view());
    subtract_product(engine, t12.view_mut(), t11.view(), vvt.view());
}

/// [`factor_panel`], one reflector at a time.
fn factor_leaf<T: Element>(mut v: MatMut<'_, T>, mut r: MatMut<'_, T>, mut t: MatMut<'_, T>) {
    for j in 0..v.cols() {
        let (done, rest) = v.view_mut().block(j.., ..).split_cols(j);
        let (own, mut later) = rest.split_cols(1);
        let own = own.into_col(0);
        let (tau, beta) = reflector(own);
        r[(j, j)] = T::from_real(beta);
        for k in 0..later.cols() {
            let column = later.col_mut(k);
            vector::add_scaled(column, -tau.conjugate() * vector::dot(own, column), own);
            r[(j, j + 1 + k)] = std::mem::replace(&mut column[0], T::ZERO);
        }
        extend_triangle(&mut t, j, tau, |k| vector::dot(done.view().col(k), own));
    }
}

impl<T: Element> Factors<T> for Qr<T> {
    fn solve(&self, engine: Engine<'_>, mut b: MatMut<'_, T>) {
        self.apply_q_adjoint(engine, b.view_mut());
        solve_upper(engine, self.r(), Diagonal::Stored, b);
    }

    fn solve_adjoint(&self, engine: Engine<'_>, mut b: MatMut<'_, T>) {
        solve_lower(engine, self.r().adjoint(), Diagonal::Stored, b.view_mut());
        self.apply_q(engine, b);
    }

    fn determinant(&self) -> LogDeterminant {
        let taus = self.panels.iter().flat_map(|(_, panel)| (0..panel.t.cols()).map(|i| panel.t[(i, i)]));
        LogDeterminant::of(taus.enumerate().map(|(i, tau)| self.qr[(i, i)] * reflector_determinant(tau)))
    }
}
