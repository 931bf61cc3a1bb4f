"""libbacksolve_lapack against the peers, routine for routine, each timed by the same loop in C."""

import ctypes
import os
import subprocess
import tempfile
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache, partial
from itertools import product
from pathlib import Path

import numpy as np
from scipy.sparse import dia_array

from contenders import CORES, ONE_THREAD_MAY_WIN, Contest
from measure import Stopwatch, isolated
from peers import PEERS, Peer
from problems import DEFINITE, GENERAL, Array, System, uniform
from table import Row, microseconds, print_table

ROOT = Path(__file__).resolve().parent.parent
# The pointers that lapack_loop.c passes.
ARGUMENTS = 14
SMALLEST_MIXED = 1000
BAND_WIDTHS = (1, 2, 5, 10, 15, 16, 32, 64, 150)


@dataclass(frozen=True)
class Overwritten:
    """An argument that is put back before each call."""

    original: Array


Argument = int | bytes | Array | Overwritten


@dataclass(frozen=True)
class Call:
    """A routine, its arguments before INFO, and the check of the one at `answer`."""

    routine: str
    arguments: Sequence[Argument]
    answer: int
    check: Callable[[Array, str], None]


@cache
def our_library() -> str:
    if path := os.environ.get("BACKSOLVE_LAPACK"):
        return str(Path(path).resolve())
    subprocess.run(["cargo", "build", "--quiet", "--release", "-p", "backsolve-lapack"], cwd=ROOT, check=True)
    return str(ROOT / os.environ.get("CARGO_TARGET_DIR", "target") / "release/libbacksolve_lapack.so")


@cache
def timing_loop() -> ctypes.CDLL:
    with tempfile.TemporaryDirectory() as folder:
        source, built = ROOT / "bench/lapack_loop.c", f"{folder}/loop.so"
        subprocess.run(["cc", "-O2", "-shared", "-fPIC", source, "-o", built, "-lm"], check=True)
        loop = ctypes.CDLL(built)
    loop.best_time.restype = ctypes.c_double
    return loop


def own_copy(argument: Argument) -> Array:
    """In memory that starts on a cache line, so that no contender is luckier than another."""
    if isinstance(argument, int | bytes):
        return np.array([argument], np.int32 if isinstance(argument, int) else None)
    values = (argument.original if isinstance(argument, Overwritten) else argument).ravel("F")
    room = np.empty(values.nbytes + 64, np.uint8)
    copy = room[-room.ctypes.data % 64 :][: values.nbytes].view(values.dtype)
    copy[:] = values
    return copy


def best_time(stopwatch: Stopwatch, call: Call, library: ctypes.CDLL, prefix: str, who: str) -> float:
    arrays = [own_copy(argument) for argument in (*call.arguments, 0)]
    originals = [own_copy(a) if isinstance(a, Overwritten) else np.empty(0) for a in call.arguments]
    # After INFO comes the hidden length of a letter.
    pointers = (ctypes.c_void_p * ARGUMENTS)(*(array.ctypes.data for array in arrays), 1)
    seconds: float = timing_loop().best_time(
        getattr(library, f"{prefix}{call.routine}_"),
        pointers,
        (ctypes.c_void_p * ARGUMENTS)(*(array.ctypes.data for array in originals)),
        (ctypes.c_size_t * ARGUMENTS)(*(array.nbytes for array in originals)),
        len(originals),
        stopwatch.repeats,
        ctypes.c_double(stopwatch.budget),
    )
    if info := arrays[-1][0]:
        raise RuntimeError(f"{who}'s {call.routine} returned INFO = {info}")
    call.check(arrays[call.answer], who)
    return seconds


def fastest_peer(contest: Contest, calls: Sequence[Call], thread_counts: set[int]) -> float:
    timing_loop()

    def time_peer(kind: type[Peer], call: Call, threads: int) -> float:
        peer = kind()
        peer.use_threads(threads)
        return best_time(contest.stopwatch, call, peer.library, peer.prefix, kind.__name__)

    return min(isolated(partial(time_peer, *entry)) for entry in product(PEERS, calls, thread_counts))


def race(contest: Contest, call: Call, thread_counts: set[int]) -> Row:
    """Each peer runs at its best thread count, and ours at its default."""
    path, theirs = our_library(), fastest_peer(contest, [call], thread_counts)
    ours = isolated(lambda: best_time(contest.stopwatch, call, ctypes.CDLL(path), "", "backsolve"))
    return {"peer µs": microseconds(theirs), "ours µs": microseconds(ours), "speed-up": theirs / ours}


def drivers_for(system: System, mixed: bool) -> list[Call]:
    """`dgesv` or `dsgesv`; for a positive definite matrix, `dposv` or `dsposv` on each triangle."""
    n, a, name = len(system.b), Overwritten(system.by_columns), "ds" if mixed else "d"
    scratch = (np.zeros(n), n, np.zeros(n), np.zeros(n * (n + 1), np.float32), 0) if mixed else ()
    sides: tuple[Argument, ...] = (Overwritten(system.b), n, *scratch)
    answer = 7 if mixed else 5
    if system.kind == DEFINITE:
        return [
            Call(f"{name}posv", (side, n, 1, a, n, *sides), answer, system.check) for side in (b"L", b"U")
        ]
    return [Call(f"{name}gesv", (n, 1, a, n, np.zeros(n, np.int32), *sides), answer, system.check)]


def dgesv(n: int) -> Call:
    system = uniform(GENERAL, n, np.float64)
    a, b = Overwritten(system.by_columns), Overwritten(system.b)
    return Call("dgesv", (n, 1, a, n, np.zeros(n, np.int32), b, n), 5, system.check)


def dposv(triangle: bytes, n: int) -> Call:
    system = uniform(DEFINITE, n, np.float64)
    a, b = Overwritten(system.by_columns), Overwritten(system.b)
    return Call("dposv", (triangle, n, 1, a, n, b, n), 5, system.check)


def dsgesv(n: int) -> Call:
    system = uniform(GENERAL, n, np.float64)
    a, pivots, x = Overwritten(system.by_columns), np.zeros(n, np.int32), np.zeros(n)
    work, swork = np.zeros(n), np.zeros(n * (n + 1), np.float32)
    return Call("dsgesv", (n, 1, a, n, pivots, system.b, n, x, n, work, swork, 0), 7, system.check)


def random_band(n: int, width: int) -> tuple[Array, Array, Callable[[Array, str], None]]:
    """Its diagonals from the top one down, b, and the check of x."""
    rng = np.random.default_rng(n)
    diagonals, b = rng.uniform(-0.5, 0.5, (2 * width + 1, n)), rng.uniform(-0.5, 0.5, n)
    a = dia_array((diagonals, np.arange(width, -width - 1, -1)), shape=(n, n))

    def check(x: Array, who: str) -> None:
        if not np.abs(b - a @ x).max() <= 1e-13 * width * (np.abs(x).max() + 1):
            raise RuntimeError(f"{who} gave a wrong answer")

    return diagonals, b, check


def dgtsv(n: int) -> Call:
    (above, main, below), b, check = random_band(n, 1)
    return Call("dgtsv", (n, 1, *map(Overwritten, (below[:-1], main, above[1:], b)), n), 5, check)


def dgbsv(n: int, width: int) -> Call:
    diagonals, b, check = random_band(n, width)
    ab = np.vstack([np.zeros((width, n)), diagonals])
    arguments = (n, width, width, 1, Overwritten(ab), len(ab), np.zeros(n, np.int32), Overwritten(b), n)
    return Call("dgbsv", arguments, 7, check)


def drivers(contest: Contest, sizes: Sequence[int]) -> None:
    """the C library's dgesv, dposv and dsgesv, against the faster peer's"""

    def table(title: str, call_of: Callable[[int], Call], orders: Sequence[int]) -> None:
        def row(n: int) -> Row:
            return {
                "n": str(n),
                **race(contest, call_of(n), {1, CORES} if n <= ONE_THREAD_MAY_WIN else {CORES}),
            }

        if orders:
            print_table(title, map(row, orders))

    table("`dgesv`", dgesv, sizes)
    table("`dposv`, lower triangle", partial(dposv, b"L"), sizes)
    table("`dposv`, upper triangle", partial(dposv, b"U"), sizes)
    table("`dsgesv`", dsgesv, [n for n in sizes if n >= SMALLEST_MIXED])


def band_drivers(contest: Contest, sizes: Sequence[int]) -> None:
    """the C library's dgtsv and dgbsv, against the faster peer's"""
    print_table("`dgtsv`", ({"n": str(n), **race(contest, dgtsv(n), {1})} for n in sizes))
    cases = [(n, width) for n in sizes for width in BAND_WIDTHS if width < n]
    rows = ({"n": str(n), "kl = ku": str(k), **race(contest, dgbsv(n, k), {1, CORES})} for n, k in cases)
    print_table("`dgbsv`", rows)
