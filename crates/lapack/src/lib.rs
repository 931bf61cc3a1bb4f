//! backsolve for C and Fortran: LAPACK's linear solvers under their own names, and the checked solve.
//!
//! The interface is in `include/`, and `docs/c.md` describes it.

// The routines take LAPACK's arguments.
#![allow(clippy::too_many_arguments)]

mod array;
mod band;
mod call;
mod checked;
mod definite;
mod engine;
mod general;
mod hooks;
mod mixed;
mod symbols;
