//! Reading from bytes, through a real file.

use backsolve_core::Scalar;
use backsolve_io::{Array, Error};

pub fn read_as(name: &str, contents: impl AsRef<[u8]>) -> Result<Array, Error> {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join(name);
    std::fs::write(&path, contents).unwrap();
    backsolve_io::read(&path)
}

pub fn rows_of<T: Scalar>(array: Array) -> Vec<Vec<T>> {
    let matrix = array.matrix.cast::<T>().unwrap();
    (0..matrix.rows()).map(|i| (0..matrix.cols()).map(|j| matrix[(i, j)]).collect()).collect()
}

/// Asserts that the file is refused as bad input, in a message that names it and holds `expected`.
#[track_caller]
pub fn assert_refused(name: &str, contents: impl AsRef<[u8]>, expected: &str) {
    let error = read_as(name, contents).unwrap_err();
    let message = error.to_string();
    assert!(message.contains(name) && message.contains(expected), "{message:?} lacks {expected:?}");
    assert!(!error.is_exhaustion() && !message.contains('\n'), "{message}");
}
