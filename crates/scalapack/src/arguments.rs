//! The checks of a call's arguments, with ScaLAPACK's numbers for what is wrong.

use crate::blacs::Seat;
use crate::operand::{COLS, ROWS, Submatrix};
use backsolve_cluster::Network;
use backsolve_dense::Halt;
use std::ffi::c_int;

/// A hundred times the position of an argument, plus that of the entry if it is a descriptor. The least one counts.
type Fault = c_int;
const NO_FAULT: Fault = Fault::MAX;

const OPTION: Fault = 100;
/// The entries of a descriptor. Those of a pair are for the rows, and the next for the columns.
const KIND: Fault = 1;
const CONTEXT: Fault = 2;
const SHAPE: Fault = 3;
const BLOCK: Fault = 5;
const SOURCE: Fault = 7;
const STRIDE: Fault = 9;

fn info(fault: Fault) -> c_int {
    match fault {
        NO_FAULT => 0,
        _ if fault % 100 == 0 => -fault / 100,
        _ => -fault,
    }
}

fn first_of(faults: impl IntoIterator<Item = (bool, Fault)>) -> Option<Fault> {
    faults.into_iter().find(|&(is_wrong, _)| is_wrong).map(|(_, fault)| fault)
}

/// A submatrix, and the positions of its arguments. Those of its corner come just before the descriptor.
#[derive(Clone, Copy)]
pub struct Listed {
    pub matrix: Submatrix,
    pub shape_at: [c_int; 2],
    pub descriptor_at: c_int,
}

impl Listed {
    fn shape(&self, axis: usize) -> Fault {
        100 * self.shape_at[axis]
    }

    fn corner(&self, axis: usize) -> Fault {
        100 * (self.descriptor_at - 2 + axis as c_int)
    }

    fn entry(&self, entry: Fault, axis: usize) -> Fault {
        100 * self.descriptor_at + entry + axis as c_int
    }

    /// The first number that makes no sense by itself.
    fn nonsense(&self, seat: Seat) -> Option<Fault> {
        let (Submatrix { shape, corner, array }, axes) = (self.matrix, [ROWS, COLS]);
        let members = [seat.grid.rows, seat.grid.cols].map(|members| members as c_int);
        let held = |axis: usize| self.matrix.held_among(seat, axis, array.shape[axis].max(0) as usize);
        first_of([(array.kind != 1, self.entry(KIND, 0))])
            .or(first_of(axes.map(|axis| (shape[axis] < 0, self.shape(axis)))))
            .or(first_of(axes.map(|axis| (corner[axis] < 1, self.corner(axis)))))
            .or(first_of(axes.map(|axis| (array.block[axis] < 1, self.entry(BLOCK, axis)))))
            .or(first_of(
                axes.map(|axis| {
                    (!(0..members[axis]).contains(&array.source[axis]), self.entry(SOURCE, axis))
                }),
            ))
            .or_else(|| {
                let is_short = array.stride < 1 || (array.stride as usize) < held(ROWS) && held(COLS) > 0;
                is_short.then_some(self.entry(STRIDE, 0))
            })
    }

    /// The first number that puts the submatrix outside its array. An empty one may lie anywhere.
    fn overreach(&self) -> Option<Fault> {
        let (Submatrix { shape, corner, array }, axes) = (self.matrix, [ROWS, COLS]);
        let is_empty = shape.contains(&0);
        let end = |axis: usize| i64::from(corner[axis]) + i64::from(shape[axis]) - 1;
        let outside = first_of(axes.map(|axis| (corner[axis] > array.shape[axis], self.corner(axis))))
            .or(first_of(axes.map(|axis| (end(axis) > array.shape[axis].into(), self.shape(axis)))));
        first_of(axes.map(|axis| (array.shape[axis] < c_int::from(!is_empty), self.entry(SHAPE, axis))))
            .or(outside.filter(|_| !is_empty))
    }

    /// The numbers that must be the same on all processes.
    fn shared(&self) -> impl Iterator<Item = (c_int, Fault)> {
        let Submatrix { shape, corner, array } = self.matrix;
        [ROWS, COLS].into_iter().flat_map(move |axis| {
            [
                (shape[axis], self.shape(axis)),
                (corner[axis], self.corner(axis)),
                (array.shape[axis], self.entry(SHAPE, axis)),
                (array.block[axis], self.entry(BLOCK, axis)),
                (array.source[axis], self.entry(SOURCE, axis)),
            ]
        })
    }
}

/// All that a call says, but for its arrays.
pub struct Arguments {
    /// The first argument in upper case, if it is a letter, and the letters that it may be.
    pub option: Option<(u8, &'static [u8])>,
    pub a: Listed,
    pub b: Option<Listed>,
    /// The position that is blamed if B's rows are in blocks of another size than A's.
    pub mismatch_at: c_int,
}

impl Arguments {
    /// INFO for a process that is not in the grid.
    pub fn outside(&self) -> c_int {
        info(self.a.entry(CONTEXT, 0))
    }

    /// Zero, or a negative INFO, the same on all processes.
    pub fn check(&self, seat: Seat, network: &Network) -> Result<c_int, Halt> {
        let matrices = || [&self.a].into_iter().chain(&self.b);
        let own = matrices().flat_map(|listed| [listed.nonsense(seat), listed.overreach()]).flatten().min();
        let own = own.or_else(|| self.misfit(seat)).unwrap_or(NO_FAULT);
        let letter = self.option.map(|(letter, _)| (letter.into(), OPTION));
        let shared: Vec<_> = matrices().flat_map(Listed::shared).chain(letter).collect();

        let mut ranges: Vec<_> =
            shared.iter().map(|&(value, _)| value).chain([own]).map(|value| [value; 2]).collect();
        network.reduce_all(&mut ranges, |all, one| [all[0].min(one[0]), all[1].max(one[1])])?;
        let disputed = shared.iter().zip(&ranges).filter(|(_, [least, most])| least != most);
        Ok(info(disputed.map(|(&(_, fault), _)| fault).fold(ranges[shared.len()][0], Fault::min)))
    }

    /// The first breach of the rules on alignment.
    fn misfit(&self, seat: Seat) -> Option<Fault> {
        let a = self.a.matrix;
        let of_a = first_of([
            (self.option.is_some_and(|(letter, allowed)| !allowed.contains(&letter)), OPTION),
            (a.offset(ROWS) != 0, self.a.corner(ROWS)),
            (a.offset(COLS) != 0, self.a.corner(COLS)),
            (a.array.block[ROWS] != a.array.block[COLS], self.a.entry(BLOCK, COLS)),
        ]);
        of_a.or_else(|| {
            let listed @ Listed { matrix: b, .. } = self.b?;
            first_of([
                (
                    b.offset(ROWS) != 0 || b.first_owner(seat, ROWS) != a.first_owner(seat, ROWS),
                    listed.corner(ROWS),
                ),
                (b.array.block[ROWS] != a.array.block[COLS], 100 * self.mismatch_at + BLOCK + 1),
                (b.array.context != a.array.context, listed.entry(CONTEXT, 0)),
            ])
        })
    }
}
