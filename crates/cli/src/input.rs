//! Reads the user's files, and keeps what they should know of how that went.

use crate::console;
use crate::failure::Failure;
use backsolve::{Error, Scalar, Status};
use backsolve_core::Team;
use backsolve_io::{Array, Coordinates, Expected, Input, Outline, Stored, Warning};
use serde_json::{Value, json};
use std::fmt::{self, Display};
use std::path::Path;

/// Every row and column costs memory and time, so a header may claim only this many more of them than there are entries.
const MOST_UNFILLED: usize = 1 << 22;

/// What the user should know of how the files were read.
#[derive(Default)]
pub struct Remarks {
    pub notes: Vec<String>,
    warnings: Vec<String>,
}

impl Remarks {
    /// Takes in those on one file. A warning is told at once.
    pub fn heed<M>(&mut self, path: &Path, array: Array<M>) -> Result<Array<M>, Failure> {
        self.notes.extend(array.notes.iter().map(|note| format!("{}: {note}", path.display())));
        for warning in &array.warnings {
            let message = format!("{}: {warning}", path.display());
            // Solving would give a well-checked answer to a system that was probably not meant.
            if matches!(warning, Warning::BothTriangles { .. }) {
                return Err(Failure::new(Status::InvalidInput, message));
            }
            console::tell(format_args!("warning: {message}"));
            self.warnings.push(message);
        }
        Ok(array)
    }

    pub fn to_json(&self) -> Value {
        json!({ "notes": self.notes, "warnings": self.warnings })
    }
}

/// Lines that continue a report for people.
impl Display for Remarks {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.notes.iter().try_for_each(|note| write!(f, "\n  {:<16}{note}", "note"))
    }
}

/// The file, with the variable if the reader chose one.
pub fn name_of<M>(path: &Path, array: &Array<M>) -> String {
    let (path, chosen) =
        (path.display().to_string(), array.variable.as_ref().map(|name| format!(":{}", name.escape_debug())));
    chosen.filter(|chosen| !path.ends_with(chosen)).into_iter().fold(path, |path, chosen| path + &chosen)
}

/// The rows of A, by which a table's first row is told from labels.
#[derive(Clone, Copy)]
pub struct Rows {
    count: usize,
    is_certain: bool,
}

impl Rows {
    pub fn of(a: &Array<Stored>) -> Self {
        Rows { count: a.matrix.shape().0, is_certain: !a.may_start_with_labels }
    }
}

/// Reads B or a guess. SciPy saves a vector as a row, and so do many people.
pub fn read_sides(path: &Path, team: Team, a: Rows, remarks: &mut Remarks) -> Result<Array, Failure> {
    let Rows { count: rows, is_certain } = a;
    let expected = if is_certain { Expected::Rows(rows) } else { Expected::Any };
    let mut array = Input::new(path).team(team).expecting(expected).read()?;
    if rows > 1 && array.matrix.shape() == (1, rows) {
        (array.matrix, array.is_vector) = (array.matrix.row_as_column()?, true);
        array.notes.push("its one row was taken as a column".into());
    }
    remarks.heed(path, array)
}

/// Refuses an `output` that would replace the file of `input`.
pub fn require_apart(input: &Path, output: &Path) -> Result<(), Failure> {
    match (backsolve_io::split_variable(input).0.canonicalize(), output.canonicalize()) {
        (Ok(input), Ok(target)) if input == target => {
            let problem =
                format!("{}: writing would replace this input; give another name", output.display());
            Err(Failure::new(Status::InvalidInput, problem))
        }
        _ => Ok(()),
    }
}

/// Reads A. A vast sparse one that is nearly empty is refused: as singular if it `must_be_regular`.
pub fn read_a(
    path: &Path,
    team: Team,
    must_be_regular: bool,
    remarks: &mut Remarks,
) -> Result<Array<Stored>, Failure> {
    let expected = if must_be_regular { Expected::Square } else { Expected::Any };
    let a = remarks.heed(path, Input::new(path).team(team).expecting(expected).read_stored()?)?;
    match &a.matrix {
        Stored::Dense(_) => {}
        Stored::RealSparse(a) => require_filled(path, a, must_be_regular)?,
        Stored::ComplexSparse(a) => require_filled(path, a, must_be_regular)?,
    }
    Ok(a)
}

/// The header of an A that is to be regular. One that is sure to be refused by [`read_a`] is refused in the same way.
pub fn outline_a(path: &Path, team: Team) -> Result<Outline, Failure> {
    let outline = Input::new(path).team(team).expecting(Expected::Square).outline()?;
    let longer = outline.shape.0.max(outline.shape.1);
    if outline.sparse_entries.is_some_and(|entries| entries < longer.saturating_sub(MOST_UNFILLED) as u64) {
        read_a(path, team, true, &mut Remarks::default())?;
    }
    Ok(outline)
}

fn require_filled<T: Scalar>(path: &Path, a: &Coordinates<T>, must_be_regular: bool) -> Result<(), Failure> {
    let ((rows, cols), entries) = (a.shape, a.values.len());
    if rows.max(cols) <= entries + MOST_UNFILLED {
        return Ok(());
    }
    if let Some((row, col, _)) = a.entries().find(|(.., value)| !value.finite()) {
        return Err(Failure::not_finite(path.display(), row, col));
    }
    let facts = format!(
        "{}: with {entries} entries in {rows} × {cols}, over {MOST_UNFILLED} rows or columns are empty",
        path.display()
    );
    Err(match must_be_regular {
        true if rows != cols => Error::NotSquare { rows, cols }.into(),
        true => Failure::new(Status::Singular, format!("{facts}, so the matrix is singular"))
            .with_details(json!({ "rcond": 0.0 })),
        false => Failure::new(Status::Unavailable, format!("{facts}; leave them out, or mend the size line")),
    })
}
