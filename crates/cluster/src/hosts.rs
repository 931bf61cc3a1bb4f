//! Where the ranks run.

use crate::Network;
use backsolve_core::Team;
use backsolve_dense::Halt;
use std::hash::{DefaultHasher, Hash, Hasher};

/// What a rank shares with the others.
#[derive(Clone, Copy, Debug)]
pub struct Hosts {
    /// Whether all have one host name, so that messages go through memory.
    pub is_one: bool,
    /// This rank's share of the CPUs that it may use, unless the environment names a number of threads.
    pub team: Team,
}

impl Hosts {
    /// Asks all ranks.
    pub fn of(network: &Network) -> Result<Self, Halt> {
        let name = sysinfo::System::host_name();
        // Containers and namespaces have names of their own, and still share one kernel's CPUs.
        let kernel = std::fs::read_to_string("/proc/sys/kernel/random/boot_id").ok().or(name.clone());
        let status = std::fs::read_to_string("/proc/self/status").unwrap_or_default();
        let cpus = status.lines().find(|line| line.starts_with("Cpus_allowed:"));
        let own = [fingerprint(name), fingerprint((kernel, cpus))];
        let all = network.gather_all(own)?;
        let sharers = all.iter().filter(|other| other[1] == own[1]).count();
        Ok(Hosts { is_one: all.iter().all(|other| other[0] == own[0]), team: Team::among(sharers) })
    }
}

fn fingerprint(value: impl Hash) -> u64 {
    let mut hasher = DefaultHasher::new();
    value.hash(&mut hasher);
    hasher.finish()
}
