//! A file of any kind that is written whole or not at all.

use crate::draft::{Draft, folder_of};
use crate::{BUFFER_BYTES, Cause, Error};
use std::fs::{self, File, Permissions};
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};

/// A place to write, checked before the work that makes the contents.
#[derive(Debug)]
pub struct Destination {
    pub(crate) path: PathBuf,
}

impl Destination {
    /// Checks that `path` can be written. It leaves nothing on the disk.
    pub fn new(path: &Path) -> Result<Self, Error> {
        draft_beside(path).map_err(|cause| cause.in_file(path))?;
        Ok(Destination { path: path.to_owned() })
    }

    /// Replaces the file with what `write` gives. On failure an existing file is untouched.
    pub fn write(&self, write: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Result<(), Error> {
        self.replace(|file| buffered(file, |out| write(out)))
    }

    pub(crate) fn replace(&self, write: impl FnOnce(&File) -> io::Result<()>) -> Result<(), Error> {
        let replace = || -> Result<(), Cause> {
            let (draft, target) = draft_beside(&self.path)?;
            write(&draft.file)?;
            Ok(draft.publish(&target)?)
        };
        replace().map_err(|cause| cause.in_file(&self.path))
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
