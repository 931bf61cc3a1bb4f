"""libbacksolve_lapack against the peers, routine for routine."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

import routines
import tasks
from contenders import Contest, Task
from problems import DEFINITE, GENERAL, band, entries, uniform
from race import Race
from table import Row, microseconds, print_table

SMALLEST_MIXED = 1000
BAND_WIDTHS = (1, 2, 5, 10, 15, 16, 32, 64, 150)


def _race(contest: Contest, task: Task, name: str) -> Row:
    call = next(call for call in task.routines if call.name == name)
    ours, (theirs, peer) = Race(contest.stopwatch, task).routine_for_routine(call)
    times = {"peer µs": microseconds(theirs), "ours µs": microseconds(ours)}
    return {"peer": peer.split()[0], **times, "speed-up": theirs / ours}


def drivers(contest: Contest, sizes: Sequence[int]) -> None:
    """the C library's dgesv, dposv and dsgesv, against the faster peer's"""

    def row(name: str, kind: str, n: int) -> Row:
        return {"n": str(n), **_race(contest, tasks.solve(uniform(kind, n, np.float64)), name)}

    for name, kind in {"dgesv": GENERAL, "dposv L": DEFINITE, "dposv U": DEFINITE, "dsgesv": GENERAL}.items():
        print_table(
            f"`{name}`", (row(name, kind, n) for n in sizes if name != "dsgesv" or n >= SMALLEST_MIXED)
        )


def band_drivers(contest: Contest, sizes: Sequence[int]) -> None:
    """the C library's dgtsv and dgbsv, against the faster peer's"""

    def row(name: str, n: int, width: int) -> Row:
        rng = np.random.default_rng(n)
        a, b = band(rng, GENERAL, n, width, width, np.float64), entries(rng, (n,), np.float64)
        call = routines.gbsv(a, b) if name == "dgbsv" else routines.gtsv(a, b)
        task = replace(tasks.banded(a, b, GENERAL), routines=[call])
        return {"n": str(n), "kl = ku": str(width), **_race(contest, task, name)}

    print_table("`dgtsv`", (row("dgtsv", n, 1) for n in sizes))
    print_table("`dgbsv`", (row("dgbsv", n, width) for n in sizes for width in BAND_WIDTHS if width < n))
