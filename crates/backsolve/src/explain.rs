//! What a report or an error means, in words for the person who has to act on it.

use crate::{Device, Error, Method, Report, Stop, Structure};

impl Report {
    /// About how many leading digits of X's largest entries are right: the error is at most the condition times the
    /// backward error. For narrow bands and stacks that holds once the columns are scaled to one size. `None` without
    /// `rcond`, and for least squares, whose error also depends on the residual.
    pub fn digits(&self) -> Option<u32> {
        let rcond = self.rcond.filter(|_| self.rank.is_none() && self.method != Method::Lsmr)?;
        Some((rcond / (2.0 * self.backward_error.max(self.roundoff) * self.magnification)).log10() as u32)
    }

    /// Why the method `auto` comes to this method. `None` for least squares.
    pub fn why(&self) -> Option<String> {
        let has_switched = self.abandoned.last().is_some_and(|attempt| attempt.method != self.method);
        let reason = match (self.method, self.structure) {
            _ if self.rank.is_some() || self.method == Method::Lsmr => return None,
            _ if has_switched => "it took over from what was abandoned",
            (Method::Lu, _) if self.kernels == Device::Cuda.name() => {
                "A is not positive definite, and the GPU makes use of no other structure"
            }
            (Method::Cg, _) => "A is large, sparse, symmetric and seems definite, so factors would cost more",
            (Method::Minres, _) => "A is large, sparse and symmetric, so factors would cost more",
            (Method::Gmres | Method::Bicgstab, _) => "A is large and sparse, so factors would cost more",
            (Method::Diagonal | Method::Triangular, _) => "such a matrix needs no factors",
            (Method::Tridiagonal | Method::BandLu, _) => "the entries lie in a narrow band",
            (Method::BandCholesky, _) => "A is positive definite, and its entries lie in a narrow band",
            (Method::BlockDiagonal, _) => "the blocks are independent, so each is solved alone",
            (Method::Cholesky, _) => "A is symmetric and positive definite, which halves the work",
            (Method::Ldlt, _) => "A is symmetric but not positive definite",
            (_, Structure::DiagonallyDominant) => "the diagonal dominates, so LU needs no pivot search",
            (_, Structure::Sparse) => "sparse factors of A are cheap, and show its condition",
            _ => "A has no structure that would make another method faster",
        };
        Some(if self.precision.starts_with('c') {
            reason.replace("symmetric", "Hermitian")
        } else {
            reason.into()
        })
    }
}

impl Error {
    /// What to try next, where the message does not say. Options have their names in Rust.
    pub fn advice(&self) -> Option<&'static str> {
        Some(match self {
            Error::RowsDiffer { b_rows: 1, .. } => "if B was saved as a row, save it as a column",
            Error::RowsDiffer { a_rows, b_rows } if a_rows.abs_diff(*b_rows) == 1 => {
                "look for a row of labels that only one of the two has"
            }
            Error::Singular { .. } => {
                "look for a repeated or missing equation, or a missing boundary condition"
            }
            Error::NotConverged { .. } => {
                "scale the equations and the unknowns to similar sizes, or use lstsq"
            }
            Error::OutOfMemory(_) => "store a matrix with few non-zeros as a sparse one, or use a cluster",
            Error::Unfinished(unfinished) => match unfinished.stop {
                Stop::Cap => "raise max_iterations, loosen the tolerance, or use another preconditioner",
                Stop::Indefinite | Stop::IndefinitePreconditioner => {
                    "use the method minres or gmres, or auto"
                }
                Stop::Unbounded => "use lstsq, or look for a missing boundary condition",
                Stop::ToleranceTooTight | Stop::Callback | Stop::RankInDoubt => return None,
                _ => "use another preconditioner, or the method lu with a higher memory_limit",
            },
            _ => return None,
        })
    }
}
