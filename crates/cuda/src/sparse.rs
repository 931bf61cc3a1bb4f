//! A sparse matrix on the GPU, with cuSPARSE's product.

use crate::call::{Aligned, call, data_type};
use crate::device::Tools;
use crate::fault::int;
use crate::{Array, Fault, Gpu, Vectors};
use backsolve_core::Scalar;
use backsolve_iterate::{Abort, Operator};
use backsolve_sparse::Csr;
use cudarc::cusparse::sys::cusparseIndexBase_t::CUSPARSE_INDEX_BASE_ZERO as FROM_ZERO;
use cudarc::cusparse::sys::cusparseIndexType_t::CUSPARSE_INDEX_32I as INT;
use cudarc::cusparse::sys::cusparseOperation_t::CUSPARSE_OPERATION_NON_TRANSPOSE as PLAIN;
// Only this algorithm gives the same bits each time.
use cudarc::cusparse::sys::cusparseSpMVAlg_t::CUSPARSE_SPMV_CSR_ALG2 as REPEATABLE;
use cudarc::cusparse::sys::{cusparseDnVecDescr_t, cusparseSpMatDescr_t};
use std::ptr::null_mut;

/// A square matrix in compressed rows.
pub struct SparseMatrix<T> {
    space: Vectors<T>,
    descriptors: Descriptors,
    work: Array<u8>,
    /// What the descriptor of the matrix points to.
    _arrays: ([Array<i32>; 2], Array<T>),
}

/// Those of A, x and y. Any may be null.
struct Descriptors(cusparseSpMatDescr_t, cusparseDnVecDescr_t, cusparseDnVecDescr_t);

impl<T: Scalar> SparseMatrix<T> {
    /// A copy of a square matrix that is not empty.
    pub fn new(gpu: &Gpu, a: &Csr<'_, T>) -> Result<Self, Fault> {
        assert_eq!(a.rows(), a.cols());
        Self::from_rows(gpu, |i| a.offsets()[i], |k| a.columns()[k] as usize, (a.rows(), a.values()))
    }

    pub(crate) fn diagonal(gpu: &Gpu, entries: &[T]) -> Result<Self, Fault> {
        Self::from_rows(gpu, |i| i, |k| k, (entries.len(), entries))
    }

    fn from_rows(
        gpu: &Gpu,
        offset: impl Fn(usize) -> usize,
        column: impl Fn(usize) -> usize,
        (order, entries): (usize, &[T]),
    ) -> Result<Self, Fault> {
        let (space, nonzeros) = (Vectors::new(gpu, order)?, int(entries.len(), "entries")?.into());
        gpu.device.with_tools(|tools| {
            let (offsets, columns) =
                (indices(gpu, tools, order + 1, offset)?, indices(gpu, tools, entries.len(), column)?);
            let mut values = Array::new(gpu.device, entries.len())?;
            tools.staging.write(&mut values, entries)?;

            let (n, kind, mut bytes) = (order as i64, data_type!(cusparse, T), 0);
            let mut descriptors = Descriptors(null_mut(), null_mut(), null_mut());
            let Descriptors(a, x, y) = &mut descriptors;
            let samples = [Array::<T>::new(gpu.device, order)?, Array::new(gpu.device, order)?];
            // SAFETY: the arrays have these types and sizes, and each product names its own vectors.
            unsafe {
                call!(cusparse::cusparseCreateCsr(
                    a,
                    n,
                    n,
                    nonzeros,
                    offsets.pointer(),
                    columns.pointer(),
                    values.pointer(),
                    INT,
                    INT,
                    FROM_ZERO,
                    kind
                ))?;
                call!(cusparse::cusparseCreateDnVec(x, n, samples[0].pointer(), kind))?;
                call!(cusparse::cusparseCreateDnVec(y, n, samples[1].pointer(), kind))?;
                call!(cusparse::cusparseSpMV_bufferSize(
                    tools.sparse,
                    PLAIN,
                    Aligned(T::ONE).pointer(),
                    *a,
                    *x,
                    Aligned(T::ZERO).pointer(),
                    *y,
                    kind,
                    REPEATABLE,
                    &mut bytes
                ))?;
            }
            let work = Array::new(gpu.device, bytes)?;
            Ok(SparseMatrix { space, descriptors, work, _arrays: ([offsets, columns], values) })
        })
    }

    /// The vectors that it multiplies.
    pub fn space(&self) -> &Vectors<T> {
        &self.space
    }
}

/// `len` indices, each of which is known to fit.
fn indices(
    gpu: &Gpu,
    tools: &mut Tools,
    len: usize,
    index: impl Fn(usize) -> usize,
) -> Result<Array<i32>, Fault> {
    let mut array = Array::new(gpu.device, len)?;
    let fill =
        |first, piece: &mut [i32]| piece.iter_mut().zip(first..).for_each(|(to, k)| *to = index(k) as i32);
    tools.staging.send(&mut array, 1, fill).map(|()| array)
}

impl<T: Scalar> Operator<Vectors<T>> for SparseMatrix<T> {
    fn apply(&self, y: &mut Array<T>, x: &Array<T>) -> Result<(), Abort> {
        let Descriptors(a, of_x, of_y) = self.descriptors;
        // SAFETY: the descriptors are alive, and describe these vectors.
        self.space.run(|tools| unsafe {
            // cuSPARSE does not promise to ignore NaN in y.
            y.clear()?;
            call!(cusparse::cusparseDnVecSetValues(of_x, self.space.place(x)))?;
            call!(cusparse::cusparseDnVecSetValues(of_y, self.space.place(y)))?;
            call!(cusparse::cusparseSpMV(
                tools.sparse,
                PLAIN,
                Aligned(T::ONE).pointer(),
                a,
                of_x,
                Aligned(T::ZERO).pointer(),
                of_y,
                data_type!(cusparse, T),
                REPEATABLE,
                self.work.pointer()
            ))
        })
    }

    fn is_exact(&self) -> bool {
        true
    }
}

impl Drop for Descriptors {
    fn drop(&mut self) {
        // SAFETY: each is ours, and lies in the host's memory, which a product in progress no longer reads.
        unsafe {
            if !self.0.is_null() {
                let _ = call!(cusparse::cusparseDestroySpMat(self.0));
            }
            for vector in [self.1, self.2].into_iter().filter(|vector| !vector.is_null()) {
                let _ = call!(cusparse::cusparseDestroyDnVec(vector));
            }
        }
    }
}
