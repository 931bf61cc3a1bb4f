//! Predicts how the steps of a default solve scale to more cores than this machine has. Each step is cut up as for
//! so many threads and recorded on one, and the times of its pieces are replayed. Where the machine has the cores,
//! the step is timed on them too.
//!
//!     cargo run --release -p backsolve-dense --example cores -- lu,cholesky 2000,4000 16,32,128
//!
//! The steps are lu, cholesky, ldlt, qr, survey, hermitian, residual and substitute.

mod recording;
mod replay;

use backsolve_core::{Layout, Mat, Random, Team, trace};
use backsolve_dense::{
    Cholesky, Engine, Factors, Ldlt, Lu, Pivoting, Qr, Scales, subtract_product_exactly, survey,
    survey_hermitian,
};
use recording::{Phase, Recording};
use std::time::Instant;

/// A symmetric matrix of random entries, with `shift` added to its diagonal.
fn symmetric(n: usize, shift: f64) -> Mat<f64> {
    let mut random = Random::new(1);
    let seeds: Vec<f64> = (0..n).map(|_| 1e3 * random.uniform::<f64>()).collect();
    let entry = |i: usize, j: usize| (seeds[i] * seeds[j]).fract() + if i == j { shift } else { 0.0 };
    Mat::from_fn(n, n, entry).unwrap()
}

/// Times one step on `a`, with factors in `f32`. Unless it `is_traced`, it runs on real threads.
fn record(step: &str, engine: Engine<'_>, a: &Mat<f64>, is_traced: bool) -> Recording {
    let (n, ones) = (a.rows(), vec![1.0; a.rows()]);
    let scales = Scales { rows: &ones, cols: &ones };
    let layout = if step == "qr" { Layout::ColMajor } else { Layout::RowMajor };
    let mut copy = Mat::<f32>::padded(n, n, layout).unwrap();
    let (a, sums) =
        (a.view().t(), survey(Engine::default(), a.view().t(), scales, Some(copy.view_mut())).rows.sum);
    let (x, mut r) = (Mat::from_fn(n, 2, |_, _| 1.0).unwrap(), Mat::zeros(n, 2).unwrap());
    let mut b = Mat::from_fn(n, 2, |_, _| 1.0).unwrap();
    match step {
        "lu" => timed(is_traced, || Lu::new(engine, copy, Pivoting::Partial).unwrap()),
        "cholesky" => timed(is_traced, || Cholesky::new(engine, copy).ok().unwrap()),
        "ldlt" => timed(is_traced, || Ldlt::new(engine, copy, false).unwrap()),
        "qr" => timed(is_traced, || Qr::new(engine, copy).unwrap()),
        "survey" => timed(is_traced, || survey(engine, a, scales, Some(copy.view_mut()))),
        "hermitian" => {
            timed(is_traced, || survey_hermitian(engine, a, &ones, Some(copy.view_mut())).unwrap())
        }
        "residual" => timed(is_traced, || {
            subtract_product_exactly(engine, r.view_mut(), (a, &sums), (x.view(), &[1.0; 2]))
        }),
        "substitute" => {
            let factors = Lu::new(Engine::default(), copy, Pivoting::Partial).unwrap();
            timed(is_traced, || factors.solve(engine, b.view_mut()))
        }
        _ => panic!("there is no step called {step}"),
    }
}

fn timed<R>(is_traced: bool, work: impl FnOnce() -> R) -> Recording {
    let mut outcome = None;
    let run = || outcome = Some((Instant::now(), work(), Instant::now()));
    let marks = if is_traced {
        trace::record(run)
    } else {
        run();
        Vec::new()
    };
    let (start, _, end) = outcome.unwrap();
    Recording::new(start, &marks, end)
}

/// The best of a few runs, piece by piece, so that interruptions do not count. A long step gets only one.
fn phases(step: &str, threads: usize, a: &Mat<f64>, is_traced: bool) -> Vec<Phase> {
    let engine = Engine { is_rough: step != "qr", ..Engine::new(Team::new(threads)) };
    let clock = Instant::now();
    let runs = (0..9).take_while(|&run| clock.elapsed().as_secs_f64() < if run < 2 { 3.0 } else { 0.5 });
    runs.map(|_| record(step, engine, a, is_traced)).reduce(Recording::least).unwrap().phases()
}

fn main() {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let [steps, orders, threads] = &arguments[..] else {
        panic!("give three lists: steps, orders and threads")
    };
    let numbers =
        |list: &str| list.split(',').map(|word| word.parse().expect("a number")).collect::<Vec<usize>>();
    println!("Milliseconds, with the {} kernels\n", Engine::default().isa.name());
    println!("| Step | n | Threads | Work | Critical path | Predicted | Speed-up | Measured |");
    println!("|---|---|---|---|---|---|---|---|");
    for step in steps.split(',') {
        for n in numbers(orders) {
            let a = symmetric(n, if step == "cholesky" { n as f64 } else { 0.0 });
            let time = |threads| 1e3 * replay::seconds(&phases(step, threads, &a, false), 1);
            let alone = time(1);
            println!("| {step} | {n} | 1 | | | | | {alone:.2} |");
            for threads in numbers(threads) {
                let phases = phases(step, threads, &a, true);
                let [work, path, predicted] =
                    [1, 4096, threads].map(|cores| 1e3 * replay::seconds(&phases, cores));
                let measured = (threads <= Team::default().size()).then(|| format!("{:.2}", time(threads)));
                let (gain, measured) = (alone / predicted, measured.unwrap_or_default());
                println!(
                    "| {step} | {n} | {threads} | {work:.1} | {path:.2} | {predicted:.2} | {gain:.1} | {measured} |"
                );
            }
        }
    }
}
