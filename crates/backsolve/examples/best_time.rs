//! Repeats one call and prints its best time in seconds, for `bench/run grid`.
//!
//!     best_time CALL SCALAR FOLDER REPEATS BUDGET A B [LOWER UPPER | MEMBERS]
//!
//! A and B are four numbers each: rows, columns, and the two strides. FOLDER has their bytes in the files `a`
//! and `b`, and for a sparse A `offsets` and `columns`. The answer goes to `x`, row by row.

use std::error::Error;
use std::path::PathBuf;
use std::time::{Duration, Instant};
use std::{env, fs};

use backsolve::{Element, Layout, Mat, MatRef, SparseRef, StackRef, c32, c64};

type Outcome<T = ()> = Result<T, Box<dyn Error>>;

struct Job {
    folder: PathBuf,
    repeats: usize,
    budget: Duration,
    numbers: Vec<usize>,
}

impl Job {
    fn read<T: bytemuck::Pod>(&self, name: &str) -> Outcome<Vec<T>> {
        let bytes = fs::read(self.folder.join(name))?;
        Ok(bytes.chunks_exact(size_of::<T>()).map(bytemuck::pod_read_unaligned).collect())
    }

    /// Prints the best time of `call`, dropping its result included, and returns one more result.
    fn time<R, E: Error + 'static>(&self, mut call: impl FnMut() -> Result<R, E>) -> Outcome<R> {
        let (mut best, mut runs, deadline) = (Duration::MAX, 0, Instant::now() + self.budget);
        while runs < self.repeats || Instant::now() < deadline {
            let start = Instant::now();
            std::hint::black_box(call()?);
            best = best.min(start.elapsed());
            runs += 1;
        }
        println!("{}", best.as_secs_f64());
        Ok(call()?)
    }

    fn run<T: Element>(&self, call: &str) -> Outcome {
        let [rows, cols, down, across, b_rows, b_cols, b_down, b_across, ref rest @ ..] = self.numbers[..]
        else {
            return Err("A and B need four numbers each".into());
        };
        let (entries, sides) = (self.read::<T>("a")?, self.read::<T>("b")?);
        let dense = || MatRef::strided(&entries, (rows, cols), (down, across));
        let b = MatRef::strided(&sides, (b_rows, b_cols), (b_down, b_across))?;
        let x = match (call, rest) {
            ("solve", []) => dense().map(|a| self.time(|| backsolve::solve(a, b)))??.x,
            ("lstsq", []) => dense().map(|a| self.time(|| backsolve::lstsq(a, b)))??.x,
            ("factor", []) => dense().map(|a| self.time(|| backsolve::factor(a)))??.solve(b)?.x,
            ("kept", []) => backsolve::factor(dense()?).map(|kept| self.time(|| kept.solve(b)))??.x,
            ("banded", &[lower, upper]) => {
                dense().map(|a| self.time(|| backsolve::solve_banded((lower, upper), a, b)))??.x
            }
            ("stack", &[members]) => {
                let a = StackRef::row_major(&entries, members, rows, cols)?;
                let b = StackRef::row_major(&sides, members, b_rows, b_cols)?;
                self.time(|| backsolve::solve_stack(a, b))?.x
            }
            ("sparse" | "product", []) => {
                let (offsets, columns) = (self.read::<i32>("offsets")?, self.read::<i32>("columns")?);
                let a = SparseRef::csr((rows, cols), &offsets, &columns, &entries);
                if call == "sparse" {
                    self.time(|| backsolve::solve_sparse(a, b))?.x
                } else {
                    let (operator, mut y) = (backsolve::operator(a)?, Mat::new(rows, 1, Layout::RowMajor)?);
                    self.time(|| operator.apply(&sides, y.as_mut_slice()))?;
                    y
                }
            }
            _ => return Err(format!("no call is named {call} and takes {} more numbers", rest.len()).into()),
        };
        let by_rows: Vec<T> = (0..x.rows() * x.cols()).map(|k| x[(k / x.cols(), k % x.cols())]).collect();
        Ok(fs::write(self.folder.join("x"), bytemuck::cast_slice(&by_rows))?)
    }
}

fn main() -> Outcome {
    let arguments: Vec<String> = env::args().skip(1).collect();
    let [call, scalar, folder, repeats, budget, numbers @ ..] = &arguments[..] else {
        return Err("usage: best_time CALL SCALAR FOLDER REPEATS BUDGET NUMBER...".into());
    };
    let job = Job {
        folder: folder.into(),
        repeats: repeats.parse()?,
        budget: Duration::try_from_secs_f64(budget.parse()?)?,
        numbers: numbers.iter().map(|number| number.parse()).collect::<Result<_, _>>()?,
    };
    match scalar.as_str() {
        "f32" => job.run::<f32>(call),
        "f64" => job.run::<f64>(call),
        "c32" => job.run::<c32>(call),
        "c64" => job.run::<c64>(call),
        _ => Err(format!("no scalar type is named {scalar}").into()),
    }
}
