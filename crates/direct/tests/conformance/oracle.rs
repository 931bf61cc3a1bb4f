//! Test matrices, held densely, and plain loops to judge answers by.

use backsolve_core::{Mat, MatRef, Random, c64};
use backsolve_direct::{Analysis, Double, Failure, Kind, LeastSquares, Pattern, SparseFactors};

/// Compressed rows.
pub struct Sparse<T> {
    pub cols: usize,
    pub offsets: Vec<usize>,
    pub columns: Vec<u32>,
    pub values: Vec<T>,
}

impl<T: Double> Sparse<T> {
    pub fn from_rows<R: IntoIterator<Item = (usize, T)>>(cols: usize, rows: impl Iterator<Item = R>) -> Self {
        let mut a = Sparse { cols, offsets: vec![0], columns: Vec::new(), values: Vec::new() };
        for row in rows {
            for (j, value) in row {
                a.columns.push(j as u32);
                a.values.push(value);
            }
            a.offsets.push(a.values.len());
        }
        a
    }

    pub fn of(a: &Mat<T>) -> Self {
        let row = |i| (0..a.cols()).map(move |j| (j, a[(i, j)])).filter(|&(_, value)| value != T::ZERO);
        Self::from_rows(a.cols(), (0..a.rows()).map(row))
    }

    /// Diffusion on a cube of `side`³ points, with convection `wind`.
    pub fn grid(side: usize, wind: f64) -> Self {
        let row = |i: usize| {
            let before = [side * side, side, 1].into_iter().filter(move |&step| i / step % side >= 1);
            let after = [1, side, side * side].into_iter().filter(move |&step| i / step % side + 1 < side);
            let (before, after) = (
                before.map(move |step| (i - step, -1.0 - wind)),
                after.map(move |step| (i + step, wind - 1.0)),
            );
            before.chain([(i, 6.0)]).chain(after).map(|(j, value)| (j, T::from_f64(value / 4.0)))
        };
        Self::from_rows(side.pow(3), (0..side.pow(3)).map(row))
    }

    pub fn pattern(&self) -> Pattern<'_> {
        Pattern {
            rows: self.offsets.len() - 1,
            cols: self.cols,
            offsets: &self.offsets,
            columns: &self.columns,
        }
    }

    pub fn row_sums(&self) -> Vec<T> {
        self.offsets.windows(2).map(|row| self.values[row[0]..row[1]].iter().copied().sum()).collect()
    }

    pub fn factor(&self, kind: Kind, threads: usize) -> Result<Box<dyn SparseFactors<T>>, Failure> {
        Analysis::new(kind, self.pattern())?.factor(self.pattern(), &self.values, threads, &|| true)
    }

    pub fn factor_qr(&self) -> Result<Box<dyn LeastSquares<T>>, Failure> {
        Analysis::new(Kind::Qr, self.pattern())?.factor_qr(self.pattern(), &self.values, &|| true)
    }
}

pub fn matrix<T: Double>(rows: usize, cols: usize, entry: impl FnMut(usize, usize) -> T) -> Mat<T> {
    Mat::from_fn(rows, cols, entry).unwrap()
}

/// A number in [0, 1).
pub fn fraction(random: &mut Random) -> f64 {
    (random.uniform::<f64>().abs() * 1e6).fract()
}

/// Random entries, about `per_row` in each row.
pub fn scattered<T: Double>(random: &mut Random, rows: usize, cols: usize, per_row: f64) -> Mat<T> {
    matrix(
        rows,
        cols,
        |_, _| if fraction(random) * (cols as f64) < per_row { random.uniform() } else { T::ZERO },
    )
}

pub fn shuffled(random: &mut Random, n: usize) -> Vec<usize> {
    let mut order: Vec<_> = (0..n).collect();
    (1..n).for_each(|k| order.swap(k, (fraction(random) * (k + 1) as f64) as usize));
    order
}

pub fn product<T: Double>(a: MatRef<'_, T>, b: MatRef<'_, T>) -> Mat<T> {
    matrix(a.rows(), b.cols(), |i, j| (0..a.cols()).map(|k| a.at(i, k) * b.at(k, j)).sum())
}

pub fn difference<T: Double>(a: &Mat<T>, b: &Mat<T>) -> Mat<T> {
    matrix(a.rows(), a.cols(), |i, j| a[(i, j)] - b[(i, j)])
}

pub fn copy<T: Double>(a: &Mat<T>) -> Mat<T> {
    matrix(a.rows(), a.cols(), |i, j| a[(i, j)])
}

/// The Frobenius norm, through which NaN passes.
pub fn norm<T: Double>(a: MatRef<'_, T>) -> f64 {
    let mut sum = 0.0;
    a.for_each(|_, _, value| sum += value.modulus_squared());
    sum.sqrt()
}

#[track_caller]
pub fn assert_solves<T: Double>(a: MatRef<'_, T>, x: &Mat<T>, b: &Mat<T>, tolerance: f64) {
    let residual = norm(difference(&product(a, x.view()), b).view());
    let scale = norm(a) * norm(x.view()) + norm(b.view());
    assert!(residual <= tolerance * scale && scale.is_finite(), "backward error {:e}", residual / scale);
}

/// By elimination with partial pivoting.
pub fn determinant<T: Double>(a: &Mat<T>) -> (c64, f64) {
    let n = a.rows();
    let mut a: Vec<Vec<c64>> = (0..n).map(|i| (0..n).map(|j| a[(i, j)].cast()).collect()).collect();
    let (mut phase, mut log) = (c64::ONE, 0.0);
    for k in 0..n {
        let best = (k..n).max_by(|&i, &j| a[i][k].norm().total_cmp(&a[j][k].norm())).unwrap();
        a.swap(k, best);
        let pivot_row = a[k].clone();
        phase *= pivot_row[k] / pivot_row[k].norm() * if best == k { 1.0 } else { -1.0 };
        log += pivot_row[k].norm().ln();
        for row in &mut a[k + 1..] {
            let multiplier = row[k] / pivot_row[k];
            row.iter_mut().zip(&pivot_row).for_each(|(value, above)| *value -= multiplier * above);
        }
    }
    (phase, log)
}
