//! One read of a block that gives the sizes of its rows and columns, and a scaled, converted copy.

use crate::Kernels;
use crate::lanes::{Lanes, for_vectors, parts, read_streaming};
use backsolve_core::{Buffer, MatMut, MatRef, Real, Scalar};

pub(crate) type Kernel<T> = unsafe fn(&Operands<'_, T>);

/// The largest absolute value in each of some rows or columns, and their sum. A NaN shows in the sum only.
pub struct Magnitudes<'a, R> {
    /// The largest values.
    pub max: &'a mut [R],
    /// The sums.
    pub sum: &'a mut [R],
}

/// Factors for each row and for each column. The row's is applied first.
#[derive(Clone, Copy)]
pub struct Scales<'a, R> {
    /// The rows' factors.
    pub rows: &'a [R],
    /// The columns' factors.
    pub cols: &'a [R],
}

#[derive(Clone, Copy)]
enum Target {
    None,
    Single(*mut f32),
    Double(*mut f64),
}

/// Column data has an entry for each real of a row, so a complex column has two.
pub(crate) struct Operands<'a, T: Scalar> {
    a: MatRef<'a, T>,
    row_scales: *const T::Real,
    col_scales: *const T::Real,
    row_max: *mut T::Real,
    row_sum: *mut T::Real,
    col_max: *mut T::Real,
    col_sum: *mut T::Real,
    target: Target,
    target_stride: isize,
}

impl<T: Scalar> Kernels<T> {
    /// Adds the entries of the scaled `a` to the magnitudes of its rows and columns, and stores them in `copy`.
    /// Both matrices need contiguous rows. A complex modulus is right only where its square is in range.
    pub fn survey<U: Scalar>(
        &self,
        a: MatRef<'_, T>,
        scales: Scales<'_, T::Real>,
        (rows, cols): (Magnitudes<'_, T::Real>, Magnitudes<'_, T::Real>),
        mut copy: Option<MatMut<'_, U>>,
    ) {
        assert!(a.has_contiguous_rows() && !a.is_conjugated() && U::COMPLEX == T::COMPLEX);
        assert!([scales.rows.len(), rows.max.len(), rows.sum.len()] == [a.rows(); 3]);
        assert!([scales.cols.len(), cols.max.len(), cols.sum.len()] == [a.cols(); 3]);
        assert!(copy.as_ref().is_none_or(|copy| copy.shape() == a.shape() && copy.has_contiguous_rows()));
        let mut operands = Operands {
            a,
            row_scales: scales.rows.as_ptr(),
            col_scales: scales.cols.as_ptr(),
            row_max: rows.max.as_mut_ptr(),
            row_sum: rows.sum.as_mut_ptr(),
            col_max: cols.max.as_mut_ptr(),
            col_sum: cols.sum.as_mut_ptr(),
            target_stride: copy
                .as_ref()
                .map_or(0, |copy| copy.row_stride().wrapping_mul(parts::<T>() as isize)),
            target: match copy.as_mut().map(MatMut::as_mut_ptr) {
                None => Target::None,
                Some(start) if size_of::<U::Real>() == 4 => Target::Single(start.cast()),
                Some(start) => Target::Double(start.cast()),
            },
        };
        if !T::COMPLEX {
            // SAFETY: the table's instruction set is available, and the operands were just checked.
            return unsafe { (self.survey)(&operands) };
        }

        let mut doubled = Buffer::<T::Real>::scratch(6 * a.cols());
        let (col_scales, rest) = doubled.split_at_mut(2 * a.cols());
        rest.fill(T::Real::ZERO);
        let (col_max, col_sum) = rest.split_at_mut(2 * a.cols());
        col_scales.chunks_exact_mut(2).zip(scales.cols).for_each(|(pair, &scale)| pair.fill(scale));
        (operands.col_scales, operands.col_max, operands.col_sum) =
            (col_scales.as_ptr(), col_max.as_mut_ptr(), col_sum.as_mut_ptr());
        // SAFETY: as above, with column data for both parts.
        unsafe { (self.survey)(&operands) };
        for j in 0..a.cols() {
            cols.max[j] = cols.max[j].larger(col_max[2 * j]);
            cols.sum[j] += col_sum[2 * j];
        }
    }
}

/// # Safety
/// The CPU has `V`, and [`Kernels::survey`] made the operands.
pub(crate) unsafe fn survey<T: Scalar, V: Lanes<T>>(operands: &Operands<'_, T>) {
    V::enabled(
        #[inline(always)]
        move || {
            const ROWS: usize = 4;
            let rows = operands.a.rows();
            for top in (0..rows - rows % ROWS).step_by(ROWS) {
                survey_rows::<T, V, ROWS>(operands, top);
            }
            for top in rows - rows % ROWS..rows {
                survey_rows::<T, V, 1>(operands, top);
            }
        },
    )
}

#[inline(always)]
unsafe fn survey_rows<T: Scalar, V: Lanes<T>, const N: usize>(operands: &Operands<'_, T>, top: usize) {
    let &Operands { a, col_scales, col_max, col_sum, target, target_stride, .. } = operands;
    let (mut row_scales, mut row_max, mut row_sum) = ([V::zero(); N], [V::zero(); N], [V::zero(); N]);
    for i in 0..N {
        row_scales[i] = V::splat(*operands.row_scales.add(top + i));
    }
    let ahead = a.row_stride().wrapping_mul(N as isize);
    for_vectors!(j, count in 0..a.cols(), V::WIDTH => {
        let (max_at, sum_at) = (col_max.cast::<T>().add(j), col_sum.cast::<T>().add(j));
        let (mut max, mut sum) = (V::read(max_at, count), V::read(sum_at, count));
        let col_scales = V::read(col_scales.cast::<T>().add(j), count);
        for i in 0..N {
            let row = (top + i) as isize;
            let entries = read_streaming::<T, V>(a.as_ptr().offset(row * a.row_stride()).add(j), count, ahead);
            let entries = entries.mul(row_scales[i]).mul(col_scales);
            let at = row * target_stride + (j * parts::<T>()) as isize;
            match target {
                Target::None => {}
                Target::Single(start) => convert(entries, start.offset(at), count * parts::<T>()),
                Target::Double(start) => convert(entries, start.offset(at), count * parts::<T>()),
            }
            let sizes = entries.modulus();
            (row_max[i], row_sum[i]) = (row_max[i].max(sizes), row_sum[i].add(sizes));
            (max, sum) = (max.max(sizes), sum.add(sizes));
        }
        max.write(max_at, count);
        sum.write(sum_at, count);
    });
    let (row_max, row_sum) = (
        V::fold(
            row_max,
            #[inline(always)]
            |low, high| low.max(high),
        ),
        V::totals(row_sum),
    );
    for i in 0..N {
        let max = operands.row_max.add(top + i);
        *max = (*max).larger(row_max[i].re());
    }
    for i in 0..N {
        *operands.row_sum.add(top + i) += row_sum[i].re();
    }
}

#[inline(always)]
unsafe fn convert<V: crate::vector::Vector, U: Real>(entries: V, to: *mut U, count: usize) {
    if size_of::<U>() == size_of::<V::Real>() {
        return <V as Lanes<V::Real>>::write(entries, to.cast(), count);
    }
    let lanes = entries.to_array();
    for lane in 0..V::LANES {
        if lane < count {
            *to.add(lane) = U::nearest(lanes[lane].as_f64());
        }
    }
}
