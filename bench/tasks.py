"""The tasks on dense matrices. A peer gets the storage that we get, and hints that suit it."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from operator import itemgetter
from typing import Any

import numpy as np
import scipy.linalg
from scipy.linalg import get_lapack_funcs

import backsolve
import routines
from checks import check_least_squares, check_solution
from contenders import Task, Way, our_call, path_of
from native import Call
from problems import DEFINITE, Array, Band, System
from programs import Command, RustCall
from routines import TRIANGLES

# Up to this order a peer is also tried on one thread.
ONE_THREAD_MAY_WIN = 1024
# The mixed-precision drivers are tried from this order, with up to a tenth as many right-hand sides.
SMALLEST_MIXED = 200
# With `None` it looks for structure itself.
SCIPY_HINTS = {DEFINITE: "pos", "symmetric": "her", "triangular": "lower triangular", "band": "banded"}


def _wrapper(routine: str, x_at: int, *arguments: Any, **options: Any) -> Way:
    """SciPy's thin wrapper of a routine, whose results have X at `x_at`."""
    function = get_lapack_funcs(routine, [a for a in arguments if isinstance(a, np.ndarray)])
    return Way.of(
        f"scipy.linalg.lapack {routine}", partial(function, *arguments, **options), itemgetter(x_at)
    )


def _scipy(function: Callable[..., Any], *arguments: Any, **options: Any) -> Way:
    call = partial(function, *arguments, check_finite=False, **options)
    return Way.of(f"scipy.linalg.{function.__name__}", call)


def _numpy_solve(a: Array, b: Array) -> Way:
    return Way.of("numpy.linalg.solve", partial(np.linalg.solve, a, b))


def _by_columns(hermitian: Array) -> Array:
    """Spares a peer the transposition where that changes nothing."""
    return hermitian.T if hermitian.flags.c_contiguous and np.isrealobj(hermitian) else hermitian


def _drivers(system: System) -> list[Call]:
    a, b = system.a, system.b
    if system.kind == "triangular":
        return [routines.trtrs(a, b, b"L")]
    if system.kind == DEFINITE:
        calls = [routines.posv(_by_columns(a), b, triangle) for triangle in TRIANGLES]
    else:
        calls = [routines.gesv(a, b)]
    if a.dtype.char in routines.MIXED and len(a) >= SMALLEST_MIXED and 10 * b.size <= a.size:
        calls += [routines.mixed(call, b) for call in calls]
    if system.kind == "symmetric":
        calls.append(routines.hesv(_by_columns(a), b, b"L"))
    return calls


def _python_solvers(system: System) -> list[Way]:
    a, b = system.a, system.b
    if system.kind == "triangular":
        flipped = int(a.flags.c_contiguous)
        ways = [_wrapper("trtrs", 0, a.T if flipped else a, b, lower=1 - flipped, trans=flipped)]
    elif system.kind == DEFINITE:
        ways = [_wrapper("posv", 1, _by_columns(a), b, lower=lower) for lower in (1, 0)]
    else:
        ways = [_wrapper("gesv", 2, a, b)]
    return [
        *ways,
        _scipy(scipy.linalg.solve, a, b, assume_a=SCIPY_HINTS.get(system.kind)),
        _numpy_solve(a, b),
    ]


def solve(system: System, **options: Any) -> Task:
    """The options reach only the Python call."""
    a, b = system.a, system.b
    return Task(
        partial(check_solution, a, b),
        *our_call(backsolve.solve, a, b, **options),
        _python_solvers(system),
        _drivers(system),
        RustCall("solve", a, b),
        routines.checked_solve(a, b),
        Command("solve", a, b) if a.flags.forc else None,
        len(a) <= ONE_THREAD_MAY_WIN,
    )


def factor(system: System) -> Task:
    a, b = system.a, system.b
    if system.kind == DEFINITE:
        call = partial(get_lapack_funcs("potrf", [a]), _by_columns(a), lower=1, clean=0)
        peer = Way.of("scipy.linalg.lapack potrf", call, lambda f: scipy.linalg.cho_solve((f[0], True), b))
        calls = [routines.potrf(a, b, triangle) for triangle in TRIANGLES]
    else:
        call = partial(get_lapack_funcs("getrf", [a]), a)
        peer = Way.of("scipy.linalg.lapack getrf", call, lambda f: scipy.linalg.lu_solve(f[:2], b))
        calls = [routines.getrf(a, b)]
    return Task(
        partial(check_solution, a, b),
        Way.of("backsolve", partial(backsolve.factor, a), lambda factors: factors.solve(b)),
        lambda: path_of(backsolve.factor(a).report),
        [peer],
        calls,
        RustCall("factor", a, b),
        one_thread_may_win=len(a) <= ONE_THREAD_MAY_WIN,
    )


def with_kept_factors(a: Any, b: Array) -> tuple[Way, Callable[[], str]]:
    """A task's `python` and `path`."""
    way = Way("backsolve", lambda: partial(backsolve.factor(a).solve, b))
    return way, lambda: path_of(backsolve.factor(a).solve(b, report=True)[1])


def kept(system: System) -> Task:
    """One solve with factors that were made before."""
    a, b = system.a, system.b
    if system.kind == DEFINITE:
        lower = scipy.linalg.cholesky(a, lower=True)
        peer = _wrapper("potrs", 0, np.asfortranarray(lower), b, lower=1)
        calls = [routines.potrs(lower, b, b"L"), routines.potrs(lower.conj().T, b, b"U")]
    else:
        lu, pivots = scipy.linalg.lu_factor(a)
        call = partial(get_lapack_funcs("getrs", [a]), np.asfortranarray(lu), pivots, b)
        peer, calls = (
            Way.of("scipy.linalg.lapack getrs", call, itemgetter(0)),
            [routines.getrs(lu, pivots, b)],
        )
    return Task(
        partial(check_solution, a, b), *with_kept_factors(a, b), [peer], calls, RustCall("kept", a, b)
    )


def banded(band: Band, b: Array, kind: str) -> Task:
    ab, widths = band.diagonals, (band.lower, band.upper)
    peers = [_scipy(scipy.linalg.solve_banded, widths, ab, b)]
    if widths == (1, 1):
        peers.append(_wrapper("gtsv", 3, ab[2, :-1], ab[1], ab[0, 1:], b))
        calls = [routines.gtsv(band, b)]
    else:
        peers.append(_wrapper("gbsv", 2, *widths, band.with_room(), b))
        calls = [routines.gbsv(band, b)]
    if kind == DEFINITE:
        peers.append(_scipy(scipy.linalg.solveh_banded, ab[band.upper :], b, lower=True))
        calls.append((routines.ptsv if widths == (1, 1) else routines.pbsv)(band, b))
    return Task(
        partial(check_solution, band.sparse(), b),
        *our_call(backsolve.solve_banded, widths, ab, b),
        peers,
        calls,
        RustCall("banded", ab, b, widths),
    )


def stack(a: Array, b: Array, kind: str) -> Task:
    """LAPACK's time is that of the first member, in cache, times their number."""

    def check(x: Array) -> None:
        members = 0 if x.size < b.size else slice(None)
        check_solution(a[members], b[members], x)

    return Task(
        check,
        *our_call(backsolve.solve, a, b),
        [_numpy_solve(a, b), _scipy(scipy.linalg.solve, a, b, assume_a=SCIPY_HINTS.get(kind, "gen"))],
        [replace(call, count=len(a)) for call in _drivers(System(a[0], b[0], kind))],
        RustCall("stack", a, b, [len(a)]) if a.flags.c_contiguous and b.flags.c_contiguous else None,
    )


def lstsq(a: Array, b: Array, has_full_rank: bool) -> Task:
    # NumPy's default threshold is that of double precision, whatever the dtype.
    rcond = float(np.finfo(a.dtype).eps) * max(a.shape)
    by_numpy = partial(np.linalg.lstsq, a, b, rcond=rcond)
    by_gelsy = _scipy(scipy.linalg.lstsq, a, b, cond=rcond, lapack_driver="gelsy")
    return Task(
        partial(check_least_squares, a, b, by_numpy()[0]),
        *our_call(backsolve.lstsq, a, b),
        [replace(by_gelsy, answer=itemgetter(0)), Way.of("numpy.linalg.lstsq", by_numpy, itemgetter(0))],
        [routines.least_squares("gels" if has_full_rank else "gelsy", a, b, rcond)],
        RustCall("lstsq", a, b),
        command=Command("lstsq", a, b) if a.flags.forc else None,
    )
