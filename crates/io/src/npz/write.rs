//! Archives that `numpy.load` and `scipy.sparse.load_npz` read.

use crate::destination::buffered;
use crate::npy;
use backsolve_core::{MatRef, Scalar};
use npyz::{DType, WriteOptions, WriterBuilder};
use std::fs::File;
use std::io::{self, BufWriter, Seek, SeekFrom, Write};
use zip::write::SimpleFileOptions;
use zip::{CompressionMethod, ZipWriter};

type Zip<'a> = ZipWriter<Sink<'a>>;

/// Reports its first failure, and then only moves on: a `ZipWriter` that is dropped would try to finish, and print
/// the second failure on standard error.
struct Sink<'a> {
    file: &'a File,
    has_failed: bool,
}

impl Write for Sink<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        match self.has_failed {
            true => self.file.seek_relative(bytes.len() as i64)?,
            false => self.file.write_all(bytes).inspect_err(|_| self.has_failed = true)?,
        }
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl Seek for Sink<'_> {
    fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
        self.file.seek(to)
    }
}

/// The member has the name that `numpy.savez` gives to its first array.
pub fn write<T: Scalar>(file: &File, matrix: MatRef<'_, T>, as_vector: bool) -> io::Result<()> {
    let mut zip = ZipWriter::new(Sink { file, has_failed: false });
    member(&mut zip, "arr_0", |out| npy::write(out, matrix, as_vector))?;
    Ok(zip.finish().map(drop)?)
}

/// In SciPy's `coo` layout, which takes the entries in any order.
pub fn write_sparse<T: Scalar>(
    file: &File,
    shape: (usize, usize),
    rows: &[u32],
    cols: &[u32],
    values: &[T],
) -> io::Result<()> {
    let mut zip = ZipWriter::new(Sink { file, has_failed: false });
    for (name, indices) in [("row", rows), ("col", cols)] {
        member(&mut zip, name, |out| match i32::try_from(shape.0.max(shape.1)) {
            Ok(_) => npy::write_vector(out, indices.iter().map(|&index| index as i32)),
            Err(_) => npy::write_vector(out, indices.iter().map(|&index| i64::from(index))),
        })?;
    }
    member(&mut zip, "format", |out| {
        let dtype = DType::Plain("|S3".parse().expect("three bytes are a type"));
        let mut writer = WriteOptions::<[u8]>::new().dtype(dtype).shape(&[]).writer(out).begin_nd()?;
        writer.push(b"coo")?;
        writer.finish()
    })?;
    member(&mut zip, "shape", |out| npy::write_vector(out, [shape.0 as i64, shape.1 as i64].into_iter()))?;
    member(&mut zip, "data", |out| npy::write(out, MatRef::column(values), true))?;
    Ok(zip.finish().map(drop)?)
}

fn member<'a>(
    zip: &mut Zip<'a>,
    name: &str,
    write: impl FnOnce(&mut BufWriter<&mut Zip<'a>>) -> io::Result<()>,
) -> io::Result<()> {
    let options = SimpleFileOptions::default().compression_method(CompressionMethod::Stored).large_file(true);
    zip.start_file(format!("{name}.npy"), options)?;
    buffered(zip, write)
}
