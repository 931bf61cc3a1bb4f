//! The Harwell-Boeing format and its successor, Rutherford-Boeing: compressed columns in Fortran's fixed fields.

mod cards;
mod fortran;
mod header;

use crate::compressed::Pointers;
use crate::grow::push;
use crate::text::Reader;
use crate::{AnyMat, Array, Cause, Coordinates, Stored, array, sides};
use backsolve_core::{Layout, Mat, Scalar, Team};
use cards::Cards;
use header::{Block, Header};

pub fn read(text: &mut Reader<'_>) -> Result<Array<Stored>, Cause> {
    let mut cards = Cards::new(text);
    let header = Header::read(&mut cards)?;
    let mut array = match header.is_complex {
        true => read_as(&mut cards, &header, Stored::ComplexSparse, AnyMat::C64)?,
        false => read_as(&mut cards, &header, Stored::RealSparse, AnyMat::F64)?,
    };
    if let Some(line) = cards.implied_point {
        array.notes.push(format!("from line {line}, numbers with no decimal point got that of their format"));
    }
    if let Some(line) = cards.finish()?.filter(|_| !header.has_extras) {
        array.notes.push(format!("line {line} and any after it lie past the matrix, and were not read"));
    }
    Ok(array)
}

fn read_as<T: Scalar<Real = f64>>(
    cards: &mut Cards<'_>,
    header: &Header,
    stored_sparse: fn(Coordinates<T>) -> Stored,
    any_dense: fn(Mat<T>) -> AnyMat,
) -> Result<Array<Stored>, Cause> {
    let mut matrix = sparse(cards, header, &header.matrix)?;
    let warnings = header.symmetry.expand(Team::ALONE, &mut matrix)?.into_iter().collect();
    let mut array = Array { warnings, ..Array::new(stored_sparse(matrix), false) };
    if let Some(block) = &header.sides {
        let sides = match block.entries {
            Some(_) => stored_sparse(sparse(cards, header, block)?),
            None => Stored::Dense(any_dense(dense(cards, block)?)),
        };
        sides::attach(&mut array, sides, "the stored B")?;
    }
    Ok(array)
}

fn sparse<T: Scalar<Real = f64>>(
    cards: &mut Cards<'_>,
    header: &Header,
    block: &Block,
) -> Result<Coordinates<T>, Cause> {
    let (shape, entries) = (block.shape, block.entries.unwrap_or(0));
    let mut pointers = Pointers::counted_from(1);
    cards.list("column pointers", shape.1 as u64 + 1, &header.pointer_format, |word| {
        pointers.push(word.whole_number()?)
    })?;
    if pointers.entries() != entries {
        let spanned = pointers.entries();
        return Err(
            cards.error(format!("the header promises {entries} entries, but the pointers span {spanned}"))
        );
    }
    let mut rows = Vec::new();
    cards.list("row indices", entries, &header.index_format, |word| match word.whole_number()? {
        row if (1..=shape.0 as u64).contains(&row) => Ok(push(&mut rows, row as u32 - 1)?),
        row => Err(Cause::invalid(format!("row index {row} is outside 1 to {}", shape.0))),
    })?;
    let values = values(cards, block, entries)?;
    Ok(Coordinates { shape, cols: pointers.owners(shape.1, rows.len())?, rows, values })
}

fn dense<T: Scalar<Real = f64>>(cards: &mut Cards<'_>, block: &Block) -> Result<Mat<T>, Cause> {
    let values = values(cards, block, block.shape.0 as u64 * block.shape.1 as u64)?;
    let mut matrix = array::allocate(block.shape, Layout::ColMajor)?;
    matrix.as_mut_slice().copy_from_slice(&values);
    Ok(matrix)
}

fn values<T: Scalar<Real = f64>>(cards: &mut Cards<'_>, block: &Block, count: u64) -> Result<Vec<T>, Cause> {
    let mut values = Vec::new();
    let Some(format) = &block.value_format else {
        (0..count).try_for_each(|_| push(&mut values, T::ONE))?;
        return Ok(values);
    };
    let (what, parts) = if T::COMPLEX { ("real and imaginary parts", 2) } else { ("values", 1) };
    let mut real_part = None;
    cards.list(what, count.saturating_mul(parts), format, |word| {
        match (real_part.take(), word.value()?) {
            (None, re) if T::COMPLEX => real_part = Some(re),
            (None, re) => push(&mut values, T::from_real(re))?,
            (Some(re), im) => push(&mut values, T::from_parts(re, im))?,
        }
        Ok(())
    })?;
    Ok(values)
}
