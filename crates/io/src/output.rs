//! Files that are written whole or not at all.

use crate::draft::{Draft, folder_of};
use crate::format::Format;
use crate::{BUFFER_BYTES, Cause, Error, market, npy};
use backsolve_core::{MatRef, Scalar};
use flate2::Compression;
use flate2::write::GzEncoder;
use std::fs::{self, Permissions};
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};

/// A place to write a matrix, checked before the work that makes the matrix.
#[derive(Debug)]
pub struct Output {
    path: PathBuf,
    format: Format,
}

impl Output {
    /// Checks that `path` names a known format and can be written. It leaves nothing on the disk.
    pub fn new(path: &Path) -> Result<Self, Error> {
        let format = Format::of(path).map_err(|cause| cause.in_file(path))?;
        draft_beside(path).map_err(|cause| cause.in_file(path))?;
        Ok(Output { path: path.to_owned(), format })
    }

    /// Writes `matrix` so that every value reads back exactly. On failure an existing file is untouched.
    ///
    /// With `as_vector`, a single column is written with one dimension where the format is `.npy`.
    pub fn write<T: Scalar>(&self, matrix: MatRef<'_, T>, as_vector: bool) -> Result<(), Error> {
        let replace = || -> Result<(), Cause> {
            let (draft, target) = draft_beside(&self.path)?;
            let file = &draft.file;
            match self.format {
                Format::Market => buffered(file, |out| market::write(out, matrix))?,
                Format::GzippedMarket => {
                    let mut gzip = GzEncoder::new(file, Compression::default());
                    buffered(&mut gzip, |out| market::write(out, matrix))?;
                    gzip.finish()?;
                }
                Format::Npy => buffered(file, |out| npy::write(out, matrix, as_vector))?,
            }
            Ok(draft.publish(&target)?)
        };
        replace().map_err(|cause| cause.in_file(&self.path))
    }
}

fn buffered<W: Write>(sink: W, write: impl FnOnce(&mut BufWriter<W>) -> io::Result<()>) -> io::Result<()> {
    let mut out = BufWriter::with_capacity(BUFFER_BYTES, sink);
    write(&mut out)?;
    out.flush()
}

/// A draft in the folder of the file that it is to replace, and that file.
fn draft_beside(path: &Path) -> Result<(Draft, PathBuf), Cause> {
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
