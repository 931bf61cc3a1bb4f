//! Pieces of rows within tiles, with 16-bit indices. Pieces of one length are interleaved in groups, so that
//! a loop's count is predictable and its sums are independent.

use super::STREAMED_BYTES;
use crate::Kernels;
use crate::lanes::Lanes;
use crate::vector::{Vector, prefetch_near};
use backsolve_core::{Buffer, OutOfMemory, Scalar};
use num_traits::Float;
use std::ops::Range;

/// The most rows, and the most columns, of a tile.
pub const TILE_SIDE: usize = 1 << 16;
/// Longer pieces are cut, so that a lone long row fills a group.
const LONGEST: usize = 64;
const GROUP: usize = 8;
/// How far ahead the streams are asked for, in groups of entries. Gathers leave no room to run ahead by itself.
const AHEAD: usize = 128;

pub(crate) type Kernel<T> = unsafe fn(&Segments<T>, &[Run], &[T], &mut [T]);
pub(crate) type MirroredKernel<T> = unsafe fn(&Segments<T>, &mut [[T; 2]]);

/// Consecutive entries of one row.
#[derive(Clone, Copy, Debug, Default)]
pub struct Segment {
    /// Where they start in the caller's arrays.
    pub start: usize,
    /// How many there are.
    pub len: u32,
    /// The row, within its tile.
    pub row: u16,
}

/// Groups of one length in one tile.
pub(crate) struct Run {
    top: usize,
    left: usize,
    len: usize,
    groups: usize,
    /// Whether each group's rows are consecutive.
    is_in_order: bool,
    first_index: usize,
    first_value: usize,
    /// No row, and no column, reaches these.
    reach: (usize, usize),
}

/// Tiles of a sparse matrix.
pub struct Segments<T> {
    runs: Vec<Run>,
    /// For each group its rows, and then the columns of each step.
    indices: Buffer<[u16; GROUP]>,
    values: Buffer<T>,
    lens: (usize, usize),
}

impl<T: Scalar> Segments<T> {
    /// Room for about `entries`. Room that is not used is never touched.
    pub fn with_capacity(entries: usize) -> Result<Self, OutOfMemory> {
        let steps = entries / (GROUP - 1) + LONGEST;
        let (indices, values) = (Buffer::reserve(2 * steps)?, Buffer::reserve(steps * GROUP)?);
        Ok(Segments { runs: Vec::new(), indices, values, lens: (0, 0) })
    }

    /// The same tiles, with no room for more.
    pub fn trimmed(mut self) -> Self {
        self.indices.truncate(self.lens.0 + 1);
        self.values.truncate(self.lens.1 * GROUP);
        self
    }

    /// Where the next tile will start. A range of such marks names some tiles.
    pub fn mark(&self) -> usize {
        self.runs.len()
    }

    /// Adds a tile whose corner is (`top`, `left`). Its columns are those of `columns`, less `origin`.
    pub fn push_tile(
        &mut self,
        (top, left): (usize, usize),
        segments: &[Segment],
        origin: usize,
        columns: &[u32],
        values: &[T],
    ) -> Result<(), OutOfMemory> {
        let (first_run, sorted) = (self.runs.len(), longest_first(segments));
        let steps: usize = sorted.iter().step_by(GROUP).map(|segment| segment.len as usize).sum();
        // The kernels read one group of indices ahead.
        self.indices.grow(self.lens.0 + steps + sorted.len().div_ceil(GROUP) + 1)?;
        self.values.grow((self.lens.1 + steps) * GROUP)?;
        let (all_indices, all_values) = (&mut *self.indices, self.values.as_chunks_mut::<GROUP>().0);
        for group in sorted.chunks(GROUP) {
            let (len, (first_index, first_value)) = (group[0].len as usize, self.lens);
            self.lens = (first_index + 1 + len, first_value + len);
            let (rows, steps) =
                all_indices[first_index..self.lens.0].split_first_mut().expect("it has the rows");
            let step_values = &mut all_values[first_value..self.lens.1];
            let mut reach = (0, 0);
            for lane in 0..GROUP {
                // Padding repeats a place that exists, with the value zero.
                let Segment { start, len: own, row } = group[lane.min(group.len() - 1)];
                let (columns, values) = (&columns[start..][..own as usize], &values[start..][..own as usize]);
                (rows[lane], reach.0) = (row, reach.0.max(top + row as usize + 1));
                for step in 0..len {
                    let column = columns[step.min(columns.len() - 1)] as usize - origin;
                    assert!(column.wrapping_sub(left) < TILE_SIDE);
                    (steps[step][lane], reach.1) = ((column - left) as u16, reach.1.max(column + 1));
                    step_values[step][lane] =
                        if lane < group.len() && step < values.len() { values[step] } else { T::ZERO };
                }
            }
            let is_in_order = (0..GROUP).all(|lane| rows[lane] as usize == rows[0] as usize + lane);
            match self.runs[first_run..]
                .last_mut()
                .filter(|run| run.len == len && is_in_order == run.is_in_order)
            {
                Some(run) => {
                    (run.groups, run.reach) =
                        (run.groups + 1, (run.reach.0.max(reach.0), run.reach.1.max(reach.1)))
                }
                None => self.runs.push(Run {
                    top,
                    left,
                    len,
                    groups: 1,
                    is_in_order,
                    first_index,
                    first_value,
                    reach,
                }),
            }
        }
        Ok(())
    }
}

/// The segments, cut where too long, by a counting sort. Rows stay in order within each length.
fn longest_first(segments: &[Segment]) -> Vec<Segment> {
    let for_each_piece = |f: &mut dyn FnMut(Segment)| {
        for &(mut segment) in segments {
            while segment.len > 0 {
                let len = segment.len.min(LONGEST as u32);
                f(Segment { len, ..segment });
                (segment.start, segment.len) = (segment.start + len as usize, segment.len - len);
            }
        }
    };
    let mut cursors = [0; LONGEST + 1];
    for_each_piece(&mut |piece| cursors[piece.len as usize] += 1);
    let count = cursors.iter_mut().rev().fold(0, |start, count| start + std::mem::replace(count, start));
    let mut sorted = vec![Segment::default(); count];
    for_each_piece(&mut |piece| {
        sorted[cursors[piece.len as usize]] = piece;
        cursors[piece.len as usize] += 1;
    });
    sorted
}

impl<T: Scalar> Kernels<T> {
    /// y += Ax, for the tiles between two marks.
    pub fn add_segments(&self, a: &Segments<T>, tiles: Range<usize>, x: &[T], y: &mut [T]) {
        let runs = &a.runs[tiles];
        assert!(runs.iter().all(|run| run.reach.0 <= y.len() && run.reach.1 <= x.len()));
        // SAFETY: the table is for this CPU, and the reach was just checked.
        unsafe { (self.segments)(a, runs, x, y) }
    }

    /// y += (A + Aᴴ)x, where each cell holds an entry of x and then one of y, so that they share a cache line.
    pub fn add_mirrored_segments(&self, a: &Segments<T>, cells: &mut [[T; 2]]) {
        assert!(a.runs.iter().all(|run| run.reach.0.max(run.reach.1) <= cells.len()));
        // SAFETY: as above.
        unsafe { (self.mirrored_segments)(a, cells) }
    }
}

/// Walks through the streams of a run.
struct Reader<T> {
    indices: *const [u16; GROUP],
    values: *const [T; GROUP],
    /// Some hosts keep a load from passing a store whose address is not known. So indices are loaded a step early.
    upcoming: [u64; 2],
}

impl<T: Scalar> Reader<T> {
    #[inline(always)]
    unsafe fn new(a: &Segments<T>, run: &Run) -> Self {
        let (indices, values) =
            (a.indices.as_ptr().add(run.first_index), a.values.as_ptr().cast::<[T; GROUP]>());
        Reader { indices, values: values.add(run.first_value), upcoming: *indices.cast() }
    }

    #[inline(always)]
    unsafe fn indices(&mut self) -> [usize; GROUP] {
        self.indices = self.indices.add(1);
        let words = std::mem::replace(&mut self.upcoming, self.indices.cast::<[u64; 2]>().read_volatile());
        let shift = |lane: usize| 16 * if cfg!(target_endian = "little") { lane % 4 } else { 3 - lane % 4 };
        std::array::from_fn(|lane| (words[lane / 4] >> shift(lane)) as u16 as usize)
    }

    #[inline(always)]
    unsafe fn values<'a, const IS_STREAMED: bool>(&mut self) -> &'a [T; GROUP] {
        let values = &*self.values;
        self.values = self.values.add(1);
        if IS_STREAMED {
            prefetch_near(self.values.wrapping_add(AHEAD));
            prefetch_near(self.indices.wrapping_add(AHEAD));
        }
        values
    }
}

/// # Safety
/// `x` and `y` must cover the reach of `runs`, which must be those of `a`.
pub(crate) unsafe fn add<T: Scalar, V: Lanes<T>>(a: &Segments<T>, runs: &[Run], x: &[T], y: &mut [T]) {
    V::enabled(
        #[inline(always)]
        || match a.lens.1 * size_of::<[T; GROUP]>() > STREAMED_BYTES {
            true => add_runs::<T, V, true>(a, runs, x, y),
            false => add_runs::<T, V, false>(a, runs, x, y),
        },
    )
}

#[inline(always)]
unsafe fn add_runs<T: Scalar, V: Lanes<T>, const IS_STREAMED: bool>(
    a: &Segments<T>,
    runs: &[Run],
    x: &[T],
    y: &mut [T],
) {
    for run in runs {
        let (mut reader, x, y) = (Reader::new(a, run), x.as_ptr().add(run.left), y.as_mut_ptr().add(run.top));
        for _ in 0..run.groups {
            let rows = reader.indices();
            let (mut sums, mut vectors) = ([T::ZERO; GROUP], [V::zero(); GROUP]);
            for _ in 0..run.len {
                let (columns, values) = (reader.indices(), reader.values::<IS_STREAMED>());
                if T::COMPLEX {
                    for lane in 0..GROUP {
                        sums[lane] += values[lane] * *x.add(columns[lane]);
                    }
                } else {
                    for v in 0..GROUP / V::LANES {
                        let x = V::gather(x.cast(), &columns[v * V::LANES..]);
                        vectors[v] =
                            vectors[v].add_product(V::read(values.as_ptr().add(v * V::LANES), V::LANES), x);
                    }
                }
            }
            for v in (0..GROUP / V::LANES).filter(|_| !T::COMPLEX) {
                vectors[v].write(sums.as_mut_ptr().add(v * V::LANES), V::LANES);
            }
            if run.is_in_order {
                let y = &mut *y.add(rows[0]).cast::<[T; GROUP]>();
                *y = std::array::from_fn(|lane| y[lane] + sums[lane]);
            } else {
                for lane in 0..GROUP {
                    *y.add(rows[lane]) += sums[lane];
                }
            }
        }
    }
}

/// sum + a·b
#[inline(always)]
fn add_product<T: Scalar, V: Vector>(sum: T, a: T, b: T) -> T {
    if V::FUSES && !T::COMPLEX { T::from_real(a.re().mul_add(b.re(), sum.re())) } else { sum + a * b }
}

/// # Safety
/// `cells` must cover the reach of `a`.
pub(crate) unsafe fn add_mirrored<T: Scalar, V: Vector>(a: &Segments<T>, cells: &mut [[T; 2]]) {
    V::enabled(
        #[inline(always)]
        || {
            let cells = cells.as_mut_ptr();
            for run in &a.runs {
                let (mut reader, of_rows, of_columns) =
                    (Reader::new(a, run), cells.add(run.top), cells.add(run.left));
                for _ in 0..run.groups {
                    let (rows, mut sums) = (reader.indices(), [T::ZERO; GROUP]);
                    let own: [T; GROUP] = std::array::from_fn(|lane| (*of_rows.add(rows[lane]))[0]);
                    for _ in 0..run.len {
                        let (columns, values) = (reader.indices(), reader.values::<true>());
                        for lane in 0..GROUP {
                            let ([x, y], value) = (&mut *of_columns.add(columns[lane]), values[lane]);
                            sums[lane] = add_product::<T, V>(sums[lane], value, *x);
                            *y = add_product::<T, V>(*y, value.conjugate(), own[lane]);
                        }
                    }
                    for lane in 0..GROUP {
                        (*of_rows.add(rows[lane]))[1] += sums[lane];
                    }
                }
            }
        },
    )
}
