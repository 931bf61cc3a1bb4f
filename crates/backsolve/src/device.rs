//! Which calls a device serves. What the GPU lacks is refused, and never run on the CPU instead.

use crate::{Device, Error, Method, Report, Solver};
use std::fmt::Display;

impl Solver<'_> {
    /// For the device `cuda`: refuses a method that it lacks, and opens it.
    #[cold]
    pub(crate) fn require_gpu(&self) -> Result<(), Error> {
        let method = self.method;
        if !(matches!(method, Method::Auto | Method::Lu | Method::Cholesky | Method::Qr)
            || method.is_iterative())
        {
            self.require_cpu(format_args!("the method {method}"))?;
        }
        #[cfg(feature = "cuda")]
        return Ok(backsolve_cuda::Gpu::open().map(drop)?);
        #[cfg(not(feature = "cuda"))]
        Err(Error::Unavailable(self.device))
    }

    /// Refuses any other device for `work` that only the CPU does.
    pub(crate) fn require_cpu(&self, work: impl Display) -> Result<(), Error> {
        match self.device {
            Device::Cpu => Ok(()),
            _ if cfg!(feature = "cuda") => {
                Err(Error::Gpu(format!("it does not serve {work}; use device cpu")))
            }
            device => Err(Error::Unavailable(device)),
        }
    }
}

impl Report {
    /// The same, for work that ran on `device`.
    pub(crate) fn on(self, device: Device) -> Report {
        if device == Device::Cpu { self } else { Report { kernels: device.name(), ..self } }
    }
}
