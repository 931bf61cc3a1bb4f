//! A Hermitian matrix as its diagonal and lower triangle, which halves the bytes.
//!
//! Each entry adds to two places in y, so each thread sums into a copy of its own, and a second pass adds them up.

use super::Finish;
use super::tiles::{Tiling, WORTHWHILE_LEN, mean_len};
use crate::Symmetry;
use crate::csr::{Csr, even_runs};
use backsolve_core::{Buffer, OutOfMemory, Team, c64};
use backsolve_dense::{Element, Engine, Isa};
use backsolve_iterate::{Host, runs};
use backsolve_kernels::{Segments, level2_cache_bytes};
use std::ops::Range;

/// Rows must have this many entries for each thread, or the copies of y cost more than the triangle saves.
const LEN_PER_THREAD: usize = 8;

pub(super) struct Mirrored<T> {
    diagonal: Buffer<T>,
    /// Each thread's tiles, and the entries of x and y that they touch.
    parts: Vec<(Segments<T>, Range<usize>)>,
}

impl<T: Element> Mirrored<T> {
    pub fn pays(engine: Engine<'_>, a: &Csr<'_, T>) -> bool {
        let threads = engine.team.size();
        let is_large = a.nonzeros() * size_of::<T>() > engine.block(2 * level2_cache_bytes()) * threads;
        is_large
            && a.nonzeros() >= LEN_PER_THREAD * threads * a.rows()
            && mean_len(a, 0..a.rows(), Tiling::far_width::<[T; 2]>()) >= WORTHWHILE_LEN
            && a.symmetry(engine.team) == Symmetry::Exact
    }

    pub fn new(engine: Engine<'_>, a: &Csr<'_, T>) -> Result<Self, OutOfMemory> {
        let (n, offsets) = (a.rows(), a.offsets());
        let (mut diagonal, mut before) = (Buffer::new(n)?, vec![0; n + 1]);
        for (i, columns, _) in a.rows_in(0..n) {
            (diagonal[i], before[i + 1]) =
                (a.at(i, i), before[i] + columns.partition_point(|&j| (j as usize) < i));
        }
        let tiling = Tiling::of_shape(engine, 4096, Tiling::far_width::<[T; 2]>());
        let part = |rows: Range<usize>| {
            let origin = rows
                .clone()
                .filter_map(|i| a.row(i).0.first())
                .fold(rows.start, |least, &j| least.min(j as usize));
            let mut segments = Segments::with_capacity(before[rows.end] - before[rows.start])?;
            for strip in runs(rows.clone(), tiling.height) {
                let spans = strip.clone().map(|i| offsets[i]..offsets[i] + before[i + 1] - before[i]);
                tiling.push_strip(
                    &mut segments,
                    (strip.start - origin, origin),
                    spans,
                    a.columns(),
                    a.values(),
                )?;
            }
            Ok((segments.trimmed(), origin..rows.end))
        };
        let parts = engine.team.map(even_runs(n, engine.team.size(), |i| before[i] + 4 * i), part);
        Ok(Mirrored { diagonal, parts: parts.into_iter().collect::<Result<_, _>>()? })
    }

    pub fn multiply(
        &self,
        (team, isa): (Team, Isa),
        y: &mut [T],
        x: &[T],
        finish: Finish<'_, T>,
    ) -> Result<c64, OutOfMemory> {
        let copies = self.parts.iter().map(|(_, span)| Buffer::<[T; 2]>::new(span.len()));
        let mut copies = copies.collect::<Result<Vec<_>, _>>()?;
        team.for_each(self.parts.iter().zip(&mut copies), |((segments, span), cells)| {
            cells.iter_mut().zip(&x[span.clone()]).for_each(|(cell, &x)| *cell = [x, T::ZERO]);
            T::kernels(isa).add_mirrored_segments(segments, cells);
        });
        Ok(Host::new(y.len(), team, isa).sweep(
            [y],
            #[inline(always)]
            |rows, [y]| {
                let own = self.diagonal[rows.clone()].iter().zip(&x[rows.clone()]);
                y.iter_mut().zip(own).for_each(|(y, (&entry, &x))| *y = entry * x);
                for ((_, span), cells) in self.parts.iter().zip(&copies) {
                    let (start, end) = (rows.start.max(span.start), rows.end.min(span.end));
                    if start < end {
                        let cells = &cells[start - span.start..end - span.start];
                        y[start - rows.start..].iter_mut().zip(cells).for_each(|(y, cell)| *y += cell[1]);
                    }
                }
                finish(rows, y)
            },
        ))
    }
}
