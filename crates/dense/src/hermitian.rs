//! A Hermitian matrix of which only the lower triangle may be read.

use crate::{Element, Engine, Scales, subtract_product, survey};
use backsolve_core::{Buffer, MatMut, MatRef, Scalar};

/// The side of the squares on the diagonal, which are filled out in a copy.
const SQUARE: usize = 32;

/// The lower triangle of a matrix with contiguous rows or columns. The diagonal is taken as real.
#[derive(Clone, Copy)]
pub struct LowerHalf<'a, T>(pub MatRef<'a, T>);

impl<T: Element> LowerHalf<'_, T> {
    /// Calls `f(top, left, block)` on rectangles below the diagonal, and on whole squares along it.
    fn for_each_block(self, first: usize, f: &mut dyn FnMut(usize, usize, MatRef<'_, T>)) {
        let (LowerHalf(a), n) = (self, self.0.rows());
        if n > SQUARE {
            let half = (n / 2).next_multiple_of(SQUARE);
            let (a11, _, a21, a22) = a.split(half, half);
            LowerHalf(a11).for_each_block(first, f);
            f(first + half, first, a21);
            return LowerHalf(a22).for_each_block(first + half, f);
        }
        let mut buffer = Buffer::scratch(n * n);
        let mut square = MatMut::from_rows(&mut buffer, n, n, n);
        square.update(|i, j, _| match i.cmp(&j) {
            std::cmp::Ordering::Less => a.at(j, i).conjugate(),
            std::cmp::Ordering::Equal => T::from_real(a.at(i, i).re()),
            std::cmp::Ordering::Greater => a.at(i, j),
        });
        f(first, first, square.view());
    }

    /// C −= AB
    pub fn subtract_product(self, engine: Engine<'_>, mut c: MatMut<'_, T>, b: MatRef<'_, T>) {
        self.for_each_block(0, &mut |top, left, block| {
            let (rows, cols) = (top..top + block.rows(), left..left + block.cols());
            subtract_product(engine, c.view_mut().block(rows.clone(), ..), block, b.block(cols.clone(), ..));
            if top != left {
                subtract_product(engine, c.view_mut().block(cols, ..), block.adjoint(), b.block(rows, ..));
            }
        });
    }

    /// Stores the lower triangle in `copy`, whose upper one is scratch. Returns each row's sum of absolute values.
    pub fn survey<U: Element>(self, engine: Engine<'_>, mut copy: MatMut<'_, U>) -> Vec<T::Real> {
        let (ones, mut sums) = (vec![T::Real::ONE; self.0.rows()], vec![T::Real::ZERO; self.0.rows()]);
        self.for_each_block(0, &mut |top, left, block| {
            let (rows, cols) = (top..top + block.rows(), left..left + block.cols());
            let scales = Scales { rows: &ones[rows.clone()], cols: &ones[cols.clone()] };
            let sizes = survey(engine, block, scales, Some(copy.view_mut().block(rows, cols)));
            sums[top..].iter_mut().zip(sizes.rows.sum).for_each(|(sum, part)| *sum += part);
            if top != left {
                sums[left..].iter_mut().zip(sizes.cols.sum).for_each(|(sum, part)| *sum += part);
            }
        });
        sums
    }
}
