//! The limits on what a compressed file may unpack to.

use crate::Cause;
use flate2::read::MultiGzDecoder;
use std::io::{self, Read};

/// Deflate's best ratio.
pub const MOST_COMPRESSION: u64 = 1032;

/// Checks the size that a part of an archive claims, before any of it is unpacked.
pub fn require_credible(unpacked: u64, packed: u64) -> Result<(), Cause> {
    if unpacked > packed.saturating_mul(MOST_COMPRESSION) {
        return Err(Cause::invalid(format!("it claims {unpacked} bytes, which {packed} cannot unpack to")));
    }
    let limit = backsolve_core::memory_limit() as u64;
    if unpacked > limit { Err(Cause::UnpacksPastMemory { unpacked, limit }) } else { Ok(()) }
}

/// Gzip states no size. Its text is held to the numbers in it as it is read, like any other.
pub struct Gunzip<R>(MultiGzDecoder<R>);

impl<R: Read> Gunzip<R> {
    pub fn new(file: R) -> Self {
        Gunzip(MultiGzDecoder::new(file))
    }
}

impl<R: Read> Read for Gunzip<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.0.read(buffer).map_err(damaged)
    }
}

/// Says what a decoder's terse error means. The system's own errors pass.
pub fn damaged(error: io::Error) -> io::Error {
    match error.raw_os_error() {
        Some(_) => error,
        None => io::Error::new(error.kind(), format!("the file is damaged or cut short: {error}")),
    }
}
