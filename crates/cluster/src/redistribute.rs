//! From one layout to another.

use crate::frame::{Axis, Vectors};
use crate::route::{Channel, Route};
use crate::{Coding, Frame, Spread};
use backsolve_core::{MatMut, MatRef};
use backsolve_dense::{Element, Engine, Halt, Part, Scales};
use std::ops::Range;

/// The entries that each rank sends in one round, which bounds the memory in transit.
const ROUND_ENTRIES: usize = 1 << 19;
/// The most rows in one round of a triangle, so that little beyond the diagonal is sent.
const TRIANGLE_ROWS: usize = 64;

/// Fills a tile from a matrix, in which it has the given corner.
type Read<'a, T> = &'a dyn Fn(MatMut<'_, T>, (usize, usize));

/// Rows, or columns, that lie side by side both at their source and at their target.
#[derive(Clone, Copy)]
struct Run {
    from: usize,
    to: usize,
    len: usize,
}

/// The ways from the members of one axis to those of another.
struct Ways {
    /// The indices that each member of the source holds.
    held: Vec<Vec<usize>>,
    /// The member of the target that each index goes to, and its place there.
    homes: Vec<(usize, usize)>,
    targets: usize,
}

impl Ways {
    fn new(source: &Axis, target: &Axis, destinations: Option<&[usize]>) -> Self {
        let (targets, mut homes) = (target.group.len, vec![(0, 0); target.deal.len()]);
        for member in 0..targets {
            target
                .deal
                .indices_of(member)
                .enumerate()
                .for_each(|(place, index)| homes[index] = (member, place));
        }
        if let Some(destinations) = destinations {
            homes = destinations.iter().map(|&index| homes[index]).collect();
        }
        let held = (0..source.group.len).map(|member| source.deal.indices_of(member).collect()).collect();
        Ways { held, homes, targets }
    }

    /// The runs from each member of the source to each of the target, for some `places` at the source.
    fn runs(&self, places: Range<usize>) -> Vec<Vec<Vec<Run>>> {
        let of_member = |held: &Vec<usize>| {
            let mut runs = vec![Vec::<Run>::new(); self.targets];
            for (from, &index) in held.iter().enumerate().take(places.end).skip(places.start) {
                let (member, to) = self.homes[index];
                match runs[member].last_mut() {
                    Some(run) if (run.from + run.len, run.to + run.len) == (from, to) => run.len += 1,
                    _ => runs[member].push(Run { from, to, len: 1 }),
                }
            }
            runs
        };
        self.held.iter().map(of_member).collect()
    }
}

/// What one rank has for another in one round.
struct Parcel<'a> {
    rows: &'a [Run],
    cols: Vec<Run>,
}

impl Parcel<'_> {
    fn room<T: Element>(&self) -> Vectors<T> {
        let [rows, cols] = [self.rows, &self.cols].map(|runs| runs.iter().map(|run| run.len).sum());
        Vectors::scratch(cols, rows)
    }

    /// Calls `f(rows, cols, corner in the parcel)` on each tile.
    fn for_each(&self, mut f: impl FnMut(Run, Run, (usize, usize))) {
        let mut top = 0;
        for &rows in self.rows {
            let mut left = 0;
            for &cols in &self.cols {
                f(rows, cols, (top, left));
                left += cols.len;
            }
            top += rows.len;
        }
    }
}

/// The way of a matrix from one frame to another on the same network.
#[derive(Clone, Copy)]
pub struct Transfer<'a> {
    /// Where the matrix lies.
    pub source: &'a Frame,
    /// Where it goes.
    pub target: &'a Frame,
    /// The entries that are written. No others are.
    pub part: Part,
    /// How they travel, always with no loss.
    pub coding: Coding,
    /// The row that each row becomes, if not the same.
    pub destinations: Option<&'a [usize]>,
}

impl Transfer<'_> {
    /// `to` ← `from`, which are this rank's parts in the two frames.
    pub fn copy<T: Element>(
        self,
        engine: Engine<'_>,
        to: MatMut<'_, T>,
        from: MatRef<'_, T>,
    ) -> Result<(), Halt> {
        self.run(engine, to, &|tile, corner| copy_tile(engine, tile, from, corner))
    }

    /// `read` reads this rank's part of the source.
    fn run<T: Element>(
        self,
        engine: Engine<'_>,
        mut to: MatMut<'_, T>,
        read: Read<'_, T>,
    ) -> Result<(), Halt> {
        let (Transfer { source, target, coding, .. }, network) = (self, &self.target.network);
        let down = Ways::new(&source.rows, &target.rows, self.destinations);
        let across = Ways::new(&source.cols, &target.cols, None);
        let [most_rows, most_cols] =
            [&down, &across].map(|ways| ways.held.iter().map(Vec::len).fold(1, usize::max));
        let tallest = if self.part == Part::Lower { TRIANGLE_ROWS } else { usize::MAX };
        let (height, col_runs) =
            (engine.block(ROUND_ENTRIES.div_ceil(most_cols).min(tallest)), across.runs(0..most_cols));
        let (me, others) = (network.rank(), network.everyone().others(network.rank()));
        // Every rank sends in every round, so that all links are busy at once.
        for top in (0..most_rows).step_by(height) {
            let row_runs = down.runs(top..top + height);
            let parcel = |sender: usize, receiver: usize| {
                let ([from_row, from_col], [to_row, to_col]) =
                    (source.position_of(sender), target.position_of(receiver));
                let rows = &row_runs[from_row][to_row];
                let end = match (rows.last(), self.part) {
                    (None, _) => 0,
                    (_, Part::Whole) => most_cols,
                    (Some(last), Part::Lower) => across.held[from_col]
                        .partition_point(|&col| col <= down.held[from_row][last.from + last.len - 1]),
                };
                let cols = col_runs[from_col][to_col].iter().take_while(|run| run.from < end);
                Parcel {
                    rows,
                    cols: cols.map(|&run| Run { len: run.len.min(end - run.from), ..run }).collect(),
                }
            };
            for rank in others.clone() {
                let parcel = parcel(me, rank);
                let mut room = parcel.room();
                parcel.for_each(|rows, cols, (i, j)| {
                    read(room.view_mut().t().block(i..i + rows.len, j..j + cols.len), (rows.from, cols.from))
                });
                network.send_exactly(engine, coding, Route::To(rank), room.view().t());
            }
            parcel(me, me).for_each(|rows, cols, _| {
                self.store(to.view_mut(), rows, cols, (rows.from, cols.from), read)
            });
            for rank in others.clone().rev() {
                let parcel = parcel(rank, me);
                let mut room = parcel.room();
                network.receive_exactly(engine, coding, (rank, Channel::Direct), room.view_mut().t())?;
                let read = |tile: MatMut<'_, T>, corner| copy_tile(engine, tile, room.view().t(), corner);
                parcel.for_each(|rows, cols, corner| self.store(to.view_mut(), rows, cols, corner, &read));
            }
            engine.report(0.0)?;
        }
        Ok(())
    }

    /// Has `read` fill the wanted part of a tile, whose corner it knows as (i, j).
    fn store<T: Element>(
        self,
        to: MatMut<'_, T>,
        rows: Run,
        cols: Run,
        (i, j): (usize, usize),
        read: Read<'_, T>,
    ) {
        let (down, across) = (rows.to..rows.to + rows.len, cols.to..cols.to + cols.len);
        let mut tile = to.block(down.clone(), across.clone());
        if self.part == Part::Whole {
            return read(tile, (i, j));
        }
        let (down, across, mut left) = (&self.target.rows.own[down], &self.target.cols.own[across], 0);
        // The columns go in groups that start in the same row.
        while let Some(top) = across.get(left).map(|&col| down.partition_point(|&row| row < col))
            && let Some(&first) = down.get(top)
        {
            let right = across.partition_point(|&col| col <= first);
            read(tile.view_mut().block(top.., left..right), (i + top, j + left));
            left = right;
        }
    }
}

fn copy_tile<T: Element>(
    engine: Engine<'_>,
    tile: MatMut<'_, T>,
    from: MatRef<'_, T>,
    (i, j): (usize, usize),
) {
    let from = from.block(i..i + tile.rows(), j..j + tile.cols());
    engine.copy(tile, from);
}

impl<T: Element> Spread<'_, T> {
    /// `copy` ← this rank's part, in the layout of `target`, of the scaled matrix.
    pub fn copy_to<U: Element>(
        self,
        engine: Engine<'_>,
        scales: Scales<'_, T::Real>,
        target: &Frame,
        copy: MatMut<'_, U>,
    ) -> Result<(), Halt> {
        let source = &**self.frame;
        if source.layout() == target.layout() {
            self.survey_own(engine, scales, Some(copy));
            return Ok(());
        }
        let (row_scales, col_scales) = (source.rows.pick(scales.rows), source.cols.pick(scales.cols));
        let scaled =
            |i: usize, j: usize| self.local.at(i, j).times(row_scales[i]).times(col_scales[j]).cast();
        Transfer { source, target, part: Part::Whole, coding: Coding::Plain, destinations: None }.run(
            engine,
            copy,
            &|mut tile, (top, left)| tile.update(|i, j, _| scaled(top + i, left + j)),
        )
    }
}
