//! An iteration of the host's, with its vectors and products moved to the GPU.

use crate::{Array, Fault, SparseMatrix, Vectors};
use backsolve_core::{Buffer, Scalar};
use backsolve_iterate::{Abort, Converged, Host, Iteration, Judge, Measure, Operator, Preconditioned};

impl<T: Scalar> SparseMatrix<T> {
    /// As [`Iteration::converge`], for an `iteration` on this matrix. Its judge stays on the host, and so does a
    /// preconditioner unless that `is_diagonal`. A fault of the GPU comes before any other outcome.
    pub fn converge(
        &self,
        iteration: &Iteration<'_, Host<T>>,
        is_diagonal: bool,
        x: &mut Buffer<T>,
    ) -> Result<Result<Converged, Abort>, Fault> {
        let (space, Iteration { method, goal, cap, watch, .. }) = (self.space(), iteration);
        let diagonal =
            match iteration.system.m.filter(|_| is_diagonal).map(|m| weights(m, x.len())).transpose() {
                Ok(weights) => {
                    weights.map(|weights| SparseMatrix::diagonal(&space.gpu, &weights)).transpose()?
                }
                Err(abort) => return Ok(Err(abort)),
            };
        let on_host = iteration.system.m.map(|part| OnHost { space, part });
        let m = diagonal.as_ref().map(|m| m as &dyn Operator<_>).or(on_host.as_ref().map(|m| m as _));
        let moved = Iteration {
            method: *method,
            system: Preconditioned { space, a: self, m },
            judge: &OnHost { space, part: iteration.judge },
            goal: *goal,
            cap: *cap,
            watch,
        };
        let outcome = space.copy_of(x).and_then(|mut iterate| {
            let converged = moved.converge(&mut iterate)?;
            space.run(|tools| tools.staging.read(x, &iterate)).map(|()| converged)
        });
        space.gpu.check().map(|()| outcome)
    }
}

fn weights<T: Scalar>(diagonal: &dyn Operator<Host<T>>, len: usize) -> Result<Buffer<T>, Abort> {
    let mut weights = Buffer::new(len)?;
    diagonal.apply(&mut weights, &Buffer::filled(len, T::ONE)?).map(|()| weights)
}

/// A part of an iteration whose vectors cross the bus on each use.
struct OnHost<'a, T, Part: ?Sized> {
    space: &'a Vectors<T>,
    part: &'a Part,
}

impl<T: Scalar, Part: ?Sized> OnHost<'_, T, Part> {
    /// Lets `work` set y from x.
    fn relay<R>(
        &self,
        (y, x): (&mut Array<T>, &Array<T>),
        work: impl FnOnce(&mut Buffer<T>, &Buffer<T>) -> Result<R, Abort>,
    ) -> Result<R, Abort> {
        let (mut own_y, mut own_x) = (Buffer::new(y.len())?, Buffer::new(x.len())?);
        self.space.run(|tools| tools.staging.read(&mut own_x, x))?;
        let result = work(&mut own_y, &own_x)?;
        self.space.run(|tools| tools.staging.write(y, &own_y)).map(|()| result)
    }
}

impl<T: Scalar> Operator<Vectors<T>> for OnHost<'_, T, dyn Operator<Host<T>> + '_> {
    fn apply(&self, y: &mut Array<T>, x: &Array<T>) -> Result<(), Abort> {
        self.relay((y, x), |y, x| self.part.apply(y, x))
    }

    fn is_exact(&self) -> bool {
        self.part.is_exact()
    }
}

impl<T: Scalar> Judge<Vectors<T>> for OnHost<'_, T, dyn Judge<Host<T>> + '_> {
    fn measure(&self, r: &mut Array<T>, x: &Array<T>) -> Result<Measure, Abort> {
        self.relay((r, x), |r, x| self.part.measure(r, x))
    }

    fn least_row_norm(&self) -> f64 {
        self.part.least_row_norm()
    }

    fn side_norm(&self) -> f64 {
        self.part.side_norm()
    }
}
