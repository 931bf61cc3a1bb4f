//! The guess that a spread matrix is Hermitian.

use backsolve_cluster::transport::Threads;
use backsolve_cluster::{Frame, Grid, Layout, Network, Spread};
use backsolve_core::{Mat, Random, c32, c64};
use backsolve_dense::{Element, Engine};
use std::sync::Arc;

/// So large that no rank glances at the last rows.
const N: usize = 100;

fn seems_hermitian<T: Element>(entry: impl Fn(usize, usize) -> T + Sync) -> bool {
    let guesses = Threads::run(4, |rank| {
        let network = Arc::new(Network::new(Box::new(rank)));
        let layout = Layout::block_cyclic(N, Grid { rows: 2, cols: 2 }, 7, &[1.0; 4]);
        let frame = Arc::new(Frame::new(network.clone(), layout));
        let (rows, cols) = (frame.own_rows(), frame.own_cols());
        let own = Mat::from_fn(rows.len(), cols.len(), |i, j| entry(rows[i], cols[j])).unwrap();
        let guess = || Ok::<_, ()>(Spread::new(&frame, own.view()).seems_hermitian(Engine::default()));
        network.call(guess, |()| Vec::new()).0.unwrap()
    });
    assert!(guesses.iter().all(|&guess| guess == guesses[0]));
    guesses[0]
}

#[test]
fn no_scaling_hides_an_asymmetry_or_makes_one() {
    fn check<T: Element>(far: i32) {
        let mut random = Random::new(1);
        let a = Mat::from_fn(N, N, |_, _| random.uniform::<T>()).unwrap();
        // The exponents of the first and the second half of the rows and columns.
        for (diagonal, halves) in
            [(20.0, [0, 0]), (20.0, [0, -far]), (20.0, [far, -far]), (20.0, [-far; 2]), (-20.0, [far; 2])]
        {
            for fault in [0.0, 1.0] {
                let entry = |i: usize, j: usize| {
                    let extra = diagonal * f64::from(i == j) + fault * f64::from((i, j) == (90, 99));
                    (a[(i, j)] + a[(j, i)].conjugate() + T::from_f64(extra))
                        .times_power_of_two(halves[2 * i / N] + halves[2 * j / N])
                };
                assert_eq!(seems_hermitian(entry), fault == 0.0, "{}, {halves:?}", T::NAME);
            }
        }
    }
    check::<f32>(55);
    check::<c32>(55);
    check::<f64>(500);
    check::<c64>(500);
}
