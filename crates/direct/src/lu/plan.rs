//! The choice of steps for LU, from the pattern alone.

use super::singletons;
use crate::Failure;
use crate::analysis::Cost;
use crate::ordering::Order;
use crate::pattern::Lists;
use crate::tree::{NONE, Run, Tree, update_flops};

/// The share of entries off the diagonal that must have a mirror image for A + Aᵀ to be a good guide.
const NEARLY_SYMMETRIC: f64 = 0.3;
/// Operations for each entry of A from which a second ordering is cheap beside what it may save.
const WORTH_ANOTHER_TRY: f64 = 1000.0;
/// Room for pivots that are put off, as a multiple of the memory without them.
const SLACK: f64 = 1.2;

pub(crate) struct Plan {
    /// For rows and then columns, the step from which each may hold a pivot.
    pub(super) steps: [Vec<u32>; 2],
    pub(super) runs: Vec<Run>,
    pub(super) sizes: Sizes,
    pub cost: Cost,
}

/// How much the arrays of the numeric step hold if no pivot is put off.
#[derive(Clone, Copy, Default)]
pub(super) struct Sizes {
    pub flops: f64,
    pub effort: f64,
    pub lower: usize,
    pub upper: usize,
    pub indices: usize,
    pub front: usize,
    pub remainders: usize,
}

/// A way to factor what is left after the singletons.
struct Schedule {
    steps: [Vec<usize>; 2],
    runs: Vec<Run>,
    sizes: Sizes,
}

impl Plan {
    /// Given `matched_rows`, a distinct row with an entry for each column, the plan may stake on a diagonal.
    /// Without them it goes by columns, and its cost is a sure bound.
    pub fn new(rows: &Lists, columns: &Lists, matched_rows: Option<&[usize]>) -> Result<Self, Failure> {
        let (mut steps, peeled) = singletons::peel(rows, columns);
        let remains = |side: usize, line: usize| steps[side][line] == NONE;
        let core_cols: Vec<_> = (0..rows.len()).filter(|&j| remains(1, j)).collect();
        let mut places = vec![NONE; rows.len()];
        core_cols.iter().enumerate().for_each(|(place, &j)| places[j] = place);
        let core = |core_rows: &[usize]| {
            let mut core = Lists::with_capacity(core_cols.len(), rows.entries());
            for &i in core_rows {
                core.push(rows.get(i).iter().map(|&j| places[j]).filter(|&place| place != NONE));
            }
            let transposed = core.transposed();
            (core, transposed)
        };

        // Rows keep their place on the diagonal where they can.
        let mut displaced = (0..rows.len()).filter(|&i| remains(0, i) && !remains(1, i));
        let mut core_rows: Vec<_> = core_cols
            .iter()
            .filter_map(|&j| if remains(0, j) { Some(j) } else { displaced.next() })
            .collect();
        let (by_rows, by_columns) = core(&core_rows);
        let (graph, symmetry) = symmetrized(&by_rows, &by_columns);
        let mut schedule;
        if matched_rows.is_some() && symmetry >= NEARLY_SYMMETRIC {
            schedule = Schedule::along_diagonal(&by_rows, &graph)?;
        } else {
            schedule = Schedule::by_columns(&by_rows, &by_columns)?;
            let costly = schedule.sizes.flops > WORTH_ANOTHER_TRY * by_rows.entries() as f64;
            if let Some(matched_rows) = matched_rows.filter(|_| costly) {
                let matched: Vec<_> = core_cols.iter().map(|&j| matched_rows[j]).collect();
                let (by_rows, by_columns) = core(&matched);
                let other = Schedule::along_diagonal(&by_rows, &symmetrized(&by_rows, &by_columns).0)?;
                // The cost by columns is a sure bound, while this one rises with each pivot that is put off.
                if 2.0 * other.sizes.flops < schedule.sizes.flops {
                    (schedule, core_rows) = (other, matched);
                }
            }
        }

        for ((steps, lines), core_steps) in steps.iter_mut().zip([core_rows, core_cols]).zip(schedule.steps) {
            lines.into_iter().zip(core_steps).for_each(|(line, step)| steps[line] = peeled + step);
        }
        let single = |start| Run { start, end: start + 1, width: 1, children: 0, is_root: true };
        let shifted = |run: Run| Run { start: run.start + peeled, end: run.end + peeled, ..run };
        let sizes = schedule.sizes.padded(rows.entries() - by_rows.entries());
        let (n, given) = (rows.len() as f64, rows.entries() as f64);
        let fill = sizes.lower as f64 + sizes.upper as f64 + sizes.front as f64 + sizes.remainders as f64;
        Ok(Plan {
            steps: steps.map(|steps| steps.into_iter().map(|step| step as u32).collect()),
            runs: (0..peeled).map(single).chain(schedule.runs.into_iter().map(shifted)).collect(),
            sizes,
            cost: Cost {
                flops: sizes.flops + given,
                scalars: fill + 2.0 * (given + n),
                index_bytes: 8.0 * sizes.indices as f64 + 12.0 * given + 100.0 * n,
            },
        })
    }
}

/// The pattern of A + Aᵀ + I, and the share of A's entries off the diagonal that have a mirror image.
fn symmetrized(rows: &Lists, columns: &Lists) -> (Lists, f64) {
    let mut graph = Lists::with_capacity(rows.len(), rows.entries() + rows.len());
    let mut seen_in = vec![NONE; rows.len()];
    let mut off_diagonal = 0;
    for (k, (row, column)) in rows.iter().zip(columns.iter()).enumerate() {
        off_diagonal += row.len() - usize::from(row.binary_search(&k).is_ok());
        let neighbours = row.iter().chain(column).copied().chain([k]);
        graph.push(neighbours.filter(|&j| std::mem::replace(&mut seen_in[j], k) != k));
    }
    let unmirrored = graph.entries() - rows.len() - off_diagonal;
    (graph, 1.0 - unmirrored as f64 / off_diagonal.max(1) as f64)
}

impl Schedule {
    /// Pivots near the diagonal, with the fill of Cholesky on `graph` unless they prove too small.
    fn along_diagonal(rows: &Lists, graph: &Lists) -> Result<Self, Failure> {
        let (order, _) = Order::symmetric(rows)?;
        // With one triangle of the graph for A, the factor of AᵀA is that of the graph itself.
        let mut triangle = Lists::with_capacity(graph.len(), (graph.entries() + graph.len()) / 2);
        for (k, neighbours) in graph.iter().enumerate() {
            triangle.push(neighbours.iter().copied().filter(|&j| order.steps[j] >= order.steps[k]));
        }
        let tree = Tree::new(&triangle, &triangle.transposed(), &order)?;
        let runs = tree.runs();
        let sizes = Sizes::of(&runs, runs.iter().map(|run| run.width));
        Ok(Schedule { steps: [tree.order.steps.clone(), tree.order.steps], runs, sizes })
    }

    /// Each row joins whole at its first column, so any row of a front can be the pivot, and none is put off.
    fn by_columns(rows: &Lists, columns: &Lists) -> Result<Self, Failure> {
        let tree = Tree::new(rows, columns, &Order::of_columns(columns)?)?;
        let runs = tree.runs();
        let sizes = Sizes::of(&runs, tree.heights(&runs, |_| usize::MAX).into_iter());
        Ok(Schedule { steps: [tree.first_steps, tree.order.steps], runs, sizes })
    }
}

/// The time that a front takes, in operations. Assembling an entry costs some tens of them.
pub(super) fn effort(height: usize, width: usize, pivots: usize) -> f64 {
    update_flops(height, width, pivots) + 32.0 * height as f64 * width as f64
}

impl Sizes {
    fn of(runs: &[Run], heights: impl Iterator<Item = usize>) -> Self {
        let mut sizes = Sizes::default();
        let mut tops = vec![0];
        for (run, height) in runs.iter().zip(heights) {
            let (pivots, width) = (run.pivots(), run.width);
            let beyond_diagonal = |len: usize| pivots * len - pivots * (pivots + 1) / 2;
            sizes.flops += update_flops(height, width, pivots);
            sizes.effort += effort(height, width, pivots);
            sizes.lower += beyond_diagonal(height);
            sizes.upper += beyond_diagonal(width);
            sizes.indices += height.max(width);
            sizes.front = sizes.front.max(height * width);
            tops.truncate(tops.len() - run.children);
            let top = tops[tops.len() - 1] + (height - pivots) * (width - pivots);
            sizes.remainders = sizes.remainders.max(top);
            if !run.is_root {
                tops.push(top);
            }
        }
        sizes
    }

    /// With slack, and room for the entries in the lines of singletons.
    fn padded(self, peeled_entries: usize) -> Self {
        let [lower, upper, indices, front, remainders] =
            [self.lower, self.upper, self.indices, self.front, self.remainders]
                .map(|len| (SLACK * len as f64) as usize);
        let [lower, upper, indices] = [lower, upper, indices].map(|len| len.saturating_add(peeled_entries));
        Sizes { lower, upper, indices, front, remainders, ..self }
    }
}
