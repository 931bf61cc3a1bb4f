//! The commands on the ranks of a cluster. Every rank runs them, and only rank 0 is heard.

pub mod bench;
pub mod launch;
mod options;
pub mod product;
mod ranks;
pub mod solve;
mod usage;

pub use options::{Layout, Tactics};
pub use ranks::Ranks;
pub use usage::Usage;
