//! `p?gesv`, `p?getrf`, `p?getrs`, `p?posv`, `p?potrf` and `p?potrs`, to stand in front of a ScaLAPACK library.
//!
//! They keep ScaLAPACK's contract, not backsolve's: nothing is scaled, refined or checked.

mod arguments;
mod blacs;
mod connection;
mod exports;
mod operand;
mod routines;
mod symbols;
