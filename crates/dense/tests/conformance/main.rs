//! Every operation against plain loops in `c64`, on every scalar type, instruction set and layout.

mod factorizations;
mod in_place;
mod products;
mod structured;
mod surveys;

use backsolve_core::{Layout, Mat, MatMut, MatRef, Random, Scalar, Team, c64};
use backsolve_dense::{Engine, Isa};
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};

fn config(cases: u32) -> Config {
    Config {
        cases,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        max_shrink_iters: 50,
        ..Config::default()
    }
}

/// Threads and block sizes, for each instruction set.
#[derive(Clone, Copy, Debug)]
struct Setting {
    threads: usize,
    tiny_blocks: Option<usize>,
    seed: u64,
}

fn settings() -> impl Strategy<Value = Setting> {
    (1..5usize, prop::option::weighted(0.7, 1..40usize), any::<u64>())
        .prop_map(|(threads, tiny_blocks, seed)| Setting { threads, tiny_blocks, seed })
}

impl Setting {
    fn engines(self) -> impl Iterator<Item = Engine<'static>> {
        let team = Team::new(self.threads);
        Isa::available().into_iter().map(move |isa| Engine {
            isa,
            tiny_blocks: self.tiny_blocks,
            ..Engine::new(team)
        })
    }
}

/// Calls `$check::<T>(engine, random, …)` for every scalar type and instruction set.
macro_rules! on_all {
    ($setting:expr, $check:ident $(, $argument:expr)*) => {
        for engine in $setting.engines() {
            let random = &mut backsolve_core::Random::new($setting.seed);
            $check::<f32>(engine, random $(, $argument)*);
            $check::<f64>(engine, random $(, $argument)*);
            $check::<backsolve_core::c32>(engine, random $(, $argument)*);
            $check::<backsolve_core::c64>(engine, random $(, $argument)*);
        }
    };
}
use on_all;

/// A random matrix inside a frame of NaN, in a layout picked by the bits of `code`.
struct Framed<T> {
    storage: Mat<T>,
    code: u8,
}

impl<T: Scalar> Framed<T> {
    fn new(random: &mut Random, rows: usize, cols: usize, code: u8) -> Self {
        let layout = if code & 1 == 0 { Layout::RowMajor } else { Layout::ColMajor };
        let mut framed = Framed { storage: Mat::new(rows + 2, cols + 2, layout).unwrap(), code };
        framed.storage.view_mut().fill(T::from_f64(f64::NAN));
        framed.view_mut().update(|_, _, _| random.uniform());
        framed
    }

    fn view(&self) -> MatRef<'_, T> {
        let inner = self.storage.view().block(1..self.storage.rows() - 1, 1..self.storage.cols() - 1);
        let inner = if self.code & 2 == 0 { inner } else { inner.reverse_rows() };
        let inner = if self.code & 4 == 0 { inner } else { inner.reverse_cols() };
        if self.code & 8 == 0 { inner } else { inner.conjugate() }
    }

    fn view_mut(&mut self) -> MatMut<'_, T> {
        let (rows, cols) = (self.storage.rows(), self.storage.cols());
        let inner = self.storage.view_mut().block(1..rows - 1, 1..cols - 1);
        let inner = if self.code & 2 == 0 { inner } else { inner.reverse_rows() };
        if self.code & 4 == 0 { inner } else { inner.reverse_cols() }
    }
}

fn widen<T: Scalar>(a: MatRef<'_, T>) -> Mat<c64> {
    Mat::from_fn(a.rows(), a.cols(), |i, j| a.at(i, j).cast()).unwrap()
}

fn product(a: MatRef<'_, c64>, b: MatRef<'_, c64>) -> Mat<c64> {
    Mat::from_fn(a.rows(), b.cols(), |i, j| (0..a.cols()).map(|k| a.at(i, k) * b.at(k, j)).sum()).unwrap()
}

#[track_caller]
fn assert_close<T: Scalar>(engine: Engine<'_>, got: MatRef<'_, T>, want: MatRef<'_, c64>, roundoffs: f64) {
    assert_eq!(got.shape(), want.shape());
    got.for_each(|i, j, entry| {
        let error = (entry.cast::<c64>() - want.at(i, j)).norm() / T::ROUNDOFF;
        assert!(error <= roundoffs, "({i}, {j}) is off by {error} u in {} on {}", T::NAME, engine.isa.name());
    });
}
