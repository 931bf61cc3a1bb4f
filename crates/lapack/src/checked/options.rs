//! `backsolve_options`.

use super::operands::non_negative;
use super::sized;
use backsolve::{Error, Solver};
use std::ffi::{CStr, c_char};
use std::str::FromStr;

#[repr(C)]
pub struct Options {
    size: usize,
    method: *const c_char,
    precision: *const c_char,
    preconditioner: *const c_char,
    device: *const c_char,
    tol: f64,
    max_iterations: i64,
    restart: i64,
    memory_limit: i64,
    threads: i32,
    allow_ill_conditioned: i32,
}

impl Options {
    /// The size in the first version. Fields may be added only at the end, with zero for their default.
    const FIRST_SIZE: usize = std::mem::offset_of!(Options, allow_ill_conditioned) + size_of::<i32>();

    /// # Safety
    /// `theirs` is null or has the size that it states, and its words are null or end in a zero.
    pub unsafe fn read(theirs: *const Options) -> Result<Solver<'static>, Error> {
        if theirs.is_null() {
            return Ok(Solver::new());
        }
        // SAFETY: zeros, and any other bytes, are valid options; the caller vouches for the rest.
        unsafe {
            if sized::stated_size(theirs) < Self::FIRST_SIZE {
                return Err(Error::BadOption(
                    "the options have no size: start from BACKSOLVE_OPTIONS_INIT".into(),
                ));
            }
            let mut options: Options = std::mem::zeroed();
            if !sized::read(&mut options, theirs) {
                return Err(Error::BadOption(
                    "an option is set that this version of the library does not have".into(),
                ));
            }
            let solver = Solver::new()
                .method(choice(options.method)?)
                .precision(choice(options.precision)?)
                .preconditioner(choice(options.preconditioner)?)
                .device(choice(options.device)?);
            options.with_numbers(solver)
        }
    }

    fn with_numbers(&self, mut solver: Solver<'static>) -> Result<Solver<'static>, Error> {
        for (name, value, set) in [
            ("max_iterations", self.max_iterations, Solver::max_iterations as fn(_, _) -> _),
            ("restart", self.restart, Solver::restart),
            ("memory_limit", self.memory_limit, Solver::memory_limit),
            ("threads", self.threads.into(), Solver::threads),
        ] {
            if value != 0 {
                solver = set(solver, non_negative(name, value)?);
            }
        }
        if self.tol != 0.0 {
            solver = solver.tolerance(self.tol);
        }
        Ok(solver.allow_ill_conditioned(self.allow_ill_conditioned != 0))
    }
}

unsafe fn choice<C: FromStr<Err = Error> + Default>(word: *const c_char) -> Result<C, Error> {
    // SAFETY: a word that is not null ends in a zero.
    if word.is_null() { Ok(C::default()) } else { unsafe { CStr::from_ptr(word) }.to_string_lossy().parse() }
}
