//! Vectors in main memory: all of their rows, or on a cluster this rank's.

use crate::{Peers, Space};
use backsolve_core::{Buffer, OutOfMemory, Real, Scalar, Team, c64, vector};
use backsolve_kernels::Isa;
use std::marker::PhantomData;
use std::ops::Range;

/// A thread is worth waking for this many bytes of each vector.
const BYTES_PER_THREAD: usize = 96 << 10;
/// Passes over several vectors go block by block, so that the one they share stays in the nearest cache.
const BLOCK: usize = 1024;

/// Vectors of scalars `T`, with the threads and the instruction set that work on them.
#[derive(Clone)]
pub struct Host<T> {
    len: usize,
    team: Team,
    isa: Isa,
    peers: Peers,
    scalar: PhantomData<T>,
}

impl<T: Scalar> Host<T> {
    /// Vectors of `len` entries.
    pub fn new(len: usize, team: Team, isa: Isa) -> Self {
        let team = team.at_most(len * size_of::<T>() / BYTES_PER_THREAD);
        Host { len, team, isa, peers: Peers::default(), scalar: PhantomData }
    }

    /// The same rows, as this rank's of longer vectors.
    pub fn among(self, peers: Peers) -> Self {
        Host { peers, ..self }
    }

    /// The ranks that hold the vectors.
    pub fn peers(&self) -> &Peers {
        &self.peers
    }

    /// Calls `work(rows, blocks)` on the same blocks of rows of each of `outputs`, and adds up this rank's results in a
    /// fixed order. `work` should be `#[inline(always)]`.
    #[inline(always)]
    pub fn sweep<const N: usize>(
        &self,
        outputs: [&mut [T]; N],
        work: impl Fn(Range<usize>, [&mut [T]; N]) -> c64 + Sync,
    ) -> c64 {
        let mut outputs = outputs.map(|output| output.chunks_mut(self.share()));
        let shares = self
            .shares()
            .map(|rows| (rows, outputs.each_mut().map(|output| output.next().unwrap_or_default())));
        let sums = self.team.map(shares, |(rows, outputs)| {
            self.isa.vectorize(
                #[inline(always)]
                || {
                    let (mut outputs, mut sum) = (outputs.map(|output| output.chunks_mut(BLOCK)), c64::ZERO);
                    for block in runs(rows, BLOCK) {
                        sum +=
                            work(block, outputs.each_mut().map(|output| output.next().unwrap_or_default()));
                    }
                    sum
                },
            )
        });
        sums.into_iter().sum()
    }

    fn share(&self) -> usize {
        self.len.div_ceil(self.team.size()).next_multiple_of(16).max(1)
    }

    fn shares(&self) -> impl Iterator<Item = Range<usize>> {
        runs(0..self.len, self.share())
    }

    /// ‖x‖₂, given a plain sum of its squares.
    fn root(&self, square: c64, x: &[T]) -> f64 {
        if square.re.is_finite() && square.re > 1e-200 {
            square.re.sqrt()
        } else {
            self.peers.hypot(vector::norm_2(x).as_f64())
        }
    }
}

/// Consecutive pieces of `range`, of at most `len` each.
#[inline(always)]
pub fn runs(range: Range<usize>, len: usize) -> impl Iterator<Item = Range<usize>> + Clone {
    range.clone().step_by(len).map(move |start| start..range.end.min(start + len))
}

impl<T: Scalar> Space for Host<T> {
    type Vector = Buffer<T>;
    const ROUNDOFF: f64 = T::ROUNDOFF;

    fn vector(&self) -> Result<Buffer<T>, OutOfMemory> {
        Buffer::new(self.len)
    }

    fn combine(&self, y: &mut Buffer<T>, keep: c64, terms: &[(c64, &Buffer<T>)]) {
        let terms: Vec<(T, &[T])> = terms.iter().map(|(weight, x)| (weight.cast(), &x[..])).collect();
        let (is_kept, keep) = (keep != c64::ZERO, keep.cast::<T>());
        self.sweep(
            [y],
            #[inline(always)]
            |rows, [y]| {
                match terms.first() {
                    Some(&(weight, x)) if is_kept => {
                        y.iter_mut().zip(&x[rows.clone()]).for_each(|(y, &x)| *y = keep * *y + weight * x);
                    }
                    Some(&(weight, x)) => {
                        y.iter_mut().zip(&x[rows.clone()]).for_each(|(y, &x)| *y = weight * x)
                    }
                    None if is_kept => y.iter_mut().for_each(|y| *y *= keep),
                    None => y.fill(T::ZERO),
                }
                for &(weight, x) in terms.iter().skip(1) {
                    vector::add_scaled(y, weight, &x[rows.clone()]);
                }
                c64::ZERO
            },
        );
    }

    fn dots(&self, xs: &[&Buffer<T>], y: &Buffer<T>) -> Vec<c64> {
        let parts = self.team.map(self.shares(), |rows| {
            self.isa.vectorize(
                #[inline(always)]
                || {
                    let mut sums = vec![c64::ZERO; xs.len()];
                    for block in runs(rows, BLOCK) {
                        for (sum, x) in sums.iter_mut().zip(xs) {
                            *sum += vector::wide_dot(&x[block.clone()], &y[block.clone()]);
                        }
                    }
                    sums
                },
            )
        });
        let mut dots: Vec<_> =
            (0..xs.len()).map(|index| parts.iter().map(|sums| sums[index]).sum()).collect();
        self.peers.add_up(&mut dots);
        dots
    }

    fn norm(&self, x: &Buffer<T>) -> f64 {
        self.root(self.dot(x, x), x)
    }

    fn advance(
        &self,
        alpha: c64,
        (x, p): (&mut Buffer<T>, &Buffer<T>),
        (r, q): (&mut Buffer<T>, &Buffer<T>),
    ) -> f64 {
        let alpha = alpha.cast::<T>();
        let square = self.sweep(
            [x, r],
            #[inline(always)]
            |rows, [x, r]| {
                vector::add_scaled(x, alpha, &p[rows.clone()]);
                vector::add_scaled(r, -alpha, &q[rows]);
                vector::wide_dot(r, r)
            },
        );
        self.root(self.peers.sum(square), r)
    }
}
