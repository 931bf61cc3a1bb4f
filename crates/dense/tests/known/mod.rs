//! Matrices with a known singular value decomposition, made with plain loops.

use backsolve_core::{Mat, MatRef, Random, Scalar, c64};

/// UΣVᴴ
pub struct Known {
    u: Mat<c64>,
    values: Vec<f64>,
    v: Mat<c64>,
}

impl Known {
    /// The vectors are random, and real if `T` is.
    pub fn new<T: Scalar>((rows, cols): (usize, usize), values: &[f64], seed: u64) -> Self {
        let mut random = Random::new(seed);
        let [u, v] = [rows, cols].map(|len| orthonormal::<T>(len, values.len(), &mut random));
        Known { u, values: values.to_vec(), v }
    }

    pub fn matrix<T: Scalar>(&self) -> Mat<T> {
        let exact = compose(&self.u, &self.values, &self.v);
        Mat::from_fn(exact.rows(), exact.cols(), |i, j| exact[(i, j)].cast()).unwrap()
    }

    /// With the singular values up to `threshold` taken as zero.
    pub fn pseudoinverse(&self, threshold: f64) -> Mat<c64> {
        let invert = |&value: &f64| if value > threshold { value.recip() } else { 0.0 };
        compose(&self.v, &self.values.iter().map(invert).collect::<Vec<_>>(), &self.u)
    }
}

fn compose(left: &Mat<c64>, values: &[f64], right: &Mat<c64>) -> Mat<c64> {
    let scaled = Mat::from_fn(left.rows(), left.cols(), |i, j| left[(i, j)] * values[j]).unwrap();
    product(scaled.view(), right.view().adjoint())
}

/// Gram–Schmidt, done twice.
fn orthonormal<T: Scalar>(rows: usize, cols: usize, random: &mut Random) -> Mat<c64> {
    let mut q = Mat::from_fn(rows, cols, |_, _| random.uniform::<T>().cast::<c64>()).unwrap();
    for j in 0..cols {
        for earlier in (0..j).chain(0..j) {
            let overlap: c64 = (0..rows).map(|i| q[(i, earlier)].conj() * q[(i, j)]).sum();
            (0..rows).for_each(|i| q[(i, j)] = q[(i, j)] - overlap * q[(i, earlier)]);
        }
        let length = q.col(j).iter().map(c64::norm_sqr).sum::<f64>().sqrt();
        q.col_mut(j).iter_mut().for_each(|entry| *entry /= length);
    }
    q
}

pub fn product<T: Scalar, U: Scalar>(a: MatRef<'_, T>, b: MatRef<'_, U>) -> Mat<c64> {
    let entry = |i, j| (0..a.cols()).map(|k| a.at(i, k).cast::<c64>() * b.at(k, j).cast::<c64>()).sum();
    Mat::from_fn(a.rows(), b.cols(), entry).unwrap()
}

/// The largest difference of two entries, or NaN if there is one.
pub fn distance<T: Scalar, U: Scalar>(a: MatRef<'_, T>, b: MatRef<'_, U>) -> f64 {
    assert_eq!(a.shape(), b.shape());
    let mut gaps = vec![0.0];
    a.for_each(|i, j, entry| gaps.push((entry.cast::<c64>() - b.at(i, j).cast::<c64>()).norm().abs()));
    gaps.into_iter().max_by(f64::total_cmp).unwrap()
}
