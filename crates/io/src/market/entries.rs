//! The lines after the header. This knows nothing of how the matrix is kept.

use super::header::{Field, Header, Storage};
use super::words::{Misread, Words, before_comment, has_data};
use crate::symmetry::Symmetry;
use crate::text::{Block, Lines, Reader, quoted};
use crate::unpack::MOST_COMPRESSION;
use crate::{Cause, Warning};
use backsolve_core::{Scalar, Team, c64};

/// A run of entries as the file stores them, counted from 0. Their mirror images are left to the sink.
#[derive(Default)]
pub struct Entries<T> {
    pub rows: Vec<u32>,
    pub cols: Vec<u32>,
    pub values: Vec<T>,
}

impl<T: Copy> Entries<T> {
    pub fn iter(&self) -> impl Iterator<Item = (usize, usize, T)> {
        let places = self.rows.iter().zip(&self.cols);
        places.zip(&self.values).map(|((&row, &col), &value)| (row as usize, col as usize, value))
    }
}

/// What the length of a file says of its text.
#[derive(Clone, Copy)]
pub struct Size {
    /// Zero for a pipe.
    pub on_disk: u64,
    pub is_gzipped: bool,
}

/// A file whose header has been read.
pub struct Body<'a> {
    pub header: Header,
    pub team: Team,
    pub warnings: Vec<Warning>,
    lines: Lines<'a>,
    size: Size,
}

impl<'a> Body<'a> {
    pub fn open(reader: &'a mut Reader<'a>, team: Team, size: Size) -> Result<Self, Cause> {
        let mut lines = Lines::new(reader, team);
        let (header, packed) = (Header::read(&mut lines)?, size.on_disk);
        if size.is_gzipped && packed > 0 && !header.fits_in(packed.saturating_mul(MOST_COMPRESSION)) {
            return Err(Cause::invalid(format!(
                "the file is damaged or cut short: the header promises {} entries, which {packed} bytes cannot \
                 unpack to",
                header.stored
            )));
        }
        Ok(Body { header, team, warnings: Vec::new(), lines, size })
    }

    /// Whether the file as it lies on the disk is long enough for its header.
    pub fn is_borne_out(&self) -> bool {
        self.header.fits_in(self.size.on_disk)
    }

    /// A file that is too short for its header is read only to say what is wrong.
    pub fn require_credible(&mut self) -> Result<(), Cause> {
        if self.size.is_gzipped || self.is_borne_out() {
            return Ok(());
        }
        self.read::<c64>(|_| Ok(()))?;
        Err(Cause::invalid("the file grew while it was read"))
    }

    /// Passes all entries to `sink` in order, and fails unless there are exactly as many as the header promises.
    pub fn read<T: Scalar<Real = f64>>(
        &mut self,
        mut sink: impl FnMut(&Entries<T>) -> Result<(), Cause> + Send,
    ) -> Result<(), Cause> {
        let (header, lines) = (&self.header, &mut self.lines);
        let promised = header.stored;
        let mut found = 0;
        let mut positions = (header.storage == Storage::Array).then(|| header.array_positions());
        let mut odd_diagonal = None;
        lines.parse(
            |block, (entries, fault): &mut (Entries<T>, Option<Cause>)| {
                *fault = parse(block, header, entries).err()
            },
            |block, (entries, fault)| {
                let line_of = |entry| block.lines().filter(has_data).nth(entry).expect("an entry has a line");
                let count = entries.values.len();
                if (count + usize::from(fault.is_some())) as u64 > promised - found {
                    let line = line_of((promised - found) as usize);
                    let text = quoted(before_comment(line.text));
                    return Err(line
                        .error(format!("the header promises {promised} entries, but more follow: {text}")));
                }
                fault.take().map_or(Ok(()), Err)?;
                if let Some(positions) = &mut positions {
                    positions.take(count).for_each(|(row, col)| {
                        entries.rows.push(row as u32);
                        entries.cols.push(col as u32);
                    });
                }
                if header.symmetry != Symmetry::General && odd_diagonal.is_none() {
                    let is_odd = |(row, col, value)| row == col && !fits_diagonal(header.symmetry, value);
                    odd_diagonal = entries.iter().position(is_odd).map(|entry| line_of(entry).number);
                }
                sink(entries)?;
                found += count as u64;
                Ok(found)
            },
        )?;
        if found < promised {
            return Err(lines.error_at_end(format!(
                "the header promises {promised} entries, but the file ends after {found}"
            )));
        }
        self.warnings.extend(odd_diagonal.map(|line| Warning::Diagonal { line }));
        Ok(())
    }
}

fn fits_diagonal<T: Scalar>(symmetry: Symmetry, value: T) -> bool {
    !value.finite() || symmetry.mirror(value).is_none_or(|image| image == value)
}

/// Leaves in `entries` the values before the first faulty line. An array's get their places later.
fn parse<T: Scalar<Real = f64>>(
    block: &Block,
    header: &Header,
    entries: &mut Entries<T>,
) -> Result<(), Cause> {
    entries.rows.clear();
    entries.cols.clear();
    entries.values.clear();
    for line in block.lines().filter(has_data) {
        parse_line(Words(line.text), header, entries).map_err(|misread| {
            line.error(match misread {
                Misread::Word(problem) => problem,
                Misread::Shape => {
                    format!("expected {}, found {}", expected_line(header), quoted(before_comment(line.text)))
                }
            })
        })?;
    }
    Ok(())
}

#[inline(always)]
fn parse_line<T: Scalar<Real = f64>>(
    mut words: Words<'_>,
    header: &Header,
    entries: &mut Entries<T>,
) -> Result<(), Misread> {
    if header.storage == Storage::Coordinate {
        entries.rows.push(words.index("row", header.rows)?);
        entries.cols.push(if header.is_vector { 0 } else { words.index("column", header.cols)? });
    }
    let value = match header.field {
        Field::Pattern => T::ONE,
        Field::Real => T::from_real(words.value()?),
        Field::Complex => T::from_parts(words.value()?, words.value()?),
    };
    if !words.is_empty() {
        return Err(Misread::Shape);
    }
    entries.values.push(value);
    Ok(())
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
