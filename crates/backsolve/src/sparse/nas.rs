//! The NAS CG benchmark, on a solver's threads or device.

use crate::{Error, Solver};
use backsolve_sparse::nas::{Class, Run};

impl Solver<'_> {
    /// Runs the CG kernel of the NAS Parallel Benchmarks, on the product and the CG that every solve uses.
    pub fn nas_cg(&self, class: &Class) -> Result<Run, Error> {
        #[cfg(feature = "cuda")]
        if self.device == crate::Device::Cuda {
            return self.with_engine(|engine| on_gpu(engine, class));
        }
        self.with_engine(|engine| Ok(class.run(engine)?))
    }
}

#[cfg(feature = "cuda")]
fn on_gpu(engine: backsolve_dense::Engine<'_>, class: &Class) -> Result<Run, Error> {
    let (gpu, rows) = (backsolve_cuda::Gpu::open()?, class.rows(engine.team, 0..class.order)?);
    let a = backsolve_cuda::SparseMatrix::new(&gpu, &rows)?;
    let steps = (a.space().copy_of(&vec![1.0; class.order]))
        .and_then(|ones| class.time_steps(engine, (a.space(), &a), &ones, || Ok(())));
    gpu.check()?;
    Ok(class.judge(steps?, rows.nonzeros(), "rows"))
}
