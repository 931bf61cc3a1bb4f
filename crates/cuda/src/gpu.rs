//! One solve's use of the GPU.

use crate::Fault;
use crate::device::{Device, Tools};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

/// The GPU, with the first fault of the work that was done through this handle or its clones.
///
/// Solves and vector operations cannot return errors. After a fault they give NaN or stop the iteration, and whoever
/// started them must [`check`](Self::check) before it trusts any outcome.
#[derive(Clone)]
pub struct Gpu {
    pub(crate) device: &'static Device,
    fault: Arc<Mutex<Option<Fault>>>,
}

impl Gpu {
    /// A handle with no fault. The first call loads the libraries.
    pub fn open() -> Result<Gpu, Fault> {
        Ok(Gpu { device: Device::get()?, fault: Arc::default() })
    }

    /// All of its memory, in bytes.
    pub fn memory(&self) -> usize {
        self.device.memory
    }

    /// Whether double precision has less than half the rate of single, as on most GPUs that are not made for servers.
    pub fn has_slow_doubles(&self) -> bool {
        self.device.single_over_double > 2
    }

    /// The first fault, if there has been one.
    pub fn check(&self) -> Result<(), Fault> {
        self.fault().clone().map_or(Ok(()), Err)
    }

    pub(crate) fn fault(&self) -> MutexGuard<'_, Option<Fault>> {
        self.fault.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// The result of `work`, or `None` with its fault kept.
    pub(crate) fn attempt<R>(&self, work: impl FnOnce(&mut Tools) -> Result<R, Fault>) -> Option<R> {
        self.device.with_tools(work).map_err(|fault| _ = self.fault().get_or_insert(fault)).ok()
    }
}
