//! `backsolve convert`.

use crate::args::Convert;
use crate::console;
use crate::failure::Failure;
use crate::input::{self, Remarks};
use crate::json::merged;
use crate::matrix::with_scalar_type;
use backsolve::Scalar;
use backsolve_io::{AnyMat, Coordinates, Output, Stored};
use serde_json::json;

pub fn run(Convert { input, output }: &Convert, json: bool) -> Result<(), Failure> {
    input::require_apart(input, output)?;
    let (target, mut remarks) = (Output::new(output)?, Remarks::default());
    let array = remarks.heed(input, backsolve_io::read_stored(input)?)?;
    if array.sides.is_some() {
        remarks.notes.push(format!("{}: the right-hand sides stored with A were left out", input.display()));
    }
    let source = input::name_of(input, &array);
    let (rows, cols) = match array.matrix {
        Stored::Dense(a) => {
            with_scalar_type!((a.is_complex(), a.is_double()), write_dense(&target, a, array.is_vector))
        }
        Stored::RealSparse(a) => write_sparse(&target, a),
        Stored::ComplexSparse(a) => write_sparse(&target, a),
    }?;
    if json {
        let object = json!({ "status": "converted", "input": source, "output": output.display().to_string(), "rows": rows, "cols": cols });
        return console::print_json(&merged(object, &remarks.to_json()));
    }
    console::tell(format_args!("converted {source} to {}: {rows} × {cols}{remarks}", output.display()));
    Ok(())
}

fn write_dense<T: Scalar>(target: &Output, a: AnyMat, is_vector: bool) -> Result<(usize, usize), Failure> {
    let a = a.cast::<T>()?;
    target.write(a.view(), is_vector)?;
    Ok(a.view().shape())
}

fn write_sparse<T: Scalar>(target: &Output, a: Coordinates<T>) -> Result<(usize, usize), Failure> {
    target.write_sparse(a.shape, &a.rows, &a.cols, &a.values)?;
    Ok(a.shape)
}
