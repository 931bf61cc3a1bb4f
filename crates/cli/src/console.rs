//! Standard output and standard error, either of which may be closed or full.

use crate::failure::Failure;
use backsolve::Status;
use std::fmt::Display;
use std::io::{self, BufWriter, ErrorKind, StdoutLock, Write};

/// Writes to standard output. A reader that stops early, as `head` does, is no failure.
pub fn print(write: impl FnOnce(&mut BufWriter<StdoutLock<'_>>) -> io::Result<()>) -> Result<(), Failure> {
    let mut out = BufWriter::new(io::stdout().lock());
    match write(&mut out).and_then(|()| out.flush()) {
        Err(error) if error.kind() != ErrorKind::BrokenPipe => {
            Err(Failure::new(Status::Unavailable, format!("standard output: {error}")))
        }
        _ => Ok(()),
    }
}

pub fn print_json(object: &serde_json::Value) -> Result<(), Failure> {
    print(|out| writeln!(out, "{object}"))
}

/// Writes a line to standard error. If that fails, there is nowhere left to say so.
pub fn tell(text: impl Display) {
    let _ = writeln!(io::stderr(), "{text}");
}
