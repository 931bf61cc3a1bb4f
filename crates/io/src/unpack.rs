//! The limits on what a compressed file may unpack to.

use crate::Cause;
use flate2::read::MultiGzDecoder;
use std::io::{self, Read, Take};

/// Deflate's best ratio.
pub const MOST_COMPRESSION: u64 = 1032;
/// Text may unpack to this, and to `TEXT_RATIO` times its packed size on top.
const FREE_TEXT_BYTES: u64 = 256 << 20;
const TEXT_RATIO: u64 = 200;

/// Checks the size that a part of an archive claims, before any of it is unpacked.
pub fn require_credible(unpacked: u64, packed: u64) -> Result<(), Cause> {
    if unpacked > packed.saturating_mul(MOST_COMPRESSION) {
        return Err(Cause::invalid(format!("it claims {unpacked} bytes, which {packed} cannot unpack to")));
    }
    let limit = backsolve_core::memory_limit() as u64;
    if unpacked > limit { Err(Cause::UnpacksPastMemory { unpacked, limit }) } else { Ok(()) }
}

/// Gzip states no size, so its text is measured as it comes.
pub struct Gunzip<R> {
    /// The `Take` only counts.
    decoder: MultiGzDecoder<Take<R>>,
    unpacked: u64,
}

impl<R: Read> Gunzip<R> {
    pub fn new(file: R) -> Self {
        Gunzip { decoder: MultiGzDecoder::new(file.take(u64::MAX)), unpacked: 0 }
    }
}

impl<R: Read> Read for Gunzip<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let length = self.decoder.read(buffer).map_err(damaged)?;
        self.unpacked += length as u64;
        let packed = u64::MAX - self.decoder.get_ref().limit();
        if self.unpacked > FREE_TEXT_BYTES + TEXT_RATIO * packed {
            return Err(io::Error::other(format!(
                "it unpacks past the limit of {} MiB plus {TEXT_RATIO} times its size; if that is meant, \
                 unpack it with `gunzip`",
                FREE_TEXT_BYTES >> 20
            )));
        }
        Ok(length)
    }
}

/// Says what a decoder's terse error means. The system's own errors pass.
pub fn damaged(error: io::Error) -> io::Error {
    match error.raw_os_error() {
        Some(_) => error,
        None => io::Error::new(error.kind(), format!("the file is damaged or cut short: {error}")),
    }
}
