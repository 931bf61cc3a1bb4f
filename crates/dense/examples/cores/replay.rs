//! Plays recorded phases on any number of imagined cores, each as fast as the one that was recorded.

use crate::recording::{Phase, Task, total};
use backsolve_core::trace::Mark;
use std::cmp::Reverse;
use std::collections::BinaryHeap;

/// The seconds that it takes to pass a piece of work, or a result, to another core.
const HAND_OVER: f64 = 2e-6;

pub fn seconds(phases: &[Phase], cores: usize) -> f64 {
    let of_phase = |phase: &Phase| match phase {
        Phase::Serial(seconds) => *seconds,
        Phase::Items(items) if cores == 1 => items.iter().map(|item| total(item)).sum(),
        Phase::Items(items) => play_items(items, cores),
        Phase::Tasks(columns) => play_tasks(columns, cores),
    };
    phases.iter().map(of_phase).sum()
}

/// Each item goes to the core that is free first.
fn play_items(items: &[Vec<(Mark, f64)>], cores: usize) -> f64 {
    let mut free_at = vec![HAND_OVER; cores.min(items.len())];
    // Each item's first row, and when it and all before it had finished.
    let mut finished: Vec<(usize, f64)> = Vec::new();
    for item in items {
        let now = free_at.iter_mut().min_by(|a, b| a.total_cmp(b)).unwrap();
        for &(mark, seconds) in item {
            if let Mark::Wait(rows) = mark
                && let Some((_, at)) = finished.iter().rfind(|(first_row, _)| *first_row < rows)
            {
                *now = now.max(at + HAND_OVER);
            }
            *now += seconds;
        }
        let first_row = if let Mark::Item(row) = item[0].0 { row } else { 0 };
        finished.push((first_row, finished.last().map_or(*now, |last| now.max(last.1))));
    }
    finished.last().map_or(0.0, |last| last.1 + HAND_OVER)
}

/// How far a block column has got.
#[derive(Default)]
struct Column<'a> {
    tasks: &'a [Task],
    step: usize,
    stage: usize,
    /// The pieces of that stage.
    started: usize,
    ended: usize,
    owner: usize,
    is_taken: bool,
    is_owner_busy: bool,
}

impl Column<'_> {
    fn pieces(&self) -> &[f64] {
        &self.tasks[self.step][self.stage]
    }

    fn is_open(&self) -> bool {
        self.is_taken && self.started < self.pieces().len()
    }
}

/// A factorization under way, by the rules of the library's `look_ahead/board.rs`.
struct Board<'a> {
    now: f64,
    factored: usize,
    columns: Vec<Column<'a>>,
    idle: Vec<usize>,
    /// For each core, the block column whose task it leads.
    led: Vec<Option<usize>>,
    /// The end, core and block column of each piece. Positive floats are ordered as their bits are.
    running: BinaryHeap<Reverse<(u64, usize, usize)>>,
}

impl Board<'_> {
    fn start_piece(&mut self, core: usize, target: usize) {
        let column = &mut self.columns[target];
        let delay = if core == column.owner { 0.0 } else { HAND_OVER };
        let end = self.now + delay + column.pieces()[column.started];
        column.started += 1;
        self.running.push(Reverse((end.to_bits(), core, target)));
        if let Some(own) = self.led[core] {
            self.columns[own].is_owner_busy = true;
        }
    }

    /// Gives the last idle core some work, if there is any.
    fn employ(&mut self) -> Option<()> {
        let (core, next, is_hurried) = (*self.idle.last()?, self.factored, self.led.len() >= 4);
        let (target, column) = (self.columns.iter_mut().enumerate().skip(next))
            .filter(|(target, it)| it.is_open() || !it.is_taken && (it.step < next || *target == next))
            .min_by_key(|(target, it)| {
                (is_hurried && *target != next, it.owner != core, *target != next, it.step)
            })?;
        if !column.is_taken {
            (column.is_taken, column.owner, self.led[core]) = (true, core, Some(target));
        }
        self.start_piece(core, target);
        self.idle.pop().map(drop)
    }

    /// Lets the leader of a task go on, unless it is busy or has to wait for its helpers.
    fn lead(&mut self, target: usize) {
        let column = &mut self.columns[target];
        let core = column.owner;
        if column.is_owner_busy {
            return;
        } else if column.ended == column.pieces().len() {
            (column.stage, column.started, column.ended) = (column.stage + 1, 0, 0);
        }
        if column.stage == column.tasks[column.step].len() {
            self.factored += usize::from(column.step == target);
            (column.step, column.stage, column.is_taken, self.led[core]) = (column.step + 1, 0, false, None);
            self.idle.push(core);
        } else if column.is_open() {
            let is_called = column.started > 0 && self.columns[self.factored].is_open();
            self.start_piece(core, if is_called { self.factored } else { target });
        }
    }

    fn end_piece(&mut self) {
        let Reverse((end, core, target)) = self.running.pop().expect("some task is always ready");
        self.now = f64::from_bits(end);
        self.columns[target].ended += 1;
        let own = self.led[core];
        match own {
            Some(own) => self.columns[own].is_owner_busy = false,
            None => self.idle.push(core),
        }
        self.lead(target);
        own.filter(|&own| own != target).into_iter().for_each(|own| self.lead(own));
    }
}

fn play_tasks(tasks: &[Vec<Task>], cores: usize) -> f64 {
    let column = |target: usize| Column {
        tasks: &tasks[target],
        owner: target.div_ceil(2) % cores,
        ..Column::default()
    };
    let mut board = Board {
        now: 0.0,
        factored: 0,
        columns: (0..tasks.len()).map(column).collect(),
        idle: (0..cores).rev().collect(),
        led: vec![None; cores],
        running: BinaryHeap::new(),
    };
    while board.factored < tasks.len() {
        while board.employ().is_some() {}
        board.end_piece();
    }
    board.now
}
