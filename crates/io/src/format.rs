//! The format that a file's name stands for.

use crate::Cause;
use std::path::Path;

#[derive(Clone, Copy, Debug)]
pub enum Format {
    Market,
    GzippedMarket,
    Npy,
}

const EXTENSIONS: &[(&str, Format)] = &[
    (".mtx", Format::Market),
    (".mm", Format::Market),
    (".mtx.gz", Format::GzippedMarket),
    (".mm.gz", Format::GzippedMarket),
    (".npy", Format::Npy),
];

impl Format {
    pub fn of(path: &Path) -> Result<Self, Cause> {
        let name = path.to_string_lossy().to_ascii_lowercase();
        let found = EXTENSIONS.iter().find(|(extension, _)| name.ends_with(extension));
        found.map(|&(_, format)| format).ok_or_else(|| {
            let known: Vec<_> = EXTENSIONS.iter().map(|&(extension, _)| extension).collect();
            Cause::invalid(format!("unknown format: the name must end in one of {}", known.join(", ")))
        })
    }
}
