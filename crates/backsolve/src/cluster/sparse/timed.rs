//! Benchmarks of the product on a cluster.

use super::{Exchange, explained};
use crate::cluster::{Cluster, RankReport, Traffic, slowest};
use crate::input::require_finite;
use crate::{AsSparse, Element, Error, MatRef, Solver};
use backsolve_cluster::sparse::Split;
use backsolve_core::c64;
use backsolve_dense::Engine;
use backsolve_iterate::{Abort, Peers};
use backsolve_sparse::nas::{Class, Run};
use backsolve_sparse::{AnyProduct, Border, Csr};

/// A benchmark's result, and what the ranks did after its set-up.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Timed<R> {
    /// What it computed.
    pub result: R,
    /// The exchange that it used, which is never `Auto`.
    pub exchange: Exchange,
    /// The slowest rank's time.
    pub seconds: f64,
    /// Each rank's times.
    pub ranks: Vec<RankReport>,
    /// What each rank sent.
    pub traffic: Vec<Traffic>,
}

impl Solver<'_> {
    /// As [`Solver::nas_cg`], on all ranks of `cluster`. Each generates only its own rows.
    pub fn nas_cg_on(&self, cluster: &Cluster, class: &Class) -> Result<Timed<Run>, Error> {
        let own_rows = |engine: Engine<'_>| {
            cluster.require_same("the class", class.name)?;
            let rows =
                super::balanced_rows(&class.entries_per_row(), cluster.size()).swap_remove(cluster.rank());
            Ok(class.rows(engine.team, rows)?)
        };
        self.time_on(cluster, own_rows, |engine, a, _, peers| {
            Ok(class.run_on(engine, a, peers, || {
                cluster.network.restart_clock().map_err(|_| Abort::Interrupted)
            })?)
        })
    }

    /// Times `count` products y = Ax, after one that is not timed. `a` has this rank's rows of A, which follow those of
    /// the ranks before it. `x` and the result have the same rows.
    pub fn time_products<T: Element>(
        &self,
        cluster: &Cluster,
        a: impl AsSparse<T>,
        x: &[T],
        count: usize,
    ) -> Result<Timed<Vec<T>>, Error> {
        let own_rows = |engine: Engine<'_>| Ok(a.to_csr(engine.team)?);
        self.time_on(cluster, own_rows, |_, (product, rows, _), split, _| {
            cluster.require_same("the number of products", count)?;
            if x.len() != rows {
                return Err(Error::WrongLength { operand: "x", rows: x.len(), expected: rows });
            }
            cluster.with_global_row(split, require_finite("B", MatRef::column(x)))?;
            let mut y = vec![T::ZERO; rows];
            let mut multiply = || product.multiply_then(&mut y, x, |_, _| c64::ZERO).map(drop);
            multiply()?;
            cluster.network.restart_clock()?;
            (0..count).try_for_each(|_| multiply())?;
            Ok(y)
        })
    }

    /// `work` gets the product, with this rank's numbers of rows and entries. It starts the clock.
    fn time_on<'a, T: Element, R>(
        &self,
        cluster: &Cluster,
        own_rows: impl FnOnce(Engine<'_>) -> Result<Csr<'a, T>, Error>,
        work: impl FnOnce(Engine<'_>, (&AnyProduct<T>, usize, usize), &Split, Peers) -> Result<R, Error>,
    ) -> Result<Timed<R>, Error> {
        let ((result, scheme, traffic), ranks) = cluster.together(|| {
            self.require_cpu("clusters")?;
            cluster.on_own_threads(self).with_engine(|engine| {
                let given = own_rows(engine)?;
                let split = cluster.checked_split(&given)?;
                let (rim, a) = cluster.joined(split.clone(), engine.team, &given)?;
                drop(given);
                let (product, rows, entries) =
                    (explained(&rim, rim.product(engine, &a))?, a.rows(), a.nonzeros());
                drop(a);
                let result = work(engine, (&product, rows, entries), &split, Border::<T>::peers(&rim))?;
                Ok((result, rim.scheme(), cluster.network.traffic()))
            })
        })?;
        let (traffic, _) = cluster.together(|| Ok(cluster.network.gather_all(traffic)?))?;
        Ok(Timed {
            result,
            exchange: cluster.exchange.settled_as(scheme),
            seconds: slowest(&ranks),
            ranks,
            traffic,
        })
    }
}
