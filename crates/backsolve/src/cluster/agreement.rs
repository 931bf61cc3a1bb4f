//! One outcome on all ranks.

use super::{Cluster, RankReport};
use crate::{Error, OutOfMemory, Status};
use backsolve_cluster::Outcome;
use std::hash::{DefaultHasher, Hash, Hasher};

const STATUSES: [Status; 4] =
    [Status::Singular, Status::NotConverged, Status::InvalidInput, Status::Unavailable];
const OPERANDS: [&str; 3] = ["A", "B", "X0"];

impl Cluster {
    /// `own` if every rank has an `Ok`, and otherwise one rank's error on all. This spreads a failure of the caller's,
    /// such as an unreadable file, as an [`Error::OnRank`].
    pub fn agree<R>(&self, own: Result<R, Error>) -> Result<R, Error> {
        Ok(self.together(|| own)?.0)
    }

    /// Runs `work` as one call of all ranks, and says what each did.
    pub(super) fn together<R>(
        &self,
        work: impl FnOnce() -> Result<R, Error>,
    ) -> Result<(R, Vec<RankReport>), Error> {
        match self.network.call(work, account) {
            (own, Outcome::Done(ranks)) => Ok((own?, ranks)),
            (Err(own), Outcome::Failed(rank, _)) if rank == self.rank() => Err(own),
            (_, Outcome::Failed(rank, account)) => Err(retold(rank, &account)),
        }
    }

    /// Ranks that differ in what decides their messages would wait for each other for good.
    pub(super) fn require_same(&self, what: &str, value: impl Hash) -> Result<(), Error> {
        let mut hasher = DefaultHasher::new();
        value.hash(&mut hasher);
        let all = self.network.gather_all(hasher.finish())?;
        match all.iter().position(|&other| other != all[0]) {
            Some(rank) => Err(Error::BadOption(format!(
                "{what} must be the same on all ranks, but ranks 0 and {rank} differ"
            ))),
            None => Ok(()),
        }
    }
}

/// Four words, of which the first is the kind, and then the message. Errors whose fields callers use keep them.
fn account(error: &Error) -> Vec<u8> {
    let words: [u64; 4] = match *error {
        Error::Singular { rcond } => [1, rcond.to_bits(), 0, 0],
        Error::OutOfMemory(OutOfMemory { bytes }) => [2, bytes as u64, 0, 0],
        Error::NoWindows => [3, 0, 0, 0],
        Error::NotFinite { operand, row, col, value } => [
            4 + OPERANDS.iter().position(|&name| name == operand).unwrap_or(0) as u64,
            row as u64,
            col as u64,
            value.to_bits(),
        ],
        _ => [0, STATUSES.iter().position(|&status| status == error.status()).unwrap_or(0) as u64, 0, 0],
    };
    [bytemuck::bytes_of(&words), error.to_string().as_bytes()].concat()
}

fn retold(rank: usize, account: &[u8]) -> Error {
    let (words, message) = account.split_at(size_of::<[u64; 4]>());
    match bytemuck::pod_read_unaligned::<[u64; 4]>(words) {
        [1, rcond, ..] => Error::Singular { rcond: f64::from_bits(rcond) },
        [2, bytes, ..] => OutOfMemory { bytes: bytes as usize }.into(),
        [3, ..] => Error::NoWindows,
        [kind @ 4..=6, row, col, value] => Error::NotFinite {
            operand: OPERANDS[kind as usize - 4],
            row: row as usize,
            col: col as usize,
            value: f64::from_bits(value),
        },
        [_, status, ..] => Error::OnRank {
            rank,
            status: STATUSES[status as usize],
            message: String::from_utf8_lossy(message).into(),
        },
    }
}
