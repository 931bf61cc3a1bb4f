//! Factors and iterations on an NVIDIA GPU. The driver, cuBLAS, cuSOLVER and cuSPARSE are loaded at run time.
//!
//! Nothing here checks an answer; the `backsolve` crate does, on the CPU. Shapes that do not agree cause a panic.

mod array;
mod call;
mod dense;
mod device;
mod fault;
mod gpu;
mod iteration;
mod sparse;
mod staging;
mod vectors;

pub use array::Array;
pub use dense::{DenseFactors, Kind};
pub use fault::Fault;
pub use gpu::Gpu;
pub use sparse::SparseMatrix;
pub use vectors::Vectors;
