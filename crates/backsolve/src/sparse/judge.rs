//! Measures an iterate against the caller's system.

use super::scaling::Unscaled;
use crate::{Element, Error, Random, Scalar};
use backsolve_core::{Buffer, Real, c64, vector};
use backsolve_dense::Engine;
use backsolve_iterate::{Abort, Host, Judge, Measure, Operator, Space};
use backsolve_sparse::{Border, Csr};

/// The products from which the sizes of an unseen matrix's rows are estimated.
const PROBES: usize = 4;
/// No row of an unseen matrix may hide behind another by more than this times its own estimate.
const PROBE_MARGIN: f64 = 32.0;

/// The matrix Â, as far as it can be seen.
pub(super) enum Seen<'a, T: Element> {
    Entries {
        a: &'a Csr<'a, T>,
        border: &'a dyn Border<T>,
        least_row_norm: f64,
    },
    /// Only products, and what ‖A‖∞ is worth to each row.
    Products {
        a: &'a dyn Operator<Host<T>>,
        row_norms: Vec<f64>,
    },
}

impl<'a, T: Element> Seen<'a, T> {
    /// Products with random vectors bound each row's norm from below, which can only make the check stricter.
    pub fn probed(space: &Host<T>, a: &'a dyn Operator<Host<T>>) -> Result<Self, Error> {
        let (mut random, mut v, mut image) = (Random::new(1), space.vector()?, space.vector()?);
        let mut sizes = vec![0.0; v.len()];
        for _ in 0..PROBES {
            v.fill_with(|| {
                let draw: T = random.uniform();
                draw.phase().times(T::Real::ONE - draw.larger_part())
            });
            a.apply(&mut image, &v)?;
            sizes
                .iter_mut()
                .zip(image.iter())
                .for_each(|(size, entry)| *size = size.larger(entry.modulus().as_f64()));
        }
        let norm = vector::norm_max(&sizes);
        Ok(Seen::Products {
            a,
            row_norms: sizes.into_iter().map(|size| norm.min(PROBE_MARGIN * size)).collect(),
        })
    }
}

/// Âx = b̂ for one column.
pub(super) struct Column<'a, T: Element> {
    engine: Engine<'a>,
    space: &'a Host<T>,
    seen: &'a Seen<'a, T>,
    unscaled: Option<Unscaled<'a>>,
    b: &'a Buffer<T>,
    b_norm: f64,
}

impl<'a, T: Element> Column<'a, T> {
    pub fn new(
        engine: Engine<'a>,
        space: &'a Host<T>,
        seen: &'a Seen<'a, T>,
        unscaled: Option<Unscaled<'a>>,
        b: &'a Buffer<T>,
    ) -> Self {
        Column { engine, space, seen, unscaled, b, b_norm: space.norm(b) }
    }
}

impl<T: Element> Judge<Host<T>> for Column<'_, T> {
    fn measure(&self, r: &mut Buffer<T>, x: &Buffer<T>) -> Result<Measure, Abort> {
        let peers = self.space.peers();
        let x_norm = peers.norm_max(x);
        let backward_error = match self.seen {
            _ if x_norm == 0.0 => {
                self.space.copy(r, self.b);
                let error = if self.b_norm == 0.0 { 0.0 } else { 1.0 };
                return Ok(Measure { backward_error: error, residual: error });
            }
            Seen::Entries { a, border, .. } => {
                self.space.copy(r, self.b);
                peers.max(a.subtract_exactly(self.engine, r, border.extend(x)?.as_ref().unwrap_or(x), x_norm))
            }
            Seen::Products { a, row_norms } => {
                a.apply(r, x)?;
                self.space.combine(r, -c64::ONE, &[(c64::ONE, self.b)]);
                let of_row = |((r, b), norm): ((&T, &T), &f64)| match norm * x_norm + b.modulus().as_f64() {
                    _ if *r == T::ZERO => 0.0,
                    scale if scale.is_finite() => r.modulus().as_f64() / scale,
                    _ => f64::NAN,
                };
                vector::norm_max(&r.iter().zip(self.b.iter()).zip(row_norms).map(of_row).collect::<Vec<_>>())
            }
        };
        let backward_error = if x_norm.is_finite() { backward_error } else { f64::NAN };
        let residual = match &self.unscaled {
            Some(unscaled) => unscaled.relative(peers, r),
            None => self.space.norm(r) / self.b_norm,
        };
        Ok(Measure { backward_error, residual })
    }

    fn least_row_norm(&self) -> f64 {
        if let Seen::Entries { least_row_norm, .. } = self.seen { *least_row_norm } else { 0.0 }
    }

    fn side_norm(&self) -> f64 {
        self.b_norm
    }
}
