//! Cuts strips of rows into tiles.

use crate::csr::{Csr, samples};
use backsolve_core::{OutOfMemory, Scalar};
use backsolve_dense::Engine;
use backsolve_kernels::{Segment, Segments, TILE_SIDE, WINDOW, level2_cache_bytes};
use std::ops::Range;

const LEVEL1_BYTES: usize = 32 << 10;
/// Cutting rows into pieces pays while the pieces are this long.
pub(super) const WORTHWHILE_LEN: f64 = 4.0;

/// The shape of the tiles.
#[derive(Clone, Copy)]
pub(super) struct Tiling {
    pub height: usize,
    pub width: usize,
}

impl Tiling {
    /// The piece of x fits the first-level cache if rows are dense enough for that, and else the second.
    pub fn new<T: Scalar>(engine: Engine<'_>, a: &Csr<'_, T>, rows: Range<usize>) -> Self {
        let (near, far) = (LEVEL1_BYTES / size_of::<T>(), Self::far_width::<T>());
        let near_len = mean_len(a, rows.clone(), near);
        let width = if near_len >= WORTHWHILE_LEN { near } else { far };
        // A tile must have enough entries to be worth fetching its piece of x.
        let is_scattered =
            near_len < WORTHWHILE_LEN && mean_len(a, rows.clone(), far) < 0.7 * mean_len(a, rows, usize::MAX);
        Self::of_shape(engine, if is_scattered { far / 2 } else { 4096 }, width)
    }

    /// For the entries that no window took.
    pub fn of_leftovers(engine: Engine<'_>) -> Self {
        Self::of_shape(engine, 2048, TILE_SIDE)
    }

    pub fn of_shape(engine: Engine<'_>, height: usize, width: usize) -> Self {
        Tiling { height: engine.block(height).next_multiple_of(WINDOW), width: engine.block(width) }
    }

    /// The most entries of type `X` that a tile may gather from.
    pub fn far_width<X>() -> usize {
        (level2_cache_bytes() / 2 / size_of::<X>()).min(TILE_SIDE)
    }

    /// Adds the rows whose entries lie in `spans`. The first is row `top`, and columns count from `origin`.
    pub fn push_strip<T: Scalar>(
        self,
        segments: &mut Segments<T>,
        (top, origin): (usize, usize),
        spans: impl Iterator<Item = Range<usize>> + Clone,
        columns: &[u32],
        values: &[T],
    ) -> Result<(), OutOfMemory> {
        let spans = spans.enumerate().filter(|(_, span)| !span.is_empty());
        let Some(left) = spans.clone().map(|(_, span)| columns[span.start] as usize).min() else {
            return Ok(());
        };
        let mut panels: Vec<Vec<Segment>> = Vec::new();
        for (row, Range { mut start, end }) in spans {
            while start < end {
                let panel = (columns[start] as usize - left) / self.width;
                let edge = left + (panel + 1) * self.width;
                let len = columns[start..end].iter().take_while(|&&column| (column as usize) < edge).count();
                if panel >= panels.len() {
                    panels.resize_with(panel + 1, Vec::new);
                }
                panels[panel].push(Segment { start, len: len as u32, row: row as u16 });
                start += len;
            }
        }
        for (panel, pieces) in panels.iter().enumerate().filter(|(_, pieces)| !pieces.is_empty()) {
            segments.push_tile((top, left + panel * self.width - origin), pieces, origin, columns, values)?;
        }
        Ok(())
    }
}

/// About how long the pieces of `rows` are, in tiles of the given `width`.
pub(super) fn mean_len<T: Scalar>(a: &Csr<'_, T>, rows: Range<usize>, width: usize) -> f64 {
    let (mut entries, mut pieces) = (0, 0);
    for (columns, _) in samples(rows).map(|i| a.row(i)) {
        entries += columns.len();
        pieces += columns.chunk_by(|&left, &right| left as usize / width == right as usize / width).count();
    }
    entries as f64 / pieces.max(1) as f64
}
