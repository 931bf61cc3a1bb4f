//! The four or five lines before the numbers.

use super::cards::Cards;
use super::fortran::{self, Field};
use crate::symmetry::Symmetry;
use crate::text::quoted;
use crate::{Cause, MAX_DIMENSION};

pub struct Header {
    pub is_complex: bool,
    pub symmetry: Symmetry,
    pub matrix: Block,
    pub sides: Option<Block>,
    /// Whether guesses or solutions follow the right-hand sides.
    pub has_extras: bool,
    pub pointer_format: Vec<Field>,
    pub index_format: Vec<Field>,
}

/// The matrix, or its right-hand sides.
pub struct Block {
    pub shape: (usize, usize),
    /// None if it is dense.
    pub entries: Option<u64>,
    /// None if it is a pattern.
    pub value_format: Option<Vec<Field>>,
}

impl Header {
    pub fn read(cards: &mut Cards<'_>) -> Result<Self, Cause> {
        if cards.title()?.starts_with("%%MatrixMarket") {
            return Err(cards.error("this is a Matrix Market file; rename it to end in .mtx"));
        }
        let has_sides = cards.header("the counts of lines", has_sides)?;
        let (field, symmetry, shape, entries) = cards.header("the type and size", type_and_size)?;
        let has_values = field != b'p';
        let mut formats = cards.header("the formats", |line| formats(line, has_values || has_sides))?;
        let matrix =
            Block { shape, entries: Some(entries), value_format: has_values.then(|| formats[2].clone()) };
        let (mut sides, mut has_extras) = (None, false);
        if has_sides {
            let (count, entries);
            (count, entries, has_extras) = cards.header("the type of the right-hand sides", kind_of_sides)?;
            sides = Some(Block { shape: (shape.0, count), entries, value_format: formats.pop() });
        }
        let (index_format, pointer_format) = (formats.swap_remove(1), formats.swap_remove(0));
        Ok(Header {
            is_complex: field == b'c',
            symmetry,
            matrix,
            sides,
            has_extras,
            pointer_format,
            index_format,
        })
    }
}

/// The letters that a line starts with, in lower case, and the whole numbers after them.
fn letters_and_numbers(line: &str) -> (String, Vec<u64>) {
    let rest = line.trim_start_matches(|c: char| c.is_ascii_alphabetic() || c == ' ');
    let letters = line[..line.len() - rest.len()].trim_end().to_ascii_lowercase();
    (letters, rest.split_ascii_whitespace().map_while(|word| word.parse().ok()).collect())
}

/// Of the counts of lines, only that for right-hand sides is needed, and writers often get the others wrong.
fn has_sides(line: &str) -> Result<bool, String> {
    const SUPPLEMENTS: [&str; 12] =
        ["ord", "rhs", "sln", "est", "evl", "svl", "evc", "svc", "sbv", "ipt", "geo", "avl"];
    match letters_and_numbers(line) {
        (letters, _) if SUPPLEMENTS.iter().any(|kind| letters.starts_with(kind)) => {
            Err("a Rutherford-Boeing file of supplementary data, not of a matrix; take the Matrix Market \
                 version of it, or save its values as .csv"
                .into())
        }
        (letters, counts) if letters.is_empty() && counts.len() >= 3 => {
            Ok(counts.get(4).is_some_and(|&n| n > 0))
        }
        _ => Err(format!("expected the counts of lines of a Harwell-Boeing header, found {}", quoted(line))),
    }
}

fn type_and_size(line: &str) -> Result<(u8, Symmetry, (usize, usize), u64), String> {
    let misshapen =
        || format!("expected a type like RUA, then rows, columns and entries, found {}", quoted(line));
    let (letters, numbers) = letters_and_numbers(line);
    let (
        &[field @ (b'r' | b'c' | b'i' | b'p' | b'q'), symmetry, storage @ (b'a' | b'e')],
        &[rows, cols, entries, ..],
    ) = (letters.as_bytes(), &numbers[..])
    else {
        return Err(misshapen());
    };
    let symmetry = match symmetry {
        b'u' | b'r' => Symmetry::General,
        b's' => Symmetry::Symmetric,
        b'h' => Symmetry::Hermitian,
        b'z' => Symmetry::Skew,
        _ => return Err(misshapen()),
    };
    if storage == b'e' {
        return Err("an elemental matrix; sum its elements into one sparse matrix, and save that".into());
    } else if field == b'q' {
        return Err("a pattern whose values are in another file; join the two, and save that".into());
    } else if symmetry != Symmetry::General && rows != cols {
        return Err(format!("the symmetry in the type needs a square matrix, not {rows} × {cols}"));
    }
    Ok((field, symmetry, (dimension(rows)?, dimension(cols)?), entries))
}

fn dimension(size: u64) -> Result<usize, String> {
    if size <= MAX_DIMENSION as u64 {
        Ok(size as usize)
    } else {
        Err(format!("the size {size} is over {MAX_DIMENSION}"))
    }
}

/// Those of the pointers, the indices, and then of any values and any right-hand sides.
fn formats(line: &str, has_numbers: bool) -> Result<Vec<Vec<Field>>, String> {
    let mut depth = 0;
    let groups = line.split_inclusive(|c| {
        depth += i32::from(c == '(') - i32::from(c == ')');
        c == ')' && depth == 0
    });
    let (least, most) = if has_numbers { (3, 4) } else { (2, 2) };
    let groups: Vec<_> = groups.filter(|group| group.contains('(')).take(most).collect();
    if groups.len() < least {
        return Err(format!("expected {least} Fortran formats like (16I5), found {}", quoted(line)));
    }
    groups.into_iter().map(fortran::fields).collect()
}

/// How many there are, their entries if they are sparse, and whether more vectors follow.
fn kind_of_sides(line: &str) -> Result<(usize, Option<u64>, bool), String> {
    let (letters, numbers) = letters_and_numbers(line);
    let (count, entries) = match (letters.as_bytes(), &numbers[..]) {
        ([b'f', ..], &[count, ..]) => (count, None),
        ([b'm', ..], &[count, entries, ..]) => (count, Some(entries)),
        _ => {
            return Err(format!(
                "expected F or M, then the count of right-hand sides, found {}",
                quoted(line)
            ));
        }
    };
    Ok((dimension(count)?, entries, letters.contains(['g', 'x'])))
}
