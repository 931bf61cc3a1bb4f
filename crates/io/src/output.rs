//! Files that are written whole or not at all.

use crate::draft::{Draft, folder_of};
use crate::format::{Format, Kind};
use crate::{BUFFER_BYTES, Cause, Error, coordinates, market, npy, table};
use backsolve_core::{MatRef, Scalar};
use flate2::Compression;
use flate2::write::GzEncoder;
use std::fs::{self, File, Permissions};
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};

/// The most entries of a sparse matrix that is written in a dense format, zeros included.
const MOST_EXPANDED: usize = 1 << 30;

/// A place to write a matrix, checked before the work that makes the matrix.
#[derive(Debug)]
pub struct Output {
    path: PathBuf,
    kind: Kind,
}

impl Output {
    /// Checks that `path` names a known format and can be written. It leaves nothing on the disk.
    pub fn new(path: &Path) -> Result<Self, Error> {
        let kind = Kind::to_write(path).map_err(|cause| cause.in_file(path))?;
        draft_beside(path).map_err(|cause| cause.in_file(path))?;
        Ok(Output { path: path.to_owned(), kind })
    }

    /// Writes `matrix` so that every value reads back exactly. On failure an existing file is untouched.
    ///
    /// With `as_vector`, a single column is written with one dimension where the format is `.npy` or `.npz`.
    pub fn write<T: Scalar>(&self, matrix: MatRef<'_, T>, as_vector: bool) -> Result<(), Error> {
        self.replace(|file| match self.kind.format {
            Format::Market => self.stream(file, |mut out| market::write(&mut out, matrix)),
            Format::Table { separator } => self.stream(file, |out| table::write(out, matrix, separator)),
            Format::Npy => buffered(file, |out| npy::write(out, matrix, as_vector)),
            Format::Npz => Err(io::Error::other("it cannot be written yet")),
            Format::Boeing | Format::Matlab => unreachable!("`Output::new` refuses these"),
        })
    }

    /// As [`Self::write`], for the entries of a sparse matrix, counted from 0 and with no duplicates.
    ///
    /// Matrix Market and `.npz` keep it sparse. The other formats get every zero too, up to 2³⁰ entries in all.
    pub fn write_sparse<T: Scalar>(
        &self,
        shape: (usize, usize),
        rows: &[u32],
        cols: &[u32],
        values: &[T],
    ) -> Result<(), Error> {
        let refused = |problem: String| Err(Cause::Invalid(problem).in_file(&self.path));
        let fits = |indices: &[u32], size| {
            indices.len() == values.len() && indices.iter().all(|&index| (index as usize) < size)
        };
        let size = format!("{} × {}", shape.0, shape.1);
        if !fits(rows, shape.0) || !fits(cols, shape.1) {
            return refused(format!("each value needs one row and one column within {size}"));
        }
        match self.kind.format {
            Format::Market => self.replace(|file| {
                self.stream(file, |out| market::write_sparse(out, shape, rows, cols, values))
            }),
            _ if shape.0.saturating_mul(shape.1) > MOST_EXPANDED => refused(format!(
                "this format stores every zero, and {size} is over {MOST_EXPANDED} entries; write .mtx or .npz"
            )),
            _ => {
                let matrix = coordinates::expand(shape, rows, cols, values);
                self.write(matrix.map_err(|cause| cause.in_file(&self.path))?.view(), false)
            }
        }
    }

    fn replace(&self, write: impl FnOnce(&File) -> io::Result<()>) -> Result<(), Error> {
        let replace = || -> Result<(), Cause> {
            let (draft, target) = draft_beside(&self.path)?;
            write(&draft.file)?;
            Ok(draft.publish(&target)?)
        };
        replace().map_err(|cause| cause.in_file(&self.path))
    }

    /// Writes text, through gzip if the name asks for it.
    fn stream(&self, file: &File, write: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> io::Result<()> {
        if !self.kind.is_gzipped {
            return buffered(file, |out| write(out));
        }
        let mut gzip = GzEncoder::new(file, Compression::default());
        buffered(&mut gzip, |out| write(out))?;
        gzip.finish().map(drop)
    }
}

pub(crate) fn buffered<W: Write>(
    sink: W,
    write: impl FnOnce(&mut BufWriter<W>) -> io::Result<()>,
) -> io::Result<()> {
    let mut out = BufWriter::with_capacity(BUFFER_BYTES, sink);
    write(&mut out)?;
    out.flush()
}

/// A draft in the folder of the file that it is to replace, and that file.
pub(crate) fn draft_beside(path: &Path) -> Result<(Draft, PathBuf), Cause> {
    let (target, permissions) = target_of(path)?;
    let folder = folder_of(&target);
    let draft = Draft::in_folder(folder).map_err(|error| {
        io::Error::new(error.kind(), format!("cannot write in {}: {error}", folder.display()))
    })?;
    if let Some(permissions) = permissions {
        draft.file.set_permissions(permissions)?;
    }
    Ok((draft, target))
}

/// The absolute path to replace, behind any link, and its permissions if it exists.
fn target_of(path: &Path) -> Result<(PathBuf, Option<Permissions>), Cause> {
    match fs::metadata(path) {
        Ok(existing) if !existing.is_file() => Err(Cause::invalid("it exists, and is not a regular file")),
        Ok(existing) if existing.permissions().readonly() => Err(Cause::invalid("the file is read-only")),
        Ok(existing) => Ok((fs::canonicalize(path)?, Some(existing.permissions()))),
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok((std::path::absolute(path)?, None)),
        Err(error) => Err(error.into()),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_abandoned_draft_leaves_the_old_file_and_nothing_else() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("x.mtx");
        fs::write(&path, "old").unwrap();
        draft_beside(&path).unwrap().0.file.write_all(b"half of the new").unwrap();
        assert_eq!(fs::read_to_string(&path).unwrap(), "old");
        assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 1);
    }
}
