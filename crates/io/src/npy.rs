//! NumPy's `.npy` format.

use crate::{AnyMat, Array, BUFFER_BYTES, Cause, MAX_DIMENSION, Outline, Part, Stored, whole};
use backsolve_core::{Layout, Mat, MatRef, Scalar, c32, c64};
use npyz::half::f16;
use npyz::{AutoSerialize, DType, Deserialize, NpyFile, NpyHeader, Order, TypeChar, WriterBuilder};
use std::convert::identity;
use std::fs::File;
use std::io::{self, BufReader, Read, Seek, Write};

/// NumPy's own limit.
const MAX_HEADER_BYTES: usize = 10_000;
const MAX_HEADER_NESTING: i32 = 6;

pub fn outline(mut reader: BufReader<File>) -> Result<Outline, Cause> {
    let shape = matrix_shape(read_header(&mut reader)?.shape())?;
    reader.rewind()?;
    let empty = Stored::Dense(read(reader, Part::NOTHING)?.matrix);
    Ok(Outline { shape, ..whole::outline(&empty) })
}

pub fn read(mut reader: BufReader<File>, part: Part<'_>) -> Result<Array, Cause> {
    let header = read_header(&mut reader)?;
    if header.uses_pickled_array() {
        return Err(Cause::invalid("a pickled array of Python objects; save `a.astype(float)` instead"));
    }
    let DType::Plain(dtype) = header.dtype() else {
        return Err(Cause::invalid("a structured array; save its fields as a plain array of numbers"));
    };
    let (rows, cols) = matrix_shape(header.shape())?;
    let is_vector = header.shape().len() == 1;
    let data_bytes = reader.get_ref().metadata()?.len().saturating_sub(reader.stream_position()?);
    let data = Data { rows, cols, part, bytes: data_bytes, file: NpyFile::with_header(header, reader) };
    let matrix = match (dtype.type_char(), dtype.size_field()) {
        (TypeChar::Float, 2) => AnyMat::F32(data.load(f16::to_f32)?),
        (TypeChar::Float, 4) => AnyMat::F32(data.load(identity)?),
        (TypeChar::Float, 8) => AnyMat::F64(data.load(identity)?),
        (TypeChar::Complex, 8) => AnyMat::C32(data.load(identity)?),
        (TypeChar::Complex, 16) => AnyMat::C64(data.load(identity)?),
        (TypeChar::Bool, 1) => AnyMat::F64(data.load::<bool, _>(f64::from)?),
        (TypeChar::Int, 1) => AnyMat::F64(data.load::<i8, _>(f64::from)?),
        (TypeChar::Int, 2) => AnyMat::F64(data.load::<i16, _>(f64::from)?),
        (TypeChar::Int, 4) => AnyMat::F64(data.load::<i32, _>(f64::from)?),
        (TypeChar::Int, 8) => AnyMat::F64(data.load(|value: i64| value as f64)?),
        (TypeChar::Uint, 1) => AnyMat::F64(data.load::<u8, _>(f64::from)?),
        (TypeChar::Uint, 2) => AnyMat::F64(data.load::<u16, _>(f64::from)?),
        (TypeChar::Uint, 4) => AnyMat::F64(data.load::<u32, _>(f64::from)?),
        (TypeChar::Uint, 8) => AnyMat::F64(data.load(|value: u64| value as f64)?),
        _ => {
            return Err(Cause::invalid(format!(
                "the dtype `{dtype}` is not supported; save `a.astype(float)` or `a.astype(complex)` instead"
            )));
        }
    };
    Ok(Array::new(matrix, is_vector))
}

/// `npyz` allocates whatever length the header claims, takes exponential time on nested brackets, and
/// multiplies the dimensions unchecked, so it is shown only headers that are harmless in those ways.
fn read_header(reader: &mut impl Read) -> Result<NpyHeader, Cause> {
    let broken = |problem: &str| Cause::invalid(format!("broken .npy header: {problem}"));
    let mut bytes = Vec::new();
    reader.take(12).read_to_end(&mut bytes)?;
    let (start, length) = match *bytes.strip_prefix(b"\x93NUMPY").unwrap_or_default() {
        [1, _, a, b, _, _] => (10, usize::from(u16::from_le_bytes([a, b]))),
        [_, _, a, b, c, d] => (12, u32::from_le_bytes([a, b, c, d]) as usize),
        _ => return Err(Cause::invalid("not a .npy file: it does not start with NumPy's signature")),
    };
    if length > MAX_HEADER_BYTES {
        return Err(broken(&format!("it claims {length} bytes, and the limit is {MAX_HEADER_BYTES}")));
    }
    reader.take((start + length).saturating_sub(bytes.len()) as u64).read_to_end(&mut bytes)?;
    if bytes.len() < start + length {
        return Err(broken("the file ends inside it"));
    }
    let text = String::from_utf8_lossy(&bytes[start..]);
    if deepest_nesting(&text) > MAX_HEADER_NESTING {
        return Err(broken("its brackets nest too deeply"));
    }
    let shape = text.rsplit("shape").next().unwrap_or_default();
    let mut dimensions = shape.split(|c: char| !c.is_ascii_digit()).flat_map(str::parse::<u64>);
    if dimensions.try_fold(1, |product, dimension| dimension.max(1).checked_mul(product)).is_none() {
        return Err(broken("its shape has more entries than any file can hold"));
    }
    // A syntax error comes with a drawing of several lines.
    NpyHeader::from_reader(bytes.as_slice())
        .map_err(|error| broken(error.to_string().split(": syntax error").next().unwrap_or_default()))
}

fn deepest_nesting(text: &str) -> i32 {
    let depths = text.chars().scan(0, |depth, c| {
        *depth = (*depth + i32::from("([{".contains(c)) - i32::from(")]}".contains(c))).max(0);
        Some(*depth)
    });
    depths.max().unwrap_or(0)
}

fn matrix_shape(shape: &[u64]) -> Result<(usize, usize), Cause> {
    if shape.iter().any(|&dimension| dimension > MAX_DIMENSION as u64) {
        return Err(Cause::invalid(format!("the shape {shape:?} has a dimension over {MAX_DIMENSION}")));
    }
    match *shape {
        [rows] => Ok((rows as usize, 1)),
        [rows, cols] => Ok((rows as usize, cols as usize)),
        _ => Err(Cause::invalid(format!(
            "a {}-D array of shape {shape:?}; only vectors and matrices can be read",
            shape.len()
        ))),
    }
}

/// What follows the header.
struct Data<'a> {
    rows: usize,
    cols: usize,
    part: Part<'a>,
    bytes: u64,
    file: NpyFile<BufReader<File>>,
}

impl Data<'_> {
    /// Reads values of type `S` straight into a matrix that has the file's layout.
    fn load<S: Deserialize, T: Scalar>(self, convert: impl Fn(S) -> T) -> Result<Mat<T>, Cause> {
        let Data { rows, cols, part, bytes, file } = self;
        let promised = rows as u128 * cols as u128 * size_of::<S>() as u128;
        if promised != u128::from(bytes) {
            return Err(Cause::invalid(format!(
                "the header promises {promised} bytes of data ({rows} × {cols}), but {bytes} follow"
            )));
        }
        let layout = if file.order() == Order::C && cols > 1 { Layout::RowMajor } else { Layout::ColMajor };
        let mut values = file.data::<S>().map_err(|error| Cause::invalid(error.to_string()))?;
        let (lines, within, line_len) = if layout == Layout::RowMajor {
            (part.rows, part.cols, cols)
        } else {
            (part.cols, part.rows, rows)
        };
        let (rows, cols) = part.shape_in(rows, cols)?;
        let mut matrix =
            Mat::new(rows, cols, layout).map_err(|refusal| Cause::OutOfMemory { rows, cols, refusal })?;
        let mut next = 0;
        for (line, entries) in matrix.as_mut_slice().chunks_mut(within.count(line_len).max(1)).enumerate() {
            let start = lines.index(line) as u64 * line_len as u64;
            for (place, entry) in entries.iter_mut().enumerate() {
                let wanted = start + within.index(place) as u64;
                // A seek empties the buffer, so a short gap is read through.
                let gap = match wanted.checked_sub(next) {
                    Some(gap) if gap < (BUFFER_BYTES / size_of::<S>()) as u64 / 16 => gap as usize,
                    _ => values.seek_to(wanted).map(|()| 0)?,
                };
                *entry = convert(values.nth(gap).ok_or(io::Error::from(io::ErrorKind::UnexpectedEof))??);
                next = wanted + 1;
            }
        }
        Ok(matrix)
    }
}

pub fn write<T: Scalar>(out: &mut impl Write, matrix: MatRef<'_, T>, as_vector: bool) -> io::Result<()> {
    let shape = [matrix.rows() as u64, matrix.cols() as u64];
    let shape = if as_vector && matrix.cols() == 1 { &shape[..1] } else { &shape[..] };
    match (T::COMPLEX, size_of::<T::Real>()) {
        (false, 4) => write_as::<f32, T>(out, matrix, shape),
        (false, _) => write_as::<f64, T>(out, matrix, shape),
        (true, 4) => write_as::<c32, T>(out, matrix, shape),
        (true, _) => write_as::<c64, T>(out, matrix, shape),
    }
}

/// `S` is `T` again, with the bound that `npyz` needs.
fn write_as<S: Scalar + AutoSerialize, T: Scalar>(
    out: &mut impl Write,
    matrix: MatRef<'_, T>,
    shape: &[u64],
) -> io::Result<()> {
    let options = npyz::WriteOptions::<S>::new().default_dtype().shape(shape).order(Order::Fortran);
    let mut writer = options.writer(out).begin_nd()?;
    for j in 0..matrix.cols() {
        writer.extend((0..matrix.rows()).map(|i| matrix.at(i, j).cast()))?;
    }
    writer.finish()
}
