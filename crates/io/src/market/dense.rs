//! Makes a dense matrix of the entries of an `array` file, or of a part of them.

use super::Body;
use crate::array::allocate;
use crate::grow::extend;
use crate::symmetry::Symmetry;
use crate::{Cause, Part};
use backsolve_core::{HUGE_PAGE, Layout, Mat, MatMut, Scalar, Team};

pub fn read<T: Scalar<Real = f64>>(body: &mut Body<'_>, part: Part<'_>) -> Result<Mat<T>, Cause> {
    if part.is_whole() { read_whole(body) } else { read_part(body, part) }
}

/// Allocates the matrix at once if the file's length bears the header out, and else once all entries have come.
fn read_whole<T: Scalar<Real = f64>>(body: &mut Body<'_>) -> Result<Mat<T>, Cause> {
    let (header, team) = (body.header, body.team);
    let (rows, cols) = (header.rows, header.cols);
    let mut matrix;
    if body.is_borne_out() {
        matrix = zeros((rows, cols), team)?;
        body.read(|run| {
            place(&mut matrix, run.iter());
            Ok(())
        })?;
    } else {
        // The text is packed or piped, or the file is cut short.
        let mut values = Vec::new();
        let too_large = |refusal| Cause::OutOfMemory { rows, cols, refusal };
        body.read(|run| extend(&mut values, &run.values).map_err(too_large))?;
        matrix = zeros((rows, cols), team)?;
        let places = values.into_iter().zip(header.array_positions());
        place(&mut matrix, places.map(|(value, (row, col))| (row, col, value)));
    }
    if header.symmetry != Symmetry::General {
        mirror_lower_triangle(team, header.symmetry, matrix.view_mut());
    }
    Ok(matrix)
}

/// Holds no second copy of the part, and so relies on a credible header.
fn read_part<T: Scalar<Real = f64>>(body: &mut Body<'_>, part: Part<'_>) -> Result<Mat<T>, Cause> {
    let header = body.header;
    let mut matrix = zeros(part.shape_in(header.rows, header.cols)?, body.team)?;
    body.read(|run| {
        for (row, col, value) in run.iter() {
            let image = header.symmetry.mirror(value).filter(|_| row != col).map(|image| (col, row, image));
            for (row, col, value) in [(row, col, value)].into_iter().chain(image) {
                if let Some(place) = part.place(row, col) {
                    matrix[place] = value;
                }
            }
        }
        Ok(())
    })?;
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

fn mirror_lower_triangle<T: Scalar>(team: Team, symmetry: Symmetry, matrix: MatMut<'_, T>) {
    /// The columns that are filled together, so that each cache line is fetched once.
    const BAND: usize = 16;
    const COLUMNS_PER_THREAD: usize = 256;
    let half = matrix.rows() / 2;
    if half == 0 {
        return;
    }
    let (a11, a12, a21, a22) = matrix.split(half, half);
    let a21 = a21.into_view();
    team.at_most(half / COLUMNS_PER_THREAD).for_each(a12.col_blocks(BAND), |(first, mut band)| {
        for i in 0..half {
            for (j, &value) in a21.col(i)[first..][..band.cols()].iter().enumerate() {
                band[(i, j)] = symmetry.mirror(value).expect("it is not general");
            }
        }
    });
    mirror_lower_triangle(team, symmetry, a11);
    mirror_lower_triangle(team, symmetry, a22);
}
