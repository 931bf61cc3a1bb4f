//! From a pattern to a plan with a known cost, and from the plan to factors.

use crate::double::Field;
use crate::interrupt::{Wanted, abandonable};
use crate::matching::distinct_items;
use crate::pattern::Lists;
use crate::{Double, Failure, LeastSquares, Pattern, SparseFactors, hermitian, lu, qr};
use backsolve_core::{Buffer, Scalar, Team, ensure_memory};
use std::sync::Arc;

/// Work below this takes some tens of milliseconds, and is not worth a thread to interrupt it.
const BRIEF_FLOPS: f64 = 1e9;

/// A factorization.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    /// For Hermitian positive definite matrices, given with both triangles.
    Cholesky,
    /// For Hermitian matrices, given with both triangles. It does not pivot, and replaces tiny pivots.
    Ldlt,
    /// For any square matrix, with threshold pivoting.
    Lu,
    /// For matrices with at least as many rows as columns.
    Qr,
}

/// What the numeric step is expected to take.
#[derive(Clone, Copy)]
pub(crate) struct Cost {
    pub flops: f64,
    pub scalars: f64,
    pub index_bytes: f64,
}

impl Cost {
    pub fn bytes<T>(self) -> usize {
        (self.scalars * size_of::<T>() as f64 + self.index_bytes) as usize
    }
}

#[derive(Clone)]
enum Plan {
    Hermitian(Arc<hermitian::Plan>),
    Lu(Arc<lu::Plan>),
    Qr(Arc<qr::Plan>),
}

/// The order of elimination for one pattern, and its predicted cost. Clones share it.
#[derive(Clone)]
pub struct Analysis {
    kind: Kind,
    plan: Plan,
    limit: usize,
}

/// The arguments of a numeric step.
pub struct Job<'a, T> {
    analysis: &'a Analysis,
    pattern: Pattern<'a>,
    values: &'a [T],
    threads: usize,
    keep_going: &'a dyn Fn() -> bool,
}

impl Analysis {
    /// Orders the pattern. One that is singular whatever its values gives [`Failure::ZeroPivot`].
    ///
    /// # Panics
    /// If the shape does not suit `kind`.
    pub fn new(kind: Kind, pattern: Pattern<'_>) -> Result<Self, Failure> {
        assert!(pattern.rows == pattern.cols || kind == Kind::Qr && pattern.rows > pattern.cols);
        let rows = Lists::rows_of(pattern);
        let matching = |columns| distinct_items(columns).ok_or(Failure::ZeroPivot);
        let plan = if matches!(kind, Kind::Cholesky | Kind::Ldlt) {
            matching(&rows)?;
            Plan::Hermitian(Arc::new(hermitian::Plan::new(&rows)?))
        } else {
            let columns = rows.transposed();
            let matched_rows = matching(&columns)?;
            match kind {
                Kind::Lu => Plan::Lu(Arc::new(lu::Plan::new(&rows, &columns, Some(&matched_rows))?)),
                _ => Plan::Qr(Arc::new(qr::Plan::new(&rows, &columns)?)),
            }
        };
        Ok(Analysis { kind, plan, limit: usize::MAX })
    }

    /// Makes LU stop with [`Failure::TooLarge`] before pivots that are put off take it past `limit` bytes.
    #[must_use]
    pub fn within(self, limit: usize) -> Self {
        Analysis { limit, ..self }
    }

    /// The same analysis for another kind, where it serves: Cholesky and LDLᴴ share theirs.
    pub fn with_kind(&self, kind: Kind) -> Option<Self> {
        let shared = matches!((&self.plan, kind), (Plan::Hermitian(_), Kind::Cholesky | Kind::Ldlt));
        (shared || kind == self.kind).then(|| Analysis { kind, ..self.clone() })
    }

    /// The predicted operations for real entries. Complex ones take four times as many.
    pub fn flops(&self) -> f64 {
        self.cost().flops
    }

    /// The predicted peak memory of the numeric step. LU can pass it if many pivots have to be put off.
    pub fn bytes<T: Scalar>(&self) -> usize {
        self.cost().bytes::<T>()
    }

    /// Factors the matrix with the analysed `pattern` and these `values`, which must be finite and equilibrated.
    ///
    /// `keep_going` is polled on this thread. After an interruption, faer's kinds (all but LU) run on in the
    /// background until they finish. Only LU uses `threads`, and its bits do not depend on their number.
    ///
    /// # Panics
    /// Unless there is one value for each entry of the pattern.
    pub fn factor<T: Double>(
        &self,
        pattern: Pattern<'_>,
        values: &[T],
        threads: usize,
        keep_going: &dyn Fn() -> bool,
    ) -> Result<Box<dyn SparseFactors<T>>, Failure> {
        T::factor(Job { analysis: self, pattern, values, threads, keep_going })
    }

    /// As [`Self::factor`], for least squares.
    ///
    /// # Panics
    /// If the kind is not [`Kind::Qr`].
    pub fn factor_qr<T: Double>(
        &self,
        pattern: Pattern<'_>,
        values: &[T],
        keep_going: &dyn Fn() -> bool,
    ) -> Result<Box<dyn LeastSquares<T>>, Failure> {
        T::factor_qr(Job { analysis: self, pattern, values, threads: 1, keep_going })
    }

    fn cost(&self) -> Cost {
        match &self.plan {
            Plan::Hermitian(plan) => plan.cost,
            Plan::Lu(plan) => plan.cost,
            Plan::Qr(plan) => plan.cost,
        }
    }
}

impl<T: Scalar> Job<'_, T> {
    fn run<R: Send + 'static>(
        &self,
        work: impl Fn(Pattern<'_>, &[T], Wanted<'_>) -> Result<R, Failure> + Send + Sync + 'static,
    ) -> Result<R, Failure> {
        let Pattern { rows, cols, offsets, columns } = self.pattern;
        assert_eq!(columns.len(), self.values.len());
        ensure_memory(self.analysis.bytes::<T>())?;
        // Moving an entry about costs as much as some hundreds of operations in a dense product.
        if self.analysis.flops() + 500.0 * (columns.len() as f64) < BRIEF_FLOPS {
            return work(self.pattern, self.values, &|| true);
        }
        let (offsets, columns) = (Buffer::copy_of(offsets)?, Buffer::copy_of(columns)?);
        let values = Buffer::copy_of(self.values)?;
        abandonable(self.keep_going, move |wanted| {
            work(Pattern { rows, cols, offsets: &offsets, columns: &columns }, &values, wanted)
        })
    }
}

pub(crate) fn factor<T: Field>(job: Job<'_, T>) -> Result<Box<dyn SparseFactors<T>>, Failure> {
    let (kind, limit, threads) = (job.analysis.kind, job.analysis.limit, job.threads.max(1));
    Ok(match job.analysis.plan.clone() {
        Plan::Hermitian(plan) => {
            Box::new(job.run(move |pattern, values, _| plan.factor(kind, pattern, values))?)
        }
        Plan::Lu(plan) => Box::new(job.run(move |pattern, values, wanted| {
            lu::factor(&plan, pattern, values, (Team::new(threads), limit), wanted)
        })?),
        Plan::Qr(_) => factor_qr(job)?,
    })
}

pub(crate) fn factor_qr<T: Field>(job: Job<'_, T>) -> Result<Box<dyn LeastSquares<T>>, Failure> {
    let Plan::Qr(plan) = job.analysis.plan.clone() else { panic!("the analysis is not for QR") };
    Ok(Box::new(job.run(move |pattern, values, _| qr::factor(&plan, pattern, values))?))
}
