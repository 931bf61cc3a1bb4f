//! The Fortran entry points. Their callers promise what ScaLAPACK's own ask: arrays as large as their descriptors say,
//! and no overlap of A, B and IPIV.

use crate::arguments::{Arguments, Listed};
use crate::blacs::{Seat, complain};
use crate::connection::Connection;
use crate::operand::{Descriptor, ROWS, Submatrix, slice_at};
use crate::routines::{Call, Sides};
use crate::symbols;
use backsolve_core::{c32, c64};
use backsolve_dense::{Element, Halt};
use std::ffi::{CStr, c_int, c_void};
use std::ptr::NonNull;

const TRANS: &[u8] = b"NTC";
const UPLO: &[u8] = b"UL";

enum Routine {
    Lu(*mut c_int),
    SolveLu(*const c_int),
    Cholesky,
    SolveCholesky,
}

/// A matrix's arguments: its entries, shape, corner and descriptor, and the positions of the shape and the descriptor.
fn matrix<T>(
    entries: *mut T,
    shape: [&c_int; 2],
    corner: [&c_int; 2],
    array: &Descriptor,
    (shape_at, descriptor_at): ([c_int; 2], c_int),
) -> (*mut T, Listed) {
    let matrix =
        Submatrix { shape: shape.map(|&len| len), corner: corner.map(|&index| index), array: *array };
    (entries, Listed { matrix, shape_at, descriptor_at })
}

/// A call, as it was made.
struct Request<T> {
    routine: Routine,
    option: Option<(u8, &'static [u8])>,
    a: (*mut T, Listed),
    b: Option<(*mut T, Listed)>,
}

impl<T: Element> Request<T> {
    /// INFO, or None on all processes if the next library must answer.
    ///
    /// # Safety
    /// The pointers must be as this module's callers promise.
    unsafe fn answer(self, symbol: &CStr) -> Option<c_int> {
        let (a, b) = (self.a.1, self.b.map(|(_, b)| b));
        let option = self.option.map(|(letter, allowed)| (letter.to_ascii_uppercase(), allowed));
        // ScaLAPACK's `p?posv` blames argument 10, which is JB.
        let mismatch_at =
            b.map_or(0, |b| b.descriptor_at - c_int::from(matches!(self.routine, Routine::Cholesky)));
        let (arguments, context) = (Arguments { option, a, b, mismatch_at }, a.matrix.array.context);
        let info = match Seat::find(context) {
            None => arguments.outside(),
            Some(seat) => {
                let connection = Connection::of(seat);
                let network = &connection.network;
                // Layouts take ranks to run along the grid's rows, as they do in Netlib's BLACS.
                let is_in_order = network.rank() == seat.row * seat.grid.cols + seat.col;
                let check =
                    || if is_in_order { arguments.check(seat, network) } else { Err(Halt::Interrupted) };
                match connection.attempt(check)? {
                    0 if !a.matrix.shape.contains(&0) => {
                        let letter = option.map_or(0, |(letter, _)| letter);
                        // SAFETY: the arguments have passed, and the rest is this function's own condition.
                        unsafe { self.run(&Call { connection, seat, a: a.matrix }, letter)? }
                    }
                    info => info,
                }
            }
        };
        if info < 0 {
            complain(context, symbol.to_bytes(), info);
        }
        Some(info)
    }

    /// # Safety
    /// As for [`Self::answer`], and the arguments must have passed their checks.
    unsafe fn run(self, call: &Call, letter: u8) -> Option<c_int> {
        let (&Call { seat, a, .. }, entries) = (call, self.a.0);
        let own = |ipiv| slice_at(ipiv, a.local_range(seat, ROWS));
        let b = self.b.map(|(entries, b)| (entries, b.matrix)).filter(|(_, b)| !b.shape.contains(&0));
        // SAFETY: the submatrices lie in their arrays, IPIV has an entry for each local row, and none of them overlap.
        unsafe {
            let sides: Option<Sides<'_, T>> =
                b.map(|(entries, b)| (b.layout(seat), b.view_mut(seat, entries)));
            match (self.routine, sides) {
                (Routine::Lu(ipiv), sides) => call.lu(a.view_mut(seat, entries), &mut *own(ipiv), sides),
                (Routine::Cholesky, sides) => call.cholesky(letter == b'U', a.view_mut(seat, entries), sides),
                (_, None) => Some(0),
                (Routine::SolveLu(ipiv), Some(sides)) => {
                    call.solve_lu(letter, a.view(seat, entries), &*own(ipiv.cast_mut()), sides)
                }
                (Routine::SolveCholesky, Some(sides)) => {
                    call.solve_cholesky(letter == b'U', a.view(seat, entries), sides)
                }
            }
        }
    }
}

/// Exports one routine for each scalar type, which `$parameters` and `$request` know as `T`.
macro_rules! export {
    ($stem:literal $parameters:tt $request:expr) => {
        export!(concat!("ps", $stem, "_"), f32, $parameters, $request);
        export!(concat!("pd", $stem, "_"), f64, $parameters, $request);
        export!(concat!("pc", $stem, "_"), c32, $parameters, $request);
        export!(concat!("pz", $stem, "_"), c64, $parameters, $request);
    };
    ($symbol:expr, $scalar:ty, ($($name:ident: $type:ty),*), $request:expr) => {
        const _: () = {
            type T = $scalar;
            /// The last argument is the length of the letter. A routine that has none does not look at it.
            type Hidden = unsafe extern "C" fn($($type,)* &mut c_int, usize);

            #[unsafe(export_name = $symbol)]
            unsafe extern "C" fn routine($($name: $type,)* info: &mut c_int) {
                let symbol = CStr::from_bytes_with_nul(concat!($symbol, "\0").as_bytes()).expect("it has one zero");
                // SAFETY: the caller keeps ScaLAPACK's contract, and the hidden routine has the same one.
                unsafe {
                    match Request::<T>::answer($request, symbol) {
                        Some(answer) => *info = answer,
                        None => std::mem::transmute::<NonNull<c_void>, Hidden>(symbols::hidden(symbol))($($name,)* info, 1),
                    }
                }
            }
        };
    };
}

export!("getrf"
    (m: &c_int, n: &c_int, a: *mut T, ia: &c_int, ja: &c_int, desca: &Descriptor, ipiv: *mut c_int)
    Request { routine: Routine::Lu(ipiv), option: None, a: matrix(a, [m, n], [ia, ja], desca, ([1, 2], 6)), b: None }
);

export!("gesv"
    (n: &c_int, nrhs: &c_int, a: *mut T, ia: &c_int, ja: &c_int, desca: &Descriptor, ipiv: *mut c_int,
        b: *mut T, ib: &c_int, jb: &c_int, descb: &Descriptor)
    Request {
        routine: Routine::Lu(ipiv),
        option: None,
        a: matrix(a, [n, n], [ia, ja], desca, ([1, 1], 6)),
        b: Some(matrix(b, [n, nrhs], [ib, jb], descb, ([1, 2], 11))),
    }
);

export!("getrs"
    (trans: &u8, n: &c_int, nrhs: &c_int, a: *mut T, ia: &c_int, ja: &c_int, desca: &Descriptor, ipiv: *const c_int,
        b: *mut T, ib: &c_int, jb: &c_int, descb: &Descriptor)
    Request {
        routine: Routine::SolveLu(ipiv),
        option: Some((*trans, TRANS)),
        a: matrix(a, [n, n], [ia, ja], desca, ([2, 2], 7)),
        b: Some(matrix(b, [n, nrhs], [ib, jb], descb, ([2, 3], 12))),
    }
);

export!("potrf"
    (uplo: &u8, n: &c_int, a: *mut T, ia: &c_int, ja: &c_int, desca: &Descriptor)
    Request {
        routine: Routine::Cholesky,
        option: Some((*uplo, UPLO)),
        a: matrix(a, [n, n], [ia, ja], desca, ([2, 2], 6)),
        b: None,
    }
);

export!("posv"
    (uplo: &u8, n: &c_int, nrhs: &c_int, a: *mut T, ia: &c_int, ja: &c_int, desca: &Descriptor,
        b: *mut T, ib: &c_int, jb: &c_int, descb: &Descriptor)
    Request {
        routine: Routine::Cholesky,
        option: Some((*uplo, UPLO)),
        a: matrix(a, [n, n], [ia, ja], desca, ([2, 2], 7)),
        b: Some(matrix(b, [n, nrhs], [ib, jb], descb, ([2, 3], 11))),
    }
);

export!("potrs"
    (uplo: &u8, n: &c_int, nrhs: &c_int, a: *mut T, ia: &c_int, ja: &c_int, desca: &Descriptor,
        b: *mut T, ib: &c_int, jb: &c_int, descb: &Descriptor)
    Request {
        routine: Routine::SolveCholesky,
        option: Some((*uplo, UPLO)),
        a: matrix(a, [n, n], [ia, ja], desca, ([2, 2], 7)),
        b: Some(matrix(b, [n, nrhs], [ib, jb], descb, ([2, 3], 11))),
    }
);
