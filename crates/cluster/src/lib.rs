//! Linear algebra on a cluster: messages, layouts, dense factorizations with their solves, and sparse products.
//!
//! Every rank makes the same calls in the same order. Dense matrices are spread over the ranks; their vectors are whole
//! on each, and have the same bits there. Nothing here checks an answer; the `backsolve` crate does.
//!
//! Whatever communicates belongs inside a [`Network::call`]. It fails when memory is refused, when the engine's watch
//! says to stop, or once another rank has failed. A part whose shape is not that of its frame causes a panic.

#![deny(unsafe_code)]

mod coding;
mod collective;
mod factor;
mod frame;
mod hosts;
mod layout;
pub mod model;
mod network;
mod parcel;
mod redistribute;
mod relayout;
mod route;
mod sides;
pub mod sparse;
mod spread;
mod substitute;
pub mod transport;

pub use coding::Coding;
pub use factor::{Broadcast, Schedule, SpreadFactors, Tactics, factor_cholesky, factor_lu, time_broadcasts};
pub use frame::Frame;
pub use hosts::Hosts;
pub use layout::{Deal, Grid, Layout};
pub use network::{Network, Outcome, RankReport, Traffic};
pub use redistribute::Transfer;
pub use relayout::Job;
pub use sides::Substitution;
pub use spread::Spread;
