//! Cholesky and LDLᴴ, by faer.

use crate::analysis::Cost;
use crate::double::Field;
use crate::ordering::{Order, refused, workspace};
use crate::pattern::Lists;
use crate::supernodes::Lower;
use crate::{Failure, Kind, Pattern, SparseFactors};
use backsolve_core::{Buffer, LogDeterminant, MatMut};
use faer::dyn_stack::{MemBuffer, MemStack};
use faer::linalg::cholesky::ldlt::factor::LdltRegularization;
use faer::sparse::SparseColMatRef;
use faer::sparse::linalg::SupernodalThreshold;
use faer::sparse::linalg::cholesky::{
    CholeskySymbolicParams, LdltRef, LltRef, SymbolicCholesky, SymbolicCholeskyRaw, SymmetricOrdering,
    factorize_symbolic_cholesky,
};
use faer::{Conj, Par, Side};

/// Operations for each entry of L from which dense blocks pay.
const SUPERNODAL_FROM: f64 = 40.0;
/// LDLᴴ takes a pivot this small for zero.
const NEGLIGIBLE_PIVOT: f64 = 1e-13;
/// What it puts in its place: about √u, which balances the change to A against the growth that follows.
const STAND_IN_PIVOT: f64 = 1e-8;
/// The largest entry of LDLᴴ factors that still count as exact.
const EXACT_GROWTH: f64 = 1e4;
/// Up to this many right-hand sides, dense kernels do not pay.
const FEW_SIDES: usize = 2;
/// Right-hand sides solved in one pass over the factors.
const SIDES_AT_ONCE: usize = 32;

pub(crate) struct Plan {
    order: Order,
    supernodal: bool,
    pub cost: Cost,
}

pub(crate) struct Factors<T> {
    kind: Kind,
    symbolic: SymbolicCholesky<usize>,
    values: Buffer<T>,
    exact: bool,
}

impl Plan {
    /// The pattern of L can be far larger than A, so it is left for [`Self::factor`].
    pub fn new(rows: &Lists) -> Result<Self, Failure> {
        let (order, count) = Order::symmetric(rows)?;
        let (n, given) = (rows.len() as f64, rows.entries() as f64);
        let (flops, fill) = (count.n_div + 2.0 * count.n_mult_subs_ldl, count.n_div + n);
        let supernodal = flops > SUPERNODAL_FROM * fill;
        // Supernodes store whole squares on the diagonal and some zeros, but share their indices.
        let (scalars, indices) = if supernodal { (1.5 * fill, 0.2 * fill) } else { (fill, fill) };
        let index_bytes = 8.0 * (indices + 2.5 * given + 12.0 * n);
        Ok(Plan { order, supernodal, cost: Cost { flops, scalars: scalars + 2.0 * given + n, index_bytes } })
    }

    /// Reading rows as columns, faer factors the conjugate of A.
    pub fn factor<T: Field>(
        &self,
        kind: Kind,
        pattern: Pattern<'_>,
        values: &[T],
    ) -> Result<Factors<T>, Failure> {
        let rows = Lists::rows_of(pattern);
        let a = SparseColMatRef::new(rows.as_columns(), values);
        let supernodal_flop_ratio_threshold = match self.supernodal {
            true => SupernodalThreshold::FORCE_SUPERNODAL,
            false => SupernodalThreshold::FORCE_SIMPLICIAL,
        };
        let params = CholeskySymbolicParams { supernodal_flop_ratio_threshold, ..Default::default() };
        let order = SymmetricOrdering::Custom(self.order.as_permutation());
        let symbolic = factorize_symbolic_cholesky(a.symbolic(), Side::Lower, order, params)
            .map_err(refused(self.cost.index_bytes as usize / 8))?;
        let mut values = Buffer::new(symbolic.len_val())?;
        let exact = match kind {
            Kind::Cholesky => cholesky(&symbolic, a, &mut values).map(|()| true)?,
            _ => ldlt(&symbolic, a, &mut values)?,
        };
        Ok(Factors { kind, symbolic, values, exact })
    }
}

fn cholesky<T: Field>(
    symbolic: &SymbolicCholesky<usize>,
    a: SparseColMatRef<'_, usize, T>,
    l: &mut [T],
) -> Result<(), Failure> {
    let mut memory = workspace(symbolic.factorize_numeric_llt_scratch::<T>(Par::Seq, Default::default()))?;
    let (stack, unchanged) = (MemStack::new(&mut memory), Default::default());
    symbolic
        .factorize_numeric_llt(l, a, Side::Lower, unchanged, Par::Seq, stack, Default::default())
        .map_err(|_| Failure::NotPositive)?;
    Ok(())
}

/// Tells whether the factors are [exact](SparseFactors::is_exact).
fn ldlt<T: Field>(
    symbolic: &SymbolicCholesky<usize>,
    a: SparseColMatRef<'_, usize, T>,
    ld: &mut [T],
) -> Result<bool, Failure> {
    let mut memory = workspace(symbolic.factorize_numeric_ldlt_scratch::<T>(Par::Seq, Default::default()))?;
    let stack = MemStack::new(&mut memory);
    let stand_ins = LdltRegularization {
        dynamic_regularization_signs: None,
        dynamic_regularization_delta: STAND_IN_PIVOT,
        dynamic_regularization_epsilon: NEGLIGIBLE_PIVOT,
    };
    // An entry that overflows reaches a later pivot, where faer refuses it.
    symbolic
        .factorize_numeric_ldlt(ld, a, Side::Lower, stand_ins, Par::Seq, stack, Default::default())
        .map_err(|_| Failure::ZeroPivot)?;
    Ok(ld.iter().all(|value| value.larger_part() <= EXACT_GROWTH)
        && diagonal(symbolic, ld).iter().all(|pivot| pivot.re().abs() != STAND_IN_PIVOT))
}

/// The diagonal of L for Cholesky, and D for LDLᴴ.
fn diagonal<T: Field>(symbolic: &SymbolicCholesky<usize>, values: &[T]) -> Vec<T> {
    match symbolic.raw() {
        SymbolicCholeskyRaw::Simplicial(l) => l.col_ptr()[..l.ncols()].iter().map(|&at| values[at]).collect(),
        SymbolicCholeskyRaw::Supernodal(symbolic) => Lower { symbolic, values }.diagonal(),
    }
}

impl<T: Field> Factors<T> {
    fn solve_singly(&self, lower: Lower<'_, T>, mut b: MatMut<'_, T>) {
        let sequence = self.symbolic.perm().expect("the order was given").arrays().0;
        let mut room = Buffer::<T>::scratch(b.rows());
        let y = &mut *room;
        for j in 0..b.cols() {
            y.iter_mut().zip(sequence).for_each(|(value, &i)| *value = b[(i, j)].conjugate());
            let divide = |value: T, pivot: T| value.times(pivot.re().recip());
            if self.kind == Kind::Cholesky {
                lower.forward(y, divide);
                lower.backward(y, |value, sum, pivot| divide(value - sum, pivot));
            } else {
                lower.forward(y, |value, _| value);
                lower.backward(y, |value, sum, pivot| divide(value, pivot) - sum);
            }
            y.iter().zip(sequence).for_each(|(value, &i)| b[(i, j)] = value.conjugate());
        }
    }

    fn solve_together(&self, b: MatMut<'_, T>) {
        let (n, widest) = (b.rows(), b.cols().min(SIDES_AT_ONCE));
        let mut packed = Buffer::<T>::scratch(n * widest);
        let mut memory = MemBuffer::new(self.symbolic.solve_in_place_scratch::<T>(widest, Par::Seq));
        let stack = MemStack::new(&mut memory);
        for (_, mut b) in b.col_blocks(SIDES_AT_ONCE) {
            b.view().for_each(|i, j, value| packed[i + j * n] = value);
            let x = faer::MatMut::from_column_major_slice_mut(&mut packed[..n * b.cols()], n, b.cols());
            let (symbolic, values) = (&self.symbolic, &self.values[..]);
            match self.kind {
                Kind::Cholesky => {
                    LltRef::new(symbolic, values).solve_in_place_with_conj(Conj::Yes, x, Par::Seq, stack)
                }
                _ => LdltRef::new(symbolic, values).solve_in_place_with_conj(Conj::Yes, x, Par::Seq, stack),
            }
            b.update(|i, j, _| packed[i + j * n]);
        }
    }
}

impl<T: Field> SparseFactors<T> for Factors<T> {
    fn solve(&self, b: MatMut<'_, T>) {
        match self.symbolic.raw() {
            SymbolicCholeskyRaw::Supernodal(symbolic) if b.cols() <= FEW_SIDES => {
                self.solve_singly(Lower { symbolic, values: &self.values }, b);
            }
            _ => self.solve_together(b),
        }
    }

    fn solve_adjoint(&self, b: MatMut<'_, T>) {
        self.solve(b);
    }

    fn determinant(&self) -> LogDeterminant {
        let pivots = LogDeterminant::of(diagonal(&self.symbolic, &self.values));
        if self.kind == Kind::Cholesky { pivots.times(pivots) } else { pivots }
    }

    fn is_exact(&self) -> bool {
        self.exact
    }
}
