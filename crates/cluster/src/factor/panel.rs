//! A factored block column, and its way along the rows of the grid.

use super::{Broadcast, Site, Tactics, by_rows};
use crate::route::{Channel, Route};
use crate::{Coding, Frame};
use backsolve_core::{Mat, MatMut};
use backsolve_dense::{Element, Engine, Halt};

/// What every rank needs of a panel beside its own rows.
pub(super) struct Head<T> {
    /// Pivots, or a verdict.
    pub notes: Vec<usize>,
    pub squares: Mat<T>,
}

pub(super) struct Panel<T> {
    pub head: Head<T>,
    /// This rank's rows below the diagonal block.
    pub below: Mat<T>,
}

impl Site<'_> {
    /// Starts panel `k` along this row of the grid. Squeezing rounds `below`.
    pub(super) fn send_panel<T: Element>(
        self,
        k: usize,
        mut head: Head<T>,
        mut below: MatMut<'_, T>,
    ) -> Result<Panel<T>, Halt> {
        let (network, ring, coding) = (&self.frame.network, self.frame.cols.group, self.tactics.coding);
        if self.tactics.broadcast == Broadcast::Ring && ring.len > 1 {
            let route = Route::Ring(ring, ring.len - 1);
            network.send_slice(route, &head.notes);
            network.send_exactly(self.engine, coding, route, head.squares.view());
            match coding {
                Coding::Squeezed => network.send_squeezed(self.engine.isa, route, below.view_mut()),
                _ => network.send_exactly(self.engine, coding, route, below.view()),
            }
        }
        let mut copy = by_rows(below.rows(), below.cols())?;
        self.engine.copy(copy.view_mut(), below.view());
        if self.tactics.broadcast == Broadcast::Library {
            self.by_library(k, &mut head, &mut copy)?;
        }
        Ok(Panel { head, below: copy })
    }

    /// Waits for panel `k`, whose head has the shape of `head`.
    pub(super) fn receive_panel<T: Element>(self, k: usize, mut head: Head<T>) -> Result<Panel<T>, Halt> {
        let Frame { network, rows, cols, .. } = self.frame;
        let (origin, channel, coding) = (cols.holder(k), Channel::Ring(cols.group), self.tactics.coding);
        let mut below = by_rows(rows.from(k + 1).len(), cols.deal.block(k).len())?;
        if self.tactics.broadcast == Broadcast::Library {
            self.by_library(k, &mut head, &mut below)?;
            return Ok(Panel { head, below });
        }
        network.receive_slice(origin, channel, &mut head.notes)?;
        network.receive_exactly(self.engine, coding, (origin, channel), head.squares.view_mut())?;
        match coding {
            Coding::Squeezed => {
                network.receive_squeezed(self.engine.isa, origin, channel, below.view_mut())?
            }
            _ => network.receive_exactly(self.engine, coding, (origin, channel), below.view_mut())?,
        }
        Ok(Panel { head, below })
    }

    /// A transport with no broadcast of its own sends a copy to each rank, as the library of the LU paper did.
    fn by_library<T: Element>(self, k: usize, head: &mut Head<T>, below: &mut Mat<T>) -> Result<(), Halt> {
        let Frame { network, cols, .. } = self.frame;
        let parts: [&mut [u8]; 3] = [
            bytemuck::cast_slice_mut(&mut head.notes),
            bytemuck::cast_slice_mut(head.squares.as_mut_slice()),
            bytemuck::cast_slice_mut(below.as_mut_slice()),
        ];
        network.line_up(cols.group)?;
        for bytes in parts {
            match network.broadcast_by_library(cols.group, cols.deal.owner(k), bytes) {
                true => {}
                false if cols.holds(k) => network.send_slice(Route::Each(cols.group), bytes),
                false => network.receive_slice(cols.holder(k), Channel::Direct, bytes)?,
            }
        }
        Ok(())
    }
}

/// Sends the panels of an LU in turn, with no arithmetic between them.
pub fn time_broadcasts<T: Element>(engine: Engine<'_>, frame: &Frame, tactics: Tactics) -> Result<(), Halt> {
    let site = Site { engine, frame, tactics };
    for k in 0..frame.cols.deal.blocks() {
        let width = frame.cols.deal.block(k).len();
        let head = Head { notes: vec![0; width], squares: Mat::<T>::zeros(width, width)? };
        match frame.cols.holds(k) {
            true => {
                site.send_panel(k, head, Mat::zeros(width, frame.rows.from(k + 1).len())?.view_mut().t())?
            }
            false => site.receive_panel(k, head)?,
        };
    }
    Ok(())
}
