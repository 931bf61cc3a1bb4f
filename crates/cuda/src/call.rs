//! Calls into NVIDIA's libraries, with every failure as a [`Fault`].

use crate::Fault;
use backsolve_core::Scalar;
use cudarc::{cublas, cusolver, cusparse, driver};
use std::ffi::CStr;

/// Calls `library::function(…)`, or of four functions that for the scalar type `T`: `f32`, `f64`, `c32`, `c64`.
/// The library must be present. cudarc would panic on a missing function, so that is looked up first.
macro_rules! call {
    ($library:ident::$function:ident $arguments:tt) => {{
        static EXISTS: std::sync::OnceLock<bool> = std::sync::OnceLock::new();
        let name = stringify!($function);
        match *EXISTS.get_or_init(|| cudarc::$library::sys::culib().get::<*const ()>(name).is_ok()) {
            true => $crate::call::Status::checked(cudarc::$library::sys::$function $arguments, name),
            false => Err($crate::Fault::NoFunction(name)),
        }
    }};
    ($library:ident::[$s:ident, $d:ident, $c:ident, $z:ident]<$t:ty> $arguments:tt) => {
        match $crate::call::rank::<$t>() {
            0 => call!($library::$s $arguments),
            1 => call!($library::$d $arguments),
            2 => call!($library::$c $arguments),
            _ => call!($library::$z $arguments),
        }
    };
}

/// A library's name for the scalar type `T`.
macro_rules! data_type {
    ($library:ident, $t:ty) => {{
        use cudarc::$library::sys::cudaDataType_t::*;
        [CUDA_R_32F, CUDA_R_64F, CUDA_C_32F, CUDA_C_64F][$crate::call::rank::<$t>()]
    }};
}

pub(crate) use {call, data_type};

/// The place of `T` among `f32`, `f64`, `c32` and `c64`.
pub(crate) const fn rank<T: Scalar>() -> usize {
    2 * T::COMPLEX as usize + size_of::<T::Real>() / 8
}

/// A scalar that is passed by address. CUDA's complex types are aligned to their whole size.
#[repr(C, align(16))]
pub(crate) struct Aligned<T>(pub T);

impl<T> Aligned<T> {
    pub fn pointer<X>(&mut self) -> *mut X {
        (&raw mut self.0).cast()
    }
}

/// What a library's functions return.
pub(crate) trait Status {
    fn checked(self, function: &'static str) -> Result<(), Fault>;
}

impl Status for driver::sys::CUresult {
    fn checked(self, function: &'static str) -> Result<(), Fault> {
        if self == Self::CUDA_SUCCESS {
            return Ok(());
        }
        let mut text = std::ptr::null();
        // SAFETY: every driver has this function, which gives a static string or none.
        let reason = unsafe {
            let _ = driver::sys::cuGetErrorString(self, &mut text);
            (!text.is_null()).then(|| CStr::from_ptr(text).to_string_lossy().into_owned())
        };
        Err(Fault::Call { function, reason: reason.unwrap_or_else(|| format!("CUDA error {}", self as u32)) })
    }
}

macro_rules! status_by_name {
    ($($status:ty),*) => {$(
        impl Status for $status {
            fn checked(self, function: &'static str) -> Result<(), Fault> {
                if self as u32 == 0 { Ok(()) } else { Err(Fault::Call { function, reason: format!("{self:?}") }) }
            }
        }
    )*};
}

status_by_name!(
    cublas::sys::cublasStatus_t,
    cusolver::sys::cusolverStatus_t,
    cusparse::sys::cusparseStatus_t
);
