//! A solve on a cluster. Vectors are whole on every rank, with the same bits, so each rank climbs the same ladder.

use super::{Cluster, Exchange, Share, slowest};
use crate::input::{copy_if_scattered, require_finite, require_finite_in};
use crate::ladder::{self, Failure};
use crate::matrix::Matrix;
use crate::plan::Plan;
use crate::system::Scaled;
use crate::{
    AsMatrix, Element, Error, Layout, Mat, MatRef, Method, Precision, Report, Setback, Solution, Solver, many,
};
use backsolve_cluster::Spread;
use backsolve_core::MatMut;
use backsolve_dense::Engine;
use backsolve_iterate::backward_error_limit;

/// The columns of B that a rank holds whole at one time.
const COLUMNS: usize = 128;

impl Solver<'_> {
    /// Solves AX = B on all ranks of `cluster`. `a` has this rank's rows and columns of A, and `b` its rows of B, as
    /// `share` lists them. The solution has its rows of X. The method may be `Auto`, `Lu`, `Cholesky` or `Qr`.
    ///
    /// # Errors
    /// Those of [`Solver::solve`], with rows and columns counted in the whole matrix; and [`Error::BadOption`] for
    /// another method, a part of the wrong shape, or a share of another cluster.
    pub fn solve_on<T: Element>(
        &self,
        cluster: &Cluster,
        share: &Share,
        a: impl AsMatrix<T>,
        b: impl AsMatrix<T>,
    ) -> Result<Solution<T>, Error> {
        let (a, b, solver) = (a.as_matrix(), b.as_matrix(), cluster.on_own_threads(self));
        let (mut solution, ranks) = cluster.together(|| {
            solver.require_cpu("clusters")?;
            solver.require_fit_for_dense(cluster, share, a, b)?;
            solver.run(b.rows(), b, |engine, x| {
                let gathered = copy_if_scattered(engine, a)?;
                let a = Spread::new(&share.frame, gathered.as_ref().map_or(a, Mat::view));
                require_finite_sides(cluster, a, b)?;
                solver.solve_spread(engine, (cluster, share), a, (b, x.view_mut()))
            })
        })?;
        (solution.report.seconds, solution.report.ranks) = (slowest(&ranks), ranks);
        Ok(solution)
    }

    fn require_fit_for_dense<T: Element>(
        &self,
        cluster: &Cluster,
        share: &Share,
        a: MatRef<'_, T>,
        b: MatRef<'_, T>,
    ) -> Result<(), Error> {
        let Solver { method, precision, allow_ill_conditioned, .. } = *self;
        let call = (method.name(), precision.name(), allow_ill_conditioned, cluster.tactics);
        cluster.require_same(
            "the options, the type, the layout and B's columns",
            (call, T::NAME, share.frame.layout(), b.cols()),
        )?;
        cluster.require_shape(share, "A", a.shape(), share.cols().len())?;
        cluster.require_shape(share, "B", b.shape(), b.cols())?;
        if !has_spread_factors(method)
            || self.iteration::<T>().is_wanted()
            || cluster.exchange != Exchange::Auto
        {
            let rule = "has the methods auto, lu, cholesky and qr, and no preconditioner or exchange";
            return Err(Error::BadOption(format!("for a dense matrix a cluster {rule}")));
        }
        Ok(())
    }

    pub(super) fn solve_spread<T: Element>(
        &self,
        engine: Engine<'_>,
        (cluster, share): (&Cluster, &Share),
        a: Spread<'_, T>,
        (b, mut x): (MatRef<'_, T>, MatMut<'_, T>),
    ) -> Result<Report, Error> {
        let n = share.order();
        if n == 0 {
            return Ok(Report::of_nothing::<T>(engine));
        }
        let frame =
            if share.suits_factors { share.frame.clone() } else { cluster.frame_for_factors(self, n)? };
        if cluster.tactics.schedule == super::Schedule::Rows && frame.layout().grid().cols > 1 {
            return Err(Error::BadOption("the share was not made for the schedule by rows".into()));
        }
        let plan = Plan::Spread { frame: &frame, tactics: cluster.tactics, is_remote: !cluster.hosts.is_one };
        let solver = if b.cols() > COLUMNS { self.precision(Precision::Full) } else { *self };
        let mut found = None;
        for cols in (0..b.cols().max(1)).step_by(COLUMNS).map(|first| first..b.cols().min(first + COLUMNS)) {
            let (mut whole_b, mut whole_x) =
                (Mat::new(n, cols.len(), Layout::ColMajor)?, Mat::new(n, cols.len(), Layout::ColMajor)?);
            share.frame.assemble(0, b.block(.., cols.clone()), whole_b.view_mut())?;
            let sides = (whole_b.view(), whole_x.view_mut());
            match &mut found {
                None => found = Some(ladder::climb(&solver, engine, (Matrix::Spread(a), &plan), sides)?),
                Some((report, summit)) => {
                    let system = Scaled::new(engine, Matrix::Spread(a), &summit.balance, &*summit.factors);
                    let quality =
                        many::solve(system, false, sides).map_err(|failure| final_error::<T>(failure, n))?;
                    report.absorb(&Report {
                        backward_error: quality.backward_error,
                        iterations: quality.iterations,
                        ..report.clone()
                    });
                }
            }
            x.view_mut().block(.., cols).update(|i, col, _| whole_x[(share.rows()[i], col)]);
        }
        Ok(found.expect("there is a first block of columns").0)
    }
}

pub(super) fn has_spread_factors(method: Method) -> bool {
    matches!(method, Method::Auto | Method::Lu | Method::Cholesky | Method::Qr)
}

/// For factors that have passed the probe and a hundred columns, and so are not worth replacing.
fn final_error<T: Element>(failure: Failure, n: usize) -> Error {
    let backward_error = match failure {
        Failure::Final(error) => return error,
        Failure::Setback(Setback::Stalled { backward_error }) => backward_error,
        _ => f64::NAN,
    };
    Error::NotConverged { backward_error, limit: backward_error_limit::<T>(n) }
}

/// B is often made from A, so a fault of A on any rank comes first.
fn require_finite_sides<T: Element>(
    cluster: &Cluster,
    a: Spread<'_, T>,
    b: MatRef<'_, T>,
) -> Result<(), Error> {
    let own = require_finite("B", b);
    if cluster.network.gather_all(u8::from(own.is_err()))?.contains(&1) {
        require_finite_in("A", Matrix::Spread(a))?;
        cluster.network.gather_all(0u8)?;
    }
    own.map_err(|error| match error {
        Error::NotFinite { operand, row, col, value } => {
            Error::NotFinite { operand, row: a.frame.own_rows()[row], col, value }
        }
        error => error,
    })
}
