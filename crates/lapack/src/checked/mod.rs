//! The checked solve, as `include/backsolve.h` declares it.
//!
//! # Safety
//! Each pointer is null, or points to what the header says.

mod operands;
mod options;
mod report;
mod sized;

use crate::engine::engine;
use backsolve::{Element, Error, MatRef, OutOfMemory, Report, Solution, Solver, c32, c64};
use backsolve_dense::in_place::has_room;
use operands::{Shape, with_csr};
use options::Options;
use report::CReport;
use std::ffi::c_char;
use std::panic::{AssertUnwindSafe, catch_unwind};

/// The solver reports a refusal of its large arrays, but counts on small ones.
const LEAST_BYTES: usize = 1 << 20;

/// The arguments other than A.
struct Request<T> {
    layout: i32,
    n: i64,
    nrhs: i64,
    b: (*const T, i64),
    x: (*mut T, i64),
    options: *const Options,
    report: *mut CReport,
}

impl<T: Element> Request<T> {
    /// Gives the status, and fills in the report.
    unsafe fn answer(
        self,
        solve: impl FnOnce(Solver<'_>, Shape, MatRef<'_, T>) -> Result<Solution<T>, Error>,
    ) -> i32 {
        // SAFETY: the caller vouches for the pointer.
        if !self.report.is_null() && unsafe { sized::stated_size(self.report) } < CReport::FIRST_SIZE {
            return report::INVALID_INPUT;
        }
        let mut report = CReport::BLANK;
        // SAFETY: the caller vouches for the pointers.
        let status = catch_unwind(AssertUnwindSafe(|| match unsafe { self.solve(solve, &mut report) } {
            Ok(figures) => report.succeed(&figures),
            Err(error) => report.fail(&error),
        }));
        let status = status.unwrap_or_else(|_| report.fail_internally());
        if !self.report.is_null() {
            // SAFETY: the caller's report has the size that it states.
            unsafe { sized::write(self.report, &report) };
        }
        status
    }

    unsafe fn solve(
        &self,
        solve: impl FnOnce(Solver<'_>, Shape, MatRef<'_, T>) -> Result<Solution<T>, Error>,
        report: &mut CReport,
    ) -> Result<Report, Error> {
        if !has_room(LEAST_BYTES) {
            return Err(OutOfMemory { bytes: LEAST_BYTES }.into());
        }
        let sides = Shape::new(self.layout, self.n, self.nrhs)?;
        // SAFETY: the caller vouches for the pointers. X, which may be B, is written only after the solve.
        unsafe {
            sides.view("x", self.x.0, self.x.1)?;
            let outcome =
                solve(Options::read(self.options)?, sides.square(), sides.view("b", self.b.0, self.b.1)?);
            let x = match &outcome {
                Ok(solution) => Some(&solution.x),
                Err(Error::Unfinished(unfinished)) => unfinished.best_iterate(),
                Err(_) => None,
            };
            if let Some(x) = x {
                engine().copy(sides.view_mut(self.x.0, self.x.1), x.view());
                report.has_x = 1;
            }
            outcome.map(|solution| solution.report)
        }
    }
}

macro_rules! export {
    ($($name:literal: $scalar:ty),*) => {$(
        export!(@one $name, $scalar, (a: *const $scalar, lda: i64), |solver, shape, b| solver.solve(shape.view("a", a, lda)?, b));
        export!(@csr concat!($name, "_csr"), $scalar, i32);
        export!(@csr concat!($name, "_csr64"), $scalar, i64);
    )*};
    (@csr $name:expr, $scalar:ty, $index:ty) => {
        export!(
            @one $name, $scalar, (offsets: *const $index, columns: *const $index, values: *const $scalar),
            |solver, shape, b| with_csr(shape.rows, (offsets, columns, values), |a| solver.solve_sparse(a, b))
        );
    };
    (@one $name:expr, $scalar:ty, ($($matrix:ident: $type:ty),*), $solve:expr) => {
        const _: () = {
            #[unsafe(export_name = $name)]
            unsafe extern "C" fn solve(
                layout: i32, n: i64, nrhs: i64, $($matrix: $type,)*
                b: *const $scalar, ldb: i64, x: *mut $scalar, ldx: i64,
                options: *const Options, report: *mut CReport,
            ) -> i32 {
                // SAFETY: the caller keeps the header's contract.
                unsafe { Request { layout, n, nrhs, b: (b, ldb), x: (x, ldx), options, report }.answer($solve) }
            }
        };
    };
}

export!("backsolve_ssolve": f32, "backsolve_dsolve": f64, "backsolve_csolve": c32, "backsolve_zsolve": c64);

#[unsafe(no_mangle)]
extern "C" fn backsolve_version() -> *const c_char {
    concat!(env!("CARGO_PKG_VERSION"), "\0").as_ptr().cast()
}
