//! The part of a report that says how the ranks were used.

use super::Ranks;
use crate::failure::Failure;
use backsolve::cluster::{Grid, RankReport, Share};
use bytesize::ByteSize;
use serde_json::{Value, json};
use std::fmt::{self, Display};

pub struct Usage {
    grid: Grid,
    block: usize,
    ranks: Vec<RankReport>,
    /// Each rank's largest resident memory, where it was asked for and the system tells it.
    peaks: Vec<Option<u64>>,
}

impl Usage {
    pub fn new(share: &Share, ranks: Vec<RankReport>) -> Self {
        Usage { grid: share.grid(), block: share.block(), peaks: vec![None; ranks.len()], ranks }
    }

    pub fn with_peaks(self, ranks: &Ranks) -> Result<Self, Failure> {
        let peaks = ranks.gather(peak_bytes().unwrap_or(0) as f64)?;
        Ok(Usage {
            peaks: peaks.into_iter().map(|peak| (peak > 0.0).then_some(peak as u64)).collect(),
            ..self
        })
    }

    pub fn to_json(&self) -> Value {
        let ranks = self.ranks.iter().zip(&self.peaks).map(|(rank, peak)| {
            let mut object = json!({
                "compute_seconds": rank.compute_seconds,
                "communication_seconds": rank.communication_seconds,
                "bytes_sent": rank.bytes_sent,
            });
            if let Some(peak) = *peak {
                object["peak_bytes"] = peak.into();
            }
            object
        });
        json!({ "grid": self.grid.to_string(), "block": self.block, "ranks": ranks.collect::<Value>() })
    }
}

/// Lines that continue a report for people.
impl Display for Usage {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "\n  {:<16}{}, in blocks of {}", "grid", self.grid, self.block)?;
        for (index, (rank, peak)) in self.ranks.iter().zip(&self.peaks).enumerate() {
            let (compute, communication) = (rank.compute_seconds, rank.communication_seconds);
            write!(f, "\n  rank {index:<11}compute {compute:.3} s, communication {communication:.3} s")?;
            write!(f, ", sent {}", ByteSize(rank.bytes_sent))?;
            peak.iter().try_for_each(|&peak| write!(f, ", peak memory {}", ByteSize(peak)))?;
        }
        Ok(())
    }
}

fn peak_bytes() -> Option<u64> {
    let status = std::fs::read_to_string("/proc/self/status").ok()?;
    let line = status.lines().find_map(|line| line.strip_prefix("VmHWM:"))?;
    Some(line.split_whitespace().next()?.parse::<u64>().ok()? << 10)
}
