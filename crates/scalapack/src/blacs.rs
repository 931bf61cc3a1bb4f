//! What is asked of the caller's BLACS and ScaLAPACK, by their Fortran names.

use crate::symbols;
use backsolve_cluster::Grid;
use mpi::raw::FromRaw;
use mpi::topology::SimpleCommunicator;
use std::ffi::c_int;
use std::mem::{ManuallyDrop, transmute};
use std::sync::LazyLock;

type GridInfo = unsafe extern "C" fn(&c_int, &mut c_int, &mut c_int, &mut c_int, &mut c_int);
type Get = unsafe extern "C" fn(&c_int, &c_int, &mut c_int);
type Complain = unsafe extern "C" fn(&c_int, *const u8, &c_int, usize);

// SAFETY: that is the routine's signature.
static GRID_INFO: LazyLock<GridInfo> =
    LazyLock::new(|| unsafe { transmute(symbols::first(c"blacs_gridinfo_")) });
// SAFETY: as above.
static GET: LazyLock<Get> = LazyLock::new(|| unsafe { transmute(symbols::first(c"blacs_get_")) });
// SAFETY: as above.
static COMPLAIN: LazyLock<Complain> = LazyLock::new(|| unsafe { transmute(symbols::first(c"pxerbla_")) });

/// The question to `blacs_get` whose answer is a grid's own communicator.
const GRID_COMMUNICATOR: c_int = 10;

/// This process's place in a grid.
#[derive(Clone, Copy)]
pub struct Seat {
    pub context: c_int,
    pub grid: Grid,
    pub row: usize,
    pub col: usize,
}

impl Seat {
    /// None for a process outside the grid.
    pub fn find(context: c_int) -> Option<Self> {
        let [mut rows, mut cols, mut row, mut col] = [-1; 4];
        // SAFETY: the routine takes any number for a context.
        unsafe { GRID_INFO(&context, &mut rows, &mut cols, &mut row, &mut col) };
        let [rows, cols, row, col] = [rows, cols, row, col].map(|number| usize::try_from(number).ok());
        Some(Seat { context, grid: Grid { rows: rows?, cols: cols? }, row: row?, col: col? })
    }

    /// The grid's communicator, which belongs to the BLACS and is freed with the grid.
    pub fn communicator(self) -> ManuallyDrop<SimpleCommunicator> {
        let mut handle = 0;
        // SAFETY: the context is live, so the answer is the Fortran handle of a communicator made for it.
        unsafe {
            GET(&self.context, &GRID_COMMUNICATOR, &mut handle);
            ManuallyDrop::new(SimpleCommunicator::from_raw(mpi::ffi::RSMPI_Comm_f2c(handle)))
        }
    }
}

/// Reports a negative `info` of the routine that has this symbol.
pub fn complain(context: c_int, symbol: &[u8], info: c_int) {
    let name = symbol.strip_suffix(b"_").unwrap_or(symbol).to_ascii_uppercase();
    // SAFETY: the name comes with its length.
    unsafe { COMPLAIN(&context, name.as_ptr(), &-info, name.len()) };
}
