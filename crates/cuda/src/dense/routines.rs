//! The routines of cuSOLVER and cuBLAS that dense factors need, under LAPACK's names.
//!
//! Right-hand sides are whole columns with no gaps. Work arrays may be dropped at once, since they are freed in the
//! stream's order.

use crate::call::{Aligned, call, data_type};
use crate::device::{Device, Tools};
use crate::fault::int;
use crate::{Array, Fault};
use backsolve_core::Scalar;
use backsolve_iterate::runs;
use cudarc::cublas::sys as blas;
use cudarc::cusolver::sys::cublasFillMode_t::CUBLAS_FILL_MODE_LOWER as LOWER;
use cudarc::cusolver::sys::cublasOperation_t::{self, CUBLAS_OP_C, CUBLAS_OP_N, CUBLAS_OP_T};
use cudarc::cusolver::sys::cublasSideMode_t::CUBLAS_SIDE_LEFT as LEFT;
use std::ffi::{c_int, c_void};

/// The workspace for applying reflectors grows with their number, and for all at once would double the memory.
const REFLECTORS_AT_ONCE: usize = 256;

/// A column-major matrix with no gaps.
pub(super) struct Square<T> {
    device: &'static Device,
    order: i32,
    pub entries: Array<T>,
}

/// What a factorization takes last: memory on the GPU, memory on the host, each with its size, and INFO.
type Work = (*mut c_void, usize, *mut c_void, usize, *mut c_int);

impl<T: Scalar> Square<T> {
    pub fn new(device: &'static Device, order: usize) -> Result<Self, Fault> {
        Ok(Square { device, order: int(order, "rows")?, entries: Array::new(device, order * order)? })
    }

    pub fn order(&self) -> usize {
        self.order as usize
    }

    /// Runs `factor` with the memory that `query` asks for, and waits for it. Returns the pivot at which it failed.
    fn factor(
        &self,
        tools: &mut Tools,
        query: impl FnOnce(&mut usize, &mut usize) -> Result<(), Fault>,
        factor: impl FnOnce(Work) -> Result<(), Fault>,
    ) -> Result<Option<usize>, Fault> {
        let (mut bytes, mut host_bytes) = (0, 0);
        query(&mut bytes, &mut host_bytes)?;
        let (work, info) = (Array::<u8>::new(self.device, bytes)?, Array::<c_int>::new(self.device, 1)?);
        let mut host = vec![0u128; host_bytes.div_ceil(size_of::<u128>())];
        let started = factor((work.pointer(), bytes, host.as_mut_ptr().cast(), host_bytes, info.pointer()));
        // SAFETY: the context is current. Whatever was started may use `host` until then.
        started.and(unsafe { call!(driver::cuStreamSynchronize(self.device.stream)) })?;
        match tools.staging.entries_of(&info)?[0] {
            info @ ..0 => {
                Err(Fault::Call { function: "cuSOLVER", reason: format!("argument {} is wrong", -info) })
            }
            info => Ok((info as usize).checked_sub(1)),
        }
    }

    /// Returns the pivots, counted from 1, and the index of the first that is zero.
    pub fn getrf(&mut self, tools: &mut Tools) -> Result<(Array<i64>, Option<usize>), Fault> {
        let (solver, params, pivots) = (tools.solver, tools.params, Array::new(self.device, self.order())?);
        let (n, kind, a, ipiv) =
            (self.order.into(), data_type!(cusolver, T), self.entries.pointer(), pivots.pointer());
        // SAFETY: the arrays have these types and sizes.
        let failed = unsafe {
            self.factor(
                tools,
                |bytes, host_bytes| {
                    call!(cusolver::cusolverDnXgetrf_bufferSize(
                        solver, params, n, n, kind, a, n, kind, bytes, host_bytes
                    ))
                },
                |(work, bytes, host, host_bytes, info)| {
                    call!(cusolver::cusolverDnXgetrf(
                        solver, params, n, n, kind, a, n, ipiv, kind, work, bytes, host, host_bytes, info
                    ))
                },
            )?
        };
        Ok((pivots, failed))
    }

    /// Returns the index of the first pivot that is not positive.
    pub fn potrf(&mut self, tools: &mut Tools) -> Result<Option<usize>, Fault> {
        let Tools { solver, params, .. } = *tools;
        let (n, kind, a) = (self.order.into(), data_type!(cusolver, T), self.entries.pointer());
        // SAFETY: the matrix has this type and size.
        unsafe {
            self.factor(
                tools,
                |bytes, host_bytes| {
                    call!(cusolver::cusolverDnXpotrf_bufferSize(
                        solver, params, LOWER, n, kind, a, n, kind, bytes, host_bytes
                    ))
                },
                |(work, bytes, host, host_bytes, info)| {
                    call!(cusolver::cusolverDnXpotrf(
                        solver, params, LOWER, n, kind, a, n, kind, work, bytes, host, host_bytes, info
                    ))
                },
            )
        }
    }

    /// Returns the reflectors' factors τ.
    pub fn geqrf(&mut self, tools: &mut Tools) -> Result<Array<T>, Fault> {
        let (solver, params, taus) = (tools.solver, tools.params, Array::new(self.device, self.order())?);
        let (n, kind, a, tau) =
            (self.order.into(), data_type!(cusolver, T), self.entries.pointer(), taus.pointer());
        // SAFETY: the arrays have these types and sizes.
        unsafe {
            self.factor(
                tools,
                |bytes, host_bytes| {
                    call!(cusolver::cusolverDnXgeqrf_bufferSize(
                        solver, params, n, n, kind, a, n, kind, tau, kind, bytes, host_bytes
                    ))
                },
                |(work, bytes, host, host_bytes, info)| {
                    call!(cusolver::cusolverDnXgeqrf(
                        solver, params, n, n, kind, a, n, kind, tau, kind, work, bytes, host, host_bytes,
                        info
                    ))
                },
            )?;
        }
        Ok(taus)
    }

    /// B ← A⁻¹B or A⁻ᴴB, after [`Self::getrf`].
    pub fn getrs(
        &self,
        tools: &Tools,
        pivots: &Array<i64>,
        is_adjoint: bool,
        b: &mut Array<T>,
    ) -> Result<(), Fault> {
        let (solver, params, status) = (tools.solver, tools.params, Array::<c_int>::new(self.device, 1)?);
        let (n, cols, kind) = (self.order.into(), self.columns_of(b)?.into(), data_type!(cusolver, T));
        let (op, a, ipiv, b) =
            (operation::<T>(is_adjoint), self.entries.pointer(), pivots.pointer(), b.pointer());
        let info = status.pointer();
        // SAFETY: the arrays have these types and sizes.
        unsafe {
            call!(cusolver::cusolverDnXgetrs(solver, params, op, n, cols, kind, a, n, ipiv, kind, b, n, info))
        }
    }

    /// B ← A⁻¹B, after [`Self::potrf`].
    pub fn potrs(&self, tools: &Tools, b: &mut Array<T>) -> Result<(), Fault> {
        let (solver, params, status) = (tools.solver, tools.params, Array::<c_int>::new(self.device, 1)?);
        let (n, cols, kind) = (self.order.into(), self.columns_of(b)?.into(), data_type!(cusolver, T));
        let (a, b, info) = (self.entries.pointer(), b.pointer(), status.pointer());
        // SAFETY: the arrays have these types and sizes.
        unsafe {
            call!(cusolver::cusolverDnXpotrs(solver, params, LOWER, n, cols, kind, a, n, kind, b, n, info))
        }
    }

    /// B ← QB or QᴴB, after [`Self::geqrf`].
    pub fn unmqr(
        &self,
        tools: &Tools,
        taus: &Array<T>,
        is_adjoint: bool,
        b: &mut Array<T>,
    ) -> Result<(), Fault> {
        let (solver, op, n, cols) =
            (tools.solver, operation::<T>(is_adjoint), self.order, self.columns_of(b)?);
        let mut blocks: Vec<_> = runs(0..self.order(), REFLECTORS_AT_ONCE).collect();
        if !is_adjoint {
            blocks.reverse();
        }
        let info = Array::<c_int>::new(self.device, 1)?;
        blocks.into_iter().try_for_each(|block| {
            let (first, rows, count, mut len) = (block.start, n - block.start as i32, block.len() as i32, 0);
            let v = self.entries.pointer::<T>().wrapping_add(first * (self.order() + 1));
            let (tau, b) = (taus.pointer::<T>().wrapping_add(first), b.pointer::<T>().wrapping_add(first));
            // SAFETY: the arrays hold these blocks, and have the type of the function that is called.
            unsafe {
                call!(cusolver::[
                    cusolverDnSormqr_bufferSize, cusolverDnDormqr_bufferSize,
                    cusolverDnCunmqr_bufferSize, cusolverDnZunmqr_bufferSize
                ]<T>(solver, LEFT, op, rows, cols, count, v.cast(), n, tau.cast(), b.cast(), n, &mut len))?;
                let work = Array::<T>::new(self.device, len as usize)?;
                call!(cusolver::[cusolverDnSormqr, cusolverDnDormqr, cusolverDnCunmqr, cusolverDnZunmqr]<T>(
                    solver, LEFT, op, rows, cols, count, v.cast(), n, tau.cast(), b.cast(), n, work.pointer(), len,
                    info.pointer()
                ))
            }
        })
    }

    /// B ← R⁻¹B or R⁻ᴴB, for the upper triangle R.
    pub fn trsm(&self, tools: &Tools, is_adjoint: bool, b: &mut Array<T>) -> Result<(), Fault> {
        let op = if is_adjoint {
            blas::cublasOperation_t::CUBLAS_OP_C
        } else {
            blas::cublasOperation_t::CUBLAS_OP_N
        };
        let (n, cols, mut one) = (self.order, self.columns_of(b)?, Aligned(T::ONE));
        // SAFETY: as above.
        unsafe {
            call!(cublas::[cublasStrsm_v2, cublasDtrsm_v2, cublasCtrsm_v2, cublasZtrsm_v2]<T>(
                tools.blas, blas::cublasSideMode_t::CUBLAS_SIDE_LEFT, blas::cublasFillMode_t::CUBLAS_FILL_MODE_UPPER,
                op, blas::cublasDiagType_t::CUBLAS_DIAG_NON_UNIT, n, cols, one.pointer(), self.entries.pointer(), n,
                b.pointer(), n
            ))
        }
    }

    pub fn diagonal(&self, _: &Tools) -> Result<Vec<T>, Fault> {
        let mut diagonal = vec![T::ZERO; self.order()];
        let (n, size, stream) = (self.order, size_of::<T>() as c_int, self.device.stream);
        let (from, to) = (self.entries.pointer(), diagonal.as_mut_ptr().cast());
        // SAFETY: the context is current with the tools, both sides hold n entries, and the copy ends before `to` is read.
        unsafe {
            call!(cublas::cublasGetVectorAsync(n, size, from, n + 1, to, 1, stream.cast()))?;
            call!(driver::cuStreamSynchronize(stream))?;
        }
        Ok(diagonal)
    }

    fn columns_of(&self, b: &Array<T>) -> Result<c_int, Fault> {
        int(b.len() / self.order(), "right-hand sides")
    }
}

/// cuSOLVER's real routines refuse the conjugate transpose.
fn operation<T: Scalar>(is_adjoint: bool) -> cublasOperation_t {
    match (is_adjoint, T::COMPLEX) {
        (false, _) => CUBLAS_OP_N,
        (true, false) => CUBLAS_OP_T,
        (true, true) => CUBLAS_OP_C,
    }
}
