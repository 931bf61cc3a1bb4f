//! Writes general matrices, in the fewest digits that read back to the same `f64` values.

use crate::text::print;
use backsolve_core::{MatRef, Scalar, Team};
use std::io::{self, Write};

/// Writes `matrix` as a Matrix Market array, in the fewest digits that read back to the same `f64` values.
pub fn write_dense<T: Scalar>(
    to: &mut (dyn Write + Send),
    team: Team,
    matrix: MatRef<'_, T>,
) -> io::Result<()> {
    let (rows, cols) = matrix.shape();
    write!(to, "{}\n{rows} {cols}\n", banner::<T>("array"))?;
    print::items(to, team, rows * cols, |text, k| end_line(text, matrix.at(k % rows, k / rows)))
}

pub fn write_sparse<T: Scalar>(
    to: &mut (dyn Write + Send),
    team: Team,
    shape: (usize, usize),
    rows: &[u32],
    cols: &[u32],
    values: &[T],
) -> io::Result<()> {
    write!(to, "{}\n{} {} {}\n", banner::<T>("coordinate"), shape.0, shape.1, values.len())?;
    print::items(to, team, values.len(), |text, k| {
        for position in [rows[k], cols[k]] {
            text.extend_from_slice(itoa::Buffer::new().format(u64::from(position) + 1).as_bytes());
            text.push(b' ');
        }
        end_line(text, values[k]);
    })
}

fn banner<T: Scalar>(storage: &str) -> String {
    format!("%%MatrixMarket matrix {storage} {} general", if T::COMPLEX { "complex" } else { "real" })
}

#[inline]
fn end_line<T: Scalar>(text: &mut Vec<u8>, value: T) {
    print::real(text, value.re());
    if T::COMPLEX {
        text.push(b' ');
        print::real(text, value.im());
    }
    text.push(b'\n');
}
