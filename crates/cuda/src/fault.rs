//! What can go wrong with the GPU.

/// Why the GPU cannot do its part. The matrix is never the cause, but by its size.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum Fault {
    /// There is no driver.
    #[error("NVIDIA's driver (libcuda) was not found")]
    NoDriver,
    /// A library, or one that it needs, is missing.
    #[error(
        "{0} could not be loaded; install CUDA 12 or 13, or add its libraries' folder to LD_LIBRARY_PATH"
    )]
    NoLibrary(&'static str),
    /// A library lacks this function.
    #[error("the CUDA that was found has no {0}; version 12 or later is needed")]
    NoFunction(&'static str),
    /// CUDA does not work in the child of a process that has started it.
    #[error("this process was forked after CUDA had started; spawn it instead")]
    Forked,
    /// An array has no room.
    #[error("not enough memory on the GPU: an array needs {:.2} MB, and {:.2} MB is free", *.bytes as f64 / 1e6, *.free as f64 / 1e6)]
    OutOfMemory {
        /// The size of the request.
        bytes: usize,
        /// What the GPU has left.
        free: usize,
    },
    /// A count does not fit the libraries' 32-bit integers.
    #[error("{count} {what} are over its limit of {}", i32::MAX)]
    TooMany {
        /// The count.
        count: usize,
        /// What was counted.
        what: &'static str,
    },
    /// A call failed.
    #[error("{reason} (from {function})")]
    Call {
        /// The library's function.
        function: &'static str,
        /// The library's words for its status.
        reason: String,
    },
}

/// A count as the libraries take it.
pub(crate) fn int(count: usize, what: &'static str) -> Result<i32, Fault> {
    i32::try_from(count).map_err(|_| Fault::TooMany { count, what })
}
