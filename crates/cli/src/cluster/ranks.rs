//! What the ranks settle among themselves, outside the solve.

use crate::args::Command;
use crate::failure::Failure;
use backsolve::cluster::{Cluster, Share, Threads, balanced_rows};
use backsolve::{Error, Status};
use backsolve_core::ensure_memory;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::mem::discriminant;
use std::ops::Range;

pub struct Ranks {
    pub cluster: Cluster,
    /// The ranks that share this one's memory, itself included.
    pub on_this_host: usize,
}

impl Ranks {
    /// Runs `work` on a cluster of this process alone.
    pub fn alone<R: Send>(work: impl Fn(&Ranks) -> R + Sync) -> R {
        Threads::run(1, |rank| work(&Ranks { cluster: Cluster::new(rank), on_this_host: 1 })).remove(0)
    }

    /// Runs `work` on the ranks, or with no launcher on this process alone.
    pub fn or_alone<R: Send>(ranks: Option<&Ranks>, work: impl Fn(&Ranks) -> R + Sync) -> R {
        ranks.map_or_else(|| Ranks::alone(&work), &work)
    }

    pub fn is_first(&self) -> bool {
        self.cluster.rank() == 0
    }

    /// `own` if no rank has failed, and otherwise one rank's failure on all.
    pub fn agree<R>(&self, own: Result<R, Failure>) -> Result<R, Failure> {
        let rank = self.cluster.rank();
        match self.cluster.agree(own.as_ref().map(|_| ()).map_err(|failure| failure.on_rank(rank))) {
            Ok(()) => own,
            Err(error) if error.status() == Status::Singular => {
                Err(Failure::from(error).with_details(serde_json::json!({ "rcond": 0.0 })))
            }
            Err(error) => Err(error.into()),
        }
    }

    /// Each rank's number. No rank returns before all have called.
    pub fn gather(&self, own: f64) -> Result<Vec<f64>, Error> {
        let mut all = vec![0.0; self.cluster.size()];
        all[self.cluster.rank()] = own;
        self.cluster.sum(&mut all).map(|()| all)
    }

    /// What rank 0 says, on all ranks.
    pub fn first_says(&self, own: bool) -> Result<bool, Error> {
        Ok(self.gather(own.into())?[0] != 0.0)
    }

    /// This rank's rows of a sparse matrix. All ranks get about the same number of entries.
    pub fn own_rows(&self, entries_per_row: &[u32]) -> Result<Range<usize>, Failure> {
        let mut all = balanced_rows(entries_per_row, self.cluster.size());
        self.require_same(&all, "all ranks must be given the same A")?;
        Ok(all.swap_remove(self.cluster.rank()))
    }

    /// Refuses a share that does not fit beside the smallest factors. Each rank's own allocation might succeed, and
    /// the host still run out once all have filled theirs.
    pub fn require_room(&self, share: &Share, entry_bytes: usize) -> Result<(), Failure> {
        let own = share.rows().len() * share.cols().len() * entry_bytes * 3 / 2;
        let mean = self.gather(own as f64)?.iter().sum::<f64>() / self.cluster.size() as f64;
        let bytes = own.max((mean * self.on_this_host as f64) as usize);
        self.agree(ensure_memory(bytes).map_err(|refusal| {
            let n = share.order();
            let problem = format!("this host cannot hold its part of a dense {n} × {n} matrix: {refusal}");
            Failure::new(Status::Unavailable, problem)
        }))
    }

    /// Ranks with different commands would make different calls, and wait for each other for good.
    pub fn require_same_command(&self, command: &Command) -> Result<(), Failure> {
        let options = if let Command::Bench(bench) = command {
            let special = bench.special_options().map(|(is_given, ..)| is_given);
            Some((discriminant(&bench.benchmark), bench.n.is_some(), special))
        } else {
            None
        };
        self.require_same((discriminant(command), options), "all ranks must be given the same command")
    }

    /// Fails on all ranks, with the `rule` that was broken, unless they have the same `value`.
    pub fn require_same(&self, value: impl Hash, rule: &str) -> Result<(), Failure> {
        let mut hasher = DefaultHasher::new();
        value.hash(&mut hasher);
        let all = self.gather(f64::from(hasher.finish() as u32))?;
        all.iter().position(|&other| other != all[0]).map_or(Ok(()), |rank| {
            Err(Failure::new(Status::InvalidInput, format!("{rule}, but ranks 0 and {rank} differ")))
        })
    }

    /// Refuses a command that every rank would only repeat.
    pub fn require_one(ranks: Option<&Ranks>, command: &str) -> Result<(), Failure> {
        match ranks.map_or(1, |ranks| ranks.cluster.size()) {
            1 => Ok(()),
            size => Err(Failure::new(
                Status::InvalidInput,
                format!("{command} runs in one process, but was started on {size} ranks"),
            )),
        }
    }
}
