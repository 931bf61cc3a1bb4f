//! Sparse systems.

mod choice;
mod cluster;
mod direct;
mod faults;
#[cfg(all(feature = "sprs", feature = "faer"))]
mod foreign;
mod krylov;
mod operator;
mod ranges;

use crate::exact_difference;
use backsolve::{Element, Error, Mat, Method, Random, Scalar, Solution, Solver, SparseRef, Unfinished, c64};

const KRYLOV: [Method; 4] = [Method::Cg, Method::Minres, Method::Gmres, Method::Bicgstab];

/// A square matrix as a list of entries, which may repeat.
#[derive(Clone)]
struct Coo<T> {
    n: usize,
    rows: Vec<u32>,
    cols: Vec<u32>,
    values: Vec<T>,
}

impl<T: Element> Coo<T> {
    fn new(n: usize, entries: impl IntoIterator<Item = (usize, usize, T)>) -> Self {
        let mut sums = std::collections::BTreeMap::new();
        entries
            .into_iter()
            .for_each(|(i, j, value)| *sums.entry((i as u32, j as u32)).or_insert(T::ZERO) += value);
        let ((rows, cols), values) = sums.into_iter().unzip();
        Coo { n, rows, cols, values }
    }

    fn entries(&self) -> impl Iterator<Item = (usize, usize, T)> {
        self.rows
            .iter()
            .zip(&self.cols)
            .zip(&self.values)
            .map(|((&i, &j), &value)| (i as usize, j as usize, value))
    }

    fn map(&self, f: impl Fn(usize, usize, T) -> T) -> Self {
        Coo { values: self.entries().map(|(i, j, value)| f(i, j, value)).collect(), ..self.clone() }
    }

    fn shifted(&self, shift: f64) -> Self {
        self.map(|i, j, value| if i == j { value + T::from_f64(shift) } else { value })
    }

    /// With the entries above the diagonal made larger, and those below smaller.
    fn convected(&self) -> Self {
        self.map(|i, j, value| {
            value
                * T::from_f64(if i < j {
                    1.3
                } else if i > j {
                    0.7
                } else {
                    1.0
                })
        })
    }

    fn adjoint(&self) -> Self {
        Coo::new(self.n, self.entries().map(|(i, j, value)| (j, i, value.conjugate())))
    }

    fn view(&self) -> SparseRef<'_, T> {
        SparseRef::coo((self.n, self.n), &self.rows, &self.cols, &self.values)
    }

    fn dense(&self) -> Mat<T> {
        let mut a = Mat::zeros(self.n, self.n).unwrap();
        self.entries().for_each(|(i, j, value)| a[(i, j)] = value);
        a
    }

    fn multiply(&self, x: &[T], y: &mut [T]) {
        y.fill(T::ZERO);
        self.entries().for_each(|(i, j, value)| y[i] += value * x[j]);
    }

    /// The backward error with each row divided by its sum, in units of roundoff, and ‖r‖₂/‖b‖₂.
    fn errors(&self, x: &[T], b: &[T]) -> (f64, f64) {
        let mut rows = vec![Vec::new(); self.n];
        self.entries().for_each(|(i, j, value)| rows[i].push((value.cast::<c64>(), x[j].cast::<c64>())));
        let x_norm = x.iter().map(|x| x.cast::<c64>().norm()).fold(0.0, f64::max);
        let (mut worst, mut b_worst, mut r_norm, mut b_norm) = (0f64, 0f64, 0f64, 0f64);
        for (row, b) in rows.iter().zip(b.iter().map(|b| b.cast::<c64>())) {
            let re = exact_difference(b.re, row.iter().flat_map(|(a, x)| [(a.re, x.re), (-a.im, x.im)]));
            let r =
                re.hypot(exact_difference(b.im, row.iter().flat_map(|(a, x)| [(a.re, x.im), (a.im, x.re)])));
            let size: f64 = row.iter().map(|(a, _)| a.norm()).sum();
            assert!(r.is_finite());
            (worst, b_worst, r_norm, b_norm) =
                (worst.max(r / size), b_worst.max(b.norm() / size), r_norm.hypot(r), b_norm.hypot(b.norm()));
        }
        if worst == 0.0 { (0.0, 0.0) } else { (worst / (x_norm + b_worst) / T::ROUNDOFF, r_norm / b_norm) }
    }

    #[track_caller]
    fn assert_solved(&self, solution: &Solution<T>, b: &Mat<T>) {
        for col in 0..b.cols() {
            let column = |m: &Mat<T>| (0..self.n).map(|i| m[(i, col)]).collect::<Vec<_>>();
            let (error, _) = self.errors(&column(&solution.x), &column(b));
            assert!(error <= 8.0 + (self.n as f64).sqrt(), "{error} u in {}: {:?}", T::NAME, solution.report);
        }
    }

    #[track_caller]
    fn solved(&self, solver: Solver<'_>, b: &Mat<T>) -> Solution<T> {
        let solution =
            solver.solve_sparse(self.view(), b).unwrap_or_else(|error| panic!("{}: {error}", T::NAME));
        self.assert_solved(&solution, b);
        solution
    }
}

/// Diffusion on a grid with the given `sides`, between cells whose coefficients span `contrast`. The walls conduct
/// `leak` times as well. A complex matrix is Hermitian with small phases.
fn diffusion<T: Element>(sides: &[usize], contrast: f64, leak: f64) -> Coo<T> {
    let (n, mut random) = (sides.iter().product(), Random::new(7));
    let cells: Vec<f64> = (0..n).map(|_| contrast.powf(random.uniform())).collect();
    let (mut entries, mut stride) = (Vec::new(), 1);
    for &side in sides {
        for (i, place) in (0..n).map(|i| (i, i / stride % side)) {
            let walls = f64::from(u8::from(place == 0) + u8::from(place + 1 == side));
            entries.push((i, i, T::from_f64(walls * leak * cells[i])));
            if place + 1 < side {
                let (j, link) = (i + stride, 2.0 / (cells[i].recip() + cells[i + stride].recip()));
                let coupling: T = c64::from_polar(-link, if T::COMPLEX { 0.01 } else { 0.0 }).cast();
                entries.extend([
                    (i, i, T::from_f64(link)),
                    (j, j, T::from_f64(link)),
                    (i, j, coupling),
                    (j, i, coupling.conjugate()),
                ]);
            }
        }
        stride *= side;
    }
    Coo::new(n, entries)
}

/// Three random entries in each row, beside one of size `diagonal` that is `skew` places off the diagonal.
fn scattered<T: Element>(seed: u64, n: usize, diagonal: f64, skew: usize) -> Coo<T> {
    let mut random = Random::new(seed);
    let mut entries: Vec<_> = (0..n).map(|i| (i, (i + skew) % n, T::from_f64(diagonal))).collect();
    entries.extend(
        (0..3 * n)
            .map(|k| (k / 3, ((random.uniform::<f64>() + 0.5) * n as f64) as usize % n, random.uniform())),
    );
    Coo::new(n, entries)
}

#[track_caller]
fn unfinished<T: Scalar>(outcome: Result<Solution<T>, Error>) -> Unfinished {
    match outcome.map(|solution| solution.report) {
        Err(Error::Unfinished(unfinished)) => *unfinished,
        other => panic!("{other:?} in {}", T::NAME),
    }
}
