//! GMRES for refinement: each column has its own Krylov space, and all advance together so that they share each
//! pass over A and its factors.

use crate::krylov::gmres::Cycle;
use crate::{Host, Space, System};
use backsolve_core::{Buffer, Layout, Mat, OutOfMemory, Scalar, Team, vector};
use backsolve_kernels::Isa;

pub(crate) struct Progress {
    pub steps: usize,
    pub converged: bool,
}

/// Replaces R by D with ‖r − Ad‖₂ ≤ goal·‖r‖₂ in each column. After `patience` steps it gives up, and
/// leaves R alone, as soon as its pace would not get there in `most_steps`.
pub(crate) fn solve<T: Scalar>(
    system: &dyn System<T>,
    r: &mut Mat<T>,
    goals: &[f64],
    most_steps: usize,
    patience: usize,
) -> Result<Progress, OutOfMemory> {
    let space = Host::<T>::new(r.rows(), Team::ALONE, Isa::chosen());
    let mut columns = Vec::with_capacity(goals.len());
    for (col, &goal) in goals.iter().enumerate() {
        let cycle = Cycle::new(&space, Buffer::copy_of(r.col(col))?);
        columns.push(Column { goal: goal * cycle.residual(), history: vec![cycle.residual()], cycle });
    }

    let mut steps = 0;
    loop {
        let open: Vec<_> = columns.iter_mut().filter(|column| !column.is_solved()).collect();
        if open.is_empty() {
            break;
        }
        if steps >= most_steps
            || (steps >= patience && !open.iter().all(|column| column.is_on_course(most_steps)))
        {
            return Ok(Progress { steps, converged: false });
        }
        // Z = MV, and subtracting its product gives −W.
        let block = || Mat::<T>::padded(r.rows(), open.len(), Layout::ColMajor);
        let (mut z, mut w) = (block()?, block()?);
        open.iter()
            .enumerate()
            .for_each(|(slot, column)| z.col_mut(slot).copy_from_slice(column.cycle.newest()));
        system.solve(z.view_mut());
        w.view_mut().fill(T::ZERO);
        system.subtract_product(w.view_mut(), z.view());
        steps += 1;
        for (slot, Column { cycle, history, .. }) in open.into_iter().enumerate() {
            vector::scale(w.col_mut(slot), -T::Real::ONE);
            if cycle.extend(Some(Buffer::copy_of(z.col(slot))?), Buffer::copy_of(w.col(slot))?).is_err() {
                return Ok(Progress { steps, converged: false });
            }
            history.push(cycle.residual());
        }
    }

    for (col, column) in columns.iter().enumerate() {
        let mut d = space.sum_of(&[])?;
        column.cycle.add_solution_to(&mut d);
        r.col_mut(col).copy_from_slice(&d);
    }
    Ok(Progress { steps, converged: true })
}

struct Column<'a, T: Scalar> {
    cycle: Cycle<'a, Host<T>>,
    goal: f64,
    /// The residual norm after each step.
    history: Vec<f64>,
}

impl<T: Scalar> Column<'_, T> {
    fn is_solved(&self) -> bool {
        self.cycle.residual() <= self.goal
    }

    /// Whether the pace of the last two steps reaches the goal in time, with some to spare since the pace tends to fall.
    fn is_on_course(&self, most_steps: usize) -> bool {
        let steps = self.history.len() - 1;
        let (now, span) = (self.history[steps], steps.min(2));
        let spans_left = 0.8 * (most_steps - steps) as f64 / span as f64;
        now * (now / self.history[steps - span]).powf(spans_left) <= self.goal
    }
}
