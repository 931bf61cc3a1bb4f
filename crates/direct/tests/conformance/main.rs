//! Holds every factorization to plain dense loops.

mod faults;
mod oracle;
mod properties;
