//! Writes general matrices, in the fewest digits that read back to the same `f64` values.

use crate::text::print::{self, Printout};
use backsolve_core::{MatRef, Scalar};
use std::io::{self, Write};

/// Writes `matrix` as a Matrix Market array, in the fewest digits that read back to the same `f64` values.
pub fn write<T: Scalar>(to: &mut impl Write, matrix: MatRef<'_, T>) -> io::Result<()> {
    array(matrix).write_alone(to)
}

pub fn write_dense<T: Scalar>(to: &mut (dyn Write + Send), matrix: MatRef<'_, T>) -> io::Result<()> {
    array(matrix).write(to)
}

fn array<T: Scalar>(matrix: MatRef<'_, T>) -> Printout<impl Fn(&mut Vec<u8>, usize) + Sync> {
    let (rows, cols) = matrix.shape();
    Printout {
        head: format!("{}\n{rows} {cols}\n", banner::<T>("array")),
        count: rows * cols,
        item: move |text: &mut Vec<u8>, k| end_line(text, matrix.at(k % rows, k / rows)),
    }
}

pub fn write_sparse<T: Scalar>(
    to: &mut (dyn Write + Send),
    shape: (usize, usize),
    rows: &[u32],
    cols: &[u32],
    values: &[T],
) -> io::Result<()> {
    let head = format!("{}\n{} {} {}\n", banner::<T>("coordinate"), shape.0, shape.1, values.len());
    let item = |text: &mut Vec<u8>, k: usize| {
        for position in [rows[k], cols[k]] {
            text.extend_from_slice(itoa::Buffer::new().format(u64::from(position) + 1).as_bytes());
            text.push(b' ');
        }
        end_line(text, values[k]);
    };
    Printout { head, count: values.len(), item }.write(to)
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
