//! The Matrix Market format: `header` → `entries` → a sink, which is `dense` or `sparse`.

mod dense;
mod entries;
mod header;
mod sparse;
mod words;
mod write;

pub use write::{write, write_dense, write_sparse};

use crate::text::{Lines, Reader};
use crate::{AnyMat, Array, Cause, Outline, Part, Stored, Warning};
use backsolve_core::{Buffer, Team, c64};
use header::{Field, Header, Storage, Symmetry};

/// Parts are read by the ranks of a cluster, which share their host's cores.
const FOR_PARTS: Team = Team::ALONE;

pub fn read(reader: &mut Reader<'_>, file_bytes: u64) -> Result<Array, Cause> {
    read_with(reader, Team::default(), |lines, header, warnings| {
        any_dense(lines, header, warnings, file_bytes)
    })
}

pub fn read_stored(reader: &mut Reader<'_>, file_bytes: u64) -> Result<Array<Stored>, Cause> {
    read_with(reader, Team::default(), |lines, header, warnings| match header.storage {
        Storage::Array => any_dense(lines, header, warnings, file_bytes).map(Stored::Dense),
        Storage::Coordinate => any_sparse(lines, header, warnings, Part::WHOLE),
    })
}

pub fn outline(reader: &mut Reader<'_>, most_bytes: u64) -> Result<Outline, Cause> {
    let outlined = read_with(reader, FOR_PARTS, |lines, header, _| {
        require_credible(lines, header, most_bytes)?;
        let images = if header.symmetry == Symmetry::General { 1 } else { 2 };
        Ok(Outline {
            shape: (header.rows, header.cols),
            entry_bytes: if header.field == Field::Complex { size_of::<c64>() } else { size_of::<f64>() },
            sparse_entries: (header.storage == Storage::Coordinate)
                .then(|| header.stored.saturating_mul(images)),
        })
    });
    Ok(outlined?.matrix)
}

pub fn read_part(reader: &mut Reader<'_>, most_bytes: u64, part: Part<'_>) -> Result<Array, Cause> {
    read_with(reader, FOR_PARTS, |lines, header, warnings| {
        require_credible(lines, header, most_bytes)?;
        any_dense_part(lines, header, warnings, part)
    })
}

pub fn read_stored_part(
    reader: &mut Reader<'_>,
    most_bytes: u64,
    part: Part<'_>,
) -> Result<Array<Stored>, Cause> {
    read_with(reader, FOR_PARTS, |lines, header, warnings| {
        require_credible(lines, header, most_bytes)?;
        match header.storage {
            Storage::Array => any_dense_part(lines, header, warnings, part).map(Stored::Dense),
            Storage::Coordinate => any_sparse(lines, header, warnings, part),
        }
    })
}

pub fn entries_per_row(reader: &mut Reader<'_>, most_bytes: u64) -> Result<Buffer<u32>, Cause> {
    let counted = read_with(reader, FOR_PARTS, |lines, header, _| {
        require_credible(lines, header, most_bytes)?;
        sparse::count_by_row(lines, header)
    });
    Ok(counted?.matrix)
}

/// A file that is too short for its header is read only to say what is wrong.
fn require_credible(lines: &mut Lines<'_>, header: &Header, most_bytes: u64) -> Result<(), Cause> {
    if header.fits_in(most_bytes) {
        return Ok(());
    }
    entries::read::<c64>(lines, header, &mut Vec::new(), |_| Ok(()))?;
    Err(Cause::invalid("the file grew while it was read"))
}

fn read_with<M>(
    reader: &mut Reader<'_>,
    team: Team,
    sink: impl FnOnce(&mut Lines<'_>, &Header, &mut Vec<Warning>) -> Result<M, Cause>,
) -> Result<Array<M>, Cause> {
    let mut lines = Lines::new(reader, team);
    let header = Header::read(&mut lines)?;
    let mut warnings = Vec::new();
    let matrix = sink(&mut lines, &header, &mut warnings)?;
    Ok(Array { warnings, ..Array::new(matrix, header.is_vector) })
}

fn any_dense(
    lines: &mut Lines<'_>,
    header: &Header,
    warnings: &mut Vec<Warning>,
    file_bytes: u64,
) -> Result<AnyMat, Cause> {
    match header.field {
        Field::Complex => dense::read(lines, header, warnings, file_bytes).map(AnyMat::C64),
        Field::Real | Field::Pattern => dense::read(lines, header, warnings, file_bytes).map(AnyMat::F64),
    }
}

fn any_dense_part(
    lines: &mut Lines<'_>,
    header: &Header,
    warnings: &mut Vec<Warning>,
    part: Part<'_>,
) -> Result<AnyMat, Cause> {
    match header.field {
        Field::Complex => dense::read_part(lines, header, warnings, part).map(AnyMat::C64),
        Field::Real | Field::Pattern => dense::read_part(lines, header, warnings, part).map(AnyMat::F64),
    }
}

fn any_sparse(
    lines: &mut Lines<'_>,
    header: &Header,
    warnings: &mut Vec<Warning>,
    part: Part<'_>,
) -> Result<Stored, Cause> {
    Ok(match header.field {
        Field::Complex => Stored::ComplexSparse(sparse::read(lines, header, warnings, part)?.within(part)?),
        Field::Real | Field::Pattern => {
            Stored::RealSparse(sparse::read(lines, header, warnings, part)?.within(part)?)
        }
    })
}
