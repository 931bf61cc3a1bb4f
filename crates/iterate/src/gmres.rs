//! Flexible GMRES, preconditioned on the right.
//!
//! Each column has its own Krylov space, and all advance together so that they share each pass over A.
//! The preconditioned vectors are kept, since a solve in lower precision is not quite linear.

use crate::System;
use backsolve_core::{Layout, Mat, OutOfMemory, Real, Scalar, vector};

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
    let (n, cols) = (r.rows(), r.cols());
    let block = || Mat::<T>::padded(n, cols, Layout::ColMajor);
    let (mut basis, mut directions) = (vec![block()?], Vec::new());
    let mut problems = Vec::with_capacity(cols);
    for (col, &goal) in goals.iter().enumerate() {
        basis[0].col_mut(col).copy_from_slice(r.col(col));
        problems.push(LeastSquares::new(normalize(basis[0].col_mut(col)), goal));
    }

    while !problems.iter().all(LeastSquares::is_solved) {
        let steps = directions.len();
        if steps >= most_steps || (steps >= patience && !problems.iter().all(|p| p.is_on_course(most_steps)))
        {
            return Ok(Progress { steps, converged: false });
        }
        // Z = −MV, so that subtracting its product gives W = AMV.
        let (mut z, mut w) = (block()?, block()?);
        z.view_mut().update(|i, col, _| -basis[steps][(i, col)]);
        system.solve(z.view_mut());
        w.view_mut().fill(T::ZERO);
        system.subtract_product(w.view_mut(), z.view());

        for (col, problem) in problems.iter_mut().enumerate() {
            let w = w.col_mut(col);
            if problem.is_solved() {
                w.fill(T::ZERO);
                continue;
            }
            let mut column = Vec::with_capacity(steps + 1);
            for v in &basis {
                let projection = vector::dot(v.col(col), w);
                vector::add_scaled(w, -projection, v.col(col));
                column.push(projection);
            }
            problem.append(column, normalize(w));
        }
        basis.push(w);
        directions.push(z);
    }

    r.view_mut().fill(T::ZERO);
    for (col, problem) in problems.into_iter().enumerate() {
        for (z, weight) in directions.iter().zip(problem.solution()) {
            vector::add_scaled(r.col_mut(col), -weight, z.col(col));
        }
    }
    Ok(Progress { steps: directions.len(), converged: true })
}

/// Scales x to length one, unless it is zero, and returns the length that it had.
fn normalize<T: Scalar>(x: &mut [T]) -> T::Real {
    let norm = vector::norm_2(x);
    if norm > T::Real::ZERO {
        vector::scale(x, T::Real::ONE / norm);
    }
    norm
}

/// min ‖βe₀ − Hy‖₂ for a growing Hessenberg H, kept triangular by Givens rotations.
struct LeastSquares<T: Scalar> {
    columns: Vec<Vec<T>>,
    rotations: Vec<(T, T::Real)>,
    right_side: Vec<T>,
    /// The residual norm after each step, in units of the goal.
    history: Vec<f64>,
    goal: f64,
}

impl<T: Scalar> LeastSquares<T> {
    fn new(beta: T::Real, relative_goal: f64) -> Self {
        let history = vec![if beta == T::Real::ZERO { 0.0 } else { relative_goal.recip() }];
        let (right_side, goal) = (vec![T::from_real(beta)], relative_goal * beta.as_f64());
        LeastSquares { columns: Vec::new(), rotations: Vec::new(), right_side, history, goal }
    }

    fn is_solved(&self) -> bool {
        self.history[self.columns.len()] <= 1.0
    }

    /// Whether the pace of the last two steps reaches the goal in time, with some to spare since the pace tends to fall.
    fn is_on_course(&self, most_steps: usize) -> bool {
        let steps = self.columns.len();
        let now = self.history[steps];
        let span = steps.min(2);
        let spans_left = 0.8 * (most_steps - steps) as f64 / span as f64;
        self.is_solved() || now * (now / self.history[steps - span]).powf(spans_left) <= 1.0
    }

    /// Adds a column of H, whose last entry is `below`.
    fn append(&mut self, mut column: Vec<T>, below: T::Real) {
        let rotate = |(c, s): (T, T::Real), x: T, y: T| (c.conjugate() * x + y.times(s), c * y - x.times(s));
        for (i, &rotation) in self.rotations.iter().enumerate() {
            (column[i], column[i + 1]) = rotate(rotation, column[i], column[i + 1]);
        }
        let last = self.columns.len();
        let length = vector::norm_2(&[column[last], T::from_real(below)]);
        let rotation = (column[last].over(T::from_real(length)), below / length);
        column[last] = T::from_real(length);
        let (kept, residual) = rotate(rotation, self.right_side[last], T::ZERO);
        self.right_side[last] = kept;
        self.right_side.push(residual);
        self.history.push(residual.modulus().as_f64() / self.goal);
        self.rotations.push(rotation);
        self.columns.push(column);
    }

    fn solution(self) -> Vec<T> {
        let mut y = self.right_side;
        y.pop();
        for (j, column) in self.columns.iter().enumerate().rev() {
            y[j] = y[j].over(column[j]);
            let weight = y[j];
            vector::add_scaled(&mut y[..j], -weight, &column[..j]);
        }
        y
    }
}
