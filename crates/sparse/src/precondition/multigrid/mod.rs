//! Multigrid by aggregation, for matrices like those of diffusion.
//!
//! Groups of about eight unknowns make each coarser level, so the set-up costs a few passes over A and little memory.
//! So crude a level needs more than one visit: it gets two steps of a Krylov method (Notay's K-cycle).
//! On a cluster each rank groups its own unknowns, and all ranks hold all of the last few levels.

mod aggregates;
mod matching;

use super::Jacobi;
use crate::{AnyProduct, Border, Csr, Whole};
use aggregates::{Aggregates, Coarsened};
use backsolve_core::{Buffer, Layout, Mat, MatMut, OutOfMemory, Real, Scalar, c64, vector};
use backsolve_dense::{Element, Engine, Factors, Halt, Lu, Pivoting};
use backsolve_iterate::{Abort, Host, Operator, Space};
use std::cell::RefCell;

/// A level of up to this order is factored.
const COARSEST: usize = 160;
/// The smoother's step, for a row whose diagonal entry is half of its size.
const DAMPING: f64 = 0.85;
/// A level that keeps more of the entries than this is not worth having,
const USELESS: f64 = 0.75;
/// and one that keeps more than this is visited only once.
const TWICE: f64 = 0.4;

/// One cycle on a matrix, from a zero guess.
pub struct Multigrid<'a, T: Scalar> {
    a: &'a AnyProduct<T>,
    level: Level<'a, T>,
}

struct Level<'a, T: Scalar> {
    space: Host<T>,
    smoother: Jacobi<T>,
    smoothed: RefCell<Buffer<T>>,
    below: Option<(Aggregates, RefCell<Coarse<'a, T>>)>,
}

struct Coarse<'a, T: Scalar> {
    side: Buffer<T>,
    solution: Buffer<T>,
    solver: CoarseSolver<'a, T>,
}

enum CoarseSolver<'a, T: Scalar> {
    Factors(Engine<'a>, Lu<T>),
    Gathered(Box<dyn Border<T>>, Box<Coarse<'a, T>>),
    Cycles { a: AnyProduct<T>, level: Box<Level<'a, T>>, steps: Option<Steps<T>> },
}

/// The room for two Krylov steps.
struct Steps<T> {
    is_hermitian: bool,
    vectors: [Buffer<T>; 3],
}

impl<'a, T: Element> Multigrid<'a, T> {
    /// The levels below `a`, whose tuned copy is `product`.
    pub fn new(
        engine: Engine<'a>,
        a: (&Csr<'_, T>, &dyn Border<T>),
        product: &'a AnyProduct<T>,
        is_hermitian: bool,
    ) -> Result<Self, Abort> {
        Ok(Multigrid { a: product, level: Level::new(Engine { watch: None, ..engine }, a, is_hermitian)? })
    }
}

impl<T: Element> Operator<Host<T>> for Multigrid<'_, T> {
    fn apply(&self, y: &mut Buffer<T>, x: &Buffer<T>) -> Result<(), Abort> {
        self.level.cycle(self.a, y, x).map(drop)
    }

    fn apply_and_dot(&self, space: &Host<T>, y: &mut Buffer<T>, x: &Buffer<T>) -> Result<c64, Abort> {
        Ok(space.peers().sum(self.level.cycle(self.a, y, x)?))
    }
}

impl<'a, T: Element> Level<'a, T> {
    fn new(
        engine: Engine<'a>,
        (a, border): (&Csr<'_, T>, &dyn Border<T>),
        is_hermitian: bool,
    ) -> Result<Self, Abort> {
        let (aggregates, coarse) = Aggregates::new(engine.team, a, border)?;
        let [before, after, groups] =
            border.peers().counts([a.nonzeros(), coarse.0.nonzeros(), coarse.0.rows()]);
        let kept = after as f64 / before as f64;
        let below = match groups > 0 && kept <= USELESS {
            true => {
                Some((aggregates, RefCell::new(Coarse::new(engine, coarse, is_hermitian, kept <= TWICE)?)))
            }
            false => None,
        };
        // Dividing by the row's size makes the step safe on any row.
        let space = Host::new(a.rows(), engine.team, engine.isa).among(border.peers());
        let smoother = Jacobi::of_rows(space.clone(), a, |diagonal, size| {
            diagonal.phase().times(size * T::Real::nearest(0.5 / DAMPING))
        })?;
        Ok(Level { smoothed: RefCell::new(space.vector()?), space, smoother, below })
    }

    /// x ≈ A⁻¹b. Returns this rank's part of bᴴx.
    fn cycle(&self, a: &AnyProduct<T>, x: &mut Buffer<T>, b: &Buffer<T>) -> Result<c64, Abort> {
        // z = Wb, corrected from the groups' sums of b − Az
        let z = &mut *self.smoothed.borrow_mut();
        self.smoother.apply(z, b)?;
        if let Some((aggregates, coarse)) = &self.below {
            let coarse = &mut *coarse.borrow_mut();
            a.apply(x, z)?;
            aggregates.restrict(&mut coarse.side, b, x);
            let correction = coarse.solve()?;
            self.space.sweep([z], |rows, [z]| aggregates.prolong(rows, z, correction));
        }
        // x = z + W(b − Az)
        let (z, b, weights) = (&z[..], &b[..], &self.smoother.weights[..]);
        a.multiply_then(
            x,
            z,
            #[inline(always)]
            |rows, x| {
                let (z, b, weights) = (&z[rows.clone()], &b[rows.clone()], &weights[rows]);
                for (((x, &z), &b), &weight) in x.iter_mut().zip(z).zip(b).zip(weights) {
                    *x = z + weight * (b - *x);
                }
                vector::wide_dot(b, x)
            },
        )
    }
}

impl<'a, T: Element> Coarse<'a, T> {
    fn new(
        engine: Engine<'a>,
        (a, border): Coarsened<T>,
        is_hermitian: bool,
        twice: bool,
    ) -> Result<Self, Abort> {
        let vector = || Buffer::new(a.rows());
        let solver = if let Some(whole) = border.gather_if_small(engine, &a)? {
            CoarseSolver::Gathered(
                border,
                Box::new(Coarse::new(engine, (whole, Box::new(Whole)), is_hermitian, twice)?),
            )
        } else if border.peers().is_alone() && a.rows() <= engine.block(COARSEST) {
            CoarseSolver::Factors(engine, pinned_factors(engine, &a)?)
        } else {
            let level = Box::new(Level::new(engine, (&a, &*border), is_hermitian)?);
            let steps = if twice {
                Some(Steps { is_hermitian, vectors: [vector()?, vector()?, vector()?] })
            } else {
                None
            };
            CoarseSolver::Cycles { a: border.product(engine, &a)?, level, steps }
        };
        Ok(Coarse { side: vector()?, solution: vector()?, solver })
    }

    /// Solves for `side`, which it uses up.
    fn solve(&mut self) -> Result<&[T], Abort> {
        let Coarse { side, solution, solver } = self;
        match solver {
            CoarseSolver::Factors(engine, lu) => {
                solution.copy_from_slice(side);
                lu.solve(*engine, MatMut::column(solution));
            }
            CoarseSolver::Gathered(border, whole) => {
                let own = border.gather(&mut whole.side, side)?;
                solution.copy_from_slice(&whole.solve()?[own]);
            }
            CoarseSolver::Cycles { a, level, steps: None } => drop(level.cycle(a, solution, side)?),
            CoarseSolver::Cycles { a, level, steps: Some(steps) } => steps.take(a, level, solution, side)?,
        }
        Ok(solution)
    }
}

/// Whether a pivot is only rounding, beside a diagonal entry that went into it. Then a part of the problem has no
/// boundary, and it is pinned there by adding that entry, lest its rounding errors be magnified.
fn is_floating<T: Scalar>(pivot: T, diagonal: T) -> bool {
    let tolerance = if T::ROUNDOFF == f64::ROUNDOFF { 1e-11 } else { 1e-5 };
    !(pivot.modulus().as_f64() > tolerance * diagonal.modulus().as_f64())
}

fn pinned_factors<T: Element>(engine: Engine<'_>, a: &Csr<'_, T>) -> Result<Lu<T>, OutOfMemory> {
    let (n, mut pinned) = (a.rows(), Vec::new());
    loop {
        let mut full = Mat::padded(n, n, Layout::RowMajor)?;
        full.view_mut().fill(T::ZERO);
        a.for_each(|i, j, entry| full[(i, j)] = entry);
        pinned.iter().for_each(|&i: &usize| full[(i, i)] += a.at(i, i));
        let lu = Lu::new(engine, full, Pivoting::None).map_err(|halt| match halt {
            Halt::OutOfMemory(error) => error,
            _ => unreachable!("only memory stops an LU that nobody watches"),
        })?;
        let mut later = pinned.last().map_or(0, |last| last + 1)..n;
        match later.find(|&i| is_floating(lu.entries().at(i, i), a.at(i, i))) {
            Some(i) => pinned.push(i),
            None => return Ok(lu),
        }
    }
}

impl<T: Element> Steps<T> {
    /// The best x from two cycles c and d: in the energy norm if A has one, and else by the residual.
    fn take(
        &mut self,
        a: &AnyProduct<T>,
        level: &Level<'_, T>,
        c: &mut Buffer<T>,
        r: &mut Buffer<T>,
    ) -> Result<(), Abort> {
        let ([ac, d, ad], space) = (&mut self.vectors, &level.space);
        let ratio = |top: c64, bottom: c64| {
            Some(top.over(bottom)).filter(|ratio| ratio.finite()).unwrap_or(c64::ZERO)
        };
        // Returns tᴴr and tᴴAv for the new direction v, whose test vector t is v or Av.
        let direction = |v: &mut Buffer<T>, av: &mut Buffer<T>, r: &Buffer<T>| {
            let own = [level.cycle(a, v, r)?, a.multiply_and_dot(av, v)?];
            let dots =
                if self.is_hermitian { space.peers().sums(own).to_vec() } else { space.dots(&[r, av], av) };
            Ok::<_, Abort>((dots[0].conj(), dots[1]))
        };
        let (gain, first) = direction(c, ac, r)?;
        let alpha = ratio(gain, first);
        space.combine(r, c64::ONE, &[(-alpha, ac)]);
        let (gain, second) = direction(d, ad, r)?;
        let overlap = space.dot(ac, if self.is_hermitian { d } else { ad });
        let share = ratio(overlap, first);
        let beta = ratio(gain, second - share * overlap.conj());
        space.combine(c, alpha - beta * share, &[(beta, d)]);
        Ok(())
    }
}
