//! Spread factors against those of one machine, with no refinement to hide a fault.

mod rigged;

use backsolve_cluster::transport::Threads;
use backsolve_cluster::{
    Broadcast, Coding, Frame, Grid, Layout, Network, Outcome, Schedule, SpreadFactors, Tactics,
    time_broadcasts,
};
use backsolve_core::{Layout as Order, Mat, Random, Scalar, Team, c32};
use backsolve_dense::{Engine, Factors, Halt, Lu, Pivoting};
use rigged::Rigged;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

const N: usize = 90;

type Factor = fn(Engine<'_>, Arc<Frame>, Mat<c32>, Tactics) -> Result<SpreadFactors<c32>, Halt>;

fn part<T: Scalar>(a: &Mat<T>, rows: &[usize], cols: &[usize]) -> Mat<T> {
    let mut part = Mat::padded(rows.len(), cols.len(), Order::RowMajor).unwrap();
    part.view_mut().update(|i, j, _| a[(rows[i], cols[j])]);
    part
}

/// Returns the bytes that each rank sent.
fn check(
    factor: Factor,
    a: &Mat<c32>,
    (rows, cols): (usize, usize),
    tactics: Tactics,
    same_entries: bool,
) -> Vec<u64> {
    let (all, engine) = (
        (0..N).collect::<Vec<_>>(),
        Engine { team: Team::new(2), tiny_blocks: Some(5), ..Engine::default() },
    );
    let alone = Lu::new(Engine::default(), part(a, &all, &all), Pivoting::Partial).unwrap();
    Threads::run(rows * cols, |rank| {
        let network = Arc::new(Network::new(Box::new(rank)).with_pieces_of(1000));
        let frame = Arc::new(Frame::new(
            network.clone(),
            Layout::block_cyclic(N, Grid { rows, cols }, 8, &vec![1.0; rows * cols]),
        ));
        let own = part(a, frame.own_rows(), frame.own_cols());
        let (Ok(factors), Outcome::Done(ranks)) =
            network.call(|| factor(engine, frame, own, tactics), |_| Vec::new())
        else {
            panic!()
        };
        let (mut errors, sides) = (Vec::new(), || Mat::from_fn(N, 2, |i, j| a[(i, j)] + c32::i()).unwrap());
        let (determinant, _) = network.call(
            || {
                for solve in [<dyn Factors<c32>>::solve, <dyn Factors<c32>>::solve_adjoint] {
                    let (mut got, mut want) = (sides(), sides());
                    solve(&factors, engine, got.view_mut());
                    solve(&alone, engine, want.view_mut());
                    got.view().for_each(|i, j, entry| errors.push((entry - want[(i, j)]).norm()));
                }
                Ok::<_, ()>(factors.determinant())
            },
            |()| Vec::new(),
        );
        if same_entries {
            factors.entries().for_each(|i, j, entry| errors.push((entry - alone.entries().at(i, j)).norm()));
        }
        let (got, want) = (determinant.unwrap(), alone.determinant());
        errors.extend([
            (got.sign - want.sign).norm() as f32,
            (got.log_modulus - want.log_modulus).abs() as f32,
        ]);
        assert!(errors.iter().all(|&error| error < 2e-3), "{rows}x{cols}, {tactics:?}");
        ranks[network.rank()].bytes_sent
    })
}

fn random() -> Mat<c32> {
    let mut random = Random::new(1);
    Mat::from_fn(N, N, |_, _| random.uniform()).unwrap()
}

#[test]
fn factors_solves_and_determinants_agree_on_any_grid() {
    let a = random();
    let definite =
        Mat::from_fn(N, N, |i, j| a[(i, j)] + a[(j, i)].conj() + if i == j { 20.0 } else { 0.0 }).unwrap();
    for (grid, coding) in [
        ((1, 1), Coding::Plain),
        ((1, 3), Coding::Squeezed),
        ((3, 1), Coding::Plain),
        ((2, 3), Coding::Squeezed),
        ((3, 2), Coding::Packed),
    ] {
        let tactics = Tactics { coding, ..Tactics::default() };
        check(SpreadFactors::lu, &a, grid, tactics, true);
        check(SpreadFactors::qr, &a, grid, tactics, false);
        check(SpreadFactors::cholesky, &definite, grid, tactics, false);
    }
    check(
        SpreadFactors::cholesky,
        &definite,
        (4, 1),
        Tactics { schedule: Schedule::Rows, ..Tactics::default() },
        false,
    );
}

#[test]
fn no_link_of_a_ring_carries_more_than_the_panels_once() {
    let (a, panels) = (random(), (N * (N + 8) / 2 * size_of::<c32>()) as u64);
    for ranks in [2, 8] {
        let [plain, squeezed] = [Coding::Plain, Coding::Squeezed].map(|coding| {
            check(SpreadFactors::lu, &a, (1, ranks), Tactics { coding, ..Tactics::default() }, true)
        });
        assert!(
            plain.iter().all(|&sent| sent < panels * 5 / 4)
                && squeezed.iter().zip(plain).all(|(&squeezed, plain)| squeezed < plain)
        );
    }
}

#[test]
fn packed_panels_give_the_same_bits() {
    // The rows of zeros make some pieces too long to pack.
    let (mut random, grid) = (Random::new(2), Grid { rows: 2, cols: 3 });
    let a = Mat::from_fn(N, N, |i, j| if i > 60 && j < 40 { 0.0 } else { random.uniform::<f64>() }).unwrap();
    let [plain, packed] = [Coding::Plain, Coding::Packed].map(|coding| {
        Threads::run(6, |rank| {
            let network = Arc::new(Network::new(Box::new(rank)).with_pieces_of(1000));
            let frame = Arc::new(Frame::new(network.clone(), Layout::block_cyclic(N, grid, 8, &[1.0; 6])));
            let own = part(&a, frame.own_rows(), frame.own_cols());
            let factor =
                || SpreadFactors::lu(Engine::default(), frame, own, Tactics { coding, ..Tactics::default() });
            let mut bits = Vec::new();
            network
                .call(factor, |_| Vec::new())
                .0
                .unwrap()
                .entries()
                .for_each(|_, _, entry| bits.push(entry.to_bits()));
            bits
        })
    });
    assert_eq!(plain, packed);
}

#[test]
fn nobody_enters_the_librarys_broadcast_without_a_rank_that_failed() {
    let tactics = Tactics { broadcast: Broadcast::Library, ..Tactics::default() };
    let broadcasts = Arc::new(AtomicUsize::new(0));
    Threads::run(3, |rank| {
        let transport = Rigged { broadcasts: broadcasts.clone(), ..Rigged::new(rank) };
        let network = Arc::new(Network::new(Box::new(transport)));
        let frame =
            Frame::new(network.clone(), Layout::block_cyclic(N, Grid { rows: 1, cols: 3 }, 8, &[1.0; 3]));
        let work = || match network.rank() {
            2 => Err(Halt::ZeroPivot),
            _ => time_broadcasts::<f32>(Engine::default(), &frame, tactics),
        };
        assert!(matches!(network.call(work, |_| Vec::new()), (Err(_), Outcome::Failed(2, _))));
    });
    assert_eq!(broadcasts.load(Relaxed), 0);
}
