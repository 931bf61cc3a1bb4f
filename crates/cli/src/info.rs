//! `backsolve info`.

use crate::args::Info;
use crate::failure::Failure;
use crate::input::{self, Matrix, Remarks, with_scalar_type};
use crate::plot::{Cells, Plot};
use crate::{console, summary};
use backsolve::{Element, Error, Inspection, Solver, Structure};
use backsolve_io::Stored;
use serde_json::json;
use std::io::Write;

pub fn run(args: &Info, json: bool) -> Result<(), Failure> {
    let (plot, mut remarks) = (args.plot.as_deref().map(Plot::new).transpose()?, Remarks::default());
    let a = input::read_a(&args.a, false, &mut remarks)?;
    let (name, sides) = (input::name_of(&args.a, &a), a.sides.as_ref().map_or(0, |sides| sides.shape().1));
    let kind = (a.matrix.is_complex(), a.matrix.is_double());
    let (scalar, (rows, cols), found) = with_scalar_type!(kind, inspect(a.matrix, &name, plot.as_ref()))?;
    let (lower, upper) = found.bandwidths;
    if json {
        let object = json!({
            "a": name,
            "rows": rows,
            "cols": cols,
            "scalar": scalar,
            "nonzeros": found.nonzeros,
            "lower_bandwidth": lower,
            "upper_bandwidth": upper,
            "blocks": found.blocks,
            "symmetric": found.is_symmetric,
            "hermitian": found.is_hermitian,
            "diagonally_dominant": found.is_dominant,
            "structure": found.structure.name(),
            "method": found.method.name(),
            "precision": found.precision,
            "stored_right_hand_sides": sides,
        });
        return console::print_json(&summary::merged(object, &remarks.to_json()));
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
    let lines = [
        ("A", format!("{rows} × {cols}, {scalar}, {name}")),
        ("non-zeros", found.nonzeros.to_string()),
        ("bandwidths", format!("{lower} below, {upper} above")),
        ("blocks", found.blocks.to_string()),
        ("symmetry", symmetry.into()),
        ("dominant", if found.is_dominant { "yes" } else { "no" }.into()),
        ("structure used", found.structure.to_string()),
        ("first method", format!("{}{remark}", summary::describe(found.method, found.precision))),
    ];
    let stored = (sides > 0).then(|| ("stored B", format!("{rows} × {sides}")));
    let mut lines =
        lines.into_iter().chain(stored).chain(remarks.notes.into_iter().map(|note| ("note", note)));
    console::print(|out| lines.try_for_each(|(label, text)| writeln!(out, "{label:<16}{text}")))
}

fn inspect<T: Element>(
    a: Stored,
    name: &str,
    plot: Option<&Plot>,
) -> Result<(&'static str, (usize, usize), Inspection), Failure> {
    let a = Matrix::<T>::new(a)?;
    let found = match &a {
        Matrix::Dense(a) => Solver::new().inspect(a),
        Matrix::Sparse(a) => Solver::new().inspect_sparse(a),
    };
    let found = found.map_err(|error| match error {
        Error::NotFinite { row, col, .. } => Failure::not_finite(name, row, col),
        error => error.into(),
    })?;
    plot.into_iter().try_for_each(|plot| plot.entries(name, &Cells::new(&a)))?;
    Ok((T::NAME, a.shape(), found))
}
