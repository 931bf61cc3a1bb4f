//! The lines after the header. This knows nothing of how the matrix is kept.

use super::header::{Field, Header, Storage, Symmetry};
use super::lines::{Lines, quoted};
use super::number;
use crate::{Cause, Warning};
use backsolve_core::Scalar;

/// An entry as the file stores it, counted from 0. Its mirror image is left to the sink.
#[derive(Clone, Copy)]
pub struct Entry<T> {
    pub row: usize,
    pub col: usize,
    pub value: T,
}

/// Passes each entry to `sink`, and fails unless there are exactly as many as the header promises.
pub fn read<T: Scalar<Real = f64>>(
    lines: &mut Lines<'_>,
    header: &Header,
    warnings: &mut Vec<Warning>,
    mut sink: impl FnMut(Entry<T>) -> Result<(), Cause>,
) -> Result<(), Cause> {
    let promised = header.stored;
    let mut positions = (header.storage == Storage::Array).then(|| header.array_positions());
    let mut odd_diagonal = None;
    for found in 0..promised {
        let Some(line) = lines.next_data()? else {
            return Err(lines
                .error(format!("the header promises {promised} entries, but the file ends after {found}")));
        };
        let position = positions.as_mut().and_then(Iterator::next);
        let entry = parse(&line.text, header, position).map_err(|problem| line.error(problem))?;
        if entry.row == entry.col && !fits_diagonal(header.symmetry, entry.value) {
            odd_diagonal.get_or_insert(Warning::Diagonal { line: line.number });
        }
        sink(entry)?;
    }
    warnings.extend(odd_diagonal);
    match lines.next_data()? {
        None => Ok(()),
        Some(line) => Err(line.error(format!(
            "the header promises {promised} entries, but more follow: {}",
            quoted(&line.text)
        ))),
    }
}

fn fits_diagonal<T: Scalar>(symmetry: Symmetry, value: T) -> bool {
    !value.finite() || symmetry.mirror(value).is_none_or(|image| image == value)
}

/// One line, which starts with its indices unless an array's order gives the `position`.
fn parse<T: Scalar<Real = f64>>(
    text: &str,
    header: &Header,
    position: Option<(usize, usize)>,
) -> Result<Entry<T>, String> {
    let misshapen = || format!("expected {}, found {}", expected_line(header), quoted(text));
    let mut words = text.split_ascii_whitespace();
    let mut word = || words.next().ok_or_else(misshapen);
    let (row, col) = match position {
        Some(position) => position,
        None => (
            number::index(word()?, "row", header.rows)?,
            if header.is_vector { 0 } else { number::index(word()?, "column", header.cols)? },
        ),
    };
    let value = match header.field {
        Field::Pattern => T::ONE,
        Field::Real => T::from_real(number::value(word()?)?),
        Field::Complex => T::from_parts(number::value(word()?)?, number::value(word()?)?),
    };
    if words.next().is_some() { Err(misshapen()) } else { Ok(Entry { row, col, value }) }
}

fn expected_line(header: &Header) -> String {
    let value = match header.field {
        Field::Pattern => "",
        Field::Real => " value",
        Field::Complex => " real imaginary",
    };
    match header.storage {
        Storage::Array if header.field == Field::Real => "one value a line, by columns".into(),
        Storage::Array => format!("one value a line, as `{}`, by columns", value.trim()),
        Storage::Coordinate if header.is_vector => format!("`row{value}`"),
        Storage::Coordinate => format!("`row column{value}`"),
    }
}
