//! One array of a MAT-file: its description, and its numbers.

use super::elements::{Element, UINT8};
use crate::compressed::{self, Pointers, whole_number};
use crate::grow::push;
use crate::{AnyMat, Cause, Coordinates, MAX_DIMENSION, Stored, array};
use backsolve_core::{Layout, Mat, Real, Scalar};

const STRUCT: u8 = 2;
const SPARSE: u8 = 5;
const SINGLE: u8 = 7;
const OPAQUE: u8 = 17;
const MOST_DIMENSIONS: u64 = 64;

/// What comes before an array's contents.
pub struct Description {
    pub name: String,
    class: u8,
    is_complex: bool,
    is_logical: bool,
    dimensions: Vec<u64>,
}

impl Description {
    pub fn read(array: &mut Element<'_>) -> Result<Self, Cause> {
        let [class, flags, ..] = array.next(sizes)?.first().copied().unwrap_or(0).to_le_bytes();
        let dimensions = if class == OPAQUE { Vec::new() } else { array.next(sizes)? };
        let name = String::from_utf8_lossy(&array.next(|name| name.text())?).into_owned();
        Ok(Description { name, class, is_complex: flags & 8 != 0, is_logical: flags & 2 != 0, dimensions })
    }

    pub fn is_one_struct(&self) -> bool {
        self.class == STRUCT && self.dimensions.iter().all(|&size| size == 1)
    }

    /// Its rows and columns; or what it is, if not a matrix of numbers.
    pub fn shape(&self) -> Result<(usize, usize), String> {
        let what = match (self.class, &self.dimensions[..]) {
            (1, _) => "a cell array; save the matrix in it as a variable of its own",
            (STRUCT, _) => {
                "an array of structs, or a struct nested too deeply; save the matrix in it as a variable of its own"
            }
            (4, _) => "text, not numbers",
            (SPARSE..=15, &[rows, cols, ref more @ ..]) if more.iter().all(|&size| size == 1) => {
                return match rows.max(cols) <= MAX_DIMENSION as u64 {
                    true => Ok((rows as usize, cols as usize)),
                    false => Err(format!("the size {rows} × {cols} has a dimension over {MAX_DIMENSION}")),
                };
            }
            (SPARSE..=15, sizes) => {
                return Err(format!("a {}-D array; only vectors and matrices can be read", sizes.len()));
            }
            _ => "an object, such as a table; save `table2array(a)` or `double(a)` instead",
        };
        Err(what.into())
    }

    /// Reads the contents that follow.
    pub fn matrix(&self, array: &mut Element<'_>, shape: (usize, usize)) -> Result<Stored, Cause> {
        Ok(match (self.class, self.is_complex) {
            (SPARSE, false) => Stored::RealSparse(sparse(array, shape, self.is_logical)?),
            (SPARSE, true) => Stored::ComplexSparse(sparse(array, shape, false)?),
            (SINGLE, false) => Stored::Dense(AnyMat::F32(dense(array, shape)?)),
            (SINGLE, true) => Stored::Dense(AnyMat::C32(dense(array, shape)?)),
            (_, false) => Stored::Dense(AnyMat::F64(dense(array, shape)?)),
            (_, true) => Stored::Dense(AnyMat::C64(dense(array, shape)?)),
        })
    }
}

/// A short list of whole numbers.
pub fn sizes(element: &mut Element<'_>) -> Result<Vec<u64>, Cause> {
    if element.count()? > MOST_DIMENSIONS {
        return Err(Cause::invalid(format!("an array claims {} dimensions", element.count()?)));
    }
    let mut sizes = Vec::new();
    element.numbers(|size| whole_number(size).map(|size| sizes.push(size)))?;
    Ok(sizes)
}

fn dense<T: Scalar>(array: &mut Element<'_>, shape: (usize, usize)) -> Result<Mat<T>, Cause> {
    let mut matrix = array.next(|real| {
        let found = real.count()?;
        if found != shape.0 as u64 * shape.1 as u64 {
            return Err(Cause::invalid(format!(
                "it claims {} × {}, but has {found} values",
                shape.0, shape.1
            )));
        }
        let mut matrix = array::allocate(shape, Layout::ColMajor)?;
        fill(real, matrix.as_mut_slice(), |_, re| T::from_real(re))?;
        Ok(matrix)
    })?;
    add_imaginary_parts(array, matrix.as_mut_slice())?;
    Ok(matrix)
}

fn sparse<T: Scalar>(
    array: &mut Element<'_>,
    shape: (usize, usize),
    is_logical: bool,
) -> Result<Coordinates<T>, Cause> {
    let mut indices = Vec::new();
    array.next(|rows| rows.numbers(|row| Ok(push(&mut indices, row)?)))?;
    let mut pointers = Pointers::counted_from(0);
    array.next(|starts| starts.numbers(|start| pointers.push(whole_number(start)?)))?;
    let cols = pointers.owners(shape.1, indices.len())?;
    // The lists may have room for more entries than are in use.
    let rows = compressed::indices(&indices[..cols.len()], "row", shape.0)?;
    drop(indices);
    let mut values = Vec::new();
    rows.iter().try_for_each(|_| push(&mut values, T::ZERO))?;
    array.next(|real| {
        // MATLAB stores logical entries as bytes, but tags them as doubles.
        if is_logical && real.count()? < values.len() as u64 {
            real.kind = UINT8;
        }
        fill(real, &mut values, |_, re| T::from_real(re))
    })?;
    add_imaginary_parts(array, &mut values)?;
    Ok(Coordinates { shape, rows, cols, values })
}

fn add_imaginary_parts<T: Scalar>(array: &mut Element<'_>, values: &mut [T]) -> Result<(), Cause> {
    if !T::COMPLEX {
        return Ok(());
    }
    array.next(|imaginary| fill(imaginary, values, |value, im| T::from_parts(value.re(), im)))
}

fn fill<T: Scalar>(
    element: &mut Element<'_>,
    values: &mut [T],
    merge: impl Fn(T, T::Real) -> T,
) -> Result<(), Cause> {
    let (promised, found) = (values.len(), element.count()?);
    if found < promised as u64 {
        return Err(Cause::invalid(format!("it promises {promised} values, but has {found}")));
    }
    let mut values = values.iter_mut();
    element.numbers(|number| {
        if let Some(value) = values.next() {
            *value = merge(*value, T::Real::nearest(number));
        }
        Ok(())
    })
}
