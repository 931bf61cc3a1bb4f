//! Predicts a solve's time on hosts like this one, by playing through the schedule on a grid of one row.

use crate::coding::squeezed_bytes;
use crate::{Grid, Layout};
use backsolve_core::{Layout as Order, Mat, OutOfMemory};
use backsolve_dense::{Element, Engine, subtract_product};
use std::time::{Duration, Instant};

/// The share of a link's bits that are payload, under TCP and MPI.
const PAYLOAD: f64 = 0.945;
/// The bytes of a packed double.
const PACKED_BYTES: f64 = 7.1;
/// The time of one short message, from call to call.
pub(crate) const LATENCY: f64 = 1e-4;
/// The bytes a second of a pass over memory, and of the first touch of it.
const PASS_RATE: f64 = 2e10;
const FRESH_RATE: f64 = 5e9;
/// The shares of the rate of a large product that an update reaches, and a panel of LU and of Cholesky.
const UPDATE_SHARE: f64 = 0.9;
const PANEL_SHARES: [f64; 2] = [0.25, 0.6];
/// The solves with the factors, and the residuals, that a typical check takes: in lower precision for LU and
/// Cholesky, and in full.
const LOW_STEPS: [(f64, f64); 2] = [(6.0, 4.0), (5.0, 3.0)];
const FULL_STEPS: (f64, f64) = (4.0, 2.0);

/// The operations a second of an update with entries `T`, in the best of some short runs.
pub fn measure_rate<T: Element>(engine: Engine<'_>) -> Result<f64, OutOfMemory> {
    const RUN: Duration = Duration::from_millis(40);
    let (side, depth) = (1024, 128);
    let zeros = |rows, cols| {
        let mut matrix = Mat::<T>::padded(rows, cols, Order::RowMajor)?;
        matrix.as_mut_slice().fill(T::ZERO);
        Ok(matrix)
    };
    let (mut c, a, b) = (zeros(side, side)?, zeros(side, depth)?, zeros(depth, side)?);
    // A run is long enough to include the pauses of a host that is throttled or shared.
    let mut run = || {
        let (start, mut count) = (Instant::now(), 0);
        while start.elapsed() < RUN {
            subtract_product(engine, c.view_mut(), a.view(), b.view());
            count += 1;
        }
        (2 * side * side * depth * count) as f64 / start.elapsed().as_secs_f64()
    };
    Ok((0..3).map(|_| run()).fold(0.0, f64::max))
}

/// A real system of double precision with one right-hand side, and the machines for it.
#[derive(Clone, Copy, Debug)]
pub struct Problem {
    /// The order of the matrix.
    pub order: usize,
    /// Whether it is factored by Cholesky, and not by LU.
    pub is_cholesky: bool,
    /// Whether the factors are in single precision.
    pub is_low: bool,
    /// One host's operations a second, in the factors' precision.
    pub rate: f64,
    /// Each link's megabits a second, in each direction.
    pub megabits: f64,
}

/// The times on some number of hosts.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Prediction {
    /// The hosts.
    pub hosts: usize,
    /// The block size.
    pub block: usize,
    /// The busiest host's computing.
    pub compute_seconds: f64,
    /// The communication that is not hidden behind that.
    pub communication_seconds: f64,
}

impl Prediction {
    /// The whole time.
    pub fn seconds(&self) -> f64 {
        self.compute_seconds + self.communication_seconds
    }

    /// The fewest hosts that come within 5% of the least time.
    pub fn best(predictions: &[Prediction]) -> Option<&Prediction> {
        let least = predictions.iter().map(Prediction::seconds).fold(f64::INFINITY, f64::min);
        predictions.iter().filter(|one| one.seconds() <= 1.05 * least).min_by_key(|one| one.hosts)
    }
}

impl Problem {
    /// The times on `hosts`, at least one.
    pub fn predict(&self, hosts: usize) -> Prediction {
        let block = Layout::block_for(self.order, Grid { rows: 1, cols: hosts }, hosts == 1);
        let (n, share, bytes) = (self.order as f64, 1.0 / hosts as f64, if self.is_low { 4.0 } else { 8.0 });
        let (factoring, busiest) = self.play(hosts, block);

        let (solves, residuals) =
            if self.is_low { LOW_STEPS[usize::from(self.is_cholesky)] } else { FULL_STEPS };
        let passes = 1.0 + residuals + if self.is_cholesky { 2.0 } else { 0.0 };
        let checking = n * n * share * ((8.0 * passes + bytes * solves) / PASS_RATE + bytes / FRESH_RATE);
        // Two columns go to every host in each solve, and there and back in each residual.
        let sent = 2.0 * n * (1.0 - share) * (bytes * solves + 16.0 * passes) / self.bytes_per_second();
        let turns = 2.0
            * solves
            * (n / block as f64)
            * (LATENCY + 2.0 * bytes * block as f64 / self.bytes_per_second());
        let waiting = if hosts == 1 { 0.0 } else { factoring - busiest + sent + turns };
        Prediction { hosts, block, compute_seconds: busiest + checking, communication_seconds: waiting }
    }

    fn bytes_per_second(&self) -> f64 {
        self.megabits * 1e6 / 8.0 * PAYLOAD
    }

    /// Returns when the factors are finished, and the longest that one host has computed.
    fn play(&self, hosts: usize, block: usize) -> (f64, f64) {
        let (count, width) = (self.order.div_ceil(block), block.min(self.order) as f64);
        let below = |k: usize| self.order.saturating_sub((k + 1) * block) as f64;
        let row_bytes =
            if self.is_low { squeezed_bytes::<f32>(width as usize) as f64 } else { PACKED_BYTES * width };
        let head_bytes =
            if self.is_cholesky { 0.0 } else { width * width * if self.is_low { 4.0 } else { 8.0 } };
        // Panel k's work on `blocks` block columns.
        let update = |k: usize, blocks: f64| {
            let height = if self.is_cholesky && blocks > 1.0 { below(k) / 2.0 } else { below(k) };
            2.0 * height * width * width * blocks / (UPDATE_SHARE * self.rate)
        };
        let (mut free, mut link_free, mut busy) = (vec![0.0; hosts], vec![0.0; hosts], vec![0.0; hosts]);
        let panel_rate = PANEL_SHARES[usize::from(self.is_cholesky)] * self.rate;
        let mut ready = (below(0) + width) * width * width / panel_rate;
        (free[0], busy[0]) = (ready, ready);
        for k in 0..count {
            let bytes = below(k) * row_bytes + head_bytes;
            let (wire, hop) = (
                bytes / self.bytes_per_second(),
                LATENCY + (bytes.min(32e3) / self.bytes_per_second()).min(7e-4),
            );
            let (mut first_piece, mut arrival) = (ready, ready);
            for host in (0..hosts).map(|step| (k + step) % hosts) {
                let later = (count - 1 + hosts - host) / hosts - (k + hosts - host) / hosts;
                let mut work = update(k, later as f64);
                let start = f64::max(free[host], arrival);
                if host == (k + 1) % hosts && k + 1 < count {
                    let panel = below(k) * width * width / panel_rate;
                    (ready, work) = (start + update(k, 1.0) + panel, work + panel);
                }
                (free[host], busy[host]) = (start + work, busy[host] + work);
                if (host + 1) % hosts != k % hosts {
                    let sending = f64::max(first_piece, link_free[host]);
                    (first_piece, arrival, link_free[host]) =
                        (sending + hop, sending + wire + LATENCY, sending + wire);
                }
            }
        }
        let longest = |times: Vec<f64>| times.into_iter().fold(0.0, f64::max);
        (longest(free), longest(busy))
    }
}
