//! faer's multifrontal QR. It offers neither Q nor Rᴴ, so the solves read its factors directly.

use crate::analysis::Cost;
use crate::determinant::{self, is_odd};
use crate::double::Field;
use crate::ordering::{Order, refused, workspace};
use crate::pattern::Lists;
use crate::supernodes::Lower;
use crate::tree::{Tree, update_flops};
use crate::{Failure, LeastSquares, Pattern, SparseFactors};
use backsolve_core::{Buffer, LogDeterminant, MatMut, MatRef};
use faer::Par;
use faer::dyn_stack::MemStack;
use faer::sparse::SparseColMatRef;
use faer::sparse::linalg::qr::{self, supernodal};
use std::ops::Range;
use std::sync::Arc;

pub(crate) struct Plan {
    tree: Tree,
    pub cost: Cost,
}

/// I − vvᴴ/τ on some rows, where v is one followed by a tail.
struct Reflector {
    /// Its part of [`Factors::front_rows`].
    rows: Range<usize>,
    /// Where the tail starts in [`Factors::fronts`].
    tail: usize,
    tau: f64,
}

pub(crate) struct Factors<T> {
    plan: Arc<Plan>,
    symbolic: supernodal::SymbolicSupernodalQr<usize>,
    r_adjoint: Buffer<T>,
    fronts: Buffer<T>,
    front_rows: Vec<usize>,
    reflectors: Vec<Reflector>,
    /// The row in which the reflectors leave each row of R.
    pivot_rows: Vec<usize>,
}

impl Plan {
    pub fn new(rows: &Lists, columns: &Lists) -> Result<Self, Failure> {
        let tree = Tree::new(rows, columns, &Order::of_columns(columns)?)?;
        let runs = tree.runs();
        let given = (rows.entries() + rows.len()) as f64;
        let mut cost = Cost { flops: 0.0, scalars: given, index_bytes: 48.0 * given };
        for (run, height) in runs.iter().zip(tree.heights(&runs, |run| run.width - run.pivots())) {
            let reflectors = height.min(run.width);
            // A reflector takes two updates' work, but the staircase of zeros in a front saves about half.
            cost.flops += update_flops(height, run.width, reflectors);
            // faer keeps every front whole, and joins steps into runs a little differently.
            cost.scalars += 1.3 * run.width as f64 * (height + run.pivots() + reflectors.min(32)) as f64;
            cost.index_bytes += 64.0 * (height + run.width) as f64;
        }
        Ok(Plan { tree, cost })
    }

    fn symbolic(&self, columns: &Lists) -> Result<supernodal::SymbolicSupernodalQr<usize>, Failure> {
        let (m, n) = (columns.bound, columns.len());
        let (a, order) = (columns.as_columns(), Some(self.tree.order.as_permutation()));
        let request = supernodal::factorize_supernodal_symbolic_qr_scratch::<usize>(m, n);
        let mut memory = workspace(request.or(qr::col_etree_scratch::<usize>(m, n)))?;
        let stack = MemStack::new(&mut memory);
        // Making faer's type from our copy of the tree would take `unsafe`.
        let mut parents = vec![0; n];
        let tree = qr::col_etree(a, order, &mut parents, stack);
        let (first_steps, widths) = (self.tree.first_steps.clone(), &self.tree.widths);
        supernodal::factorize_supernodal_symbolic_qr(
            a,
            order,
            first_steps,
            tree,
            widths,
            stack,
            Default::default(),
        )
        .map_err(refused(self.cost.index_bytes as usize / 8))
    }
}

pub(crate) fn factor<T: Field>(
    plan: &Arc<Plan>,
    pattern: Pattern<'_>,
    values: &[T],
) -> Result<Factors<T>, Failure> {
    let rows = Lists::rows_of(pattern);
    let symbolic = plan.symbolic(&rows.transposed())?;
    let q = symbolic.householder();
    let mut front_rows = vec![0; q.len_householder_row_idx()];
    let [mut block_sizes, mut block_heights, mut block_widths] =
        [(); 3].map(|()| vec![0; front_rows.len() + q.n_supernodes()]);
    let mut r_adjoint = Buffer::new(symbolic.R_adjoint().len_val())?;
    let mut fronts = Buffer::new(q.len_householder_val())?;
    let mut taus = Buffer::new(q.len_tau_val())?;
    let request = supernodal::factorize_supernodal_numeric_qr_scratch::<usize, T>(
        &symbolic,
        Par::Seq,
        Default::default(),
    );
    supernodal::factorize_supernodal_numeric_qr(
        &mut front_rows,
        &mut block_sizes,
        &mut block_heights,
        &mut block_widths,
        &mut r_adjoint,
        &mut fronts,
        &mut taus,
        SparseColMatRef::new(rows.as_columns(), values),
        Some(plan.tree.order.as_permutation()),
        &symbolic,
        Par::Seq,
        MemStack::new(&mut workspace(request)?),
        Default::default(),
    );
    let (reflectors, pivot_rows) = (Vec::new(), Vec::new());
    let mut factors =
        Factors { plan: Arc::clone(plan), symbolic, r_adjoint, fronts, front_rows, reflectors, pivot_rows };
    factors.list_reflectors(&taus);
    let sound = factors.r_adjoint.iter().all(|value| value.finite())
        && factors.lower().diagonal().iter().all(|pivot| pivot.inverse().finite());
    if sound { Ok(factors) } else { Err(Failure::ZeroPivot) }
}

impl<T: Field> Factors<T> {
    fn list_reflectors(&mut self, taus: &[T]) {
        let (q, r) = (self.symbolic.householder(), self.symbolic.R_adjoint());
        let part = |offsets: &[usize], s: usize| offsets[s]..offsets[s + 1];
        for s in 0..q.n_supernodes() {
            let rows = part(q.col_ptr_for_householder_row_idx(), s);
            let pivots = r.supernode_end()[s] - r.supernode_begin()[s];
            self.pivot_rows.extend(self.front_rows[rows.clone()].iter().take(pivots));
            let count = rows.len().min(pivots + r.supernode(s).pattern().len());
            let taus = &taus[part(q.col_ptr_for_tau_val(), s)];
            for (k, column) in taus.chunks(taus.len() / count).enumerate() {
                // Each τ ends a column of a triangular block. An infinite one stands for the identity.
                let tau = column.iter().rfind(|&&value| value != T::ZERO).map(|value| value.re());
                let Some(tau) = tau.filter(|tau| tau.is_finite()) else { continue };
                let tail = q.col_ptr_for_householder_val()[s] + k * rows.len() + k + 1;
                let stored = &self.fronts[tail..][..rows.len() - k - 1];
                let len = stored.iter().rposition(|&value| value != T::ZERO).map_or(1, |last| last + 2);
                self.reflectors.push(Reflector { rows: rows.start + k..rows.start + k + len, tail, tau });
            }
        }
    }

    fn reflect(&self, reflector: &Reflector, x: &mut [T]) {
        let (&head, rows) = self.front_rows[reflector.rows.clone()].split_first().expect("v starts with one");
        let tail = || rows.iter().zip(&self.fronts[reflector.tail..]);
        let along =
            (x[head] + tail().map(|(&i, v)| v.conjugate() * x[i]).sum::<T>()).times(reflector.tau.recip());
        x[head] -= along;
        tail().for_each(|(&i, &v)| x[i] -= v * along);
    }

    fn lower(&self) -> Lower<'_, T> {
        Lower { symbolic: self.symbolic.R_adjoint(), values: &self.r_adjoint }
    }

    /// x ← R⁻¹y, using y up.
    fn back_substitute(&self, y: &mut [T], x: &mut MatMut<'_, T>, column: usize) {
        self.lower().backward(y, |value, sum, pivot| (value - sum).over(pivot.conjugate()));
        self.plan.tree.order.sequence.iter().zip(y).for_each(|(&j, value)| x[(j, column)] = *value);
    }

    /// R⁻ᴴb
    fn forward_substitute(&self, b: MatRef<'_, T>, column: usize) -> Vec<T> {
        let mut y: Vec<T> = self.plan.tree.order.sequence.iter().map(|&j| b.at(j, column)).collect();
        self.lower().forward(&mut y, T::over);
        y
    }

    /// Qᴴb
    fn project(&self, b: MatRef<'_, T>, column: usize) -> Vec<T> {
        let mut y: Vec<T> = (0..b.rows()).map(|i| b.at(i, column)).collect();
        self.reflectors.iter().for_each(|reflector| self.reflect(reflector, &mut y));
        self.pivot_rows.iter().map(|&i| y[i]).collect()
    }

    /// x ← Qy
    fn expand(&self, y: &[T], x: &mut MatMut<'_, T>, column: usize) {
        let mut full = vec![T::ZERO; x.rows()];
        self.pivot_rows.iter().zip(y).for_each(|(&i, &value)| full[i] = value);
        self.reflectors.iter().rev().for_each(|reflector| self.reflect(reflector, &mut full));
        full.into_iter().enumerate().for_each(|(i, value)| x[(i, column)] = value);
    }
}

impl<T: Field> SparseFactors<T> for Factors<T> {
    fn solve(&self, mut b: MatMut<'_, T>) {
        (0..b.cols()).for_each(|j| self.back_substitute(&mut self.project(b.view(), j), &mut b, j));
    }

    fn solve_adjoint(&self, mut b: MatMut<'_, T>) {
        (0..b.cols()).for_each(|j| self.expand(&self.forward_substitute(b.view(), j), &mut b, j));
    }

    fn determinant(&self) -> LogDeterminant {
        let odd = is_odd(self.pivot_rows.iter().copied())
            ^ is_odd(self.plan.tree.order.sequence.iter().copied())
            ^ (self.reflectors.len() % 2 == 1);
        determinant::product(self.lower().diagonal().into_iter().map(T::conjugate), odd)
    }
}

impl<T: Field> LeastSquares<T> for Factors<T> {
    fn least_squares(&self, b: MatRef<'_, T>, mut x: MatMut<'_, T>) {
        (0..b.cols()).for_each(|j| self.back_substitute(&mut self.project(b, j), &mut x, j));
    }

    fn least_norm(&self, b: MatRef<'_, T>, mut x: MatMut<'_, T>) {
        (0..b.cols()).for_each(|j| self.expand(&self.forward_substitute(b, j), &mut x, j));
    }

    fn solve_r(&self, mut b: MatMut<'_, T>) {
        for j in 0..b.cols() {
            let mut y: Vec<T> = (0..b.rows()).map(|i| b[(i, j)]).collect();
            self.back_substitute(&mut y, &mut b, j);
        }
    }

    fn solve_r_adjoint(&self, mut b: MatMut<'_, T>) {
        for j in 0..b.cols() {
            let y = self.forward_substitute(b.view(), j);
            y.into_iter().enumerate().for_each(|(i, value)| b[(i, j)] = value);
        }
    }
}
