//! HPL's random system, whole or in part. Its stream runs down the columns of H, and then down b.

use backsolve::{Layout, Mat, OutOfMemory, Random};

const SEED: u64 = 100;
pub const NAME_OF_B: &str = "HPL's right-hand side";

#[derive(Clone, Copy)]
pub struct System {
    pub order: usize,
    /// Whether A is H + Hᵀ + 2√n I, and not H.
    pub is_definite: bool,
}

impl System {
    pub fn name(self) -> &'static str {
        if self.is_definite { "HPL's matrix, made positive definite" } else { "HPL's matrix" }
    }

    /// A and b, by columns.
    pub fn whole(self) -> Result<(Mat<f64>, Mat<f64>), OutOfMemory> {
        let (n, mut random) = (self.order, Random::new(SEED));
        let mut a = Mat::from_fn(n, n, |_, _| random.uniform())?;
        let b = Mat::from_fn(n, 1, |_, _| random.uniform())?;
        for j in (0..n).filter(|_| self.is_definite) {
            for i in 0..=j {
                a[(i, j)] = self.definite(i == j, a[(i, j)], a[(j, i)]);
                a[(j, i)] = a[(i, j)];
            }
        }
        Ok((a, b))
    }

    /// Some rising rows and columns of A, by rows, and the same rows of b.
    pub fn part(self, rows: &[usize], cols: &[usize]) -> Result<(Mat<f64>, Mat<f64>), OutOfMemory> {
        let mut a = Mat::new(rows.len(), cols.len(), Layout::RowMajor)?;
        let mut columns: Vec<_> = cols.iter().map(|&j| self.column(j)).collect();
        for (&i, row) in rows.iter().zip(a.as_mut_slice().chunks_mut(cols.len().max(1))) {
            let mut mirror = self.column(i);
            for ((entry, column), &j) in row.iter_mut().zip(&mut columns).zip(cols) {
                let own = column.at(i);
                *entry = if self.is_definite { self.definite(i == j, own, mirror.at(j)) } else { own };
            }
        }
        let mut last = self.column(self.order);
        Ok((a, Mat::from_fn(rows.len(), 1, |i, _| last.at(rows[i]))?))
    }

    fn definite(self, is_diagonal: bool, entry: f64, mirror: f64) -> f64 {
        entry + mirror + if is_diagonal { 2.0 * (self.order as f64).sqrt() } else { 0.0 }
    }

    fn column(self, index: usize) -> Column {
        let mut random = Random::new(SEED);
        random.skip(index as u64 * self.order as u64);
        Column { random, row: 0 }
    }
}

/// One column of the stream, read at rising rows.
struct Column {
    random: Random,
    row: usize,
}

impl Column {
    fn at(&mut self, row: usize) -> f64 {
        self.random.skip((row - self.row) as u64);
        self.row = row + 1;
        self.random.uniform()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_part_has_the_bits_of_the_whole() {
        let (rows, cols) = ([0, 1, 7, 8, 36], [1, 2, 3, 8, 30]);
        for system in [false, true].map(|is_definite| System { order: 37, is_definite }) {
            let ((a, b), (own_a, own_b)) = (system.whole().unwrap(), system.part(&rows, &cols).unwrap());
            for (i, &row) in rows.iter().enumerate() {
                assert_eq!(own_b[(i, 0)], b[(row, 0)]);
                cols.iter().enumerate().for_each(|(j, &col)| assert_eq!(own_a[(i, j)], a[(row, col)]));
            }
        }
    }
}
