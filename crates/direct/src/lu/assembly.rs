//! The walk over the runs, which builds each front and stores what comes of it.

use super::front::Front;
use super::pile::Pile;
use super::plan::{Plan, effort};
use super::triangles::Triangles;
use crate::double::Field;
use crate::interrupt::Wanted;
use crate::pattern::bucket_ends;
use crate::{Failure, Pattern};
use backsolve_core::{Buffer, OutOfMemory, Team};

/// A pivot must be at least this share of the largest entry in its column.
const THRESHOLD: f64 = 0.01;
/// The share once too many pivots have been put off. Refinement repairs growth, but nothing repairs fill.
const RELAXED_THRESHOLD: f64 = 1e-7;

/// The entries of A, sorted by the step that takes them.
struct Entries<T> {
    offsets: Vec<usize>,
    places: Buffer<[u32; 2]>,
    values: Buffer<T>,
}

/// The rows or the columns of the current front.
struct Lines<'a> {
    steps: &'a [u32],
    members: Vec<u32>,
    /// The place of each line among the members. Those of other lines are stale.
    places: Vec<u32>,
}

/// What earlier fronts have left for their parents, the latest last.
struct Remainders<T> {
    shapes: Vec<[usize; 2]>,
    lines: [Vec<u32>; 2],
    values: Pile<T>,
}

/// Returns `None` if `give_up` says so, on hearing of the effort spent so far.
pub(super) fn assemble<T: Field>(
    plan: &Plan,
    pattern: Pattern<'_>,
    values: &[T],
    (team, limit): (Team, usize),
    wanted: Wanted<'_>,
    give_up: &mut dyn FnMut(f64) -> bool,
) -> Result<Option<Triangles<T>>, Failure> {
    let entries = Entries::sorted(plan, pattern, values)?;
    let mut triangles = Triangles::with_room(pattern.rows, plan.sizes)?;
    let mut room = Pile::with_capacity(plan.sizes.front)?;
    let values = Pile::with_capacity(plan.sizes.remainders)?;
    let mut remainders = Remainders { shapes: Vec::new(), lines: Default::default(), values };
    let mut lines = plan.steps.each_ref().map(|steps| Lines::new(steps));
    // Pivots that are put off may all meet in one front, which should not outgrow the factors.
    let most_put_off = (plan.sizes.lower + plan.sizes.upper).isqrt() + 32;
    let (mut found, mut stored, mut spent) = (0, 0, 0.0);

    for run in &plan.runs {
        let own = entries.offsets[run.start]..entries.offsets[run.end];
        let (places, values) = (&entries.places[own.clone()], &entries.values[own]);
        let ready = [0, 1].map(|side| {
            let inherited = remainders.latest_lines(run.children, side).iter().copied();
            lines[side].gather(inherited.chain(places.iter().map(|place| place[side])), run.end)
        });
        let [height, width] = lines.each_ref().map(|lines| lines.members.len());
        // Pivots that were put off can make a front of any size, whatever the plan said.
        let factor_len = |pivots: usize| pivots * (height + width - pivots);
        let len = stored + factor_len(ready[0].min(ready[1])) + remainders.values.len() + height * width;
        let bytes = len.saturating_mul(size_of::<T>());
        if bytes > limit {
            return Err(Failure::TooLarge { bytes, limit });
        }
        room.truncate(0);
        let dense = room.grow(height * width)?;
        dense.fill(T::ZERO);
        for (&[i, j], &value) in places.iter().zip(values) {
            dense[lines[0].place(i) + height * lines[1].place(j)] = value;
        }
        (0..run.children).for_each(|_| remainders.add_latest(&lines, dense));

        let swollen = width > 2 * run.width + 32 || run.start - found > most_put_off;
        let threshold = match width {
            // With no other column to update, nothing can grow.
            1 => 0.0,
            _ if swollen => RELAXED_THRESHOLD,
            _ => THRESHOLD,
        };
        let [rows, cols] = lines.each_mut().map(|lines| &mut lines.members[..]);
        let mut front = Front { values: dense, rows, cols, ready_rows: ready[0], threshold, team, wanted };
        let pivots = front.eliminate(ready[1])?;
        (found, stored) = (found + pivots, stored + factor_len(pivots));
        triangles.append(&front, pivots)?;
        if !run.is_root {
            remainders.push(&front, pivots)?;
            spent += effort(height, width, pivots);
            if give_up(spent) {
                return Ok(None);
            }
        }
    }
    triangles.checked(pattern.rows).map(Some)
}

impl<T: Field> Entries<T> {
    fn sorted(plan: &Plan, pattern: Pattern<'_>, given: &[T]) -> Result<Self, OutOfMemory> {
        let [row_steps, col_steps] = &plan.steps;
        let all = || {
            (0..pattern.rows).flat_map(|i| {
                (pattern.offsets[i]..pattern.offsets[i + 1]).map(move |at| {
                    let j = pattern.columns[at];
                    (row_steps[i].min(col_steps[j as usize]) as usize, [i as u32, j], at)
                })
            })
        };
        let mut offsets = bucket_ends(pattern.rows, all().map(|(step, ..)| step));
        let (mut places, mut values) = (Buffer::new(given.len())?, Buffer::new(given.len())?);
        let (all_places, all_values) = (&mut *places, &mut *values);
        all().for_each(|(step, place, at)| {
            offsets[step] -= 1;
            (all_places[offsets[step]], all_values[offsets[step]]) = (place, given[at]);
        });
        Ok(Entries { offsets, places, values })
    }
}

impl<'a> Lines<'a> {
    fn new(steps: &'a [u32]) -> Self {
        Lines { steps, members: Vec::new(), places: vec![0; steps.len()] }
    }

    fn place(&self, line: u32) -> usize {
        self.places[line as usize] as usize
    }

    /// Lists each of `lines` once, starting with those that are ready before step `end`, and counts those.
    fn gather(&mut self, lines: impl Iterator<Item = u32>, end: usize) -> usize {
        self.members.clear();
        let mut ready = 0;
        lines.for_each(|line| {
            if self.members.get(self.place(line)) == Some(&line) {
                return;
            }
            let last = self.members.len();
            self.members.push(line);
            self.places[line as usize] = last as u32;
            if (self.steps[line as usize] as usize) < end {
                self.places.swap(line as usize, self.members[ready] as usize);
                self.members.swap(ready, last);
                ready += 1;
            }
        });
        ready
    }
}

impl<T: Field> Remainders<T> {
    fn latest_lines(&self, count: usize, side: usize) -> &[u32] {
        let len: usize = self.shapes.iter().rev().take(count).map(|shape| shape[side]).sum();
        &self.lines[side][self.lines[side].len() - len..]
    }

    /// Removes the latest remainder and adds it to a front.
    fn add_latest(&mut self, lines: &[Lines<'_>; 2], front: &mut [T]) {
        let [height, width] = self.shapes.pop().expect("every child leaves a remainder");
        let [rows, cols] = &mut self.lines;
        let (first_row, first_value) = (rows.len() - height, self.values.len() - height * width);
        rows[first_row..].iter_mut().for_each(|row| *row = lines[0].place(*row) as u32);
        let sources = self.values.as_slice()[first_value..].chunks_exact(height.max(1));
        let stride = lines[0].members.len();
        for (col, source) in cols.drain(cols.len() - width..).zip(sources) {
            let target = &mut front[stride * lines[1].place(col)..][..stride];
            rows[first_row..].iter().zip(source).for_each(|(&i, &value)| target[i as usize] += value);
        }
        rows.truncate(first_row);
        self.values.truncate(first_value);
    }

    fn push(&mut self, front: &Front<'_, T>, pivots: usize) -> Result<(), OutOfMemory> {
        let (rows, cols) = (&front.rows[pivots..], &front.cols[pivots..]);
        if rows.is_empty() || cols.is_empty() {
            self.shapes.push([0, 0]);
            return Ok(());
        }
        self.shapes.push([rows.len(), cols.len()]);
        self.lines[0].extend(rows);
        self.lines[1].extend(cols);
        for (target, j) in
            self.values.grow(rows.len() * cols.len())?.chunks_exact_mut(rows.len()).zip(pivots..)
        {
            target.copy_from_slice(&front.column(j)[pivots..]);
        }
        Ok(())
    }
}
