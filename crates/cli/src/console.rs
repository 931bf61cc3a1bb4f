//! Standard output and standard error, either of which may be closed or full.

use crate::failure::Failure;
use backsolve::Status;
use std::fmt::Display;
use std::io::{self, BufWriter, ErrorKind, Stdout, Write};
use std::sync::atomic::{AtomicBool, Ordering};

static IS_MUTED: AtomicBool = AtomicBool::new(false);

/// Drops all later output, on a rank that would repeat rank 0.
pub fn mute() {
    IS_MUTED.store(true, Ordering::Relaxed);
}

pub fn is_muted() -> bool {
    IS_MUTED.load(Ordering::Relaxed)
}

/// Writes to standard output. A reader that stops early, as `head` does, is no failure.
pub fn print(write: impl FnOnce(&mut BufWriter<Stdout>) -> io::Result<()>) -> Result<(), Failure> {
    if is_muted() {
        return Ok(());
    }
    let mut out = BufWriter::new(io::stdout());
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
    if !is_muted() {
        // In one write, so that a launcher's own lines cannot split it.
        let _ = io::stderr().write_all(format!("{text}\n").as_bytes());
    }
}
