//! `backsolve info`.

use crate::args::Info;
use crate::failure::Failure;
use crate::input::{self, Remarks};
use crate::json::merged;
use crate::matrix::{Matrix, with_scalar_type};
use crate::plot::{Cells, Plot};
use crate::{console, summary};
use backsolve::{Element, Error, Inspection, Solver, Structure, c64};
use backsolve_core::{Scalar, Team};
use backsolve_io::Stored;
use serde_json::{Value, json};
use std::io::Write;

struct Description {
    name: String,
    scalar: &'static str,
    shape: (usize, usize),
    /// If some entries are not finite, it holds only for where the non-zeros lie.
    found: Inspection,
    not_finite: Option<NotFinite>,
}

/// The entries that are NaN or infinite, and the place of the one that a solve would name, from 1.
#[derive(Clone, Copy)]
struct NotFinite {
    count: usize,
    row: usize,
    col: usize,
}

pub fn run(args: &Info, json: bool) -> Result<(), Failure> {
    let (plot, mut remarks) = (args.plot.as_deref().map(Plot::new).transpose()?, Remarks::default());
    let a = input::read_a(&args.a, Team::default(), false, &mut remarks)?;
    let (name, sides) = (input::name_of(&args.a, &a), a.sides.as_ref().map_or(0, |sides| sides.shape().1));
    let kind = (a.matrix.is_complex(), a.matrix.is_double());
    let description = with_scalar_type!(kind, describe(a.matrix, name, plot.as_ref()))?;
    if json {
        let object = merged(description.to_json(), &json!({ "stored_right_hand_sides": sides }));
        return console::print_json(&merged(object, &remarks.to_json()));
    }
    let mut lines = description.lines();
    lines.extend((sides > 0).then(|| ("stored B", format!("{} × {sides}", description.shape.0))));
    lines.extend(remarks.notes.into_iter().map(|note| ("note", note)));
    console::print(|out| lines.iter().try_for_each(|(label, text)| writeln!(out, "{label:<16}{text}")))
}

fn describe<T: Element>(a: Stored, name: String, plot: Option<&Plot>) -> Result<Description, Failure> {
    let inspect = |a: &Matrix<T>| match a {
        Matrix::Dense(a) => Solver::new().inspect(a),
        Matrix::Sparse(a) => Solver::new().inspect_sparse(a),
    };
    let mut a = Matrix::<T>::new(a)?;
    let (found, not_finite) = match inspect(&a) {
        Err(Error::NotFinite { row, col, .. }) => {
            let (mut count, mut largest) = (0, 0f64);
            a.for_each(|_, _, entry| match entry.finite() {
                true => largest = largest.max(entry.cast::<c64>().larger_part()),
                false => count += 1,
            });
            // A picture then shows them among the largest entries, and keeps its scale.
            a = a.patched(if largest > 0.0 { largest.cast() } else { T::ONE })?;
            (inspect(&a)?, Some(NotFinite { count, row: row + 1, col: col + 1 }))
        }
        found => (found?, None),
    };
    plot.into_iter().try_for_each(|plot| plot.entries(&name, &Cells::new(&a)))?;
    Ok(Description { name, scalar: T::NAME, shape: a.shape(), found, not_finite })
}

impl Description {
    fn to_json(&self) -> Value {
        let (found, of_values) = (&self.found, self.not_finite.is_none().then_some(&self.found));
        json!({
            "a": self.name,
            "rows": self.shape.0,
            "cols": self.shape.1,
            "scalar": self.scalar,
            "nonzeros": found.nonzeros,
            "lower_bandwidth": found.bandwidths.0,
            "upper_bandwidth": found.bandwidths.1,
            "blocks": found.blocks,
            "not_finite": self.not_finite.map(|NotFinite { count, row, col }| {
                json!({ "count": count, "row": row, "col": col })
            }),
            "symmetric": of_values.map(|found| found.is_symmetric),
            "hermitian": of_values.map(|found| found.is_hermitian),
            "diagonally_dominant": of_values.map(|found| found.is_dominant),
            "structure": of_values.map(|found| found.structure.name()),
            "method": of_values.map(|found| found.method.name()),
            "precision": of_values.map(|found| found.precision),
        })
    }

    /// Labels and their text, for people.
    fn lines(&self) -> Vec<(&'static str, String)> {
        let Description { name, scalar, shape: (rows, cols), found, not_finite } = self;
        let mut lines = vec![
            ("A", format!("{rows} × {cols}, {scalar}, {name}")),
            ("non-zeros", found.nonzeros.to_string()),
            ("bandwidths", format!("{} below, {} above", found.bandwidths.0, found.bandwidths.1)),
            ("blocks", found.blocks.to_string()),
        ];
        if let Some(NotFinite { count, row, col }) = not_finite {
            let others = if *count > 1 { format!(", and {} more", count - 1) } else { String::new() };
            lines.push(("NaN or infinite", format!("the entry in row {row}, column {col}{others}")));
            lines.push(("first method", "none: every entry must be finite".into()));
            return lines;
        }
        let symmetry = match (found.is_symmetric, found.is_hermitian) {
            (true, _) => "symmetric",
            (false, true) => "Hermitian",
            (false, false) => "none",
        };
        let remark = match found.structure {
            _ if rows != cols => ", by lstsq",
            Structure::DiagonallyDominant => ", no pivot search",
            _ => "",
        };
        lines.extend([
            ("symmetry", symmetry.into()),
            ("dominant", if found.is_dominant { "yes" } else { "no" }.into()),
            ("structure used", found.structure.to_string()),
            ("first method", format!("{}{remark}", summary::describe(found.method, found.precision))),
        ]);
        lines
    }
}
