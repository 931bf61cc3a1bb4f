//! `backsolve info`.

use crate::args::Info;
use crate::failure::Failure;
use crate::input::{self, Matrix, with_scalar_type};
use crate::{console, summary};
use backsolve::{Element, Error, Inspection, Solver, Structure};
use backsolve_io::Stored;
use serde_json::json;
use std::io::Write;

pub fn run(args: &Info, json: bool) -> Result<(), Failure> {
    let mut warnings = Vec::new();
    let a = input::read_a(&args.a, false, &mut warnings)?;
    let inspected = with_scalar_type!((a.is_complex(), a.is_double()), inspect(a));
    let (scalar, (rows, cols), found) = inspected.map_err(|error| match error {
        Error::NotFinite { row, col, .. } => Failure::not_finite(args.a.display(), row, col),
        error => error.into(),
    })?;
    let (lower, upper) = found.bandwidths;
    if json {
        return console::print_json(&json!({
            "a": args.a.display().to_string(),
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
            "warnings": warnings,
        }));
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
        ("A", format!("{rows} × {cols}, {scalar}, {}", args.a.display())),
        ("non-zeros", found.nonzeros.to_string()),
        ("bandwidths", format!("{lower} below, {upper} above")),
        ("blocks", found.blocks.to_string()),
        ("symmetry", symmetry.into()),
        ("dominant", if found.is_dominant { "yes" } else { "no" }.into()),
        ("structure used", found.structure.to_string()),
        ("first method", format!("{}{remark}", summary::describe(found.method, found.precision))),
    ];
    console::print(|out| lines.iter().try_for_each(|(label, text)| writeln!(out, "{label:<16}{text}")))
}

fn inspect<T: Element>(a: Stored) -> Result<(&'static str, (usize, usize), Inspection), Error> {
    let a = Matrix::<T>::new(a)?;
    let found = match &a {
        Matrix::Dense(a) => Solver::new().inspect(a),
        Matrix::Sparse(a) => Solver::new().inspect_sparse(a),
    };
    Ok((T::NAME, a.shape(), found?))
}
