//! LU, Cholesky and QR of a spread matrix, in place. Each rank's part has contiguous rows, and the layout has square
//! blocks on its diagonal.

mod cholesky;
mod exchange;
mod factors;
mod look_ahead;
mod lu;
mod panel;
mod qr;
mod row_by_row;
mod shared_panel;

pub(crate) use exchange::sources_after;
pub use factors::SpreadFactors;
pub use panel::time_broadcasts;

use crate::{Coding, Frame};
use backsolve_core::{Mat, MatMut, Scalar};
use backsolve_dense::{Element, Engine, Halt};

/// How a panel reaches the other ranks.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Broadcast {
    /// In pieces round a ring, so that every link carries it once, and all at the same time.
    #[default]
    Ring,
    /// By MPI's own broadcast, to compare with.
    Library,
}

/// The order of Cholesky's work.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Schedule {
    /// By block columns, with the next panel factored and on its way during each update.
    #[default]
    LookAhead,
    /// Tinetti's: each finished block row is passed from neighbour to neighbour. The grid must have one column.
    Rows,
}

/// The choices within a factorization.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Tactics {
    /// How panels travel.
    pub broadcast: Broadcast,
    /// Cholesky's schedule.
    pub schedule: Schedule,
    /// The form in which they do. QR's must stay orthogonal, and are never squeezed.
    pub coding: Coding,
}

/// Where and how a factorization runs.
#[derive(Clone, Copy)]
struct Site<'a> {
    engine: Engine<'a>,
    frame: &'a Frame,
    tactics: Tactics,
}

/// PA = LU in place, for a rectangle too if its layout is [cut](crate::Layout::cut_at_diagonal). Step i exchanged row i
/// with entry i of the result. Pivots are sought over the whole column, and a zero one stays on U's diagonal.
pub fn factor_lu<T: Element>(
    engine: Engine<'_>,
    frame: &Frame,
    local: MatMut<'_, T>,
    tactics: Tactics,
) -> Result<Vec<usize>, Halt> {
    lu::factor(Site { engine, frame, tactics }, local)
}

/// A = LLᴴ in place, in the lower triangle; the upper one is scratch. Every rank gets the same [`Halt::NotPositive`].
/// [`Schedule::Rows`] panics on a grid of several columns.
pub fn factor_cholesky<T: Element>(
    engine: Engine<'_>,
    frame: &Frame,
    local: MatMut<'_, T>,
    tactics: Tactics,
) -> Result<(), Halt> {
    let site = Site { engine, frame, tactics };
    match tactics.schedule {
        Schedule::LookAhead => look_ahead::factor(site, &mut cholesky::Cholesky::default(), local),
        Schedule::Rows => row_by_row::factor(site, local),
    }
}

/// A row-major matrix of arbitrary values.
fn by_rows<T: Scalar>(rows: usize, cols: usize) -> Result<Mat<T>, Halt> {
    Ok(Mat::new(rows, cols, backsolve_core::Layout::RowMajor)?)
}
