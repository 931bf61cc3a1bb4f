//! The process's connection to the GPU: one stream, and the libraries' handles on it.

use crate::Fault;
use crate::call::call;
use crate::staging::Staging;
use cudarc::cublas::sys::cublasHandle_t;
use cudarc::cusolver::sys::{cusolverDnHandle_t, cusolverDnParams_t};
use cudarc::cusparse::sys::cusparseHandle_t;
use cudarc::driver::sys::{CUcontext, CUdevice_attribute, CUstream, CUstream_flags};
use std::marker::PhantomData;
use std::ptr::null_mut;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};
use std::sync::{Mutex, OnceLock, PoisonError};

/// The first GPU that the process can see. It is opened once, and stays open, since that takes far longer than most solves.
pub(crate) struct Device {
    context: CUcontext,
    pub stream: CUstream,
    pub memory: usize,
    /// By what factor it is faster in single precision than in double.
    pub single_over_double: i32,
    tools: Mutex<Tools>,
}

// SAFETY: any thread may use a context and a stream, and the lock lets one at a time use the rest.
unsafe impl Sync for Device {}
// SAFETY: nothing in it belongs to the thread that made it.
unsafe impl Send for Device {}

/// What one thread at a time may use. All of it works on the device's stream.
pub(crate) struct Tools {
    pub blas: cublasHandle_t,
    pub solver: cusolverDnHandle_t,
    pub params: cusolverDnParams_t,
    pub sparse: cusparseHandle_t,
    pub staging: Staging,
}

impl Device {
    pub fn get() -> Result<&'static Device, Fault> {
        static DEVICE: OnceLock<Device> = OnceLock::new();
        static OPENING: Mutex<()> = Mutex::new(());
        // SAFETY: loading NVIDIA's driver has no preconditions.
        if DEVICE.get().is_none() && !unsafe { cudarc::driver::sys::is_culib_present() } {
            return Err(Fault::NoDriver);
        }
        require_first_process()?;
        // A failure is not kept, since memory that is short now may be free later.
        let _alone = OPENING.lock().unwrap_or_else(PoisonError::into_inner);
        match DEVICE.get() {
            Some(device) => Ok(device),
            None => Device::open().map(|device| DEVICE.get_or_init(|| device)),
        }
    }

    fn open() -> Result<Device, Fault> {
        let (mut device, mut memory, mut single_over_double) = (0, 0, 0);
        let (mut context, mut stream) = (null_mut(), null_mut());
        let ratio = CUdevice_attribute::CU_DEVICE_ATTRIBUTE_SINGLE_TO_DOUBLE_PRECISION_PERF_RATIO;
        // SAFETY: the driver is present, and each call fills in a local that the next ones take.
        unsafe {
            call!(driver::cuInit(0))?;
            call!(driver::cuDeviceGet(&mut device, 0))?;
            call!(driver::cuDeviceTotalMem_v2(&mut memory, device))?;
            call!(driver::cuDeviceGetAttribute(&mut single_over_double, ratio, device))?;
            require_libraries()?;
            // PyTorch, CuPy and JAX share this context. Another would take some hundred MB.
            call!(driver::cuDevicePrimaryCtxRetain(&mut context, device))?;
            let _current = Current::new(context)?;
            call!(driver::cuStreamCreate(&mut stream, CUstream_flags::CU_STREAM_NON_BLOCKING as u32))?;
            Ok(Device { context, stream, memory, single_over_double, tools: Mutex::new(Tools::new(stream)?) })
        }
    }

    /// Lets this thread call the driver.
    pub fn enter(&self) -> Result<Current, Fault> {
        require_first_process()?;
        // SAFETY: the context is never released.
        unsafe { Current::new(self.context) }
    }

    /// Waits for this thread's turn with the tools. `work` must not ask for another.
    pub fn with_tools<R>(&self, work: impl FnOnce(&mut Tools) -> Result<R, Fault>) -> Result<R, Fault> {
        let _current = self.enter()?;
        work(&mut self.tools.lock().unwrap_or_else(PoisonError::into_inner))
    }
}

impl Tools {
    /// # Safety
    /// The libraries are present, and the context of `stream` is current.
    unsafe fn new(stream: CUstream) -> Result<Tools, Fault> {
        let (mut blas, mut solver, mut params, mut sparse) = (null_mut(), null_mut(), null_mut(), null_mut());
        // SAFETY: each handle is made before it is used.
        unsafe {
            call!(cublas::cublasCreate_v2(&mut blas))?;
            call!(cublas::cublasSetStream_v2(blas, stream.cast()))?;
            call!(cusolver::cusolverDnCreate(&mut solver))?;
            call!(cusolver::cusolverDnSetStream(solver, stream.cast()))?;
            call!(cusolver::cusolverDnCreateParams(&mut params))?;
            call!(cusparse::cusparseCreate(&mut sparse))?;
            call!(cusparse::cusparseSetStream(sparse, stream.cast()))?;
            Ok(Tools { blas, solver, params, sparse, staging: Staging::new(stream)? })
        }
    }
}

/// Each comes after those that it needs, so the first one missing is the one named.
fn require_libraries() -> Result<(), Fault> {
    let libraries: [(_, unsafe fn() -> bool); 3] = [
        ("libcublas", cudarc::cublas::sys::is_culib_present),
        ("libcusparse", cudarc::cusparse::sys::is_culib_present),
        ("libcusolver", cudarc::cusolver::sys::is_culib_present),
    ];
    // SAFETY: loading NVIDIA's libraries has no preconditions.
    let missing = libraries.into_iter().find(|(_, is_present)| !unsafe { is_present() });
    missing.map_or(Ok(()), |(name, _)| Err(Fault::NoLibrary(name)))
}

/// This comes before any lock, which a forked child could find held for ever.
fn require_first_process() -> Result<(), Fault> {
    static FIRST: AtomicU32 = AtomicU32::new(0);
    let own = std::process::id();
    match FIRST.compare_exchange(0, own, Relaxed, Relaxed) {
        Err(first) if first != own => Err(Fault::Forked),
        _ => Ok(()),
    }
}

/// While it lives, our context is this thread's current one. Then the caller's own is again, with its choice of GPU.
pub(crate) struct Current(PhantomData<CUcontext>);

impl Current {
    /// # Safety
    /// `context` is alive.
    unsafe fn new(context: CUcontext) -> Result<Current, Fault> {
        // SAFETY: as required.
        unsafe { call!(driver::cuCtxPushCurrent_v2(context)) }.map(|()| Current(PhantomData))
    }
}

impl Drop for Current {
    fn drop(&mut self) {
        // SAFETY: this thread pushed one.
        let _ = unsafe { call!(driver::cuCtxPopCurrent_v2(&mut null_mut())) };
    }
}
