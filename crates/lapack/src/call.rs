//! What all LAPACK-named routines share: the checks of arguments, and what INFO says on each interface.

use crate::array::{Array, Staged, layout_of};
use crate::engine::engine;
use crate::hooks;
use backsolve_core::Layout;
use backsolve_dense::{Element, Engine};
use std::panic::{AssertUnwindSafe, catch_unwind};

/// LAPACKE's `LAPACK_TRANSPOSE_MEMORY_ERROR`.
pub const NO_ROOM_TO_TRANSPOSE: i32 = -1011;
/// INFO after a panic, which is a fault of ours.
const INTERNAL_FAULT: i32 = -1000;

/// Why INFO is not zero. Positions are those of the Fortran arguments, from 1.
#[derive(Clone, Copy)]
pub enum Failure {
    /// The factorization failed at this pivot, from 0.
    Pivot(usize),
    Argument(i32),
    /// The leading dimension of a row-major array.
    RowLength(i32),
    /// An array holds NaN, or a pivot out of range. No handler hears of it.
    Contents(i32),
    NoRoomToTranspose,
    Panic,
}

pub type Outcome = Result<(), Failure>;

/// What a routine goes by. LAPACKE's names end in a zero.
pub struct Names {
    pub fortran: &'static str,
    pub high_level: &'static str,
    pub work: &'static str,
}

/// How a routine was called.
#[derive(Clone, Copy)]
pub struct Call {
    layout: Layout,
    pub checks_nan: bool,
}

impl Call {
    /// Runs `routine` for a Fortran caller, and gives INFO.
    #[inline]
    pub fn from_fortran(names: &Names, routine: impl FnOnce(Call) -> Outcome) -> i32 {
        Call { layout: Layout::ColMajor, checks_nan: false }.info(names, 0, routine)
    }

    /// The same for LAPACKE, where the layout comes first and moves each position up by one.
    #[inline]
    pub fn from_lapacke(
        names: &Names,
        is_high_level: bool,
        layout: i32,
        routine: impl FnOnce(Call) -> Outcome,
    ) -> i32 {
        let Some(layout) = layout_of(layout) else {
            hooks::lapacke_xerbla(if is_high_level { names.high_level } else { names.work }, -1);
            return -1;
        };
        Call { layout, checks_nan: is_high_level && hooks::checks_nan() }.info(names, 1, routine)
    }

    #[inline]
    fn info(self, names: &Names, shift: i32, routine: impl FnOnce(Call) -> Outcome) -> i32 {
        let outcome = catch_unwind(AssertUnwindSafe(|| routine(self))).unwrap_or(Err(Failure::Panic));
        outcome.map_or_else(|failure| failure.report(names, shift), |()| 0)
    }

    /// Checks the arguments in LAPACK's order, and gives the arrays to `work`. The routine's first arguments are
    /// its letters and sizes, and `are_valid` has the verdict on each.
    ///
    /// # Safety
    /// If the checks pass, the arrays are as [`Staged::new`] needs them.
    pub unsafe fn run<T: Element, const N: usize>(
        self,
        are_valid: &[bool],
        arrays: [Array<T>; N],
        work: impl FnOnce(Engine<'static>, [&mut Staged<T>; N]) -> Outcome,
    ) -> Outcome {
        let scalar = are_valid.iter().position(|valid| !valid).map(|index| index as i32 + 1);
        let leading = arrays.iter().find(|array| !array.fits(self.layout)).map(|array| array.position + 1);
        match (self.layout, scalar, leading) {
            (Layout::RowMajor, _, Some(position)) => return Err(Failure::RowLength(position)),
            (_, Some(position), _) | (_, _, Some(position)) => return Err(Failure::Argument(position)),
            _ => {}
        }

        let engine = engine();
        // SAFETY: the checks have passed.
        let mut staged = arrays.map(|array| unsafe { Staged::new(engine, array, self.layout) });
        for (array, staged) in arrays.iter().zip(&staged) {
            let staged = staged.as_ref().ok_or(Failure::NoRoomToTranspose)?;
            if self.checks_nan && staged.has_nan() {
                return Err(Failure::Contents(array.position));
            }
        }
        work(engine, staged.each_mut().map(|staged| staged.as_mut().expect("each had room")))
    }
}

impl Failure {
    /// Tells the handler that LAPACK or LAPACKE would tell, and gives INFO.
    fn report(self, names: &Names, shift: i32) -> i32 {
        let info = match self {
            Failure::Pivot(index) => index as i32 + 1,
            Failure::Argument(position) | Failure::RowLength(position) | Failure::Contents(position) => {
                -(position + shift)
            }
            Failure::NoRoomToTranspose => NO_ROOM_TO_TRANSPOSE,
            Failure::Panic => INTERNAL_FAULT,
        };
        match self {
            Failure::Argument(position) => hooks::xerbla(names.fortran, position),
            Failure::RowLength(_) | Failure::NoRoomToTranspose => hooks::lapacke_xerbla(names.work, info),
            _ => {}
        }
        info
    }
}
