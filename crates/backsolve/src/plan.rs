//! From where a matrix's zeros lie to the way in which it is solved.

use crate::sparse::factors::Fill;
use crate::{Element, Error, MatRef, Method};
use backsolve_cluster::{Frame, Tactics};
use backsolve_dense::{Engine, Profile};
use std::ops::Range;
use std::sync::Arc;

/// What each independent block costs beside its arithmetic, in multiply-adds of a dense factorization.
const BLOCK_OVERHEAD: f64 = 1e5;

pub(crate) enum Plan<'a> {
    Full,
    Triangle {
        is_lower: bool,
    },
    Band {
        lower: usize,
        upper: usize,
    },
    Blocks(Vec<Range<usize>>),
    Sparse(&'a Fill),
    /// Where the factors go on a cluster, and whether its messages cross a network.
    Spread {
        frame: &'a Arc<Frame>,
        tactics: Tactics,
        is_remote: bool,
    },
    #[cfg(feature = "cuda")]
    Gpu(&'a backsolve_cuda::Gpu),
}

impl Plan<'_> {
    /// The plan for a square matrix that is not empty. A dense method that is asked for runs as it is.
    pub fn new<T: Element>(method: Method, engine: Engine<'_>, a: MatRef<'_, T>) -> Result<Self, Error> {
        match method {
            Method::Lu | Method::Cholesky | Method::Ldlt | Method::Qr | Method::Svd => return Ok(Plan::Full),
            _ if method.is_iterative() || method == Method::Lsmr => return Ok(Plan::Full),
            Method::Auto if Profile::is_plainly_full(a) => return Ok(Plan::Full),
            _ => {}
        }
        let profile = Profile::of(engine, a);
        let Profile { lower, upper, .. } = profile;
        require_widths(method, lower, upper)?;
        match method {
            Method::Auto => Ok(Self::cheapest(a.rows(), profile)),
            Method::Triangular => Ok(Plan::Triangle { is_lower: lower > 0 }),
            Method::BlockDiagonal if profile.blocks.len() > 1 => Ok(Plan::Blocks(profile.blocks)),
            Method::BlockDiagonal => {
                Err(Error::WrongMethod { method, reason: "it has no independent blocks".into() })
            }
            _ => Ok(Plan::Band { lower, upper }),
        }
    }

    fn cheapest(n: usize, Profile { lower, upper, blocks }: Profile) -> Self {
        let band = Plan::Band { lower, upper };
        let is_triangle = lower == 0 || upper == 0;
        if lower + upper == 0 || (!is_triangle && lower + upper == 2 && n > 2) {
            return band;
        }
        if is_triangle {
            return if 16 * (lower + upper) <= n { band } else { Plan::Triangle { is_lower: lower > 0 } };
        }
        // A band runs on smaller blocks than a full matrix, and in full precision.
        let per_row = 2e3 + 100.0 * (lower + upper) as f64 + 5.0 * (lower * (lower + upper)) as f64;
        let band_cost = if 2 * (lower + upper) <= n { n as f64 * per_row } else { f64::INFINITY };
        let block_cost = |len: usize| BLOCK_OVERHEAD + (len as f64 / 3.0 + 100.0) * (len as f64).powi(2);
        let blocks_cost: f64 = blocks.iter().map(|block| block_cost(block.len())).sum();
        if band_cost < blocks_cost.min(block_cost(n)) {
            band
        } else if blocks_cost < block_cost(n) {
            Plan::Blocks(blocks)
        } else {
            Plan::Full
        }
    }
}

/// Refuses a method that needs a narrower band.
pub(crate) fn require_widths(method: Method, lower: usize, upper: usize) -> Result<(), Error> {
    let fits = match method {
        Method::Diagonal => lower.max(upper) == 0,
        Method::Tridiagonal => lower.max(upper) <= 1,
        Method::Triangular => lower.min(upper) == 0,
        _ => true,
    };
    let reason = || {
        format!(
            "it is not {method}, as it has entries as far as {lower} below the diagonal and {upper} above"
        )
    };
    if fits { Ok(()) } else { Err(Error::WrongMethod { method, reason: reason() }) }
}
