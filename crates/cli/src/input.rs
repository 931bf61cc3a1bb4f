//! The matrices in the user's files. A stays sparse if its file is.

use crate::args::{Files, ROW_SUMS};
use crate::console;
use crate::failure::Failure;
use backsolve::{Element, Error, Iteration, Mat, OutOfMemory, Scalar, Solver, SparseRef, Status};
use backsolve_core::Team;
use backsolve_io::{AnyMat, Array, Coordinates, Outline, Stored, Warning};
use backsolve_sparse::Csr;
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

/// Where the operands came from, as reports and errors name them.
pub struct Sources {
    pub a: String,
    pub b: String,
    pub guess: String,
    /// Whether B is made from A.
    pub is_row_sums: bool,
}

/// The file, with the variable if the reader chose one.
pub fn name_of<M>(path: &Path, array: &Array<M>) -> String {
    let (path, chosen) =
        (path.display().to_string(), array.variable.as_ref().map(|name| format!(":{}", name.escape_debug())));
    chosen.filter(|chosen| !path.ends_with(chosen)).into_iter().fold(path, |path, chosen| path + &chosen)
}

/// Reads B or a guess, for an A with so many `rows`. SciPy saves a vector as a row, and so do many people.
pub fn read_sides(path: &Path, rows: usize, remarks: &mut Remarks) -> Result<Array, Failure> {
    let mut array = backsolve_io::read(path)?;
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
pub fn read_a(path: &Path, must_be_regular: bool, remarks: &mut Remarks) -> Result<Array<Stored>, Failure> {
    let a = remarks.heed(path, backsolve_io::read_stored(path)?)?;
    match &a.matrix {
        Stored::Dense(_) => {}
        Stored::RealSparse(a) => require_filled(path, a, must_be_regular)?,
        Stored::ComplexSparse(a) => require_filled(path, a, must_be_regular)?,
    }
    Ok(a)
}

/// The header of an A that is to be regular. One that is sure to be refused by [`read_a`] is refused in the same way.
pub fn outline_a(path: &Path) -> Result<Outline, Failure> {
    let outline = backsolve_io::outline(path)?;
    let longer = outline.shape.0.max(outline.shape.1);
    if outline.sparse_entries.is_some_and(|entries| entries < longer.saturating_sub(MOST_UNFILLED) as u64) {
        read_a(path, true, &mut Remarks::default())?;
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

/// A system in the types of its files.
pub struct Operands {
    pub a: Stored,
    /// With whether it is a vector.
    b: Option<(AnyMat, bool)>,
    guess: Option<Array>,
}

/// [`Operands`] in the type of the solve.
pub struct System<T: Scalar> {
    pub a: Matrix<T>,
    /// With no file, the sums of the rows of `a`.
    pub b: Mat<T>,
    pub guess: Option<Mat<T>>,
    pub is_vector: bool,
}

impl Operands {
    /// `read` gives B and the guess. With no file, B is that stored with A, if there is one.
    pub fn beside(
        mut a: Array<Stored>,
        (files, guess): (&Files, Option<&Path>),
        mut read: impl FnMut(&Path) -> Result<Array, Failure>,
    ) -> Result<(Self, Sources), Failure> {
        let mut named = |path: &Path| read(path).map(|array| (name_of(path, &array), array));
        let stored = |path: &Path, sides: AnyMat| {
            let is_vector = sides.shape().1 == 1;
            (format!("stored in {}", path.display()), Some((sides, is_vector)))
        };
        let (source, b) = match (&files.b, a.sides.take()) {
            (Some(path), _) => match named(path)? {
                // The variable that the reader chose is that file's A.
                (source, Array { sides: Some(sides), .. }) if source != path.display().to_string() => {
                    stored(path, sides)
                }
                (source, b) => (source, Some((b.matrix, b.is_vector))),
            },
            (None, Some(sides)) => stored(&files.a, sides),
            (None, None) => (ROW_SUMS.into(), None),
        };
        let (guess_source, guess) = guess.map(named).transpose()?.unzip();
        let sources = Sources {
            a: name_of(&files.a, &a),
            b: source,
            guess: guess_source.unwrap_or_default(),
            is_row_sums: b.is_none(),
        };
        Ok((Operands { a: a.matrix, b, guess }, sources))
    }

    /// Whether the solve is complex, and whether it is in double precision.
    pub fn kind(&self) -> Result<(bool, bool), Failure> {
        let Operands { a, b, guess } = self;
        let is_complex = a.is_complex() || b.as_ref().is_some_and(|b| b.0.is_complex());
        let is_double = a.is_double() || b.as_ref().is_some_and(|b| b.0.is_double());
        if !is_complex && guess.as_ref().is_some_and(|guess| guess.matrix.is_complex()) {
            return Err(Failure::new(
                Status::InvalidInput,
                "the first guess is complex, but the system is real",
            ));
        }
        Ok((is_complex, is_double))
    }

    pub fn cast<T: Scalar>(self) -> Result<System<T>, Failure> {
        let a = Matrix::new(self.a)?;
        let (b, is_vector) = match self.b {
            Some((b, is_vector)) => (b.cast()?, is_vector),
            None => (a.row_sums()?, true),
        };
        Ok(System { a, b, guess: self.guess.map(|guess| guess.matrix.cast()).transpose()?, is_vector })
    }
}

impl<T: Element> System<T> {
    /// `solver`, starting from the guess if there is one.
    pub fn iteration<'a>(&'a self, solver: Solver<'a>) -> Iteration<'a, T> {
        self.guess.iter().fold(solver.iteration(), |iteration, guess| iteration.guess(guess))
    }
}

/// A, in the type of the solve.
pub enum Matrix<T: Scalar> {
    Dense(Mat<T>),
    Sparse(Csr<'static, T>),
}

impl<T: Scalar> Matrix<T> {
    pub fn new(stored: Stored) -> Result<Self, Error> {
        match stored {
            Stored::Dense(a) => Ok(Matrix::Dense(a.cast()?)),
            Stored::RealSparse(a) => Self::compressed(a),
            Stored::ComplexSparse(a) => Self::compressed(a),
        }
    }

    /// Doing this before the solve frees the coordinates, and tells how many of them count.
    fn compressed<S: Scalar>(
        Coordinates { shape, rows, cols, values }: Coordinates<S>,
    ) -> Result<Self, Error> {
        let values: Vec<T> = values.into_iter().map(Scalar::cast).collect();
        Ok(Matrix::Sparse(SparseRef::coo(shape, &rows, &cols, &values).to_csr(Team::ALONE)?.into_owned()?))
    }

    pub fn shape(&self) -> (usize, usize) {
        match self {
            Matrix::Dense(a) => (a.rows(), a.cols()),
            Matrix::Sparse(a) => (a.rows(), a.cols()),
        }
    }

    /// The entries of a sparse A that are not zero.
    pub fn nonzeros(&self) -> Option<usize> {
        if let Matrix::Sparse(a) = self { Some(a.nonzeros()) } else { None }
    }

    /// A·(1,…,1).
    pub fn row_sums(&self) -> Result<Mat<T>, OutOfMemory> {
        let mut sums = Mat::zeros(self.shape().0, 1)?;
        let column = sums.col_mut(0);
        self.for_each(|i, _, entry| column[i] += entry);
        Ok(sums)
    }

    /// The first column in `row` whose entry is NaN or infinite.
    pub fn not_finite_in(&self, row: usize) -> Option<usize> {
        let mut found = None;
        self.for_each(|i, j, entry| found = found.or((i == row && !entry.finite()).then_some(j)));
        found
    }

    /// Visits the stored entries in the order of their memory.
    pub fn for_each(&self, visit: impl FnMut(usize, usize, T)) {
        match self {
            Matrix::Sparse(a) => a.for_each(visit),
            Matrix::Dense(a) => for_each_dense(a, visit),
        }
    }
}

/// Visits the entries in the order of their memory.
fn for_each_dense<T: Scalar>(a: &Mat<T>, mut visit: impl FnMut(usize, usize, T)) {
    let (rows, cols) = (a.rows(), a.cols());
    match a.view() {
        view if view.is_empty() => {}
        view if view.runs_along_rows() => {
            (0..rows).for_each(|i| (0..cols).for_each(|j| visit(i, j, a[(i, j)])))
        }
        _ => (0..cols).for_each(|j| (0..rows).for_each(|i| visit(i, j, a[(i, j)]))),
    }
}

/// Calls a function that is generic over the scalar type, with the one that is (complex, double).
macro_rules! with_scalar_type {
    ($kind:expr, $function:ident $arguments:tt) => {
        match $kind {
            (false, false) => $function::<f32> $arguments,
            (false, true) => $function::<f64> $arguments,
            (true, false) => $function::<backsolve::c32> $arguments,
            (true, true) => $function::<backsolve::c64> $arguments,
        }
    };
}
pub(crate) use with_scalar_type;
