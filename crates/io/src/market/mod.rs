//! The Matrix Market format: `header` → `entries` → a sink, which is `dense` or `sparse`.

mod dense;
mod entries;
mod header;
mod sparse;
mod words;
mod write;

pub use entries::{Body, Size};
pub use write::{write_dense, write_sparse};

use crate::symmetry::Symmetry;
use crate::{AnyMat, Array, Cause, Outline, Part, Stored};
use backsolve_core::{Buffer, c64};
use header::{Field, Storage};

pub fn read(mut body: Body<'_>, part: Part<'_>) -> Result<Array<Stored>, Cause> {
    if !part.is_whole() {
        body.require_credible()?;
    }
    let matrix = match (body.header.storage, body.header.field) {
        (Storage::Array, Field::Complex) => Stored::Dense(AnyMat::C64(dense::read(&mut body, part)?)),
        (Storage::Array, _) => Stored::Dense(AnyMat::F64(dense::read(&mut body, part)?)),
        (Storage::Coordinate, Field::Complex) => Stored::ComplexSparse(sparse::read(&mut body, part)?),
        (Storage::Coordinate, _) => Stored::RealSparse(sparse::read(&mut body, part)?),
    };
    Ok(Array { warnings: body.warnings, ..Array::new(matrix, body.header.is_vector) })
}

pub fn outline(mut body: Body<'_>) -> Result<Outline, Cause> {
    body.require_credible()?;
    let header = body.header;
    let images = if header.symmetry == Symmetry::General { 1 } else { 2 };
    Ok(Outline {
        shape: (header.rows, header.cols),
        entry_bytes: if header.field == Field::Complex { size_of::<c64>() } else { size_of::<f64>() },
        sparse_entries: (header.storage == Storage::Coordinate).then(|| header.stored.saturating_mul(images)),
    })
}

pub fn entries_per_row(mut body: Body<'_>) -> Result<Buffer<u32>, Cause> {
    body.require_credible()?;
    sparse::count_by_row(&mut body)
}
