//! The factorizations of one tall panel, for schedules other than this crate's.

use crate::{Element, Engine, Halt, Pivoting, cholesky, lu, qr};
use backsolve_core::{Buffer, Mat, MatMut, Scalar, padded_stride};

/// Overwrites `panel` with L and U. Step j exchanges rows j and `pivots[j]`.
pub fn factor_lu<T: Element>(
    engine: Engine<'_>,
    panel: MatMut<'_, T>,
    pivots: &mut [usize],
) -> Result<(), Halt> {
    let mut buffer = Buffer::new(padded_stride::<T>(panel.rows()) * panel.cols())?;
    lu::factor_panel_in(engine, &mut buffer, panel, pivots, Pivoting::Partial);
    Ok(())
}

/// Overwrites the lower part of `panel`, which has contiguous rows and starts in row `first`, with L.
pub fn factor_cholesky<T: Element>(
    engine: Engine<'_>,
    panel: MatMut<'_, T>,
    first: usize,
) -> Result<(), Halt> {
    cholesky::factor_panel(engine, panel, first)
}

/// Overwrites `panel`, which has contiguous columns, with R and V. Returns the top square of V, and T in I − VTVᴴ.
pub fn factor_qr<T: Element>(engine: Engine<'_>, mut panel: MatMut<'_, T>) -> Result<(Mat<T>, Mat<T>), Halt> {
    let width = panel.cols();
    let (mut top, mut t) = (Mat::zeros(width, width)?, Mat::zeros(width, width)?);
    // R is set aside while V is explicit, and then they change places.
    qr::factor_panel(engine, panel.view_mut(), top.view_mut(), t.view_mut());
    panel.block(..width, ..).update(|i, j, entry| {
        let r = std::mem::replace(&mut top[(i, j)], entry);
        if i <= j { r } else { entry }
    });
    Ok((top, t))
}

/// The determinant of a reflector I − τvvᴴ.
pub fn reflector_determinant<T: Scalar>(tau: T) -> T {
    if tau == T::ZERO { T::ONE } else { -tau.phase() * tau.phase() }
}
