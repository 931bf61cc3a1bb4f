//! The NAS CG benchmark, on a solver's threads.

use crate::{Error, Solver};
use backsolve_sparse::nas::{Class, Run};

impl Solver<'_> {
    /// Runs the CG kernel of the NAS Parallel Benchmarks, on the product and the CG that every solve uses.
    pub fn nas_cg(&self, class: &Class) -> Result<Run, Error> {
        self.with_engine(|engine| Ok(class.run(engine)?))
    }
}
