//! `backsolve_report`, and the status codes.

use backsolve::{Error, Report, Status};
use std::fmt::{self, Display, Write};

const SOLVED: i32 = 0;
const SINGULAR: i32 = 1;
const NOT_CONVERGED: i32 = 2;
pub const INVALID_INPUT: i32 = 3;
const UNAVAILABLE: i32 = 4;

#[repr(C)]
pub struct CReport {
    size: usize,
    backward_error: f64,
    rcond: f64,
    residual: f64,
    seconds: f64,
    iterations: i64,
    equilibrated: i32,
    pub has_x: i32,
    method: Text<32>,
    precision: Text<8>,
    structure: Text<32>,
    preconditioner: Text<16>,
    message: Text<512>,
}

impl CReport {
    /// The size in the first version. Fields may be added only at the end.
    pub const FIRST_SIZE: usize = std::mem::offset_of!(CReport, message) + 512;

    pub const BLANK: CReport = CReport {
        size: size_of::<CReport>(),
        backward_error: f64::NAN,
        rcond: f64::NAN,
        residual: f64::NAN,
        seconds: f64::NAN,
        iterations: 0,
        equilibrated: 0,
        has_x: 0,
        method: Text::EMPTY,
        precision: Text::EMPTY,
        structure: Text::EMPTY,
        preconditioner: Text::EMPTY,
        message: Text::EMPTY,
    };

    pub fn succeed(&mut self, report: &Report) -> i32 {
        self.take_figures(report);
        SOLVED
    }

    pub fn fail(&mut self, error: &Error) -> i32 {
        match error {
            Error::Singular { rcond } => self.rcond = *rcond,
            Error::NotConverged { backward_error, .. } => self.backward_error = *backward_error,
            Error::Unfinished(unfinished) => self.take_figures(&unfinished.report),
            _ => {}
        }
        self.message = Text::of(error);
        match error.status() {
            Status::Solved => SOLVED,
            Status::Singular => SINGULAR,
            Status::NotConverged => NOT_CONVERGED,
            Status::InvalidInput => INVALID_INPUT,
            Status::Unavailable => UNAVAILABLE,
        }
    }

    pub fn fail_internally(&mut self) -> i32 {
        self.message = Text::of("a fault in backsolve stopped the solve; standard error has the details");
        UNAVAILABLE
    }

    fn take_figures(&mut self, report: &Report) {
        self.backward_error = report.backward_error;
        self.rcond = report.rcond.unwrap_or(f64::NAN);
        self.residual = report.residual.unwrap_or(f64::NAN);
        self.seconds = report.seconds;
        self.iterations = report.iterations as i64;
        self.equilibrated = report.equilibrated.into();
        self.method = Text::of(report.method);
        self.precision = Text::of(report.precision);
        self.structure = Text::of(report.structure.name());
        self.preconditioner = Text::of(report.preconditioner.unwrap_or_default());
    }
}

/// A C string in an array, so that the caller has nothing to free.
#[repr(transparent)]
struct Text<const N: usize>([u8; N]);

impl<const N: usize> Text<N> {
    const EMPTY: Self = Text([0; N]);

    /// As many whole characters as fit. It allocates nothing, so it can tell of a lack of memory.
    fn of(value: impl Display) -> Self {
        let mut text = Self::EMPTY;
        let _cut_short = write!(Room(&mut text.0[..N - 1]), "{value}");
        text
    }
}

struct Room<'a>(&'a mut [u8]);

impl Write for Room<'_> {
    fn write_str(&mut self, piece: &str) -> fmt::Result {
        for letter in piece.chars() {
            letter.encode_utf8(self.0.split_off_mut(..letter.len_utf8()).ok_or(fmt::Error)?);
        }
        Ok(())
    }
}
