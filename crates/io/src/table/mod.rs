//! Tables of numbers as text: CSV, TSV, or separated by blanks.

use crate::{Array, Cause};
use backsolve_core::{MatRef, Scalar};
use std::io::{self, BufRead, Write};

pub fn read(_text: &mut dyn BufRead, _most_bytes: u64) -> Result<Array, Cause> {
    Err(Cause::invalid("text tables cannot be read yet"))
}

pub fn write<T: Scalar>(_to: &mut dyn Write, _matrix: MatRef<'_, T>, _separator: u8) -> io::Result<()> {
    Err(io::Error::other("text tables cannot be written yet"))
}
