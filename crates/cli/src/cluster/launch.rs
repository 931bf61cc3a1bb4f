//! The start and the end of a process that a launcher such as `mpirun` has started.

use super::Ranks;
use crate::console;
use crate::failure::Failure;
use backsolve::Status;
use std::time::Duration;

/// The variables with the rank and the number of ranks, and the least number that shows a launch. Slurm sets its pair
/// in a step of `srun` and not in a batch script, but a step of one task is often a shell.
const LAUNCHERS: [(&str, &str, usize); 3] = [
    ("OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE", 1),
    ("PMI_RANK", "PMI_SIZE", 1),
    ("SLURM_PROCID", "SLURM_STEP_NUM_TASKS", 2),
];
/// The time that rank 0 gets to speak, since a launcher ends the job when the first rank fails.
const GRACE: Duration = Duration::from_secs(1);

pub struct Launch {
    rank: usize,
    size: usize,
}

impl Launch {
    pub fn detect() -> Option<Self> {
        let number = |name| std::env::var(name).ok()?.parse().ok();
        LAUNCHERS.into_iter().find_map(|(rank, size, least)| {
            Some(Launch { rank: number(rank)?, size: number(size).filter(|&size| size >= least)? })
        })
    }

    /// Runs `command`, and gives the exit status of rank 0.
    #[cfg(feature = "mpi")]
    pub fn run(self, command: fn(Option<&Ranks>) -> u8) -> u8 {
        use backsolve::cluster::{Cluster, Mpi};
        use mpi::Threading;
        use mpi::traits::Communicator;

        let Some((universe, Threading::Funneled | Threading::Serialized | Threading::Multiple)) =
            mpi::initialize_with_threading(Threading::Funneled)
        else {
            return self.refuse("the MPI library does not allow threads");
        };
        let world = universe.world();
        if world.size() == 1 && self.size > 1 {
            return self.refuse("the launcher does not belong to the MPI library of this build");
        }
        let on_this_host = world.split_shared(0).size() as usize;
        // Dropped before `universe`, which finalizes MPI.
        let ranks = Ranks { cluster: Cluster::new(Mpi::new(&world)), on_this_host };
        if !ranks.is_first() {
            console::mute();
        }
        let status = command(Some(&ranks));
        // This also keeps every rank alive until rank 0 has printed.
        ranks.gather(status.into()).map_or(status, |statuses| statuses[0] as u8)
    }

    /// Runs `command` if this is the only rank.
    #[cfg(not(feature = "mpi"))]
    pub fn run(self, command: fn(Option<&Ranks>) -> u8) -> u8 {
        match self.size {
            1 => command(None),
            _ => self.refuse("this build has no MPI; install it with `--features mpi`"),
        }
    }

    /// For ranks that cannot reach each other.
    fn refuse(&self, reason: &str) -> u8 {
        if self.rank > 0 {
            console::mute();
            std::thread::sleep(GRACE);
        }
        let ranks = if self.size == 1 { "one rank".into() } else { format!("{} ranks", self.size) };
        Failure::new(Status::Unavailable, format!("started on {ranks}, but {reason}"))
            .announce(crate::args::asks_for_json())
    }
}
