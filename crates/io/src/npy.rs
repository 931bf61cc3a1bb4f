//! NumPy's `.npy` format.

use crate::{AnyMat, Array, BUFFER_BYTES, Cause, Kept, MAX_DIMENSION, Outline, Part, Stored, array, whole};
use backsolve_core::{Layout, Mat, MatRef, Scalar, c32, c64};
use bytemuck::Pod;
use npyz::half::f16;
use npyz::{
    AutoSerialize, DType, Deserialize, Endianness, NpyFile, NpyHeader, Order, TypeChar, TypeStr,
    WriterBuilder,
};
use std::convert::identity;
use std::fs::File;
use std::io::{self, BufReader, Read, Seek, Write};

/// NumPy's own limit.
const MAX_HEADER_BYTES: usize = 10_000;
const MAX_HEADER_NESTING: i32 = 6;

pub fn outline(mut reader: BufReader<File>) -> Result<Outline, Cause> {
    let shape = matrix_shape(&read_header(&mut reader)?.0)?;
    reader.rewind()?;
    let empty = Stored::Dense(read(reader, Part::NOTHING)?.matrix);
    Ok(Outline { shape, ..whole::outline(&empty) })
}

pub fn read(reader: BufReader<File>, part: Part<'_>) -> Result<Array, Cause> {
    let bytes = reader.get_ref().metadata()?.len();
    Data::open(reader, bytes)?.matrix(part)
}

/// The header, and its length.
///
/// `npyz` allocates whatever length the header claims, takes exponential time on nested brackets, and
/// multiplies the dimensions unchecked, so it is shown only headers that are harmless in those ways.
pub fn read_header(reader: &mut impl Read) -> Result<(NpyHeader, u64), Cause> {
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
        .map(|header| (header, bytes.len() as u64))
        .map_err(|error| broken(error.to_string().split(": syntax error").next().unwrap_or_default()))
}

fn deepest_nesting(text: &str) -> i32 {
    let depths = text.chars().scan(0, |depth, c| {
        *depth = (*depth + i32::from("([{".contains(c)) - i32::from(")]}".contains(c))).max(0);
        Some(*depth)
    });
    depths.max().unwrap_or(0)
}

/// The type of the entries, if they are numbers.
fn number_type(header: &NpyHeader) -> Result<TypeStr, Cause> {
    use TypeChar::{Bool, Complex, Float, Int, Uint};
    match header.dtype() {
        _ if header.uses_pickled_array() => Err(Cause::invalid(
            "a pickled array of Python objects; save `a.astype(float)` instead, or a sparse matrix with \
             `scipy.sparse.save_npz`",
        )),
        DType::Plain(dtype) if matches!(dtype.type_char(), Bool | Int | Uint | Float | Complex) => Ok(dtype),
        DType::Plain(dtype) => Err(unsupported(&dtype)),
        _ => Err(Cause::invalid("a structured array; save its fields as a plain array of numbers")),
    }
}

fn unsupported(dtype: &TypeStr) -> Cause {
    Cause::invalid(format!(
        "the dtype `{dtype}` is not supported; save `a.astype(float)` or `a.astype(complex)` instead"
    ))
}

/// The rows and columns of a matrix or vector of numbers; or what else the array is.
pub fn matrix_shape(header: &NpyHeader) -> Result<(usize, usize), Cause> {
    number_type(header)?;
    let shape = header.shape();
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
pub struct Data<R: Read> {
    bytes: u64,
    file: NpyFile<R>,
}

impl<R: Read + Seek> Data<R> {
    /// Reads the header of a file that has `bytes` in all.
    pub fn open(mut reader: R, bytes: u64) -> Result<Self, Cause> {
        let (header, length) = read_header(&mut reader)?;
        Ok(Data { bytes: bytes.saturating_sub(length), file: NpyFile::with_header(header, reader) })
    }

    pub fn matrix(self, part: Part<'_>) -> Result<Array, Cause> {
        let (shape, is_vector) = (matrix_shape(self.file.header())?, self.file.shape().len() == 1);
        Ok(Array::new(self.any(shape, part)?, is_vector))
    }

    /// An array of any shape as one column, in the order of the file.
    pub fn flat(self) -> Result<AnyMat, Cause> {
        let length = self.file.len() as usize;
        self.any((length, 1), Part::WHOLE)
    }

    /// A short ASCII string, stored as bytes or as Unicode.
    pub fn word(self) -> Result<String, Cause> {
        let mut bytes = Vec::new();
        self.file.into_inner().take(self.bytes.min(MAX_HEADER_BYTES as u64)).read_to_end(&mut bytes)?;
        Ok(bytes.into_iter().filter(|&byte| byte != 0).map(char::from).collect())
    }

    fn any(self, shape: (usize, usize), part: Part<'_>) -> Result<AnyMat, Cause> {
        let dtype = number_type(self.file.header())?;
        Ok(match (dtype.type_char(), dtype.size_field()) {
            (TypeChar::Float, 2) => AnyMat::F32(self.load(shape, part, f16::to_f32)?),
            (TypeChar::Float, 4) => AnyMat::F32(self.load_plain(shape, part, identity)?),
            (TypeChar::Float, 8) => AnyMat::F64(self.load_plain(shape, part, identity)?),
            (TypeChar::Complex, 8) => AnyMat::C32(self.load_plain(shape, part, identity)?),
            (TypeChar::Complex, 16) => AnyMat::C64(self.load_plain(shape, part, identity)?),
            (TypeChar::Bool, 1) => AnyMat::F64(self.load::<bool, _>(shape, part, f64::from)?),
            (TypeChar::Int, 1) => AnyMat::F64(self.load::<i8, _>(shape, part, f64::from)?),
            (TypeChar::Int, 2) => AnyMat::F64(self.load::<i16, _>(shape, part, f64::from)?),
            (TypeChar::Int, 4) => AnyMat::F64(self.load_plain::<i32, _>(shape, part, f64::from)?),
            (TypeChar::Int, 8) => AnyMat::F64(self.load_plain(shape, part, |value: i64| value as f64)?),
            (TypeChar::Uint, 1) => AnyMat::F64(self.load::<u8, _>(shape, part, f64::from)?),
            (TypeChar::Uint, 2) => AnyMat::F64(self.load::<u16, _>(shape, part, f64::from)?),
            (TypeChar::Uint, 4) => AnyMat::F64(self.load::<u32, _>(shape, part, f64::from)?),
            (TypeChar::Uint, 8) => AnyMat::F64(self.load(shape, part, |value: u64| value as f64)?),
            _ => return Err(unsupported(&dtype)),
        })
    }

    /// [`Self::load`], but many values at a time where all are wanted and their bytes need no change.
    fn load_plain<S: Deserialize + Pod, T: Scalar>(
        self,
        shape: (usize, usize),
        part: Part<'_>,
        convert: impl Fn(S) -> T,
    ) -> Result<Mat<T>, Cause> {
        let is_native = number_type(self.file.header())?.endianness() == Endianness::of_machine();
        if !(is_native && matches!((part.rows, part.cols), (Kept::All, Kept::All))) {
            return self.load(shape, part, convert);
        }
        let mut matrix = array::allocate(shape, self.layout::<S>(shape)?)?;
        let (mut reader, batch) = (self.file.into_inner(), BUFFER_BYTES / size_of::<S>());
        let mut values = vec![S::zeroed(); batch.min(matrix.as_slice().len())];
        for entries in matrix.as_mut_slice().chunks_mut(batch) {
            reader.read_exact(bytemuck::cast_slice_mut(&mut values[..entries.len()]))?;
            entries.iter_mut().zip(&values).for_each(|(entry, &value)| *entry = convert(value));
        }
        Ok(matrix)
    }

    /// The order of the values, if there are as many of type `S` as the shape needs.
    fn layout<S>(&self, (rows, cols): (usize, usize)) -> Result<Layout, Cause> {
        let (promised, bytes) = (rows as u128 * cols as u128 * size_of::<S>() as u128, self.bytes);
        if promised != u128::from(bytes) {
            return Err(Cause::invalid(format!(
                "the header promises {promised} bytes of data ({rows} × {cols}), but {bytes} follow"
            )));
        }
        Ok(if self.file.order() == Order::C && cols > 1 { Layout::RowMajor } else { Layout::ColMajor })
    }

    /// Reads values of type `S` straight into a matrix that has the file's layout.
    fn load<S: Deserialize, T: Scalar>(
        self,
        (rows, cols): (usize, usize),
        part: Part<'_>,
        convert: impl Fn(S) -> T,
    ) -> Result<Mat<T>, Cause> {
        let layout = self.layout::<S>((rows, cols))?;
        let mut values = self.file.data::<S>().map_err(|error| Cause::invalid(error.to_string()))?;
        let (lines, within, line_len) = if layout == Layout::RowMajor {
            (part.rows, part.cols, cols)
        } else {
            (part.cols, part.rows, rows)
        };
        let mut matrix = array::allocate(part.shape_in(rows, cols)?, layout)?;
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
    // The file keeps the order of the memory, as NumPy's do.
    let (lines, order) =
        if matrix.runs_along_rows() { (matrix, Order::C) } else { (matrix.t(), Order::Fortran) };
    let entries = (0..lines.rows()).flat_map(|i| (0..lines.cols()).map(move |j| lines.at(i, j)));
    write_in(order, out, shape, entries.map(Scalar::cast::<S>))
}

/// Writes an array with one index.
pub fn write_vector<S: AutoSerialize>(
    out: &mut impl Write,
    values: impl ExactSizeIterator<Item = S>,
) -> io::Result<()> {
    write_in(Order::C, out, &[values.len() as u64], values)
}

fn write_in<S: AutoSerialize>(
    order: Order,
    out: &mut impl Write,
    shape: &[u64],
    values: impl IntoIterator<Item = S>,
) -> io::Result<()> {
    let options = npyz::WriteOptions::<S>::new().default_dtype().shape(shape).order(order);
    let mut writer = options.writer(out).begin_nd()?;
    writer.extend(values)?;
    writer.finish()
}
