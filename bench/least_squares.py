"""The least-squares suite. Each contender's time is that of its whole Python call."""

from collections.abc import Callable, Sequence

import numpy as np

import tasks
from contenders import Contest
from problems import Array, arranged, half_rank
from race import Race
from table import Row, print_table


def _uniform(rows: int, cols: int, seed: int = 0) -> Array:
    return np.random.default_rng([rows, cols, seed]).uniform(-0.5, 0.5, (rows, cols))


def _half_rank(rows: int, cols: int) -> Array:
    return half_rank(np.random.default_rng([rows, cols]), (rows, cols), np.float64)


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
        a = arranged(a, contest.layout)
        b = (a @ _uniform(a.shape[1], 1)[:, 0] + _uniform(len(a), 1)[:, 0]).astype(a.dtype)
        race = Race(contest.stopwatch, tasks.lstsq(a, b, has_full_rank=False))
        return {
            "matrix": kind,
            "shape": "×".join(map(str, a.shape)),
            **race.python_row(race.python_peer("numpy")),
        }

    print_table("Least squares, f64, ten rows to a column", (row("tall", _uniform(10 * n, n)) for n in sizes))
    rows = (row(kind, make(n)) for kind, make in OTHER_KINDS.items() for n in sizes)
    print_table("Least squares, other matrices", rows)
