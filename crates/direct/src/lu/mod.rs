//! Multifrontal LU with threshold pivoting.
//!
//! The plan gives each row and column a step from which it may hold a pivot, and cuts the steps into runs. An entry
//! of A belongs to the earlier step of its row and column. Each run adds its entries to the remainders of its
//! children in a dense front, eliminates what it safely can, and passes the rest to its parent.

mod assembly;
mod front;
mod pile;
mod plan;
mod singletons;
mod triangles;

pub(crate) use assembly::factor;
pub(crate) use plan::Plan;
