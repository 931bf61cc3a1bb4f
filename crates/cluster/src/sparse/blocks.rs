//! The schemes `rows`, `columns` and `grid`, which are one scheme on grids of P×1, 1×P and any other shape.
//!
//! A rank's block has the rows that its grid row owns, and the columns that its grid column owns. So x is gathered
//! along grid columns, y is summed along grid rows, and no vector has to be transposed between products.

use super::halo::Halo;
use super::{Split, aborted};
use crate::route::{Channel, Group, Route};
use crate::{Grid, Network};
use backsolve_core::{Buffer, c64};
use backsolve_dense::{Element, Engine};
use backsolve_iterate::{Abort, Host};
use backsolve_sparse::{Csr, Finish, Multiply, Product};
use std::cell::RefCell;
use std::sync::Arc;

/// The rows that each member of a line owns, end to end.
fn parts(split: &Split, line: Group) -> Split {
    Split::of_counts(line.ranks().map(|rank| split.rows(rank).len()))
}

pub(super) struct Blocked<T> {
    network: Arc<Network>,
    row: (Group, Split),
    column: (Group, Split),
    block: Product<T>,
    space: Host<T>,
    /// The block's x and y.
    vectors: RefCell<[Buffer<T>; 2]>,
}

impl<T: Element> Blocked<T> {
    pub fn new(engine: Engine<'_>, halo: &Halo, grid: Grid, a: &Csr<'_, T>) -> Result<Self, Abort> {
        let (network, split) = (halo.network.clone(), &halo.split);
        let [row, column] = Group::lines_of(grid, network.rank()).map(|line| (line, parts(split, line)));
        // Each rank's first column, within the block of its grid column.
        let mut firsts = vec![0; split.ranks()];
        (grid.cols..split.ranks())
            .for_each(|rank| firsts[rank] = firsts[rank - grid.cols] + split.rows(rank - grid.cols).len());
        let homes: Vec<[u32; 2]> = (0..a.cols())
            .map(|j| {
                let (j, owner) = (halo.global(j), split.owner(halo.global(j)));
                [(owner % grid.cols) as u32, (firsts[owner] + j - split.rows(owner).start) as u32]
            })
            .collect();

        let top = row.1.rows(row.0.member(network.rank())).start;
        let mut places: Vec<_> = row.0.ranks().map(|rank| (rank, Vec::new())).collect();
        let mut values: Vec<_> = row.0.ranks().map(|rank| (rank, Vec::new())).collect();
        a.for_each(|i, j, value| {
            let [member, j] = homes[j];
            places[member as usize].1.push([(top + i) as u32, j]);
            values[member as usize].1.push(value);
        });
        let (places, values) =
            (network.deliver(places).map_err(aborted)?, network.deliver(values).map_err(aborted)?);
        let block = Csr::from_entries(engine.team, (row.1.order(), column.1.order()), |put| {
            for ((_, places), (_, values)) in places.iter().zip(&values) {
                places
                    .iter()
                    .zip(values)
                    .for_each(|(&[i, j], &value)| put.entry(i as usize, j as usize, value));
            }
        })?;
        drop((places, values));
        Ok(Blocked {
            network,
            row,
            column,
            block: Product::new(engine, &block)?,
            space: Host::new(a.rows(), engine.team, engine.isa),
            vectors: RefCell::new([Buffer::new(block.cols())?, Buffer::new(block.rows())?]),
        })
    }
}

impl<T: Element> Multiply<T> for Blocked<T> {
    fn multiply(&self, y: &mut [T], x: &[T], finish: Finish<'_, T>) -> Result<c64, Abort> {
        let (network, [gathered, partial]) = (&self.network, &mut *self.vectors.borrow_mut());
        let ((row, of_row), (column, of_column)) = (&self.row, &self.column);
        network.gather_into(*column, gathered, x, |member| of_column.rows(member)).map_err(aborted)?;
        if row.len == 1 {
            return self.block.multiply(y, gathered, finish);
        }
        self.block.apply(partial, gathered)?;
        let me = row.member(network.rank());
        let others = row.others(network.rank());
        others.clone().for_each(|member| {
            network.send_slice(Route::To(row.rank(member)), &partial[of_row.rows(member)])
        });
        y.copy_from_slice(&partial[of_row.rows(me)]);
        for member in others.rev() {
            let add = |y: &mut [T], terms: &[T]| y.iter_mut().zip(terms).for_each(|(y, &term)| *y += term);
            network.receive_with(row.rank(member), Channel::Direct, y, add).map_err(aborted)?;
        }
        Ok(self.space.sweep([y], |rows, [y]| finish(rows, y)))
    }

    fn storage(&self) -> &'static str {
        self.block.storage()
    }
}
