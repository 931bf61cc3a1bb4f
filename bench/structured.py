"""The suites for matrices with structure, and for stacks."""

from collections.abc import Sequence
from functools import partial
from itertools import product

import numpy as np

import backsolve
import tasks
from contenders import Contest, path_of
from measure import isolated
from problems import GENERAL, System, band, entries, structured, uniform
from race import Race
from table import Row, print_table

# The kind, the order, the right-hand sides, and the band's half-width or the blocks' order.
Problem = tuple[str, int, int, int]
CELL: tuple[Problem, ...] = (
    ("general", 768, 1, 0),
    ("general", 224, 896, 0),
    ("general", 2688, 1, 0),
    ("general", 256, 20000, 0),
    ("symmetric", 1792, 1, 0),
    ("symmetric", 32, 131072, 0),
    ("band", 2720, 1, 1),
    ("band", 2240, 224, 64),
    ("dominant", 2656, 100, 0),
    ("block", 3200, 7, 200),
)
BAND_WIDTHS = ((1, 1), (2, 2), (3, 1), (5, 5), (8, 8), (16, 16), (10, 40), (50, 50), (100, 100), (200, 200))
# Larger bands would not fit in a small machine's memory beside the peer's copies.
MOST_BAND_ENTRIES = 1e8


def _cell_system(kind: str, n: int, columns: int, size: int, seed: int) -> System:
    """The peers get no hint either."""
    rng = np.random.default_rng([seed, n])
    return System(structured(rng, kind, n, np.float32, size), entries(rng, (n, columns), np.float32), GENERAL)


def cell(contest: Contest, seeds: Sequence[int]) -> None:
    """the ten Cell problems in f32; each size is a seed that varies them, and 2 gives the paper's"""

    def row(system: System, name: str) -> Row:
        race = Race(contest.stopwatch, tasks.solve(contest.arranged(system)))
        peer = min(race.lapack_peer(), race.python_peer("scipy.linalg.solve"))
        return {"matrix": name, "N×M": "×".join(map(str, system.b.shape)), **race.python_row(peer)}

    def varied(seed: int) -> list[Problem]:
        rng = np.random.default_rng(seed)

        def vary(count: int) -> int:
            return count if seed == 2 or count < 2 else round(count * rng.uniform(0.6, 1.4))

        return [(kind, vary(n), vary(columns), vary(size)) for kind, n, columns, size in CELL]

    for seed in seeds:
        rows = (row(_cell_system(*p, seed), f"{p[0]} {p[3] or ''}") for p in varied(seed))
        print_table("The Cell problems" + (f", varied by seed {seed}" if seed != 2 else ""), rows)


def stacks(contest: Contest, sizes: Sequence[int]) -> None:
    """stacks of small f64 systems against numpy.linalg.solve"""

    def row(n: int, count: int) -> Row:
        rng = np.random.default_rng(n)
        a, b = rng.standard_normal((count, n, n)), rng.standard_normal((count, n, 1))
        race = Race(contest.stopwatch, tasks.stack(a, b, GENERAL))
        return {"n": str(n), "members": str(count), **race.python_row(race.python_peer("numpy"))}

    print_table("Stacks", (row(n, count) for n, count in product(sizes, (1000, 20000))))


def banded(contest: Contest, sizes: Sequence[int]) -> None:
    """compact f64 bands against scipy.linalg.solve_banded"""

    def row(n: int, widths: tuple[int, int], dominant: bool) -> Row:
        rng, kind = np.random.default_rng(n), "dominant" if dominant else GENERAL
        task = tasks.banded(band(rng, kind, n, *widths, np.float64), entries(rng, (n,), np.float64), kind)
        race = Race(contest.stopwatch, task)
        return {
            "widths": str(widths),
            "n": str(n),
            **race.python_row(race.python_peer("scipy.linalg.solve_banded")),
        }

    for title, dominant in (("diagonally dominant", True), ("uniform random, so pivots are needed", False)):
        # A lopsided random band is exponentially ill-conditioned.
        shapes = (w for w in BAND_WIDTHS if dominant or w[0] == w[1])
        cases = ((n, w) for w, n in product(shapes, sizes) if n * (sum(w) + 1) <= MOST_BAND_ENTRIES)
        print_table(f"Bands, {title}", (row(n, widths, dominant) for n, widths in cases))


def detection(contest: Contest, sizes: Sequence[int]) -> None:
    """the cost of looking for structure that is not there"""

    def row(n: int, corners: bool) -> Row:
        system = uniform(GENERAL, n, np.float64)
        a, b = contest.arranged(system).a, system.b
        if not corners:
            a[0, -1] = a[-1, 0] = 0

        def work() -> Row:
            # The calls alternate, so that a drift in the machine's speed reaches both.
            calls = [partial(backsolve.solve, a, b, method=method, report=True) for method in ("auto", "lu")]
            times = np.array([[call()[1].seconds for call in calls] for _ in range(10 + 300_000_000 // n**2)])
            ratio = float(np.median(times[:, 0] / times[:, 1]))
            return {"path": path_of(calls[0]()[1]), "auto over lu": f"{100 * (ratio - 1):+.1f}%"}

        return {"n": str(n), "far corners": "full" if corners else "zero", **isolated(work)}

    print_table(
        "Looking for structure in a general matrix", (row(*case) for case in product(sizes, (True, False)))
    )
