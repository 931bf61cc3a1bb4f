//! A file that is being written, and does not have its name yet.

use std::fs::File;
use std::io;
use std::path::Path;
use tempfile::{NamedTempFile, TempPath};

/// It is removed unless it is published.
pub struct Draft {
    pub file: File,
    /// None if the system can do without, so that not even a killed process leaves it behind.
    name: Option<TempPath>,
}

impl Draft {
    /// Opened like any new file, since a temporary one would be readable by its owner alone.
    pub fn in_folder(folder: &Path) -> io::Result<Self> {
        #[cfg(target_os = "linux")]
        if let Some(file) = nameless::create(folder) {
            return Ok(Draft { file, name: None });
        }
        let (file, name) = named(folder, |path| File::create_new(path))?.into_parts();
        Ok(Draft { file, name: Some(name) })
    }

    /// Replaces `target`, which is in the same folder.
    pub fn publish(self, target: &Path) -> io::Result<()> {
        self.file.sync_all()?;
        match self.name {
            Some(name) => Ok(name.persist(target)?),
            // A link cannot replace a file.
            #[cfg(target_os = "linux")]
            None => Ok(named(folder_of(target), |path| nameless::link(&self.file, path))?
                .into_temp_path()
                .persist(target)?),
            #[cfg(not(target_os = "linux"))]
            None => unreachable!("only Linux has drafts with no name"),
        }
    }
}

pub fn folder_of(target: &Path) -> &Path {
    target.parent().expect("an absolute path with a file name has a parent")
}

fn named<R>(folder: &Path, make: impl FnMut(&Path) -> io::Result<R>) -> io::Result<NamedTempFile<R>> {
    tempfile::Builder::new().prefix(".backsolve-").make_in(folder, make)
}

#[cfg(target_os = "linux")]
mod nameless {
    use rustix::fs::{AtFlags, CWD, Mode, OFlags};
    use std::fs::File;
    use std::io;
    use std::os::fd::AsRawFd;
    use std::path::{Path, PathBuf};

    /// None where the file system has no such files, or there is no `/proc` to link one through.
    pub fn create(folder: &Path) -> Option<File> {
        let flags = OFlags::TMPFILE | OFlags::WRONLY | OFlags::CLOEXEC;
        let file = File::from(rustix::fs::open(folder, flags, Mode::from_raw_mode(0o666)).ok()?);
        handle(&file).exists().then_some(file)
    }

    pub fn link(file: &File, path: &Path) -> io::Result<()> {
        Ok(rustix::fs::linkat(CWD, handle(file), CWD, path, AtFlags::SYMLINK_FOLLOW)?)
    }

    fn handle(file: &File) -> PathBuf {
        format!("/proc/self/fd/{}", file.as_raw_fd()).into()
    }
}
