//! The caller's system as an iteration sees it: scaled into range, and measured.

use crate::{Element, Error, Random, Scalar};
use backsolve_core::{Buffer, OutOfMemory, Real, c64, vector};
use backsolve_dense::Engine;
use backsolve_iterate::{Abort, Host, Judge, Measure, Operator, Space, Wide};
use backsolve_sparse::{Csr, Traits};

/// The products from which the sizes of an unseen matrix's rows are estimated.
const PROBES: usize = 4;
/// No row of an unseen matrix may hide behind another by more than this times its own estimate.
const PROBE_MARGIN: f64 = 32.0;

/// Â = RA, with powers of two in R.
pub(super) enum Scaling {
    Uniform(i32),
    Rows(Vec<i32>),
}

impl Scaling {
    /// None unless the entries are near the ends of the range, or the rows are very uneven and `may_differ`.
    pub fn of<T: Element>(a: &Csr<'_, T>, traits: &Traits, may_differ: bool) -> Self {
        let exponent = |values: &[T]| Wide::norm_max(values, std::iter::repeat(0)).exponent.max(-1074);
        let (least, most) = (traits.sizes.0.max(5e-324).exponent(), traits.sizes.1.min(f64::MAX).exponent());
        let (uneven, extreme) = (-T::Real::nearest(T::ROUNDOFF).exponent() / 2, T::Real::MAX_EXPONENT / 8);
        if most - least > uneven && may_differ {
            return Scaling::Rows(
                a.rows_in(0..a.rows())
                    .map(|(_, _, values)| if values.is_empty() { 0 } else { -exponent(values) })
                    .collect(),
            );
        }
        let middle = least.midpoint(most);
        Scaling::Uniform(if middle.abs() > extreme && most - least <= T::Real::MAX_EXPONENT {
            -middle
        } else {
            0
        })
    }

    #[inline]
    pub fn of_row(&self, i: usize) -> i32 {
        match self {
            Scaling::Uniform(exponent) => *exponent,
            Scaling::Rows(exponents) => exponents[i],
        }
    }

    /// Â, unless it is A.
    pub fn apply<'a, T: Element>(
        &self,
        engine: Engine<'_>,
        a: &'a Csr<'_, T>,
    ) -> Result<Option<Csr<'a, T>>, OutOfMemory> {
        let is_needed = !matches!(self, Scaling::Uniform(0));
        is_needed
            .then(|| a.map(engine.team, |i, _, entry| entry.times_power_of_two(self.of_row(i))))
            .transpose()
    }

    /// b ← 2⁻ᵉRb, of size about one. Returns e.
    pub fn normalize<T: Element>(&self, b: &mut [T]) -> i32 {
        let size = vector::norm_max(b);
        let is_moderate = size.finite() && size.exponent().abs() <= T::Real::MAX_EXPONENT / 8;
        if size == T::Real::ZERO || (is_moderate && matches!(self, Scaling::Uniform(0))) {
            return 0;
        }
        let mut exponent = Wide::norm_max(b, (0..b.len()).map(|i| self.of_row(i))).exponent;
        // Among uneven rows, an entry that is tiny beside the largest may still be all that its own row has.
        let is_lost =
            |entry: &T, shift: i32| entry.times_power_of_two(shift).times_power_of_two(-shift) != *entry;
        if matches!(self, Scaling::Uniform(0)) && b.iter().any(|entry| is_lost(entry, -exponent)) {
            exponent = 0;
        }
        b.iter_mut()
            .enumerate()
            .for_each(|(i, entry)| *entry = entry.times_power_of_two(self.of_row(i) - exponent));
        exponent
    }

    /// ‖R⁻¹r‖₂, up to a factor that depends on R alone.
    fn norm<T: Element>(&self, space: &Host<T>, r: &Buffer<T>) -> f64 {
        let Scaling::Rows(exponents) = self else { return space.norm(r) };
        let least = exponents.iter().copied().min().unwrap_or(0);
        let unscaled = r
            .iter()
            .zip(exponents)
            .map(|(entry, exponent)| entry.modulus().as_f64().times_power_of_two(least - exponent));
        vector::norm_2(&unscaled.collect::<Vec<_>>())
    }
}

/// The matrix Â, as far as it can be seen.
pub(super) enum Seen<'a, T: Scalar> {
    Entries {
        a: &'a Csr<'a, T>,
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
pub(super) struct Column<'a, T: Scalar> {
    engine: Engine<'a>,
    space: &'a Host<T>,
    seen: &'a Seen<'a, T>,
    scaling: &'a Scaling,
    b: &'a Buffer<T>,
    b_norm: f64,
}

impl<'a, T: Element> Column<'a, T> {
    pub fn new(
        engine: Engine<'a>,
        space: &'a Host<T>,
        (seen, scaling): (&'a Seen<'a, T>, &'a Scaling),
        b: &'a Buffer<T>,
    ) -> Self {
        Column { engine, space, seen, scaling, b, b_norm: scaling.norm(space, b) }
    }
}

impl<T: Element> Judge<Host<T>> for Column<'_, T> {
    fn measure(&self, r: &mut Buffer<T>, x: &Buffer<T>) -> Result<Measure, Abort> {
        let x_norm = vector::norm_max(x).as_f64();
        let backward_error = match self.seen {
            _ if x_norm == 0.0 => {
                self.space.copy(r, self.b);
                let error = if self.b_norm == 0.0 { 0.0 } else { 1.0 };
                return Ok(Measure { backward_error: error, residual: error });
            }
            Seen::Entries { a, .. } => {
                self.space.copy(r, self.b);
                a.subtract_exactly(self.engine, r, x, x_norm)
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
        Ok(Measure { backward_error, residual: self.scaling.norm(self.space, r) / self.b_norm })
    }

    fn least_row_norm(&self) -> f64 {
        if let Seen::Entries { least_row_norm, .. } = self.seen { *least_row_norm } else { 0.0 }
    }
}
