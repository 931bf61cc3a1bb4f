//! A⁺, from the dense QR factors of A or of Aᴴ, whichever is tall.

use super::check::Residual;
use super::condition::norms_of_triangle;
use super::inverse::{Effort, Inverse, Spectrum, convert};
use crate::{Element, Error, Layout, Mat, MatRef, Method};
use backsolve_core::MatMut;
use backsolve_dense::svd::TruncatedSvd;
use backsolve_dense::{Diagonal, Engine, Qr, solve_lower, solve_upper};

pub(super) struct Pseudoinverse<W> {
    qr: Qr<W>,
    /// Of R, unless that is solved with as it stands.
    svd: Option<TruncatedSvd<W>>,
    is_wide: bool,
    /// The longer side of A.
    length: usize,
    pub spectrum: Spectrum,
}

impl<W: Element> Pseudoinverse<W> {
    /// Singular values up to `tolerance`·σ₁ count as zero.
    pub fn new(
        engine: Engine<'_>,
        tall: Mat<W>,
        is_wide: bool,
        method: Method,
        tolerance: f64,
    ) -> Result<Self, Error> {
        let (length, order) = (tall.rows(), tall.cols());
        let qr = Qr::new(engine, tall)?;
        let mut r = Mat::padded(order, order, Layout::ColMajor)?;
        engine.copy(r.view_mut(), qr.r());
        (0..order).for_each(|j| r.col_mut(j)[j + 1..].fill(W::ZERO));

        if method != Method::Svd
            && let Some(norms) = norms_of_triangle(engine, r.view(), tolerance)?
        {
            let spectrum = Spectrum::of_full_rank(order, norms);
            return Ok(Pseudoinverse { qr, svd: None, is_wide, length, spectrum });
        }
        let svd = TruncatedSvd::new(engine, r, tolerance)?;
        let (rank, norm) = (svd.rank(), svd.largest());
        let method = if method == Method::Svd || rank < order { Method::Svd } else { Method::Qr };
        let dropped = if rank < order { tolerance * norm } else { 0.0 };
        let rcond = svd.smallest().map(|smallest| (smallest / norm).min(1.0));
        let spectrum = Spectrum { method, rank, norm, dropped, rcond };
        Ok(Pseudoinverse { qr, svd: (method == Method::Svd).then_some(svd), is_wide, length, spectrum })
    }

    /// Applies (QR)⁺ for each `false`, and its adjoint for each `true`. Both matrices have contiguous columns.
    fn apply_in_turn<T: Element>(
        &self,
        engine: Engine<'_>,
        adjoints: &[bool],
        from: MatRef<'_, T>,
        mut to: MatMut<'_, T>,
    ) -> Result<(), Error> {
        let mut work = Mat::<W>::padded(self.length, from.cols(), Layout::ColMajor)?;
        (0..from.cols()).for_each(|j| convert(from.col(j), work.col_mut(j)));
        for &adjoint in adjoints {
            if adjoint { self.expand(engine, work.view_mut()) } else { self.reduce(engine, work.view_mut()) }
        }
        (0..to.cols()).for_each(|j| convert(work.col(j), to.col_mut(j)));
        Ok(())
    }

    /// The top of B ← R⁺QᴴB
    fn reduce(&self, engine: Engine<'_>, mut b: MatMut<'_, W>) {
        self.qr.apply_q_adjoint(engine, b.view_mut());
        let top = b.block(..self.qr.r().rows(), ..);
        match &self.svd {
            Some(svd) => svd.solve(engine, top),
            None => solve_upper(engine, self.qr.r(), Diagonal::Stored, top),
        }
    }

    /// B ← QR⁺ᴴ·(the top of B)
    fn expand(&self, engine: Engine<'_>, mut b: MatMut<'_, W>) {
        let (top, mut rest) = b.view_mut().split_rows(self.qr.r().rows());
        match &self.svd {
            Some(svd) => svd.solve_adjoint(engine, top),
            None => solve_lower(engine, self.qr.r().adjoint(), Diagonal::Stored, top),
        }
        rest.fill(W::ZERO);
        self.qr.apply_q(engine, b);
    }
}

impl<T: Element, W: Element> Inverse<T> for Pseudoinverse<W> {
    fn solve(&self, engine: Engine<'_>, b: MatRef<'_, T>, x: MatMut<'_, T>) -> Result<Effort, Error> {
        self.apply_in_turn(engine, &[self.is_wide], b, x)?;
        Ok(Effort::NONE)
    }

    fn solve_normal(
        &self,
        engine: Engine<'_>,
        residual: &Residual<T>,
        step: &mut [T],
    ) -> Result<Effort, Error> {
        let gradient = MatRef::column(&residual.gradient);
        self.apply_in_turn(engine, &[!self.is_wide, self.is_wide], gradient, MatMut::column(step))?;
        Ok(Effort::ONE_STEP)
    }
}
