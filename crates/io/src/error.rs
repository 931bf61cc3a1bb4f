//! Why a file could not be read or written.

use backsolve_core::OutOfMemory;
use std::io;
use std::path::{Path, PathBuf};

/// A file and what went wrong with it.
#[derive(Debug, thiserror::Error)]
#[error("{}: {cause}", .path.display())]
pub struct Error {
    /// The file, as the caller named it.
    pub path: PathBuf,
    /// What went wrong.
    pub cause: Cause,
}

impl Error {
    /// Whether the machine ran out of memory or disk space, with nothing wrong in the request.
    pub fn is_exhaustion(&self) -> bool {
        use io::ErrorKind::{FileTooLarge, QuotaExceeded, StorageFull};
        match &self.cause {
            Cause::OutOfMemory { .. } | Cause::TooManyEntries(_) | Cause::UnpacksPastMemory { .. } => true,
            Cause::System(error) => matches!(error.kind(), StorageFull | QuotaExceeded | FileTooLarge),
            Cause::Invalid(_) | Cause::InvalidLine { .. } => false,
        }
    }
}

/// What went wrong with a file.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Cause {
    /// The file's name or contents are wrong.
    #[error("{0}")]
    Invalid(String),
    /// One line of a text file is wrong.
    #[error("line {line}: {problem}")]
    InvalidLine {
        /// Its number, from 1.
        line: u64,
        /// What is wrong with it.
        problem: String,
    },
    /// The matrix does not fit in memory.
    #[error("cannot hold a dense {rows} × {cols} matrix: {refusal}")]
    OutOfMemory {
        /// The matrix's rows.
        rows: usize,
        /// Its columns.
        cols: usize,
        /// The request that was refused.
        refusal: OutOfMemory,
    },
    /// The entries of a sparse matrix do not fit in memory.
    #[error("cannot hold the entries: {0}")]
    TooManyEntries(#[from] OutOfMemory),
    /// A variable in an archive is larger than all the memory that the process may have.
    #[error(
        "a variable unpacks to {unpacked} bytes, past the limit of {limit}, which is all the memory there is"
    )]
    UnpacksPastMemory {
        /// The bytes that it claims.
        unpacked: u64,
        /// The bytes that the process may have.
        limit: u64,
    },
    /// The operating system or the decompressor failed.
    #[error(transparent)]
    System(#[from] io::Error),
}

impl Cause {
    pub(crate) fn invalid(problem: impl Into<String>) -> Self {
        Cause::Invalid(problem.into())
    }

    pub(crate) fn in_file(self, path: &Path) -> Error {
        Error { path: path.to_owned(), cause: self }
    }
}
