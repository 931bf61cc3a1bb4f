//! Stacks of independent systems.
//!
//! Small members are solved one in each SIMD lane. Any whose answer is not clearly good goes through the
//! ordinary solve, which alone can refuse it.

use crate::fused::solve_in_lanes;
use crate::input::{require_rows, require_square};
use crate::{Device, Element, Error, MatRef, Method, Report, Scalar, Solution, Solver, StackRef, Status};
use backsolve_core::MatMut;
use backsolve_dense::{Engine, Kernels};
use std::fmt;

/// The bytes of input that one task takes.
const TASK_BYTES: usize = 256 << 10;
/// With more right-hand sides, vectors across those are as good as vectors across members.
const LANE_COLUMNS: usize = 64;

/// Why a stack has no complete answer.
#[derive(Debug)]
pub enum StackError<T: Scalar> {
    /// Nothing was solved.
    Whole(Error),
    /// Some members failed.
    Members {
        /// Their indices, in order, each with its reason.
        failures: Vec<(usize, Error)>,
        /// The others' answers. The failed members' entries are NaN.
        partial: Box<Solution<T>>,
    },
}

impl<T: Scalar> StackError<T> {
    /// The class of this error. Bad input in any member comes first, and then the first failure.
    pub fn status(&self) -> Status {
        match self {
            StackError::Whole(error) => error.status(),
            StackError::Members { failures, .. } => {
                let statuses = failures.iter().map(|(_, error)| error.status());
                statuses.min_by_key(|&status| status != Status::InvalidInput).unwrap_or(Status::Solved)
            }
        }
    }
}

impl<T: Scalar> From<Error> for StackError<T> {
    fn from(error: Error) -> Self {
        StackError::Whole(error)
    }
}

impl<T: Scalar> fmt::Display for StackError<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        const NAMED: usize = 10;
        let failures = match self {
            StackError::Whole(error) => return error.fmt(f),
            StackError::Members { failures, .. } => failures,
        };
        if let Some((member, error)) = failures.iter().find(|(_, error)| error.status() == self.status()) {
            write!(f, "member {member} of the stack (counting from 0): {error}")?;
        }
        if failures.len() > 1 {
            let named: Vec<_> = failures.iter().take(NAMED).map(|(member, _)| member.to_string()).collect();
            let more = if failures.len() > NAMED { ", …" } else { "" };
            write!(f, "; {} members failed in all: {}{more}", failures.len(), named.join(", "))?;
        }
        Ok(())
    }
}

impl<T: Scalar> std::error::Error for StackError<T> {}

/// What became of some members.
#[derive(Default)]
struct Tally {
    report: Option<Report>,
    failures: Vec<(usize, Error)>,
}

impl Tally {
    fn add(&mut self, report: Report) {
        match &mut self.report {
            Some(all) => all.absorb(&report),
            None => self.report = Some(report),
        }
    }
}

impl Solver<'_> {
    /// Solves each member's AX = B, with the same promise as [`Self::solve`]. X is row-major, with the members'
    /// answers one below the other. The report has the worst figures of any member.
    ///
    /// ```
    /// use backsolve::StackRef;
    ///
    /// let a = StackRef::row_major(&[2.0, 0.0, 0.0, 4.0, 0.0, 1.0, 1.0, 0.0], 2, 2, 2)?;
    /// let b = StackRef::row_major(&[2.0, 8.0, 5.0, 6.0], 2, 2, 1)?;
    /// assert_eq!(backsolve::solve_stack(a, b)?.x.as_slice(), [1.0, 2.0, 6.0, 5.0]);
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn solve_stack<T: Element>(
        &self,
        a: StackRef<'_, T>,
        b: StackRef<'_, T>,
    ) -> Result<Solution<T>, StackError<T>> {
        let (len, (n, cols), zero) = (a.len(), b.shape(), [T::ZERO]);
        let shaped = |shape| MatRef::strided(&zero, shape, (0, 0)).map_err(Error::from);
        require_square(a.shape())?;
        require_rows(a.shape().0, shaped(b.shape())?)?;
        if b.len() != len {
            return Err(Error::StacksDiffer { a_len: len, b_len: b.len() }.into());
        }

        let mut failures = Vec::new();
        let solution = self.run(len.saturating_mul(n), shaped((0, cols))?, |engine, x| {
            let mut tally = Tally::default();
            for part in self.solve_members(engine, a, b, x.as_mut_slice()) {
                let part = part?;
                part.report.into_iter().for_each(|report| tally.add(report));
                failures.extend(part.failures);
            }
            Ok(tally.report.unwrap_or_else(|| Report::of_nothing::<T>(engine)))
        })?;
        if failures.is_empty() {
            Ok(solution)
        } else {
            Err(StackError::Members { failures, partial: Box::new(solution) })
        }
    }

    fn solve_members<T: Element>(
        &self,
        engine: Engine<'_>,
        a: StackRef<'_, T>,
        b: StackRef<'_, T>,
        mut x: &mut [T],
    ) -> Vec<Result<Tally, Error>> {
        let (len, (n, cols)) = (a.len(), b.shape());
        if len == 0 || n == 0 {
            return Vec::new();
        }
        let in_lanes = matches!(self.method, Method::Auto | Method::Lu)
            && self.device == Device::Cpu
            && n <= Kernels::<T>::STACK_ORDER.min(16 * len)
            && (1..=LANE_COLUMNS).contains(&cols);
        let entries = n.saturating_mul(n + cols);
        let all = engine.for_work::<T>(entries.saturating_mul(n + 200).saturating_mul(len));
        let (outer, inner) = if len >= 2 * all.team.size() { (all, all.alone()) } else { (all.alone(), all) };
        let per_task =
            outer.share(len, (TASK_BYTES / size_of::<T>() / entries).max(1), if in_lanes { 16 } else { 1 });
        let tasks = (0..len).step_by(per_task).map(|first| {
            let members = first..len.min(first + per_task);
            let answers;
            (answers, x) = std::mem::take(&mut x).split_at_mut(members.len() * n * cols);
            (members, answers)
        });

        outer.team.map(tasks, |(members, x)| {
            engine.report(members.start as f64 / len as f64)?;
            let mut tally = Tally::default();
            let doubtful = match in_lanes {
                true => {
                    let (report, doubtful) =
                        solve_in_lanes(inner, a.members(members.clone()), b.members(members.clone()), x);
                    tally.add(report);
                    doubtful
                }
                false => (0..members.len()).collect(),
            };
            for index in doubtful {
                let member = members.start + index;
                let mut x = MatMut::from_rows(&mut x[index * n * cols..], n, cols, cols);
                match self.solve_into(inner, a.member(member), (b.member(member), x.view_mut())) {
                    Ok(report) => tally.add(report),
                    Err(error) if error.status() == Status::Unavailable => return Err(error),
                    Err(error) => {
                        x.fill(T::from_f64(f64::NAN));
                        tally.failures.push((member, error));
                    }
                }
            }
            Ok(tally)
        })
    }
}
