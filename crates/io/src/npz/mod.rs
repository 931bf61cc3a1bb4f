//! NumPy's `.npz` format: a zip archive of `.npy` files, which may be the parts of one of SciPy's sparse matrices.

mod archive;
mod sparse;
mod write;

pub use write::{write, write_sparse};

use crate::variables::{self, Contents, Variable};
use crate::{Array, Cause, Part, Stored, npy};
use archive::Archive;
use std::fs::File;
use std::io::BufReader;

pub fn read(file: BufReader<File>, name: Option<&str>) -> Result<Array<Stored>, Cause> {
    let mut archive = Archive::open(file)?;
    if name.is_none() && ["format", "shape", "data"].iter().all(|part| archive.has(part)) {
        return Ok(Array::new(sparse::read(&mut archive)?, false));
    }
    variables::read(name, |wanted| {
        let names = archive.names();
        let variable = |name: String| {
            let contents = match archive.header(&name).and_then(|header| npy::matrix_shape(&header)) {
                Ok(_) if wanted(&name) => {
                    let array = archive.read(&name, |data| data.matrix(Part::WHOLE))?;
                    Contents::Read(Box::new(array.into_stored()))
                }
                Ok(_) => Contents::Skipped,
                Err(problem) => Contents::Unreadable(problem.to_string()),
            };
            Ok(Variable { name, contents })
        };
        names.into_iter().map(variable).collect()
    })
}
