//! Running on the ranks of a cluster. Every rank runs the command, and only rank 0 is heard.

pub mod launch;
mod options;
mod ranks;
pub mod solve;
mod usage;

pub use options::{Layout, Tactics};
pub use ranks::Ranks;
pub use usage::Usage;
