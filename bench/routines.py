"""The calls of LAPACK's routines, and of our checked solve for C, in any scalar type."""

from collections.abc import Sequence
from operator import itemgetter

import numpy as np
import scipy.linalg

from native import Argument, Call, Overwritten, Value, Workspace
from problems import DEFINITE, Array, Band, System
from sparse_problems import Csr

LETTERS = {"f": "s", "d": "d", "F": "c", "D": "z"}
# The prefix of the mixed-precision drivers, and the type of their factors.
MIXED = {"d": ("ds", np.float32), "D": ("zc", np.complex64)}
TRIANGLES = (b"L", b"U")
# Those that libbacksolve_lapack has too.
OURS = ("gesv", "posv", "getrf", "potrf", "getrs", "potrs", "gtsv", "gbsv")
ROW_MAJOR, COL_MAJOR = 101, 102


def _call(routine: str, b: Array, *arguments: Argument) -> Call:
    """A routine that overwrites `b`, which is one of its arguments, with X."""
    place = next(k for k, argument in enumerate(arguments) if argument is b)
    arguments = (*arguments[:place], Overwritten(b), *arguments[place + 1 :])
    return Call(LETTERS[b.dtype.char] + routine, arguments, itemgetter(place))


def _shape(b: Array) -> tuple[int, int]:
    return len(b), b.size // len(b)


def _pivots(n: int) -> Array:
    return np.zeros(n, np.int32)


def driver_name(system: System, is_mixed: bool = False) -> str:
    char = system.a.dtype.char
    return (MIXED[char][0] if is_mixed else LETTERS[char]) + ("posv" if system.kind == DEFINITE else "gesv")


def gesv(a: Array, b: Array) -> Call:
    n, k = _shape(b)
    return _call("gesv", b, n, k, Overwritten(a), n, _pivots(n), b, n)


def posv(a: Array, b: Array, triangle: bytes) -> Call:
    n, k = _shape(b)
    return _call("posv", b, triangle, n, k, Overwritten(a), n, b, n)


def mixed(driver: Call, b: Array) -> Call:
    """`dsgesv` from `dgesv`, `zcposv` from `zposv`, and so on."""
    (n, k), (prefix, single) = _shape(b), MIXED[b.dtype.char]
    x, work = np.zeros_like(b), np.zeros_like(b)
    swork: Array = np.zeros(n * (n + k), single)
    rwork = [np.zeros(n)] if np.iscomplexobj(b) else []
    arguments = (*driver.arguments, x, n, work, swork, *rwork, 0)
    return Call(prefix + driver.routine[1:], arguments, itemgetter(len(driver.arguments)))


def hesv(a: Array, b: Array, triangle: bytes) -> Call:
    (n, k), routine = _shape(b), "hesv" if np.iscomplexobj(a) else "sysv"
    return _call(routine, b, triangle, n, k, Overwritten(a), n, _pivots(n), b, n, Workspace(a.dtype), -1)


def trtrs(a: Array, b: Array, triangle: bytes) -> Call:
    n, k = _shape(b)
    return _call("trtrs", b, triangle, b"N", b"N", n, k, a, n, b, n)


def getrf(a: Array, b: Array) -> Call:
    def answer(after: Sequence[Array]) -> Array:
        return np.asarray(scipy.linalg.lu_solve((after[2], after[4] - 1), b))

    n = len(a)
    return Call(f"{LETTERS[a.dtype.char]}getrf", (n, n, Overwritten(a), n, _pivots(n)), answer)


def potrf(a: Array, b: Array, triangle: bytes) -> Call:
    def answer(after: Sequence[Array]) -> Array:
        return np.asarray(scipy.linalg.cho_solve((after[2], triangle == b"L"), b))

    return Call(f"{LETTERS[a.dtype.char]}potrf", (triangle, len(a), Overwritten(a), len(a)), answer)


def getrs(lu: Array, pivots: Array, b: Array) -> Call:
    """With factors from `scipy.linalg.lu_factor`."""
    n, k = _shape(b)
    return _call("getrs", b, b"N", n, k, lu, n, (pivots + 1).astype(np.int32), b, n)


def potrs(factor: Array, b: Array, triangle: bytes) -> Call:
    n, k = _shape(b)
    return _call("potrs", b, triangle, n, k, factor, n, b, n)


def gtsv(band: Band, b: Array) -> Call:
    (n, k), (above, main, below) = _shape(b), band.diagonals
    return _call("gtsv", b, n, k, *map(Overwritten, (below[:-1], main, above[1:])), b, n)


def ptsv(band: Band, b: Array) -> Call:
    (n, k), (_, main, below) = _shape(b), band.diagonals
    return _call("ptsv", b, n, k, Overwritten(main.real), Overwritten(below[:-1]), b, n)


def gbsv(band: Band, b: Array) -> Call:
    (n, k), ab = _shape(b), band.with_room()
    return _call("gbsv", b, n, band.lower, band.upper, k, Overwritten(ab), len(ab), _pivots(n), b, n)


def pbsv(band: Band, b: Array) -> Call:
    (n, k), ab = _shape(b), band.diagonals[band.upper :]
    return _call("pbsv", b, b"L", n, band.lower, k, Overwritten(ab), len(ab), b, n)


def least_squares(routine: str, a: Array, b: Array, rcond: float) -> Call:
    """`gels`, which needs full rank, or `gelsy`."""
    (m, n), k, real = a.shape, _shape(b)[1], a.real.dtype
    room = np.zeros((max(m, n), k), b.dtype)
    room[:m] = b.reshape(m, k)
    system: tuple[Argument, ...] = (m, n, k, Overwritten(a), m, room, len(room))
    if routine == "gels":
        call = _call(routine, room, b"N", *system, Workspace(a.dtype), -1)
    else:
        rwork = [np.zeros(2 * n, real)] if np.iscomplexobj(a) else []
        ranking = (Overwritten(_pivots(n)), np.array([rcond], real), 0)
        call = _call(routine, room, *system, *ranking, Workspace(a.dtype), -1, *rwork)
    return Call(call.routine, call.arguments, lambda after: call.answer(after)[:n])


def checked_solve(a: Array, b: Array) -> Call | None:
    """`backsolve_?solve` in the layout of A, if that has a leading dimension."""
    if not a.flags.forc:
        return None
    return _checked("", b, a.flags.c_contiguous, a.T if a.flags.c_contiguous else a, Value(len(a)))


def checked_sparse_solve(a: Csr, b: Array) -> Call:
    return _checked("_csr", b, True, a.indptr, a.indices, a.data)


def _checked(suffix: str, b: Array, by_rows: bool, *matrix: Argument) -> Call:
    n, k = _shape(b)
    layout, stored, stride = (ROW_MAJOR, b.T, k) if by_rows else (COL_MAJOR, b, n)
    sides = (stored, Value(stride), np.zeros_like(stored), Value(stride))
    arguments = (*map(Value, (layout, n, k)), *matrix, *sides, Value(0), Value(0))
    place = len(arguments) - 4
    routine = f"backsolve_{LETTERS[b.dtype.char]}solve{suffix}"
    return Call(routine, arguments, lambda after: after[place].T if by_rows else after[place])
