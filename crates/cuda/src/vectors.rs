//! Vectors in the GPU's memory, with cuBLAS's operations on them.

use crate::call::{Aligned, call};
use crate::device::Tools;
use crate::fault::int;
use crate::{Array, Fault, Gpu};
use backsolve_core::{OutOfMemory, Real, Scalar, c64};
use backsolve_iterate::{Abort, Space};
use std::marker::PhantomData;

/// Vectors of one length. Each reduction waits for the GPU, and after a fault it is NaN; see [`Gpu`].
pub struct Vectors<T> {
    pub(crate) gpu: Gpu,
    len: i32,
    scalar: PhantomData<T>,
}

impl<T: Scalar> Vectors<T> {
    pub(crate) fn new(gpu: &Gpu, len: usize) -> Result<Self, Fault> {
        Ok(Vectors { gpu: gpu.clone(), len: int(len, "rows")?, scalar: PhantomData })
    }

    pub(crate) fn len(&self) -> usize {
        self.len as usize
    }

    /// Runs `work`, unless there has been a fault. Either one ends the iteration.
    pub(crate) fn run<R>(&self, work: impl FnOnce(&mut Tools) -> Result<R, Fault>) -> Result<R, Abort> {
        self.gpu.check().ok().and_then(|()| self.gpu.attempt(work)).ok_or(Abort::Interrupted)
    }

    /// A vector with these entries.
    pub fn copy_of(&self, entries: &[T]) -> Result<Array<T>, Abort> {
        let mut x = self.vector()?;
        self.run(|tools| tools.staging.write(&mut x, entries)).map(|()| x)
    }

    /// Where `x` lies, for a call that takes the length on trust.
    pub(crate) fn place<X>(&self, x: &Array<T>) -> *mut X {
        assert_eq!(x.len(), self.len());
        x.pointer()
    }
}

impl<T: Scalar> Space for Vectors<T> {
    type Vector = Array<T>;
    const ROUNDOFF: f64 = T::ROUNDOFF;

    fn vector(&self) -> Result<Array<T>, OutOfMemory> {
        self.run(|_| Array::new(self.gpu.device, self.len()))
            .map_err(|_| OutOfMemory { bytes: self.len() * size_of::<T>() })
    }

    fn combine(&self, y: &mut Array<T>, keep: c64, terms: &[(c64, &Array<T>)]) {
        // SAFETY: the vectors have this length, and the type of the function that is called.
        let _ = self.run(|tools| unsafe {
            if keep == c64::ZERO {
                y.clear()?;
            } else if keep != c64::ONE {
                call!(cublas::[cublasSscal_v2, cublasDscal_v2, cublasCscal_v2, cublasZscal_v2]<T>(
                    tools.blas, self.len, Aligned(keep.cast::<T>()).pointer(), self.place(y), 1
                ))?;
            }
            terms.iter().try_for_each(|(weight, x)| {
                call!(cublas::[cublasSaxpy_v2, cublasDaxpy_v2, cublasCaxpy_v2, cublasZaxpy_v2]<T>(
                    tools.blas, self.len, Aligned(weight.cast::<T>()).pointer(), self.place(x), 1, self.place(y), 1
                ))
            })
        });
    }

    fn dots(&self, xs: &[&Array<T>], y: &Array<T>) -> Vec<c64> {
        let dot = |x: &&Array<T>| {
            let mut dot = Aligned(T::ZERO);
            // SAFETY: as above. The call returns once it has set the result.
            let done = self.run(|tools| unsafe {
                call!(cublas::[cublasSdot_v2, cublasDdot_v2, cublasCdotc_v2, cublasZdotc_v2]<T>(
                    tools.blas, self.len, self.place(x), 1, self.place(y), 1, dot.pointer()
                ))
            });
            done.map_or(f64::NAN.into(), |()| dot.0.cast())
        };
        xs.iter().map(dot).collect()
    }

    fn norm(&self, x: &Array<T>) -> f64 {
        let mut norm = Aligned(T::Real::ZERO);
        // SAFETY: as above.
        let done = self.run(|tools| unsafe {
            call!(cublas::[cublasSnrm2_v2, cublasDnrm2_v2, cublasScnrm2_v2, cublasDznrm2_v2]<T>(
                tools.blas, self.len, self.place(x), 1, norm.pointer()
            ))
        });
        done.map_or(f64::NAN, |()| norm.0.as_f64())
    }

    fn advance(
        &self,
        alpha: c64,
        (x, p): (&mut Array<T>, &Array<T>),
        (r, q): (&mut Array<T>, &Array<T>),
    ) -> f64 {
        self.combine(x, c64::ONE, &[(alpha, p)]);
        self.combine(r, c64::ONE, &[(-alpha, q)]);
        self.norm(r)
    }
}
