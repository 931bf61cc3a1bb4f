//! Sums over the ranks.

use super::Cluster;
use crate::{Element, Error};

impl Cluster {
    /// Replaces each entry by its sum over all ranks, with the same bits on each. It is an error if the length or the
    /// type differs between ranks.
    pub fn sum<T: Element>(&self, terms: &mut [T]) -> Result<(), Error> {
        self.together(|| {
            self.require_same("a sum's length and type", (terms.len(), T::NAME))?;
            Ok(self.network.reduce_all(terms, |sum, term| sum + term)?)
        })?;
        Ok(())
    }
}
