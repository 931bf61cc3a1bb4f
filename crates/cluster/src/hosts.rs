//! Where the ranks run.

use crate::Network;
use crate::route::{Channel, Route};
use crate::transport::Transport;
use backsolve_core::Team;
use backsolve_dense::Halt;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::ops::RangeInclusive;
use std::time::Instant;

/// Messages through memory gain nothing by being short. Over a network the longest needs no handshake in MPI.
const ONE_HOST_PIECE_BYTES: usize = 256 << 10;
pub(crate) const PIECE_BYTES: RangeInclusive<usize> = 8 << 10..=32 << 10;
const PIECE_SECONDS: f64 = 5e-4;

/// What a rank shares with the others.
#[derive(Clone, Copy, Debug)]
pub struct Hosts {
    /// Whether all have one host name, so that messages go through memory.
    pub is_one: bool,
    /// This rank's share of the CPUs that it may use, unless the environment names a number of threads.
    pub team: Team,
    /// The ranks that share this one's memory, itself included.
    pub neighbours: usize,
    /// The size of message that suits the links, which is the same on all ranks.
    pub piece_bytes: usize,
    /// The bytes a second of a link between hosts, from one short trial. It is the same on all ranks.
    pub link_rate: Option<f64>,
}

impl Hosts {
    /// Takes over `transport`, with messages of the size that suits the hosts. All ranks call it together.
    pub fn connect(transport: Box<dyn Transport>) -> (Network, Self) {
        let network = Network::new(transport);
        let hosts = network
            .call(|| Self::of(&network), |_| Vec::new())
            .0
            .expect("no rank can fail before it has begun");
        (network.with_pieces_of(hosts.piece_bytes), hosts)
    }

    /// Asks all ranks.
    fn of(network: &Network) -> Result<Self, Halt> {
        let name = sysinfo::System::host_name();
        // Containers and namespaces have names of their own, and still share one kernel's CPUs.
        let kernel = std::fs::read_to_string("/proc/sys/kernel/random/boot_id").ok().or(name.clone());
        let status = std::fs::read_to_string("/proc/self/status").unwrap_or_default();
        let cpus = status.lines().find(|line| line.starts_with("Cpus_allowed:"));
        let own = [fingerprint(name), fingerprint((&kernel, cpus)), fingerprint(&kernel)];
        let all = network.gather_all(own)?;
        let [sharers, neighbours] =
            [1, 2].map(|mark| all.iter().filter(|other| other[mark] == own[mark]).count());
        let is_one = all.iter().all(|other| other[0] == own[0]);
        let link_rate = if is_one { None } else { Some(measure_link(network)?) };
        let piece_bytes = match link_rate {
            None => ONE_HOST_PIECE_BYTES,
            Some(_) if network.size() <= 2 => *PIECE_BYTES.end(),
            // A rank passes a piece on only once it has all of it, which delays each panel by the time of one piece.
            Some(rate) => ((rate * PIECE_SECONDS) as usize).clamp(*PIECE_BYTES.start(), *PIECE_BYTES.end()),
        };
        Ok(Hosts { is_one, team: Team::among(sharers), neighbours, piece_bytes, link_rate })
    }
}

fn measure_link(network: &Network) -> Result<f64, Halt> {
    let (last, mut trial, mut rate) = (network.size() - 1, vec![0u8; 2 * PIECE_BYTES.end()], [0.0]);
    if network.rank() == 0 {
        let start = Instant::now();
        network.send_slice(Route::To(last), &trial);
        network.receive_slice(last, Channel::Direct, &mut [0u8])?;
        rate = [trial.len() as f64 / start.elapsed().as_secs_f64()];
    } else if network.rank() == last {
        network.receive_slice(0, Channel::Direct, &mut trial)?;
        network.send_slice(Route::To(0), &[0u8]);
    }
    network.reduce_all(&mut rate, f64::max)?;
    Ok(rate[0])
}

fn fingerprint(value: impl Hash) -> u64 {
    let mut hasher = DefaultHasher::new();
    value.hash(&mut hasher);
    hasher.finish()
}
