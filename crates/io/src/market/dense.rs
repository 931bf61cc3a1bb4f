//! Makes a dense matrix of a file's entries, or of a part of them.

use super::entries;
use super::header::{Header, Storage, Symmetry};
use super::sparse;
use crate::array::allocate;
use crate::coordinates::{add_to, expand, extend};
use crate::text::Lines;
use crate::{Cause, Part, Warning};
use backsolve_core::{HUGE_PAGE, Layout, Mat, MatMut, Scalar, Team};

/// Allocates the matrix at once if the file's length bears the header out, and else once all entries have come.
pub fn read<T: Scalar<Real = f64>>(
    lines: &mut Lines<'_>,
    header: &Header,
    warnings: &mut Vec<Warning>,
    file_bytes: u64,
) -> Result<Mat<T>, Cause> {
    if header.storage == Storage::Coordinate {
        return read_listed(lines, header, warnings, Part::WHOLE);
    }
    let (rows, cols) = (header.rows, header.cols);
    let mut matrix;
    if header.fits_in(file_bytes) {
        matrix = zeros((rows, cols), Team::default())?;
        entries::read(lines, header, warnings, |run| {
            place(&mut matrix, run.iter());
            Ok(())
        })?;
    } else {
        // The text is packed or piped, or the file is cut short.
        let mut values = Vec::new();
        let too_large = |refusal| Cause::OutOfMemory { rows, cols, refusal };
        entries::read(lines, header, warnings, |run| extend(&mut values, &run.values).map_err(too_large))?;
        matrix = zeros((rows, cols), Team::default())?;
        let places = values.into_iter().zip(header.array_positions());
        place(&mut matrix, places.map(|(value, (row, col))| (row, col, value)));
    }
    if header.symmetry != Symmetry::General {
        mirror_lower_triangle(header.symmetry, matrix.view_mut());
    }
    Ok(matrix)
}

/// Threads share the first touch of the pages, which can cost as much as parsing.
fn zeros<T: Scalar>(shape: (usize, usize), team: Team) -> Result<Mat<T>, Cause> {
    let mut matrix = allocate(shape, Layout::ColMajor)?;
    let pages = matrix.as_mut_slice().chunks_mut(HUGE_PAGE / size_of::<T>());
    team.at_most(pages.len()).for_each(pages, |page| page.fill(T::ZERO));
    Ok(matrix)
}

fn place<T: Scalar>(matrix: &mut Mat<T>, entries: impl Iterator<Item = (usize, usize, T)>) {
    let (rows, by_columns) = (matrix.rows(), matrix.as_mut_slice());
    entries.for_each(|(row, col, value)| by_columns[row + col * rows] = value);
}

fn mirror_lower_triangle<T: Scalar>(symmetry: Symmetry, matrix: MatMut<'_, T>) {
    /// The columns that are filled together, so that each cache line is fetched once.
    const BAND: usize = 16;
    const COLUMNS_PER_THREAD: usize = 256;
    let half = matrix.rows() / 2;
    if half == 0 {
        return;
    }
    let (a11, a12, a21, a22) = matrix.split(half, half);
    let a21 = a21.into_view();
    let team = Team::default().at_most(half / COLUMNS_PER_THREAD);
    team.for_each(a12.col_blocks(BAND), |(first, mut band)| {
        for i in 0..half {
            for (j, &value) in a21.col(i)[first..][..band.cols()].iter().enumerate() {
                band[(i, j)] = symmetry.mirror(value).expect("it is not general");
            }
        }
    });
    mirror_lower_triangle(symmetry, a11);
    mirror_lower_triangle(symmetry, a22);
}

/// Holds no second copy of a full part, and so relies on a header that the file's length bears out.
pub fn read_part<T: Scalar<Real = f64>>(
    lines: &mut Lines<'_>,
    header: &Header,
    warnings: &mut Vec<Warning>,
    part: Part<'_>,
) -> Result<Mat<T>, Cause> {
    let is_full = header.stored >= header.rows as u64 * header.cols as u64 / 8;
    // Only a list shows whether both triangles are stored.
    if header.storage == Storage::Coordinate && !(is_full && header.symmetry == Symmetry::General) {
        return read_listed(lines, header, warnings, part);
    }
    let mut matrix = zeros(part.shape_in(header.rows, header.cols)?, super::FOR_PARTS)?;
    entries::read(lines, header, warnings, |run| {
        for (row, col, value) in run.iter() {
            let image = header.symmetry.mirror(value).filter(|_| row != col).map(|image| (col, row, image));
            for (row, col, value) in [(row, col, value)].into_iter().chain(image) {
                if let Some(place) = part.place(row, col) {
                    add_to(&mut matrix[place], value);
                }
            }
        }
        Ok(())
    })?;
    Ok(matrix)
}

fn read_listed<T: Scalar<Real = f64>>(
    lines: &mut Lines<'_>,
    header: &Header,
    warnings: &mut Vec<Warning>,
    part: Part<'_>,
) -> Result<Mat<T>, Cause> {
    let listed = sparse::read(lines, header, warnings, part)?.within(part)?;
    expand(listed.shape, &listed.rows, &listed.cols, &listed.values)
}
