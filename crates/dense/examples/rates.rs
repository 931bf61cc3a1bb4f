//! Times the multiply and the factorizations beside this CPU's measured peak.
//!
//!     cargo run --release -p backsolve-dense --example rates -- 1000 4000

use backsolve_core::{Layout, Mat, Random};
use backsolve_dense::{Cholesky, Element, Engine, Lu, Pivoting, Qr, subtract_product};
use std::time::Instant;

/// The best Gflop/s of about a second's runs of `work`, each on a new `input`.
fn rate<I, O>(operations: f64, mut input: impl FnMut() -> I, mut work: impl FnMut(I) -> O) -> f64 {
    let (start, mut best, mut runs) = (Instant::now(), f64::INFINITY, 0);
    while runs < 3 || start.elapsed().as_secs_f64() < 1.0 {
        let input = input();
        let clock = Instant::now();
        let _output = work(input);
        (best, runs) = (best.min(clock.elapsed().as_secs_f64()), runs + 1);
    }
    operations / best / 1e9
}

fn print_rates<T: Element>(engine: Engine<'_>, orders: &[usize]) {
    let (threads, steps) = (engine.team.size(), 20_000_000);
    let exercise = || engine.kernels::<T>().exercise_peak(steps);
    let peak = rate(threads as f64 * exercise(), || (), |()| engine.team.map(0..threads, |_| exercise()));
    for &n in orders {
        let mut random = Random::new(1);
        let h = Mat::<T>::from_fn(n, n, |_, _| random.uniform()).unwrap();
        let shift = |i, j| T::from_f64(if i == j { 2.0 * (n as f64).sqrt() } else { 0.0 });
        let definite = Mat::from_fn(n, n, |i, j| h[(i, j)] + h[(j, i)].conjugate() + shift(i, j)).unwrap();
        let copy = |a: &Mat<T>, layout| {
            let mut copy = Mat::padded(n, n, layout).unwrap();
            engine.copy(copy.view_mut(), a.view());
            copy
        };
        let (cube, mut c) = ((n as f64).powi(3), copy(&h, Layout::ColMajor));
        let rates = [
            rate(2.0 * cube, || (), |()| subtract_product(engine, c.view_mut(), h.view(), definite.view())),
            rate(cube * 2.0 / 3.0, || copy(&h, Layout::RowMajor), |a| Lu::new(engine, a, Pivoting::Partial)),
            rate(cube / 3.0, || copy(&definite, Layout::RowMajor), |a| Cholesky::new(engine, a)),
            rate(cube * 4.0 / 3.0, || copy(&h, Layout::ColMajor), |a| Qr::new(engine, a)),
        ];
        let cells = rates.map(|rate| format!("{rate:.0} ({:.0}%)", 100.0 * rate / peak));
        println!("| {} | {n} | {peak:.0} | {} |", T::NAME, cells.join(" | "));
    }
}

fn main() {
    let orders: Vec<usize> = std::env::args().skip(1).map(|word| word.parse().expect("an order")).collect();
    let engine = Engine::default();
    println!("Gflop/s on {} threads with the {} kernels\n", engine.team.size(), engine.isa.name());
    println!("| type | n | peak | multiply | LU | Cholesky | QR |\n|---|---|---|---|---|---|---|");
    print_rates::<f32>(engine, &orders);
    print_rates::<f64>(engine, &orders);
}
