//! A first row that counts, such as the 0, 1, 2, … that pandas writes above columns with no names.

use super::cells::{Cell, Cells, is_comment};
use super::head::Head;
use super::layout::{Layout, counts_from};
use super::value::{is_digits, is_whole};
use crate::Cause;

/// Whether the first of a table's `rows` is labels. Only the spelling of the others and the shape can tell.
pub fn is_labels(head: &Head, layout: &Layout, rows: usize, notes: &mut Vec<String>) -> Result<bool, Cause> {
    let mut lines = head.lines().filter(|line| line.number >= layout.first_line && !is_comment(line.text));
    let Some(line) = lines.next().filter(|_| rows > 1 && !layout.has_header) else { return Ok(false) };
    let numbers =
        |text| Cells::new(text, layout.separator).skip(layout.margin).filter(|cell| !cell.is_empty());
    let first = numbers(line.text).next().filter(|cell| is_digits(cell.text));
    let start = first.and_then(|cell| str::from_utf8(cell.text).ok()?.parse::<u32>().ok());
    let Some(start) = start.filter(|&start| counts_from(start.into(), numbers(line.text))) else {
        return Ok(false);
    };

    let others: Vec<Cell<'_>> = lines.flat_map(|line| numbers(line.text)).take(1 << 16).collect();
    let stands_out = !others.iter().any(|cell| is_whole(cell.text));
    // A program that writes `2.0` would have written `0.0` too.
    let keeps_points = others.iter().any(|cell| cell.text.ends_with(b".0"));
    let (cols, number) = (layout.cols, line.number);
    let is_square_without = cols > 1 && rows == cols + 1;
    if start == 0 && stands_out && rows != cols && (keeps_points || is_square_without && cols > 2) {
        notes.push(format!("line {number} was taken as column labels"));
        return Ok(true);
    }
    let is_doubtful = match start {
        0 => stands_out || cols > 1 && rows != cols,
        _ => is_square_without && stands_out,
    };
    if is_doubtful {
        return Err(line.error(format!(
            "a first row that counts from {start} may be numbers, or column labels such as pandas writes; \
             write {start}.0 if it is numbers, or start the line with #"
        )));
    }
    if start == 0 && cols > 1 {
        notes.push(format!("line {number} counts from 0, and was kept as numbers"));
    }
    Ok(false)
}
