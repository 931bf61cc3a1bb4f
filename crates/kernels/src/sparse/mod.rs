//! The two storages of sparse products. Each keeps its indices private and in range, so its kernel need not check
//! them. Both pad with zeros, so a product is right only for a finite x.

pub(crate) mod segments;
pub(crate) mod windows;

/// Values of more bytes than this will not stay in a core's own cache, and are asked for ahead.
const STREAMED_BYTES: usize = 1 << 20;
