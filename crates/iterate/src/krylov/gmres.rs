//! Flexible GMRES, preconditioned on the right.
//!
//! The preconditioned vectors are kept, since a solve in lower precision, or a multigrid cycle, is not quite linear.

use super::{Endless, Monitor, Preconditioned, Stop};
use crate::Space;
use backsolve_core::{Scalar, c64, vector};

/// A cycle that leaves more of the residual than this will be followed by others like it.
const NO_GAIN: f64 = 0.9999;
/// A vector that shrinks below this share of its length is orthogonalised a second time.
const CANCELLED: f64 = 0.1;

pub(super) fn solve<S: Space>(
    system: &Preconditioned<'_, S>,
    restart: usize,
    x: &mut S::Vector,
    r: &mut S::Vector,
    monitor: Monitor<'_, S>,
) -> Endless {
    let Preconditioned { space, a, .. } = *system;
    let mut cycle = Cycle::new(space, space.sum_of(&[(c64::ONE, r)])?);
    loop {
        let start = cycle.residual();
        let ended = (0..restart).try_for_each(|_| {
            let (mut z, mut w) = (system.image()?, space.vector()?);
            a.apply(&mut w, system.precondition(&mut z, cycle.newest())?)?;
            cycle.extend(z, w)?;
            monitor(cycle.residual(), None)
        });
        cycle.add_solution_to(x);
        ended?;
        if cycle.residual() > NO_GAIN * start {
            return Err(Stop::Stagnated.into());
        }
        // With the true residual, rounding does not pile up from cycle to cycle.
        let mut next = cycle.basis.swap_remove(0);
        a.apply(&mut next, x)?;
        space.combine(&mut next, -c64::ONE, &[(c64::ONE, r)]);
        let estimate = cycle.residual();
        cycle = Cycle::new(space, next);
        if !(cycle.residual() > 0.0 && cycle.residual() <= 4.0 * estimate) {
            return Err(super::End::Reached);
        }
    }
}

/// The steps between two restarts. The caller applies A and M, so several cycles can share their passes.
pub(crate) struct Cycle<'a, S: Space> {
    space: &'a S,
    basis: Vec<S::Vector>,
    /// M times each vector of the basis, unless M is the identity.
    directions: Vec<S::Vector>,
    /// min ‖βe₀ − Hy‖₂ for the Hessenberg H, kept triangular by Givens rotations.
    columns: Vec<Vec<c64>>,
    rotations: Vec<(c64, f64)>,
    right_side: Vec<c64>,
}

impl<'a, S: Space> Cycle<'a, S> {
    pub fn new(space: &'a S, mut r: S::Vector) -> Self {
        let beta = space.norm(&r);
        normalize(space, &mut r, beta);
        let (directions, columns, rotations) = Default::default();
        Cycle { space, basis: vec![r], directions, columns, rotations, right_side: vec![beta.into()] }
    }

    /// The vector v to be multiplied next.
    pub fn newest(&self) -> &S::Vector {
        &self.basis[self.columns.len()]
    }

    pub fn residual(&self) -> f64 {
        self.right_side[self.columns.len()].modulus()
    }

    /// Takes z = Mv and w = Az.
    pub fn extend(&mut self, z: Option<S::Vector>, mut w: S::Vector) -> Result<(), Stop> {
        let (space, last) = (self.space, self.columns.len());
        let (mut column, mut below) = (vec![c64::ZERO; last + 1], 0.0);
        for _ in 0..2 {
            let basis: Vec<_> = self.basis.iter().collect();
            let projections = space.dots(&basis, &w);
            let terms: Vec<_> = projections.iter().map(|projection| -projection).zip(basis).collect();
            space.combine(&mut w, c64::ONE, &terms);
            vector::add_scaled(&mut column, c64::ONE, &projections);
            below = space.norm(&w);
            if below >= CANCELLED * vector::norm_2(&projections) {
                break;
            }
        }

        let rotate = |(c, s): (c64, f64), x: c64, y: c64| (c.conj() * x + y * s, c * y - x * s);
        for (i, &rotation) in self.rotations.iter().enumerate() {
            (column[i], column[i + 1]) = rotate(rotation, column[i], column[i + 1]);
        }
        let length = column[last].modulus().hypot(below);
        if !(length > 0.0 && length.is_finite()) {
            return Err(if length == 0.0 { Stop::Breakdown } else { Stop::Diverged });
        }
        let rotation = (column[last] / length, below / length);
        column[last] = length.into();
        let (kept, residual) = rotate(rotation, self.right_side[last], c64::ZERO);
        self.right_side[last] = kept;
        self.right_side.push(residual);
        self.rotations.push(rotation);
        self.columns.push(column);
        normalize(space, &mut w, below);
        self.basis.push(w);
        self.directions.extend(z);
        Ok(())
    }

    pub fn add_solution_to(&self, x: &mut S::Vector) {
        let mut y = self.right_side[..self.columns.len()].to_vec();
        for (j, column) in self.columns.iter().enumerate().rev() {
            y[j] = y[j].over(column[j]);
            let weight = y[j];
            vector::add_scaled(&mut y[..j], -weight, &column[..j]);
        }
        let directions = if self.directions.is_empty() { &self.basis } else { &self.directions };
        self.space.combine(x, c64::ONE, &y.into_iter().zip(directions).collect::<Vec<_>>());
    }
}

fn normalize<S: Space>(space: &S, x: &mut S::Vector, length: f64) {
    if length > 0.0 {
        space.combine(x, length.recip().into(), &[]);
    }
}
