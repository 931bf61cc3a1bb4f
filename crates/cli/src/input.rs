//! The matrices in the user's files. A stays sparse if its file is.

use crate::console;
use crate::failure::Failure;
use backsolve::{Error, Mat, OutOfMemory, Scalar, SparseRef, Status};
use backsolve_core::Team;
use backsolve_io::{Array, Coordinates, Outline, Part, Stored, Warning};
use backsolve_sparse::Csr;
use std::path::Path;

/// Every row and column costs memory and time, so a header may claim only this many more of them than there are entries.
const MOST_UNFILLED: usize = 1 << 22;

pub fn read_dense(path: &Path, warnings: &mut Vec<String>) -> Result<Array, Failure> {
    heed(path, backsolve_io::read(path)?, warnings)
}

/// Reads A. A vast sparse one that is nearly empty is refused: as singular if it `must_be_regular`.
pub fn read_a(path: &Path, must_be_regular: bool, warnings: &mut Vec<String>) -> Result<Stored, Failure> {
    let a = heed(path, backsolve_io::read_stored(path)?, warnings)?.matrix;
    match &a {
        Stored::Dense(_) => {}
        Stored::RealSparse(a) => require_filled(path, a, must_be_regular)?,
        Stored::ComplexSparse(a) => require_filled(path, a, must_be_regular)?,
    }
    Ok(a)
}

/// Reads some rows and columns of a matrix.
pub fn read_part(path: &Path, part: Part<'_>, warnings: &mut Vec<String>) -> Result<Array, Failure> {
    heed(path, backsolve_io::read_part(path, part)?, warnings)
}

/// The header of an A that is to be regular. One that is sure to be refused by [`read_a`] is refused in the same way.
pub fn outline_a(path: &Path) -> Result<Outline, Failure> {
    let outline = backsolve_io::outline(path)?;
    let longer = outline.shape.0.max(outline.shape.1);
    if outline.sparse_entries.is_some_and(|entries| entries < longer.saturating_sub(MOST_UNFILLED) as u64) {
        read_a(path, true, &mut Vec::new())?;
    }
    Ok(outline)
}

fn heed<M>(path: &Path, array: Array<M>, warnings: &mut Vec<String>) -> Result<Array<M>, Failure> {
    for warning in &array.warnings {
        let message = format!("{}: {warning}", path.display());
        // Solving would give a well-checked answer to a system that was probably not meant.
        if matches!(warning, Warning::BothTriangles { .. }) {
            return Err(Failure::new(Status::InvalidInput, message));
        }
        console::tell(format_args!("warning: {message}"));
        warnings.push(message);
    }
    Ok(array)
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
            .with_details(serde_json::json!({ "rcond": 0.0 })),
        false => Failure::new(Status::Unavailable, format!("{facts}; leave them out, or mend the size line")),
    })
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
        row_sums(self.shape().0, |visit| self.for_each(visit))
    }

    /// The first column in `row` whose entry is NaN or infinite.
    pub fn not_finite_in(&self, row: usize) -> Option<usize> {
        let mut found = None;
        self.for_each(|i, j, entry| found = found.or((i == row && !entry.finite()).then_some(j)));
        found
    }

    /// Visits the stored entries in the order of their memory.
    fn for_each(&self, visit: impl FnMut(usize, usize, T)) {
        match self {
            Matrix::Sparse(a) => a.for_each(visit),
            Matrix::Dense(a) => for_each_dense(a, visit),
        }
    }
}

/// The sum of each of `rows` rows, over the entries that `for_each` visits.
pub fn row_sums<T: Scalar>(
    rows: usize,
    for_each: impl FnOnce(&mut dyn FnMut(usize, usize, T)),
) -> Result<Mat<T>, OutOfMemory> {
    let mut sums = Mat::zeros(rows, 1)?;
    let column = sums.col_mut(0);
    for_each(&mut |i, _, entry| column[i] += entry);
    Ok(sums)
}

/// Visits the entries in the order of their memory.
pub fn for_each_dense<T: Scalar>(a: &Mat<T>, mut visit: impl FnMut(usize, usize, T)) {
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
