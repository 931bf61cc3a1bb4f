//! What a sparse matrix is like, and what a solve would do with it.

use super::AsSparse;
use super::budget::Budget;
use super::factors::{Fill, precision_of_factors};
use super::input::{checked_traits, expanded};
use super::outlook::Outlook;
use super::way::{Way, first_method};
use crate::ladder::Rung;
use crate::matrix::Matrix;
use crate::plan::Plan;
use crate::{Element, Error, Inspection, Method, Scalar, Solver, Structure};
use backsolve_dense::{Engine, Scales};
use backsolve_sparse::{Csr, Symmetry, Traits};

impl Solver<'_> {
    /// As [`Self::inspect`], for a sparse A. It may order the unknowns, to predict the fill.
    pub fn inspect_sparse<T: Element>(&self, a: impl AsSparse<T>) -> Result<Inspection, Error> {
        self.require_cpu("inspection")?;
        self.with_engine(|engine| {
            let a = a.to_csr(engine.team)?;
            let (traits, is_square) = (checked_traits(engine, &a)?, a.rows() == a.cols());
            let is_hermitian = a.symmetry(engine.team) == Symmetry::Exact;
            let mut found = Inspection {
                nonzeros: a.nonzeros(),
                bandwidths: traits.bandwidths,
                blocks: 1,
                is_symmetric: is_square
                    && Matrix::sparse(&a).find(|i, j, entry| entry != a.at(j, i)).is_none(),
                is_hermitian,
                is_dominant: false,
                structure: Structure::Sparse,
                method: Method::Qr,
                precision: precision_of_factors::<T>(),
            };
            if is_square && a.rows() > 0 {
                self.inspect_way(engine, (&a, &traits), &mut found)?;
            }
            Ok(found)
        })
    }

    fn inspect_way<T: Element>(
        &self,
        engine: Engine<'_>,
        (a, traits): (&Csr<'_, T>, &Traits),
        found: &mut Inspection,
    ) -> Result<(), Error> {
        let (ones, (lower, upper)) = (vec![T::Real::ONE; a.rows()], traits.bandwidths);
        found.is_dominant = Matrix::sparse(a).is_dominant(&a.survey(Scales { rows: &ones, cols: &ones }));
        found.blocks = independent_blocks(a);
        let fill = Fill::new(self.memory_limit_in_bytes());
        let way = match Way::new(self, a, traits, &Budget::new(engine, a, &fill, 1), true) {
            Err(Error::Singular { .. }) => Way::Factors,
            way => way?,
        };
        match way {
            Way::Dense => *found = self.inspect(expanded(a)?)?,
            Way::Band => {
                let (matrix, plan) = (Matrix::sparse(a), Plan::Band { lower, upper });
                let rung = Rung::first(self, (matrix, &plan), found.is_hermitian, 1)?;
                (found.structure, found.precision) = (Structure::of_band(lower, upper), T::NAME);
                found.method = rung.label(&plan, self.method);
            }
            Way::Triangle { is_lower } => {
                found.structure =
                    Structure::used::<T>(&Plan::Triangle { is_lower }, Method::Triangular, false);
                found.method = Method::Triangular;
            }
            Way::Factors => {
                found.method = if self.method == Method::Auto { first_method(engine, a) } else { self.method }
            }
            Way::Iteration => {
                let is_hermitian = a.symmetry(engine.team) >= Symmetry::Near;
                let outlook = Outlook {
                    order: a.rows(),
                    traits,
                    is_hermitian,
                    is_grid: backsolve_sparse::lies_on_diagonals(engine, a),
                };
                (found.method, found.precision) = (outlook.pairs(self.method, None)[0].0, T::NAME);
            }
        }
        Ok(())
    }
}

/// The number of diagonal blocks that no entry joins.
fn independent_blocks<T: Scalar>(a: &Csr<'_, T>) -> usize {
    let mut reach: Vec<_> = (0..a.rows()).collect();
    a.for_each(|i, j, _| reach[i.min(j)] = reach[i.min(j)].max(i.max(j)));
    let mut furthest = 0;
    let ends_here = |&(i, &reach): &(usize, &usize)| {
        furthest = furthest.max(reach);
        furthest == i
    };
    reach.iter().enumerate().filter(ends_here).count()
}
