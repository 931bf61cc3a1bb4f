//! Push under stress: senders dawdle at random, x changes every round, and no reduction keeps the ranks in step.

mod rigged;

use backsolve_cluster::sparse::{Rim, Scheme, Split};
use backsolve_cluster::transport::{Buffer, Threads, Transport, Window};
use backsolve_cluster::{Network, Outcome};
use backsolve_core::{Random, Team, c64};
use backsolve_dense::Engine;
use backsolve_iterate::Abort;
use backsolve_sparse::{Border, Csr};
use rigged::Rigged;
use std::ops::Range;
use std::sync::Arc;
use std::time::Duration;

const ROWS_PER_RANK: usize = 3000;
const ROUNDS: usize = 200;

/// A window that naps before some of what it does to other ranks.
struct Dawdling(Box<dyn Window>, Random);

impl Dawdling {
    fn after_a_nap(&mut self) -> &mut dyn Window {
        let draw: f64 = self.1.uniform();
        std::thread::sleep(Duration::from_secs_f64((draw - 0.35).max(0.0) * 1e-2));
        &mut *self.0
    }
}

impl Window for Dawdling {
    fn put(&mut self, to: usize, offset: usize, bytes: Buffer<u8>) {
        self.after_a_nap().put(to, offset, bytes);
    }

    fn add_one(&mut self, to: usize, offset: usize) {
        self.after_a_nap().add_one(to, offset);
    }

    fn flush(&mut self) {
        self.after_a_nap().flush();
    }

    fn counter(&mut self, offset: usize) -> u64 {
        self.0.counter(offset)
    }

    fn read(&mut self, range: Range<usize>, read: &mut dyn FnMut(&[u8])) {
        self.after_a_nap().read(range, read);
    }

    fn free(self: Box<Self>) {
        self.0.free();
    }
}

/// Rows use only columns up to their own, so rank 0 never waits for data, and only credits hold it back.
fn stress(transport: impl Transport + 'static) {
    let wrap = |window, rank| Box::new(Dawdling(window, Random::new(rank as u64))) as _;
    let network = Arc::new(Network::new(Box::new(Rigged { wrap, ..Rigged::new(transport) })));
    let split = Split::of_counts(vec![ROWS_PER_RANK; network.size()]);
    let (own, engine) = (split.rows(network.rank()), Engine::default().alone());
    let columns = |i: usize| [i, i / 2, i / 3, i * 5 / 7, i % ROWS_PER_RANK];
    // Sums of these are exact.
    let entry = |round: usize, j: usize| ((round * 1_000_003 + j * 7919) % 1_048_573) as f64;
    let work = || {
        let a = Csr::from_entries(Team::ALONE, (own.len(), split.order()), |put| {
            own.clone().for_each(|i| columns(i).into_iter().for_each(|j| put.entry(i - own.start, j, 1.0)));
        })?;
        let (rim, a) =
            Rim::new((network.clone(), false), split.clone(), Some(Scheme::Push), Team::ALONE, &a)?;
        let (product, mut y, mut wrong) = (rim.product(engine, &a)?, vec![0.0; own.len()], 0);
        for round in 0..ROUNDS {
            let x: Vec<_> = own.clone().map(|j| entry(round, j)).collect();
            product.multiply_then(&mut y, &x, |_, _| c64::ZERO)?;
            let expected = |i| columns(i).into_iter().map(|j| entry(round, j)).sum::<f64>();
            wrong += own.clone().zip(&y).filter(|&(i, &y)| y != expected(i)).count();
        }
        Ok::<_, Abort>(wrong)
    };
    let (wrong, outcome) = network.call(work, |_| Vec::new());
    assert!(wrong == Ok(0) && matches!(outcome, Outcome::Done(_)), "{wrong:?}");
}

#[test]
fn no_stale_value_is_read_among_threads() {
    Threads::run(4, stress);
}

/// Starts itself again on three ranks, with windows in shared memory and with those that messages emulate.
#[cfg(feature = "mpi")]
#[test]
fn no_stale_value_is_read_on_mpi() {
    if std::env::var_os("OMPI_COMM_WORLD_SIZE").is_some() {
        let (universe, _) = mpi::initialize_with_threading(mpi::Threading::Serialized).unwrap();
        return stress(backsolve_cluster::transport::Mpi::new(&universe.world()));
    }
    for windows in ["sm", "pt2pt"] {
        let output = std::process::Command::new("mpirun")
            .args(["--allow-run-as-root", "--oversubscribe", "-n", "3", "--mca", "btl", "self,vader"])
            .args(["--mca", "osc", windows])
            .arg(std::env::current_exe().unwrap())
            .args(["--exact", "no_stale_value_is_read_on_mpi"])
            .output()
            .unwrap();
        let text = String::from_utf8_lossy(&output.stdout);
        assert!(output.status.success() && text.matches("1 passed").count() == 3, "{windows}: {output:?}");
    }
}
