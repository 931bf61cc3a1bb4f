//! Small systems side by side, one in each lane: row scaling, LU with partial pivoting, the solve, the
//! residual and a condition estimate.

mod numbers;

use crate::lanes::{Lanes, parts};
use crate::vector::Vector;
use crate::{Findings, Kernels, RowScaling};
use backsolve_core::{Buffer, Real, Scalar, StackRef};
use numbers::{Numbers, Sheet};

pub(crate) type Kernel<T> =
    unsafe fn(StackRef<'_, T>, StackRef<'_, T>, RowScaling, &mut [T], &mut [Findings], &mut [T]);

impl<T: Scalar> Kernels<T> {
    /// The largest order for [`Self::solve_stack`].
    pub const STACK_ORDER: usize = 64;

    /// Solves each member's AX = B. The answers go to `x`, row-major and one after the other.
    pub fn solve_stack(
        &self,
        a: StackRef<'_, T>,
        b: StackRef<'_, T>,
        scaling: RowScaling,
        x: &mut [T],
        findings: &mut [Findings],
    ) {
        let (n, cols) = b.shape();
        assert!(a.shape() == (n, n) && (1..=Self::STACK_ORDER).contains(&n) && cols > 0);
        assert!(a.len() == b.len() && findings.len() == a.len() && x.len() == a.len() * n * cols);
        let mut scratch = Buffer::scratch(n * (2 * n + 3 * cols + 2) * self.width * parts::<T>());
        // SAFETY: the table's instruction set is available, and the sizes were just checked.
        unsafe { (self.stack)(a, b, scaling, x, findings, &mut scratch) }
    }
}

/// One group of members. `a` and `b` are scaled in place, and `work` = [A B] becomes [LU L⁻¹PB].
struct Group<T, V> {
    n: usize,
    cols: usize,
    a: Sheet<T, V>,
    b: Sheet<T, V>,
    work: Sheet<T, V>,
    x: Sheet<T, V>,
    /// Two columns: the rows' sums, and the columns' sums, which the estimator's vector replaces.
    notes: Sheet<T, V>,
}

/// # Safety
/// The CPU has `V`, and the sizes are those that [`Kernels::solve_stack`] ensures.
pub(crate) unsafe fn solve<T: Scalar, V: Lanes<T>>(
    a: StackRef<'_, T>,
    b: StackRef<'_, T>,
    scaling: RowScaling,
    x: &mut [T],
    findings: &mut [Findings],
    scratch: &mut [T],
) {
    V::enabled(
        #[inline(always)]
        move || {
            let (n, cols) = b.shape();
            let doubt = T::Real::nearest(Findings::doubt_at(n));
            let groups = x.chunks_mut(V::LANES * n * cols).zip(findings.chunks_mut(V::LANES));
            for (index, (x, findings)) in groups.enumerate() {
                let free = &mut scratch.as_mut_ptr();
                let group = Group::<T, V> {
                    n,
                    cols,
                    a: Sheet::carve(free, n, n).gather(a, index * V::LANES),
                    b: Sheet::carve(free, n, cols).gather(b, index * V::LANES),
                    work: Sheet::carve(free, n, n + cols),
                    x: Sheet::carve(free, n, cols),
                    notes: Sheet::carve(free, n, 2),
                };
                let underflows = group.prepare(scaling);
                group.eliminate();
                group.substitute();
                group.x.scatter(x, n * cols);
                let errors = group.backward_errors().add(underflows).to_array();
                let (conditions, growth) = group.condition_and_growth();
                let (conditions, doubts) = (
                    conditions.to_array(),
                    constant::<V>(1.0).max(growth).mul(group.unevenness()).mul(V::splat(doubt)).to_array(),
                );
                for (lane, found) in findings.iter_mut().enumerate() {
                    *found = Findings {
                        backward_error: errors[lane].as_f64(),
                        condition: conditions[lane].as_f64(),
                        doubt: doubts[lane].as_f64(),
                    };
                }
            }
        },
    )
}

/// Zero where `size` is finite and at least `least`, and infinity elsewhere.
#[inline(always)]
unsafe fn unless_in_range<V: Vector>(size: V, least: V::Real) -> V {
    let infinity = constant::<V>(f64::INFINITY);
    infinity.if_greater(size, size.if_greater(V::splat(least), V::zero(), infinity), infinity)
}

#[inline(always)]
unsafe fn constant<V: Vector>(value: f64) -> V {
    V::splat(V::Real::nearest(value))
}

impl<T: Scalar, V: Vector<Real = T::Real>> Group<T, V> {
    /// Returns infinity where an entry of B vanished on the way.
    #[inline(always)]
    unsafe fn prepare(&self, scaling: RowScaling) -> V {
        let (&Group { n, cols, a, b, work, notes, .. }, zero) = (self, V::zero());
        let mut underflows = zero;
        for j in 0..n {
            notes.set(j, 1, Numbers::zero());
        }
        for i in 0..n {
            if scaling == RowScaling::Even {
                let mut max = zero;
                for j in 0..n {
                    max = max.max(a.get(i, j).abs1());
                }
                let scale = V::load(max.to_array().map(Real::inverse_binade).as_ptr());
                for j in 0..n {
                    a.set(i, j, a.get(i, j).scaled(scale));
                }
                for col in 0..cols {
                    let lost = b.get(i, col).abs1().if_greater(zero, constant(f64::INFINITY), zero);
                    b.set(i, col, b.get(i, col).scaled(scale));
                    underflows = underflows.add(b.get(i, col).abs1().if_greater(zero, zero, lost));
                }
            }
            let mut sum = zero;
            for j in 0..n {
                let entry = a.get(i, j);
                work.set(i, j, entry);
                sum = sum.add(entry.modulus());
                notes.set(j, 1, Numbers::new(notes.get(j, 1).re.add(entry.modulus()), zero));
            }
            notes.set(i, 0, Numbers::new(sum, zero));

            for col in 0..cols {
                work.set(i, n + col, b.get(i, col));
            }
        }
        underflows
    }

    /// Leaves the reciprocals of the pivots on the diagonal. Two steps share each pass over the rest.
    #[inline(always)]
    unsafe fn eliminate(&self) {
        let (n, width, work) = (self.n, self.n + self.cols, self.work);
        for k in (0..n).step_by(2) {
            self.pivot(k);
            if k + 1 == n {
                break;
            }
            let u = work.get(k, k + 1);
            for i in k + 1..n {
                work.set(i, k + 1, work.get(i, k + 1).sub_product(work.get(i, k), u));
            }
            self.pivot(k + 1);
            let l = work.get(k + 1, k);
            for j in k + 2..width {
                work.set(k + 1, j, work.get(k + 1, j).sub_product(l, work.get(k, j)));
            }
            // With an odd number of rows left, the last pair repeats a row, and writes the same values twice.
            for i in (k + 2..n).step_by(2) {
                let rows = [i, (i + 1).min(n - 1)];
                let l = [
                    [work.get(rows[0], k), work.get(rows[0], k + 1)],
                    [work.get(rows[1], k), work.get(rows[1], k + 1)],
                ];
                for j in k + 2..width {
                    let (u, entries) =
                        ([work.get(k, j), work.get(k + 1, j)], [work.get(rows[0], j), work.get(rows[1], j)]);
                    for r in 0..2 {
                        work.set(
                            rows[r],
                            j,
                            entries[r].sub_product(l[r][0], u[0]).sub_product(l[r][1], u[1]),
                        );
                    }
                }
            }
        }
    }

    /// Brings each lane's largest entry of column `k` to the diagonal, and divides the entries below by it.
    #[inline(always)]
    unsafe fn pivot(&self, k: usize) {
        let (n, work) = (self.n, self.work);
        let (mut best, mut best_rows) = (work.get(k, k).abs1(), constant::<V>(k as i32 as f64));
        for i in k + 1..n {
            let size = work.get(i, k).abs1();
            (best_rows, best) = (size.if_greater(best, constant(i as i32 as f64), best_rows), best.max(size));
        }
        // With few rows left, visiting all is cheaper than finding out which are wanted.
        let mut wanted = u64::MAX >> (64 - n);
        if n - k > 4 {
            let rows = best_rows.to_array();
            wanted = (0..V::LANES)
                .fold(0, |wanted, lane| wanted | 1 << rows[lane].as_f64().to_int_unchecked::<i32>());
        }
        wanted &= !1 << k;
        while wanted != 0 {
            let i = wanted.trailing_zeros() as usize;
            wanted &= wanted - 1;
            let distance = best_rows.sub(constant(i as i32 as f64)).abs();
            for j in 0..n + self.cols {
                let (upper, lower) = (work.get(k, j), work.get(i, j));
                work.set(k, j, upper.where_greater(distance, V::zero(), lower));
                work.set(i, j, lower.where_greater(distance, V::zero(), upper));
            }
        }
        let inverse = work.get(k, k).inverse();
        work.set(k, k, inverse);
        for i in k + 1..n {
            work.set(i, k, work.get(i, k).times(inverse));
        }
    }

    #[inline(always)]
    unsafe fn substitute(&self) {
        let &Group { n, cols, work, x, .. } = self;
        for i in (0..n).rev() {
            for col in 0..cols {
                let mut entry = work.get(i, n + col);
                for j in (i + 1..n).rev() {
                    entry = entry.sub_product(work.get(i, j), x.get(j, col));
                }
                x.set(i, col, entry.times(work.get(i, i)));
            }
        }
    }

    #[inline(always)]
    unsafe fn backward_errors(&self) -> V {
        let (&Group { n, cols, a, b, x, notes, .. }, zero) = (self, V::zero());
        // `max` drops NaN, so a sum of zeros carries it.
        let (mut worst, mut poison) = (zero, zero);
        for col in 0..cols {
            let (mut x_norm, mut b_size) = (zero, zero);
            for i in 0..n {
                (x_norm, b_size) = (x_norm.max(x.get(i, col).modulus()), b_size.max(b.get(i, col).abs1()));
            }
            x_norm = b_size.if_greater(zero, x_norm, constant(1.0));
            poison = poison.add(unless_in_range(x_norm, Findings::least_size::<T>()));
            for i in 0..n {
                let mut residual = b.get(i, col);
                for j in 0..n {
                    residual = residual.sub_product(a.get(i, j), x.get(j, col));
                }
                let scale = b.get(i, col).modulus().add_product(notes.get(i, 0).re, x_norm);
                let error =
                    residual.modulus().div(scale).add(unless_in_range(scale, Findings::least_size::<T>()));
                (worst, poison) = (worst.max(error), poison.add_product(error, zero));
            }
        }
        worst.add(poison)
    }

    /// A quarter of the ratio of the largest row sum to the smallest, and at least one.
    #[inline(always)]
    unsafe fn unevenness(&self) -> V {
        let (mut most, mut least) = (V::zero(), constant::<V>(f64::INFINITY));
        for i in 0..self.n {
            let sum = self.notes.get(i, 0).re;
            (most, least) = (most.max(sum), least.if_greater(sum, sum, least));
        }
        constant::<V>(1.0).max(most.div(least).mul(constant(0.25)))
    }

    /// See [`Findings::condition`]. The growth is that of any column of U over its sum in A, times four.
    #[inline(always)]
    unsafe fn condition_and_growth(&self) -> (V, V) {
        let (&Group { n, work, notes, .. }, zero) = (self, V::zero());
        let mut growth = zero;
        for i in 0..n {
            let (mut z, mut largest, col_sum) = (Numbers::<T, V>::zero(), zero, notes.get(i, 1).re);
            for j in 0..i {
                z = z.sub_product(work.get(j, i).conjugate(), notes.get(j, 1));
                largest = largest.max(work.get(j, i).abs1());
            }
            growth = growth.max(largest.div(col_sum));
            let push = col_sum.mul(V::splat(Findings::push::<T>(i)));
            let (lean, push) = (push.mul(constant(-0.25)), push.abs());
            z.re = lean.if_greater(z.re, z.re.sub(push), z.re.add(push));
            z.im = lean.if_greater(z.im, z.im.sub(push), z.im.add(push));
            notes.set(i, 1, z.times(work.get(i, i).conjugate()));
        }
        let (mut norm, mut poison) = (zero, zero);
        for i in (0..n).rev() {
            let mut z = notes.get(i, 1);
            for j in (i + 1..n).rev() {
                z = z.sub_product(work.get(j, i).conjugate(), notes.get(j, 1));
            }
            notes.set(i, 1, z);
            (norm, poison) = (norm.max(z.modulus()), poison.add_product(z.abs1(), zero));
        }
        (norm.add(poison), growth.mul(constant(4.0)))
    }
}
