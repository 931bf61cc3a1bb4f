//! Iterates on the columns of B in turn. After a failure another method can take over from the best iterate.

use super::Unfinished;
use super::iteration::{Iteration, Step};
use super::judge::{Column, Seen};
use super::map::Foreign;
use super::scaling::{Scaling, Shifted, shift};
use crate::input::copy_of_exactly;
use crate::{Element, Error, MatRef, Method, Preconditioner, Report, Scalar, Stop};
use backsolve_core::{Buffer, MatMut, c64};
use backsolve_dense::Engine;
use backsolve_iterate::{
    self as iterate, Abort, Converged, End, Goal, Host, Judge, Krylov, Operator, Pace, Preconditioned, Space,
    backward_error_limit,
};
use std::cell::RefCell;

const RESTART: usize = 30;
/// A multigrid cycle that has not halved the residual in this many iterations never will.
const IDLE_CYCLES: usize = 100;

/// The iterations allowed on one column of so many rows, unless the caller `asked` for a number.
pub(crate) fn most_iterations(asked: Option<usize>, rows: usize) -> usize {
    asked.unwrap_or(rows.saturating_mul(10).saturating_add(1000))
}

/// One method with one preconditioner.
pub(super) struct Stage<'a, T: Scalar> {
    pub method: Method,
    pub a: &'a dyn Operator<Host<T>>,
    /// [`Preconditioner::Auto`] stands for the caller's own.
    pub preconditioner: Preconditioner,
    /// Ours, unless there is none or it broke down.
    pub built: Option<&'a dyn Operator<Host<T>>>,
    /// Takes the pace, the columns that are finished, and this stage's iterations on all of them.
    pub is_too_slow: &'a dyn Fn(Pace, usize, usize) -> bool,
    /// The same matrix, if the iteration is to run there.
    #[cfg(feature = "cuda")]
    pub on_gpu: Option<&'a backsolve_cuda::SparseMatrix<T>>,
}

impl<T: Scalar> Stage<'_, T> {
    fn converge(
        &self,
        iteration: &iterate::Iteration<'_, Host<T>>,
        x: &mut Buffer<T>,
    ) -> Result<Converged, Error> {
        #[cfg(feature = "cuda")]
        if let Some(a) = self.on_gpu {
            return Ok(a.converge(iteration, self.preconditioner == Preconditioner::Jacobi, x)??);
        }
        Ok(iteration.converge(x)?)
    }
}

/// B, and X as far as it is known.
pub(super) struct Sides<'a, T: Element> {
    extras: &'a Iteration<'a, T>,
    engine: Engine<'a>,
    space: &'a Host<T>,
    /// That of the whole matrix.
    order: usize,
    /// Whether any rank has one.
    has_callback: bool,
    seen: &'a Seen<'a, T>,
    scaling: &'a Scaling,
    b: MatRef<'a, T>,
    x: MatMut<'a, T>,
    /// The finished columns, and their worst figures.
    done: usize,
    worst: Report,
    /// The iterations that earlier stages made on the current column, and those on all columns.
    carried: usize,
    made: usize,
    /// That of the current column.
    history: RefCell<Vec<(usize, f64)>>,
}

impl<'a, T: Element> Sides<'a, T> {
    pub fn new(
        extras: &'a Iteration<'a, T>,
        engine: Engine<'a>,
        (space, order): (&'a Host<T>, usize),
        (seen, scaling): (&'a Seen<'a, T>, &'a Scaling),
        (b, mut x): (MatRef<'a, T>, MatMut<'a, T>),
    ) -> Self {
        extras.start(engine, x.view_mut());
        let worst = Report { rcond: None, residual: Some(0.0), ..Report::of_nothing::<T>(engine) };
        let has_callback = space.peers().any(extras.callback.is_some());
        Sides {
            extras,
            engine,
            space,
            order,
            has_callback,
            seen,
            scaling,
            b,
            x,
            done: 0,
            worst,
            carried: 0,
            made: 0,
            history: RefCell::default(),
        }
    }

    pub fn iterations_made(&self) -> usize {
        self.made
    }

    /// Solves the remaining columns, or says why it stopped. Then the report is that of the column that failed.
    pub fn advance(&mut self, stage: &Stage<'_, T>) -> Result<(Report, Option<Stop>), Error> {
        let preconditioner = match stage.preconditioner {
            Preconditioner::None => None,
            Preconditioner::Auto => Some("custom"),
            named => Some(named.name()),
        };
        let (before, blank) = (
            self.made,
            Report { method: stage.method, preconditioner, history: Vec::new(), ..self.worst.clone() },
        );
        while self.done < self.b.cols() {
            let Converged { measure, iterations, stop } = self.solve_column(stage, self.made - before)?;
            (self.made, self.carried) = (self.made + iterations, self.carried + iterations);
            let (backward_error, residual) = (measure.backward_error, Some(measure.residual));
            let report = Report { backward_error, residual, iterations: self.carried, ..blank.clone() };
            if stop.is_some() {
                return Ok((Report { history: self.history.borrow().clone(), ..report }, stop));
            }
            self.worst.history =
                std::cmp::max_by_key(self.history.take(), std::mem::take(&mut self.worst.history), Vec::len);
            self.worst.absorb(&report);
            (self.done, self.carried) = (self.done + 1, 0);
        }
        Ok((Report { method: stage.method, preconditioner, ..self.worst.clone() }, None))
    }

    pub fn unfinished(&self, stop: Stop, report: Report) -> Error {
        copy_of_exactly(self.engine, self.x.view())
            .map_or_else(Error::from, |best| Error::Unfinished(Box::new(Unfinished::new(stop, report, best))))
    }

    fn solve_column(&mut self, stage: &Stage<'_, T>, made: usize) -> Result<Converged, Error> {
        let (solver, engine, n, col) = (self.extras.solver, self.engine, self.order, self.done);
        let (space, peers) = (self.space, self.space.peers());
        let (mut b, mut x) = (space.vector()?, space.vector()?);
        engine.copy(MatMut::column(&mut b), self.b.block(.., col..=col));
        engine.copy(MatMut::column(&mut x), self.x.view().block(.., col..=col));
        let (exponent, unscaled) = self.scaling.normalize(peers, &mut b)?;
        if peers.any(!shift(&mut x, -exponent).is_finite)
            || peers.all(b.iter().all(|&entry| entry == T::ZERO))
        {
            space.combine(&mut x, c64::ZERO, &[]);
        }

        let own = self.extras.preconditioner.map(|apply| Foreign::new(apply, peers.clone()));
        let judge = Column::new(engine, space, self.seen, unscaled, &b);
        let m = stage.built.or(own.as_ref().map(|own| own as _));
        let is_broken = m.is_none() && stage.preconditioner != Preconditioner::None;
        let cap = most_iterations(solver.max_iterations, n);
        let iteration = iterate::Iteration {
            method: match stage.method {
                Method::Cg => Krylov::Cg,
                Method::Minres => Krylov::Minres,
                Method::Bicgstab => Krylov::Bicgstab,
                _ => Krylov::Gmres { restart: solver.restart.unwrap_or(RESTART).min(n) },
            },
            system: Preconditioned { space, a: stage.a, m },
            judge: &judge,
            goal: solver.tolerance.map_or(Goal::BackwardError(backward_error_limit::<T>(n)), Goal::Residual),
            cap: if is_broken { 0 } else { cap.saturating_sub(self.carried) },
            watch: &|pace| self.watch(stage, made, pace),
        };
        let mut outcome = stage.converge(&iteration, &mut x)?;
        outcome.stop = outcome.stop.map(|stop| if is_broken { Stop::NoPreconditioner } else { stop });

        // An answer that loses digits on its way to the caller's units is checked again.
        let Shifted { is_exact, is_finite } = shift(&mut x, exponent).among(peers);
        if !is_exact && outcome.stop.is_none() {
            let mut rounded = Buffer::copy_of(&x)?;
            shift(&mut rounded, -exponent);
            outcome.measure = judge.measure(&mut space.vector()?, &rounded)?;
            if !iteration.passes(outcome.measure) {
                return Err(Error::OutOfRange { scalar: T::NAME });
            }
        }
        if is_finite {
            engine.copy(self.x.view_mut().block(.., col..=col), MatRef::column(&x));
        }
        Ok(outcome)
    }

    /// Hears of each iteration, and may end the stage. That had `made` so many on earlier columns.
    fn watch(&self, stage: &Stage<'_, T>, made: usize, pace: Pace) -> Result<(), End> {
        let (Iteration { solver, callback, .. }, column) = (*self.extras, self.done);
        let (iterations, steps) = (self.carried + pace.iterations, pace.iterations as f64);
        let fraction = (column as f64 + steps / (steps + pace.remaining.max(0.0))) / self.b.cols() as f64;
        self.engine.report(fraction).map_err(|_| Abort::Interrupted)?;
        self.history.borrow_mut().push((iterations, pace.residual));

        let step = Step { column, iterations, residual: pace.residual };
        let says_stop = || callback.is_some_and(|callback| callback(step).is_break());
        let most_idle = match (solver.max_iterations, stage.preconditioner) {
            (Some(_), _) if solver.method != Method::Auto => usize::MAX,
            (_, Preconditioner::Multigrid) => IDLE_CYCLES,
            _ => 1000 + 10 * self.order.isqrt(),
        };
        if self.has_callback && self.space.peers().any(says_stop()) {
            Err(End::Stopped(Stop::Callback))
        } else if pace.idle > most_idle.max(pace.iterations / 2) {
            Err(End::Stopped(Stop::Stagnated))
        } else if (stage.is_too_slow)(pace, column, made + pace.iterations) {
            Err(End::Stopped(Stop::TooSlow))
        } else {
            Ok(())
        }
    }
}
