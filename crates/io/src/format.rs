//! The format that a file's name stands for.

use crate::Cause;
use std::path::{Path, PathBuf};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    Market,
    Boeing,
    Table { separator: u8 },
    Npy,
    Npz,
    Matlab,
}

/// A format, and whether gzip is wrapped around it.
#[derive(Clone, Copy, Debug)]
pub struct Kind {
    pub format: Format,
    pub is_gzipped: bool,
}

const READ: &str =
    ".mtx, .rb, .hb, .rua and the like, .csv, .tsv, .txt, .dat (each also with .gz), .npy, .npz or .mat";
const WRITTEN: &str = ".mtx, .csv, .tsv, .txt (each also with .gz), .npy or .npz";

impl Kind {
    pub fn to_read(path: &Path) -> Result<Self, Cause> {
        let name = lowercase_name(path);
        Self::of(&name).ok_or_else(|| match advice_for(&name) {
            Some(advice) => Cause::invalid(advice),
            None => Cause::invalid(format!("unknown format: the name must end in {READ}")),
        })
    }

    pub fn to_write(path: &Path) -> Result<Self, Cause> {
        Self::of(&lowercase_name(path))
            .filter(|kind| !matches!(kind.format, Format::Boeing | Format::Matlab))
            .ok_or_else(|| {
                Cause::invalid(format!("unknown format for writing: the name must end in {WRITTEN}"))
            })
    }

    fn of(name: &str) -> Option<Self> {
        let unzipped = name.strip_suffix(".gz");
        let format = match (unzipped.unwrap_or(name).rsplit_once('.')?.1.as_bytes(), unzipped) {
            (b"mtx" | b"mm", _) => Format::Market,
            (b"rb" | b"hb", _) => Format::Boeing,
            // The matrix's type, such as `rua`.
            ([b'r' | b'c' | b'p' | b'i' | b'q', b'u' | b's' | b'h' | b'z' | b'r', b'a' | b'e'], _) => {
                Format::Boeing
            }
            (b"csv", _) => Format::Table { separator: b',' },
            (b"tsv", _) => Format::Table { separator: b'\t' },
            (b"txt" | b"dat", _) => Format::Table { separator: b' ' },
            (b"npy", None) => Format::Npy,
            (b"npz", None) => Format::Npz,
            (b"mat", None) => Format::Matlab,
            _ => return None,
        };
        Some(Kind { format, is_gzipped: unzipped.is_some() })
    }
}

fn lowercase_name(path: &Path) -> String {
    path.file_name().unwrap_or_default().to_string_lossy().to_ascii_lowercase()
}

/// What a file that is not read is, and how to make one that is.
fn advice_for(name: &str) -> Option<&'static str> {
    let (stem, extension) = name.rsplit_once('.')?;
    Some(match if stem.ends_with(".tar") { "tar" } else { extension } {
        "tar" | "tgz" => "a tar archive; unpack it with `tar xf`, and name the .mtx or .rb file inside",
        "zip" | "7z" | "rar" => "an archive of files; unpack it, and name the matrix file inside",
        "gz" if Kind::of(stem).is_some() => {
            "gzip is read only around text, and once; unpack it with `gunzip`"
        }
        "bz2" => "bzip2 compression is not read; unpack it with `bunzip2`",
        "xz" | "lzma" => "xz compression is not read; unpack it with `unxz`",
        "zst" => "Zstandard compression is not read; unpack it with `unzstd`",
        "z" => "Unix `compress` is not read; unpack it with `uncompress` or `gunzip`",
        "xlsx" | "xlsm" | "xlsb" | "xls" | "ods" | "numbers" => "a spreadsheet; save the sheet as CSV",
        "h5" | "hdf5" | "hdf" | "jld" | "jld2" => {
            "an HDF5 file; load the matrix with h5py, and save it with `numpy.save`"
        }
        "pkl" | "pickle" | "joblib" | "pt" | "pth" => {
            "a Python pickle; load it in Python, and save it with `numpy.save` or `scipy.sparse.save_npz`"
        }
        "parquet" | "feather" | "arrow" => "a columnar table; load it with pandas, and save it with `to_csv`",
        "rds" | "rda" | "rdata" => {
            "an R data file; in R, save the matrix with `write.csv` or `Matrix::writeMM`"
        }
        "m" => "a MATLAB script; run it, and then `save('a.mat', 'A', '-v7')`",
        _ => return None,
    })
}

/// Splits `FILE:NAME`, unless a file has that very name.
pub fn split_variable(path: &Path) -> (PathBuf, Option<&str>) {
    let split = path.file_name().and_then(|name| name.to_str()).and_then(|name| {
        let lowercase = name.to_ascii_lowercase();
        let colon = lowercase.rfind(".mat:").max(lowercase.rfind(".npz:"))? + ".mat".len();
        Some((&name[..colon], &name[colon + 1..]))
    });
    match split {
        Some((file, variable)) if !path.exists() => (path.with_file_name(file), Some(variable)),
        _ => (path.to_owned(), None),
    }
}
