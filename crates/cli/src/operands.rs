//! A, B and a first guess, from the types of their files to that of the solve.

use crate::args::{Files, ROW_SUMS};
use crate::failure::Failure;
use crate::input::name_of;
use crate::matrix::Matrix;
use backsolve::{Element, Iteration, Mat, Scalar, Solver, Status};
use backsolve_io::{AnyMat, Array, Stored};
use std::path::Path;

/// Where the operands came from, as reports and errors name them.
pub struct Sources {
    pub a: String,
    pub b: String,
    pub guess: String,
    /// Whether B is made from A.
    pub is_row_sums: bool,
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
