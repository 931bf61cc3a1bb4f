//! The CG kernel of the NAS Parallel Benchmarks, version 3.

use crate::{AnyProduct, Border, Csr, Whole};
use backsolve_core::{Buffer, OutOfMemory, Team, c64};
use backsolve_dense::Engine;
use backsolve_iterate::{Abort, End, Host, Krylov, Operator, Peers, Preconditioned, Space};
use std::ops::Range;
use std::time::Instant;

const RCOND: f64 = 0.1;
const INNER_STEPS: usize = 25;
const TOLERANCE: f64 = 1e-10;

/// A size of the problem.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Class {
    /// Its letter.
    pub name: &'static str,
    /// The order of the matrix.
    pub order: usize,
    /// The outer steps, of 26 products each.
    pub steps: usize,
    drawn: usize,
    shift: f64,
    reference: f64,
}

/// The classes S, W and A to D.
pub const CLASSES: [Class; 6] = [
    Class { name: "S", order: 1400, steps: 15, drawn: 7, shift: 10.0, reference: 8.5971775078648 },
    Class { name: "W", order: 7000, steps: 15, drawn: 8, shift: 12.0, reference: 10.362595087124 },
    Class { name: "A", order: 14_000, steps: 15, drawn: 11, shift: 20.0, reference: 17.130235054029 },
    Class { name: "B", order: 75_000, steps: 75, drawn: 13, shift: 60.0, reference: 22.712745482631 },
    Class { name: "C", order: 150_000, steps: 75, drawn: 15, shift: 110.0, reference: 28.973605592845 },
    Class { name: "D", order: 1_500_000, steps: 100, drawn: 21, shift: 500.0, reference: 52.514532105794 },
];

/// The outcome of a run.
#[derive(Clone, Copy, Debug)]
pub struct Run {
    /// The estimate of an eigenvalue.
    pub zeta: f64,
    /// Whether it is within 1e-10 of the reference, relatively.
    pub verified: bool,
    /// ‖x − Az‖₂ after the last inner solve.
    pub residual: f64,
    /// The time of the outer steps.
    pub seconds: f64,
    /// The benchmark's nominal millions of operations a second.
    pub mops: f64,
    /// The entries of the matrix.
    pub nonzeros: usize,
    /// See [`AnyProduct::storage`].
    pub storage: &'static str,
}

/// What the timed steps came to.
#[derive(Clone, Copy, Debug)]
pub struct Steps {
    zeta: f64,
    residual: f64,
    seconds: f64,
}

impl Class {
    /// Calls `visit(i, entries)` on each sparse vector vᵢ. They come from one stream, which cannot be entered midway.
    fn for_each_vector(&self, mut visit: impl FnMut(usize, &[(usize, f64)])) {
        let (n, position_bits) = (self.order, self.order.next_power_of_two().ilog2());
        let mut state = 314_159_265u64;
        let mut draw = || {
            state = state.wrapping_mul(1_220_703_125) & ((1 << 46) - 1);
            state
        };
        draw();
        let mut entries: Vec<(usize, f64)> = Vec::new();
        for i in 0..n {
            entries.clear();
            while entries.len() < self.drawn {
                let (value, j) =
                    (draw() as f64 / (1u64 << 46) as f64, (draw() >> (46 - position_bits)) as usize);
                if j < n && entries.iter().all(|entry| entry.0 != j) {
                    entries.push((j, value));
                }
            }
            entries.retain(|entry| entry.0 != i);
            entries.push((i, 0.5));
            visit(i, &entries);
        }
    }

    /// The entries of each row, nearly: terms that fall on one entry beside the diagonal count once each.
    pub fn entries_per_row(&self) -> Vec<u32> {
        let mut counts = vec![1; self.order];
        self.for_each_vector(|_, entries| {
            entries.iter().for_each(|entry| counts[entry.0] += entries.len() as u32 - 1)
        });
        counts
    }

    /// Some `rows` of A = Σ wᵢvᵢvᵢᵀ + (rcond − shift)·I. Each term is rounded the same way on both sides, so A is
    /// exactly symmetric.
    pub fn rows(&self, team: Team, rows: Range<usize>) -> Result<Csr<'static, f64>, OutOfMemory> {
        let (n, ratio) = (self.order, RCOND.powf(1.0 / self.order as f64));
        let vectors = Csr::from_entries(team, (n, n), |put| {
            self.for_each_vector(|i, entries| {
                if entries.iter().any(|entry| rows.contains(&entry.0)) {
                    entries.iter().for_each(|&(j, value)| put.entry(i, j, value));
                }
            });
        })?;
        let users = Csr::from_entries(team, (rows.len(), n), |put| {
            vectors.for_each(|i, j, value| {
                if rows.contains(&j) {
                    put.entry(j - rows.start, i, value);
                }
            });
        })?;
        let weights: Vec<f64> =
            std::iter::successors(Some(1.0), |weight| Some(weight * ratio)).take(n).collect();
        // Each vector gives a row at most `drawn` entries beside the diagonal one.
        Csr::from_row_sums(
            team,
            (rows.len(), n),
            |row| users.offsets()[row] * self.drawn + row,
            |row, sum| {
                let (indices, entries) = users.row(row);
                for (&i, own) in indices.iter().zip(entries) {
                    let (columns, values) = vectors.row(i as usize);
                    sum.add(
                        columns
                            .iter()
                            .zip(values)
                            .map(|(&j, other)| (j, weights[i as usize] * (own * other))),
                    );
                }
                sum.add([((rows.start + row) as u32, RCOND - self.shift)]);
            },
        )
    }

    /// Builds the matrix, and runs the benchmark on one machine.
    pub fn run(&self, engine: Engine<'_>) -> Result<Run, Abort> {
        let matrix = self.rows(engine.team, 0..self.order)?;
        let (a, nonzeros) = (Whole.product(engine, &matrix)?, matrix.nonzeros());
        drop(matrix);
        self.run_on(engine, (&a, self.order, nonzeros), Peers::default(), || Ok(()))
    }

    /// Runs the benchmark in main memory. `a` is the product for this rank's `rows`, which have so many `nonzeros`.
    /// `on_start` is called as the clock starts.
    pub fn run_on(
        &self,
        engine: Engine<'_>,
        (a, rows, nonzeros): (&AnyProduct<f64>, usize, usize),
        peers: Peers,
        on_start: impl FnOnce() -> Result<(), Abort>,
    ) -> Result<Run, Abort> {
        let [nonzeros] = peers.counts([nonzeros]);
        let space = Host::new(rows, engine.team, engine.isa).among(peers);
        let steps = self.time_steps(engine, (&space, a), &Buffer::filled(rows, 1.0)?, on_start)?;
        Ok(self.judge(Steps { seconds: space.peers().max(steps.seconds), ..steps }, nonzeros, a.storage()))
    }

    /// Times the inverse power method from a vector of `ones`, on the CG that every solve uses.
    pub fn time_steps<S: Space>(
        &self,
        engine: Engine<'_>,
        (space, a): (&S, &dyn Operator<S>),
        ones: &S::Vector,
        on_start: impl FnOnce() -> Result<(), Abort>,
    ) -> Result<Steps, Abort> {
        let system = Preconditioned { space, a, m: None };
        let (mut x, mut z, mut r) = (space.vector()?, space.vector()?, space.vector()?);
        let mut power_method = |steps: usize| {
            let mut outcome = (f64::NAN, f64::NAN);
            space.copy(&mut x, ones);
            for step in 0..steps {
                engine.report(step as f64 / self.steps as f64).map_err(|_| Abort::Interrupted)?;
                space.copy(&mut r, &x);
                let mut left = INNER_STEPS;
                let end = system.solve(Krylov::Cg, &mut z, &mut r, &mut |_, _| {
                    left -= 1;
                    if left > 0 { Ok(()) } else { Err(End::Reached) }
                });
                match end {
                    End::Reached => {}
                    End::Stopped(_) => return Ok((f64::NAN, f64::NAN)),
                    End::Aborted(abort) => return Err(abort),
                }
                a.apply(&mut r, &z)?;
                space.combine(&mut r, -c64::ONE, &[(c64::ONE, &x)]);
                let dots = space.dots(&[&x, &z], &z);
                outcome = (self.shift + dots[0].re.recip(), space.norm(&r));
                space.combine(&mut x, c64::ZERO, &[(dots[1].re.sqrt().recip().into(), &z)]);
            }
            Ok(outcome)
        };
        power_method(1)?;
        on_start()?;
        let start = Instant::now();
        let (zeta, residual) = power_method(self.steps)?;
        Ok(Steps { zeta, residual, seconds: start.elapsed().as_secs_f64() })
    }

    /// Verifies and rates `steps`.
    pub fn judge(&self, steps: Steps, nonzeros: usize, storage: &'static str) -> Run {
        let (Steps { zeta, residual, seconds }, per_row) = (steps, self.drawn * (self.drawn + 1));
        let operations = 2 * self.steps * self.order * (3 + per_row + INNER_STEPS * (5 + per_row) + 3);
        let verified = (zeta - self.reference).abs() <= TOLERANCE * self.reference;
        Run { zeta, verified, residual, seconds, mops: operations as f64 / seconds / 1e6, nonzeros, storage }
    }
}
