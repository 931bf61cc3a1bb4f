//! The options, and the calls that take them.

use crate::input::{blame_input, copy_if_scattered, require_finite, require_rows, require_square};
use crate::matrix::Matrix;
use crate::route::Route;
use crate::{
    AsMatrix, Device, Element, Error, Layout, Mat, MatRef, Method, Precision, Preconditioner, Report,
    Solution,
};
use backsolve_core::{MatMut, Team};
use backsolve_dense::{Engine, Watch};
use std::ops::ControlFlow;
use std::time::Instant;

/// Options for a solve. The defaults suit nearly every use.
///
/// ```
/// use backsolve::{Method, Precision, Solver};
///
/// let solver = Solver::new().method(Method::Qr).precision(Precision::Full).threads(1);
/// assert_eq!(solver.solve([[2.0, 0.0], [0.0, 4.0]], [2.0, 2.0])?.x.as_slice(), [1.0, 0.5]);
/// # Ok::<(), backsolve::Error>(())
/// ```
#[derive(Clone, Copy, Default)]
#[must_use]
pub struct Solver<'a> {
    pub(crate) method: Method,
    pub(crate) precision: Precision,
    pub(crate) allow_ill_conditioned: bool,
    pub(crate) threads: Option<usize>,
    pub(crate) tolerance: Option<f64>,
    pub(crate) preconditioner: Preconditioner,
    pub(crate) max_iterations: Option<usize>,
    pub(crate) restart: Option<usize>,
    pub(crate) memory_limit: Option<usize>,
    pub(crate) device: Device,
    progress: Option<&'a (dyn Fn(f64) -> ControlFlow<()> + Sync)>,
}

impl<'a> Solver<'a> {
    /// The default options.
    pub fn new() -> Self {
        Self::default()
    }

    /// The method. One that does not fit the matrix gives [`Error::WrongMethod`].
    pub fn method(self, method: Method) -> Self {
        Solver { method, ..self }
    }

    /// The precision of the factors.
    pub fn precision(self, precision: Precision) -> Self {
        Solver { precision, ..self }
    }

    /// The most threads to use, at least one. The default is `BACKSOLVE_NUM_THREADS`, else `OMP_NUM_THREADS`,
    /// else the CPUs that the process may use.
    pub fn threads(self, threads: usize) -> Self {
        Solver { threads: Some(threads), ..self }
    }

    /// The relative residual at which an iterative method may stop. Direct methods do not stop early.
    pub fn tolerance(self, tolerance: f64) -> Self {
        Solver { tolerance: Some(tolerance), ..self }
    }

    /// The preconditioner of an iterative method.
    pub fn preconditioner(self, preconditioner: Preconditioner) -> Self {
        Solver { preconditioner, ..self }
    }

    /// The most iterations on each right-hand side. The default is 10n + 1000, and ends sooner on stagnation.
    pub fn max_iterations(self, iterations: usize) -> Self {
        Solver { max_iterations: Some(iterations), ..self }
    }

    /// The steps between restarts of GMRES, at least one. The default is 30.
    pub fn restart(self, steps: usize) -> Self {
        Solver { restart: Some(steps), ..self }
    }

    /// The most bytes that factors of a sparse matrix may take. The default is three quarters of the memory of the
    /// machine or the container. On a cluster it is for each rank, and the ranks of a host share the default. On a
    /// GPU the default is at most its memory.
    pub fn memory_limit(self, bytes: usize) -> Self {
        Solver { memory_limit: Some(bytes), ..self }
    }

    pub(crate) fn memory_limit_in_bytes(&self) -> usize {
        self.memory_limit.unwrap_or_else(|| {
            let limit = backsolve_core::memory_limit() / 4 * 3;
            #[cfg(feature = "cuda")]
            if self.device == Device::Cuda {
                return backsolve_cuda::Gpu::open().map_or(limit, |gpu| limit.min(gpu.memory()));
            }
            limit
        })
    }

    pub(crate) fn without_preconditioner(self) -> Self {
        self.preconditioner(Preconditioner::Auto)
    }

    pub(crate) fn require_use_for_preconditioner(&self) -> Result<(), Error> {
        let method = self.method;
        if method == Method::Auto || method.is_iterative() {
            return Ok(());
        }
        Err(Error::BadOption(format!(
            "method {method} takes no preconditioner: use cg, minres, gmres, bicgstab or auto"
        )))
    }

    /// Where to compute. A call that the device does not serve is an error.
    pub fn device(self, device: Device) -> Self {
        Solver { device, ..self }
    }

    /// Whether to give the backward-stable answer even where the condition is over 1/u.
    /// It may then have no correct digit.
    pub fn allow_ill_conditioned(self, allow_ill_conditioned: bool) -> Self {
        Solver { allow_ill_conditioned, ..self }
    }

    /// A callback for long work. It gets the fraction done of the current step, on the caller's thread, and
    /// `Break` ends the call with [`Error::Interrupted`].
    pub fn on_progress(self, callback: &'a (dyn Fn(f64) -> ControlFlow<()> + Sync)) -> Self {
        Solver { progress: Some(callback), ..self }
    }

    /// The options that matter to kept factors.
    pub(crate) fn for_kept_factors(self) -> Solver<'static> {
        let Solver { method, precision, allow_ill_conditioned, threads, device, memory_limit, .. } = self;
        Solver {
            method,
            precision,
            allow_ill_conditioned,
            threads,
            device,
            memory_limit,
            ..Solver::default()
        }
    }

    /// Solves AX = B for a square A. Neither is changed.
    pub fn solve<T: Element>(&self, a: impl AsMatrix<T>, b: impl AsMatrix<T>) -> Result<Solution<T>, Error> {
        let (a, b) = (a.as_matrix(), b.as_matrix());
        require_square(a.shape())?;
        require_rows(a.rows(), b)?;
        self.run(b.rows(), b, |engine, x| self.solve_into(engine, a, (b, x.view_mut())))
    }

    /// Solves a system whose shapes agree.
    pub(crate) fn solve_into<T: Element>(
        &self,
        engine: Engine<'_>,
        a: MatRef<'_, T>,
        (b, x): (MatRef<'_, T>, MatMut<'_, T>),
    ) -> Result<Report, Error> {
        if a.is_empty() {
            return Ok(Report::of_nothing::<T>(engine));
        }
        if self.iteration::<T>().is_wanted() {
            return self.iteration().solve_stored(engine, Matrix::Full(a), (b, x));
        }
        let gathered = copy_if_scattered(engine, a)?;
        let route = Route { solver: *self, engine, keeps_factors: false };
        let solve = || route.solve_full(gathered.as_ref().map_or(a, Mat::view), (b, x));
        // While that is cheap, a fault in B is found before the work.
        let scanned = if b.cols() <= 1 + a.rows() / 64 { require_finite("B", b) } else { Ok(()) };
        Ok(scanned.and_then(|()| solve()).map_err(|error| blame_input(error, Matrix::Full(a), b))?.report)
    }

    /// Times `work` as it fills in an X with `rows` rows, and the columns and layout of `b`.
    pub(crate) fn run<T: Element>(
        &self,
        rows: usize,
        b: MatRef<'_, T>,
        work: impl FnOnce(Engine<'_>, &mut Mat<T>) -> Result<Report, Error>,
    ) -> Result<Solution<T>, Error> {
        self.with_engine(|engine| {
            let start = Instant::now();
            let mut x = Mat::new(rows, b.cols(), Layout::of(b))?;
            let mut outcome = work(engine, &mut x);
            if let Some(report) = Report::within(outcome.as_mut()) {
                report.seconds = start.elapsed().as_secs_f64();
            }
            Ok(Solution { x, report: outcome? })
        })
    }

    /// Checks the options, and runs `work` on what they ask for.
    pub(crate) fn with_engine<R>(
        &self,
        work: impl FnOnce(Engine<'_>) -> Result<R, Error>,
    ) -> Result<R, Error> {
        if self.threads == Some(0) {
            return Err(Error::BadOption("threads must be at least 1".into()));
        }
        if let Some(tolerance) =
            self.tolerance.filter(|&tolerance| !(tolerance > 0.0 && tolerance.is_finite()))
        {
            return Err(Error::BadOption(format!("tol must be positive and finite, not {tolerance}")));
        }
        if self.restart == Some(0) {
            return Err(Error::BadOption("restart must be at least 1".into()));
        }
        if self.preconditioner != Preconditioner::Auto {
            self.require_use_for_preconditioner()?;
        }
        if self.device != Device::Cpu {
            self.require_gpu()?;
        }
        let watch = self.progress.map(Watch::new);
        let team = self.threads.map_or_else(Team::default, Team::new);
        work(Engine { watch: watch.as_ref(), ..Engine::new(team) })
    }
}
