//! A square matrix as one rank sees it: its own rows, with its own columns first and the foreign ones after them.
//! One machine has no foreign columns.

use crate::{AnyProduct, Csr, Product, Symmetry};
use backsolve_core::{Buffer, Team};
use backsolve_dense::{Element, Engine};
use backsolve_iterate::{Abort, Peers};
use std::ops::Range;

/// The group of an unknown that is in none.
pub const NO_GROUP: u32 = u32::MAX;

/// How a rank's rows are joined to the others'. All ranks make each call together.
pub trait Border<T: Element> {
    /// The ranks.
    fn peers(&self) -> Peers;
    /// The order of the whole matrix whose rows here are `a`.
    fn order(&self, a: &Csr<'_, T>) -> usize;
    /// How near the whole matrix is to Hermitian.
    fn symmetry(&self, team: Team, a: &Csr<'_, T>) -> Result<Symmetry, Abort>;
    /// The product with the whole matrix, from and to this rank's rows.
    fn product(&self, engine: Engine<'_>, a: &Csr<'_, T>) -> Result<AnyProduct<T>, Abort>;
    /// x with its entries in the foreign columns after it, unless there are none.
    fn extend(&self, x: &[T]) -> Result<Option<Buffer<T>>, Abort>;
    /// The border of a matrix of groups, and its number of columns. `group_of` has one of this rank's `count` groups,
    /// or [`NO_GROUP`], for each of its own columns, and gets the rest.
    fn coarsen(&self, group_of: &mut [u32], count: usize) -> Result<(Box<dyn Border<T>>, usize), Abort>;
    /// All rows, if they are spread and so few that messages would cost more than all ranks doing all of the work.
    fn gather_if_small(&self, engine: Engine<'_>, a: &Csr<'_, T>) -> Result<Option<Csr<'static, T>>, Abort>;
    /// Fills `whole` from each rank's `own` rows of it, and says where this one's lie.
    fn gather(&self, whole: &mut [T], own: &[T]) -> Result<Range<usize>, Abort>;
}

/// The border of a whole matrix.
pub struct Whole;

impl<T: Element> Border<T> for Whole {
    fn peers(&self) -> Peers {
        Peers::default()
    }

    fn order(&self, a: &Csr<'_, T>) -> usize {
        a.rows()
    }

    fn symmetry(&self, team: Team, a: &Csr<'_, T>) -> Result<Symmetry, Abort> {
        Ok(a.symmetry(team))
    }

    fn product(&self, engine: Engine<'_>, a: &Csr<'_, T>) -> Result<AnyProduct<T>, Abort> {
        Ok(AnyProduct::new(engine, Product::new(engine, a)?))
    }

    fn extend(&self, _: &[T]) -> Result<Option<Buffer<T>>, Abort> {
        Ok(None)
    }

    fn coarsen(&self, _: &mut [u32], count: usize) -> Result<(Box<dyn Border<T>>, usize), Abort> {
        Ok((Box::new(Whole), count))
    }

    fn gather_if_small(&self, _: Engine<'_>, _: &Csr<'_, T>) -> Result<Option<Csr<'static, T>>, Abort> {
        Ok(None)
    }

    fn gather(&self, whole: &mut [T], own: &[T]) -> Result<Range<usize>, Abort> {
        whole.copy_from_slice(own);
        Ok(0..own.len())
    }
}
