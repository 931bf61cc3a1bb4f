//! Times the multiply and the factorizations beside this CPU's measured peak.
//!
//!     cargo run --release -p backsolve-dense --example rates -- 1000 4000

use backsolve_core::{Layout, Mat, Random};
use backsolve_dense::{Cholesky, Element, Engine, Lu, Pivoting, Qr, subtract_product};
use std::time::Instant;

/// Runs `work` on a new `input` for a second or more. After each run the peak is measured for as long, since the clock
/// drifts. Returns the median Gflop/s, and the median share of the peak.
fn rate<T: Element, I, O>(
    engine: Engine<'_>,
    operations: f64,
    mut input: impl FnMut() -> I,
    mut work: impl FnMut(I) -> O,
) -> String {
    let (start, mut rates, mut shares) = (Instant::now(), Vec::new(), Vec::new());
    while rates.len() < 5 || start.elapsed().as_secs_f64() < 1.0 {
        let (input, clock) = (input(), Instant::now());
        let _output = work(input);
        let (elapsed, clock) = (clock.elapsed(), Instant::now());
        let exercise = |_| {
            std::iter::from_fn(|| {
                (clock.elapsed() < elapsed).then(|| engine.kernels::<T>().exercise_peak(20_000))
            })
            .sum::<f64>()
        };
        let peak = engine.team.map(0..engine.team.size(), exercise).iter().sum::<f64>()
            / clock.elapsed().as_secs_f64();
        rates.push(operations / elapsed.as_secs_f64());
        shares.push(operations / elapsed.as_secs_f64() / peak);
    }
    let [rate, share] = [rates, shares].map(|mut values| {
        values.sort_by(f64::total_cmp);
        values[values.len() / 2]
    });
    format!("{:.0} ({:.0}%)", rate / 1e9, 100.0 * share)
}

fn print_rates<T: Element>(engine: Engine<'_>, orders: &[usize]) {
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
            rate::<T, _, _>(
                engine,
                2.0 * cube,
                || (),
                |()| subtract_product(engine, c.view_mut(), h.view(), definite.view()),
            ),
            rate::<T, _, _>(
                engine,
                cube * 2.0 / 3.0,
                || copy(&h, Layout::RowMajor),
                |a| Lu::new(engine, a, Pivoting::Partial),
            ),
            rate::<T, _, _>(
                engine,
                cube / 3.0,
                || copy(&definite, Layout::RowMajor),
                |a| Cholesky::new(engine, a),
            ),
            rate::<T, _, _>(engine, cube * 4.0 / 3.0, || copy(&h, Layout::ColMajor), |a| Qr::new(engine, a)),
        ];
        println!("| {} | {n} | {} |", T::NAME, rates.join(" | "));
    }
}

fn main() {
    let orders: Vec<usize> = std::env::args().skip(1).map(|word| word.parse().expect("an order")).collect();
    let engine = Engine::default();
    println!(
        "Gflop/s, and the share of the peak, on {} threads with the {} kernels\n",
        engine.team.size(),
        engine.isa.name()
    );
    println!("| type | n | multiply | LU | Cholesky | QR |\n|---|---|---|---|---|---|");
    print_rates::<f32>(engine, &orders);
    print_rates::<f64>(engine, &orders);
}
