//! The Matrix Market format: `lines` → `header` → `entries` → a sink, which is `dense`.

mod dense;
mod entries;
mod header;
mod lines;
mod number;

use crate::{AnyMat, Array, Cause};
use backsolve_core::{MatRef, Real, Scalar};
use header::{Field, Header};
use lines::Lines;
use std::io::{self, BufRead, Write};

pub fn read(reader: &mut dyn BufRead) -> Result<Array, Cause> {
    let mut lines = Lines::new(reader);
    let header = Header::read(&mut lines)?;
    let mut warnings = Vec::new();
    let matrix = match header.field {
        Field::Complex => AnyMat::C64(dense::read(&mut lines, &header, &mut warnings)?),
        Field::Real | Field::Pattern => AnyMat::F64(dense::read(&mut lines, &header, &mut warnings)?),
    };
    Ok(Array { matrix, is_vector: header.is_vector, warnings })
}

/// Writes `matrix` as a Matrix Market array, in the fewest digits that read back to the same `f64` values.
pub fn write<T: Scalar>(out: &mut impl Write, matrix: MatRef<'_, T>) -> io::Result<()> {
    let field = if T::COMPLEX { "complex" } else { "real" };
    writeln!(out, "%%MatrixMarket matrix array {field} general\n{} {}", matrix.rows(), matrix.cols())?;
    for j in 0..matrix.cols() {
        for value in (0..matrix.rows()).map(|i| matrix.at(i, j)) {
            let (re, im) = (value.re().as_f64(), value.im().as_f64());
            if T::COMPLEX { writeln!(out, "{re:?} {im:?}") } else { writeln!(out, "{re:?}") }?;
        }
    }
    Ok(())
}
