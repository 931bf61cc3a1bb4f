//! From the marks of a run to the phases, tasks and pieces that it consists of.

use backsolve_core::trace::Mark;
use std::time::Instant;

/// A mark, and the seconds until the next.
type Span = (Mark, f64);

/// The spans of a run. The first stands for its start.
pub struct Recording(Vec<Span>);

/// A part of a run that starts when the one before has ended.
pub enum Phase {
    Serial(f64),
    /// Items that start in order.
    Items(Vec<Vec<Span>>),
    /// The tasks of a factorization, by block column and step.
    Tasks(Vec<Vec<Task>>),
}

/// Stages, each with the seconds of pieces that may run side by side.
pub type Task = Vec<Vec<f64>>;

impl Recording {
    pub fn new(start: Instant, marks: &[(Instant, Mark)], end: Instant) -> Self {
        let ends = marks.iter().map(|mark| mark.0).chain([end]);
        let marks = [(start, Mark::Item(0))].into_iter().chain(marks.iter().copied());
        Recording(marks.zip(ends).map(|((start, mark), end)| (mark, (end - start).as_secs_f64())).collect())
    }

    /// The shorter time for each span, from two runs of the same call.
    pub fn least(self, other: Self) -> Self {
        assert!(self.0.iter().map(|span| span.0).eq(other.0.iter().map(|span| span.0)));
        Recording(self.0.iter().zip(other.0).map(|(one, other)| (one.0, one.1.min(other.1))).collect())
    }

    pub fn phases(&self) -> Vec<Phase> {
        let phase = |parts: Vec<Vec<Span>>| match parts[0][0].0 {
            Mark::Task { .. } => Phase::Tasks(by_column(parts)),
            _ if parts.len() == 1 => Phase::Serial(total(&parts[0])),
            _ => Phase::Items(parts),
        };
        stages(&self.0).into_iter().map(phase).collect()
    }
}

pub fn total(spans: &[Span]) -> f64 {
    spans.iter().map(|span| span.1).sum()
}

/// Cuts spans into stages that follow each other: the items or tasks of an outermost fork, or one serial part.
fn stages(spans: &[Span]) -> Vec<Vec<Vec<Span>>> {
    let (mut stages, mut depth, mut is_shared) = (vec![vec![Vec::new()]], 0, false);
    for &span in spans {
        match (span.0, depth) {
            (Mark::Item(_) | Mark::Task { .. }, 1) if is_shared => {
                stages.last_mut().unwrap().push(Vec::new())
            }
            (Mark::Item(_) | Mark::Task { .. } | Mark::Join, 1) => {
                is_shared = span.0 != Mark::Join;
                stages.push(vec![Vec::new()]);
            }
            _ => (),
        }
        depth += i32::from(matches!(span.0, Mark::Fork(_))) - i32::from(span.0 == Mark::Join);
        stages.last_mut().unwrap().last_mut().unwrap().push(span);
    }
    stages
}

fn by_column(tasks: Vec<Vec<Span>>) -> Vec<Vec<Task>> {
    let mut columns = Vec::new();
    for spans in tasks {
        let Mark::Task { target, .. } = spans[0].0 else { unreachable!("tasks and items do not mix") };
        columns.resize(columns.len().max(target + 1), Vec::new());
        let seconds = |pieces: Vec<Vec<Span>>| pieces.iter().map(|piece| total(piece)).collect();
        columns[target].push(stages(&spans).into_iter().map(seconds).collect());
    }
    columns
}
