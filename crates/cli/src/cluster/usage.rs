//! The part of a report that says how the ranks were used.

use super::Ranks;
use crate::failure::Failure;
use backsolve::Scalar;
use backsolve::cluster::{Exchange, Grid, RankReport, Share};
use backsolve_sparse::Csr;
use bytesize::ByteSize;
use serde_json::{Value, json};
use std::fmt::{self, Display};

pub struct Usage {
    arrangement: Arrangement,
    ranks: Vec<RankReport>,
    /// Each rank's rows and non-zeros of a sparse A, or empty.
    loads: Vec<(usize, usize)>,
    /// Each rank's largest resident memory, where it was asked for and the system tells it.
    peaks: Vec<Option<u64>>,
}

enum Arrangement {
    Blocks {
        grid: Grid,
        block: usize,
    },
    /// Factors need no exchange.
    Rows(Option<Exchange>),
}

impl Usage {
    pub fn of_blocks(share: &Share, ranks: Vec<RankReport>) -> Self {
        Self::new(Arrangement::Blocks { grid: share.grid(), block: share.block() }, ranks)
    }

    pub fn of_rows(exchange: Option<Exchange>, ranks: Vec<RankReport>) -> Self {
        Self::new(Arrangement::Rows(exchange), ranks)
    }

    fn new(arrangement: Arrangement, ranks: Vec<RankReport>) -> Self {
        Usage { arrangement, loads: Vec::new(), peaks: vec![None; ranks.len()], ranks }
    }

    /// Adds what each rank holds of a sparse A, of which `own` has this one's rows.
    pub fn with_loads<T: Scalar>(self, ranks: &Ranks, own: &Csr<'_, T>) -> Result<Self, Failure> {
        let (rows, nonzeros) = (ranks.gather(own.rows() as f64)?, ranks.gather(own.nonzeros() as f64)?);
        let loads = rows.into_iter().zip(nonzeros).map(|(rows, nonzeros)| (rows as usize, nonzeros as usize));
        Ok(Usage { loads: loads.collect(), ..self })
    }

    /// Those of all ranks, if their loads are known.
    pub fn nonzeros(&self) -> Option<usize> {
        self.loads.iter().map(|&(_, nonzeros)| nonzeros).reduce(|sum, nonzeros| sum + nonzeros)
    }

    pub fn with_peaks(self, ranks: &Ranks) -> Result<Self, Failure> {
        let peaks = ranks.gather(peak_bytes().unwrap_or(0) as f64)?;
        Ok(Usage {
            peaks: peaks.into_iter().map(|peak| (peak > 0.0).then_some(peak as u64)).collect(),
            ..self
        })
    }

    pub fn to_json(&self) -> Value {
        let ranks = self.ranks.iter().zip(&self.peaks).enumerate().map(|(index, (rank, peak))| {
            let mut object = json!({
                "compute_seconds": rank.compute_seconds,
                "communication_seconds": rank.communication_seconds,
                "bytes_sent": rank.bytes_sent,
            });
            if let Some(&(rows, nonzeros)) = self.loads.get(index) {
                (object["rows"], object["nonzeros"]) = (rows.into(), nonzeros.into());
            }
            if let Some(peak) = *peak {
                object["peak_bytes"] = peak.into();
            }
            object
        });
        let ranks: Value = ranks.collect();
        match self.arrangement {
            Arrangement::Blocks { grid, block } => {
                json!({ "grid": grid.to_string(), "block": block, "ranks": ranks })
            }
            Arrangement::Rows(exchange) => {
                json!({ "exchange": exchange.map(|scheme| scheme.name()), "ranks": ranks })
            }
        }
    }
}

/// Lines that continue a report for people.
impl Display for Usage {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.arrangement {
            Arrangement::Blocks { grid, block } => {
                write!(f, "\n  {:<16}{grid}, in blocks of {block}", "grid")?
            }
            Arrangement::Rows(Some(exchange)) => write!(f, "\n  {:<16}{exchange}", "exchange")?,
            Arrangement::Rows(None) => {}
        }
        for (index, (rank, peak)) in self.ranks.iter().zip(&self.peaks).enumerate() {
            let (compute, communication) = (rank.compute_seconds, rank.communication_seconds);
            write!(f, "\n  rank {index:<11}")?;
            if let Some((rows, nonzeros)) = self.loads.get(index) {
                write!(f, "{rows} rows, {nonzeros} non-zeros, ")?;
            }
            write!(f, "compute {compute:.3} s, communication {communication:.3} s")?;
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
