//! The banner and the size line.

use super::words::{before_comment, has_data};
use crate::symmetry::Symmetry;
use crate::text::{Lines, quoted};
use crate::{Cause, MAX_DIMENSION};

#[derive(Clone, Copy, PartialEq)]
pub enum Storage {
    Array,
    Coordinate,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Field {
    Real,
    Complex,
    Pattern,
}

const IS_VECTOR: &[(&str, bool)] = &[("matrix", false), ("vector", true)];
const STORAGES: &[(&str, Storage)] = &[("array", Storage::Array), ("coordinate", Storage::Coordinate)];
const FIELDS: &[(&str, Field)] = &[
    ("real", Field::Real),
    ("double", Field::Real),
    ("integer", Field::Real),
    ("unsigned-integer", Field::Real),
    ("complex", Field::Complex),
    ("pattern", Field::Pattern),
];
const SYMMETRIES: &[(&str, Symmetry)] = &[
    ("general", Symmetry::General),
    ("symmetric", Symmetry::Symmetric),
    ("skew-symmetric", Symmetry::Skew),
    ("hermitian", Symmetry::Hermitian),
];

#[derive(Clone, Copy)]
pub struct Header {
    pub is_vector: bool,
    pub storage: Storage,
    pub field: Field,
    pub symmetry: Symmetry,
    pub rows: usize,
    pub cols: usize,
    /// How many entries the file promises.
    pub stored: u64,
}

impl Header {
    pub fn read(lines: &mut Lines<'_>) -> Result<Self, Cause> {
        let unsized_header = loop {
            let line = lines.next(0)?.ok_or_else(|| Cause::invalid("the file is empty"))?;
            let text = line.text.trim_ascii();
            if !text.is_empty() {
                let signs = text.iter().take_while(|&&byte| byte == b'%').count();
                break Self::from_banner(&words_of(&text[signs..])).map_err(|problem| line.error(problem))?;
            }
        };
        while let Some(line) = lines.next(0)? {
            if has_data(&line) {
                return unsized_header.with_size(&words_of(line.text)).map_err(|problem| line.error(problem));
            }
        }
        Err(lines.error_at_end("the file ends before the size line"))
    }

    /// Where an array's values go, in the order of the file.
    pub fn array_positions(&self) -> impl Iterator<Item = (usize, usize)> {
        (0..self.cols).flat_map(|j| {
            let first = match self.symmetry {
                Symmetry::General => 0,
                Symmetry::Symmetric | Symmetry::Hermitian => j,
                Symmetry::Skew => j + 1,
            };
            (first..self.rows).map(move |i| (i, j))
        })
    }

    /// Whether so much text can hold the entries, each of which takes at least two bytes.
    pub fn fits_in(&self, bytes: u64) -> bool {
        self.stored <= bytes / 2
    }

    fn from_banner(text: &str) -> Result<Self, String> {
        let lowercase = text.to_ascii_lowercase();
        let ["matrixmarket", object, storage, field, symmetry] =
            lowercase.split_ascii_whitespace().take(6).collect::<Vec<_>>()[..]
        else {
            return Err(format!(
                "expected a banner like `%%MatrixMarket matrix coordinate real general`, found {}",
                quoted(text)
            ));
        };
        let header = Header {
            is_vector: keyword(object, IS_VECTOR)?,
            storage: keyword(storage, STORAGES)?,
            field: keyword(field, FIELDS)?,
            symmetry: keyword(symmetry, SYMMETRIES)?,
            rows: 0,
            cols: 0,
            stored: 0,
        };
        if header.storage == Storage::Array && header.field == Field::Pattern {
            return Err("a `pattern` file must be `coordinate`, not `array`".into());
        }
        Ok(header)
    }

    fn with_size(self, text: &str) -> Result<Self, String> {
        let numbers: Result<Vec<u64>, _> = text.split_ascii_whitespace().take(4).map(str::parse).collect();
        let (rows, cols, stored) = match (self.is_vector, self.storage, numbers.as_deref()) {
            (false, Storage::Array, Ok(&[rows, cols])) => (rows, cols, None),
            (false, Storage::Coordinate, Ok(&[rows, cols, stored])) => (rows, cols, Some(stored)),
            (true, Storage::Array, Ok(&[rows])) => (rows, 1, None),
            (true, Storage::Coordinate, Ok(&[rows, stored])) => (rows, 1, Some(stored)),
            _ => {
                let shape = if self.is_vector { "length" } else { "rows columns" };
                let count = if self.storage == Storage::Coordinate { " entries" } else { "" };
                return Err(format!(
                    "expected the size line `{shape}{count}` in whole numbers, found {}",
                    quoted(text)
                ));
            }
        };
        if rows.max(cols) > MAX_DIMENSION as u64 {
            return Err(format!("the size {rows} × {cols} has a dimension over {MAX_DIMENSION}"));
        }
        if self.symmetry != Symmetry::General && rows != cols {
            return Err(format!("the symmetry in the banner needs a square matrix, not {rows} × {cols}"));
        }
        let stored = stored.unwrap_or_else(|| match self.symmetry {
            Symmetry::General => rows * cols,
            Symmetry::Symmetric | Symmetry::Hermitian => rows * (rows + 1) / 2,
            Symmetry::Skew => rows * rows.saturating_sub(1) / 2,
        });
        Ok(Header { rows: rows as usize, cols: cols as usize, stored, ..self })
    }
}

fn words_of(text: &[u8]) -> String {
    String::from_utf8_lossy(before_comment(text)).into()
}

fn keyword<K: Copy>(word: &str, meanings: &[(&str, K)]) -> Result<K, String> {
    meanings.iter().find(|(name, _)| *name == word).map(|&(_, meaning)| meaning).ok_or_else(|| {
        let names: Vec<_> = meanings.iter().map(|&(name, _)| name).collect();
        format!("{} in the banner is not one of: {}", quoted(word), names.join(", "))
    })
}
