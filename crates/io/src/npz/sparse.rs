//! The five layouts that `scipy.sparse.save_npz` writes.

use super::archive::Archive;
use crate::compressed::{self, Pointers, whole_number};
use crate::grow::push;
use crate::text::quoted;
use crate::{AnyMat, Cause, Coordinates, MAX_DIMENSION, Stored};
use backsolve_core::{Mat, Scalar};
use npyz::NpyHeader;

type Shape = (usize, usize);

pub fn read(archive: &mut Archive) -> Result<Stored, Cause> {
    let format = archive.read("format", |data| data.word())?;
    let is_size = |size| whole_number(size).is_ok_and(|size| size <= MAX_DIMENSION as u64);
    let shape = match *numbers(archive, "shape")?.as_slice() {
        [rows, cols] if is_size(rows) && is_size(cols) => (rows as usize, cols as usize),
        [rows, cols] => {
            return Err(Cause::invalid(format!(
                "the size {rows} × {cols} is not within 0 to {MAX_DIMENSION}"
            )));
        }
        ref sizes => {
            return Err(Cause::invalid(format!("a {}-D sparse array; reshape it to a matrix", sizes.len())));
        }
    };
    let header = archive.header("data")?;
    let values = archive.read("data", |data| data.flat())?;
    Ok(match values.is_complex() {
        true => Stored::ComplexSparse(entries(archive, &format, shape, Values::new(values, &header)?)?),
        false => Stored::RealSparse(entries(archive, &format, shape, Values::new(values, &header)?)?),
    })
}

/// The member `data`, whose dimensions depend on the layout.
struct Values<'a, T> {
    flat: Mat<T>,
    sizes: &'a [u64],
    strides: &'a [u64],
}

impl<'a, T: Scalar> Values<'a, T> {
    fn new(flat: AnyMat, header: &'a NpyHeader) -> Result<Self, Cause> {
        Ok(Values { flat: flat.cast()?, sizes: header.shape(), strides: header.strides() })
    }

    /// The place and value of each one that is not zero. Blocks and diagonals are padded with zeros.
    fn nonzeros<const RANK: usize>(&self) -> impl Iterator<Item = ([usize; RANK], T)> {
        let place = |k: usize| {
            std::array::from_fn(|axis| (k as u64 / self.strides[axis] % self.sizes[axis]) as usize)
        };
        let values = self.flat.as_slice().iter().enumerate();
        values.filter(|&(_, &value)| value != T::ZERO).map(move |(k, &value)| (place(k), value))
    }

    fn listed(&self, shape: Shape, rows: Vec<u32>, cols: Vec<u32>) -> Result<Coordinates<T>, Cause> {
        let mut values = Vec::new();
        self.flat.as_slice().iter().take(rows.len()).try_for_each(|&value| push(&mut values, value))?;
        Ok(Coordinates { shape, rows, cols, values })
    }
}

fn entries<T: Scalar>(
    archive: &mut Archive,
    format: &str,
    shape: Shape,
    values: Values<'_, T>,
) -> Result<Coordinates<T>, Cause> {
    let mut matrix = Coordinates::empty(shape);
    match (format, values.sizes) {
        ("csr", &[count]) => {
            let (rows, cols) = owners_and_indices(archive, shape, "column", count)?;
            return values.listed(shape, rows, cols);
        }
        ("csc", &[count]) => {
            let (cols, rows) = owners_and_indices(archive, (shape.1, shape.0), "row", count)?;
            return values.listed(shape, rows, cols);
        }
        ("coo", &[count]) => {
            let rows = compressed::indices(counted(archive, "row", count)?.as_slice(), "row", shape.0)?;
            let cols = compressed::indices(counted(archive, "col", count)?.as_slice(), "column", shape.1)?;
            return values.listed(shape, rows, cols);
        }
        ("bsr", &[count, height @ 1..=u64::MAX, width @ 1..=u64::MAX]) => {
            let (height, width) = (height as usize, width as usize);
            let blocks = (shape.0 / height, shape.1 / width);
            let (rows, cols) = owners_and_indices(archive, blocks, "block column", count)?;
            for ([block, i, j], value) in
                values.nonzeros::<3>().filter(|([block, ..], _)| *block < rows.len())
            {
                let (row, col) = (rows[block] as usize * height + i, cols[block] as usize * width + j);
                matrix.push(row as u32, col as u32, value)?;
            }
        }
        ("dia", &[count, _]) => {
            let offsets = counted(archive, "offsets", count)?;
            for ([diagonal, col], value) in values.nonzeros() {
                let row = col as f64 - offsets.as_slice()[diagonal];
                if col < shape.1 && (0.0..shape.0 as f64).contains(&row) {
                    matrix.push(row as u32, col as u32, value)?;
                }
            }
        }
        (_, sizes) => {
            return Err(Cause::invalid(format!(
                "the sparse format {} with data of shape {sizes:?} is not known; save `a.tocsr()` instead",
                quoted(format)
            )));
        }
    }
    Ok(matrix)
}

/// Each entry's line, and its index along the `axis` of that line.
fn owners_and_indices(
    archive: &mut Archive,
    (lines, line_length): Shape,
    axis: &str,
    count: u64,
) -> Result<(Vec<u32>, Vec<u32>), Cause> {
    let mut pointers = Pointers::counted_from(0);
    numbers(archive, "indptr")?
        .as_slice()
        .iter()
        .try_for_each(|&start| pointers.push(whole_number(start)?))?;
    let indices = counted(archive, "indices", count)?;
    let owners = pointers.owners(lines, indices.rows())?;
    let indices = compressed::indices(&indices.as_slice()[..owners.len()], axis, line_length)?;
    Ok((owners, indices))
}

fn numbers(archive: &mut Archive, name: &str) -> Result<Mat<f64>, Cause> {
    Ok(archive.read(name, |data| data.flat())?.cast()?)
}

/// A member that has one number for each of the `count` in `data`.
fn counted(archive: &mut Archive, name: &str, count: u64) -> Result<Mat<f64>, Cause> {
    let numbers = numbers(archive, name)?;
    match numbers.rows() as u64 {
        found if found == count => Ok(numbers),
        found => Err(Cause::invalid(format!("`data` has {count} entries, but `{name}` has {found}"))),
    }
}
