//! The Matrix Market format: `lines` → `header` → `entries` → a sink, which is `dense` or `sparse`.

mod dense;
mod entries;
mod header;
mod lines;
mod number;
mod sparse;

use crate::{AnyMat, Array, Cause, Stored, Warning};
use backsolve_core::{MatRef, Real, Scalar};
use header::{Field, Header, Storage};
use lines::Lines;
use std::io::{self, BufRead, Write};

pub fn read(reader: &mut dyn BufRead) -> Result<Array, Cause> {
    read_with(reader, any_dense)
}

pub fn read_stored(reader: &mut dyn BufRead) -> Result<Array<Stored>, Cause> {
    read_with(reader, |lines, header, warnings| match (header.storage, header.field) {
        (Storage::Array, _) => any_dense(lines, header, warnings).map(Stored::Dense),
        (Storage::Coordinate, Field::Complex) => {
            sparse::read(lines, header, warnings).map(Stored::ComplexSparse)
        }
        (Storage::Coordinate, _) => sparse::read(lines, header, warnings).map(Stored::RealSparse),
    })
}

fn read_with<M>(
    reader: &mut dyn BufRead,
    sink: impl FnOnce(&mut Lines<'_>, &Header, &mut Vec<Warning>) -> Result<M, Cause>,
) -> Result<Array<M>, Cause> {
    let mut lines = Lines::new(reader);
    let header = Header::read(&mut lines)?;
    let mut warnings = Vec::new();
    let matrix = sink(&mut lines, &header, &mut warnings)?;
    Ok(Array { matrix, is_vector: header.is_vector, warnings })
}

fn any_dense(lines: &mut Lines<'_>, header: &Header, warnings: &mut Vec<Warning>) -> Result<AnyMat, Cause> {
    match header.field {
        Field::Complex => dense::read(lines, header, warnings).map(AnyMat::C64),
        Field::Real | Field::Pattern => dense::read(lines, header, warnings).map(AnyMat::F64),
    }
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
