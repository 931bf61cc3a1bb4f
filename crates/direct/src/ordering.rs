//! Orders of elimination that keep the fill small.

use crate::Failure;
use crate::pattern::Lists;
use backsolve_core::{OutOfMemory, ensure_memory};
use faer::dyn_stack::{MemBuffer, MemStack, StackReq};
use faer::perm::PermRef;
use faer::sparse::linalg::{amd, colamd};

/// Working memory for faer.
pub(crate) fn workspace(request: StackReq) -> Result<MemBuffer, OutOfMemory> {
    ensure_memory(request.size_bytes())?;
    MemBuffer::try_new(request).map_err(|_| OutOfMemory { bytes: request.size_bytes() })
}

/// faer's symbolic steps fail only for want of memory, and do not say how much.
pub(crate) fn refused<E>(indices: usize) -> impl FnOnce(E) -> Failure {
    move |_| OutOfMemory { bytes: indices.saturating_mul(size_of::<usize>()) }.into()
}

/// A permutation, both ways.
pub(crate) struct Order {
    /// What each step eliminates.
    pub sequence: Vec<usize>,
    /// The step at which each index is eliminated.
    pub steps: Vec<usize>,
}

impl Order {
    pub fn of(sequence: Vec<usize>) -> Self {
        let mut steps = vec![0; sequence.len()];
        sequence.iter().enumerate().for_each(|(step, &index)| steps[index] = step);
        Order { sequence, steps }
    }

    /// Approximate minimum degree on A + Aᵀ, with its bounds on the cost of Cholesky. The lists must be sorted.
    pub fn symmetric(lists: &Lists) -> Result<(Self, amd::FlopCount), Failure> {
        let n = lists.len();
        let (mut sequence, mut steps) = (vec![0; n], vec![0; n]);
        let mut memory = workspace(amd::order_scratch::<usize>(n, lists.entries()))?;
        let stack = MemStack::new(&mut memory);
        let cost = amd::order(&mut sequence, &mut steps, lists.as_columns(), Default::default(), stack)
            .map_err(refused(lists.entries()))?;
        Ok((Order { sequence, steps }, cost))
    }

    /// Approximate minimum degree on AᵀA.
    pub fn of_columns(columns: &Lists) -> Result<Self, Failure> {
        let (m, n) = (columns.bound, columns.len());
        let (mut sequence, mut steps) = (vec![0; n], vec![0; n]);
        if n > 0 {
            // faer sets a line aside only when it is half full, and shorter ones already take quadratic time.
            let dense = |len: usize| (10.0 / (len as f64).sqrt()).min(0.5);
            let control = colamd::Control { dense_row: dense(n), dense_col: dense(m), aggressive: true };
            let mut memory = workspace(colamd::order_scratch::<usize>(m, n, columns.entries()))?;
            colamd::order(
                &mut sequence,
                &mut steps,
                columns.as_columns(),
                control,
                MemStack::new(&mut memory),
            )
            .map_err(refused(columns.entries()))?;
        }
        Ok(Order { sequence, steps })
    }

    pub fn as_permutation(&self) -> PermRef<'_, usize> {
        PermRef::new_checked(&self.sequence, &self.steps, self.steps.len())
    }
}
