//! Tables of numbers as text: `head` → `layout` → `rows`, and then `marks` and `first_row` settle what takes
//! the whole table to know. What has two readings is refused.

mod cells;
mod first_row;
mod head;
mod layout;
mod marks;
mod record;
mod rows;
mod skipped;
mod value;

use crate::array::allocate;
use crate::text::print;
use crate::text::{Lines, Reader};
use crate::{AnyMat, Array, Cause, Expected};
use backsolve_core::{Layout::RowMajor, MatRef, Real, Scalar, Team, c64};
use first_row::FirstRow;
use head::Head;
use layout::Layout;
use rows::Rows;
use std::io::{self, Write};

pub fn read(reader: &mut Reader<'_>, team: Team, expected: Expected) -> Result<Array, Cause> {
    let mut lines = Lines::new(reader, team);
    let head = Head::read(&mut lines)?;
    let mut layout = Layout::of(&head)?;
    let mut all = Rows::default();
    all.comments = head.comments;
    all.read(head.lines(), &layout)?;
    lines.parse(
        |block, (rows, fault): &mut (Rows, Option<Cause>)| *fault = rows.read(block.lines(), &layout).err(),
        |_, (rows, fault)| {
            fault.take().map_or_else(|| all.append(rows), Err)?;
            Ok(all.real.len() as u64)
        },
    )?;

    if let Some(line) = all.total {
        let problem =
            "the last row looks like a total of the others; delete it, or give it another label".into();
        return Err(Cause::InvalidLine { line, problem });
    }
    let (rows, cols) = (all.real.len() / layout.cols, layout.cols);
    let mut notes = std::mem::take(&mut layout.notes);
    let first_row = FirstRow::of(&head, &layout, rows, expected);
    let rows = rows - usize::from(matches!(first_row, Ok(FirstRow::Labels { .. })));
    // A row such as `0,1` may be one number with a decimal comma, which is the first doubt to clear.
    notes.extend(all.marks.judge(&layout, rows)?);
    let first_row = first_row?;
    notes.extend(first_row.note());
    notes.extend(
        [all.comments.note("a comment", "comments"), all.gaps.note("empty", "empty")].into_iter().flatten(),
    );
    let may_start_with_labels =
        expected == Expected::Any && matches!(first_row, FirstRow::LikelyNumbers { .. });
    Ok(Array { notes, may_start_with_labels, ..Array::new(last_rows(&all, (rows, cols))?, cols == 1) })
}

fn last_rows(all: &Rows, shape: (usize, usize)) -> Result<AnyMat, Cause> {
    let first = all.real.len() - shape.0 * shape.1;
    if all.imaginary.is_empty() {
        let mut matrix = allocate(shape, RowMajor)?;
        matrix.as_mut_slice().copy_from_slice(&all.real[first..]);
        return Ok(AnyMat::F64(matrix));
    }
    let mut matrix = allocate(shape, RowMajor)?;
    for (entry, k) in matrix.as_mut_slice().iter_mut().zip(first..) {
        *entry = c64::new(all.real[k], all.imaginary.get(k).copied().unwrap_or(0.0));
    }
    Ok(AnyMat::C64(matrix))
}

/// No number is spelled as a whole one, so none can be taken for a label or for half of `1,5`.
pub fn write<T: Scalar>(
    to: &mut (dyn Write + Send),
    team: Team,
    matrix: MatRef<'_, T>,
    separator: u8,
) -> io::Result<()> {
    let (rows, cols) = matrix.shape();
    if matrix.is_empty() {
        let problem =
            format!("a table cannot keep the shape of a {rows} × {cols} matrix; write .mtx or .npy");
        return Err(io::Error::new(io::ErrorKind::InvalidInput, problem));
    }
    print::items(to, team, rows * cols, |text, k| {
        let value = matrix.at(k / cols, k % cols);
        print::real(text, value.re());
        if T::COMPLEX {
            text.extend(value.im().as_f64().is_sign_positive().then_some(b'+'));
            print::real(text, value.im());
            text.push(b'j');
        }
        text.push(if k % cols == cols - 1 { b'\n' } else { separator });
    })
}
