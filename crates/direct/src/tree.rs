//! The elimination tree of AᵀA and the size of its factor R, found in time almost linear in the entries of A.

use crate::Failure;
use crate::ordering::{Order, workspace};
use crate::pattern::Lists;
use faer::dyn_stack::MemStack;
use faer::sparse::linalg::qr;

/// The parent of a root, and the first step of an empty row.
pub(crate) const NONE: usize = usize::MAX;

/// Numbered so that each subtree is a run of steps which ends with its root.
pub(crate) struct Tree {
    pub order: Order,
    pub parents: Vec<usize>,
    /// The entries in each row of R.
    pub widths: Vec<usize>,
    /// The first step in which each row of A has an entry.
    pub first_steps: Vec<usize>,
}

/// A run of steps that are done together in one dense matrix.
#[derive(Clone, Copy)]
pub(crate) struct Run {
    pub start: usize,
    pub end: usize,
    /// The columns of that matrix.
    pub width: usize,
    /// The runs that pass their remainders to this one.
    pub children: usize,
    pub is_root: bool,
}

impl Tree {
    /// The tree for an order with the same fill as `order`.
    pub fn new(rows: &Lists, columns: &Lists, order: &Order) -> Result<Self, Failure> {
        let (m, n) = (rows.len(), columns.len());
        let request = qr::col_etree_scratch::<usize>(m, n)
            .or(qr::postorder_scratch::<usize>(n))
            .or(qr::column_counts_aat_scratch::<usize>(n, m));
        let mut memory = workspace(request)?;
        let stack = MemStack::new(&mut memory);
        let (mut parents, mut post, mut widths, mut first) = (vec![0; n], vec![0; n], vec![0; n], vec![0; m]);
        let permutation = Some(order.as_permutation());
        let tree = qr::col_etree(columns.as_columns(), permutation, &mut parents, stack);
        qr::postorder(&mut post, tree, stack);
        qr::column_counts_ata(&mut widths, &mut first, rows.as_columns(), permutation, tree, &post, stack);

        let post = Order::of(post);
        let renumbered = |step: usize| post.steps.get(step).copied().unwrap_or(NONE);
        Ok(Tree {
            order: Order::of(post.sequence.iter().map(|&old| order.sequence[old]).collect()),
            parents: post.sequence.iter().map(|&old| renumbered(parents[old])).collect(),
            widths: post.sequence.iter().map(|&old| widths[old]).collect(),
            first_steps: first.into_iter().map(renumbered).collect(),
        })
    }

    /// Joins children to their parents wherever that stores few zeros.
    pub fn runs(&self) -> Vec<Run> {
        let mut children = vec![0; self.parents.len()];
        let mut entries_before = vec![0];
        let mut runs = Vec::<Run>::new();
        for (step, (&parent, &width)) in self.parents.iter().zip(&self.widths).enumerate() {
            entries_before.push(entries_before[step] + width);
            let is_root = parent == NONE;
            let mut run = Run { start: step, end: step + 1, width, children: children[step], is_root };
            while let Some(&child) = runs.last().filter(|_| run.children > 0) {
                let (pivots, width) = (run.end - child.start, run.width + child.end - child.start);
                let stored = pivots * width - pivots * (pivots - 1) / 2;
                let zeros = stored - (entries_before[run.end] - entries_before[child.start]);
                if zeros > 12 + stored / 8 {
                    break;
                }
                run = Run { start: child.start, width, children: run.children - 1 + child.children, ..run };
                runs.pop();
            }
            runs.push(run);
            if !is_root {
                children[parent] += 1;
            }
        }
        runs
    }

    /// The rows of each run's matrix, when a row of A joins at its first step and each run passes on the rows that
    /// it did not use, up to `most(run)` of them.
    pub fn heights(&self, runs: &[Run], most: impl Fn(&Run) -> usize) -> Vec<usize> {
        let mut joining = vec![0; self.parents.len()];
        self.first_steps.iter().filter(|&&step| step != NONE).for_each(|&step| joining[step] += 1);
        let height = |run: &Run| {
            let height: usize = joining[run.start..run.end].iter().sum();
            if !run.is_root {
                joining[self.parents[run.end - 1]] += height.saturating_sub(run.pivots()).min(most(run));
            }
            height
        };
        runs.iter().map(height).collect()
    }
}

impl Run {
    pub fn pivots(&self) -> usize {
        self.end - self.start
    }
}

/// The real operations in `steps` updates of rank one, each on a row and a column less than the one before.
pub(crate) fn update_flops(height: usize, width: usize, steps: usize) -> f64 {
    let (h, w, p) = (height as f64, width as f64, steps as f64);
    2.0 * p * (h * w - (h + w) * (p - 1.0) / 2.0 + (p - 1.0) * (2.0 * p - 1.0) / 6.0)
}
