//! The generated sparse matrices of the benchmarks. Any run of rows can be made alone, with the bits of the whole.

use crate::args::Sparsity;
use crate::cluster::Ranks;
use crate::failure::Failure;
use backsolve::{OutOfMemory, Random, Status};
use backsolve_core::{Buffer, Team, ensure_memory};
use backsolve_sparse::{Csr, MOST_ROWS};
use std::fmt::{self, Display};
use std::ops::Range;

const SEED: u64 = 4;
const STENCIL_POINTS: usize = 7;

#[derive(Clone, Copy, clap::ValueEnum)]
pub enum Pattern {
    /// The diagonal, and other columns that are uniformly random
    Random,
    /// The 7-point stencil on a cube whose side is the cube root of N, rounded
    Stencil,
}

#[derive(Clone, Copy, Hash)]
pub enum Synthetic {
    Random { order: usize, per_row: usize },
    Stencil { side: usize },
}

impl Synthetic {
    pub fn new(order: usize, Sparsity { pattern, per_row }: &Sparsity) -> Result<Self, Failure> {
        let per_row = per_row.map(usize::from);
        let problem = match (pattern.unwrap_or(Pattern::Random), per_row) {
            _ if order > MOST_ROWS => format!("the order {order} is over the limit of {MOST_ROWS}"),
            (Pattern::Stencil, None | Some(STENCIL_POINTS)) => {
                return Ok(Synthetic::Stencil { side: (order as f64).cbrt().round() as usize });
            }
            (Pattern::Stencil, _) => format!("the stencil has {STENCIL_POINTS} points; drop --per-row"),
            (Pattern::Random, Some(per_row)) if per_row > order => {
                format!("a row of order {order} cannot have {per_row} entries")
            }
            (Pattern::Random, _) => {
                return Ok(Synthetic::Random {
                    order,
                    per_row: per_row.unwrap_or(STENCIL_POINTS.min(order)),
                });
            }
        };
        Err(Failure::new(Status::InvalidInput, problem))
    }

    pub fn order(self) -> usize {
        match self {
            Synthetic::Random { order, .. } => order,
            Synthetic::Stencil { side } => side.pow(3),
        }
    }

    pub fn whole(self) -> Result<Csr<'static, f64>, OutOfMemory> {
        self.require_room(self.order())?;
        self.rows(0..self.order())
    }

    /// This rank's run of the rows, and their entries.
    pub fn own_rows(self, ranks: &Ranks) -> Result<(Range<usize>, Csr<'static, f64>), Failure> {
        ranks.require_same(self, "all ranks must be given the same A")?;
        let on_this_host = self.order().div_ceil(ranks.cluster.size()) * ranks.on_this_host;
        let count = self.require_room(on_this_host).and_then(|()| self.entries_per_row());
        let rows = ranks.own_rows(&ranks.agree(count.map_err(Failure::from))?)?;
        Ok((rows.clone(), ranks.agree(self.rows(rows).map_err(Failure::from))?))
    }

    /// Visits the entries of `rows` by rising rows and columns, with both counted in the whole matrix.
    fn for_each(self, rows: Range<usize>, mut visit: impl FnMut(usize, usize, f64)) {
        match self {
            Synthetic::Random { order, per_row } => for_each_random(order, per_row, rows, visit),
            Synthetic::Stencil { side } => {
                for row in rows {
                    stencil(side, row).for_each(|col| visit(row, col, if col == row { 6.0 } else { -1.0 }));
                }
            }
        }
    }

    fn entries_per_row(self) -> Result<Buffer<u32>, OutOfMemory> {
        match self {
            Synthetic::Random { order, per_row } => Buffer::filled(order, per_row as u32),
            Synthetic::Stencil { side } => {
                let mut counts = Buffer::new(self.order())?;
                counts
                    .iter_mut()
                    .enumerate()
                    .for_each(|(row, count)| *count = stencil(side, row).count() as u32);
                Ok(counts)
            }
        }
    }

    fn rows(self, rows: Range<usize>) -> Result<Csr<'static, f64>, OutOfMemory> {
        Csr::from_entries(Team::ALONE, (rows.len(), self.order()), |put| {
            self.for_each(rows.clone(), |row, col, value| put.entry(row - rows.start, col, value));
        })
    }

    /// Refuses at once what would otherwise be refused only after a long count.
    fn require_room(self, rows: usize) -> Result<(), OutOfMemory> {
        let per_row = if let Synthetic::Random { per_row, .. } = self { per_row } else { STENCIL_POINTS };
        ensure_memory(rows.saturating_mul(per_row).saturating_mul(size_of::<u32>() + size_of::<f64>()))
    }
}

impl Display for Synthetic {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Synthetic::Random { per_row, .. } => write!(f, "{per_row} entries a row at random"),
            Synthetic::Stencil { side } => write!(f, "the 7-point stencil on a cube of side {side}"),
        }
    }
}

/// The rising columns of a row.
fn stencil(side: usize, row: usize) -> impl Iterator<Item = usize> {
    let strides = [1, side, side * side];
    let before = strides.into_iter().rev().filter(move |stride| !(row / stride).is_multiple_of(side));
    let after = strides.into_iter().filter(move |stride| row / stride % side + 1 < side);
    before.map(move |stride| row - stride).chain([row]).chain(after.map(move |stride| row + stride))
}

/// Each row takes a stretch of the stream of the same length, so it does not matter where a run starts.
fn for_each_random(
    order: usize,
    per_row: usize,
    rows: Range<usize>,
    mut visit: impl FnMut(usize, usize, f64),
) {
    let (mut random, mut cols) = (Random::new(SEED), Vec::new());
    random.skip(rows.start as u64 * (2 * per_row as u64 - 1));
    for row in rows {
        // Floyd's sampling, with no repeats, from the order − 1 places off the diagonal.
        cols.clear();
        for last in order - per_row..order - 1 {
            let drawn = (((random.uniform::<f64>() + 0.5) * (last + 1) as f64) as usize).min(last);
            match cols.binary_search(&drawn) {
                Ok(_) => cols.push(last),
                Err(place) => cols.insert(place, drawn),
            }
        }
        let (before, after) = cols.split_at(cols.partition_point(|&col| col < row));
        for col in before.iter().copied().chain([row]).chain(after.iter().map(|col| col + 1)) {
            visit(row, col, 1.0 + random.uniform::<f64>());
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_run_has_the_entries_of_the_whole() {
        let random = |per_row| Synthetic::Random { order: 27, per_row };
        for matrix in [random(1), random(5), random(27), Synthetic::Stencil { side: 3 }] {
            let (whole, run) = (matrix.whole().unwrap(), matrix.rows(11..20).unwrap());
            assert!((0..9).all(|i| run.row(i) == whole.row(11 + i)));
            for (i, &count) in matrix.entries_per_row().unwrap().iter().enumerate() {
                assert!(whole.row(i).0.len() == count as usize && whole.at(i, i) != 0.0);
            }
        }
        assert_eq!(Synthetic::Stencil { side: 3 }.whole().unwrap().row(13).0, [4, 10, 12, 13, 14, 16, 22]);
    }
}
