//! Incomplete factors LDU with no fill. For a Hermitian matrix U = Lᴴ, which is incomplete Cholesky.
//!
//! L and U have unit diagonals, so single precision holds them at any scale, and they share A's indices. Each thread
//! of a large matrix factors its own diagonal block, and foreign columns are left out.

use super::jacobi::diagonal_and_size;
use crate::csr::{Csr, cut, even_runs};
use backsolve_core::{Buffer, OutOfMemory, Random, Real, Scalar, Team, vector};
use backsolve_dense::{Element, Engine};
use backsolve_iterate::{Abort, Host, Operator};
use std::ops::Range;

/// Smaller blocks would drop too much.
const LEAST_BLOCK_ROWS: usize = 20_000;
/// After a breakdown the diagonal grows by these shares of itself, and then of its row, in turn.
const SHIFTS: [(f64, f64); 7] =
    [(0.0, 0.0), (0.003, 0.0), (0.02, 0.0), (0.1, 0.0), (0.4, 0.0), (0.4, 0.1), (0.0, 1.0)];
/// A pivot has broken down if it is this small beside its diagonal entry, or for LU beside its row.
const LOST: f64 = 1e-7;
/// Factors are unstable if ‖AMv‖ is this many times ‖v‖, for a random v in the units of the rows.
const UNSTABLE: f64 = 1e5;

/// Incomplete LU or Cholesky factors.
pub struct Incomplete<'a, T: Element> {
    team: Team,
    blocks: Vec<Block<'a, T>>,
}

struct Block<'a, T: Element> {
    a: &'a Csr<'a, T>,
    rows: Range<usize>,
    /// For each row, its entries left of the diagonal, times two, and plus one if it has a diagonal entry.
    splits: Buffer<u32>,
    /// The entries of L and U, placed as those of A are.
    multipliers: Buffer<T::Single>,
    inverse_pivots: Buffer<T>,
}

impl<'a, T: Element> Incomplete<'a, T> {
    /// The factors of A with the least shift that makes them stable, and if `definite` leaves each pivot its sign.
    /// `None` if no shift does.
    pub fn new(engine: Engine<'_>, a: &'a Csr<'a, T>, definite: bool) -> Result<Option<Self>, OutOfMemory> {
        let team = engine.team.at_most(a.rows() / engine.block(LEAST_BLOCK_ROWS));
        let blocks = team.map(even_runs(a.rows(), team.size(), |i| a.offsets()[i] + i), |rows| {
            let mut block = Block::new(a, rows)?;
            let mut is_sound = |&shift: &_| block.factor(shift, definite) && (definite || block.is_stable());
            Ok(SHIFTS.iter().any(&mut is_sound).then_some(block))
        });
        let blocks: Option<_> = blocks.into_iter().collect::<Result<_, OutOfMemory>>()?;
        Ok(blocks.map(|blocks| Incomplete { team, blocks }))
    }
}

impl<'a, T: Element> Block<'a, T> {
    fn new(a: &'a Csr<'a, T>, rows: Range<usize>) -> Result<Self, OutOfMemory> {
        let mut splits = Buffer::new(rows.len())?;
        for ((i, columns, _), split) in a.rows_in(rows.clone()).zip(splits.iter_mut()) {
            *split = columns.binary_search(&(i as u32)).map_or_else(|place| 2 * place, |place| 2 * place + 1)
                as u32;
        }
        let (multipliers, inverse_pivots) =
            (Buffer::new(a.entries_in(rows.clone()))?, Buffer::new(rows.len())?);
        Ok(Block { a, rows, splits, multipliers, inverse_pivots })
    }

    /// Row by row: subtracts multiples of the rows of U above, wherever the row has an entry.
    fn factor(&mut self, (of_diagonal, of_row): (f64, f64), definite: bool) -> bool {
        let (first, offsets, all_columns) = (self.rows.start, self.a.offsets(), self.a.columns());
        let (base, multipliers, splits) = (offsets[first], &mut *self.multipliers, &*self.splits);
        // Entries outside the pattern land here too, and are overwritten before they are read.
        let mut row = vec![T::ZERO; self.rows.len()];
        for (i, columns, values) in self.a.rows_in(self.rows.clone()) {
            let [l_start, u_end] =
                [first, self.rows.end].map(|edge| columns.partition_point(|&j| (j as usize) < edge));
            let (l_end, u_start) = ends_of(splits[i - first]);
            let (diagonal, size) = diagonal_and_size(i, columns, values);
            let push = diagonal.modulus().as_f64() * of_diagonal + size.as_f64() * of_row;
            (l_start..u_end).for_each(|place| row[columns[place] as usize - first] = values[place]);
            row[i - first] = diagonal + diagonal.phase().times(T::Real::nearest(push));

            let own = offsets[i] - base;
            for place in l_start..l_end {
                let k = columns[place] as usize;
                let (entry, start, end) =
                    (row[k - first], offsets[k] + ends_of(splits[k - first]).1, offsets[k + 1]);
                multipliers[own + place] = (entry * self.inverse_pivots[k - first]).cast();
                let mut subtract = |place: usize| {
                    if let Some(sum) = row.get_mut(all_columns[place] as usize - first) {
                        *sum -= entry * multipliers[place - base].cast();
                    }
                };
                if end - start <= 8 * columns.len() {
                    (start..end).for_each(subtract);
                } else {
                    // Walking a full row for each short one would take quadratic time.
                    let wanted = columns[place + 1..u_end]
                        .iter()
                        .copied()
                        .filter(|&j| j as usize != i)
                        .chain([i as u32]);
                    wanted
                        .filter_map(|j| all_columns[start..end].binary_search(&j).ok())
                        .for_each(|found| subtract(start + found));
                }
            }

            let mut pivot = row[i - first];
            if definite {
                pivot = T::from_real(pivot.re());
                if !(pivot.re().as_f64() / diagonal.re().as_f64() > LOST) {
                    return false;
                }
            } else if pivot.modulus().as_f64() <= LOST * diagonal.modulus().as_f64().max(LOST * size.as_f64())
            {
                pivot = if size > T::Real::ZERO { pivot.phase().times(size) } else { T::ONE };
            }
            let inverse = pivot.inverse();
            self.inverse_pivots[i - first] = inverse;
            (u_start..u_end).for_each(|place| {
                multipliers[own + place] = (row[columns[place] as usize - first] * inverse).cast()
            });
        }
        true
    }

    /// Pivots can look sound while the triangles magnify without bound.
    fn is_stable(&self) -> bool {
        let (mut random, rows) = (Random::new(1), self.a.rows_in(self.rows.clone()));
        let v: Vec<T> =
            rows.clone().map(|(_, _, values)| random.uniform::<T>().times(vector::norm_1(values))).collect();
        let mut image = vec![T::ZERO; v.len()];
        self.solve(&mut image, &v);
        rows.into_iter().all(|(_, columns, values)| {
            let term = |(&j, &value): (&u32, &T)| {
                Some(value * *image.get((j as usize).wrapping_sub(self.rows.start))?)
            };
            let sum: T = columns.iter().zip(values).filter_map(term).sum();
            sum.modulus().as_f64() <= UNSTABLE * vector::norm_1(values).as_f64()
        })
    }

    /// y ← U⁻¹D⁻¹L⁻¹x, for the block's own rows.
    fn solve(&self, y: &mut [T], x: &[T]) {
        let (first, offsets) = (self.rows.start, &self.a.offsets()[self.rows.start..=self.rows.end]);
        let (columns, multipliers) = (&self.a.columns()[offsets[0]..], &*self.multipliers);
        let terms = |span: Range<usize>| {
            let span = span.start - offsets[0]..span.end - offsets[0];
            columns[span.clone()].iter().zip(&multipliers[span])
        };
        let subtract = |y: &[T], sum: T, (&j, value): (&u32, &T::Single)| {
            y.get((j as usize).wrapping_sub(first)).map_or(sum, |&known| sum - value.cast::<T>() * known)
        };
        // The nearest neighbour comes last, since it was only just computed.
        let rows = offsets.windows(2).zip(self.splits.iter().copied().map(ends_of)).enumerate();
        for ((i, (row, (l_end, _))), &x) in rows.clone().zip(x) {
            y[i] = terms(row[0]..row[0] + l_end).fold(x, |sum, term| subtract(y, sum, term));
        }
        for ((i, (row, (_, u_start))), &inverse) in rows.zip(self.inverse_pivots.iter()).rev() {
            y[i] = terms(row[0] + u_start..row[1]).rfold(y[i] * inverse, |sum, term| subtract(y, sum, term));
        }
    }
}

/// The places in a row where L ends, and where U starts.
#[inline]
fn ends_of(split: u32) -> (usize, usize) {
    (split as usize / 2, split.div_ceil(2) as usize)
}

impl<T: Element> Operator<Host<T>> for Incomplete<'_, T> {
    fn apply(&self, y: &mut Buffer<T>, x: &Buffer<T>) -> Result<(), Abort> {
        let pieces = cut(y, self.blocks.iter().map(|block| block.rows.len()));
        self.team
            .for_each(self.blocks.iter().zip(pieces), |(block, y)| block.solve(y, &x[block.rows.clone()]));
        Ok(())
    }

    /// L and Uᴴ differ by single precision's rounding, which CG does not notice.
    fn is_exact(&self) -> bool {
        true
    }
}
