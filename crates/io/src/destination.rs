//! A file of any kind that is written whole or not at all.

use crate::Error;
use crate::output::{buffered, draft_beside};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

/// A place to write, checked before the work that makes the contents.
#[derive(Debug)]
pub struct Destination {
    path: PathBuf,
}

impl Destination {
    /// Checks that `path` can be written. It leaves nothing on the disk.
    pub fn new(path: &Path) -> Result<Self, Error> {
        draft_beside(path).map_err(|cause| cause.in_file(path))?;
        Ok(Destination { path: path.to_owned() })
    }

    /// Replaces the file with what `write` gives. On failure an existing file is untouched.
    pub fn write(&self, write: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Result<(), Error> {
        let replace = || -> Result<(), crate::Cause> {
            let (draft, target) = draft_beside(&self.path)?;
            buffered(&draft.file, |out| write(out))?;
            Ok(draft.publish(&target)?)
        };
        replace().map_err(|cause| cause.in_file(&self.path))
    }
}
