"""The least-squares suite. Each contender's time is that of its whole Python call."""

from collections.abc import Callable, Sequence
from functools import partial

import numpy as np

import backsolve
from contenders import Contest, path_of
from measure import isolated
from problems import Array
from table import Row, milliseconds, print_table


def _uniform(rows: int, cols: int, seed: int = 0) -> Array:
    return np.random.default_rng([rows, cols, seed]).uniform(-0.5, 0.5, (rows, cols))


def _half_rank(rows: int, cols: int) -> Array:
    return _uniform(rows, cols // 2) @ _uniform(cols // 2, cols)


def _graded(rows: int, cols: int, condition: float) -> Array:
    rotation: Array = np.linalg.qr(_uniform(cols, cols))[0]
    graded: Array = _uniform(rows, cols) * np.geomspace(1, 1 / condition, cols)
    return graded @ rotation


# The kinds of matrix, each made from its shorter side.
OTHER_KINDS: dict[str, Callable[[int], Array]] = {
    "wide": lambda n: _uniform(n, 4 * n),
    "square": lambda n: _uniform(n, n),
    "f32": lambda n: _uniform(4 * n, n).astype(np.float32),
    "c64": lambda n: _uniform(4 * n, n) + 1j * _uniform(4 * n, n, seed=1),
    "condition 1e10": lambda n: _graded(4 * n, n, 1e10),
    "condition 1e16": lambda n: _graded(4 * n, n, 1e16),
    "half rank": lambda n: _half_rank(4 * n, n),
    "square, half rank": lambda n: _half_rank(n, n),
}


def lstsq(contest: Contest, sizes: Sequence[int]) -> None:
    """least squares against numpy.linalg.lstsq; a size is the shorter side"""

    def row(kind: str, a: Array) -> Row:
        a = np.asfortranarray(a) if contest.fortran_order else a
        b = (a @ _uniform(a.shape[1], 1)[:, 0] + _uniform(len(a), 1)[:, 0]).astype(a.dtype)
        # NumPy's default threshold is that of double precision, whatever the dtype.
        peer = partial(np.linalg.lstsq, a, b, rcond=float(np.finfo(a.dtype).eps) * max(a.shape))
        theirs, (their_x, _, rank, _) = isolated(lambda: (contest.stopwatch.best(peer), peer()))
        call = partial(backsolve.lstsq, a, b, report=True)
        ours, (x, report) = isolated(lambda: (contest.stopwatch.best(call), call()))
        excess = np.linalg.norm(b - a @ x) - np.linalg.norm(b - a @ their_x)
        if report.rank != rank or not excess <= 1e-3 * np.linalg.norm(b):
            raise RuntimeError(f"backsolve and NumPy disagree on the {kind} matrix of shape {a.shape}")
        return {
            "matrix": kind,
            "shape": "×".join(map(str, a.shape)),
            "rank": str(rank),
            "NumPy ms": milliseconds(theirs),
            "backsolve ms": milliseconds(ours),
            "path": path_of(report),
            "speed-up": theirs / ours,
        }

    print_table("Least squares, f64, ten rows to a column", (row("tall", _uniform(10 * n, n)) for n in sizes))
    rows = (row(kind, make(n)) for kind, make in OTHER_KINDS.items() for n in sizes)
    print_table("Least squares, other matrices", rows)
