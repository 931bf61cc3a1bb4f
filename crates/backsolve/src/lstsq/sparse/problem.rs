//! The occupied part of a sparse A, in double precision and brought near one by a power of two.

use super::occupied::Occupied;
use crate::lstsq::check::Residuals;
use crate::lstsq::inverse::{convert, converted};
use crate::lstsq::problem::exponent_or_zero;
use crate::{Element, Error, Layout, Mat, OutOfMemory};
use backsolve_core::Real;
use backsolve_dense::Engine;
use backsolve_sparse::Csr;

pub(super) struct Problem<W: Element> {
    /// Â = 2^−`exponent`·A
    pub a: Csr<'static, W>,
    pub adjoint: Csr<'static, W>,
    exponent: i32,
}

impl<W: Element> Problem<W> {
    pub fn new<T: Element>(
        engine: Engine<'_>,
        given: &Csr<'_, T>,
        occupied: &Occupied,
    ) -> Result<Self, OutOfMemory> {
        let largest = given.values().iter().map(|entry| entry.larger_part()).reduce(Real::larger);
        let exponent = largest.map_or(0, exponent_or_zero);
        let a = Csr::from_entries(engine.team, (occupied.rows.len(), occupied.cols.len()), |put| {
            for (place, &i) in occupied.rows.iter().enumerate() {
                let (columns, values) = given.row(i);
                for (&j, value) in columns.iter().zip(values) {
                    let scaled = value.cast::<W>().times_power_of_two(-exponent);
                    put.entry(place, occupied.places[j as usize] as usize, scaled);
                }
            }
        })?;
        Ok(Problem { adjoint: a.transposed(true)?, a, exponent })
    }

    pub fn is_wide(&self) -> bool {
        self.a.rows() < self.a.cols()
    }

    /// Whichever of Â and Âᴴ is tall.
    pub fn tall(&self) -> &Csr<'static, W> {
        if self.is_wide() { &self.adjoint } else { &self.a }
    }

    /// The other one.
    pub fn wide(&self) -> &Csr<'static, W> {
        if self.is_wide() { &self.a } else { &self.adjoint }
    }

    /// All entries of the tall one, laid out for the dense QR.
    pub fn expanded(&self) -> Result<Mat<W>, OutOfMemory> {
        let mut full = Mat::padded(self.tall().rows(), self.tall().cols(), Layout::ColMajor)?;
        full.as_mut_slice().fill(W::ZERO);
        self.wide().for_each(|j, i, entry| full[(i, j)] = entry.conjugate());
        Ok(full)
    }
}

impl<T: Element, W: Element> Residuals<T> for Problem<W> {
    fn exponent(&self) -> i32 {
        self.exponent
    }

    fn subtract(
        &self,
        engine: Engine<'_>,
        x: &Mat<T>,
        r: &mut Mat<T>,
        gradient: &mut Mat<T>,
    ) -> Result<(), Error> {
        let by_rows = |rows| Mat::<W>::new(rows, x.cols(), Layout::RowMajor);
        let (mut like_x, mut like_r) = (by_rows(x.rows())?, by_rows(r.rows())?);
        like_x.view_mut().update(|i, j, _| x[(i, j)].cast());
        self.a.multiply_rows(engine, like_r.view_mut(), like_x.view());
        like_r.view_mut().update(|i, j, product| {
            let difference = r[(i, j)].cast::<W>() - product;
            r[(i, j)] = difference.cast();
            -difference
        });
        self.adjoint.multiply_rows(engine, like_x.view_mut(), like_r.view());
        like_x.view().for_each(|i, j, entry| gradient[(i, j)] = entry.cast());
        Ok(())
    }

    fn subtract_exactly(&self, engine: Engine<'_>, x: &[T], r: &mut [T], gradient: &mut [T]) {
        let (mut own_r, mut own_gradient) = (converted(r), converted(gradient));
        self.a.subtract_exactly(engine, &mut own_r, &converted(x), 0.0);
        self.adjoint.subtract_exactly(engine, &mut own_gradient, &own_r, 0.0);
        convert(&own_r, r);
        convert(&own_gradient, gradient);
    }
}
