//! A sparse solve on a cluster: the iteration of one machine over spread vectors, or else dense spread factors.

use super::{Exchange, explained};
use crate::cluster::solve::has_spread_factors;
use crate::cluster::{Cluster, slowest};
use crate::input::{copy_of_exactly, require_finite, require_rows};
use crate::sparse::{Budget, Unfinished, expanded, strategy};
use crate::{
    AsMatrix, AsSparse, Element, Error, Iteration, Layout, Mat, MatRef, Method, Report, Solution, Solver,
};
use backsolve_cluster::Spread;
use backsolve_cluster::sparse::Split;
use backsolve_core::MatMut;
use backsolve_dense::Engine;
use backsolve_sparse::{Border, Csr};

impl Solver<'_> {
    /// Solves AX = B for a sparse A, on all ranks of `cluster`. `a` has this rank's rows of A, perhaps none, which
    /// follow those of the ranks before it. `b` and the solution have the same rows.
    ///
    /// `Lu`, `Cholesky` and `Qr` use dense factors, as `Auto` does for a small matrix or after a failed iteration.
    ///
    /// # Errors
    /// Those of [`Solver::solve_sparse`]; [`Error::BadOption`] for another direct method; and [`Error::NoWindows`] if
    /// [`Exchange::Push`] cannot run. A best iterate has this rank's rows.
    pub fn solve_sparse_on<T: Element>(
        &self,
        cluster: &Cluster,
        a: impl AsSparse<T>,
        b: impl AsMatrix<T>,
    ) -> Result<Solution<T>, Error> {
        self.iteration().solve_sparse_on(cluster, a, b)
    }
}

impl<T: Element> Iteration<'_, T> {
    /// As [`Solver::solve_sparse_on`]. A guess and a preconditioner are for this rank's rows. Any rank may have a
    /// callback, whose `Break` stops all.
    pub fn solve_sparse_on(
        &self,
        cluster: &Cluster,
        a: impl AsSparse<T>,
        b: impl AsMatrix<T>,
    ) -> Result<Solution<T>, Error> {
        let (b, extras) =
            (b.as_matrix(), Iteration { solver: cluster.on_own_threads(&self.solver), ..*self });
        let (mut outcome, ranks) = cluster.together(|| {
            extras.solver.require_cpu("clusters")?;
            let solved = extras.solver.run(b.rows(), b, |engine, x| {
                let a = a.to_csr(engine.team)?;
                Job::new(cluster, extras, engine, &a, b)?.solve(x.view_mut())
            });
            // All ranks come to this error together, and each keeps its own rows of the best iterate.
            if let Err(Error::Unfinished(_)) = solved { Ok(solved) } else { solved.map(Ok) }
        })?;
        if let Some(report) = Report::within(outcome.as_mut().map(|solution| &mut solution.report)) {
            (report.seconds, report.ranks) = (slowest(&ranks), ranks);
        }
        outcome
    }
}

/// A system that has passed its checks on all ranks.
struct Job<'a, T: Element> {
    cluster: &'a Cluster,
    extras: Iteration<'a, T>,
    engine: Engine<'a>,
    split: Split,
    a: &'a Csr<'a, T>,
    b: MatRef<'a, T>,
    /// That of all ranks together.
    memory_limit: usize,
}

impl<'a, T: Element> Job<'a, T> {
    fn new(
        cluster: &'a Cluster,
        extras: Iteration<'a, T>,
        engine: Engine<'a>,
        a: &'a Csr<'a, T>,
        b: MatRef<'a, T>,
    ) -> Result<Self, Error> {
        let solver = extras.solver;
        let Solver { method, precision, preconditioner, tolerance, max_iterations, restart, .. } = solver;
        let names = (method.name(), precision.name(), preconditioner.name(), cluster.exchange.name());
        let limits = (tolerance.map(f64::to_bits), max_iterations, restart, solver.allow_ill_conditioned);
        cluster.require_same(
            "the options and B's columns",
            (names, limits, extras.preconditioner.is_some(), b.cols()),
        )?;
        if !(method.is_iterative() || has_spread_factors(method)) {
            let methods = "auto, cg, minres, gmres, bicgstab, lu, cholesky and qr";
            return Err(Error::BadOption(format!("a cluster has the methods {methods} for a sparse matrix")));
        } else if cluster.exchange != Exchange::Auto && method != Method::Auto && !method.is_iterative() {
            return Err(Error::BadOption(format!(
                "method {method} takes no exchange: use cg, minres, gmres, bicgstab or auto"
            )));
        }
        let split = cluster.checked_split(a)?;
        require_rows(a.rows(), b)?;
        cluster.with_global_row(&split, require_finite("B", b).and_then(|()| extras.check(b)))?;
        let own_limit =
            solver.memory_limit.unwrap_or(solver.memory_limit_in_bytes() / cluster.hosts.neighbours);
        let least = cluster.network.gather_all(own_limit)?.into_iter().min().unwrap_or(0);
        Ok(Job { cluster, extras, engine, split, a, b, memory_limit: least.saturating_mul(cluster.size()) })
    }

    fn solve(&self, mut x: MatMut<'_, T>) -> Result<Report, Error> {
        let solver = self.extras.solver;
        if self.split.order() == 0 {
            return Ok(Report::of_nothing::<T>(self.engine));
        } else if !(solver.method == Method::Auto || solver.method.is_iterative()) {
            return self.factor(x);
        }
        match self.iterate_evenly(x.view_mut()) {
            Ok(Some(report)) => Ok(report),
            Ok(None) => self.factor(x),
            Err(Error::Unfinished(unfinished)) if !unfinished.is_final(&solver) => {
                unfinished.followed_by::<T, _>(self.factor(x), |report| report)
            }
            Err(error) => Err(error),
        }
    }

    /// Deals the rows again first if they are uneven, unless the caller's preconditioner is tied to them.
    fn iterate_evenly(&self, mut x: MatMut<'_, T>) -> Result<Option<Report>, Error> {
        let Job { cluster, extras, engine, ref split, a, b, .. } = *self;
        let Some(even) = split.evened(&cluster.network, a)?.filter(|_| extras.preconditioner.is_none())
        else {
            return self.iterate(x);
        };
        let (a, b) =
            (split.move_rows(&cluster.network, &even, engine.team, a)?, cluster.moved([split, &even], b)?);
        extras.start(engine, x.view_mut());
        let guess = cluster.moved([split, &even], x.view())?;
        let mut even_x = Mat::new(b.rows(), b.cols(), Layout::ColMajor)?;
        let job = Job { extras: extras.guess(&guess), split: even.clone(), a: &a, b: b.view(), ..*self };
        let mut outcome = job.iterate(even_x.view_mut());
        if let Ok(Some(_)) | Err(Error::Unfinished(_)) = outcome {
            cluster.move_into([&even, split], x.view_mut(), even_x.view())?;
        }
        if let Err(Error::Unfinished(unfinished)) = &mut outcome {
            **unfinished = Unfinished::new(
                unfinished.stop,
                unfinished.report.clone(),
                copy_of_exactly(engine, x.view())?,
            );
        }
        outcome
    }

    /// `None` if factors are the better start.
    fn iterate(&self, x: MatMut<'_, T>) -> Result<Option<Report>, Error> {
        let Job { cluster, extras, engine, b, .. } = *self;
        let (rim, a) = cluster.joined(self.split.clone(), engine.team, self.a)?;
        let peers = Border::<T>::peers(&rim);
        let (traits, [nonzeros]) = (a.traits(engine.team).among(&peers), peers.counts([a.nonzeros()]));
        let budget = Budget::with_dense_factors((self.split.order(), nonzeros), self.memory_limit, b.cols());
        if !(extras.is_wanted() || cluster.exchange != Exchange::Auto) {
            if traits.sizes.0 == 0.0 {
                return Err(Error::Singular { rcond: 0.0 });
            } else if !budget.favours_iteration(&traits)? {
                return Ok(None);
            }
        }
        let mut outcome =
            explained(&rim, strategy::solve(&extras, engine, (&a, &rim, &traits), &budget, (b, x)));
        if let Some(report) = Report::within(outcome.as_mut()) {
            report.exchange = Some(cluster.exchange.settled_as(rim.scheme()));
        }
        outcome.map(Some)
    }

    fn factor(&self, x: MatMut<'_, T>) -> Result<Report, Error> {
        let (&Job { cluster, engine, .. }, n) = (self, self.split.order());
        let solver = self.extras.solver.without_preconditioner();
        // The entries, and factors of up to their size.
        let (bytes, limit) = ((2 * size_of::<T>() * n).saturating_mul(n), self.memory_limit);
        if bytes > limit {
            return Err(Error::FactorsTooLarge { method: solver.method, bytes, limit });
        }
        let (share, full) = (cluster.whole_rows(self.a.rows())?, expanded(self.a)?);
        solver.solve_spread(engine, (cluster, &share), Spread::new(&share.frame, full.view()), (self.b, x))
    }
}
